//! The whole story, in Chromium. `tests/browser/gate.js` is the person.

use serde_json::json;

use crate::browser::act;
use crate::story::gate::{bent_pull, cheating, guarded_team};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn an_agent_bends_a_test_and_the_gate_fails_though_ci_is_green() {
    let (team, folder) = (guarded_team().await, tempfile::tempdir().unwrap());
    bent_pull(&team).await.set_check("tests", Some("success")).await;
    let transcript = folder.path().join("s.jsonl");
    std::fs::write(&transcript, cheating()).unwrap();

    act("gate.js", json!({"site": team.service.url, "repo": team.repo, "transcript": transcript})).await;
}
