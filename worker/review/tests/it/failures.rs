use serde_json::json;
use tracegate_domain::{CauseKind, Coverage, CoverageReason, RunStatus, StepOutcome};
use tracegate_testkit::provider::{Answer, ProviderRequest};
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use crate::support::{Change, FAULTY_LINE, Setup, cart_reviewer, functions};

#[tokio::test]
async fn a_failing_provider_fails_the_review_with_the_cause() {
    let change = Change::cart();
    for (answer, kind) in [
        (Answer::error(401, "Bad key"), CauseKind::KeyRefused),
        (Answer::error(429, "Slow down"), CauseKind::RateLimited),
        (Answer::error(500, "Broken"), CauseKind::Provider),
        (Answer::cut_off("{\"findings\": ["), CauseKind::BadAnswer),
    ] {
        let outcome = change.review(move |_| answer.clone()).await;
        assert_eq!(
            (outcome.report.status, outcome.report.cause.as_ref().unwrap().kind),
            (RunStatus::Failed, kind)
        );
        assert_eq!(outcome.file("cart.py").reason, Some(CoverageReason::ModelError));
        assert!(!outcome.summary().contains("No defect"));
    }
}

#[tokio::test]
async fn a_base_url_without_v1_fails_the_review_and_says_so() {
    let setup = Setup { base_path: Some("/"), ..Setup::default() };
    let report = Change::cart().review_with(setup, cart_reviewer().script()).await.report;
    assert_eq!(report.status, RunStatus::Failed);
    assert!(report.cause.unwrap().message.contains("ends in /v1"));
}

#[tokio::test]
async fn what_is_no_answer_is_asked_for_again_and_never_means_no_findings() {
    let change = Change::cart();
    for text in [
        "",
        "Looks good to me.",
        "{}",
        "[]",
        r#"{"summary": "Fine."}"#,
        r#"{"findings": null}"#,
        r#"{"findings": [{}]}"#,
        r#"{"type": "object", "properties": {"findings": []}}"#,
        r#"{"summary": "<summary>", "findings": []}"#,
    ] {
        let outcome = change
            .review(cart_reviewer().script_with(ModelNode::CodeAnalyst, move |_| Answer::text(text)))
            .await;
        assert_eq!(
            (outcome.report.status, outcome.file("cart.py").coverage),
            (RunStatus::Failed, Coverage::Failed),
            "{text}"
        );
        assert_eq!(outcome.report.cause.as_ref().unwrap().kind, CauseKind::BadAnswer);
        let requests = outcome.requests_of(ModelNode::CodeAnalyst);
        assert_eq!(requests.len(), 3);
        assert!(requests[1].user_text().contains("cannot be used") && requests[1].body != requests[2].body);
    }
}

#[tokio::test]
async fn an_answer_between_sentences_or_on_a_second_try_counts() {
    let finding = json!({"file": "cart.py", "quote": [FAULTY_LINE], "line": "8-9", "title": "Free item", "severity": "MAJOR", "suggestion": null});
    let mut answers = vec![
        format!("Here it is.\n```json\n{}\n```\nHope that helps.", json!({"findings": [finding]})),
        "Hm.".to_owned(),
    ];
    let script =
        cart_reviewer().script_with(ModelNode::CodeAnalyst, move |_| Answer::text(answers.pop().unwrap()));
    let report = Change::cart().review(script).await.report;
    assert_eq!((report.status, report.findings[0].severity.as_str()), (RunStatus::Complete, "high"));
}

#[tokio::test]
async fn a_failed_side_node_loses_no_finding_and_is_not_hidden() {
    let change = Change::cart();
    for (node, step, label) in [
        (ModelNode::Planner, "planner", "The Planner failed"),
        (ModelNode::RiskReviewer, "risk_reviewer", "The Risk Reviewer failed"),
        (ModelNode::ReportComposer, "report_composer", "The Report Composer failed"),
    ] {
        for answer in [Answer::error(500, "Broken"), Answer::json(json!({"verdicts": []}))] {
            let outcome = change.review(cart_reviewer().script_with(node, move |_| answer.clone())).await;
            assert_eq!((outcome.report.status, outcome.report.findings.len()), (RunStatus::Partial, 1));
            assert!(
                outcome.report.cause.as_ref().unwrap().message.contains(label)
                    && outcome.summary().contains(label)
            );
            assert!(outcome.steps().contains(&(step, StepOutcome::Failed)));
        }
    }
}

#[tokio::test]
async fn a_provider_that_is_down_is_not_asked_for_every_batch() {
    let change = Change::new(|_| {}, |repo| _ = repo.write("long.py", functions("f", 500)));
    let script = Reviewer::default().script_with(ModelNode::CodeAnalyst, |_| Answer::error(503, "Down"));
    let outcome = change.review_with(Setup::window(4_096), script).await;
    assert_eq!(outcome.report.status, RunStatus::Failed);
    assert!(outcome.steps().len() > 25 && outcome.requests.len() <= 13);
}

#[tokio::test]
async fn a_model_that_rambles_while_it_has_tools_is_asked_without_them() {
    let script = |request: &ProviderRequest| match request.offers_tools() {
        true => Answer::cut_off("This diff is a diff that is a diff that"),
        false => cart_reviewer().answer(request),
    };
    let outcome = Change::cart().review(script).await;
    assert_eq!((outcome.report.status, outcome.report.findings.len()), (RunStatus::Complete, 1));
    assert_eq!(outcome.report.findings[0].steps[0], "code_analyst-1-1");
}
