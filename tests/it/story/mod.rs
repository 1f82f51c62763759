//! What a team sees of the running service, told over HTTP against the real program.

mod access;
mod admission;
mod advisor;
mod audit;
mod caches;
mod checks;
mod code;
mod data;
mod decisions;
mod egress;
mod evaluations;
mod findings;
mod first_review;
#[cfg(target_os = "linux")]
mod fixes;
pub mod forge;
mod funding;
mod fuzzing;
pub mod gate;
mod indexing;
mod laptop;
mod limits;
mod memory;
mod models;
mod moving_commits;
mod outages;
mod people;
mod provider_failures;
mod provisioning;
mod questions;
mod reading;
#[cfg(unix)]
mod receivers;
mod routes;
mod secrets;
pub mod sessions;
mod sign_on;
mod sources;
mod teams;
mod telemetry;
mod tokens;
mod tools;
mod usage;
mod webhooks;
mod workers;

use serde_json::{Value, json};
use tracegate_testkit::github::{FakePull, NewPull};
use tracegate_testkit::provider::ProviderRequest;
use tracegate_testkit::service::{Person, Setup, Team};

/// Planner, the analyst with a tool and with its answer, Risk Reviewer, Verifier, Report Composer.
const CALLS_PER_REVIEW: usize = 6;

pub async fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_tracegate")).await
}

async fn team() -> Team {
    Team::around(setup().await.up().await).await
}

fn faulty() -> NewPull {
    NewPull::from_branch("faulty").titled("Tidy the totals")
}

/// A team whose pull request has one open finding, with the id 1.
async fn reviewed() -> (Team, FakePull) {
    let team = team().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    (team, pull)
}

/// Commits the work tree, pushes it, and returns the report of the run that follows.
async fn push(team: &Team, pull: &FakePull, status: &str) -> Value {
    let number = team.run_count(pull).await + 1;
    team.source.commit(&format!("Push {number}"));
    pull.push(&team.source).await;
    team.admin.report(&team.run(pull, number).await, status).await
}

async fn dismiss(team: &Team, person: &Person, reason: &str) -> Value {
    let decision = json!({"kind": "dismissed", "reason": reason});
    person.put(&team.api("/findings/1/decision"), decision).await.expect(200).json()
}

/// All that the model is sent in a review that the administrator starts now.
async fn sent_in_review(team: &Team, pull: &FakePull) -> Vec<ProviderRequest> {
    let before = team.provider.requests().len();
    team.admin.report(&start_review(team, &team.admin, pull).await, "complete").await;
    team.provider.requests().split_off(before)
}

/// Returns the run.
async fn start_review(team: &Team, person: &Person, pull: &FakePull) -> Value {
    person.post(&team.pull_api(pull, "/runs"), json!({})).await.expect(202).json()
}

async fn set_rules(team: &Team, policy: Value, budget: Value) {
    team.admin.put(&team.api("/rules"), json!({"policy": policy, "budget": budget})).await.expect(204);
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

/// One text field of each item.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| text(&item[field])).collect()
}

/// The events of one type in a run's trace.
async fn traced(team: &Team, run: &Value, kind: &str) -> Value {
    let events = team.admin.read(&team.run_api(run, "/events")).await;
    items(&events).iter().map(|entry| entry["event"].clone()).filter(|event| event["type"] == kind).collect()
}

#[track_caller]
fn assert_says(value: &Value, wanted: &str) {
    assert!(text(value).contains(wanted), "{value} lacks `{wanted}`");
}
