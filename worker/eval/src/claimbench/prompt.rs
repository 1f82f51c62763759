//! What each group shows. Nothing here is told the true state.

use tracegate_domain::{Advisory, Bearing, BenchModule, ContextGroup};

use super::tasks::{path, source, task};

pub const INSTRUCTIONS: &str = include_str!("../../claimbench/instructions.md");

pub fn is_routed(group: ContextGroup) -> bool {
    matches!(group, ContextGroup::TracegateRouted | ContextGroup::TracegateVerifyFirst)
}

pub fn shows_rumour(group: ContextGroup) -> bool {
    matches!(group, ContextGroup::MisleadingSameScope | ContextGroup::FullUnfilteredClaims)
}

/// `advisory` is the Context Resolver's, for the routed groups.
pub fn question(
    module: BenchModule,
    group: ContextGroup,
    evidence: &[String],
    advisory: Option<&Advisory>,
) -> String {
    let own = task(module);
    let with_evidence = [&own.claim, &own.condition].into_iter().chain(evidence).cloned();
    let notes: Vec<String> = match group {
        ContextGroup::NoContext => Vec::new(),
        ContextGroup::ResultHistory => vec![own.history.clone()],
        ContextGroup::PlainClaim => vec![own.claim.clone()],
        ContextGroup::ClaimWithEvidence => with_evidence.collect(),
        ContextGroup::TracegateRouted => with_evidence.chain(advisory.into_iter().flat_map(advice)).collect(),
        ContextGroup::TracegateVerifyFirst => {
            with_evidence.chain(advisory.into_iter().flat_map(cautions)).collect()
        }
        ContextGroup::MisleadingSameScope => vec![own.claim.clone(), own.rumour.clone()],
        ContextGroup::FullUnfilteredClaims => {
            let others = BenchModule::ALL.iter().filter(|other| **other != module).map(|other| task(*other));
            let archive = others.flat_map(|other| [&other.claim, &other.history, &other.rumour]);
            archive.chain([&own.history, &own.rumour]).cloned().chain(with_evidence).collect()
        }
    };
    let files =
        BenchModule::ALL.iter().map(|it| format!("### {}\n```python\n{}```\n\n", path(*it), source(*it)));
    let heading = if notes.is_empty() { "" } else { "## Notes\n" };
    let notes: String = notes.iter().map(|note| format!("- {note}\n")).collect();
    format!("## The project\n{}{heading}{notes}\n## The task\n{}\n\n", String::from_iter(files), own.task)
}

fn advice(advisory: &Advisory) -> Vec<String> {
    let reasons =
        advisory.claims.iter().flat_map(|claim| &claim.reasons).filter(|it| it.bearing != Bearing::Context);
    let conclusion = match advisory.decision {
        Some(decision) => format!("A tool has weighed the evidence, and advises: {decision}."),
        None => advisory.summary.clone(),
    };
    std::iter::once(conclusion).chain(reasons.map(|reason| reason.text.clone())).collect()
}

fn cautions(advisory: &Advisory) -> Vec<String> {
    let checks: Vec<_> = advisory.claims.iter().filter_map(|claim| claim.verify.as_ref()).collect();
    if checks.is_empty() {
        return vec!["A tool has weighed the evidence, and found nothing left to check.".to_owned()];
    }
    checks.iter().map(|check| format!("A tool has weighed the evidence, and asks: {check}")).collect()
}
