//! A review as SARIF, with all that GitHub's code scanning requires.

use serde_json::{Value, json};

use super::{Level, location, log};
use crate::{
    CommitSha, Coverage, Evidence, Finding, FindingSource, LedgerEntry, Report, RunStatus, Severity, Tally,
    Verdict, counted,
};

/// GitHub shows no more than these for one result.
const MAX_RELATED_LOCATIONS: usize = 100;

/// A report, and what it is about.
pub struct Reviewed<'a> {
    pub report: &'a Report,
    pub merge_base: Option<CommitSha>,
    pub head: Option<CommitSha>,
    pub stale: bool,
}

impl Reviewed<'_> {
    pub fn sarif(&self) -> Value {
        let Self { report, merge_base, head, stale } = *self;
        let verdict = Verdict::of(report.status, stale, &Tally::of(report)).text;
        let invocation = json!({
            "executionSuccessful": report.status == RunStatus::Complete,
            "toolExecutionNotifications": self.notifications(&verdict),
        });
        let about = json!({"status": report.status, "verdict": verdict, "stale": stale, "mergeBase": merge_base, "head": head});
        let results: Vec<_> = report.findings.iter().map(|finding| self.result(finding)).collect();
        log(
            report.findings.iter().map(rule),
            &results,
            [("invocations", json!([invocation])), ("properties", about)],
        )
    }

    fn result(&self, finding: &Finding) -> Value {
        let level = match finding.severity {
            _ if finding.folded.is_some() => Level::Note,
            Severity::Critical | Severity::High => Level::Error,
            Severity::Medium => Level::Warning,
            Severity::Low | Severity::Info => Level::Note,
        };
        let suggestion = finding.suggestion.as_ref().map(|suggestion| format!("Suggestion: {suggestion}"));
        let said = [&finding.title, &finding.explanation].into_iter().chain(&suggestion);
        let mut paragraphs: Vec<_> = said.filter(|text| !text.is_empty()).map(|text| inert(text)).collect();

        // A location means the head, where the lines of another commit would point at other code.
        let cited = finding.evidence.iter().skip(1).filter(|evidence| Some(evidence.commit) == self.head);
        let (links, related): (Vec<_>, Vec<_>) = (1..=MAX_RELATED_LOCATIONS).zip(cited).map(related).unzip();
        if !links.is_empty() {
            paragraphs.push(format!("See also {}.", links.join(", ")));
        }
        let quote = finding.evidence.first().map_or("", |evidence| &evidence.quote);
        json!({
            "ruleId": rule_id(finding),
            "level": level,
            "message": {"text": paragraphs.join("\n\n")},
            "locations": [lines(&finding.path, finding.start_line, finding.end_line, quote)],
            "relatedLocations": related,
            // GitHub reads only the first name.
            "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint, "tracegate/v1": finding.fingerprint},
            "properties": {"severity": finding.severity, "origin": finding.origin, "folded": finding.folded, "checks": finding.checks},
        })
    }

    /// All that keeps the results from being the whole story.
    fn notifications(&self, verdict: &str) -> Vec<Value> {
        let report = self.report;
        let mut all = Vec::new();
        if report.status != RunStatus::Complete {
            let cause = report.cause.as_ref().map_or("The review has not finished.", |cause| &cause.message);
            all.push(notification(Level::Error, &format!("{verdict}. {cause}")));
        }
        if self.stale {
            all.push(notification(Level::Warning, "The change has moved on since this review."));
        }
        for (count, fate) in [
            (report.rejected.len(), "that failed verification"),
            (report.dismissed.len(), "that a person dismissed"),
        ] {
            if count > 0 {
                all.push(notification(
                    Level::Note,
                    &format!("Left out: {} {fate}.", counted(count, "finding")),
                ));
            }
        }
        all.extend(report.files.iter().filter(|file| file.coverage != Coverage::Reviewed).map(unreviewed));
        all
    }
}

/// With the source, so that a model cannot speak under the name of a static check.
fn rule_id(finding: &Finding) -> String {
    format!("{}/{}", finding.source, finding.rule)
}

