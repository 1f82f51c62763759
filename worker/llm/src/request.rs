//! A conversation, in terms that hold for every provider and both tool modes.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracegate_domain::Usage;

use crate::{Unusable, estimate_tokens, json_tools, mask};

/// What a chat template adds around a message or a tool.
const FRAME_TOKENS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// The JSON Schema of the final answer. Some servers enforce it; the caller still explains and validates it.
    pub answer_schema: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Message {
    System(String),
    /// Several in a row are one message in parts. A provider may cache all but the last part of the first.
    User(String),
    Assistant(Turn),
    ToolResult {
        call_id: String,
        name: String,
        content: String,
    },
}

/// What a model said. In a [`Reply`], it has text or tool calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub reasoning: Reasoning,
}

/// The fields of a turn that some providers want back, unchanged, with the results of its tool calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reasoning(pub(crate) Map<String, Value>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
    /// Gemini's signature of its reasoning. It refuses a conversation that does not send it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extra_content: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply<T = Turn> {
    pub turn: T,
    pub usage: Usage,
    /// Whether it came from the journal.
    pub replayed: bool,
    /// How long the provider took when it was asked.
    pub duration: Duration,
}

/// A reply that was paid for, whether or not it is an answer.
pub type PaidReply = Reply<Result<Turn, Unusable>>;

impl Request {
    /// On the high side, and the same for both tool modes.
    pub fn estimated_tokens(&self) -> usize {
        let messages = self.messages.iter().map(|message| match message {
            Message::Assistant(turn) => FRAME_TOKENS + turn.estimated_tokens(),
            Message::ToolResult { name, content, .. } => {
                2 * FRAME_TOKENS + estimate_tokens(name) + estimate_tokens(content)
            }
            Message::System(text) | Message::User(text) => FRAME_TOKENS + estimate_tokens(text),
        });
        let tools = json_tools::instructions(&self.tools).map_or(0, |text| estimate_tokens(&text));
        messages.sum::<usize>() + tools + FRAME_TOKENS * self.tools.len()
    }

    pub(crate) fn masked(&self) -> Self {
        let mut request = self.clone();
        for message in &mut request.messages {
            match message {
                Message::System(text) | Message::User(text) | Message::ToolResult { content: text, .. } => {
                    mask_in_place(text);
                }
                Message::Assistant(turn) => turn.mask(),
            }
        }
        request.tools.iter_mut().for_each(|tool| mask_in_place(&mut tool.description));
        request
    }
}

impl Message {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::System(text) | Self::User(text) | Self::ToolResult { content: text, .. } => text,
            Self::Assistant(turn) => &turn.text,
        }
    }
}

impl Turn {
    pub(crate) fn estimated_tokens(&self) -> usize {
        let calls = self
            .tool_calls
            .iter()
            .map(|call| 2 * FRAME_TOKENS + estimate_tokens(&call.name) + estimate_tokens(&call.arguments));
        let reasoning = self.reasoning.0.values().map(|value| estimate_tokens(&value.to_string()));
        estimate_tokens(&self.text) + calls.chain(reasoning).sum::<usize>()
    }

    pub(crate) fn mask(&mut self) {
        mask_in_place(&mut self.text);
        for call in &mut self.tool_calls {
            mask_in_place(&mut call.name);
            mask_in_place(&mut call.arguments);
            call.extra_content.iter_mut().for_each(mask_reasoning);
        }
        self.reasoning.0.values_mut().for_each(mask_reasoning);
    }
}

impl ToolCall {
    /// Servers parse the arguments of earlier calls, and refuse a whole request over one that is no object.
    pub(crate) fn arguments_object(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}

fn mask_in_place(text: &mut String) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
}

fn mask_reasoning(value: &mut Value) {
    match value {
        Value::String(text) => mask_in_place(text),
        Value::Array(items) => items.iter_mut().for_each(mask_reasoning),
        // Ciphertext and signatures can look like keys, and the provider checks them.
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !matches!(name.as_str(), "data" | "signature" | "thought_signature"))
            .for_each(|(_, value)| mask_reasoning(value)),
        _ => {}
    }
}
