//! A pull request that deletes compatibility code, from GitHub's discussion to the page and the API.

use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::reviewer;

use super::*;

const PLAIN: &str = "def login(user):\n    reply = {}\n    return reply\n";
const BLOCKED: &str = "The gateway now turns away each app that wants old_session.";

/// Main has three guarded fields, and the branch `tidy` takes them all out.
async fn open_tidying(team: &Team) -> FakePull {
    let field = |comment, name| format!("    # {comment}\n    reply[\"{name}\"] = user\n\n");
    let fields = [
        field("Do not remove legacy_token <b>ever</b>.", "legacy_token"),
        field("Workaround until #12 is fixed.", "retry_hint"),
        field("Do not remove old_session.", "old_session"),
    ];
    let source = team.source.checkout("main");
    source.write("session.py", PLAIN.replace("    return", &(fields.concat() + "    return")));
    source
        .write("tests/test_session.py", "def test_login():\n    assert login(1)[\"legacy_token\"]\n")
        .commit("Sign in");
    source.write("docs/gateway.md", BLOCKED).commit("Describe the gateway");
    team.hosted.push(source, "main");
    team.hosted.open_issue(12, "outsider", "Retries fail", "They do.");
    team.hosted.close_issue(12, "completed");
    source.branch("tidy").write("session.py", PLAIN).commit("Tidy");
    team.hosted.open_pull(source, NewPull::from_branch("tidy")).await
}

fn script_advisor(team: &Team, answer: fn() -> Answer) {
    let reviewer = reviewer();
    team.provider.set_script(move |request| {
        if request.system_text().starts_with("You are the Advisor") {
            answer()
        } else {
            reviewer.answer(request)
        }
    });
}

fn stale_by_the_gateway() -> Answer {
    let claim = |claim| json!({"claim": claim, "state": "stale", "citations": [{"evidence": 1, "quote": BLOCKED, "shows": "not_needed"}]});
    Answer::json(json!({"claims": [claim(1), claim(2)]}))
}

#[tokio::test]
async fn the_advisory_reaches_the_analyst_the_page_and_the_api() {
    let team = team().await;
    script_advisor(&team, stale_by_the_gateway);
    let report = team.review_of(&open_tidying(&team).await, "complete").await;
    let (run, advisory) = (&report["run"], &report["advisory"]);
    assert_eq!(each(&advisory["claims"], "state"), ["active", "stale", "stale"], "{advisory:#}");
    assert_eq!((text(&advisory["decision"]), text(&advisory["model"])), ("preserve", "consulted"));
    assert_eq!(advisory["missing"], json!([]));
    assert_eq!(team.admin.read(&team.run_api(run, "/advisory")).await, *advisory);

    let requests = team.provider.requests();
    let analyst =
        requests.iter().find(|request| ModelNode::of(request) == Some(ModelNode::CodeAnalyst)).unwrap();
    assert!(analyst.user_text().contains("active: session.py, old lines 4-4"), "{}", analyst.user_text());

    team.page("/pulls/1").await.says("1 to preserve, 2 free to change");
    let tab = team.page("/pulls/1?tab=advisor").await.says("tests/test_session.py:2").says("closed as done");
    assert!(!tab.text.contains("<b>ever"));
    team.admin.get(&team.run_api(run, "/advisory.md")).await.says("# Advisor: preserve");
    team.admin.get(&team.run_api(run, "/report.md")).await.says("### Preserve: `session.py:4` (active)");
}

#[tokio::test]
async fn a_model_that_fails_leaves_the_rules_states_and_is_said_to_have_failed() {
    let team = team().await;
    script_advisor(&team, || Answer::text("No."));
    let report = team.review_of(&open_tidying(&team).await, "complete").await;
    assert_eq!(each(&report["advisory"]["claims"], "state"), ["active", "unknown", "stale"]);
    assert_eq!(report["advisory"]["model"], "failed");
}
