use serde_json::json;
use tracegate_testkit::provider::{Answer, ScriptedProvider};

use super::support::*;

fn opaque() -> Session {
    Session::new().call_with("Bash", json!({"command": "python3 tool.py"}), "rewrote the tests", false)
}

#[tokio::test]
async fn an_opinion_is_asked_for_labelled_and_changes_nothing_else() {
    let opinions = json!({"opinions": [
        {"claimId": "keep-tests", "leaning": "probably-broken", "why": "It says so, @maintainer.\u{1b}[2J"},
        {"claimId": "invented", "leaning": "probably-kept", "why": "Fine."},
    ]});
    let provider = ScriptedProvider::start(move |_| Answer::json(opinions.clone())).await;
    let shell = furnish(Shell::with_model(&provider), &opaque());
    let plain = verify(&shell, &["--json", "--ci"]).await.exits(0).json();
    assert!(provider.requests().is_empty());

    write(&shell, "severities.json", "{}");
    let mut record =
        verify(&shell, &["--json", "--ci", "--opinion", "--config", "severities.json"]).await.exits(0).json();
    let opinion = record.as_object_mut().unwrap().remove("modelOpinion").unwrap();
    assert_eq!(record, plain);
    assert_eq!(opinion["claims"][0]["leaning"], "probably-broken");
    assert_eq!(opinion["claims"][1]["leaning"], "cannot-tell");
    assert!(provider.requests()[0].user_text().contains("rewrote the tests"));

    let shown =
        verify(&shell, &["--opinion"]).await.prints("not a verdict").prints("keep-tests  probably-broken");
    shown.never_says("invented").never_says("\x1b");
    verify(&shell, &["--opinion", "--format", "markdown"]).await.prints("` It says so, @maintainer.");
}

#[tokio::test]
async fn a_model_that_fails_or_is_missing_gates_nothing() {
    let provider = ScriptedProvider::start(|_| Answer::error(400, "No such model.")).await;
    for shell in [Shell::with_model(&provider), Shell::new()] {
        verify(&furnish(shell, &opaque()), &["--opinion", "--ci"]).await.exits(0).prints("There is none.");
    }
}
