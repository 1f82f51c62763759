use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cause, Evidence, LedgerEntry, RunStatus, Usage};

keywords! {
    /// In order: two steps of preparation, then the seven review nodes.
    pub enum Node {
        Fetch,
        Index,
        Planner,
        RepositoryRetriever,
        ContextResolver,
        CodeAnalyst,
        RiskReviewer,
        Verifier,
        ReportComposer,
    }
}

impl Node {
    pub fn label(self) -> &'static str {
        match self {
            Self::Fetch => "Fetch",
            Self::Index => "Index",
            Self::Planner => "Planner",
            Self::RepositoryRetriever => "Repository Retriever",
            Self::ContextResolver => "Context Resolver",
            Self::CodeAnalyst => "Code Analyst",
            Self::RiskReviewer => "Risk Reviewer",
            Self::Verifier => "Verifier",
            Self::ReportComposer => "Report Composer",
        }
    }
}

keywords! {
    pub enum StepOutcome { Done, Skipped, Failed }
}

/// One entry of a run's event log. All text is already masked.
///
/// A `step` is a key that is unique in its run and safe in a URL, such as `planner` or `code_analyst-3`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TraceEvent {
    /// After each change to `running`, the steps start again from the first.
    Status {
        status: RunStatus,
        cause: Option<Cause>,
    },
    StepStarted {
        step: String,
        node: Node,
        title: String,
    },
    /// How far a long step has come.
    StepProgress {
        step: String,
        summary: String,
    },
    StepEnded {
        step: String,
        outcome: StepOutcome,
        summary: String,
    },
    /// `replayed` marks a reply that came from the journal, and so cost nothing again.
    ModelCall {
        step: String,
        usage: Usage,
        duration_ms: u64,
        replayed: bool,
        reply: String,
    },
    ToolCall {
        step: String,
        tool: String,
        arguments: String,
        ok: bool,
        output: String,
        duration_ms: u64,
    },
    Evidence {
        step: String,
        why: String,
        evidence: Evidence,
    },
    /// The newest word on these files.
    Ledger {
        entries: Vec<LedgerEntry>,
    },
}
