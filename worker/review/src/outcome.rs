//! Status, cause and summary. They follow from the ledger and the nodes' failures, and no model has a say.

use tracegate_domain::{
    Cause, CauseKind, Coverage, CoverageReason, LedgerEntry, Node, Report, RunStatus, Severity, counted,
};
use tracegate_llm::mask;

pub type NodeFailure = (Node, Cause);

pub fn status(files: &[LedgerEntry], failures: &[NodeFailure]) -> (RunStatus, Option<Cause>) {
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
    let Some(cause) = cause else { return (RunStatus::Complete, None) };
    let lead = if gaps == 0 { String::new() } else { format!("{} went unreviewed. ", counted(gaps, "file")) };
    (status, Some(Cause::new(cause.kind, lead + &cause.message)))
}

/// Our own facts, and after them the model's `overview`.
pub fn summary(report: &Report, failures: &[NodeFailure], overview: Option<String>) -> String {
    if report.files.is_empty() {
        return "No file was changed.".to_owned();
    }
    let reviewed = report.coverage().reviewed as usize;
    let gaps = report.files.iter().filter(|file| file.is_gap()).count();
    let by_rule = report.files.len() - reviewed - gaps;
    let mut facts = vec![format!("Reviewed {reviewed} of {}.", counted(report.files.len(), "changed file"))];
    if by_rule > 0 {
        facts.push(format!("Skipped {by_rule} by rule."));
    }
    if gaps > 0 {
        facts.push(format!("**The review is incomplete: {} went unreviewed.**", counted(gaps, "file")));
    }
    let mut failed: Vec<Node> =
        failures.iter().map(|(node, _)| *node).filter(|node| *node != Node::CodeAnalyst).collect();
    failed.dedup();
    facts.extend(failed.iter().map(|node| format!("The {} failed.", node.label())));

    let rejected = counted(report.rejected.len(), "suspected defect");
    match (report.findings.len(), report.rejected.len()) {
        (0, 0) if reviewed == 0 || failed.contains(&Node::Verifier) => {}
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
    std::iter::once(facts.join(" ")).chain(overview).collect::<Vec<_>>().join("\n\n")
}

fn by_severity(report: &Report) -> String {
    let counts = Severity::ALL.iter().rev().filter_map(|severity| {
        let count = report.findings.iter().filter(|finding| finding.severity == *severity).count();
        (count > 0).then(|| format!("{count} {severity}"))
    });
    counts.collect::<Vec<_>>().join(", ")
}
