//! The rules that hold for every reason, whether a pattern or a model read it. Each change is noted.

use tracegate_domain::{Bearing, EvidenceState, Reason, SourceKind};

use super::reasons;
use crate::prose::{excerpt, flowed};
use crate::wording::{self, Demand};
use crate::{Exhibit, Fact, Lead};

/// A shorter quote could be found in any text.
const MIN_QUOTE_BYTES: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opinion {
    Given(Vec<Proposal>),
    /// Why, as a sentence.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    /// A position in the case's leads.
    pub lead: usize,
    pub state: EvidenceState,
    pub citations: Vec<Citation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// A position in the lead's exhibits.
    pub exhibit: usize,
    pub quote: String,
    pub bearing: Bearing,
}

/// Whether a model's reading of the exhibit could count: the rules made nothing of it, and it takes reading.
pub fn open_to_reading(lead: &Lead, exhibit: &Exhibit) -> bool {
    matches!(exhibit.fact, Fact::Says | Fact::Mentions(_))
        && reasons::read(lead, exhibit).bearing == Bearing::Context
}

/// Lets those of a model's citations count that can be checked. `reasons` are in the order of the exhibits.
pub fn admit(lead: &Lead, proposal: &Proposal, reasons: &mut [Reason], note: &mut impl FnMut(String)) {
    for citation in proposal.citations.iter().filter(|citation| citation.bearing != Bearing::Context) {
        let Some((exhibit, reason)) =
            lead.exhibits.get(citation.exhibit).zip(reasons.get_mut(citation.exhibit))
        else {
            note("The model cited evidence that does not exist, which was dropped.".to_owned());
            continue;
        };
        let (quote, place) = (flowed(&citation.quote), exhibit.item.place());
        let supports = citation.bearing == Bearing::Supports;
        if reason.bearing == citation.bearing {
            continue;
        } else if !open_to_reading(lead, exhibit) {
            note(format!("The model read {place} against the rules' reading, which stands."));
        } else if quote.len() < MIN_QUOTE_BYTES || !flowed(&exhibit.item.text).contains(&quote) {
            note(format!("The model's quote is not in {place}, so its citation was dropped."));
        } else if !supports && exhibit.fact != Fact::Says {
            note(format!(
                "A use of the name in {place} cannot show that it is unused, so that citation was dropped."
            ));
        } else {
            let meaning = if supports { "still needed" } else { "no longer needed" };
            reason.text = format!("A model reads \"{}\" as showing that it is {meaning}.", excerpt(&quote));
            (reason.bearing, reason.by_model) = (citation.bearing, true);
        }
    }
}

/// Sets aside what may not count, and what later evidence has overtaken.
pub fn weigh(lead: &Lead, reasons: &mut Vec<Reason>, note: &mut impl FnMut(String)) {
    let mut set_aside = |reasons: &mut [Reason], why: &str, applies: &dyn Fn(&Fact, &Reason) -> bool| {
        for (exhibit, reason) in lead.exhibits.iter().zip(reasons) {
            if reason.bearing != Bearing::Context && applies(&exhibit.fact, reason) {
                note(format!("The evidence from {} was set aside. {why}", reason.evidence.place()));
                reason.bearing = Bearing::Context;
                reason.text = format!("{} {why}", reason.text);
            }
        }
    };
    let undermines = |reason: &Reason| reason.bearing == Bearing::Undermines;
    let written = lead.statement.at;

    set_aside(
        reasons,
        "It does not count, since the change's author could have written it.",
        &|_, reason| undermines(reason) && (reason.evidence.from_change || lead.statement.from_change),
    );
    set_aside(reasons, "It is older than the claim.", &|fact, reason| {
        let is_word = *fact == Fact::Says || reason.evidence.kind == SourceKind::Issue;
        is_word && reason.evidence.at.zip(written).is_some_and(|(at, written)| at < written)
    });
    let is_renewed = |reason: &Reason| {
        let in_force = |it: &&Exhibit| it.fact == Fact::Record { in_force: true };
        lead.exhibits.iter().filter(in_force).any(|record| record.item.at >= reason.evidence.at)
    };
    set_aside(reasons, "A newer record asks for the same.", &|fact, reason| {
        *fact == Fact::Record { in_force: false } && is_renewed(reason)
    });

    // A model's reading may oppose other evidence, but never silences it.
    let lapses: Vec<_> = reasons
        .iter()
        .filter(|reason| undermines(reason) && !reason.by_model)
        .map(|it| it.evidence.at)
        .collect();
    set_aside(reasons, "Later evidence has overtaken it.", &|fact, reason| {
        let is_past =
            matches!(fact, Fact::Says | Fact::Restores | Fact::Record { .. }) && !reason.evidence.from_change;
        is_past
            && !undermines(reason)
            && reason.evidence.at.is_some_and(|at| lapses.iter().any(|lapse| *lapse > Some(at)))
    });
    let was_to_go =
        wording::demand(&lead.statement.text).is_some_and(|(demand, _)| demand == Demand::Expires);
    set_aside(reasons, "A test goes with the code that it tests.", &|fact, _| {
        matches!(fact, Fact::Tested(_)) && (was_to_go || !lapses.is_empty())
    });

    // Words overrule a claim only if they are known to be later. Otherwise it is word against word.
    let is_decisive = |(exhibit, reason): (&Exhibit, &Reason)| {
        undermines(reason)
            && (exhibit.fact != Fact::Says || written.is_some() && reason.evidence.at > written)
    };
    if reasons.iter().any(undermines) && !lead.exhibits.iter().zip(&*reasons).any(is_decisive) {
        let text = "The claim itself stands, and nothing shows that it is the older word.".to_owned();
        reasons.push(Reason {
            bearing: Bearing::Supports,
            text,
            evidence: lead.statement.clone(),
            by_model: false,
        });
    }
}
