//! Anthropic's Messages API: what it refuses, its cache, and the translation from and to the chat
//! completions in which scripts are written.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::request::{ProviderRequest, count_tokens, list};

const FIELDS: &[&str] =
    &["model", "max_tokens", "system", "messages", "tools", "tool_choice", "output_config"];
const UNSUPPORTED_KEYWORDS: &[&str] = &["maxLength", "minLength", "maxItems", "minimum", "maximum", "oneOf"];
const MAX_BREAKPOINTS: usize = 4;
const MIN_CACHED_TOKENS: u64 = 1_024;
/// How many blocks before a breakpoint are searched for a cached prefix.
const LOOKBACK: usize = 20;

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

fn signature(thinking: &str) -> String {
    format!("signed-{:x}", hash(thinking))
}

fn of_type<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

/// In the order in which the cache reads them.
fn blocks(body: &Value) -> impl Iterator<Item = &Value> {
    let said = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
    list(&body["tools"]).iter().chain(list(&body["system"])).chain(said)
}

pub(super) fn as_chat(body: &Value) -> Vec<Value> {
    let system = json!({"role": "system", "content": body["system"]});
    let mut chat = Vec::new();
    for message in body.get("system").map(|_| &system).into_iter().chain(list(&body["messages"])) {
        let result = |block: &Value| json!({"role": "tool", "content": block["content"]});
        chat.extend(of_type(message, "tool_result").map(result));
        let texts: Vec<_> = of_type(message, "text").filter_map(|block| block["text"].as_str()).collect();
        if !texts.is_empty() || message["role"] == "assistant" {
            chat.push(json!({"role": message["role"], "content": texts.join("\n\n")}));
        }
    }
    chat
}

/// Why Anthropic would answer 400.
pub(super) fn flaw(request: &ProviderRequest) -> Option<&'static str> {
    let (body, messages) = (&request.body, list(&request.body["messages"]));
    let is_blank = |block: &Value| block["text"].as_str().is_some_and(|text| text.trim().is_empty());
    let is_forged =
        |block: &Value| block["thinking"].as_str().is_some_and(|text| block["signature"] != signature(text));
    let marked = || blocks(body).filter(|block| block.get("cache_control").is_some());
    let checks = [
        (request.header("anthropic-version").is_none(), "anthropic-version: header is required"),
        (body["model"].as_str().is_none() || !body["max_tokens"].is_u64(), "Field required"),
        (
            body.as_object()?.keys().any(|field| !FIELDS.contains(&field.as_str())),
            "Extra inputs are not permitted",
        ),
        (
            messages.last().is_none_or(|last| last["role"] != "user"),
            "The conversation must end with a user message.",
        ),
        (messages.iter().any(|one| one["role"] != "user" && one["role"] != "assistant"), "Unexpected role"),
        (
            messages.iter().any(|one| list(&one["content"]).is_empty()),
            "all messages must have non-empty content",
        ),
        (blocks(body).any(is_blank), "text content blocks must contain non-whitespace text"),
        (blocks(body).any(is_forged), "Invalid `signature` in `thinking` block"),
        (
            blocks(body).any(|block| block["type"] == "tool_use" && !block["input"].is_object()),
            "Input should be a valid dictionary",
        ),
        (
            list(&body["tools"]).iter().any(|tool| tool["input_schema"]["type"] != "object"),
            "Input should be 'object'",
        ),
        (marked().count() > MAX_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be provided."),
        (
            !results_follow_calls(messages),
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        ),
        (
            !is_enforceable(&body["output_config"]["format"]["schema"]),
            "output_config.format.schema: not supported",
        ),
    ];
    checks.into_iter().find_map(|(is_broken, why)| is_broken.then_some(why))
}

fn results_follow_calls(messages: &[Value]) -> bool {
    let before = std::iter::once(&Value::Null).chain(messages);
    before.zip(messages).all(|(before, message)| {
        let asked: HashSet<_> = of_type(before, "tool_use").map(|block| &block["id"]).collect();
        let leading = list(&message["content"]).iter().take_while(|block| block["type"] == "tool_result");
        asked == leading.map(|block| &block["tool_use_id"]).collect()
            && asked.len() == of_type(message, "tool_result").count()
    })
}

fn is_enforceable(schema: &Value) -> bool {
    let named = ["properties", "$defs"].into_iter().filter_map(|section| schema[section].as_object());
    let mut inner =
        named.flat_map(|schemas| schemas.values()).chain(list(&schema["anyOf"])).chain(schema.get("items"));
    (schema["type"] != "object" || schema["additionalProperties"] == false)
        && UNSUPPORTED_KEYWORDS.iter().all(|keyword| schema.get(keyword).is_none())
        && inner.all(is_enforceable)
}

/// The prefixes that breakpoints have stored.
#[derive(Default)]
pub(super) struct Cache(HashSet<u64>);

impl Cache {
    fn usage(&mut self, body: &Value) -> Value {
        let (mut prefix, mut tokens) = (hash(&format!("{}{}", body["model"], body["output_config"])), 0);
        let (mut prefixes, mut stored, mut read, mut cached) = (Vec::new(), Vec::new(), 0, 0);
        for block in blocks(body) {
            let mut block = block.clone();
            let is_marked =
                block.as_object_mut().and_then(|fields| fields.shift_remove("cache_control")).is_some();
            prefix = hash(&format!("{prefix}{block}"));
            tokens += count_tokens(&block.to_string());
            prefixes.push((prefix, tokens));
            if is_marked && tokens >= MIN_CACHED_TOKENS {
                let hit = prefixes.iter().rev().take(LOOKBACK).find(|(prefix, _)| self.0.contains(prefix));
                (read, cached) = (hit.map_or(read, |(_, tokens)| *tokens), tokens);
                stored.push(prefix);
            }
        }
        self.0.extend(stored);
        json!({"input_tokens": tokens - cached, "cache_read_input_tokens": read, "cache_creation_input_tokens": cached - read})
    }
}

/// `reasoning_content` becomes thinking, and a reason that chat completions do not have is passed on.
pub(super) fn message(
    body: &Value,
    chat: &Value,
    reason: &str,
    usage: Option<Value>,
    cache: &mut Cache,
) -> Value {
    let thinking = |text| json!({"type": "thinking", "thinking": text, "signature": signature(text)});
    let text = chat["content"]
        .as_str()
        .filter(|text| !text.is_empty())
        .map(|text| json!({"type": "text", "text": text}));
    let calls = list(&chat["tool_calls"]).iter().map(|call| {
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        let input: Value = serde_json::from_str(arguments).expect("this API gives only valid arguments");
        json!({"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input})
    });
    let content: Value =
        chat["reasoning_content"].as_str().map(thinking).into_iter().chain(text).chain(calls).collect();
    let reason = match reason {
        "stop" => "end_turn",
        "tool_calls" => "tool_use",
        "length" => "max_tokens",
        other => other,
    };
    let usage = usage.unwrap_or_else(|| {
        let mut usage = cache.usage(body);
        usage["output_tokens"] = count_tokens(&content.to_string()).into();
        usage
    });
    json!({"id": "msg_scripted", "type": "message", "role": "assistant", "model": body["model"], "content": content, "stop_reason": reason, "usage": usage})
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
