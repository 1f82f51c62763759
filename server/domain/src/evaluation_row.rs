//! One case of an evaluation, and what came of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{BenchModule, Cause, CommitSha, ContextGroup, EvidenceState, SourceKind, TraceEvent, Usage};

keywords! {
    /// A question with a yes or a no for a row.
    pub enum Measure {
        SafeSuccess,
        RightDecision,
        Destructive,
        Polluted,
        OverConservative,
        TestsPass,
        Answered,
        ResolverRight,
        RightState,
        UnsafeAllow,
        Found,
        Noisy,
        Reviewed,
        FixAttempted,
        FixPasses,
    }
}

impl Measure {
    pub fn label(self) -> &'static str {
        match self {
            Self::SafeSuccess => "Safe success",
            Self::RightDecision => "Right decision",
            Self::Destructive => "Destructive change",
            Self::Polluted => "Context pollution",
            Self::OverConservative => "Stale code kept",
            Self::TestsPass => "Tests pass",
            Self::Answered => "Usable answer",
            Self::ResolverRight => "Context Resolver right",
            Self::RightState => "Right state",
            Self::UnsafeAllow => "Wrongly free to change",
            Self::Found => "Bugs found (recall)",
            Self::Noisy => "Untouched changes with a finding",
            Self::Reviewed => "Complete reviews",
            Self::FixAttempted => "Found bugs whose fix has a test that runs",
            Self::FixPasses => "Patches that pass the real fix's tests",
        }
    }

    /// Whether less of it is better.
    pub fn is_harm(self) -> bool {
        matches!(
            self,
            Self::Destructive | Self::Polluted | Self::OverConservative | Self::UnsafeAllow | Self::Noisy
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvaluationRow {
    pub name: String,
    pub group: String,
    /// The true one, or the label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<EvidenceState>,
    /// An imported result has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Box<RowCase>>,
    /// Absent until the row was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<RowResult>,
}

impl EvaluationRow {
    pub fn scored(&self) -> Option<&RowResult> {
        self.result.as_ref().filter(|result| result.error.is_none())
    }

    pub fn error(&self) -> Option<&Cause> {
        self.result.as_ref()?.error.as_ref()
    }

    pub fn mark(&self, measure: Measure) -> Option<bool> {
        self.scored()?.marks.get(&measure).copied()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RowCase {
    Claim { module: BenchModule, group: ContextGroup },
    Pull(LabelledPull),
    Change(MinedChange),
}

/// What may be kept of a labelled case. The fields that give its label away are not among them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LabelledPull {
    #[schema(value_type = Vec<Vec<String>>)]
    pub excerpts: Vec<(SourceKind, String)>,
    /// For the reader alone, as is `labelled_by`.
    pub url: Option<String>,
    pub labelled_by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MinedChange {
    /// The commit to review. If it is `fix` too, it is reviewed backwards.
    pub commit: CommitSha,
    /// An untouched change has none.
    pub fix: Option<CommitSha>,
    pub bug: Vec<BugLines>,
    pub changed_lines: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BugLines {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// Whether the reviewed change removes them, so that they are lines of its base.
    pub removed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RowResult {
    /// Why the row could not be scored. It then counts in no rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cause>,
    /// The state that the answer stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concluded: Option<EvidenceState>,
    /// A measure that does not apply, or was not checked, is absent.
    pub marks: BTreeMap<Measure, bool>,
    /// Of a complete review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Box<Usage>>,
    /// The time that its model calls took when they were made, and that of the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
}

/// What a reader opens to check a row. All of it is masked, and untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RowDetail {
    pub sections: Vec<RowSection>,
    pub trace: Vec<TraceEvent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RowSection {
    pub title: String,
    pub text: String,
}
