//! Reviews a change in seven nodes: Planner, Repository Retriever, Context Resolver, Code Analyst, Risk
//! Reviewer, Verifier and Report Composer.
//!
//! Invariants:
//! - Nothing is written or executed, and no store is known. Values go in; a report and trace events come out.
//! - Every changed file is in the ledger, and what was not checked never looks clean.
//! - All content is read from git objects through one view, which masks secrets.
//! - A finding's lines and quotes come from the commit, never from the model.
//! - The same input and replies give the same requests, byte for byte, so that a journal can replay them.

mod allowance;
mod anchor;
mod batch;
mod conversation;
mod diff;
mod disguise;
mod draft;
mod ledger;
mod nodes;
mod outcome;
mod pipeline;
mod prompt;
mod refute;
mod schema;
mod search;
mod session;
mod text;
mod tools;
mod trace;
mod triage;
mod view;

use std::sync::Arc;

pub use pipeline::review;
use tracegate_domain::{CommitSha, FileChange, TraceEvent};
use tracegate_git::Repository;
use tracegate_index::Snapshot;
pub use view::{displayable_text, is_secret_change};

/// Raise it with each change to the prompts, the tools or the layout of a request.
pub const PROMPT_VERSION: u32 = 1;

/// What people say the change is. All of it is untrusted.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub repository: String,
    pub title: String,
    pub description: String,
}

#[derive(Clone)]
pub struct Input {
    pub subject: Subject,
    pub repository: Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub changes: Vec<FileChange>,
    /// Of the whole commit.
    pub head_index: Arc<Snapshot>,
    /// Of the changed files only.
    pub base_index: Arc<Snapshot>,
}

pub trait Recorder: Send + Sync {
    /// Must not block.
    fn record(&self, event: TraceEvent);
}
