//! What keeps one repository, provider or client from crowding out the rest.

use std::time::Duration;

use reqwest::Method;
use tracegate_store::{Database, Store};
use tracegate_testkit::github::Hook;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{eventually, faulty_cart, id, metric, shop};

use super::*;

const JOBS: &str = "/api/v1/admin/jobs";

async fn open_several(team: &Team, count: usize) -> Vec<FakePull> {
    let mut pulls = Vec::new();
    for number in 0..count {
        pulls.push(team.open(NewPull::from_branch(&format!("change{number}"))).await);
    }
    pulls
}

async fn until_reviews(team: &Team, running: usize, waiting: usize) {
    let fits =
        |lane: &Value| lane["lane"] == "reviews" && lane["running"] == running && lane["waiting"] == waiting;
    team.admin.read_when(JOBS, |jobs| items(&jobs["lanes"]).iter().any(fits)).await;
}

#[tokio::test]
async fn a_busy_repository_leaves_room_for_another() {
    let team = Team::around(setup().await.with("TRACEGATE_PARALLEL_REVIEWS", "2").up().await).await;
    let (source, hold) = (shop(), team.hold(ModelNode::Planner));
    let stall = team.github.add_repository("acme/stall", &source);
    let quiet = id(&team.admin.enrol(json!({"repository": stall.clone_url(), "kind": "github"})).await);
    let pulls = open_several(&team, 3).await;
    until_reviews(&team, 1, 2).await;

    source.branch("faulty").write("cart.py", faulty_cart()).commit("Tidy");
    stall.open_pull(&source, faulty()).await;
    let is_reviewed = |pull: &Value| pull["runs"][0]["status"] == "no_model";
    team.admin.read_when(&format!("/api/v1/repositories/{quiet}/pulls/1"), is_reviewed).await;
    hold.release();
    for pull in &pulls {
        team.review_of(pull, "complete").await;
    }
}

#[tokio::test]
async fn a_providers_limit_holds_across_workers_and_a_waiting_review_says_why() {
    let mut service = setup().await.server().await;
    let provider = tracegate_testkit::provider::ScriptedProvider::start(|_| unreachable!()).await;
    service.setup = service.setup.with("TRACEGATE_JOBS_PER_PROVIDER", format!("50,{}=2", provider.origin()));
    let _workers = tokio::join!(service.worker(), service.worker());
    let team = Team { provider, ..Team::around(service).await };
    team.admin.use_model(&team.provider, "key").await;
    let hold = team.hold(ModelNode::Planner);
    let pulls = open_several(&team, 5).await;
    team.asked(ModelNode::Planner, 2).await;
    let runs = eventually(async || {
        let mut waiting = Vec::new();
        for pull in &pulls {
            waiting.extend(team.run(pull, 1).await["cause"]["message"].as_str().map(str::to_owned));
        }
        if waiting.len() == 3 { Ok(waiting) } else { Err(format!("{waiting:?}")) }
    });
    assert!(runs.await.iter().all(|why| why.contains("waits its turn")));
    until_reviews(&team, 2, 3).await;
    assert_eq!(team.provider.requests().len(), 2);

    hold.release();
    for pull in &pulls {
        team.review_of(pull, "complete").await;
    }
    assert_eq!(team.provider.requests().len(), pulls.len() * CALLS_PER_REVIEW);
}

/// Sends until the limit, which refills meanwhile, is reached.
async fn until_refused(usual: u16, mut send: impl AsyncFnMut() -> tracegate_testkit::service::Reply) {
    for _ in 0..5_000 {
        let reply = send().await;
        if reply.status != usual {
            let reply = reply.expect(429).says("240 requests a minute");
            return assert_eq!(reply.header("retry-after"), "1");
        }
    }
    panic!("no request was refused");
}

#[tokio::test]
async fn too_many_requests_are_refused_by_person_and_by_address_but_no_signed_delivery_is() {
    let team = Team::around(setup().await.with("TRACEGATE_REQUESTS_PER_MINUTE", "240").up().await).await;
    let (eager, stranger) = (team.admin.invite("eager", None, "viewer").await, team.service.stranger());
    until_refused(200, async || eager.get("/api/v1/me").await).await;
    until_refused(200, async || stranger.get("/sign-in").await).await;
    until_refused(401, async || stranger.get("/api/v1/me").await).await;
    let hook = team.hosted.hooks().remove(0);
    until_refused(401, async || stranger.post(&hook.url, json!({})).await).await;

    let ping = team.hosted.ping().await;
    for _ in 0..300 {
        assert_eq!(ping.send_to(&hook).await.status, Some(202));
        stranger.get("/healthz").await.expect(200);
    }
    team.admin.read("/api/v1/me").await;
}