fn rule(finding: &Finding) -> Value {
    let (finder, help) = match finding.source {
        FindingSource::Model => (
            "a model",
            "TraceGate found the quoted code in the commit. The reasoning is a model's, so check it before you act on it.",
        ),
        FindingSource::Static => {
            ("a static check", "TraceGate derived this from the code, and asked no model.")
        }
    };
    json!({
        "id": rule_id(finding),
        "name": finding.rule,
        "shortDescription": {"text": format!("Review finding: {}", finding.rule)},
        "fullDescription": {"text": format!("A finding of the kind `{}`, raised by {finder}.", finding.rule)},
        "help": {"text": help},
        "properties": {"tags": [finding.source]},
    })
}

fn lines(path: &str, start: u32, end: u32, quote: &str) -> Value {
    let start = start.max(1);
    location(path, Some(json!({"startLine": start, "endLine": end.max(start), "snippet": {"text": quote}})))
}

/// A location, and the link to it without which GitHub would not show it.
fn related((id, evidence): (usize, &Evidence)) -> (String, Value) {
    let label = inert(&format!("{}:{}", evidence.path, evidence.start_line));
    let link = format!("[{}]({id})", label.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]"));
    let mut place = lines(&evidence.path, evidence.start_line, evidence.end_line, &evidence.quote);
    place["id"] = id.into();
    place["message"] = json!({"text": label});
    (link, place)
}

fn unreviewed(file: &LedgerEntry) -> Value {
    let reason = file.reason.map_or(file.coverage.as_str(), |reason| reason.as_str()).replace('_', " ");
    let text =
        format!("{} was not reviewed: {reason}. {}", file.path, file.detail.as_deref().unwrap_or_default());
    let mut notification =
        notification(if file.is_gap() { Level::Error } else { Level::Note }, text.trim_end());
    notification["locations"] = json!([location(&file.path, None)]);
    notification
}

fn notification(level: Level, text: &str) -> Value {
    json!({"level": level, "message": {"text": inert(text)}})
}

/// In a message, `{0}` is a placeholder and `[text](target)` a link.
fn inert(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commit(digit: &str) -> CommitSha {
        digit.repeat(40).parse().unwrap()
    }

    fn run(report: &Report) -> Value {
        let reviewed =
            Reviewed { report, merge_base: Some(commit("a")), head: Some(commit("b")), stale: false };
        reviewed.sarif()["runs"][0].take()
    }

    #[test]
    fn only_a_complete_review_is_a_successful_execution() {
        for &status in RunStatus::ALL {
            let invocation = run(&Report::empty(status, None))["invocations"][0].take();
            let is_complete = status == RunStatus::Complete;
            assert_eq!(invocation["executionSuccessful"], is_complete);
            assert_eq!(invocation["toolExecutionNotifications"][0]["level"] == "error", !is_complete);
        }
    }

    #[test]
    fn paths_are_encoded_text_is_inert_and_only_lines_of_the_head_are_related() {
        let at = |path: &str, digit| Evidence {
            path: path.into(),
            commit: commit(digit),
            start_line: 3,
            end_line: 4,
            quote: "x".into(),
        };
        let mut finding = Finding::new(
            FindingSource::Static,
            "broken-caller",
            Severity::High,
            "{0} [a](https://example.com)",
            at("c:é #1\\%.py", "b"),
        );
        finding.evidence.extend([at("old.py", "a"), at("[id].py", "b")]);
        let folded = Finding { folded: Some(crate::Fold::Note), ..finding.clone() };
        let run =
            run(&Report { findings: vec![finding, folded], ..Report::empty(RunStatus::Complete, None) });

        let result = &run["results"][0];
        assert_eq!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "c%3A%C3%A9%20%231%5C%25.py"
        );
        assert_eq!(
            result["message"]["text"],
            "{{0}} [a] (https://example.com)\n\nSee also [\\[id\\].py:3](1)."
        );
        assert_eq!(result["relatedLocations"].as_array().unwrap().len(), 1);
        assert_eq!([&result["level"], &run["results"][1]["level"]], ["error", "note"]);
        let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
        assert_eq!((rules.len(), &rules[0]["id"]), (1, &result["ruleId"]));
    }
}
