//! What a person should make of the claims.

use tracegate_domain::{Bearing, Claim, EvidenceState, Reason, Severity, counted};

use crate::Lead;
use crate::prose::patterns;
use crate::wording::{self, Demand};

patterns! {
    /// Where a mistake costs money, data or trust.
    DELICATE = r"(\b|_)(auth|authn|authz|authentication|login|password|security|csrf|xss|injection|cve|crypto|permissions?
        |payments?|billing|refunds?|data~loss|corrupt\w*|deadlock|outage|incident)(\b|_)";
}

pub fn risk(claim: &Claim) -> Severity {
    let is_delicate =
        [&claim.site.path, &claim.statement.text].iter().any(|text| DELICATE.is_match(text.as_bytes()));
    let is_order = wording::demand(&claim.statement.text).is_some_and(|(demand, _)| demand >= Demand::Stays);
    match claim.state {
        EvidenceState::Stale => Severity::Low,
        EvidenceState::Unknown if is_delicate || is_order => Severity::Medium,
        EvidenceState::Unknown => Severity::Low,
        _ if claim.site.removed && is_delicate => Severity::Critical,
        _ if claim.site.removed || is_delicate => Severity::High,
        _ => Severity::Medium,
    }
}

pub fn what_to_verify(lead: &Lead, state: EvidenceState, reasons: &[Reason]) -> Option<String> {
    let site = &lead.site;
    let code = site.names.first().map_or_else(|| "this code".to_owned(), |name| format!("`{name}`"));
    let first = |bearing| {
        reasons.iter().find(|reason| reason.bearing == bearing).map(|reason| reason.evidence.place())
    };
    let demand = wording::demand(&lead.statement.text).map(|(demand, _)| demand);
    let who = lead
        .statement
        .author
        .as_ref()
        .map(|author| format!(" {author} wrote the claim, and may know."))
        .unwrap_or_default();
    Some(match (state, demand) {
        (EvidenceState::Stale, _) => return None,
        (EvidenceState::Conflicting, _) => format!(
            "Find out whether `{}` or `{}` is right, and correct the other. Keep {code} until then.",
            first(Bearing::Supports)?,
            first(Bearing::Undermines)?
        ),
        (_, Some(Demand::Agrees)) => format!("Check that {code} still agrees with its counterpart."),
        (EvidenceState::Active, _) => {
            format!(
                "Keep {code} as it was, or show that the evidence from `{}` no longer applies.",
                first(Bearing::Supports)?
            )
        }
        (_, Some(Demand::Expires)) => format!("Check that what the claim waits for has happened.{who}"),
        (_, Some(Demand::Frozen)) => format!("Check that nothing depends on {code} being as it was.{who}"),
        _ => format!("Check that nothing needs {code} any more, in this repository or outside it.{who}"),
    })
}

pub fn summary(claims: &[Claim], missing: &[String]) -> String {
    if claims.is_empty() {
        let scope = if missing.is_empty() { "" } else { " in what could be read" };
        return format!("No claim about the touched code was found{scope}.");
    }
    let part = |state: &EvidenceState| {
        let count = claims.iter().filter(|claim| claim.state == *state).count();
        let words = match state {
            EvidenceState::Conflicting => "in conflict",
            EvidenceState::Active => "to preserve",
            EvidenceState::Unknown => "to verify first",
            EvidenceState::Stale => "free to change",
        };
        (count > 0).then(|| format!("{count} {words}"))
    };
    let parts: Vec<_> = EvidenceState::ALL.iter().rev().filter_map(part).collect();
    format!("The change touches code under {}: {}.", counted(claims.len(), "claim"), parts.join(", "))
}
