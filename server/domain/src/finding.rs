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
    pub evidence: Vec<Evidence>,
    /// The steps of the trace that raised and checked it.
    pub steps: Vec<String>,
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
