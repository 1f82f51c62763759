//! The App, publishing and notices, in Chromium. `tests/browser/forge.js` is the person.

use serde_json::json;
use tracegate_testkit::github::NewPull;
use tracegate_testkit::service::{Team, eventually, shop};
use tracegate_testkit::slack::FakeSlack;

use crate::browser::act;
use crate::story::setup;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn an_administrator_makes_the_app_and_publishes_a_review_on_a_click() {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    let slack = FakeSlack::start().await;
    team.github.enable_device_flow(0);
    team.create_app().await;
    team.install_app().await;
    let pull = team.open(NewPull::from_branch("faulty").titled("Tidy the totals")).await;
    team.review_of(&pull, "complete").await;
    assert!(team.github.writes().is_empty());

    act("forge.js", json!({"site": team.service.url, "repo": team.repo, "slack": slack.url()})).await;
    assert_eq!((pull.comments().len(), pull.line_comments().len()), (1, 1));
    eventually(async || slack.messages().pop().ok_or("no message".to_owned())).await;
}
