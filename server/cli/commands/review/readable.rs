//! The report for a person. Text from a repository or a model is made inert and indented, so that it can
//! neither drive the terminal nor pass for a verdict.

use clap::builder::styling::Style;
use tracegate_domain::{
    CauseKind, Coverage, CoverageReason, EarlierFinding, Evidence, Fate, Finding, LedgerEntry,
    RejectedFinding, Severity, Tally, Tone, Verdict, counted,
};

use super::Outcome;
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, inert, paint};

pub(super) fn render(outcome: &Outcome, with_folded: bool) -> String {
    let report = &outcome.report;
    let mut blocks = vec![headline(outcome)];
    blocks.extend(report.summary.as_deref().map(indented));
    blocks.extend(findings(&report.findings, with_folded));
    let closed: Vec<String> = report.earlier.iter().filter_map(closed_finding).collect();
    if !closed.is_empty() {
        blocks.push(format!("{}\n{}", paint(BOLD, "Since the last review"), closed.join("\n")));
    }
    if let Some(advisory) = report.advisory.as_ref().filter(|advisory| advisory.warns()) {
        blocks.push(format!("{} `tracegate advise` shows the evidence.", paint(YELLOW, &advisory.summary)));
    }
    if !report.rejected.is_empty() {
        blocks.push(paint(BOLD, "Rejected: the model raised these, and they did not pass verification"));
        blocks.extend(report.rejected.iter().map(rejected));
    }
    let cause = report.cause.as_ref().map_or("", |cause| &cause.message);
    // The headline says it of all those that lack a model.
    let unreviewed = report
        .files
        .iter()
        .filter(|file| file.coverage != Coverage::Reviewed && file.reason != Some(CoverageReason::NoModel));
    let unreviewed: Vec<String> = unreviewed.map(|file| unreviewed_file(file, cause)).collect();
    if !unreviewed.is_empty() {
        blocks.push(format!("{}\n{}", paint(BOLD, "Not reviewed"), unreviewed.join("\n")));
    }
    blocks.push(paint(DIM, report.usage.to_string()));
    blocks.join("\n\n")
}

pub fn verdict(verdict: &Verdict) -> String {
    let style = match verdict.tone {
        Tone::Clean => GREEN,
        Tone::Findings | Tone::Failed => RED,
        Tone::Incomplete => YELLOW,
        Tone::Busy | Tone::Neutral => BOLD,
    };
    paint(style, inert(&verdict.text))
}

fn headline(Outcome { report, merge_base, head, scope, .. }: &Outcome) -> String {
    let mut lines = vec![verdict(&Verdict::of(report.status, false, &Tally::of(report)))];
    if let Some(cause) = &report.cause {
        lines.push(inert(&cause.message));
        lines.extend(remedy(cause.kind).map(str::to_owned));
    }
    if let Some((merge_base, head)) = merge_base.zip(*head) {
        let (reviewed, changed) = (report.coverage().reviewed, counted(report.files.len(), "changed file"));
        let (range, scope) = (format!("{}..{}", merge_base.short(), head.short()), inert(scope));
        let carried = match report.files.iter().filter(|file| file.carried_over).count() {
            0 => String::new(),
            count => format!(", {count} of them as in the last review"),
        };
        lines.push(paint(DIM, format!("{scope}, {range}: {reviewed} of {changed} reviewed{carried}")));
    }
    if merge_base == head {
        lines.push(
            "The head has nothing that the base lacks. With --base or --head, only commits are reviewed."
                .to_owned(),
        );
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

/// A block for each, and one that counts those that are left folded.
pub fn findings(findings: &[Finding], with_folded: bool) -> Vec<String> {
    let (shown, folded): (Vec<_>, Vec<_>) =
        findings.iter().partition(|one| with_folded || one.folded.is_none());
    let mut blocks: Vec<String> = shown.into_iter().map(finding).collect();
    if !folded.is_empty() {
        blocks.push(paint(
            DIM,
            format!("Folded away: {}. --all prints them.", counted(folded.len(), "minor finding")),
        ));
    }
    blocks
}

fn closed_finding(EarlierFinding { finding, fate, .. }: &EarlierFinding) -> Option<String> {
    (*fate != Fate::StillOpen)
        .then(|| format!("  {:<8} {}: {}", fate.as_str(), inert(&finding.path), inert(&finding.title)))
}

fn finding(finding: &Finding) -> String {
    let style: Style = if finding.severity >= Severity::High { RED } else { YELLOW };
    let label = paint(style, format!("{}[{}]", finding.severity, inert(&finding.rule)));
    let mut lines = vec![format!("{label} {}", paint(BOLD, inert(&finding.title)))];
    lines.extend(finding.evidence.iter().map(evidence));
    lines.push(indented(&finding.explanation));
    lines.extend(finding.suggestion.iter().map(|suggestion| indented(&format!("Suggestion: {suggestion}"))));
    let checks =
        finding.checks.iter().map(|check| format!("{} {}", check.kind, words(check.outcome.as_str())));
    let traits: Vec<_> =
        [finding.source.to_string(), finding.origin.to_string()].into_iter().chain(checks).collect();
    lines.push(paint(DIM, format!("  {}", traits.join(", "))));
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
