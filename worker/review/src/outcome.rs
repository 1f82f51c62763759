//! Status, cause and summary. They follow from the ledger and the nodes' failures, and no model has a say.

use tracegate_domain::{
    Cause, CauseKind, CheckKind, CheckOutcome, Coverage, CoverageReason, Fate, Fold, LedgerEntry, Node,
    Report, RunStatus, Severity, Tally, counted,
};
use tracegate_llm::mask;

pub type NodeFailure = (Node, Cause);

pub const NO_MODEL: &str = "No model is configured, so no code was reviewed.";

/// `problem` is that of the settings, here and below.
pub fn without_model(failures: &[NodeFailure], problem: Option<&Cause>) -> (RunStatus, Option<Cause>) {
    let rest = failures.last().map_or("Only the static checks ran.", |(_, cause)| &cause.message);
    let cause = Cause::new(CauseKind::NoModel, format!("{NO_MODEL} {rest}"));
    (RunStatus::NoModel, Some(followed_by(cause, problem)))
}

fn followed_by(cause: Cause, problem: Option<&Cause>) -> Cause {
    problem.map(|problem| Cause::new(cause.kind, format!("{cause} {problem}"))).unwrap_or(cause)
}

pub fn status(
    files: &[LedgerEntry],
    failures: &[NodeFailure],
    problem: Option<&Cause>,
) -> (RunStatus, Option<Cause>) {
    let gaps = files.iter().filter(|file| file.is_gap()).count();
    let reviewed = files.iter().filter(|file| file.coverage == Coverage::Reviewed).count();
    let status = if gaps > 0 && reviewed == 0 { RunStatus::Failed } else { RunStatus::Partial };

    // What a person can mend comes first, then what cost files their review.
    let is_mendable =
        |kind| matches!(kind, CauseKind::KeyRefused | CauseKind::NoCredit | CauseKind::RunBudget);
    let failure =
        failures.iter().min_by_key(|(node, cause)| (!is_mendable(cause.kind), *node != Node::CodeAnalyst));
    let cause = match failure {
        Some((Node::CodeAnalyst, cause)) => Some(cause.clone()),
        Some((node, cause)) => Some(Cause::new(cause.kind, format!("The {} failed. {cause}", node.label()))),
        None => files.iter().find(|file| file.is_gap()).map(|file| {
            let kind = match file.reason {
                Some(CoverageReason::TooLarge) => CauseKind::TooLarge,
                Some(CoverageReason::Unreadable) => CauseKind::Git,
                _ => CauseKind::Unreadable,
            };
            Cause::new(kind, format!("{}: {}", mask(&file.path), file.detail.as_deref().unwrap_or_default()))
        }),
    };
    let cause = cause.map(|cause| followed_by(cause, problem)).or(problem.cloned());
    let Some(cause) = cause else { return (RunStatus::Complete, None) };
    let lead = if gaps == 0 { String::new() } else { format!("{} went unreviewed. ", counted(gaps, "file")) };
    (status, Some(Cause::new(cause.kind, lead + &cause.message)))
}

/// Our own facts, and after them the model's `overview`.
pub fn summary(
    report: &Report,
    failures: &[NodeFailure],
    problem: Option<&Cause>,
    overview: Option<String>,
) -> String {
    if report.files.is_empty() {
        return "No file was changed.".to_owned();
    }
    let reviewed = report.coverage().reviewed as usize;
    let gaps = report.files.iter().filter(|file| file.is_gap()).count();
    let by_rule = report.files.len() - reviewed - gaps;
    let mut facts = vec![format!("Reviewed {reviewed} of {}.", counted(report.files.len(), "changed file"))];
    let carried = report.files.iter().filter(|file| file.carried_over).count();
    if carried > 0 {
        facts.push(format!(
            "Carried over the review of {} from an earlier run.",
            counted(carried, "unchanged file")
        ));
    }
    if by_rule > 0 {
        facts.push(format!("Skipped {by_rule} by rule."));
    }
    if gaps > 0 {
        facts.push(format!("**The review is incomplete: {} went unreviewed.**", counted(gaps, "file")));
    }
    facts.extend(problem.map(|_| "**The repository's settings could not be used.**".to_owned()));
    let mut failed: Vec<Node> =
        failures.iter().map(|(node, _)| *node).filter(|node| *node != Node::CodeAnalyst).collect();
    failed.dedup();
    facts.extend(failed.iter().map(|node| format!("The {} failed.", node.label())));

    let is_any_set_aside =
        !report.dismissed.is_empty() || report.findings.iter().any(|it| it.folded == Some(Fold::BelowFloor));
    let tally = Tally::of(report);
    let rejected = counted(tally.rejected, "suspected defect");
    match (tally.findings, tally.rejected) {
        (0, 0) if reviewed == 0 || is_any_set_aside || failed.contains(&Node::Verifier) => {}
        (0, 0) => facts.push("No defect was found in what was reviewed.".to_owned()),
        (0, _) => facts.push(format!(
            "**The model raised {rejected}, and none passed verification.** That does not show that the change \
             is sound: read the rejected findings."
        )),
        (findings, rejections) => {
            facts.push(format!("{}: {}.", counted(findings, "finding"), by_severity(report)));
            facts.extend((rejections > 0).then(|| format!("The Verifier rejected {rejections} more.")));
        }
    }
    facts.extend(remarks_on_findings(report));
    std::iter::once(facts.join(" ")).chain(overview).collect::<Vec<_>>().join("\n\n")
}

fn remarks_on_findings(report: &Report) -> impl Iterator<Item = String> {
    let folded = report.findings.iter().filter(|finding| finding.folded.is_some()).count();
    let checks = report.findings.iter().flat_map(|finding| &finding.checks);
    let untested =
        checks.filter(|it| (it.kind, it.outcome) == (CheckKind::Refutation, CheckOutcome::Inconclusive));
    let ended = |fate| report.earlier.iter().filter(|earlier| earlier.fate == fate).count();
    [
        ("Folded away", folded),
        ("Neither confirmed nor disproved", untested.count()),
        ("Fixed since the last run", ended(Fate::Fixed)),
        ("Outdated", ended(Fate::Outdated)),
        ("Dismissed", report.dismissed.len()),
    ]
    .into_iter()
    .filter(|(_, count)| *count > 0)
    .map(|(label, count)| format!("{label}: {}.", counted(count, "finding")))
}

fn by_severity(report: &Report) -> String {
    let counts = Severity::ALL.iter().rev().filter_map(|severity| {
        let count =
            report.findings.iter().filter(|it| it.severity == *severity && it.folded.is_none()).count();
        (count > 0).then(|| format!("{count} {severity}"))
    });
    counts.collect::<Vec<_>>().join(", ")
}
