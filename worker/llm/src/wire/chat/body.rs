//! The body of a request.

use serde_json::{Value, json};
use tracegate_domain::{ModelProfile, Preset, ToolMode};

use crate::wire::dialect::{Dialect, Format, Limit};
use crate::{Message, Request, ToolCall, json_tools};

pub(crate) fn body(
    request: &Request,
    messages: &[Message],
    profile: &ModelProfile,
    dialect: Dialect,
) -> Value {
    let native = profile.tool_mode == ToolMode::Native;
    let mut body = json!({"model": profile.model.trim()});
    body["messages"] = alternating(messages);

    match (dialect.limit, matches!(profile.preset, Preset::Openai | Preset::Azure)) {
        (Limit::LastResort, _) => {}
        (Limit::Usual, true) | (Limit::Fallback, false) => {
            body["max_completion_tokens"] = profile.max_output_tokens().into();
        }
        _ => body["max_tokens"] = profile.max_output_tokens().into(),
    }
    // A grammar for the answer would leave the model no way to write a native tool call.
    if native && !request.tools.is_empty() {
        body["tools"] =
            request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    } else if let Some(format) = response_format(request, messages, profile.preset, dialect) {
        body["response_format"] = format;
    }
    body
}

fn response_format(
    request: &Request,
    messages: &[Message],
    preset: Preset,
    dialect: Dialect,
) -> Option<Value> {
    let answer = request.answer_schema.as_ref()?;
    let best = match preset {
        Preset::Deepseek => Format::AnyObject,
        // These take no choice at the root of a schema.
        Preset::Openai | Preset::Azure | Preset::Openrouter if !request.tools.is_empty() => Format::AnyObject,
        _ => Format::Schema,
    };
    match best.max(dialect.format) {
        Format::Schema => {
            let schema = json_tools::answer_or_calls(answer, &request.tools);
            Some(json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}))
        }
        // Providers refuse this format unless the prompt has the word.
        Format::AnyObject
            if messages.iter().any(|message| message.text().to_lowercase().contains("json")) =>
        {
            Some(json!({"type": "json_object"}))
        }
        Format::AnyObject | Format::Free => None,
    }
}

/// Many chat templates refuse two messages of the user in a row.
fn alternating(messages: &[Message]) -> Value {
    let runs = messages.chunk_by(|one, next| matches!((one, next), (Message::User(_), Message::User(_))));
    runs.map(|run| match run {
        [only] => message(only),
        parts => message(&Message::User(parts.iter().map(Message::text).collect::<Vec<_>>().join("\n\n"))),
    })
    .collect()
}

fn message(message: &Message) -> Value {
    match message {
        Message::System(text) => json!({"role": "system", "content": text}),
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::ToolResult { call_id, content, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": content})
        }
        Message::Assistant(turn) => {
            let mut fields = turn.reasoning.0.clone();
            fields.insert("role".to_owned(), "assistant".into());
            fields.insert("content".to_owned(), turn.text.as_str().into());
            if !turn.tool_calls.is_empty() {
                fields.insert("tool_calls".to_owned(), turn.tool_calls.iter().map(tool_call).collect());
            }
            fields.into()
        }
    }
}

fn tool_call(call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": call.arguments_object().to_string()});
    let mut fields = json!({"id": call.id, "type": "function", "function": function});
    if let Some(extra_content) = &call.extra_content {
        fields["extra_content"] = extra_content.clone();
    }
    fields
}
