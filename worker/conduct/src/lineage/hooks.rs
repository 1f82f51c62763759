//! Records of a harness's sub-agent hooks.

use serde_json::{Map, Value};

use crate::Error;
use crate::report::{Harness, Hook, HookEvent};

/// Each field's name in the report, then its other spelling.
const FIELDS: [[&str; 2]; 8] = [
    ["agentId", "agent_id"],
    ["agentType", "agent_type"],
    ["toolUseId", "tool_use_id"],
    ["parentTranscriptPath", "transcript_path"],
    ["agentTranscriptPath", "agent_transcript_path"],
    ["turnId", "turn_id"],
    ["capturedAt", "captured_at"],
    ["lastAssistantMessage", "last_assistant_message"],
];

/// Reads JSON Lines or one array. Records of other hooks are skipped.
pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Hook>, Error> {
    let mut hooks = Vec::new();
    let mut number = 0;
    for value in serde_json::Deserializer::from_slice(bytes).into_iter::<Value>() {
        let records = match value.map_err(|error| Error::Hooks(error.to_string()))? {
            Value::Array(records) => records,
            record => vec![record],
        };
        for record in records {
            number += 1;
            let hook = record.as_object().ok_or("is not an object").and_then(hook);
            hooks.extend(hook.map_err(|fault| Error::Hooks(format!("record {number} {fault}")))?);
        }
    }
    Ok(hooks)
}

fn hook(record: &Map<String, Value>) -> Result<Option<Hook>, &'static str> {
    let text = |names: &[&str]| {
        names.iter().find_map(|name| record.get(*name)?.as_str().filter(|text| !text.is_empty()))
    };
    let event = match text(&["hook_event_name", "event"]) {
        Some("SubagentStart") => HookEvent::SubagentStart,
        Some("SubagentStop") => HookEvent::SubagentStop,
        Some("AgentToolUse") => HookEvent::AgentToolUse,
        _ => return Ok(None),
    };
    let parent_session_id = text(&["session_id", "parentSessionId"]).ok_or("has no `session_id`")?.to_owned();
    let harness = match (text(&["harness"]), text(&["model"])) {
        (Some("claude"), _) => Harness::Claude,
        (Some("codex"), _) => Harness::Codex,
        (None, Some(model)) if model.contains("claude") => Harness::Claude,
        (None, Some(model)) if model.contains("gpt") || model.contains("codex") => Harness::Codex,
        _ => return Err("needs a `harness` of `claude` or `codex`, or a `model` that implies one"),
    };
    let fields = FIELDS.iter().filter_map(|names| Some((names[0].to_owned(), text(names)?.to_owned())));
    let hook = Hook { harness, event, parent_session_id, fields: fields.collect() };
    let has = |name: &str| hook.fields.contains_key(name);
    match event {
        HookEvent::AgentToolUse if !has("toolUseId") => Err("has no `tool_use_id`"),
        HookEvent::SubagentStart | HookEvent::SubagentStop if !has("agentId") || !has("agentType") => {
            Err("needs both `agent_id` and `agent_type`")
        }
        _ => Ok(Some(hook)),
    }
}
