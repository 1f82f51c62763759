//! A finished reply: what it says, what it cost, and whether it is an answer at all.

use std::collections::HashSet;

use serde_json::Value;
use tracegate_domain::{ModelProfile, ToolMode, Usage};

use super::excerpt;
use crate::tokens::fewest_tokens;
use crate::{Reasoning, Request, ToolCall, Turn, Unusable, estimate_tokens, json_tools};

/// No server has a smaller window, so a shorter prompt is never cut.
const SMALLEST_WINDOW: usize = 2_048;

pub(crate) struct Completion {
    message: Value,
    ending: String,
    usage: Value,
}

impl Completion {
    /// `None` for anything else, such as an error that came with status 200.
    pub fn read(json: &Value) -> Option<Self> {
        let choice = &json["choices"][0];
        let failed =
            !json["error"].is_null() || !choice["error"].is_null() || choice["finish_reason"] == "error";
        let ending = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
        (!failed && (choice["message"].is_object() || ending == "content_filter")).then(|| Self {
            message: choice["message"].clone(),
            ending,
            usage: json["usage"].clone(),
        })
    }

    pub fn judge(&self, request: &Request, profile: &ModelProfile) -> (Result<Turn, Unusable>, Usage) {
        let turn = self.turn(request, profile.tool_mode);
        let usage = self.usage(request, profile);
        (self.flaw(request, &turn, usage).map_or(Ok(turn), Err), usage)
    }

    fn flaw(&self, request: &Request, turn: &Turn, usage: Usage) -> Option<Unusable> {
        let refusal = self.message["refusal"].as_str().filter(|said| !said.trim().is_empty());
        self.prompt_cut(request).or_else(|| match self.ending.as_str() {
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => {
                Some(Unusable::CutOff { tokens: usage.output_tokens })
            }
            "content_filter" | "safety" | "recitation" => Some(Unusable::Filtered),
            "insufficient_system_resource" | "abort" | "aborted" | "cancelled" => {
                Some(Unusable::Interrupted { reason: self.ending.clone() })
            }
            ending if ending == "refusal" || refusal.is_some() => {
                Some(Unusable::Refused { said: excerpt(refusal.unwrap_or_default()) })
            }
            _ => (turn.text.is_empty() && turn.tool_calls.is_empty()).then_some(Unusable::Empty),
        })
    }

    /// Some servers drop what does not fit and answer the rest. The one sign is a low count.
    fn prompt_cut(&self, request: &Request) -> Option<Unusable> {
        let read = self.count("/prompt_tokens")?;
        let sent = request.estimated_tokens();
        let fewest: usize = request.messages.iter().map(|message| fewest_tokens(message.text())).sum();
        // Cached tokens are added since not every server includes them.
        let far_below = (read + self.cached_tokens()) * 4 < fewest as u64 * 3;
        let fills_a_window =
            read.is_power_of_two() && read >= SMALLEST_WINDOW as u64 && sent as u64 > read * 2;
        (sent > SMALLEST_WINDOW && (far_below || fills_a_window))
            .then_some(Unusable::PromptCut { sent, read })
    }

    /// Zero stands for unknown: no call takes no tokens.
    fn count(&self, pointer: &str) -> Option<u64> {
        self.usage.pointer(pointer)?.as_u64().filter(|count| (1..=u64::from(u32::MAX)).contains(count))
    }

    fn cached_tokens(&self) -> u64 {
        let count = |pointer| self.count(pointer).unwrap_or(0);
        count("/prompt_tokens_details/cached_tokens")
            .max(count("/prompt_cache_hit_tokens"))
            .max(count("/cache_read_input_tokens") + count("/cache_creation_input_tokens"))
    }

    fn usage(&self, request: &Request, profile: &ModelProfile) -> Usage {
        let (input, output) = (self.count("/prompt_tokens"), self.count("/completion_tokens"));
        let input_tokens = match (input, self.cached_tokens()) {
            (Some(read), cached) if cached > read => read + cached,
            (Some(read), _) => read,
            (None, _) => request.estimated_tokens() as u64,
        };
        let output_tokens = output.unwrap_or_else(|| estimate_tokens(&self.message.to_string()) as u64);
        Usage {
            calls: 1,
            input_tokens,
            output_tokens,
            cost_micros: profile.cost(input_tokens, output_tokens),
            estimated: input.is_none() || output.is_none(),
        }
    }

    fn turn(&self, request: &Request, mode: ToolMode) -> Turn {
        let content = match &self.message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().unwrap_or_default().to_owned(),
        };
        let mut turn = Turn { text: without_thinking(&content).to_owned(), ..Turn::default() };
        let mut calls = self.message["tool_calls"].as_array().cloned().unwrap_or_default();
        if mode == ToolMode::Json && !request.tools.is_empty() && calls.is_empty() {
            calls = json_tools::requested_calls(&turn.text);
            if !calls.is_empty() {
                turn.text.clear();
            }
        }
        turn.tool_calls = tool_calls(&calls, request.messages.len());
        if mode == ToolMode::Native && !calls.is_empty() {
            let fields = ["reasoning_content", "reasoning_details"].into_iter();
            let given = fields.map(|name| (name.to_owned(), self.message[name].clone()));
            turn.reasoning = Reasoning(given.filter(|(_, value)| !value.is_null()).collect());
        }
        turn.mask();
        turn
    }
}

/// A missing or repeated id is made from the call's place in the conversation, so it is the same on replay.
fn tool_calls(calls: &[Value], earlier_messages: usize) -> Vec<ToolCall> {
    let mut ids = HashSet::new();
    let calls = calls.iter().enumerate().map(|(position, call)| {
        let function = call.get("function").unwrap_or(call);
        let id = call["id"].as_str().filter(|id| !id.is_empty() && ids.insert(*id));
        ToolCall {
            id: id.map_or_else(|| format!("call{earlier_messages:03}{position:02}"), str::to_owned),
            name: function["name"].as_str().unwrap_or_default().to_owned(),
            arguments: match &function["arguments"] {
                Value::String(text) if !text.trim().is_empty() => text.clone(),
                Value::String(_) | Value::Null => "{}".to_owned(),
                other => other.to_string(),
            },
        }
    });
    calls.collect()
}

/// Only thinking that leads the answer is dropped: the answer itself may quote the tags.
fn without_thinking(content: &str) -> &str {
    let content = content.trim();
    let answer = if content.starts_with("<think>") {
        content.split_once("</think>").map_or("", |(_, answer)| answer)
    } else {
        // Some chat templates write the opening tag themselves.
        content.split_once("</think>\n").map_or(content, |(_, answer)| answer)
    };
    answer.trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_dropped_but_a_quoted_tag_stays() {
        assert_eq!(without_thinking("\n<think>{\"a\": 1}</think> {}"), "{}");
        assert_eq!(without_thinking("Hmm.\n</think>\n\n{}"), "{}");
        assert_eq!(without_thinking("<think>never ends {}"), "");
        let quoting = r#"{"quote": "<think>x</think>\n"}"#;
        assert_eq!(without_thinking(quoting), quoting);
    }
}
