//! What an analyst claims. Reading it forgives a model's habits, and masks every string.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tracegate_domain::Severity;

use crate::text::masked;

/// Stops a rambling model, where the server enforces the schema.
pub const MAX_SUMMARY_CHARACTERS: usize = 800;
const MAX_TEXT_BYTES: usize = 8_000;
const MAX_TITLE_BYTES: usize = 300;
const MAX_RULE_BYTES: usize = 40;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["summary", "findings"]))]
pub struct Analysis {
    #[serde(default, deserialize_with = "text")]
    #[schemars(length(max = MAX_SUMMARY_CHARACTERS))]
    pub summary: String,
    pub findings: Vec<Claim>,
}

impl Analysis {
    pub fn problem(&self) -> Option<String> {
        if self.findings.iter().any(|claim| claim.title.is_empty() && claim.explanation.is_empty()) {
            return Some("A finding has neither title nor explanation.".to_owned());
        }
        let is_placeholder =
            |text: &str| text == "string" || text.starts_with('<') && text.find('>') == Some(text.len() - 1);
        is_placeholder(&self.summary).then(|| "The answer holds placeholders.".to_owned())
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["path", "quote"]))]
pub struct Citation {
    #[serde(alias = "file", deserialize_with = "text")]
    pub path: String,
    #[serde(deserialize_with = "text")]
    pub quote: String,
    #[serde(deserialize_with = "number")]
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["path", "quote", "title", "explanation", "severity"]))]
pub struct Claim {
    #[serde(alias = "file", deserialize_with = "text")]
    path: String,
    #[serde(deserialize_with = "text")]
    quote: String,
    #[serde(deserialize_with = "number")]
    line: Option<u32>,
    #[serde(deserialize_with = "text")]
    title: String,
    #[serde(deserialize_with = "text")]
    explanation: String,
    #[serde(deserialize_with = "text")]
    #[schemars(extend("enum" = ["low", "medium", "high", "critical"]))]
    severity: String,
    #[serde(deserialize_with = "text")]
    rule: String,
    #[serde(deserialize_with = "text")]
    suggestion: String,
    support: Option<Vec<Citation>>,
}

/// A claim on its way through the Risk Reviewer to the Verifier.
#[derive(Clone, Debug)]
pub struct Draft {
    pub citation: Citation,
    pub support: Vec<Citation>,
    pub title: String,
    pub explanation: String,
    pub severity: Severity,
    pub rule: String,
    pub suggestion: Option<String>,
    /// What later nodes had to say, for the end of the explanation.
    pub notes: Vec<String>,
    pub steps: Vec<String>,
}

impl Draft {
    pub fn new(claim: Claim, step: &str) -> Self {
        let title = if claim.title.is_empty() { &claim.explanation } else { &claim.title };
        let rule = claim.rule.to_ascii_lowercase().replace([' ', '_'], "-");
        let is_keyword = rule.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        Self {
            citation: Citation { path: claim.path, quote: claim.quote, line: claim.line },
            support: claim.support.unwrap_or_default(),
            title: masked(&title.split_whitespace().collect::<Vec<_>>().join(" "), MAX_TITLE_BYTES),
            severity: severity(&claim.severity).unwrap_or(Severity::Medium),
            explanation: claim.explanation,
            rule: if is_keyword && (1..=MAX_RULE_BYTES).contains(&rule.len()) {
                rule
            } else {
                "correctness".into()
            },
            suggestion: Some(claim.suggestion).filter(|suggestion| !suggestion.is_empty()),
            notes: Vec::new(),
            steps: vec![step.to_owned()],
        }
    }

    pub fn explanation_with_notes(&self) -> String {
        let paragraphs = std::iter::once(&self.explanation).chain(&self.notes).map(String::as_str);
        paragraphs.collect::<Vec<_>>().join("\n\n").trim().to_owned()
    }
}

pub fn severity(word: &str) -> Option<Severity> {
    match word.to_ascii_lowercase().as_str() {
        "blocker" => Some(Severity::Critical),
        "major" | "error" => Some(Severity::High),
        "minor" => Some(Severity::Low),
        word => word.parse().ok(),
    }
}

/// Masks again after decoding, as JSON escapes can disguise a key. A list is read as lines.
pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    fn flatten(value: Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            Value::Array(lines) => lines.into_iter().map(flatten).collect::<Vec<_>>().join("\n"),
            other => other.to_string(),
        }
    }
    Ok(masked(flatten(Value::deserialize(deserializer)?).trim(), MAX_TEXT_BYTES))
}

/// The first number in `12`, `"12-14"` or `"L12"`.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    Ok(text(deserializer)?
        .split(|letter: char| !letter.is_ascii_digit())
        .find_map(|digits| digits.parse().ok()))
}
