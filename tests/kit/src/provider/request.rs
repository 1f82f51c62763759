use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use serde_json::Value;

use super::anthropic;

#[derive(Clone, Debug)]
pub struct ProviderRequest {
    pub body: Value,
    pub arrived: Instant,
    /// From the header in which the API at this address expects it.
    pub key: Option<String>,
    pub uri: Uri,
    headers: HeaderMap,
    messages: Vec<Value>,
}

impl ProviderRequest {
    pub(super) fn new(uri: Uri, headers: HeaderMap, body: Value) -> Self {
        let mut request =
            Self { body, arrived: Instant::now(), key: None, uri, headers, messages: Vec::new() };
        let (key, messages) = if request.is_for_anthropic() {
            (request.header("x-api-key"), anthropic::as_chat(&request.body))
        } else if request.uri.path().starts_with("/openai/") {
            (request.header("api-key"), list(&request.body["messages"]).to_vec())
        } else {
            let bearer = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
            (bearer, list(&request.body["messages"]).to_vec())
        };
        (request.key, request.messages) = (key.map(str::to_owned), messages);
        request
    }

    pub(super) fn is_for_anthropic(&self) -> bool {
        self.uri.path().ends_with("/messages")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// As chat completions have them, whichever API was called.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    pub fn system_text(&self) -> String {
        self.contents("system").join("\n")
    }

    pub fn user_text(&self) -> String {
        self.contents("user").join("\n")
    }

    /// The content of every message, in order.
    pub fn all_text(&self) -> String {
        self.messages()
            .iter()
            .filter_map(|message| message["content"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Of native tool calls. In JSON mode, results are part of [`Self::user_text`].
    pub fn tool_results(&self) -> Vec<&str> {
        self.contents("tool")
    }

    /// Whether it offers native tools.
    pub fn offers_tools(&self) -> bool {
        !list(&self.body["tools"]).is_empty()
    }

    pub(super) fn prompt_tokens(&self) -> u64 {
        count_tokens(&self.all_text())
            + count_tokens(&self.body["tools"].to_string())
            + 4 * self.messages().len() as u64
    }

    fn contents(&self, role: &str) -> Vec<&str> {
        let messages = self.messages().iter().filter(|message| message["role"] == role);
        messages.filter_map(|message| message["content"].as_str()).collect()
    }

    /// Why the provider would answer 400.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        const UNANSWERED: &str = "An assistant message with 'tool_calls' must be followed by tool messages \
                                  responding to each 'tool_call_id'.";
        if self.is_for_anthropic() {
            return anthropic::flaw(self);
        }
        if self.body["model"].as_str().is_none_or(str::is_empty) || self.messages().is_empty() {
            return Some("A request needs 'model' and 'messages'.");
        }
        if self.body["tools"].as_array().is_some_and(Vec::is_empty) {
            return Some("Invalid 'tools': empty array.");
        }
        if self.body["response_format"]["type"] == "json_object"
            && !self.all_text().to_lowercase().contains("json")
        {
            return Some(
                "'messages' must contain the word 'json' to use 'response_format' of type 'json_object'.",
            );
        }
        let mut unanswered: Vec<&Value> = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let Some(position) = unanswered.iter().position(|id| **id == message["tool_call_id"]) else {
                    return Some(
                        "A message with role 'tool' must respond to a preceding message with 'tool_calls'.",
                    );
                };
                unanswered.remove(position);
            } else if unanswered.is_empty() {
                unanswered = list(&message["tool_calls"]).iter().map(|call| &call["id"]).collect();
            } else {
                return Some(UNANSWERED);
            }
        }
        (!unanswered.is_empty()).then_some(UNANSWERED)
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Near what real tokenizers give: four bytes a token, and no fewer tokens than words.
pub(super) fn count_tokens(text: &str) -> u64 {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.count().max(text.len().div_ceil(4)) as u64
}
