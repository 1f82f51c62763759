//! What ties a run to the one before: which files it need not read again, and what became of the findings.

mod fate;
mod follow;
mod identity;
pub mod memo;

use std::collections::{HashMap, HashSet};

use tracegate_domain::{
    CheckKind, CheckOutcome, CoverageReason, DismissedFinding, Finding, FindingCheck, FindingSource,
    LedgerEntry,
};

pub use self::fate::fates;
use self::follow::{Followed, follow};
pub use self::identity::{Traits, meet};
use crate::view::{Side, View};

/// The findings of a run, each with its fingerprint.
#[derive(Default)]
pub struct Tracked {
    /// Those just raised, and the earlier ones whose code is still there.
    pub open: Vec<Finding>,
    pub dismissed: Vec<DismissedFinding>,
}

/// A finding of an earlier run.
struct Known<'a> {
    old: &'a Finding,
    followed: Option<Followed>,
    /// The reason for its dismissal.
    dismissal: Option<&'a str>,
}

impl Known<'_> {
    fn latest(&self) -> &Finding {
        self.followed.as_ref().map_or(self.old, |followed| &followed.finding)
    }
}

/// The ledger by path, and by old path where no other file has taken that.
struct Files<'a>(HashMap<&'a str, &'a LedgerEntry>);

impl<'a> Files<'a> {
    fn of(ledger: &'a [LedgerEntry]) -> Self {
        let old = ledger.iter().filter_map(|file| Some((file.old_path.as_deref()?, file)));
        Self(old.chain(ledger.iter().map(|file| (file.path.as_str(), file))).collect())
    }

    fn cited_by(&self, finding: &Finding) -> Vec<&'a LedgerEntry> {
        finding.evidence.iter().filter_map(|evidence| self.0.get(evidence.path.as_str()).copied()).collect()
    }
}

/// Gives what was `raised`, by a model or by a static check, its identity, and adds what earlier runs left open.
pub fn track(view: &View, ledger: &[LedgerEntry], mut raised: Vec<Finding>) -> Tracked {
    for finding in &mut raised {
        let Some(own) = finding.evidence.first() else { continue };
        finding.quotes_removed_code = view.side_of(own) == Side::Base;
        finding.symbol = finding.symbol.take().or_else(|| view.symbol_around(own));
    }
    let known = known(view, ledger);
    let matches = matches(&raised, &known);
    let mut taken: HashSet<String> = known.iter().map(|known| known.old.fingerprint.clone()).collect();
    let mut again: Vec<Option<Finding>> = vec![None; known.len()];
    let mut tracked = Tracked::default();
    for (finding, matched) in raised.into_iter().zip(matches) {
        match matched {
            Some(at) => {
                again[at] = Some(Finding { fingerprint: known[at].old.fingerprint.clone(), ..finding })
            }
            None => tracked
                .open
                .push(Finding { fingerprint: identity::fingerprint(&finding, &mut taken), ..finding }),
        }
    }

    let files = Files::of(ledger);
    let before = Files::of(view.earlier().map_or(&[], |report| &report.files));
    let is_any_edited = ledger.iter().any(|file| file.reason.is_none() && !file.carried_over);
    for (Known { old, followed, dismissal }, again) in known.into_iter().zip(again) {
        if let Some(reason) = dismissal {
            let finding = followed.map(|followed| followed.finding).or(again);
            tracked
                .dismissed
                .extend(finding.map(|finding| DismissedFinding { finding, reason: reason.to_owned() }));
        } else if let Some(finding) = again {
            tracked.open.push(finding);
        } else if let Some(Followed { mut finding, is_intact }) = followed {
            // That an analyst is silent this time does not show that the defect is gone.
            let cited = files.cited_by(&finding);
            let has_left = cited.iter().all(|file| file.reason == Some(CoverageReason::Ignored))
                && !before.cited_by(old).is_empty();
            let is_undisturbed = is_intact
                && cited.iter().all(|file| file.carried_over)
                && !(cited.is_empty() && is_any_edited);
            if !is_undisturbed {
                let detail = "The code around it may have changed since it was last put to one.";
                set_check(
                    &mut finding,
                    FindingCheck::new(CheckKind::Refutation, CheckOutcome::NotRun, detail),
                );
            }
            tracked.open.extend((!has_left).then_some(finding));
        }
    }
    tracked
}

pub fn set_check(finding: &mut Finding, check: FindingCheck) {
    finding.checks.retain(|other| other.kind != check.kind);
    finding.checks.push(check);
}

fn known<'a>(view: &'a View, ledger: &[LedgerEntry]) -> Vec<Known<'a>> {
    let dismissed = view.input.background.dismissed.iter().map(|it| (&it.finding, Some(it.reason.as_str())));
    // The run before also lists what was dismissed then, and may have been reopened since.
    let open = view.earlier().into_iter().flat_map(|report| {
        report.findings.iter().chain(report.dismissed.iter().map(|dismissed| &dismissed.finding))
    });
    let newest: HashMap<&str, &Finding> = open.clone().map(|it| (it.fingerprint.as_str(), it)).collect();
    let mut seen = HashSet::new();
    let all = dismissed.chain(open.map(|finding| (finding, None)));
    all.filter(|(finding, _)| seen.insert(&finding.fingerprint))
        .map(|(finding, dismissal)| {
            let old = newest.get(finding.fingerprint.as_str()).copied().unwrap_or(finding);
            // A static finding is raised anew in every run, for as long as it holds.
            let followed = (old.source == FindingSource::Model).then(|| follow(view, ledger, old)).flatten();
            Known { old, followed, dismissal }
        })
        .collect()
}

/// For each raised finding, the known one that it continues. The surest pairs are taken first.
fn matches(raised: &[Finding], known: &[Known]) -> Vec<Option<usize>> {
    let new: Vec<_> = raised.iter().map(Traits::of).collect();
    let old: Vec<_> = known.iter().map(|known| Traits::of(known.latest())).collect();
    let mut pairs = Vec::new();
    for (at, (traits, known)) in old.iter().zip(known).enumerate() {
        let scores = new.iter().map(|new| {
            let is_beyond_dismissal = known.dismissal.is_some() && new.outgrows(traits);
            new.continues(traits, known.followed.is_some()).filter(|_| !is_beyond_dismissal)
        });
        pairs.extend(scores.enumerate().filter_map(|(position, score)| Some((score?, position, at))));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut matches, mut is_taken) = (vec![None; raised.len()], vec![false; known.len()]);
    for (_, position, at) in pairs {
        // A dismissal holds however often its finding is repeated.
        let is_free =
            !is_taken[at] || known[at].dismissal.is_some() && new[position].is_worded_alike(&old[at]);
        if matches[position].is_none() && is_free {
            (matches[position], is_taken[at]) = (Some(at), true);
        }
    }
    matches
}
