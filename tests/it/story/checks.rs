//! The repository's own CI, which looks green only if all of it was read and has passed.

use tracegate_testkit::service::FORGE_TOKEN;

use super::*;

async fn checks_when(team: &Team, pull: &FakePull, state: &str) -> Value {
    let path = team.pull_api(pull, "");
    team.admin.read_when(&path, |found| found["pull"]["checks_state"] == state).await["pull"]["checks"].take()
}

#[tokio::test]
async fn checks_that_cannot_be_read_are_unknown_and_say_why() {
    let team = team().await;
    team.github.add_fine_grained_token(FORGE_TOKEN, "maintainer");
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    team.outcome(&pull.set_status("lint", "success", None).await).await;
    team.at_rest().await;
    assert_eq!(each(&checks_when(&team, &pull, "unknown").await, "state"), ["unknown", "success"]);
    team.page("/pulls/1").await.says("lacks a permission for the check runs");

    team.github.revoke_token(FORGE_TOKEN);
    team.outcome(&pull.set_status("lint", "failure", None).await).await;
    team.at_rest().await;
    assert_eq!(each(&checks_when(&team, &pull, "unknown").await, "state"), ["unknown"]);
    team.page("/pulls/1").await.says("does not accept the token");
}

#[tokio::test]
async fn polling_sees_a_slow_check_fail_after_a_quick_one_passed() {
    let service = setup().await.with("TRACEGATE_POLL_SECONDS", "1").up().await;
    let mut team = Team::before_enrolment(service, tracegate_testkit::service::shop()).await;
    team.github.pause_deliveries();
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;

    pull.set_status("lint", "success", None).await;
    checks_when(&team, &pull, "success").await;
    pull.set_check("tests", Some("failure")).await;
    assert_eq!(each(&checks_when(&team, &pull, "failure").await, "name"), ["lint", "tests"]);
}
