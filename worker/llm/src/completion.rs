//! A finished reply: what it says, what it cost, and whether it is an answer at all.

use std::collections::HashSet;

use serde_json::{Map, Value};
use tracegate_domain::{ModelProfile, ToolMode, Usage};

use crate::tokens::fewest_tokens;
use crate::wire::excerpt;
use crate::{Reasoning, Request, ToolCall, Turn, Unusable, estimate_tokens, json_tools};

/// No server has a smaller window, so a shorter prompt is never cut.
const SMALLEST_WINDOW: usize = 2_048;

/// What every wire format is read into.
pub(crate) struct Completion {
    pub text: String,
    /// Each with an `id`, a `name` and `arguments`, the last two perhaps inside a `function`.
    pub calls: Vec<Value>,
    /// What the format wants back with the results of the calls.
    pub reasoning: Map<String, Value>,
    pub ending: Ending,
    pub counts: Counts,
}

pub(crate) enum Ending {
    Finished,
    /// The answer reached the limit that we set.
    AtLimit,
    /// Prompt and answer together reached the model's real window.
    WindowFull,
    /// With the categories that the filter named.
    Filtered(String),
    Refused(String),
    Interrupted(String),
}

/// Tokens, as the provider counted them.
pub(crate) struct Counts {
    /// With the cached ones.
    input: Option<u64>,
    cache_read: u64,
    cache_write: u64,
    output: u64,
    output_is_estimate: bool,
}

impl Counts {
    /// `written` is all that the model wrote, for when there is no count of it.
    pub fn new(
        input: Option<u64>,
        cache_read: u64,
        cache_write: u64,
        output: Option<u64>,
        written: &Value,
    ) -> Self {
        let estimate = || estimate_tokens(&written.to_string()) as u64;
        Self {
            input,
            cache_read,
            cache_write,
            output: output.unwrap_or_else(estimate),
            output_is_estimate: output.is_none(),
        }
    }
}

impl Completion {
    pub fn judge(&self, request: &Request, profile: &ModelProfile) -> (Result<Turn, Unusable>, Usage) {
        let turn = self.turn(request, profile.tool_mode);
        (self.flaw(request, &turn).map_or(Ok(turn), Err), profile.prices.charge(self.usage(request)))
    }

    fn flaw(&self, request: &Request, turn: &Turn) -> Option<Unusable> {
        self.prompt_cut(request).or_else(|| match &self.ending {
            Ending::AtLimit => Some(Unusable::CutOff { tokens: self.counts.output }),
            Ending::WindowFull => Some(Unusable::WindowFull { tokens: self.usage(request).tokens() }),
            Ending::Filtered(categories) => Some(Unusable::Filtered { categories: categories.clone() }),
            Ending::Refused(said) => Some(Unusable::Refused { said: excerpt(said) }),
            Ending::Interrupted(reason) => Some(Unusable::Interrupted { reason: excerpt(reason) }),
            Ending::Finished => {
                (turn.text.is_empty() && turn.tool_calls.is_empty()).then_some(Unusable::Empty)
            }
        })
    }

    /// Some servers drop what does not fit and answer the rest. The one sign is a low count.
    fn prompt_cut(&self, request: &Request) -> Option<Unusable> {
        let read = self.counts.input?;
        let sent = request.estimated_tokens();
        let fewest: usize = request.messages.iter().map(|message| fewest_tokens(message.text())).sum();
        // Cached tokens are added since a server may have left them out without that showing.
        let far_below = (read + self.counts.cache_read + self.counts.cache_write) * 4 < fewest as u64 * 3;
        let fills_a_window =
            read.is_power_of_two() && read >= SMALLEST_WINDOW as u64 && sent as u64 > read * 2;
        (sent > SMALLEST_WINDOW && (far_below || fills_a_window))
            .then_some(Unusable::PromptCut { sent, read })
    }

    fn usage(&self, request: &Request) -> Usage {
        let Counts { input, cache_read, cache_write, output, output_is_estimate } = self.counts;
        Usage {
            calls: 1,
            input_tokens: input
                .unwrap_or_else(|| (request.estimated_tokens() as u64).max(cache_read + cache_write)),
            output_tokens: output,
            cache_read_tokens: cache_read,
            cache_write_tokens: cache_write,
            estimated: input.is_none() || output_is_estimate,
            ..Usage::default()
        }
    }

    fn turn(&self, request: &Request, mode: ToolMode) -> Turn {
        let mut turn = Turn { text: self.text.clone(), ..Turn::default() };
        let mut calls = self.calls.clone();
        if mode == ToolMode::Json && !request.tools.is_empty() && calls.is_empty() {
            calls = json_tools::requested_calls(&turn.text);
            if !calls.is_empty() {
                turn.text.clear();
            }
        }
        turn.tool_calls = tool_calls(&calls, request.messages.len());
        if mode == ToolMode::Native && !calls.is_empty() {
            turn.reasoning = Reasoning(self.reasoning.clone());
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
            extra_content: call.get("extra_content").cloned(),
        }
    });
    calls.collect()
}
