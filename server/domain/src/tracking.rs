//! A finding over the life of its pull request: what reviews make of it, and what people decide.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    DismissedFinding, Fate, Finding, FindingSource, Memo, Report, Role, RunStatus, Timestamp, UserId,
};

/// A reason may become a memory as it is.
pub const MAX_REASON_CHARACTERS: usize = 500;
/// In any script, this fits the 4,000 bytes that a review takes.
pub const MAX_QUESTION_CHARACTERS: usize = 1_000;

keywords! {
    /// What reviews say of a finding. What people say is its decision.
    pub enum FindingState {
        Open,
        /// A review looked again, and the defect is gone.
        Fixed,
        /// Its code is gone or has left the change, and no review says whether the defect went with it.
        Outdated,
    }
}

keywords! {
    pub enum DecisionKind {
        /// It is real. It stays open, and counts, until it is fixed.
        Accepted,
        /// It no longer counts, and is not raised again.
        Dismissed,
    }
}

/// A person, with the role that they had when they acted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Actor {
    /// Absent for someone with no account here, who wrote a command on the forge.
    pub id: Option<UserId>,
    pub login: String,
    /// Theirs on the repository's forge, if it is known.
    pub forge_login: Option<String>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub kind: DecisionKind,
    /// A dismissal always has one.
    pub reason: Option<String>,
    pub by: Actor,
    pub at: Timestamp,
}

impl Decision {
    /// The reason, if this is a dismissal.
    pub fn dismissal(&self) -> Option<&str> {
        (self.kind == DecisionKind::Dismissed).then(|| self.reason.as_deref().unwrap_or_default())
    }
}

impl Report {
    /// The findings that apply at its head, the dismissed ones too.
    pub fn standing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(self.dismissed.iter().map(|dismissed| &dismissed.finding))
    }

    /// Whether this run saw enough to say that `finding` no longer stands. `guarded` are the fingerprints of what
    /// its model has no authority over.
    pub fn may_close(&self, finding: &Finding, guarded: &HashSet<String>) -> bool {
        match self.status {
            _ if guarded.contains(&finding.fingerprint) => false,
            RunStatus::Complete => true,
            RunStatus::NoModel => finding.source == FindingSource::Static,
            _ => false,
        }
    }

    /// Takes back what the run had no right to conclude. Its memo goes too, or the next review would pass
    /// over the very files that it must judge.
    pub fn withhold_fates(&mut self, guarded: &HashSet<String>) {
        let (kept, withheld): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.earlier).into_iter().partition(|earlier| {
                earlier.fate == Fate::StillOpen || self.may_close(&earlier.finding, guarded)
            });
        self.earlier = kept;
        if !withheld.is_empty() || !guarded.is_empty() {
            self.memo = Memo::default();
        }
    }

    /// Whether the next review is better off building on this one than on the one before.
    pub fn is_worth_building_on(&self) -> bool {
        matches!(self.status, RunStatus::Complete | RunStatus::Partial) && !self.memo.0.is_empty()
    }

    /// Sorts the findings into those that count and those that are dismissed, given each dismissal's reason
    /// by its fingerprint.
    pub fn apply_dismissals(&mut self, reasons: &HashMap<&str, &str>) {
        let dismissed = std::mem::take(&mut self.dismissed).into_iter().map(|dismissed| dismissed.finding);
        for finding in std::mem::take(&mut self.findings).into_iter().chain(dismissed) {
            match reasons.get(finding.fingerprint.as_str()) {
                Some(&reason) => self.dismissed.push(DismissedFinding { finding, reason: reason.to_owned() }),
                None => self.findings.push(finding),
            }
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    }

    /// The report to hand to the next review: this one, with all that is `open` by now among its findings.
    pub fn with_open(mut self, open: impl IntoIterator<Item = Finding>) -> Self {
        let known: HashSet<_> = self.findings.iter().map(|finding| finding.fingerprint.clone()).collect();
        self.findings.extend(open.into_iter().filter(|finding| !known.contains(&finding.fingerprint)));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CommitSha, EarlierFinding, Evidence, Severity};

    fn finding(fingerprint: &str, source: FindingSource, severity: Severity) -> Finding {
        let (path, commit, quote) = ("a.py".into(), CommitSha([1; 20]), "x".into());
        let evidence = Evidence { path, commit, start_line: 1, end_line: 1, quote };
        Finding {
            fingerprint: fingerprint.into(),
            ..Finding::new(source, "rule", severity, "Title", evidence)
        }
    }

    #[test]
    fn only_a_run_that_did_all_of_its_kind_of_work_closes_a_finding() {
        let mut closed = Vec::new();
        for (&status, &source) in
            RunStatus::ALL.iter().flat_map(|status| FindingSource::ALL.iter().map(move |kind| (status, kind)))
        {
            let finding = finding("a", source, Severity::High);
            let earlier = vec![EarlierFinding { finding, fate: Fate::Fixed, detail: String::new() }];
            let mut report = Report { earlier, memo: Memo("seen".into()), ..Report::empty(status, None) };
            let mut guarded = report.clone();
            guarded.withhold_fates(&HashSet::from(["a".to_owned()]));
            assert!(guarded.earlier.is_empty() && guarded.memo.0.is_empty());
            report.withhold_fates(&HashSet::new());
            assert_eq!(report.earlier.is_empty(), report.memo.0.is_empty());
            closed.extend(report.earlier.first().map(|_| format!("{status} {source}")));
        }
        assert_eq!(closed, ["complete model", "complete static", "no_model static"]);
    }

    #[test]
    fn undoing_a_dismissal_gives_the_report_back() {
        let findings = [("a", Severity::High), ("b", Severity::Low)]
            .map(|(fingerprint, severity)| finding(fingerprint, FindingSource::Model, severity));
        let before = Report { findings: findings.into(), ..Report::empty(RunStatus::Complete, None) };
        let mut report = before.clone();
        report.apply_dismissals(&HashMap::from([("a", "On purpose."), ("gone", "Old.")]));
        assert_eq!((report.findings.len(), report.dismissed[0].reason.as_str()), (1, "On purpose."));
        report.apply_dismissals(&HashMap::new());
        assert_eq!(report, before);
    }
}
