//! The body of a request.

use serde_json::{Value, json};
use tracegate_domain::{ModelProfile, ToolMode};

use super::BLOCKS;
use super::schema::enforceable;
use crate::wire::dialect::{Dialect, Format, Limit};
use crate::{Message, Request, ToolCall, ToolSpec, Turn};

const USER: &str = "user";

/// The blocks that one side says before the other speaks.
struct Speech {
    role: &'static str,
    blocks: Vec<Value>,
}

pub(crate) fn body(
    request: &Request,
    messages: &[Message],
    profile: &ModelProfile,
    dialect: Dialect,
) -> Value {
    let (mut system, mut speeches) = arrange(messages);
    if dialect.caches() {
        mark_breakpoints(&mut system, &mut speeches, !request.tools.is_empty());
    }
    let limit = profile.max_output_tokens().min(match dialect.limit {
        Limit::Usual => u32::MAX,
        Limit::Fallback => 8_192,
        Limit::LastResort => 4_096,
    });
    let mut body = json!({"model": profile.model.trim(), "max_tokens": limit});
    let native = profile.tool_mode == ToolMode::Native;
    if native && !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    if !system.is_empty() {
        body["system"] = system.into();
    }
    let speeches = speeches.into_iter();
    body["messages"] =
        speeches.map(|Speech { role, blocks }| json!({"role": role, "content": blocks})).collect();
    // The schema binds only the final text, so native calls stay possible, and calls written as text do not.
    if let Some(schema) = &request.answer_schema
        && (native || request.tools.is_empty())
        && dialect.format == Format::Schema
    {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": enforceable(schema)}});
    }
    body
}

fn arrange(messages: &[Message]) -> (Vec<Value>, Vec<Speech>) {
    let (mut system, mut speeches) = (Vec::new(), Vec::<Speech>::new());
    for message in messages {
        let (role, blocks) = match message {
            Message::System(said) => {
                system.extend(text(said));
                continue;
            }
            Message::User(said) => (USER, Vec::from_iter(text(said))),
            Message::ToolResult { call_id, content, .. } => {
                (USER, vec![json!({"type": "tool_result", "tool_use_id": call_id, "content": content})])
            }
            Message::Assistant(turn) => ("assistant", assistant(turn)),
        };
        match speeches.last_mut() {
            Some(last) if last.role == role => last.blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => speeches.push(Speech { role, blocks }),
        }
    }
    (system, speeches)
}

/// At most four, and only after what another request will repeat, since writing to the cache costs extra:
/// tools and instructions; all but the last part of the question; and a conversation that `goes_on`, both
/// where this request ends and where the one before it did.
fn mark_breakpoints(system: &mut [Value], speeches: &mut [Speech], goes_on: bool) {
    let mark = |block: Option<&mut Value>| {
        block.into_iter().for_each(|block| block["cache_control"] = json!({"type": "ephemeral"}));
    };
    mark(system.last_mut());
    if let Some(question) = speeches.first_mut() {
        mark(question.blocks.iter_mut().nth_back(1));
    }
    let ours = speeches.iter_mut().rev().filter(|speech| goes_on && speech.role == USER);
    ours.take(2).for_each(|speech| mark(speech.blocks.last_mut()));
}

/// A blank block is refused.
fn text(said: &str) -> Option<Value> {
    (!said.trim().is_empty()).then(|| json!({"type": "text", "text": said}))
}

/// Thinking goes back as it came, and in its place among the calls.
fn assistant(turn: &Turn) -> Vec<Value> {
    let mut calls = turn.tool_calls.iter().map(tool_use);
    let Some(Value::Array(outline)) = turn.reasoning.0.get(BLOCKS) else {
        return text(&turn.text).into_iter().chain(calls).collect();
    };
    // The caller may have dropped the later calls, and with them goes what the model thought between them.
    let mut blocks = Vec::new();
    for block in outline {
        if calls.len() == 0 {
            break;
        }
        blocks.extend(match block["type"].as_str() {
            Some("tool_use") => calls.next(),
            Some("text") => text(block["text"].as_str().unwrap_or_default()),
            _ => Some(block.clone()),
        });
    }
    blocks
}

fn tool_use(call: &ToolCall) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_object()})
}

fn tool(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}
