//! What TraceGate asks of a forge's rate limit.

use serde_json::json;
use tracegate_testkit::github::LoggedRequest;
use tracegate_testkit::service::{FORGE_TOKEN, Team, eventually, shop};

use crate::figures::{against_target, heading};
use crate::{Sizes, setup};

const FINDINGS: usize = 30;
const ROUNDS: usize = 3;

pub async fn idle_polling(sizes: &Sizes) {
    heading(&format!("Polling {} idle repositories, {ROUNDS} times each", sizes.idle_repositories));
    let service = setup().await.with("TRACEGATE_POLL_SECONDS", "2").up().await;
    let team = Team::before_enrolment(service, shop()).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.github.pause_deliveries();
    let mut names = Vec::new();
    for number in 0..sizes.idle_repositories {
        let name = format!("acme/idle-{number}");
        let hosted = team.github.add_repository(&name, &team.source);
        team.admin.enrol(json!({"repository": hosted.clone_url(), "kind": "github"})).await;
        names.push(name);
    }
    // The first rounds also index each repository.
    polls_after_now(&team, &names).await;
    let requests = polls_after_now(&team, &names).await;
    let counted = requests.iter().filter(|request| !request.conditional || request.status != 304);
    println!("  {:<58}{:>10}", "requests", requests.len());
    against_target("of them, not conditional or not answered 304", counted.count() as f64, "", 0.0);
}

async fn polls_after_now(team: &Team, names: &[String]) -> Vec<LoggedRequest> {
    let before = team.github.requests().len();
    eventually(async || {
        let requests = team.github.requests().split_off(before);
        let polls = |name: &String| {
            let path = format!("/api/v3/repos/{name}/pulls?");
            requests.iter().filter(|request| request.path.starts_with(&path)).count()
        };
        let are_done = names.iter().all(|name| polls(name) >= ROUNDS);
        are_done.then_some(requests).ok_or_else(|| "some are yet to be polled".to_owned())
    })
    .await
}

pub async fn publishing() {
    heading(&format!("Publishing a review of {FINDINGS} findings, with its check"));
    let team = Team::around(setup().await.up().await).await;
    team.publish("automatic").await;
    let pull = team.open_with_faults(FINDINGS, |at| format!("Rate {at} divides by zero")).await;
    team.published(&pull, 1).await;
    assert_eq!(pull.line_comments().len(), FINDINGS);
    against_target("writes", team.github.writes().len() as f64, "", 5.0);
}
