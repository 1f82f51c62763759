//! Tools for a model without tool calling: described in the prompt, and asked for in a JSON answer.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Message, Request, ToolSpec, Turn, parse_answer};

const PROTOCOL: &str = r#"You can use tools. To do so, reply with this JSON and nothing else:
{"tool_calls": [{"name": "<tool>", "arguments": {<arguments>}}]}
The results come in the next message. When you need no more tools, give your final answer instead.
Tools:"#;

pub(crate) fn instructions(tools: &[ToolSpec]) -> Option<String> {
    let list = tools
        .iter()
        .map(|tool| format!("\n- {}: {} Arguments: {}", tool.name, tool.description, tool.parameters));
    (!tools.is_empty()).then(|| std::iter::once(PROTOCOL.to_owned()).chain(list).collect())
}

/// One system message, then turns that alternate, since many chat templates take nothing else.
pub(crate) fn plain_messages(request: &Request) -> Vec<Message> {
    let mut system = Vec::new();
    let mut messages = Vec::new();
    for message in &request.messages {
        match message {
            Message::System(text) => system.push(text.clone()),
            Message::User(text) => push_user(&mut messages, text.clone()),
            Message::ToolResult { name, content, .. } => {
                push_user(&mut messages, format!("Result of the tool {name}:\n{content}"));
            }
            Message::Assistant(turn) => {
                messages.push(Message::Assistant(Turn { text: plain_turn(turn), ..Turn::default() }));
            }
        }
    }
    system.extend(instructions(&request.tools));
    if !system.is_empty() {
        messages.insert(0, Message::System(system.join("\n\n")));
    }
    messages
}

fn push_user(messages: &mut Vec<Message>, text: String) {
    match messages.last_mut() {
        Some(Message::User(earlier)) => earlier.extend(["\n\n", &text]),
        _ => messages.push(Message::User(text)),
    }
}

fn plain_turn(turn: &Turn) -> String {
    if turn.tool_calls.is_empty() {
        return turn.text.clone();
    }
    let calls =
        turn.tool_calls.iter().map(|call| json!({"name": call.name, "arguments": call.arguments_object()}));
    json!({"tool_calls": calls.collect::<Value>()}).to_string()
}

/// The calls that `text` asks for, each with a `name` and `arguments`. None, if it is anything else.
pub(crate) fn requested_calls(text: &str) -> Vec<Value> {
    #[derive(Deserialize)]
    struct Listed {
        tool_calls: Vec<Value>,
    }
    /// Models trained on tool calling often leave the list out.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Single {
        #[serde(alias = "tool")]
        name: String,
        #[serde(alias = "parameters")]
        arguments: Value,
    }
    let single = |call: Single| vec![json!({"name": call.name, "arguments": call.arguments})];
    let listed = parse_answer(text).map(|listed: Listed| listed.tool_calls);
    listed.or_else(|_| parse_answer(text).map(single)).unwrap_or_default()
}

/// The schema of a reply that is either the final answer or calls to these tools.
pub(crate) fn answer_or_calls(answer: &Value, tools: &[ToolSpec]) -> Value {
    if tools.is_empty() {
        return answer.clone();
    }
    // References start at the root, so what they point at has to move there.
    let mut root = json!({});
    let mut nest = |schema: &Value| {
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        schema.shift_remove("$schema");
        for section in ["$defs", "definitions"] {
            let Some(Value::Object(definitions)) = schema.shift_remove(section) else { continue };
            for (name, definition) in definitions {
                root[section][name] = definition;
            }
        }
        Value::Object(schema)
    };
    let calls: Value = tools
        .iter()
        .map(|tool| object([("name", json!({"const": tool.name})), ("arguments", nest(&tool.parameters))]))
        .collect();
    let calls = object([("tool_calls", json!({"type": "array", "minItems": 1, "items": {"anyOf": calls}}))]);
    let answer = nest(answer);
    root["anyOf"] = json!([calls, answer]);
    root
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let properties: Map<_, _> = fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
