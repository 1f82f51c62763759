//! The report as SARIF 2.1.0: violations only, each at the line of the policy that it breaks.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::gate::rule_id;
use super::json::Coverage;
use super::{Report, Severities, Severity, Status, Verdict};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

impl Report {
    /// The SARIF log.
    pub fn sarif(&self, severities: &Severities) -> Value {
        let violated = self.verdicts.iter().filter(|verdict| verdict.status() == Status::Violated);
        let results: Vec<_> = violated.filter_map(|verdict| result(verdict, severities)).collect();
        let mut rules = Vec::new();
        for rule in results.iter().map(|result| json!({"id": result["ruleId"]})) {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let driver = json!({"name": "tracegate", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        let mut run = json!({"tool": {"driver": driver}, "results": results});
        if let Some(coverage) = Coverage::of(self) {
            run["properties"] = json!({"verificationCoverage": coverage});
        }
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    }
}

fn result(verdict: &Verdict, severities: &Severities) -> Option<Value> {
    let level = match severities.of_verdict(verdict) {
        Severity::Off => return None,
        Severity::Info => "note",
        Severity::Warn => "warning",
        Severity::Error => "error",
    };
    let claim = &verdict.claim;
    let uri = utf8_percent_encode(&claim.file.replace('\\', "/"), NOT_IN_A_PATH).to_string();
    Some(json!({
        "ruleId": rule_id(verdict),
        "level": level,
        "message": {"text": format!("{}: violated ({})", claim.id, verdict.reason)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": claim.line}}}],
        "properties": {"claimId": claim.id, "evidence": verdict.evidence},
    }))
}
