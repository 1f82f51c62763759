//! The formats in which providers are asked, and answer. Each turns the one [`Request`] into its JSON, and
//! its JSON into the one [`Completion`]; nothing outside this module knows a format.

mod address;
mod chat;
mod dialect;
mod failure;
mod messages;

use serde_json::Value;
use tracegate_domain::{ModelProfile, Preset, ToolMode};

pub(crate) use self::address::{endpoint, without_deployment};
pub(crate) use self::dialect::Dialect;
pub(crate) use self::failure::{Failure, excerpt};
use crate::completion::Completion;
use crate::{Request, json_tools};

pub(crate) fn request_body(request: &Request, profile: &ModelProfile, dialect: Dialect) -> Value {
    let rewritten = (profile.tool_mode == ToolMode::Json).then(|| json_tools::plain_messages(request));
    let messages = rewritten.as_deref().unwrap_or(&request.messages);
    match profile.preset {
        Preset::Anthropic => messages::body(request, messages, profile, dialect),
        _ => chat::body(request, messages, profile, dialect),
    }
}

/// `None` for anything else, such as an error that came with status 200.
pub(crate) fn completion(preset: Preset, json: &Value) -> Option<Completion> {
    match preset {
        Preset::Anthropic => messages::completion(json),
        _ => chat::completion(json),
    }
}

/// The header that carries the key, and what stands before the key in it.
pub(crate) fn key_header(preset: Preset) -> (&'static str, &'static str) {
    match preset {
        Preset::Anthropic => ("x-api-key", ""),
        Preset::Azure => ("api-key", ""),
        _ => ("authorization", "Bearer "),
    }
}

pub(crate) fn version_header(preset: Preset) -> Option<(&'static str, &'static str)> {
    (preset == Preset::Anthropic).then_some(("anthropic-version", "2023-06-01"))
}

/// Zero stands for unknown: no call takes no tokens.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| (1..=u64::from(u32::MAX)).contains(count))
}
