//! The report as SARIF 2.1.0: violations only, each at the line of the policy that it breaks.

use serde_json::{Value, json};
use tracegate_domain::sarif::{self, Level};

use super::gate::rule_id;
use super::json::Coverage;
use super::{Report, Severities, Severity, Status, Verdict};

impl Report {
    /// The SARIF log.
    pub fn sarif(&self, severities: &Severities) -> Value {
        let violated = self.verdicts.iter().filter(|verdict| verdict.status() == Status::Violated);
        let results: Vec<_> = violated.filter_map(|verdict| result(verdict, severities)).collect();
        let rules = results.iter().map(|result| json!({"id": result["ruleId"]}));
        let coverage =
            Coverage::of(self).map(|coverage| ("properties", json!({"verificationCoverage": coverage})));
        sarif::log(rules, &results, coverage)
    }
}

fn result(verdict: &Verdict, severities: &Severities) -> Option<Value> {
    let level = match severities.of_verdict(verdict) {
        Severity::Off => return None,
        Severity::Info => Level::Note,
        Severity::Warn => Level::Warning,
        Severity::Error => Level::Error,
    };
    let claim = &verdict.claim;
    Some(json!({
        "ruleId": rule_id(verdict),
        "level": level,
        "message": {"text": format!("{}: violated ({})", claim.id, verdict.reason)},
        "locations": [sarif::location(&claim.file.replace('\\', "/"), Some(json!({"startLine": claim.line})))],
        "properties": {"claimId": claim.id, "evidence": verdict.evidence},
    }))
}
