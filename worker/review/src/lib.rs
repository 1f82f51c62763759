//! Reviews a change in seven nodes: Planner, Repository Retriever, Context Resolver, Code Analyst, Risk
//! Reviewer, Verifier and Report Composer.
//!
//! Invariants:
//! - Nothing is written or executed, and no store is known. Values go in; a report and trace events come out.
//! - Every changed file is in the ledger, and what was not checked never looks clean.
//! - All content is read from git objects through one view, which masks secrets. Only the static
//!   checks see past it, and they give back masked text.
//! - A finding's lines and quotes come from the commit, never from the model.
//! - No text of the change sets anything. Settings come from the default branch, and switches from the caller.
//! - An earlier finding is never dropped in silence, and is fixed only if its file was reviewed again.
//! - The same input and replies give the same requests, byte for byte, so that a journal can replay them.

mod admission;
mod advisor;
mod allowance;
mod anchor;
mod ask;
mod batch;
mod bindings;
mod briefing;
mod case;
mod consult;
mod continuity;
mod conversation;
mod diff;
mod disguise;
mod draft;
mod facts;
mod ledger;
mod nodes;
mod outages;
mod outcome;
mod overlap;
mod pipeline;
mod prompt;
mod refutation;
mod related;
mod schema;
mod search;
mod session;
mod settings;
mod static_checks;
mod text;
mod ties;
mod tools;
mod trace;
mod triage;
mod view;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use advisor::{advise, advise_on};
pub use ask::{MAX_QUESTION_BYTES, Question, ask};
pub use consult::{Consultation, Note, consult, inquire};
pub use facts::read_facts;
pub use pipeline::review;
use serde::{Deserialize, Serialize};
pub use static_checks::check_statically;
pub use tools::tools;
pub use trace::Collector;
use tracegate_domain::{CommitSha, Discussion, DismissedFinding, FileChange, Memo, Report, TraceEvent};
use tracegate_git::Repository;
use tracegate_index::Snapshot;
pub use view::is_secret_change;

/// Raise it with each change to the prompts, the tools or the layout of a request.
pub const PROMPT_VERSION: u32 = 2;

/// What people say the change is. All of it is untrusted.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub repository: String,
    pub title: String,
    pub description: String,
    pub discussion: Discussion,
}

/// What the pull request's last finished run left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    pub report: Report,
    pub memo: Memo,
}

/// What earlier runs and people have settled. A resumed run replays its journal only if this is the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Background {
    /// With an empty memo, its findings are followed, but every file is reviewed again.
    pub earlier: Option<Earlier>,
    /// All of this pull request, from any run.
    pub dismissed: Vec<DismissedFinding>,
    /// What maintainers have accepted as true of the repository, the newest first.
    pub memories: Vec<String>,
    /// The names of the tools that administrators switched off.
    pub disabled_tools: BTreeSet<String>,
    /// For an evaluation: the analysts get no callers, callees or tests.
    #[serde(skip)]
    pub without_graph: bool,
    /// For an evaluation.
    #[serde(skip)]
    pub without_refutation: bool,
}

#[derive(Clone)]
pub struct Input {
    pub subject: Subject,
    pub background: Background,
    /// The default branch's commit. Settings and instructions are read there, so a change cannot loosen them.
    pub default_head: Option<CommitSha>,
    pub repository: Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub changes: Vec<FileChange>,
    pub head_index: Arc<Snapshot>,
    pub base_index: Arc<Snapshot>,
}

pub trait Recorder: Send + Sync {
    /// Must not block.
    fn record(&self, event: TraceEvent);
}
