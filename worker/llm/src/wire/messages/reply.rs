//! The body of a response.

use serde_json::{Map, Value, json};

use super::BLOCKS;
use crate::completion::{Completion, Counts, Ending};
use crate::mask;
use crate::wire::count;

pub(crate) fn completion(json: &Value) -> Option<Completion> {
    let blocks = json["content"].as_array().filter(|_| json["error"].is_null())?;
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let text: String = of_type("text").filter_map(|block| block["text"].as_str()).collect();
    let call = |block: &Value| json!({"id": block["id"], "name": block["name"], "arguments": block["input"]});
    Some(Completion {
        text: text.trim().to_owned(),
        calls: of_type("tool_use").map(call).collect(),
        reasoning: reasoning(blocks),
        ending: ending(json),
        counts: counts(json),
    })
}

/// Thinking is signed. If masking would change it, the provider would refuse it, so it is not sent back.
fn reasoning(blocks: &[Value]) -> Map<String, Value> {
    let thought =
        blocks.iter().any(|block| block["type"] == "thinking" || block["type"] == "redacted_thinking");
    let intact = blocks.iter().filter_map(|block| block["thinking"].as_str()).all(|text| mask(text) == text);
    let outline =
        |block: &Value| if block["type"] == "tool_use" { json!({"type": "tool_use"}) } else { block.clone() };
    (thought && intact)
        .then(|| (BLOCKS.to_owned(), blocks.iter().map(outline).collect()))
        .into_iter()
        .collect()
}

/// The list of reasons grows, and one that is not known cannot vouch for a whole answer.
fn ending(json: &Value) -> Ending {
    match json["stop_reason"].as_str().unwrap_or("none") {
        "end_turn" | "tool_use" | "stop_sequence" => Ending::Finished,
        "max_tokens" => Ending::AtLimit,
        "model_context_window_exceeded" => Ending::WindowFull,
        "refusal" => {
            let details = ["explanation", "category"].map(|name| json["stop_details"][name].as_str());
            Ending::Refused(details.into_iter().flatten().next().unwrap_or_default().to_owned())
        }
        other => Ending::Interrupted(other.to_owned()),
    }
}

/// `input_tokens` is only what follows the last cache breakpoint.
fn counts(json: &Value) -> Counts {
    let usage = &json["usage"];
    let [rest, cache_read, cache_write] =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]
            .map(|name| count(&usage[name]).unwrap_or(0));
    let input = Some(rest + cache_read + cache_write).filter(|tokens| *tokens > 0);
    Counts::new(input, cache_read, cache_write, count(&usage["output_tokens"]), &json["content"])
}