#[tokio::test]
async fn bodies_have_limits_and_large_deliveries_take_turns_without_loss() {
    let team = team().await;
    let (hook, mut ping): (Hook, _) = (team.hosted.hooks().remove(0), team.hosted.ping().await);
    ping.payload["zen"] = "x".repeat(1_100_000).into();
    let sent = (0..10).map(|_| {
        let (ping, hook) = (ping.clone(), hook.clone());
        async move { ping.send_to(&hook).await.status }
    });
    assert_eq!(tokio::task::JoinSet::from_iter(sent).join_all().await, [Some(202); 10]);

    let body = format!("{{\"name\": \"{}\"}}", "x".repeat(256 << 10));
    let request =
        team.admin.request(Method::POST, "/api/v1/repositories").header("content-type", "application/json");
    team.admin.send(request.body(body)).await.expect(413);
}

#[tokio::test]
async fn a_delivery_is_kept_although_the_forge_hangs_up_while_the_database_is_busy() {
    let team = team().await;
    let database = &team.service.setup.database;
    if database.kind() != tracegate_testkit::database::Kind::Sqlite {
        return;
    }
    team.github.pause_deliveries();
    let (hook, ping) = (team.hosted.hooks().remove(0), team.hosted.ping().await);
    let store = Store::connect(&Database::Url(database.url().into())).await.unwrap();
    let the_only_writer = store.begin().await.unwrap();
    assert!(tokio::time::timeout(Duration::from_secs(2), ping.send_to(&hook)).await.is_err());
    tokio::time::sleep(Duration::from_millis(200)).await;

    drop(the_only_writer);
    team.outcome(&ping).await;
}

#[tokio::test]
async fn a_worker_that_is_stopped_in_a_write_keeps_the_next_from_racing_it() {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "600").server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    team.publish("automatic").await;
    team.github.stall_answer("/reviews");
    let pull = team.open(faulty()).await;
    eventually(async || pull.reviews().pop().ok_or("no review".to_owned())).await;

    assert!(worker.terminate().await.success());
    let jobs = team.admin.read(JOBS).await;
    let publishing = items(&jobs["lanes"]).iter().find(|lane| lane["lane"] == "publishing").unwrap();
    assert_eq!(["running", "scheduled"].map(|state| publishing[state].as_i64().unwrap()), [0, 1]);
}

#[tokio::test]
async fn idle_streams_share_one_poll_and_each_ends_when_its_reader_may_no_longer_read() {
    let service = setup().await.with("TRACEGATE_METRICS_LISTEN", "127.0.0.1:0").server().await;
    let _worker = service.worker().await;
    let mut team = Team::around(service).await;
    let (port, _hold) = (team.service.process.metrics_port().await, team.hold(ModelNode::Planner));
    let path = team.run_api(&team.run(&team.open(faulty()).await, 1).await, "/stream");
    team.asked(ModelNode::Planner, 1).await;
    let mut crowd = Vec::new();
    for _ in 0..100 {
        crowd.push(team.admin.listen(&path, None).await);
    }

    // Counted over time: a stream that polled for itself would cost a statement or more each second.
    let scrape = async || port.get("/metrics").await.text;
    eventually(async || {
        let before = metric(&scrape().await, "tracegate_database_statements_total");
        tokio::time::sleep(Duration::from_secs(2)).await;
        let sent = metric(&scrape().await, "tracegate_database_statements_total") - before;
        if sent < crowd.len() as f64 { Ok(()) } else { Err(format!("{sent} statements")) }
    })
    .await;
    assert_eq!(metric(&scrape().await, "tracegate_streams_open"), 100.0);

    for way in ["removed", "disabled", "leaves"] {
        let reader = team.admin.invite(way, Some(team.repo), "viewer").await;
        let (user, mut stream) = (id(&reader.read("/api/v1/me").await), reader.listen(&path, None).await);
        stream.until("planner").await;
        // Past the first poll, which wakes a stream whatever it finds.
        tokio::time::sleep(Duration::from_millis(1_200)).await;
        match way {
            "removed" => team.admin.delete(&team.api(&format!("/members/{user}"))).await.expect(204),
            "leaves" => reader.form("/sign-out", &[]).await.expect(303),
            _ => {
                let standing = json!({"is_admin": false, "disabled": true});
                team.admin.put(&format!("/api/v1/admin/users/{user}"), standing).await.expect(204)
            }
        };
        assert!(stream.rest().await.iter().all(|event| event.name.is_none()), "{way}");
    }
}
