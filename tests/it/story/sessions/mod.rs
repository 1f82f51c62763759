//! Agents' transcripts: from an upload to its verdict, and who reads what.

mod checkpoints;
mod privacy;
mod uploads;
mod verdicts;

use reqwest::Method;
use tracegate_testkit::service::{Reply, id, shop};

use super::*;
pub use crate::verify::support::{POLICY, Session};

const DELEGATE_FILE: &str = "s/subagents/agent-a1.jsonl";

/// A team whose default branch has `policy`.
pub async fn team_with(policy: &str) -> Team {
    let source = shop();
    source.write(".anatrace.yaml", policy).commit("Set rules for agents");
    let mut team = Team::before_enrolment(setup().await.up().await, source).await;
    team.enrol().await;
    team
}

/// Hands a task to the delegate `a1`.
pub fn delegating(session: Session) -> String {
    let task =
        json!({"description": "Survey the tests", "prompt": "Look around.", "subagent_type": "Explore"});
    let text = session.call("Agent", task).text();
    let result = r#","toolUseResult":{"status":"completed","agentId":"a1","totalToolUseCount":1}}"#;
    format!("{}{result}\n", text.trim_end().strip_suffix('}').expect("a record"))
}

/// The transcript of `a1`, which reads a secret.
pub fn delegate() -> String {
    let session = Session::new().call("Read", json!({"file_path": "/work/shop/secrets/key"})).say("Done.");
    session.text().replace(r#""isSidechain":false"#, r#""isSidechain":true,"agentId":"a1""#)
}

async fn upload(team: &Team, person: &Person, query: &str, bytes: impl Into<Vec<u8>>) -> Reply {
    person
        .send(person.request(Method::POST, &team.api(&format!("/sessions{query}"))).body(bytes.into()))
        .await
}

fn api(team: &Team, session: &Value, rest: &str) -> String {
    team.api(&format!("/sessions/{}{rest}", id(session)))
}

async fn settled(team: &Team, session: &Value) -> Value {
    team.admin.read_when(&api(team, session, ""), |session| session["status"] != "verifying").await
}

/// Uploaded by the administrator.
pub async fn verified(team: &Team, bytes: impl Into<Vec<u8>>) -> Value {
    let session = settled(team, &upload(team, &team.admin, "", bytes).await.expect(201).json()).await;
    assert_eq!(session["status"], "verified", "{session:#}");
    session
}

/// The same records as another session.
fn renamed(transcript: &str, name: &str) -> String {
    transcript.replace(r#""sessionId":"s1""#, &format!(r#""sessionId":"{name}""#))
}

async fn set_for_all(team: &Team, policy: Option<&str>, retention_days: u32) -> Reply {
    team.admin
        .put("/api/v1/admin/sessions", json!({"policy": policy, "retention_days": retention_days}))
        .await
}

async fn rows_in(team: &Team, table: &str) -> usize {
    team.service.setup.database.sql(&format!("SELECT 1 FROM {table}")).await.len()
}
