use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cause, CoverageCounts, Finding, LedgerEntry, RejectedFinding, RunStatus, Usage};

keywords! {
    pub enum SymbolChange { Added, Modified, Removed }
}

/// A definition that the change touches. A removed one has the path and lines that it had at the merge base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ChangedSymbol {
    pub path: String,
    /// With its enclosing definitions, such as `Cart.total`.
    pub name: String,
    pub kind: String,
    pub change: SymbolChange,
    pub start_line: u32,
    pub end_line: u32,
}

/// All that a review concluded: the same from the command line, the API and a download.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub status: RunStatus,
    pub cause: Option<Cause>,
    /// Markdown from a model: untrusted.
    pub summary: Option<String>,
    /// Every changed file.
    pub files: Vec<LedgerEntry>,
    pub symbols: Vec<ChangedSymbol>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub rejected: Vec<RejectedFinding>,
    pub usage: Usage,
}

impl Report {
    /// The report of a run that has nothing to show but its state.
    pub fn empty(status: RunStatus, cause: Option<Cause>) -> Self {
        Self {
            status,
            cause,
            summary: None,
            files: Vec::new(),
            symbols: Vec::new(),
            findings: Vec::new(),
            rejected: Vec::new(),
            usage: Usage::default(),
        }
    }

    pub fn coverage(&self) -> CoverageCounts {
        CoverageCounts::of(&self.files)
    }
}
