//! The headers of a call, and keeping the secret ones out of what a provider says back.

use std::cmp::Reverse;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use tracegate_domain::{ModelSecrets, Preset};

use crate::{LlmError, MASK, wire};

/// A header's value that is shorter, such as `1` or `eu`, would be found in every message.
const MIN_SECRET_BYTES: usize = 4;

fn key(secrets: &ModelSecrets) -> Option<&str> {
    secrets.key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty())
}

/// A custom header takes the place of the key's or the version's, if it has that name.
pub(crate) fn of_call(preset: Preset, secrets: &ModelSecrets) -> Result<HeaderMap, LlmError> {
    let plain = [("content-type", "application/json"), ("accept", "application/json")];
    let plain = plain.into_iter().chain(wire::version_header(preset));
    let mut headers: HeaderMap =
        plain.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))).collect();

    let (key_name, scheme) = wire::key_header(preset);
    let key = key(secrets).map(|key| format!("{scheme}{key}"));
    let custom = secrets.headers.iter().map(|(name, value)| (name, value.expose_secret()));
    for (name, value) in key.as_deref().map(|key| (key_name, key)).into_iter().chain(custom) {
        let value = HeaderValue::from_str(value).ok().filter(|value| value.to_str().is_ok());
        let (name, mut value) = HeaderName::try_from(name).ok().zip(value).ok_or(LlmError::KeyMalformed)?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// Providers echo keys, and a key need not have a shape that masking knows.
pub(crate) fn scrub(text: &str, secrets: &ModelSecrets) -> String {
    let values = secrets.headers.iter().map(|(_, value)| value.expose_secret());
    // Of `Bearer token`, the token may be echoed alone.
    let values = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
    let mut hidden: Vec<_> =
        values.filter(|value| value.len() >= MIN_SECRET_BYTES).chain(key(secrets)).collect();
    hidden.sort_by_key(|secret| Reverse(secret.len()));
    wire::excerpt(&hidden.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK)))
}
