//! Accepts a draft only if its quote is real code and the index does not contradict it. Asks no model.

use std::cmp::Reverse;

use tracegate_domain::{
    CheckKind, CheckOutcome, Evidence, Finding, FindingCheck, FindingOrigin, FindingSource, RejectedFinding,
    Rejection, SymbolChange,
};

use crate::anchor::{self, Anchor, Refusal};
use crate::continuity::Traits;
use crate::draft::Draft;
use crate::prompt::excerpt;
use crate::text::stands_alone;
use crate::view::{Side, View};
use crate::{bindings, overlap, ties};

/// The findings end with `statics`.
pub fn admit(
    view: &View,
    mut drafts: Vec<Draft>,
    mut statics: Vec<Finding>,
) -> (Vec<Finding>, Vec<RejectedFinding>) {
    // Of two duplicates, the more severe stays.
    drafts.sort_by_key(|draft| Reverse(draft.severity));
    let (mut findings, mut rejected) = (Vec::new(), Vec::new());
    for draft in drafts {
        let accepted = anchor::locate(view, &draft.citation).and_then(|anchor| {
            let index_check = bindings::check(view, &draft, &anchor)?;
            let new = finding(view, draft.clone(), anchor, index_check);
            // A static finding gains no evidence, since a dismissal holds for just the places that it cites.
            match statics.iter_mut().find(|known| overlap::is_told_by(view, &new, known)) {
                Some(known) => Err(merged(known, new.steps)),
                None => add(&mut findings, new),
            }
        });
        if let Err(Refusal { reason, detail }) = accepted {
            rejected.push(RejectedFinding {
                severity: draft.severity,
                explanation: draft.explanation_with_notes(),
                title: draft.title,
                path: draft.citation.path,
                quote: draft.citation.quote,
                reason,
                detail,
                steps: draft.steps,
            });
        }
    }
    findings.extend(statics);
    (findings, rejected)
}

fn finding(view: &View, mut draft: Draft, anchor: Anchor, index_check: FindingCheck) -> Finding {
    let mut evidence = vec![anchor.evidence.clone()];
    for citation in &draft.support {
        match anchor::locate(view, citation) {
            Ok(support) => extend_once(&mut evidence, [support.evidence]),
            Err(refusal) => draft.notes.push(format!(
                "The Verifier left out a supporting quote from {}. {}",
                excerpt(&citation.path),
                refusal.detail
            )),
        }
    }
    let found = match anchor.side {
        Side::Head => "The quoted code is in the file at the head.",
        Side::Base => "The quoted code is among the lines that the change removes.",
    };
    let mut finding = Finding {
        explanation: draft.explanation_with_notes(),
        suggestion: draft.suggestion,
        path: anchor.path,
        start_line: *anchor.lines.start(),
        end_line: *anchor.lines.end(),
        evidence,
        checks: vec![FindingCheck::new(CheckKind::Quote, CheckOutcome::Passed, found), index_check],
        steps: draft.steps,
        ..Finding::new(FindingSource::Model, &draft.rule, draft.severity, &draft.title, anchor.evidence)
    };
    if !cites_new_code(view, &finding) && !is_near_the_change(view, &finding) {
        finding.origin = FindingOrigin::Preexisting;
    }
    finding
}

/// Whether it cites lines that the change removed, or added and did not merely move within their definition.
pub fn cites_new_code(view: &View, finding: &Finding) -> bool {
    finding.evidence.iter().any(|cited| {
        let stood_there = || {
            let before = anchor::occurrences(view, &cited.path, Side::Base, &cited.quote);
            before.iter().any(|old| view.symbol_around(&old.evidence) == view.symbol_around(cited))
        };
        view.side_of(cited) == Side::Base || cites_added_lines(view, cited) && !stood_there()
    })
}

pub fn cites_added_lines(view: &View, cited: &Evidence) -> bool {
    let change = view.change(&cited.path).filter(|_| view.side_of(cited) == Side::Head);
    change.is_some_and(|change| (cited.start_line..=cited.end_line).any(|line| ties::is_added(change, line)))
}

/// Whether it stands in a changed definition or among changed lines, or names a changed symbol.
fn is_near_the_change(view: &View, finding: &Finding) -> bool {
    let symbols = || (0..view.input.changes.len()).flat_map(|file| view.symbols(file));
    finding.evidence.iter().any(|cited| {
        let around = view.symbol_around(cited);
        let is_named = |name: &str| {
            cited.quote.match_indices(name).any(|(at, _)| stands_alone(&cited.quote, at, at + name.len()))
        };
        // Without a definition around it, nothing tells that the rest of its file has no bearing on it.
        around.is_none() && view.change(&cited.path).is_some()
            || symbols().any(|symbol| {
                symbol.path == cited.path && Some(&symbol.name) == around.as_ref()
                    || symbol.change != SymbolChange::Added
                        && is_named(symbol.name.rsplit('.').next().unwrap_or_default())
            })
    })
}

/// A duplicate is refused, and leaves its evidence and steps to the finding that it repeats.
fn add(findings: &mut Vec<Finding>, new: Finding) -> Result<(), Refusal> {
    let traits = Traits::of(&new);
    let is_near =
        |known: &Finding| new.evidence.iter().any(|cited| cited.path == known.path) || known.path == new.path;
    let Some(known) = findings.iter_mut().find(|known| is_near(known) && traits.repeats(&Traits::of(known)))
    else {
        findings.push(new);
        return Ok(());
    };
    extend_once(&mut known.evidence, new.evidence);
    Err(merged(known, new.steps))
}

fn merged(known: &mut Finding, steps: Vec<String>) -> Refusal {
    extend_once(&mut known.steps, steps);
    Refusal::new(Rejection::Duplicate, format!("It repeats the finding “{}”.", known.title))
}

fn extend_once<T: PartialEq>(known: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
