//! Tells what a response that is no completion means. Servers agree on little here but some phrases.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::{LlmError, mask};

const MAX_EXCERPT_CHARS: usize = 400;

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "specified api usage limits",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context limit",
    "context size",
    "context window",
    "maximum model length",
    "prompt is too long",
    "input is too long",
    "maximum number of tokens allowed",
    "reduce the length",
    "request too large",
];
const WRONG_KEY: &[&str] = &["invalid_api_key", "api key not valid", "invalid api key", "incorrect api key"];
const WRONG_MODEL: &[&str] =
    &["model_not_found", "model not exist", "not a valid model", "invalid model", "deploymentnotfound"];
const FILTERED: &[&str] =
    &["content_filter", "moderation", "responsibleaipolicy", "content filtering policy"];
const UNSUPPORTED: &[&str] =
    &["support", "--jinja", "tool-choice", "unrecognized", "unknown field", "unknown param", "not permitted"];

static WINDOW: LazyLock<Regex> = LazyLock::new(|| {
    let stated = r"(?:context (?:length|size|window)|model length)(?: is| of| only)* \(?";
    Regex::new(&format!(r"(?:{stated}|(?:tokens|limit: [0-9 +]+) > |tokens allowed \()([0-9]{{3,9}})"))
        .expect("a valid pattern")
});

pub(crate) struct Failure {
    /// For an error inside a 200, the status that the error gives.
    pub status: u16,
    pub said: String,
    /// The message with its type, code and parameter, in lower case.
    clues: String,
    window: Option<u64>,
    categories: String,
    is_web_page: bool,
}

impl Failure {
    /// `json` is null if `text` is not JSON.
    pub fn read(status: u16, json: &Value, text: &str) -> Self {
        let json = json.get(0).unwrap_or(json);
        let choice = &json["choices"][0];
        let error = [&json["error"], &choice["error"]].into_iter().find(|error| !error.is_null());
        let is_error = error.is_some() || choice["finish_reason"] == "error" || json["object"] == "error";
        let error = error.unwrap_or(json);
        let is_web_page = text.trim_start().starts_with('<');
        let message = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        // OpenRouter passes the cause on apart from its own message.
        let upstream = error["metadata"]["raw"].as_str().unwrap_or_default();
        let said =
            if is_web_page { String::new() } else { format!("{} {upstream}", message.unwrap_or(text)) };
        let inner_status = error["code"].as_u64().filter(|code| (400..600).contains(code));
        Self {
            status: if status < 300 && is_error {
                inner_status.map_or(502, |code| code as u16)
            } else {
                status
            },
            clues: format!("{said} {} {} {}", error["type"], error["code"], error["param"]).to_lowercase(),
            window: error["n_ctx"].as_u64(),
            categories: filtered_categories(error.get("innererror").unwrap_or(&error["inner_error"])),
            said,
            is_web_page,
        }
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.clues.contains(phrase))
    }

    pub fn explain(&self, sent: &Value, endpoint: &Url, retry_after: Option<Duration>) -> LlmError {
        let (status, said) = (self.status, self.said.clone());
        // Without the user and the query, which may hold a key.
        let address = format!("{}{}", endpoint.origin().ascii_serialization(), endpoint.path());
        let about_tools = sent.get("tools").is_some() && self.mentions(&["tool", "function call"]);
        match status {
            ..300 if self.is_web_page => LlmError::WebPage { address },
            ..300 => LlmError::Malformed { said },
            _ if status == 402 || self.mentions(NO_CREDIT) => LlmError::NoCredit { said },
            _ if status == 413 || self.mentions(OVERFLOW) => {
                LlmError::Overflow { window: self.window(), said }
            }
            429 => {
                let wait_seconds = retry_after.map(|wait| wait.as_secs_f64().ceil() as u64);
                LlmError::RateLimited { wait_seconds, said }
            }
            _ if self.mentions(FILTERED) => {
                LlmError::PromptFiltered { categories: self.categories.clone(), said }
            }
            404 if self.clues.starts_with("model:") => LlmError::UnknownModel { said },
            _ if self.mentions(WRONG_MODEL) => LlmError::UnknownModel { said },
            _ if matches!(status, 401 | 403) || self.mentions(WRONG_KEY) => {
                LlmError::KeyRefused { status, said }
            }
            _ if about_tools && self.mentions(UNSUPPORTED) => LlmError::ToolsRefused { said },
            300..400 | 404 | 405 => LlmError::NotFound { status, address, said },
            _ => LlmError::Provider { status, said },
        }
    }

    fn window(&self) -> Option<u64> {
        self.window.or_else(|| WINDOW.captures(&self.clues)?[1].parse().ok())
    }
}

/// What Azure's content filter objected to, such as "violence (high), jailbreak".
pub(super) fn filtered_categories(holder: &Value) -> String {
    let results = holder.get("content_filter_results").unwrap_or(&holder["content_filter_result"]);
    let filtered = results.as_object().into_iter().flatten().filter(|(_, result)| result["filtered"] == true);
    let named = filtered.map(|(category, result)| match result["severity"].as_str() {
        Some(severity) => format!("{category} ({severity})"),
        None => category.clone(),
    });
    excerpt(&named.collect::<Vec<_>>().join(", "))
}

/// A provider's text as one short, masked line.
pub(crate) fn excerpt(text: &str) -> String {
    let masked = mask(text);
    let words = masked.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
