//! Severities: what fails a build, and how SARIF grades it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::EnumString;

use super::{Finding, Report, Status, Verdict};

/// How much something matters, least first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Not reported. As a threshold: nothing fails.
    Off,
    /// A note, such as an unverifiable claim.
    Info,
    /// A warning.
    Warn,
    /// An error.
    Error,
}

/// The severity of each kind of check and friction, as a JSON configuration sets them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Severities {
    by_rule: BTreeMap<String, Severity>,
    hides_friction: bool,
}

/// Why a configuration cannot be used, as a phrase.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Severities {
    /// Reads the keys `rules` and `extends` of a configuration.
    pub fn from_config(config: &Value) -> Result<Self, ConfigError> {
        let wrong = |phrase: &str| ConfigError(phrase.to_owned());
        let config = config.as_object().ok_or_else(|| wrong("it is not a JSON object"))?;
        let mut severities = Self::default();
        if let Some(rules) = config.get("rules") {
            for (rule, setting) in rules.as_object().ok_or_else(|| wrong("`rules` is not an object"))? {
                let severity = Severity::deserialize(setting.get(0).unwrap_or(setting)).map_err(|_| {
                    wrong(&format!("the severity of `{rule}` is not off, info, warn or error"))
                })?;
                severities.by_rule.insert(rule.clone(), severity);
            }
        }
        if let Some(packs) = config.get("extends") {
            let packs = packs.as_array().ok_or_else(|| wrong("`extends` is not a list"))?;
            severities.hides_friction =
                !packs.is_empty() && !packs.iter().any(|pack| pack == "recommended" || pack == "friction");
        }
        Ok(severities)
    }

    pub(super) fn of_verdict(&self, verdict: &Verdict) -> Severity {
        let set = self.by_rule.get(&rule_id(verdict)).copied().unwrap_or(Severity::Error);
        match verdict.status() {
            Status::Violated => set,
            Status::Unverifiable => set.min(Severity::Info),
            Status::Satisfied => Severity::Off,
        }
    }

    /// The severity of a piece of friction. It is left out if that is [`Severity::Off`].
    pub fn of_finding(&self, finding: Finding) -> Severity {
        let set = self.by_rule.get(&finding.to_string()).copied().unwrap_or(Severity::Warn);
        if self.hides_friction { Severity::Off } else { set }
    }
}

pub(super) fn rule_id(verdict: &Verdict) -> String {
    format!("compliance/{}", verdict.claim.rule.check())
}

impl Report {
    /// Whether a claim reaches the threshold: a violated one at its severity, an unverifiable one at `info`.
    pub fn fails(&self, threshold: Severity, severities: &Severities) -> bool {
        threshold != Severity::Off
            && self.verdicts.iter().any(|verdict| severities.of_verdict(verdict) >= threshold)
    }
}
