use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ChangeKind, FileChange};

keywords! {
    /// `pending` occurs only while a run goes on.
    pub enum Coverage { Pending, Reviewed, Skipped, Failed }
}

keywords! {
    /// Why a file was skipped, or failed.
    pub enum CoverageReason {
        Binary,
        Submodule,
        Symlink,
        SecretFile,
        Lockfile,
        Minified,
        /// The repository's settings leave the path out.
        Ignored,
        TooLarge,
        NoModel,
        Budget,
        ModelError,
        /// Git could not read it.
        Unreadable,
        Interrupted,
    }
}

impl CoverageReason {
    /// Whether a rule leaves such files out of every review. Any other reason makes a review incomplete.
    pub fn is_by_rule(self) -> bool {
        matches!(
            self,
            Self::Binary
                | Self::Submodule
                | Self::Symlink
                | Self::SecretFile
                | Self::Lockfile
                | Self::Minified
                | Self::Ignored
        )
    }
}

/// What became of one changed file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LedgerEntry {
    pub path: String,
    pub old_path: Option<String>,
    pub change: ChangeKind,
    pub additions: u32,
    pub deletions: u32,
    pub coverage: Coverage,
    pub reason: Option<CoverageReason>,
    /// A sentence for people: the cause of a failure, a mode change, the target of a link.
    pub detail: Option<String>,
    /// Whether an earlier run reviewed it, and neither it nor what it depends on has changed since.
    pub carried_over: bool,
}

impl LedgerEntry {
    /// A sentence of `detail`.
    pub const UNPARSED: &str =
        "It did not parse, so the static checks looked at neither its callers nor its tests.";

    pub fn is_unparsed(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.contains(Self::UNPARSED))
    }

    pub fn pending(change: &FileChange) -> Self {
        Self {
            old_path: change.renamed_from().map(str::to_owned),
            additions: change.additions(),
            deletions: change.deletions(),
            ..Self::of_path(change.path(), change.kind)
        }
    }

    /// A pending entry for a file whose lines are not known.
    pub fn of_path(path: &str, change: ChangeKind) -> Self {
        Self {
            path: path.to_owned(),
            old_path: None,
            change,
            additions: 0,
            deletions: 0,
            coverage: Coverage::Pending,
            reason: None,
            detail: None,
            carried_over: false,
        }
    }

    /// Whether the file should have been reviewed and was not.
    pub fn is_gap(&self) -> bool {
        match self.coverage {
            Coverage::Reviewed => false,
            Coverage::Skipped => !self.reason.is_some_and(CoverageReason::is_by_rule),
            Coverage::Pending | Coverage::Failed => true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CoverageCounts {
    pub pending: u32,
    pub reviewed: u32,
    pub skipped: u32,
    pub failed: u32,
}

impl CoverageCounts {
    pub fn of<'a>(ledger: impl IntoIterator<Item = &'a LedgerEntry>) -> Self {
        let mut counts = Self::default();
        for entry in ledger {
            match entry.coverage {
                Coverage::Pending => counts.pending += 1,
                Coverage::Reviewed => counts.reviewed += 1,
                Coverage::Skipped => counts.skipped += 1,
                Coverage::Failed => counts.failed += 1,
            }
        }
        counts
    }

    pub fn total(&self) -> u32 {
        self.pending + self.reviewed + self.skipped + self.failed
    }
}
