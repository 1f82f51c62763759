//! Holds the database and the forge to what was pushed.

use std::collections::HashMap;

use tracegate_testkit::database::TestDatabase;

use crate::faults::Change;
use crate::figure;

pub async fn check(database: &TestDatabase, changes: &[Change]) {
    let deliveries = database.sql("SELECT guid, state FROM deliveries").await;
    let deliveries: HashMap<_, _> = deliveries.iter().map(|row| (&row[0], row[1].as_str())).collect();
    let runs = database.sql("SELECT repo_id, head_sha, status, cause FROM runs").await;
    let dead = database.sql("SELECT job, last_error FROM jobs WHERE state = 'dead'").await;
    let mut faults: Vec<_> = dead.iter().map(|job| format!("a job is dead: {job:?}")).collect();
    let (mut reviewed, mut superseded, mut overtaken) = (0, 0, 0);

    for Change { repo, pull, heads, deliveries: sent } in changes {
        let pull = pull.as_ref().expect("it was opened");
        let mut fault = |what: String| faults.push(format!("repository {repo}, #{}: {what}", pull.number()));
        for guid in sent.iter().filter(|guid| !matches!(deliveries.get(guid), Some(&("done" | "ignored")))) {
            fault(format!("delivery {guid} is {:?}", deliveries.get(guid)));
        }
        for head in heads {
            let own: Vec<_> =
                runs.iter().filter(|run| run[0] == repo.to_string() && run[1] == *head).collect();
            match own.iter().filter(|run| run[2] != "superseded").collect::<Vec<_>>()[..] {
                [run] if run[2] == "complete" => reviewed += 1,
                [] if *head != pull.head() && own.is_empty() => overtaken += 1,
                [] if *head != pull.head() => superseded += 1,
                _ => fault(format!("the runs of {head} are {own:?}")),
            }
        }
        let (summaries, threads, reviews) =
            (pull.comments(), pull.line_comments().len(), pull.reviews().len());
        if (summaries.len(), threads, reviews) != (1, 1, 1) {
            fault(format!(
                "{} summaries, {threads} threads and {reviews} reviews on the forge",
                summaries.len()
            ));
        } else if !summaries[0]["body"].to_string().contains(&pull.head()[..7]) {
            fault(format!("the summary is not about the last head: {}", summaries[0]["body"]));
        }
    }
    figure("heads with exactly one final review", reviewed);
    figure("heads whose review a newer head superseded", superseded);
    figure("heads superseded before a review was queued", overtaken);
    figure("pull requests, each due one summary and one thread", changes.len());
    figure("lost, reviewed twice or published twice", faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
