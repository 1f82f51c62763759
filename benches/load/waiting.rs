//! Reviews that wait on a slow provider: how many one worker keeps, and what more workers bring.

use std::time::{Duration, Instant};

use serde_json::json;
use tracegate_testkit::github::{FakePull, NewPull};
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{Team, reviewer};

use crate::{figure, setup, statements_a_second};

const MODEL_DELAY: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(600);

pub async fn run(reviews: usize) {
    println!("\nOne worker keeps {reviews} reviews waiting on a provider");
    let service = setup().await.server().await;
    let mut worker = service.setup.spawn(&["worker", "--parallel-reviews", &reviews.to_string()]);
    let port = worker.metrics_port().await;
    let team = Team::around(service).await;
    let (idle, hold, mut pulls) =
        (statements_a_second(&port).await, team.hold(ModelNode::Planner), Vec::new());
    for number in 0..reviews {
        pulls.push(team.open(NewPull::from_branch(&format!("change{number}"))).await);
    }
    team.provider.wait_for_requests(reviews).await;
    let waiting = statements_a_second(&port).await;
    figure("calls that the provider holds at once", team.calls_of(ModelNode::Planner));
    figure("the worker's memory, in MB", worker.memory("VmRSS") / 1_000_000);
    figure("its statements a second: idle", format!("{idle:.1}"));
    figure("its statements a second: with all waiting", format!("{waiting:.1}"));
    hold.release();
    until_complete(&team, reviews).await;
    assert_eq!(team.calls_of(ModelNode::Planner), reviews, "a review started over");
    worker.terminate().await;

    println!("\nThroughput of those reviews, at 8 a worker and {MODEL_DELAY:?} a call");
    team.provider.set_script(|request| reviewer().answer(request).delayed(MODEL_DELAY));
    let mut of_one = None;
    for (round, workers) in [1, 2, 4, 8].into_iter().enumerate() {
        let (rate, busy) = throughput(&team, &pulls, workers, reviews * (round + 2)).await;
        let gain = rate / *of_one.get_or_insert(rate);
        figure(
            &format!("workers: {workers}; {rate:.1} reviews a second; cores {busy:.0}% busy"),
            format!("{gain:.2} times"),
        );
    }
}

/// Reviews a second, with the workers' start, and how busy the machine was in percent.
async fn throughput(team: &Team, pulls: &[FakePull], workers: usize, total: usize) -> (f64, f64) {
    for pull in pulls {
        team.admin.post(&team.pull_api(pull, "/runs"), json!({})).await.expect(202);
    }
    let (started, (idle_before, all_before)) = (Instant::now(), ticks());
    let mut workers: Vec<_> = (0..workers).map(|_| team.service.setup.spawn(&["worker"])).collect();
    until_complete(team, total).await;
    let (seconds, (idle, all)) = (started.elapsed().as_secs_f64(), ticks());
    for worker in &mut workers {
        worker.terminate().await;
    }
    (pulls.len() as f64 / seconds, 100.0 * (1.0 - (idle - idle_before) / (all - all_before)))
}

async fn until_complete(team: &Team, total: usize) {
    let (database, started) = (&team.service.setup.database, Instant::now());
    loop {
        let ended = database.sql("SELECT status, cause FROM runs WHERE ended_at IS NOT NULL").await;
        assert_eq!(ended.iter().find(|run| run[0] != "complete"), None);
        if ended.len() == total {
            return;
        }
        assert!(started.elapsed() < PATIENCE, "{} of {total} reviews ended", ended.len());
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// Of all the machine's cores: idle, and in all.
fn ticks() -> (f64, f64) {
    let stat = std::fs::read_to_string("/proc/stat").expect("Linux");
    let ticks: Vec<f64> =
        stat.split_whitespace().skip(1).take(8).filter_map(|count| count.parse().ok()).collect();
    (ticks[3] + ticks[4], ticks.iter().sum())
}
