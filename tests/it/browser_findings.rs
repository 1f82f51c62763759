//! A finding's pages in Chromium. `tests/browser/findings.js` is the person.

use std::time::Duration;

use serde_json::json;
use tracegate_testkit::github::NewPull;
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::{FAULT_TITLE, FAULTY_LINE, Setup, Team};

const REMARK: &str = "Tax rate deserves a comment";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_team_works_through_a_finding_in_a_browser() {
    let team = Team::around(Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.up().await).await;
    let reviewer = Reviewer::new([
        Fault::new("cart.py", FAULTY_LINE, FAULT_TITLE, "high"),
        Fault::new("cart.py", "return amount * (100 + TAX) // 100", REMARK, "info"),
    ]);
    team.provider.set_script(move |request| match ModelNode::of(request) {
        Some(ModelNode::FollowUp) if request.user_text().contains("Fail now") => Answer::error(401, "No."),
        // So that the answer comes after the page has loaded.
        Some(ModelNode::FollowUp) => reviewer.answer(request).delayed(Duration::from_secs(3)),
        _ => reviewer.answer(request),
    });
    team.review_of(&team.open(NewPull::from_branch("totals")).await, "complete").await;

    let world = json!({
        "site": team.service.url,
        "repo": team.repo,
        "title": FAULT_TITLE,
        "remark": REMARK,
        "markup": "<img src=x onerror=alert(1)>",
    });
    let mut person = tokio::process::Command::new("node");
    person.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/findings.js")).arg(world.to_string());
    assert!(person.kill_on_drop(true).status().await.expect("Node.js is installed").success());
}
