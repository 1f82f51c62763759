//! The gate as a commit status.

use tracegate_testkit::reviewer::{ModelNode, Reviewer};
use tracegate_testkit::service::reviewer;

use super::*;

#[tokio::test]
async fn the_status_follows_the_gate_and_a_second_pull_request_cannot_clear_it() {
    let team = automatic().await;
    let pull = breaking(&team).await;
    let failing = status(&team, &pull.head(), "failure").await;
    assert_says(&failing["description"], "Gate fails. Open high static finding");
    assert_eq!(failing["target_url"], format!("{}repos/1/pulls/1/gate", team.service.url));

    team.source.branch("twin");
    let twin = team.hosted.open_pull(&team.source, NewPull::from_branch("twin")).await;
    team.published(&twin, 1).await;
    let cleared = json!({"kind": "dismissed", "reason": "Fine."});
    team.admin.put(&team.api("/findings/2/decision"), cleared).await.expect(200);
    team.published(&twin, 1).await;
    assert_eq!(team.hosted.statuses(&pull.head())[0]["state"], "failure");
    pull.close().await;
    status(&team, &pull.head(), "success").await;

    team.admin.put(&team.api("/gate"), json!({"transcript_always": true})).await.expect(204);
    assert_says(&status(&team, &pull.head(), "error").await["description"], "A transcript is required");
}

#[tokio::test]
async fn a_skipped_pull_request_gets_a_check_that_is_not_green_under_the_name_of_its_base() {
    let team = automatic().await;
    team.source.branch("release");
    team.hosted.push(&team.source, "release");
    let pull = team.open(faulty().draft()).await;
    assert_says(&status(&team, &pull.head(), "error").await["description"], "not been reviewed");
    pull.retarget("release").await;
    until("a second name", || {
        team.hosted.statuses(&pull.head()).iter().any(|it| it["context"] == "TraceGate: release")
    })
    .await;
    assert!(pull.comments().is_empty());
}

#[tokio::test]
async fn a_merge_queues_commit_gets_the_worst_gate_in_it_also_without_a_webhook() {
    let (team, sound) = published().await;
    let first = sound.enqueue().await;
    assert_says(&status(&team, &first, "success").await["description"], "pull request 1");
    sound.close().await;

    team.source.checkout("main").branch("notes").write("NOTES.md", "Soon.\n").commit("Notes");
    let notes = team.hosted.open_pull(&team.source, NewPull::from_branch("notes")).await;
    let broken = breaking(&team).await;
    team.published(&notes, 1).await;
    team.published(&broken, 1).await;
    team.github.pause_deliveries();
    broken.enqueue().await;
    let last = notes.enqueue().await;
    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    assert_says(&status(&team, &last, "failure").await["description"], "pull request 3");
}

#[tokio::test]
async fn neither_a_strangers_twin_nor_a_members_own_model_turns_the_check_red() {
    let team = automatic().await;
    team.admin.put(&team.api("/gate"), json!({"model_findings_fail_from": "high"})).await.expect(204);
    team.provider.set_script(Reviewer::new([]).script());
    let pull = team.open(faulty()).await;
    team.published(&pull, 1).await;
    let green = status(&team, &pull.head(), "success").await;

    team.provider.set_script(reviewer().script());
    let own = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(items(&own["findings"]).len(), 1);
    team.source.branch("twin");
    let twin = team.hosted.open_pull(&team.source, NewPull::from_branch("twin").by_outsider()).await;
    team.admin.read_when(&team.pull_api(&twin, ""), |it| it["pull"]["skip_cause"] == "outsider").await;
    team.at_rest().await;
    let now = &team.hosted.statuses(&pull.head())[0];
    assert_eq!([&now["state"], &now["description"]], [&green["state"], &green["description"]]);
}

#[tokio::test]
async fn a_pending_check_is_closed_after_a_killed_worker_and_when_it_is_switched_off() {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "3").server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    team.publish("automatic").await;
    let (hold, pull) = (team.hold(ModelNode::Planner), team.open(faulty()).await);
    status(&team, &pull.head(), "pending").await;
    worker.kill();
    hold.release();
    let _next = team.service.worker().await;
    status(&team, &pull.head(), "success").await;

    let (_hold, pull) = (team.hold(ModelNode::Planner), team.open(NewPull::from_branch("second")).await);
    status(&team, &pull.head(), "pending").await;
    team.admin.put(&team.api("/publishing"), json!({"mode": "automatic", "check": false})).await.expect(204);
    assert_says(&status(&team, &pull.head(), "error").await["description"], "no longer reports");
}
