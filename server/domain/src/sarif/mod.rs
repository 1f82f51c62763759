//! SARIF 2.1.0: the parts that every log of ours has.

mod review;

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::review::Reviewed;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Note,
    Warning,
    Error,
}

/// A log of one run. Of the `rules` with one id the first is kept; `more` holds the run's further fields.
pub fn log(
    rules: impl IntoIterator<Item = Value>,
    results: &[Value],
    more: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let mut ids = HashSet::new();
    let rules: Value = rules.into_iter().filter(|rule| ids.insert(rule["id"].to_string())).collect();
    let driver = json!({"name": "tracegate", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let mut run = json!({"tool": {"driver": driver}, "results": results});
    more.into_iter().for_each(|(name, value)| run[name] = value);
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}

/// `path` has forward slashes. Without a `region`, the whole file is meant.
pub fn location(path: &str, region: Option<Value>) -> Value {
    let mut place =
        json!({"artifactLocation": {"uri": utf8_percent_encode(path, NOT_IN_A_PATH).to_string()}});
    region.into_iter().for_each(|region| place["region"] = region);
    json!({"physicalLocation": place})
}
