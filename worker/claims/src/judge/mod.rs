//! From plain evidence to states, and from those to the advisory.

mod advice;
mod reasons;
mod verifier;

use tracegate_domain::{Advisory, Bearing, Claim, EvidenceItem, EvidenceState, ModelPart, Reason};

pub use self::verifier::{Citation, Opinion, Proposal, open_to_reading};
use crate::{Case, Lead};

/// `opinion` is what a model made of the same case, if one was asked.
pub fn judge(case: &Case, opinion: Option<&Opinion>) -> Advisory {
    let (mut missing, mut notes) = (case.missing.clone(), Vec::new());
    let (model, proposals) = match opinion {
        None => (ModelPart::NotAsked, [].as_slice()),
        Some(Opinion::Given(proposals)) => (ModelPart::Consulted, proposals.as_slice()),
        Some(Opinion::Failed(why)) => {
            missing.push(format!("The model's reading of the evidence is missing. {why}"));
            (ModelPart::Failed, [].as_slice())
        }
    };
    if proposals.iter().any(|proposal| proposal.lead >= case.leads.len()) {
        notes.push("The model spoke of a claim that does not exist, which was dropped.".to_owned());
    }
    let claim = |(position, lead)| claim(lead, proposals.iter().find(|it| it.lead == position), &mut notes);
    let mut claims: Vec<Claim> = case.leads.iter().enumerate().map(claim).collect();
    claims.sort_by_key(|claim| std::cmp::Reverse((claim.state, advice::risk(claim))));
    let state = claims.first().map(|claim| claim.state);
    Advisory {
        state,
        decision: state.map(EvidenceState::decision),
        risk: claims.iter().map(advice::risk).max().unwrap_or(tracegate_domain::Severity::Info),
        summary: advice::summary(&claims, &missing),
        claims,
        missing,
        model,
        verifier_notes: notes,
    }
}

fn claim(lead: &Lead, proposal: Option<&Proposal>, notes: &mut Vec<String>) -> Claim {
    let mut note = |text: String| notes.push(format!("{}:{}: {text}", lead.site.path, lead.site.start_line));
    let mut reasons: Vec<Reason> = lead.exhibits.iter().map(|exhibit| reasons::read(lead, exhibit)).collect();
    if let Some(proposal) = proposal {
        verifier::admit(lead, proposal, &mut reasons, &mut note);
    }
    verifier::weigh(lead, &mut reasons, &mut note);
    let state = state(&reasons, &mut note);
    if let Some(proposal) = proposal.filter(|proposal| proposal.state != state) {
        note(format!("The model proposed {}, and the checked evidence gives {state}.", proposal.state));
    }
    reasons.sort_by_key(|reason| reason.bearing);
    Claim {
        statement: lead.statement.clone(),
        site: lead.site.clone(),
        state,
        decision: state.decision(),
        verify: advice::what_to_verify(lead, state, &reasons),
        reasons,
        missing: lead.missing.clone(),
    }
}

fn state(reasons: &[Reason], note: &mut impl FnMut(String)) -> EvidenceState {
    let cited = |bearing| {
        reasons.iter().filter(move |reason| reason.bearing == bearing).map(|reason| &reason.evidence)
    };
    let is_opposed = |one| cited(Bearing::Undermines).any(|other| !is_same_source(one, other));
    match (cited(Bearing::Supports).count(), cited(Bearing::Undermines).count()) {
        (0, 0) => EvidenceState::Unknown,
        (_, 0) => EvidenceState::Active,
        (0, _) => EvidenceState::Stale,
        _ if cited(Bearing::Supports).any(is_opposed) => EvidenceState::Conflicting,
        _ => {
            note(
                "One source speaks both ways, which is no conflict between sources, so the state is unknown."
                    .to_owned(),
            );
            EvidenceState::Unknown
        }
    }
}

fn is_same_source(one: &EvidenceItem, other: &EvidenceItem) -> bool {
    match (&one.path, &other.path) {
        (None, None) if one.url.is_none() && one.commit.is_none() => one == other,
        (None, None) => (&one.url, one.commit) == (&other.url, other.commit),
        (one, other) => one == other,
    }
}
