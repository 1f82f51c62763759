//! The changed files with what a review said of them, arranged so that one file is found at once.

use std::collections::HashMap;

use serde::Serialize;
use tracegate_domain::{
    ChangedSymbol, CommitSha, Evidence, FileChange, Finding, LedgerEntry, Report, Severity, SymbolChange,
    keywords,
};
use utoipa::ToSchema;

keywords! {
    pub enum DiffSide {
        /// The merge base.
        Base,
        Head,
    }
}

/// Lines of a file on one side of a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Spot {
    /// For a changed file, the path under which the diff has it.
    pub path: String,
    pub side: DiffSide,
    /// The first and the last. Absent for a whole file.
    pub lines: Option<[u32; 2]>,
    /// Whether the file is a changed one.
    pub in_diff: bool,
}

/// A quotation by a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Citation {
    /// A position in the report's findings.
    pub finding: usize,
    /// Whether the finding stands here. Its other quotations are evidence for it.
    pub is_own_place: bool,
    pub spot: Spot,
}

pub struct ChangeSet {
    /// Sorted by path. A file's position here is its position everywhere.
    pub files: Vec<FileChange>,
    pub report: Report,
    merge_base: Option<CommitSha>,
    by_old_path: HashMap<String, usize>,
    /// For each file, positions in the report's symbols.
    symbols: Vec<Vec<usize>>,
    citations: HashMap<String, Vec<Citation>>,
}

impl ChangeSet {
    pub fn new(mut files: Vec<FileChange>, mut report: Report, merge_base: Option<CommitSha>) -> Self {
        files.sort_by(|a, b| a.path().cmp(b.path()));
        report.files.sort_by(|a, b| a.path.cmp(&b.path));
        let old_paths = files.iter().zip(0..).filter_map(|(file, at)| Some((file.old.clone()?.path, at)));
        let (by_old_path, symbols) = (old_paths.collect(), vec![Vec::new(); files.len()]);
        let mut set = Self { files, report, merge_base, by_old_path, symbols, citations: HashMap::new() };

        for (at, symbol) in set.report.symbols.iter().enumerate() {
            if let Some(file) = set.position_on(side_of(symbol), &symbol.path) {
                set.symbols[file].push(at);
            }
        }
        for (at, finding) in set.report.findings.iter().enumerate() {
            let others = finding.evidence.iter().skip(1).map(|evidence| (false, set.spot_of(evidence)));
            let spots: Vec<_> = [(true, set.place_of(finding))].into_iter().chain(others).collect();
            for (is_own_place, spot) in spots {
                let cited = set.citations.entry(spot.path.clone()).or_default();
                cited.push(Citation { finding: at, is_own_place, spot });
            }
        }
        set
    }

    /// Of the file that the diff has under `path`.
    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path().cmp(path)).ok()
    }

    /// Of the file that has `path` on that side.
    pub(super) fn position_on(&self, side: DiffSide, path: &str) -> Option<usize> {
        match side {
            DiffSide::Base => self.by_old_path.get(path).copied(),
            DiffSide::Head => self.position(path),
        }
    }

    pub fn entry(&self, path: &str) -> Option<&LedgerEntry> {
        let ledger = &self.report.files;
        ledger.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &ledger[at])
    }

    pub fn citations(&self, path: &str) -> &[Citation] {
        self.citations.get(path).map_or(&[], Vec::as_slice)
    }

    /// The findings that stand in a file and are not folded away, the most severe first.
    pub fn findings_in(&self, path: &str) -> impl Iterator<Item = (&Citation, &Finding)> {
        let own = self.citations(path).iter().filter(|citation| citation.is_own_place);
        let findings = own.map(|citation| (citation, &self.report.findings[citation.finding]));
        findings.filter(|(_, finding)| finding.folded.is_none())
    }

    pub fn worst_in(&self, path: &str) -> Option<Severity> {
        self.findings_in(path).map(|(_, finding)| finding.severity).max()
    }

    pub(super) fn reported_symbols(&self, file: usize) -> impl Iterator<Item = &ChangedSymbol> {
        self.symbols[file].iter().map(|at| &self.report.symbols[*at])
    }

    /// `path` is the file's on that side. A file outside the change is the same on both, and counts as the head's.
    pub(super) fn spot(&self, side: DiffSide, path: &str, lines: Option<[u32; 2]>) -> Spot {
        match self.position_on(side, path) {
            Some(file) => Spot { path: self.files[file].path().to_owned(), side, lines, in_diff: true },
            None => Spot { path: path.to_owned(), side: DiffSide::Head, lines, in_diff: false },
        }
    }

    pub(super) fn spot_of(&self, evidence: &Evidence) -> Spot {
        let side = if Some(evidence.commit) == self.merge_base { DiffSide::Base } else { DiffSide::Head };
        self.spot(side, &evidence.path, Some([evidence.start_line, evidence.end_line]))
    }

    pub fn place_of(&self, finding: &Finding) -> Spot {
        match finding.evidence.first() {
            Some(evidence) => self.spot_of(evidence),
            None => self.spot(DiffSide::Head, &finding.path, Some([finding.start_line, finding.end_line])),
        }
    }
}

pub(super) fn side_of(symbol: &ChangedSymbol) -> DiffSide {
    if symbol.change == SymbolChange::Removed { DiffSide::Base } else { DiffSide::Head }
}
