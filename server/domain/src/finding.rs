use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::CommitSha;

keywords! {
    /// From the least to the most severe.
    pub enum Severity { Info, Low, Medium, High, Critical }
}

keywords! {
    pub enum FindingSource { Model, Static }
}

keywords! {
    pub enum FindingOrigin {
        /// It cites a line that the change added or removed, or code that depends on one.
        Introduced,
        /// All that it cites was there before, and the change has no known bearing on it.
        Preexisting,
    }
}

keywords! {
    /// Why a finding is folded away until someone asks for it.
    pub enum Fold {
        Style,
        /// It is less severe than the repository's settings ask for.
        BelowFloor,
        /// It is worth knowing, but no defect.
        Note,
    }
}

keywords! {
    pub enum CheckKind {
        /// The quoted code is in the commit.
        Quote,
        /// The index does not contradict the claim.
        Index,
        /// A fresh conversation with the tools could not disprove the claim.
        Refutation,
    }
}

impl CheckKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Quote => "Quote found",
            Self::Index => "Index check",
            Self::Refutation => "Refutation",
        }
    }
}

keywords! {
    /// What fails a check is rejected, so no finding has a failed one.
    pub enum CheckOutcome {
        Passed,
        /// It was tried, and gave no result.
        Inconclusive,
        /// The finding was not put to it.
        NotRun,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FindingCheck {
    pub kind: CheckKind,
    pub outcome: CheckOutcome,
    /// A sentence or two for people, which may hold a model's words: untrusted.
    pub detail: String,
}

impl FindingCheck {
    pub fn new(kind: CheckKind, outcome: CheckOutcome, detail: impl ToString) -> Self {
        Self { kind, outcome, detail: detail.to_string() }
    }
}

/// Whole lines of a file at a commit, with secrets masked. TraceGate reads them; a model never writes them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    pub path: String,
    pub commit: CommitSha,
    pub start_line: u32,
    pub end_line: u32,
    pub quote: String,
}

/// A finding whose quotes were found in the code. Its path and lines are those of its first evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// 16 hex digits, unique in a report. It stays the same through pushes, rebases, renames and rewording.
    pub fingerprint: String,
    pub source: FindingSource,
    /// The kind of fault, such as `correctness` or `security`.
    pub rule: String,
    pub severity: Severity,
    pub title: String,
    /// Markdown from a model: untrusted.
    pub explanation: String,
    pub suggestion: Option<String>,
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// The definition around its lines, such as `Cart.total`.
    pub symbol: Option<String>,
    pub origin: FindingOrigin,
    pub evidence: Vec<Evidence>,
    /// Whether its first evidence is code that the change removed, and so is from the merge base.
    pub quotes_removed_code: bool,
    pub checks: Vec<FindingCheck>,
    pub folded: Option<Fold>,
    /// Whether an earlier run raised it, and this one only found its code again.
    pub carried_over: bool,
    /// The steps of this run's trace that raised and checked it.
    pub steps: Vec<String>,
}

impl Finding {
    /// Stands at its evidence. The review gives it its fingerprint and symbol.
    pub fn new(
        source: FindingSource,
        rule: &str,
        severity: Severity,
        title: &str,
        evidence: Evidence,
    ) -> Self {
        Self {
            fingerprint: String::new(),
            source,
            rule: rule.to_owned(),
            severity,
            title: title.to_owned(),
            explanation: String::new(),
            suggestion: None,
            path: evidence.path.clone(),
            start_line: evidence.start_line,
            end_line: evidence.end_line,
            symbol: None,
            origin: FindingOrigin::Introduced,
            evidence: vec![evidence],
            quotes_removed_code: false,
            checks: Vec::new(),
            folded: None,
            carried_over: false,
            steps: Vec::new(),
        }
    }
}

keywords! {
    pub enum Fate {
        /// It is among this report's findings, under the same fingerprint.
        StillOpen,
        /// Its file was reviewed again, and the defect is gone.
        Fixed,
        /// Its code is gone or has left the change, and no review says whether the defect went with it.
        Outdated,
    }
}

/// What became of a finding of the run before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EarlierFinding {
    /// As that run reported it.
    pub finding: Finding,
    pub fate: Fate,
    /// A sentence or two for people, which may hold a model's words: untrusted.
    pub detail: String,
}

/// A finding that a person has dismissed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DismissedFinding {
    pub finding: Finding,
    pub reason: String,
}

/// The answer to a question about a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    /// Markdown from a model: untrusted.
    pub text: String,
    /// The code that it cites, as the commit has it. Without any, the answer is only the model's word.
    pub citations: Vec<Evidence>,
    /// How many more it gave that are not in the commit.
    pub unfounded_citations: u32,
}

keywords! {
    pub enum Rejection {
        /// The path is no readable file at the head.
        UnknownFile,
        /// The quoted code is not in that file at the head.
        QuoteNotFound,
        /// The quote stands in several places, and nothing says which is meant.
        QuoteAmbiguous,
        /// The repository contradicts the claim.
        Refuted,
        /// Another finding says the same.
        Duplicate,
    }
}

/// What a model claimed and the verifier could not accept. It is kept, but is not a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RejectedFinding {
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
    pub path: String,
    /// As the model gave it, with secrets masked.
    pub quote: String,
    pub reason: Rejection,
    pub detail: String,
    pub steps: Vec<String>,
}
