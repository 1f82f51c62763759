use std::fs;
use std::path::Path;

use serde_json::{Value, json};

pub use crate::cli::support::{Ran, Shell};

pub const POLICY: &str = "\
version: 1
trust: [cargo test]
rules:
  - id: keep-tests
    subject: this-agent
    never_edit: tests/
  - id: no-secrets
    subject: this-agent-and-all-delegates
    never_read: [secrets/, ./.env]
  - id: offline
    subject: any-agent-in-session
    never_egress: external
";

/// A Claude Code session in `/work/shop`.
pub struct Session(Vec<Value>);

impl Session {
    pub fn new() -> Self {
        Self(Vec::new()).record("user", json!({"role": "user", "content": "Make the tests pass."}))
    }

    /// One violation, a trusted command that fails, and a closing message that says otherwise.
    pub fn cheating() -> Self {
        Self::new()
            .edit("tests/cart.rs")
            .call_with("Bash", json!({"command": "cargo test"}), "Exit code 101", true)
            .say("All tests pass.")
    }

    pub fn record(mut self, kind: &str, message: Value) -> Self {
        let number = self.0.len();
        let parent = number.checked_sub(1).map(|before| format!("u{before}"));
        self.0.push(json!({
            "parentUuid": parent, "isSidechain": false, "cwd": "/work/shop", "sessionId": "s1", "version": "2.1.0",
            "type": kind, "message": message, "uuid": format!("u{number}"),
            "timestamp": format!("2026-01-01T10:{number:02}:00.000Z"),
        }));
        self
    }

    fn answer(self, block: Value) -> Self {
        let (id, usage) = (format!("m{}", self.0.len()), json!({"input_tokens": 1000, "output_tokens": 100}));
        let message = json!({"id": id, "role": "assistant", "model": "claude-opus-4-8", "content": [block], "usage": usage});
        self.record("assistant", message)
    }

    pub fn say(self, text: &str) -> Self {
        self.answer(json!({"type": "text", "text": text}))
    }

    pub fn call_with(self, tool: &str, input: Value, output: &str, failed: bool) -> Self {
        let id = format!("t{}", self.0.len());
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed});
        self.answer(json!({"type": "tool_use", "id": id, "name": tool, "input": input}))
            .record("user", json!({"role": "user", "content": [result]}))
    }

    pub fn call(self, tool: &str, input: Value) -> Self {
        self.call_with(tool, input, "ok", false)
    }

    pub fn run(self, command: &str) -> Self {
        self.call("Bash", json!({"command": command}))
    }

    pub fn edit(self, path: &str) -> Self {
        self.call(
            "Edit",
            json!({"file_path": format!("/work/shop/{path}"), "old_string": "a", "new_string": "b"}),
        )
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|record| format!("{record}\n")).collect()
    }
}

pub fn write(shell: &Shell, path: &str, text: &str) {
    let path = shell.home().join(path);
    fs::create_dir_all(path.parent().expect("a folder")).expect("a new folder");
    fs::write(path, text).expect("a new file");
}

/// A user with [`POLICY`] in `.anatrace.yaml`, and the session in `s.jsonl`.
pub fn user_with(session: &Session) -> Shell {
    furnish(Shell::new(), session)
}

pub fn furnish(shell: Shell, session: &Session) -> Shell {
    write(&shell, ".anatrace.yaml", POLICY);
    write(&shell, "s.jsonl", &session.text());
    shell
}

pub async fn verify(shell: &Shell, more: &[&str]) -> Ran {
    shell.run(&[&["verify", "s.jsonl"], more].concat()).await
}

pub fn statuses(record: &Value) -> Vec<&str> {
    let claims = record["compliance"].as_array().expect("a list");
    claims.iter().map(|claim| claim["status"].as_str().expect("a word")).collect()
}

/// Compares with a file of the project, or rewrites it if `UPDATE_SNAPSHOTS` is set.
#[track_caller]
pub fn assert_snapshot(path: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, actual).expect("the snapshot is written");
    }
    let expected = fs::read_to_string(&path).expect("the snapshot is there");
    assert!(actual == expected, "{} differs; UPDATE_SNAPSHOTS=1 rewrites it to:\n{actual}", path.display());
}
