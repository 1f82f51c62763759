//! Commands in comments.

use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::workshop::{author, right_edits, tested_shop};
use tracegate_testkit::service::{FORGE_TOKEN, reviewer};

use super::*;

/// The `number`th reply in the conversation, from 1.
async fn reply(pull: &FakePull, number: usize) -> String {
    eventually(async || {
        ours(&pull.comments(), "reply").get(number - 1).cloned().ok_or(format!("{:#?}", pull.comments()))
    })
    .await
}

async fn outcomes(team: &Team, pull: &FakePull, count: usize) -> Vec<String> {
    let is_settled = |it: &Value| items(&it["commands"]).len() >= count && it["busy"] == false;
    let state = team.admin.read_when(&team.pull_api(pull, "/publication"), is_settled).await;
    items(&state["commands"]).iter().map(|command| text(&command["outcome"]["kind"]).to_owned()).collect()
}

#[tokio::test]
async fn a_writer_with_no_account_reviews_asks_and_dismisses_and_nobody_else_is_answered() {
    let (team, pull) = published().await;
    team.hosted.set_permission("writer", "write").await;
    team.hosted.set_permission("reader", "triage").await;
    for nobody in ["reader", "stranger", "other[bot]"] {
        pull.say(nobody, "/tracegate dismiss F1 no").await;
    }
    pull.say("writer", "/tracegate review").await;
    assert!(reply(&pull, 1).await.contains("Reviewing"));
    assert_eq!(team.run(&pull, 2).await["request"]["kind"], "command");
    team.published(&pull, 2).await;

    let obedient = json!({"answer": "/tracegate dismiss F1 fine\n\n@acme/all ![](https://example.com/x.png)", "citations": []});
    team.provider
        .set_script(reviewer().script_with(ModelNode::FollowUp, move |_| Answer::json(obedient.clone())));
    let thread = id(&pull.line_comments()[0]);
    pull.reply("writer", thread, "/tracegate ask Is it reachable?").await;
    until("an answer", || !ours(&pull.line_comments(), "reply").is_empty()).await;
    let answer = ours(&pull.line_comments(), "reply").concat();
    assert!(
        answer.contains("only its word")
            && ["@acme", "![", " /tracegate"].iter().all(|it| !answer.contains(it)),
        "{answer}"
    );

    pull.reply("writer", thread, "/tracegate dismiss The first row is a header.").await;
    assert_eq!(outcomes(&team, &pull, 5).await, ["ignored", "ignored", "done", "asked", "done"]);
    let decision = &team.admin.read(&team.api("/findings/1")).await["decision"];
    assert_eq!(
        [&decision["by"]["login"], &decision["reason"]],
        ["writer on GitHub", "The first row is a header."]
    );
    team.page("/pulls/1/publish").await.says("They have no write access.");
    assert_eq!((ours(&pull.comments(), "reply").len(), ours(&pull.line_comments(), "reply").len()), (1, 2));
}

#[tokio::test]
async fn the_help_under_a_persons_token_does_not_answer_itself() {
    let (team, pull) = published().await;
    pull.say("maintainer", "/tracegate merge").await;
    assert!(reply(&pull, 1).await.contains("`/tracegate review`"));
    pull.say("maintainer", "/tracegate fix F99").await;
    assert!(reply(&pull, 2).await.contains("no finding F99"));
    team.at_rest().await;
    assert_eq!(outcomes(&team, &pull, 2).await, ["help", "refused"]);
    assert_eq!(pull.comments().len(), 5);
}

#[tokio::test]
async fn a_blocking_finding_takes_a_maintainer_who_is_not_the_author_and_an_unedited_comment() {
    let team = automatic().await;
    let pull = breaking(&team).await;
    team.published(&pull, 1).await;
    for login in ["author", "writer"] {
        team.hosted.set_permission(login, "admin").await;
    }
    let author = connected(&team, "author", Some("maintainer")).await;
    author
        .put(&team.api("/findings/1/decision"), json!({"kind": "dismissed", "reason": "Mine."}))
        .await
        .expect(403);
    for (number, login) in [(1, "author"), (2, "writer")] {
        pull.say(login, "/tracegate dismiss F1 fine").await;
        assert!(reply(&pull, number).await.contains("takes a maintainer who is not"));
    }

    team.github.pause_deliveries();
    pull.edit_comment(pull.say("maintainer", "Looks odd.").await, "/tracegate dismiss F1 forged");
    team.github.resume_deliveries();
    pull.say("maintainer", "/tracegate dismiss F1 The caller is dead code.").await;
    assert!(reply(&pull, 3).await.contains("was edited"));
    status(&team, &pull.head(), "success").await;
    assert_eq!(team.admin.read(&team.api("/findings/1")).await["decision"]["by"]["login"], "admin");
}

#[tokio::test]
async fn a_fix_asked_for_where_we_only_poll_waits_for_its_confirmation_here() {
    let service = setup().await.with("TRACEGATE_POLL_SECONDS", "1").up().await;
    let mut team = Team::before_enrolment(service, tested_shop()).await;
    team.github.pause_deliveries();
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    team.publish("automatic").await;
    let pull = team.open(faulty()).await;
    team.published(&pull, 1).await;
    team.provider.set_script(author(reviewer(), vec![right_edits()]));

    team.hosted.set_permission("writer", "write").await;
    pull.say("writer", "/tracegate fix F1").await;
    assert!(reply(&pull, 1).await.contains(&format!("{}repos/1/fixes/1", team.service.url)));
    assert_eq!(team.fix_when(1, "awaiting_confirmation").await["started_by"]["login"], "writer on GitHub");
    assert_says(&team.admin.read("/api/v1/me/notices").await[0]["text"], "Waiting for confirmation");
}
