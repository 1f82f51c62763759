//! Which agent session wrote which added line of a pull request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentSessionId, CommitSha, EventAddress};

keywords! {
    /// Why a session belongs to a pull request.
    pub enum LinkBasis {
        /// It made one of its commits.
        Commit,
        Branch,
        /// It wrote some of its lines.
        Content,
        /// A person said so.
        Hand,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LinkedSession {
    pub session: AgentSessionId,
    pub by: Vec<LinkBasis>,
    /// The added lines that it wrote.
    pub lines: u32,
}

/// Added lines that one edit wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AttributedLines {
    pub start_line: u32,
    pub end_line: u32,
    pub session: AgentSessionId,
    /// In the session's timeline.
    pub edit: Option<EventAddress>,
    /// The last one before the edit.
    pub prompt: Option<EventAddress>,
}

/// A changed file that a rule protects, and that no linked session is on record as changing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnrecordedChange {
    pub path: String,
    /// The rule, in words.
    pub rule: String,
}

/// For one head and merge base. Added lines that are not in `files` are not accounted for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Attribution {
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub sessions: Vec<LinkedSession>,
    /// The SHA-256 of each conduct policy that held then. Empty if no session is linked.
    pub policies: Vec<String>,
    /// By path at the head, in the order of their lines.
    pub files: BTreeMap<String, Vec<AttributedLines>>,
    /// The added lines that say something: not blank ones, lone brackets, or those of lock files.
    pub telling_lines: u32,
    pub telling_lines_attributed: u32,
    /// The changed files that add no line, such as deleted ones, and how many of them a session changed.
    pub other_files: u32,
    pub other_files_attributed: u32,
    pub unrecorded: Vec<UnrecordedChange>,
}

impl Attribution {
    pub fn empty(merge_base: CommitSha, head: CommitSha) -> Self {
        let (sessions, policies, files, unrecorded) = Default::default();
        let (telling_lines, telling_lines_attributed, other_files, other_files_attributed) =
            Default::default();
        Self {
            merge_base,
            head,
            sessions,
            policies,
            files,
            telling_lines,
            telling_lines_attributed,
            other_files,
            other_files_attributed,
            unrecorded,
        }
    }

    /// How much of the change the sessions account for. A file without added lines weighs as one line.
    pub fn percent(&self) -> u32 {
        let attributed = u64::from(self.telling_lines_attributed + self.other_files_attributed);
        (attributed * 100).checked_div(u64::from(self.telling_lines + self.other_files)).unwrap_or(0) as u32
    }

    /// Those that overlap these lines of a file at the head.
    pub fn behind(&self, path: &str, start_line: u32, end_line: u32) -> &[AttributedLines] {
        let all = self.files.get(path).map_or(&[][..], Vec::as_slice);
        let later = &all[all.partition_point(|lines| lines.end_line < start_line)..];
        &later[..later.partition_point(|lines| lines.start_line <= end_line)]
    }
}
