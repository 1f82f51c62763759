//! Schemathesis, over every operation that the OpenAPI description has. `tests/fuzz/run` starts it.

use tokio::process::Command;
use tracegate_testkit::github::FakeGitHub;
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::service::workshop::{author, right_edits, tested_shop};
use tracegate_testkit::service::{FORGE_TOKEN, MODEL_KEY, reviewer};

use super::*;

/// With a review, a finding, a Fix Session and an agent's session. Its server can reach the two fakes alone.
async fn busy_team() -> Team {
    let (github, provider) = (FakeGitHub::start().await, ScriptedProvider::start(reviewer().script()).await);
    // Unlike the list under Administration, this is out of the reach of the fuzzer, who is an administrator.
    let fakes = format!("{},{}", github.url(), provider.base_url());
    let setup = setup().await.with("TRACEGATE_ALLOWED_ENDPOINTS", fakes);
    let service = setup.with("TRACEGATE_REQUESTS_PER_MINUTE", "0").server().await;
    // It ends with this function, so that nothing that the fuzzer sends is fetched or run.
    let mut worker = service.worker().await;

    let (admin, source) = (service.first_administrator().await, tested_shop());
    let mut settings = admin.read("/api/v1/admin/settings").await;
    settings["egress"] = json!({"listed": [github.url(), provider.base_url()], "listed_only": true});
    admin.put("/api/v1/admin/settings", settings).await.expect(204);
    github.add_token(FORGE_TOKEN, "maintainer");
    let hosted = github.add_repository("acme/shop", &source);
    admin.use_model(&provider, MODEL_KEY).await;
    admin.use_token(&github, FORGE_TOKEN).await;
    let mut team = Team { service, admin, github, provider, source, hosted, repo: 0 };
    team.enrol().await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    team.provider.set_script(author(reviewer(), vec![right_edits()]));
    team.proposal(json!({})).await;
    sessions::verified(&team, sessions::Session::cheating().text()).await;
    team.admin.post("/api/v1/evaluations", json!({"setup": {"suite": "claimbench"}})).await.expect(201);
    team.admin.read_when("/api/v1/evaluations/1", |it| it["status"] == "ready").await;
    team.admin.invite("colleague", Some(team.repo), "member").await;
    team.at_rest().await;
    worker.terminate().await;
    team
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Schemathesis; run tests/fuzz/run"]
async fn no_request_that_schemathesis_makes_up_ends_in_a_server_error() {
    let (team, folder) = (busy_team().await, tempfile::tempdir().unwrap());
    let mut fuzzer = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/passes"));
    fuzzer.args([team.service.url.as_str(), &team.admin.cookie().unwrap()]).current_dir(folder.path());
    let status = fuzzer.kill_on_drop(true).status().await.unwrap();
    let log = team.service.process.output();
    assert!(status.success() && !log.contains("ERROR") && !log.contains("panicked"), "{log:.8000}");
}
