//! A model that fails never gives a review without findings.

use tracegate_testkit::provider::{Answer, Hold};
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, id, reviewer};

use super::*;

async fn assert_never_clean(team: &Team, report: &Value, kind: &str) {
    assert_eq!(report["cause"]["kind"], kind, "{report:#}");
    let page = team.page(&format!("/runs/{}", id(&report["run"]))).await;
    let markdown = team.admin.get(&team.run_api(&report["run"], "/report.md")).await;
    for shown in [page, markdown] {
        assert!(!shown.says(text(&report["verdict"]["text"])).text.contains("No findings"));
    }
}

fn error(status: u16) -> Answer {
    Answer::error(status, "Not now").with_header("retry-after", "0")
}

#[tokio::test]
async fn each_bad_answer_fails_the_review_with_its_cause() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    for (answer, kind) in [
        (error(401), "key_refused"),
        (error(429), "rate_limited"),
        (error(500), "provider"),
        (Answer::empty(), "bad_answer"),
        (Answer::cut_off("{\"findings\": ["), "bad_answer"),
        (Answer::text("Looks good to me."), "bad_answer"),
        (Answer::raw("<html>Sign in to the\0network</html>").with_header("retry-after", "0"), "provider"),
    ] {
        team.provider.set_script(move |_| answer.clone());
        let report = team.admin.report(&start_review(&team, &team.admin, &pull).await, "failed").await;
        assert_eq!(each(&report["files"], "coverage"), ["failed"]);
        assert_never_clean(&team, &report, kind).await;
    }
}

#[tokio::test]
async fn a_model_that_never_answers_times_out() {
    let team = Team::around(setup().await.with("TRACEGATE_MODEL_TIMEOUT_SECONDS", "1").up().await).await;
    team.provider.set_script(|_| Answer::empty().held(&Hold::default()));
    let report = team.review_of(&team.open(faulty()).await, "failed").await;
    assert_never_clean(&team, &report, "timeout").await;
}

#[tokio::test]
async fn a_failure_after_the_analysis_keeps_the_finding_in_a_partial_review() {
    let team = team().await;
    team.provider.set_script(reviewer().script_with(ModelNode::RiskReviewer, |_| error(500)));
    let report = team.review_of(&team.open(faulty()).await, "partial").await;
    assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
    assert_never_clean(&team, &report, "provider").await;
}
