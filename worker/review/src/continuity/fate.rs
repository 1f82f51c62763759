//! What became of each finding of the run before. Only a review of its file can call one fixed.

use std::collections::{HashMap, HashSet};

use tracegate_domain::{Content, Coverage, EarlierFinding, Fate, Finding, FindingSource, LedgerEntry};

use super::Files;
use crate::refutation::Disproof;
use crate::view::{Side, View};

/// `disproved` is by fingerprint.
pub fn fates(
    view: &View,
    ledger: &[LedgerEntry],
    open: &[Finding],
    disproved: &HashMap<String, Disproof>,
    has_statics: bool,
) -> Vec<EarlierFinding> {
    let Some(earlier) = view.earlier() else { return Vec::new() };
    let files = Files::of(ledger);
    let open: HashMap<&str, &Finding> = open.iter().map(|it| (it.fingerprint.as_str(), it)).collect();
    let dismissed: HashSet<&str> =
        view.input.background.dismissed.iter().map(|it| it.finding.fingerprint.as_str()).collect();

    let fate_of = |old: &Finding| {
        let refutation = disproved.get(&old.fingerprint);
        let file = files.0.get(refutation.map_or(&old.path, |disproof| &disproof.path).as_str());
        let was_reviewed = file.is_some_and(|file| file.coverage == Coverage::Reviewed && !file.carried_over);
        let is_same_head = old.evidence.iter().any(|evidence| evidence.commit == view.input.head);
        let (fate, detail) = match (open.get(old.fingerprint.as_str()), refutation) {
            (Some(now), _) if now.carried_over => (Fate::StillOpen, "Its code is still there."),
            (Some(_), _) => (Fate::StillOpen, "It was found again."),
            (None, Some(it)) if it.cites_added_code && was_reviewed && !is_same_head => {
                (Fate::Fixed, &*it.detail)
            }
            (None, Some(it)) => (Fate::Outdated, &*it.detail),
            (None, None) if old.source == FindingSource::Static && !(has_statics && is_parsed(view, old)) => {
                (Fate::Outdated, "The static checks could not read its code this time.")
            }
            // Static checks read the whole change in every run.
            (None, None) if old.source == FindingSource::Static && !is_same_head => {
                (Fate::Fixed, "The static checks no longer find it.")
            }
            (None, None) if was_reviewed && !is_same_head => {
                (Fate::Fixed, "Its code is gone, and a new review of the file did not raise it again.")
            }
            (None, None) if file.is_none() => (Fate::Outdated, "Its code is no longer part of the change."),
            (None, None) => {
                (Fate::Outdated, "It no longer applies, but no new review shows that it is fixed.")
            }
        };
        EarlierFinding { finding: old.clone(), fate, detail: detail.to_owned() }
    };
    earlier.findings.iter().filter(|old| !dismissed.contains(old.fingerprint.as_str())).map(fate_of).collect()
}

/// A syntax error hides a file from the static checks, and so does its size or a NUL byte.
fn is_parsed(view: &View, finding: &Finding) -> bool {
    let mut facts = finding.evidence.iter().filter_map(|cited| view.facts(Side::Head, &cited.path));
    let is_hidden =
        view.change(&finding.path).is_some_and(|it| it.new.is_some() && it.content != Content::Text);
    facts.all(|facts| !facts.has_syntax_errors && facts.skipped.is_none()) && !is_hidden
}
