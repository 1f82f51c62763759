//! Which commits the service indexes, and what it keeps of them.

use std::sync::Arc;

use tracegate_domain::{CommitSha, NoText, RepoId};
use tracegate_store::{Database, IndexState, Store, now};
use tracegate_testkit::service::eventually;
use tracegate_web::Codebases;

use super::*;

struct Stored {
    store: Store,
    repo: RepoId,
}

impl Stored {
    async fn of(team: &Team) -> Self {
        let database = Database::Url(team.service.setup.database.url().into());
        Self { store: Store::connect(&database).await.expect("the database opens"), repo: RepoId(team.repo) }
    }

    async fn request(&self, revision: &str) {
        let mut tx = self.store.begin().await.expect("a transaction");
        tx.request_index(self.repo, revision).await.expect("a request");
        tx.commit().await.expect("a commit");
    }

    async fn settled(&self, revision: &str) -> IndexState {
        eventually(async || match self.store.db().index_state(self.repo, revision).await {
            Ok(state) if !state.is_active() && state != IndexState::Absent => Ok(state),
            other => Err(format!("{other:?}")),
        })
        .await
    }
}

fn commit(sha: &str) -> CommitSha {
    sha.parse().expect("a commit's id")
}

fn ready(sha: &str) -> IndexState {
    IndexState::Ready { commit: commit(sha) }
}

#[tokio::test]
async fn the_default_branch_is_followed_and_other_refs_are_indexed_on_request() {
    let team = team().await;
    let stored = Stored::of(&team).await;
    assert_eq!(stored.settled("main").await, ready(&team.source.sha("main")));

    let moved = team.source.write("tax.py", "RATE = 20\n").commit("Add tax");
    let push = team.hosted.push_and_tell(&team.source, "main").await;
    assert_eq!(team.outcome(&push).await["state"], "done");
    assert_eq!(stored.settled("main").await, ready(&moved));

    let side = team.source.branch("side").write("tax.py", "RATE = 7\n").commit("Lower tax");
    let push = team.hosted.push_and_tell(&team.source, "side").await;
    assert_eq!(team.outcome(&push).await["state"], "ignored");
    stored.request("side").await;
    stored.request("nowhere").await;
    assert_eq!(stored.settled("side").await, ready(&side));
    assert!(
        matches!(stored.settled("nowhere").await, IndexState::Failed { problem } if problem.contains("nowhere"))
    );
    assert_eq!(stored.store.db().indexed_revision(stored.repo, "main").await.unwrap(), Some(commit(&moved)));
}

#[tokio::test]
async fn a_review_stores_both_commits_and_its_diff_outlives_them() {
    let team = team().await;
    let stored = Stored::of(&team).await;
    team.source.write(".env", "A=1\nB=2\nC=3\nD=4\n").commit("Configure");
    team.hosted.push(&team.source, "main");
    let base = team.source.sha("main");
    team.source
        .branch("change")
        .rename(".env", "notes.txt")
        .write("new.py", "ANSWER = 42\n")
        .commit("Change");
    let pull = team.hosted.open_pull(&team.source, NewPull::from_branch("change")).await;
    let run = team.run(&pull, 1).await;
    team.admin
        .read_when(&team.run_api(&run, ""), |report| {
            !["queued", "running"].contains(&text(&report["status"]))
        })
        .await;

    let codebases = Codebases::new(stored.store.clone());
    let get = async |sha: &str| codebases.get(stored.repo, commit(sha)).await.unwrap();
    let head = pull.head();
    let (one, other) = tokio::join!(get(&head), get(&head));
    let one = one.unwrap();
    assert!(Arc::ptr_eq(&one, &other.unwrap()));
    assert_eq!(one.file("notes.txt").unwrap().no_text, Some(NoText::Secret));
    assert_eq!(one.text("notes.txt").await.unwrap(), None);
    assert_eq!(one.search(tracegate_search::Query::new("print(")).await.unwrap().hits[0].path, "checkout.py");
    assert!(get(&base).await.unwrap().snapshot.facts("checkout.py").is_some());

    team.outcome(&pull.close().await).await;
    team.at_rest().await;
    stored.store.collect(stored.repo, now()).await.unwrap();
    assert!(!stored.store.db().is_indexed(stored.repo, commit(&head)).await.unwrap());
    team.page("/pulls/1?tab=diff").await.says("ANSWER");
    stored.request(&head).await;
    assert_eq!(stored.settled(&head).await, ready(&head));
    let again = Codebases::new(stored.store.clone()).get(stored.repo, commit(&head)).await.unwrap().unwrap();
    assert_eq!(again.text("notes.txt").await.unwrap(), None);
}

#[tokio::test]
async fn a_file_s_page_masks_the_titles_of_tests_and_says_what_it_leaves_out() {
    let team = team().await;
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    team.source.write("a.test.js", format!("it('accepts {key}', () => {{}})\n"));
    let sha = team.source.write("long.txt", "a\n".repeat(50_002)).commit("Add files");
    team.outcome(&team.hosted.push_and_tell(&team.source, "main").await).await;
    assert_eq!(Stored::of(&team).await.settled("main").await, ready(&sha));

    let page = team.page(&format!("/code/{sha}/a.test.js")).await.says("accepts");
    assert!(!page.text.contains(&key));
    team.page(&format!("/code/{sha}/long.txt")).await.says("leaves out the last 2 lines");
}
