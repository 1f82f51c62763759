use std::time::Duration;

use tracegate_store::{Database, Lane, Store};
use tracegate_testkit::github::{Delivery, Outage};
use tracegate_testkit::service::{Process, id};

use super::*;

const JOBS: &str = "/api/v1/admin/jobs";

#[tokio::test]
async fn while_github_is_down_the_work_says_why_it_waits_and_then_goes_on() {
    let team = team().await;
    let draft = team.open(NewPull::from_branch("draft").draft()).await;
    team.admin.read_when(&team.pull_api(&draft, ""), |_| true).await;

    team.github.fail(Outage::Status(503));
    let (pull, run) = (team.open(faulty()).await, start_review(&team, &team.admin, &draft).await);
    let names_the_outage = |message: &Value| message.as_str().is_some_and(|message| message.contains("503"));
    team.admin.read_when(&team.api("/deliveries"), |all| names_the_outage(&all[0]["outcome"])).await;
    team.admin
        .read_when(&team.run_api(&run, ""), |report| names_the_outage(&report["cause"]["message"]))
        .await;

    team.github.recover();
    team.review_of(&pull, "complete").await;
    team.admin.report(&run, "complete").await;
}

/// Spares the test the minutes that the first five tries take.
async fn use_up_five_tries(team: &Team, lane: Lane) {
    let store = Store::connect(&Database::Url(team.service.setup.database.url().into())).await.unwrap();
    for _ in 0..5 {
        let claim = store.db().claim(lane, Duration::from_secs(60)).await.unwrap().unwrap();
        store.db().retry_job(&claim.lease, Duration::ZERO, "An earlier try failed.".into()).await.unwrap();
    }
}

/// GitHub is still down, and a review and this delivery are dead of it.
async fn with_dead_jobs() -> (Team, Process, FakePull, Delivery) {
    let service = setup().await.server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    let pull = team.open(faulty().draft()).await;
    team.outcome(&team.github.receipts()[0].delivery).await;
    team.at_rest().await;
    worker.terminate().await;

    team.github.fail(Outage::Status(503));
    let (run, ready) = (start_review(&team, &team.admin, &pull).await, pull.mark_ready().await);
    use_up_five_tries(&team, Lane::Deliveries).await;
    use_up_five_tries(&team, Lane::Reviews).await;
    let worker = team.service.worker().await;

    assert_says(&team.admin.report(&run, "failed").await["cause"]["message"], "503");
    assert_eq!(team.outcome(&ready).await["state"], "failed");
    team.admin.read_when(JOBS, |jobs| jobs["dead"] == 2).await;
    (team, worker, pull, ready)
}

#[tokio::test]
async fn an_administrator_sees_lanes_and_workers_and_retries_dead_jobs() {
    let (team, mut worker, pull, ready) = with_dead_jobs().await;
    let jobs = team.admin.read(JOBS).await;
    let with_dead =
        items(&jobs["lanes"]).iter().filter(|lane| lane["dead"] == 1).map(|lane| text(&lane["lane"]));
    assert_eq!(with_dead.collect::<Vec<_>>(), ["deliveries", "reviews"]);
    let [name] = each(&jobs["workers"], "name")[..] else {
        panic!("the one that was stopped has signed off")
    };
    assert!(name.ends_with(&format!(":{}", worker.id())));
    team.admin.get("/admin/jobs").await.expect(200).says("503").says(name).says("Retry");

    team.github.recover();
    let job =
        |kind: &str| id(items(&jobs["troubled"]).iter().find(|row| row["job"]["kind"] == kind).unwrap());
    team.admin.form(&format!("/admin/jobs/{}/retry", job("review")), &[]).await.expect(303);
    team.admin.report(&team.run(&pull, 2).await, "complete").await;
    team.admin.post(&format!("{JOBS}/{}/retry", job("review")), json!({})).await.expect(404);
    team.admin.post(&format!("{JOBS}/{}/retry", job("delivery")), json!({})).await.expect(204);
    assert_eq!(team.outcome(&ready).await["state"], "done");
    assert_eq!(
        (team.run(&pull, 1).await["status"].clone(), team.admin.read(JOBS).await["dead"].clone()),
        (json!("failed"), json!(0))
    );

    worker.terminate().await;
    team.admin.get("/admin").await.expect(200).says("No worker runs");
}

#[tokio::test]
async fn work_that_keeps_failing_ends_visibly_dead_and_a_redelivery_revives_it() {
    let (team, _worker, pull, ready) = with_dead_jobs().await;
    let jobs = team.admin.read(JOBS).await;
    for dead in items(&jobs["troubled"]).iter().filter(|job| job["state"] == "dead") {
        team.admin.delete(&format!("{JOBS}/{}", id(dead))).await.expect(204);
    }

    team.github.recover();
    team.github.redeliver(&ready).await;
    assert_eq!(team.outcome(&ready).await["state"], "done");
    team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
}
