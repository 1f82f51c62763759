//! Accepts a draft only if its quote is real code and the repository does not contradict it. Asks no model.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tracegate_domain::{Cause, Finding, FindingSource, Node, RejectedFinding, Rejection, counted};

use crate::anchor::{self, Anchor, Refusal};
use crate::draft::Draft;
use crate::prompt::excerpt;
use crate::refute;
use crate::session::Session;
use crate::text::is_word;
use crate::view::View;

#[derive(Default)]
pub struct Verified {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub rejected: Vec<RejectedFinding>,
}

pub async fn run(session: &Session, mut drafts: Vec<Draft>) -> Result<Verified, Cause> {
    if drafts.is_empty() {
        session.trace.skip(Node::Verifier, "There is no finding to check.");
        return Ok(Verified::default());
    }
    let step = session.trace.start(Node::Verifier);
    drafts.iter_mut().for_each(|draft| draft.steps.push(step.key.clone()));
    let verified = session.blocking(move |view| verify(view, drafts)).await;
    for finding in verified.iter().flat_map(|verified| &verified.findings) {
        finding.evidence.iter().for_each(|evidence| step.evidence(&finding.title, evidence));
    }
    step.conclude(verified, |Verified { findings, rejected }| {
        let reasons: String =
            rejected.iter().map(|draft| format!("\n{}: {}", draft.title, draft.detail)).collect();
        format!("Accepted {}, and rejected {}.{reasons}", counted(findings.len(), "finding"), rejected.len())
    })
}

fn verify(view: &View, mut drafts: Vec<Draft>) -> Verified {
    // Of two duplicates, the more severe stays.
    drafts.sort_by_key(|draft| Reverse(draft.severity));
    let mut verified = Verified::default();
    for draft in drafts {
        let accepted = anchor::locate(view, &draft.citation)
            .and_then(|anchor| refute::check(view, &draft, &anchor).map(|()| anchor))
            .and_then(|anchor| add(&mut verified.findings, finding(view, draft.clone(), anchor)));
        if let Err(Refusal { reason, detail }) = accepted {
            verified.rejected.push(RejectedFinding {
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
    verified
        .findings
        .sort_by_cached_key(|finding| (Reverse(finding.severity), finding.path.clone(), finding.start_line));
    verified
}

fn finding(view: &View, mut draft: Draft, anchor: Anchor) -> Finding {
    let mut evidence = vec![anchor.evidence.clone()];
    for citation in &draft.support {
        match anchor::locate(view, citation) {
            Ok(support) if evidence.contains(&support.evidence) => {}
            Ok(support) => evidence.push(support.evidence),
            Err(refusal) => draft.notes.push(format!(
                "The Verifier left out a supporting quote from {}. {}",
                excerpt(&citation.path),
                refusal.detail
            )),
        }
    }
    Finding {
        fingerprint: crate::identity::fingerprint(&draft.rule, None, &anchor.evidence.quote),
        explanation: draft.explanation_with_notes(),
        suggestion: draft.suggestion,
        path: anchor.path,
        start_line: *anchor.lines.start(),
        end_line: *anchor.lines.end(),
        evidence,
        steps: draft.steps,
        ..Finding::new(FindingSource::Model, &draft.rule, draft.severity, &draft.title, anchor.evidence)
    }
}

/// A duplicate is refused, and leaves its evidence and steps to the finding that it repeats.
fn add(findings: &mut Vec<Finding>, new: Finding) -> Result<(), Refusal> {
    let Some(known) = findings.iter_mut().find(|known| says_the_same(known, &new)) else {
        findings.push(new);
        return Ok(());
    };
    extend_once(&mut known.evidence, new.evidence);
    extend_once(&mut known.steps, new.steps);
    Err(Refusal::new(Rejection::Duplicate, format!("It repeats the finding “{}”.", known.title)))
}

fn extend_once<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}

/// One line can hold two faults, so the titles must agree too: in two thirds of their words.
fn says_the_same(a: &Finding, b: &Finding) -> bool {
    let words = |title: &str| -> BTreeSet<String> {
        title
            .split(|letter| !is_word(letter))
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    a.path == b.path && a.start_line <= b.end_line && b.start_line <= a.end_line && {
        let (a, b) = (words(&a.title), words(&b.title));
        a.intersection(&b).count() * 3 >= a.union(&b).count() * 2
    }
}
