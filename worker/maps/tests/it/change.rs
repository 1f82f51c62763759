//! Builds a change from the files before and after it.

use std::collections::BTreeMap;

use tracegate_domain::{
    BlobId, ChangeKind, CommitSha, Content, Edit, Evidence, FileChange, FileMode, FileVersion, Finding,
    FindingSource, Report, RunStatus, Severity,
};
use tracegate_index::{Language, Snapshot};
use tracegate_maps::{ChangeSet, IndexedChange};

use crate::support::snapshot;

pub const BASE: CommitSha = CommitSha([1; 20]);
pub const HEAD: CommitSha = CommitSha([2; 20]);

pub struct Change {
    pub set: ChangeSet,
    pub base: Snapshot,
    pub head: Snapshot,
}

impl Change {
    /// `edits` has the new text of each changed file. An empty one deletes it.
    pub fn new(before: &[(&str, &str)], edits: &[(&str, &str)], findings: Vec<Finding>) -> Self {
        let before: BTreeMap<_, _> = before.iter().copied().collect();
        let mut after = before.clone();
        after.extend(edits.iter().copied());
        after.retain(|_, text| !text.is_empty());
        let files =
            edits.iter().map(|(path, _)| file(path, before.get(path).copied(), after.get(path).copied()));
        let index = |files: &BTreeMap<&str, &str>| {
            snapshot(&files.iter().filter(|(path, _)| Language::of_path(path).is_some()).collect::<Vec<_>>())
        };
        let report = Report { findings, ..Report::empty(RunStatus::Complete, None) };
        Self {
            set: ChangeSet::new(files.collect(), report, Some(BASE)),
            base: index(&before),
            head: index(&after),
        }
    }

    pub fn indexed(&self) -> IndexedChange<'_> {
        IndexedChange::new(&self.set, Some(&self.base), Some(&self.head))
    }
}

/// One edit, between the lines that both versions start and end with.
fn file(path: &str, old: Option<&str>, new: Option<&str>) -> FileChange {
    let [left, right] = [old, new].map(|text| text.unwrap_or_default().lines().collect::<Vec<_>>());
    let start = left.iter().zip(&right).take_while(|(a, b)| a == b).count();
    let end = left[start..].iter().rev().zip(right[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [removed, added] = [&left, &right].map(|lines| (lines.len() - start - end) as u32);
    let version = |_| FileVersion { path: path.into(), blob: BlobId([0; 20]), mode: FileMode::Regular };
    FileChange {
        kind: if old.is_none() {
            ChangeKind::Added
        } else {
            new.map_or(ChangeKind::Deleted, |_| ChangeKind::Modified)
        },
        old: old.map(version),
        new: new.map(version),
        content: Content::Text,
        edits: vec![Edit { old_start: start as u32 + 1, removed, new_start: start as u32 + 1, added }],
    }
}

/// Stands at the first of the lines, and cites them all.
pub fn finding(title: &str, severity: Severity, lines: &[(&str, u32)]) -> Finding {
    let quote = |&(path, line): &(&str, u32)| Evidence {
        path: path.into(),
        commit: HEAD,
        start_line: line,
        end_line: line,
        quote: "quoted".into(),
    };
    let finding = Finding::new(FindingSource::Model, "correctness", severity, title, quote(&lines[0]));
    Finding { evidence: lines.iter().map(quote).collect(), ..finding }
}

pub const SHOP: &[(&str, &str)] = &[
    ("tax.py", "def rate():\n    return 20\n\n\ndef legacy():\n    return 19\n"),
    ("cart.py", "from tax import rate\n\n\ndef total(items):\n    return sum(items) * rate()\n"),
    ("api.py", "from cart import total\n\n\ndef show():\n    return total([])\n"),
    ("report.py", "from tax import legacy\n\n\ndef yearly():\n    return legacy()\n"),
    ("test_cart.py", "from cart import total\n\n\ndef test_total():\n    assert total([]) == 0\n"),
];
/// Changes `rate`, and removes `legacy`.
pub const NEW_TAX: (&str, &str) = ("tax.py", "def rate():\n    return 21\n");
