//! Servers and workers apart, each with a data directory of its own.

use std::collections::HashSet;

use tracegate_testkit::provider::Hold;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, Process, id, reviewer};

use super::*;

async fn apart(lease_seconds: &str) -> (Team, Process) {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", lease_seconds).server().await;
    let worker = service.worker().await;
    (Team::around(service).await, worker)
}

/// The review is held in its fourth model call.
async fn open_and_hold(team: &Team) -> (FakePull, Hold) {
    let hold = team.hold(ModelNode::RiskReviewer);
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::RiskReviewer, 1).await;
    team.provider.set_script(reviewer().script());
    (pull, hold)
}

async fn assert_resumed(team: &Team, pull: &FakePull) {
    let report = team.review_of(pull, "complete").await;
    assert_eq!(
        (each(&report["findings"], "title"), &report["usage"]["calls"]),
        (vec![FAULT_TITLE], &json!(CALLS_PER_REVIEW))
    );
    let calls =
        [ModelNode::Planner, ModelNode::CodeAnalyst, ModelNode::RiskReviewer].map(|node| team.calls_of(node));
    assert_eq!(calls, [1, 2, 2], "only the unanswered call is made again");
    assert_eq!(team.run_count(pull).await, 1);
}

#[tokio::test]
async fn deliveries_wait_for_workers_and_two_workers_review_each_once() {
    let (team, mut first) = apart("600").await;
    team.at_rest().await;
    assert!(first.terminate().await.success());
    let mut pulls = Vec::new();
    for branch in ["one", "two", "three", "four"] {
        pulls.push(team.open(NewPull::from_branch(branch)).await);
    }
    assert_eq!(each(&team.admin.read(&team.api("/deliveries")).await, "state"), ["queued"; 4]);

    let _workers = tokio::join!(team.service.worker(), team.service.worker());
    for pull in &pulls {
        let run = team.run(pull, 1).await;
        let mut stream = team.admin.listen(&team.run_api(&run, "/stream"), None).await.rest().await;
        assert_eq!(stream.pop().unwrap().data.trim(), "complete");
        team.page(&format!("/runs/{}?tab=diff", id(&run))).await.says("price").says(FAULT_TITLE);
    }
    assert_eq!(team.provider.requests().len(), pulls.len() * CALLS_PER_REVIEW);
    let planned = team
        .provider
        .requests()
        .into_iter()
        .filter(|request| ModelNode::of(request) == Some(ModelNode::Planner));
    assert_eq!(planned.map(|request| request.user_text()).collect::<HashSet<_>>().len(), pulls.len());
    assert!(!team.service.process.data_dir().join("mirrors").exists());
}

#[tokio::test]
async fn a_killed_worker_loses_nothing_and_no_finished_call_is_repeated() {
    let (team, mut worker) = apart("3").await;
    let (pull, _hold) = open_and_hold(&team).await;
    worker.kill();
    pull.retitle("A title that would change every prompt").await;
    team.hosted.comment(pull.number(), "maintainer", "So might a comment.");

    let _successor = team.service.worker().await;
    assert_resumed(&team, &pull).await;
    let calls = traced(&team, &team.run(&pull, 1).await, "model_call").await;
    let requests = team.github.requests();
    assert_eq!(
        requests.iter().filter(|it| it.path.contains("/issues/1/comments")).count(),
        1,
        "the discussion is kept"
    );
    assert_eq!(items(&calls).iter().filter(|call| call["replayed"] == true).count(), 3);
}

#[tokio::test]
async fn a_worker_that_is_told_to_stop_hands_its_review_back_at_once() {
    let (team, mut worker) = apart("600").await;
    let (pull, _hold) = open_and_hold(&team).await;
    assert!(worker.terminate().await.success());
    let run = team.run(&pull, 1).await;
    assert_eq!(run["status"], "queued");
    assert_says(&run["cause"]["message"], "worker was stopped");

    let _successor = team.service.worker().await;
    assert_resumed(&team, &pull).await;
}

#[tokio::test]
async fn a_cancellation_reaches_a_worker_in_another_process() {
    let (team, _worker) = apart("600").await;
    let (pull, hold) = open_and_hold(&team).await;
    team.admin.post(&team.pull_api(&pull, "/cancel"), json!({})).await.expect(204);
    let cancelled = team.review_of(&pull, "cancelled").await;
    hold.release();

    team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(team.review_of(&pull, "cancelled").await, cancelled);
    assert_eq!(team.calls_of(ModelNode::ReportComposer), 1);
}

#[tokio::test]
async fn a_server_stops_although_someone_is_watching_a_review() {
    let mut team = team().await;
    let (pull, _hold) = open_and_hold(&team).await;
    let stream = team.admin.listen(&team.run_api(&team.run(&pull, 1).await, "/stream"), None).await;
    assert!(team.service.process.terminate().await.success());
    assert!(stream.rest().await.iter().all(|event| event.name.is_none()), "the review has not ended");
}

#[tokio::test]
async fn a_busy_worker_claims_no_more_than_it_can_do_and_still_takes_webhooks() {
    let team = Team::around(setup().await.with("TRACEGATE_PARALLEL_REVIEWS", "1").up().await).await;
    let (first, hold) = open_and_hold(&team).await;
    let second = team.open(NewPull::from_branch("second")).await;
    assert_eq!(team.run(&second, 1).await["status"], "queued");
    team.outcome(&team.hosted.ping().await).await;
    team.admin.read_when("/api/v1/admin/jobs", |jobs| jobs["running"] == 1 && jobs["queued"] == 3).await;

    let _second_worker = team.service.worker().await;
    team.review_of(&second, "complete").await;
    hold.release();
    team.review_of(&first, "complete").await;
    assert_eq!(team.provider.requests().len(), 2 * CALLS_PER_REVIEW);
}

#[tokio::test]
async fn a_resumed_review_keeps_the_memories_and_tools_that_it_started_with() {
    let (team, mut first) = apart("600").await;
    let (pull, _hold) = open_and_hold(&team).await;
    team.admin.post(&team.api("/memories"), json!({"text": "Prices are cents."})).await.expect(201);
    team.admin.put("/api/v1/admin/tools/search_code", json!({"enabled": false})).await.expect(204);
    team.source.checkout("main").write("AGENTS.md", "Be brief.\n").commit("Add a guide");
    team.hosted.push(&team.source, "main");
    assert!(first.terminate().await.success());

    let _second = team.service.worker().await;
    assert_resumed(&team, &pull).await;
}
