use std::time::Duration;

use tracegate_testkit::github::NewPull;
use tracegate_testkit::service::{FORGE_TOKEN, PASSWORD, Team, shop};

use crate::figures::{against_target, heading};
use crate::setup;

const TARGET_MB: f64 = 50.0;
/// Long enough for the service to give freed memory back.
const IDLE_AFTER: Duration = Duration::from_secs(12);

async fn measure(label: &str, team: &Team) {
    tokio::time::sleep(IDLE_AFTER).await;
    let megabytes = |field| team.service.process.memory(field) as f64 / 1e6;
    let label = format!("{label} ({:.0} MB of heap and stacks)", megabytes("RssAnon"));
    against_target(&label, megabytes("VmRSS"), "MB", TARGET_MB);
}

pub async fn idle() {
    heading("Resident memory of an idle `up`");
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    team.admin.sign_in("admin", PASSWORD).await.expect(303);
    team.admin.get("/").await.expect(200);
    measure("after sign-in", &team).await;

    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    team.review_of(&team.open(NewPull::from_branch("change")).await, "complete").await;
    team.page("/pulls/1").await;
    measure("after a review's page", &team).await;
}
