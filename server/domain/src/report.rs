use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Advisory, Cause, CoverageCounts, DismissedFinding, EarlierFinding, Finding, LedgerEntry, RejectedFinding,
    RunStatus, Usage,
};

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

/// What one review leaves for the next, so that it can pass over what has not changed. Only a review reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memo(pub String);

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
    /// What became of each finding of the run before, unless it was dismissed.
    pub earlier: Vec<EarlierFinding>,
    /// Dismissed findings that still apply, as they stand at this head. They are not among the findings.
    pub dismissed: Vec<DismissedFinding>,
    /// The claims about the touched code, and what follows from them. None if the run did not get that far.
    pub advisory: Option<Advisory>,
    pub usage: Usage,
    /// No part of the report's JSON: it is kept beside it.
    #[serde(skip)]
    pub memo: Memo,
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
            earlier: Vec::new(),
            dismissed: Vec::new(),
            advisory: None,
            usage: Usage::default(),
            memo: Memo::default(),
        }
    }

    pub fn coverage(&self) -> CoverageCounts {
        CoverageCounts::of(&self.files)
    }
}
