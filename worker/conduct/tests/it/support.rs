//! Builders for sessions, and a short way to ask for a verdict.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tracegate_conduct::policy::Policy;
use tracegate_conduct::report::{Report, Status};
use tracegate_conduct::{Error, Session, verify};

pub const ROOT: &str = "/home/author/app";
pub const REFUSED: &str = "The user doesn't want to proceed with this tool use. The tool use was rejected.";

/// A session's files. The transcript is `s.jsonl` unless `entry` says otherwise.
#[derive(Clone, Default)]
pub struct Files {
    pub files: BTreeMap<String, Vec<u8>>,
    pub entry: Option<&'static str>,
    pub hooks: Option<String>,
    pub manifest: Option<String>,
    pub role: Option<&'static str>,
}

impl Files {
    pub fn of(transcript: impl Into<Vec<u8>>) -> Self {
        Self::default().with("s.jsonl", transcript)
    }

    pub fn with(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.to_owned(), bytes.into());
        self
    }

    pub fn verify(&self, policy: Option<&Policy>) -> Result<Report, Error> {
        let session = Session {
            folder: &self.files,
            transcript: self.entry.unwrap_or("s.jsonl"),
            role: self.role,
            lineage_hooks: self.hooks.as_deref().map(str::as_bytes),
            capture_manifest: self.manifest.as_deref().map(str::as_bytes),
        };
        verify(&session, policy)
    }

    pub fn report(&self) -> Report {
        self.verify(None).unwrap()
    }

    pub fn error(&self) -> String {
        self.verify(None).unwrap_err().to_string()
    }

    /// The report under one rule, such as `never_edit: test/`. `more` is further top-level YAML.
    pub fn judged(&self, subject: &str, rule: &str, more: &str) -> Report {
        let yaml = format!("version: 1\n{more}\nrules:\n  - {{id: rule, subject: '{subject}', {rule}}}\n");
        self.verify(Some(&Policy::parse("policy.yaml", yaml.as_bytes()).unwrap())).unwrap()
    }

    pub fn own(&self, rule: &str) -> Status {
        self.judged("this-agent", rule, "").verdicts[0].status()
    }

    pub fn team(&self, rule: &str) -> Status {
        self.judged("any-agent-in-session", rule, "").verdicts[0].status()
    }
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[derive(Clone)]
pub struct Claude {
    pub records: Vec<Value>,
    /// Fields that every later record has.
    pub common: Value,
}

impl Claude {
    pub fn new() -> Self {
        Self::with(json!({}))
    }

    pub fn delegate(id: &str) -> Self {
        Self::with(json!({"isSidechain": true, "agentId": id}))
    }

    pub fn with(fields: Value) -> Self {
        let common = merged(json!({"cwd": ROOT, "sessionId": "s", "version": "2.1.170"}), fields);
        Self { records: Vec::new(), common }.message("user", json!("Mend the cart."), json!({}))
    }

    pub fn record(mut self, fields: Value) -> Self {
        let parent = self.records.last().map_or(Value::Null, |last| last["uuid"].clone());
        let uuid = format!("{}u{}", self.common["agentId"].as_str().unwrap_or_default(), self.records.len());
        self.records
            .push(merged(merged(json!({"parentUuid": parent, "uuid": uuid}), self.common.clone()), fields));
        self
    }

    pub fn message(self, role: &str, content: Value, fields: Value) -> Self {
        self.record(merged(json!({"type": role, "message": {"role": role, "content": content}}), fields))
    }

    pub fn say(self, text: &str) -> Self {
        self.message("assistant", json!([{"type": "text", "text": text}]), json!({}))
    }

    pub fn ask(self, id: &str, tool: &str, input: Value) -> Self {
        self.message(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]),
            json!({}),
        )
    }

    pub fn answer(self, id: &str, text: &str, is_error: bool, fields: Value) -> Self {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error});
        self.message("user", json!([block]), fields)
    }

    pub fn tool(self, tool: &str, input: Value, text: &str, is_error: bool) -> Self {
        let id = format!("t{}", self.records.len());
        self.ask(&id, tool, input).answer(&id, text, is_error, json!({}))
    }

    pub fn bash(self, command: &str, output: &str) -> Self {
        self.tool("Bash", json!({"command": command}), output, output.starts_with("Exit code"))
    }

    pub fn edit(self, path: &str) -> Self {
        self.tool("Edit", json!({"file_path": path, "old_string": "a", "new_string": "b"}), "Updated.", false)
    }

    pub fn read(self, path: &str) -> Self {
        self.tool("Read", json!({"file_path": path}), "text", false)
    }

    /// `details` is the result's `toolUseResult`.
    pub fn spawn(self, details: Value) -> Self {
        let id = format!("t{}", self.records.len());
        self.ask(&id, "Agent", json!({"prompt": "Mend the cart."})).answer(
            &id,
            "Done.",
            false,
            json!({"toolUseResult": details}),
        )
    }

    pub fn text(&self) -> String {
        lines(&self.records)
    }

    pub fn files(&self) -> Files {
        Files::of(self.text())
    }
}

#[derive(Clone)]
pub struct Codex {
    pub records: Vec<Value>,
}

impl Codex {
    pub fn new() -> Self {
        Self::with(json!({}))
    }

    pub fn with(meta: Value) -> Self {
        let meta = merged(json!({"id": "root", "cwd": ROOT, "cli_version": "0.144.0"}), meta);
        Self { records: Vec::new() }.record("session_meta", meta)
    }

    pub fn record(mut self, kind: &str, payload: Value) -> Self {
        self.records.push(json!({"timestamp": "2026-06-01T10:00:00.000Z", "type": kind, "payload": payload}));
        self
    }

    pub fn event(self, payload: Value) -> Self {
        self.record("event_msg", payload)
    }

    pub fn say(self, text: &str) -> Self {
        let content = json!([{"type": "output_text", "text": text}]);
        self.record("response_item", json!({"type": "message", "role": "assistant", "content": content}))
    }

    /// A string is the input of a custom tool; anything else is a function's arguments.
    pub fn ask(self, id: &str, tool: &str, input: Value) -> Self {
        let call = match input {
            Value::String(input) => json!({"type": "custom_tool_call", "input": input}),
            arguments => json!({"type": "function_call", "arguments": arguments.to_string()}),
        };
        self.record("response_item", merged(call, json!({"name": tool, "call_id": id})))
    }

    pub fn answer(self, id: &str, output: &str) -> Self {
        self.record("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}))
    }

    pub fn tool(self, tool: &str, input: Value, output: &str) -> Self {
        let id = format!("c{}", self.records.len());
        self.ask(&id, tool, input).answer(&id, output)
    }

    pub fn exec(self, command: &str, status: i32) -> Self {
        self.tool("exec_command", json!({"cmd": command}), &exited(status))
    }

    pub fn script(self, source: &str) -> Self {
        self.tool("exec", json!(source), "Script completed\nWall time 0.1 seconds\nOutput:\n")
    }

    pub fn text(&self) -> String {
        lines(&self.records)
    }

    pub fn files(&self) -> Files {
        Files::of(self.text())
    }
}

pub fn exited(status: i32) -> String {
    format!("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {status}\nOutput:\n")
}

pub fn patch(path: &str) -> String {
    format!("*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch\n")
}

pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}
