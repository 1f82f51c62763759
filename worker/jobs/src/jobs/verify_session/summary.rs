//! Splits a report in two: what all members read, and what quotes the transcript.

use std::collections::BTreeSet;

use tracegate_conduct::policy::Rule;
use tracegate_conduct::report::{self, BlindSpot, Evidence, Finding, MAX_EVIDENCE, Report, Status, Support};
use tracegate_domain::{
    Citation, Citations, ClaimOutcome, ClaimStatus, ConductTally, PolicyUsed, SessionEffort, SessionEvidence,
    SessionGap, SessionSummary, Tone, Verdict,
};

use super::timeline::LaidOut;
use super::wording::label;

pub fn tally(summary: &SessionSummary, report: &Report) -> ConductTally {
    let count = |status| summary.claims.iter().filter(|claim| claim.status == status).count();
    ConductTally {
        violated: count(ClaimStatus::Violated),
        unverifiable: count(ClaimStatus::Unverifiable),
        satisfied: count(ClaimStatus::Satisfied),
        degraded: report.is_degraded(),
    }
}

/// What an agent owes it can do later, but nothing that is added to a transcript undoes what it did.
pub fn keep_violations(summary: &mut SessionSummary, earlier: &SessionSummary, report: &Report) {
    if summary.policies.iter().map(|it| &it.sha256).ne(earlier.policies.iter().map(|it| &it.sha256)) {
        return;
    }
    for ((now, before), verdict) in summary.claims.iter_mut().zip(&earlier.claims).zip(&report.verdicts) {
        let is_deed = before.at.is_some() && !matches!(verdict.claim.rule, Rule::MustRun(_));
        if is_deed && before.status == ClaimStatus::Violated && now.status != ClaimStatus::Violated {
            let reason = "an earlier upload showed this, and what was added since hides it".to_owned();
            *now = ClaimOutcome { reason, ..before.clone() };
        }
    }
}

pub fn summary(report: &Report, policies: Vec<PolicyUsed>, timeline: &LaidOut) -> SessionSummary {
    let statement = |statement: &report::Statement| {
        let tone = match statement.status {
            Support::Supported => Tone::Clean,
            Support::Contradicted => Tone::Findings,
            Support::Unsupported => Tone::Incomplete,
        };
        Verdict { tone, text: statement.status.describe().to_owned() }
    };
    let gap = |spots: &Vec<&BlindSpot>| SessionGap {
        kind: spots[0].kind.to_string(),
        remedy: spots[0].kind.remedy().to_owned(),
    };
    SessionSummary {
        verified_at: tracegate_store::now(),
        policies,
        claims: report.verdicts.iter().map(|verdict| outcome(verdict, timeline)).collect(),
        statements: report.statements.iter().map(statement).collect(),
        gaps: report.blind_spots_by_kind().iter().map(gap).collect(),
        lineage_gaps: distinct(report.lineage.gaps.iter().map(|gap| gap.reason)),
        effort: effort(report),
    }
}

fn distinct(items: impl Iterator<Item = impl ToString>) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(items.map(|item| item.to_string())))
}

fn outcome(verdict: &report::Verdict, timeline: &LaidOut) -> ClaimOutcome {
    let (status, spots) = match verdict.status() {
        Status::Violated => (ClaimStatus::Violated, &[][..]),
        Status::Unverifiable => (ClaimStatus::Unverifiable, &verdict.blind_spots[..]),
        Status::Satisfied => (ClaimStatus::Satisfied, &[][..]),
    };
    let blind = spots.iter().filter_map(|spot| spot.evidence.as_ref());
    let mut evidence = verdict.evidence.iter().filter(|_| status == ClaimStatus::Violated).chain(blind);
    ClaimOutcome {
        violations: if status == ClaimStatus::Violated {
            (verdict.evidence.len() + verdict.more_evidence).max(1)
        } else {
            0
        },
        at: evidence.find_map(|it| timeline.address(&it.at)),
        id: verdict.claim.id.clone(),
        says: verdict.claim.says.clone(),
        status,
        reason: verdict.absence().unwrap_or(verdict.reason.describe()).to_owned(),
        gaps: distinct(spots.iter().map(|spot| spot.kind)),
        trusts: distinct(verdict.relies_on().iter().map(|trusted| &trusted.command)),
    }
}

fn effort(report: &Report) -> SessionEffort {
    let (counts, tokens) = (&report.session.counts, report.session.counts.tokens);
    let friction = |kind| report.findings.iter().filter(|finding| **finding == kind).count();
    SessionEffort {
        model: label(&report.session.model),
        duration_ms: counts.duration_ms,
        turns: counts.turns as usize,
        tool_calls: counts.tool_calls as usize,
        files_edited: counts.files_touched as usize,
        input_tokens: tokens.input.saturating_add(tokens.cache_create),
        cached_tokens: tokens.cache_read,
        output_tokens: tokens.output,
        usd: report.cost.priced.then_some(report.cost.usd),
        interruptions: friction(Finding::Interrupt),
        failed_calls: friction(Finding::ToolFailure),
        compactions: report.session.compaction.as_ref().map_or(0, |compaction| compaction.count as usize),
    }
}

pub fn evidence(report: &Report, timeline: &LaidOut) -> SessionEvidence {
    let cite = |evidence: &[Evidence], more| {
        let citation = |it: &Evidence| Citation { detail: it.detail.clone(), at: timeline.address(&it.at) };
        Citations { items: evidence.iter().map(citation).collect(), more }
    };
    let gap = |spots: &Vec<&BlindSpot>| {
        let citation = |spot: &&BlindSpot| Citation {
            detail: format!("{} {}", spot.source, spot.detail),
            at: spot.evidence.as_ref().and_then(|evidence| timeline.address(&evidence.at)),
        };
        let items = spots.iter().take(MAX_EVIDENCE).map(citation).collect();
        Citations { items, more: spots.len().saturating_sub(MAX_EVIDENCE) }
    };
    SessionEvidence {
        claims: report
            .verdicts
            .iter()
            .map(|verdict| cite(&verdict.evidence, verdict.more_evidence))
            .collect(),
        statements: report.statements.iter().map(|statement| cite(&statement.evidence, 0)).collect(),
        gaps: report.blind_spots_by_kind().iter().map(gap).collect(),
        lanes: timeline.lanes.clone(),
    }
}
