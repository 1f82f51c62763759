//! Reads the cause out of an answer that is no success.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::Response;
use serde_json::Value;
use tracegate_domain::ForgeKind;

use crate::ForgeError;
use crate::api::Resource;

/// What GitHub's documentation asks for when the answer names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const MIN_WAIT: Duration = Duration::from_secs(1);
/// Limits are counted by the hour.
const MAX_WAIT: Duration = Duration::from_secs(60 * 60);
const MAX_MESSAGE_CHARS: usize = 300;

pub fn explain(
    answer: &Response<Bytes>,
    resource: &Resource,
    forge: ForgeKind,
    has_token: bool,
) -> ForgeError {
    let (status, what, message) = (answer.status().as_u16(), resource.what.clone(), message(answer));
    let says = |words: &str| message.to_lowercase().contains(words);
    let wait = announced_wait(answer);
    let scope = message.split_once("required=[").and_then(|(_, rest)| rest.split_once(']'));
    match (status, scope) {
        (403 | 429, _) if status == 429 || wait.is_some() || says("rate limit") => ForgeError::RateLimited {
            forge,
            retry_after: wait.unwrap_or(DEFAULT_WAIT).clamp(MIN_WAIT, MAX_WAIT),
        },
        (401, _) if has_token => ForgeError::BadToken { forge },
        (401, _) => ForgeError::TokenNeeded { forge },
        // Gitea names the scope itself.
        (403, Some((scope, _))) => {
            ForgeError::MissingPermission { forge, what, permission: format!("the scope {scope}") }
        }
        (403, _) if forge == ForgeKind::Github && (says("not accessible") || says("must have")) => {
            ForgeError::MissingPermission { forge, what, permission: resource.permission.to_owned() }
        }
        (404, _) => ForgeError::NotFound { forge, what },
        (500.., _) => ForgeError::Unavailable { forge, status },
        _ => ForgeError::Rejected { forge, what, status, message },
    }
}

fn announced_wait(answer: &Response<Bytes>) -> Option<Duration> {
    let header = |name| answer.headers().get(name)?.to_str().ok();
    let seconds = |name| header(name)?.parse().ok().map(Duration::from_secs);
    seconds("retry-after").or_else(|| {
        header("x-ratelimit-remaining").filter(|remaining| *remaining == "0")?;
        // The reset is a time on GitHub's clock, which may not be ours.
        let now = header("date")
            .and_then(|date| httpdate::parse_http_date(date).ok())
            .unwrap_or_else(SystemTime::now);
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Some(seconds("x-ratelimit-reset").map_or(DEFAULT_WAIT, |reset| reset.saturating_sub(now)))
    })
}

/// The forge's own words. Its `errors` hold strings or objects.
fn message(answer: &Response<Bytes>) -> String {
    let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    let summary = body["message"].as_str().or(body["error"].as_str()).or(answer.status().canonical_reason());
    let errors = body["errors"].as_array().into_iter().flatten();
    let details = errors.filter_map(|error| error.as_str().or(error["message"].as_str()));
    summary
        .into_iter()
        .chain(details)
        .collect::<Vec<_>>()
        .join(": ")
        .chars()
        .take(MAX_MESSAGE_CHARS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(status: u16, headers: &[(&str, &str)], body: &'static str) -> ForgeError {
        let answer =
            headers.iter().fold(Response::builder(), |answer, (name, value)| answer.header(*name, *value));
        let resource = Resource::in_repository("acme/shop", "", "the repository", "Metadata").unwrap();
        explain(&answer.status(status).body(body.into()).unwrap(), &resource, ForgeKind::Github, true)
    }

    #[test]
    fn the_wait_comes_from_retry_after_then_the_reset_then_the_default() {
        let wait =
            |status, headers, body| error(status, headers, body).retry_after().map(|wait| wait.as_secs());
        let date = ("date", "Thu, 01 Jan 1970 00:01:40 GMT");
        let (spent, reset) = (("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "400"));
        let cases: [(_, &[_], _, _); 7] = [
            (403, &[("retry-after", "7"), spent, reset, date], "", Some(7)),
            (403, &[spent, reset, date], "", Some(300)),
            (403, &[spent, reset], "", Some(1)),
            (429, &[("retry-after", "18446744073709551615")], "", Some(3600)),
            (429, &[], "", Some(60)),
            (403, &[reset], r#"{"message": "You have exceeded a secondary rate limit."}"#, Some(60)),
            (403, &[("x-ratelimit-remaining", "12"), reset], "", None),
        ];
        for (status, headers, body, expected) in cases {
            assert_eq!(wait(status, headers, body), expected, "{headers:?}");
        }
    }

    #[test]
    fn other_refusals_keep_githubs_words() {
        let invalid = r#"{"message": "Validation Failed", "errors": ["one", {"message": "two"}, {}]}"#;
        assert!(error(422, &[], invalid).to_string().ends_with("status 422: Validation Failed: one: two"));
        let single_sign_on = r#"{"message": "Resource protected by organization SAML enforcement."}"#;
        assert!(error(403, &[], single_sign_on).to_string().ends_with("SAML enforcement."));
        assert!(error(403, &[], "<html>").to_string().ends_with("Forbidden"));
    }
}
