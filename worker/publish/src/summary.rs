//! What the summary says before and after its findings. Both parts are bounded.

use tracegate_domain::{
    Coverage, Fate, GateEffect, GateReason, LedgerEntry, PublishFacts, PublishedReview, Tone, counted,
};

use crate::note::folded;
use crate::text::{clipped, code, prose, words};

const MAX_REASONS: usize = 12;
const MAX_FILES: usize = 12;

fn listed<T>(items: &[T], most: usize, noun: &str, line: impl Fn(&T) -> String) -> Vec<String> {
    let more = items.len().checked_sub(most).filter(|more| *more > 0);
    let more = more.map(|more| format!("and {}", counted(more, &format!("more {noun}"))));
    items.iter().take(most).map(line).chain(more).map(|line| format!("- {line}")).collect()
}

pub fn reasons(service: &str, reasons: &[&GateReason]) -> Vec<String> {
    listed(reasons, MAX_REASONS, "reason", |reason| {
        let label = match reason.effect {
            GateEffect::Fails => "Fails",
            GateEffect::LeavesIncomplete => "Not checked",
            GateEffect::Waits => "Waits",
            GateEffect::Overridden => "Overridden",
            GateEffect::Named => "Remark",
            GateEffect::Holds => "Holds",
        };
        format!("[{label}]({service}{}): {}", reason.url, words(&reason.text, 240))
    })
}

fn unread(entry: &LedgerEntry) -> String {
    let why = entry.reason.map_or(entry.coverage.as_str(), |reason| reason.as_str()).replace('_', " ");
    format!("Not read: {} ({why})", code(&clipped(&entry.path, 150)))
}

pub fn lead(facts: &PublishFacts) -> String {
    let PublishFacts { gate, request, review, service, .. } = facts;
    // What changes from step to step is left out while the work goes on, since each change is a write.
    let merge_base = gate
        .merge_base
        .filter(|_| !gate.pending)
        .map(|base| format!(" (merge base `{}`)", base.short()))
        .unwrap_or_default();
    let verdict = match review.as_ref().map(|review| &review.verdict) {
        Some(verdict) if verdict.tone == Tone::Busy => "Reviewing",
        verdict => verdict.map_or("Not reviewed", |verdict| &verdict.text),
    };
    let mut parts = vec![
        format!("### TraceGate: {}", gate.verdict.text),
        format!(
            "**{verdict}** at `{}`, for {}{merge_base}.",
            request.head_sha.short(),
            code(&request.base_ref)
        ),
    ];
    if review.as_ref().is_some_and(|review| review.is_private) {
        parts.push("A member's own model made this review, so it does not count for the gate.".into());
    }
    // Findings that do not block have their own list.
    let is_told = |it: &&GateReason| {
        it.effect < GateEffect::Named || (it.effect == GateEffect::Named && !it.key.starts_with("finding"))
    };
    let mut problems = reasons(service, &gate.reasons.iter().filter(is_told).collect::<Vec<_>>());
    if let Some(PublishedReview { report, .. }) = review.as_ref().filter(|it| !it.report.status.is_active()) {
        let mut files: Vec<_> =
            report.files.iter().filter(|entry| entry.coverage != Coverage::Reviewed).collect();
        files.sort_by_key(|entry| !entry.is_gap());
        problems.extend(listed(&files, MAX_FILES, "unread file", |entry| unread(entry)));
    }
    if !problems.is_empty() {
        parts.extend(["#### Failed, or not checked".to_owned(), problems.join("\n")]);
    }
    parts.join("\n\n")
}

pub fn tail(facts: &PublishFacts) -> String {
    let mut parts = Vec::new();
    if let Some(PublishedReview { report, .. }) = &facts.review {
        let counts = [
            (
                report.earlier.iter().filter(|it| it.fate == Fate::Fixed).count(),
                "fixed since the last review",
            ),
            (report.dismissed.len(), "dismissed"),
            (report.findings.iter().filter(|it| it.folded.is_some()).count(), "folded away as minor"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
        parts.extend((!counts.is_empty()).then(|| format!("Other findings: {}.", counts.join(", "))));
        parts.extend(report.summary.iter().map(|text| folded("The model's summary", &prose(text, 2_000))));
    }
    let whole = facts.review.as_ref().map_or(&facts.url, |review| &review.url);
    let commands =
        if facts.publishing.takes_commands() { " With write access, comment `/tracegate help`." } else { "" };
    parts.push(format!(
        "<sub>TraceGate reviews the exact commit, and never pushes or merges. [The whole review]({}{whole}) needs an \
         account.{commands}</sub>",
        facts.service
    ));
    parts.join("\n\n")
}
