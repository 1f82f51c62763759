//! The report for a person. Text from a repository or a model is made inert and indented, so that it can
//! neither drive the terminal nor pass for a verdict.

use clap::builder::styling::Style;
use tracegate_domain::{
    CauseKind, Coverage, Evidence, Finding, LedgerEntry, RejectedFinding, Severity, Tally, Tone, Verdict,
    counted,
};

use super::Outcome;
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, inert, paint};

pub fn render(outcome: &Outcome) -> String {
    let report = &outcome.report;
    let mut blocks = vec![headline(outcome)];
    blocks.extend(report.summary.as_deref().map(indented));
    blocks.extend(report.findings.iter().map(finding));
    if !report.rejected.is_empty() {
        blocks.push(paint(BOLD, "Rejected: the model raised these, and they did not pass verification"));
        blocks.extend(report.rejected.iter().map(rejected));
    }
    let cause = report.cause.as_ref().map_or("", |cause| &cause.message);
    let unreviewed = report.files.iter().filter(|file| file.coverage != Coverage::Reviewed);
    let unreviewed: Vec<String> = unreviewed.map(|file| unreviewed_file(file, cause)).collect();
    if !unreviewed.is_empty() {
        blocks.push(format!("{}\n{}", paint(BOLD, "Not reviewed"), unreviewed.join("\n")));
    }
    blocks.push(paint(DIM, report.usage.to_string()));
    blocks.join("\n\n")
}

fn headline(Outcome { report, merge_base, head }: &Outcome) -> String {
    let verdict = Verdict::of(report.status, false, &Tally::of(report));
    let style = match verdict.tone {
        Tone::Clean => GREEN,
        Tone::Findings | Tone::Failed => RED,
        Tone::Incomplete => YELLOW,
        Tone::Busy | Tone::Neutral => BOLD,
    };
    let mut lines = vec![paint(style, verdict.text)];
    if let Some(cause) = &report.cause {
        lines.push(inert(&cause.message));
        lines.extend(remedy(cause.kind).map(str::to_owned));
    }
    if let Some((merge_base, head)) = merge_base.zip(*head) {
        let (reviewed, changed) = (report.coverage().reviewed, counted(report.files.len(), "changed file"));
        lines.push(paint(
            DIM,
            format!("{}..{}: {reviewed} of {changed} reviewed", merge_base.short(), head.short()),
        ));
    }
    if merge_base == head {
        lines
            .push("The head has no commit that the base lacks. Uncommitted work is not reviewed.".to_owned());
    }
    lines.join("\n")
}

/// Where the command line keeps the setting that a cause speaks of.
fn remedy(kind: CauseKind) -> Option<&'static str> {
    match kind {
        CauseKind::NoModel => Some(
            "Set TRACEGATE_LLM_BASE_URL, TRACEGATE_LLM_MODEL and, if the provider needs one, TRACEGATE_LLM_API_KEY.",
        ),
        CauseKind::KeyRefused => Some("The key is TRACEGATE_LLM_API_KEY."),
        CauseKind::ContextWindow => Some("The window is set by --llm-context-window."),
        CauseKind::RunBudget => Some("The budget is set by --llm-token-budget."),
        CauseKind::Timeout => Some("The limit is set by --model-timeout-seconds."),
        _ => None,
    }
}

fn finding(finding: &Finding) -> String {
    let style: Style = if finding.severity >= Severity::High { RED } else { YELLOW };
    let label = paint(style, format!("{}[{}]", finding.severity, inert(&finding.rule)));
    let mut lines = vec![format!("{label} {}", paint(BOLD, inert(&finding.title)))];
    lines.extend(finding.evidence.iter().map(evidence));
    lines.push(indented(&finding.explanation));
    lines.extend(finding.suggestion.iter().map(|suggestion| indented(&format!("Suggestion: {suggestion}"))));
    lines.join("\n")
}

fn evidence(evidence: &Evidence) -> String {
    let width = evidence.end_line.to_string().len();
    let numbered =
        |(number, line)| format!("\n  {} {}", paint(DIM, format!("{number:>width$} |")), inert(line));
    let quote: String = (evidence.start_line..).zip(evidence.quote.lines()).map(numbered).collect();
    format!("  {}:{}{quote}", inert(&evidence.path), evidence.start_line)
}

fn rejected(rejected: &RejectedFinding) -> String {
    let RejectedFinding { severity, title, path, reason, detail, .. } = rejected;
    format!(
        "  {severity}: {}\n  {}: {}. {}",
        inert(title),
        inert(path),
        words(reason.as_str()),
        inert(detail)
    )
}

/// A detail that only repeats the run's `cause` is left out.
fn unreviewed_file(file: &LedgerEntry, cause: &str) -> String {
    let coverage = paint(if file.is_gap() { YELLOW } else { DIM }, format!("{:<7}", file.coverage.as_str()));
    let reason = file.reason.map(|reason| format!(": {}", words(reason.as_str())));
    let detail = file
        .detail
        .as_deref()
        .filter(|detail| !cause.contains(detail))
        .map(|detail| format!(". {}", inert(detail)));
    format!("  {coverage} {}{}{}", inert(&file.path), reason.unwrap_or_default(), detail.unwrap_or_default())
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {}", inert(line)).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn words(keyword: &str) -> String {
    keyword.replace('_', " ")
}
