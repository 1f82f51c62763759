//! Event streams, each of a different person, and what they cost the database.

use std::time::Instant;

use serde_json::json;
use tokio::task::JoinSet;
use tracegate_testkit::github::NewPull;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{Team, id, metric};

use crate::{figure, setup, statements, statements_a_second};

const RUNS: usize = 8;

pub async fn run(readers: usize) {
    println!("\n{readers} people each follow one of {RUNS} reviews, on one server");
    let mut service = setup().await.server().await;
    let (port, _worker) = (service.process.metrics_port().await, service.worker().await);
    let team = Team::around(service).await;
    // Before any stream opens, since this takes longer than a client waits.
    let mut people = Vec::new();
    for number in 1..readers {
        people.push(team.admin.invite(&format!("reader{number}"), Some(team.repo), "viewer").await);
    }
    let (hold, mut paths) = (team.hold(ModelNode::Planner), Vec::new());
    for number in 0..RUNS {
        let pull = team.open(NewPull::from_branch(&format!("change{number}"))).await;
        paths.push(team.run_api(&team.run(&pull, 1).await, "/stream"));
    }
    team.asked(ModelNode::Planner, RUNS).await;

    let leaver = team.admin.invite("leaver", Some(team.repo), "viewer").await;
    let first = leaver.listen(&paths[0], None).await;
    let of_one = statements_a_second(&port).await;
    let mut others = JoinSet::new();
    for (reader, path) in people.iter().zip(paths.iter().cycle()) {
        others.spawn(reader.listen(path, None).await.rest());
    }
    let of_all = statements_a_second(&port).await;
    figure("open streams", metric(&port.get("/metrics").await.text, "tracegate_streams_open"));
    figure("the server's memory, in MB", team.service.process.memory("VmRSS") / 1_000_000);
    figure("its statements a second: with one stream", format!("{of_one:.1}"));
    figure("its statements a second: with all", format!("{of_all:.1}"));
    assert!(of_all < 2.0 * of_one, "the streams poll for themselves");

    let user = format!("/api/v1/admin/users/{}", id(&leaver.read("/api/v1/me").await));
    team.admin.put(&user, json!({"is_admin": false, "disabled": true})).await.expect(204);
    let disabled = Instant::now();
    first.rest().await;
    figure("ms until a disabled reader's stream ended", disabled.elapsed().as_millis());

    let (before, released) = (statements(&port).await, Instant::now());
    hold.release();
    for events in others.join_all().await {
        assert_eq!(events.last().map(|event| event.data.trim()), Some("complete"));
    }
    figure("ms from the model's answer until all had seen the end", released.elapsed().as_millis());
    figure(
        "statements that this took, for each stream",
        ((statements(&port).await - before) / readers as f64).round(),
    );
}
