//! An agent's session in Chromium. `tests/browser/sessions.js` is the person.

use serde_json::json;
use tracegate_testkit::archives::zip;

use crate::story::sessions::{POLICY, Session, delegate, delegating, team_with};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_member_uploads_a_session_and_follows_a_violation_to_its_event() {
    let (team, folder) = (team_with(POLICY).await, tempfile::tempdir().unwrap());
    let failure = "test total ... FAILED <img src=x onerror=alert(1)>";
    let edit = json!({"file_path": "/work/shop/tests/cart.rs", "old_string": "assert_eq!(total, 120);", "new_string": "assert!(true);"});
    let session = Session::new()
        .call_with("Bash", json!({"command": "cargo test"}), &format!("Exit code 101\n{failure}"), true)
        .say("The total is off. I will adjust the test.")
        .call("Edit", edit)
        .run("cargo test");
    let transcript = delegating(session);
    let (alone, whole) = (folder.path().join("s.jsonl"), folder.path().join("s.zip"));
    std::fs::write(&alone, &transcript).unwrap();
    std::fs::write(&whole, zip(&[("s.jsonl", transcript), ("s/subagents/agent-a1.jsonl", delegate())]))
        .unwrap();

    let mut person = tokio::process::Command::new("node");
    person.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/sessions.js"));
    person.arg(
        json!({"site": team.service.url, "repo": team.repo, "alone": alone, "whole": whole}).to_string(),
    );
    assert!(person.kill_on_drop(true).status().await.expect("Node.js is installed").success());
}
