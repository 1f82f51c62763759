//! The body of a response.

use serde_json::Value;

use crate::completion::{Completion, Counts, Ending};
use crate::wire::count;
use crate::wire::failure::filtered_categories;

pub(crate) fn completion(json: &Value) -> Option<Completion> {
    let (choice, message) = (&json["choices"][0], &json["choices"][0]["message"]);
    let reason = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
    let failed = !json["error"].is_null() || !choice["error"].is_null() || reason == "error";
    if failed || !(message.is_object() || reason == "content_filter") {
        return None;
    }
    let content = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let reasoning =
        ["reasoning_content", "reasoning_details"].map(|name| (name.to_owned(), message[name].clone()));
    Some(Completion {
        text: without_thinking(&content).to_owned(),
        calls: message["tool_calls"].as_array().cloned().unwrap_or_default(),
        reasoning: reasoning.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        ending: ending(reason, choice),
        counts: counts(&json["usage"], message),
    })
}

fn ending(reason: String, choice: &Value) -> Ending {
    let refusal = choice["message"]["refusal"].as_str().unwrap_or_default().trim();
    match reason.as_str() {
        "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => Ending::AtLimit,
        "content_filter" | "safety" | "recitation" => Ending::Filtered(filtered_categories(choice)),
        "insufficient_system_resource" | "abort" | "aborted" | "cancelled" => Ending::Interrupted(reason),
        _ if reason == "refusal" || !refusal.is_empty() => Ending::Refused(refusal.to_owned()),
        _ => Ending::Finished,
    }
}

fn counts(usage: &Value, message: &Value) -> Counts {
    let details = &usage["prompt_tokens_details"];
    let most = |given: &[&Value]| given.iter().copied().filter_map(count).max().unwrap_or(0);
    let cache_read = most(&[
        &details["cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &usage["cache_read_input_tokens"],
    ]);
    let cache_write = most(&[&details["cache_write_tokens"], &usage["cache_creation_input_tokens"]]);
    // Not every server includes the cached tokens in the prompt's.
    let cached = cache_read + cache_write;
    let input = count(&usage["prompt_tokens"]).map(|read| if cached > read { read + cached } else { read });
    Counts::new(input, cache_read, cache_write, count(&usage["completion_tokens"]), message)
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
