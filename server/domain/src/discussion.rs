//! What people said around a pull request, as its forge told it. All of its text is untrusted, and none is masked.

use serde::{Deserialize, Serialize};

use crate::{Check, CommitSha, Timestamp};

/// Who said what, when and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub author: String,
    pub by_bot: bool,
    /// By an owner, member or collaborator of the repository.
    pub by_maintainer: bool,
    pub at: Timestamp,
    pub url: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullCommit {
    pub sha: CommitSha,
    pub post: Post,
}

keywords! {
    pub enum ReviewStance { Approved, ChangesRequested, Commented, Dismissed }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullReview {
    pub stance: ReviewStance,
    pub post: Post,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    pub path: String,
    /// None if it is about the whole file, or about a line that a later push changed.
    pub line: Option<u32>,
    pub post: Post,
}

keywords! {
    /// `Done` is an issue closed as completed, or a merged pull request. `Dropped` is closed in any other way.
    pub enum IssueState { Open, Done, Dropped }
}

/// An issue or another pull request of the same repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedIssue {
    pub number: i64,
    pub title: String,
    pub is_pull_request: bool,
    pub state: IssueState,
    pub closed_at: Option<Timestamp>,
    pub post: Post,
    pub comments: Vec<Post>,
}

keywords! {
    pub enum DiscussionPart { Commits, Comments, Reviews, LineComments, Issues, Checks }
}

/// A part that is absent or incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiscussionGap {
    pub part: DiscussionPart,
    /// A whole sentence.
    pub reason: String,
}

/// Posts are in the order of their writing. An empty list means "none" only if `gaps` does not name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discussion {
    pub commits: Vec<PullCommit>,
    pub comments: Vec<Post>,
    pub reviews: Vec<PullReview>,
    pub line_comments: Vec<LineComment>,
    pub issues: Vec<LinkedIssue>,
    pub checks: Vec<Check>,
    pub gaps: Vec<DiscussionGap>,
}

impl Discussion {
    /// Stands for a discussion of which nothing could be read, such as that of a local range of commits.
    pub fn unavailable(reason: &str) -> Self {
        let gap = |&part| DiscussionGap { part, reason: reason.to_owned() };
        Self { gaps: DiscussionPart::ALL.iter().map(gap).collect(), ..Self::default() }
    }

    /// Why `part` is absent or incomplete. Nothing, if it is whole.
    pub fn gaps_in(&self, part: DiscussionPart) -> impl Iterator<Item = &str> {
        self.gaps.iter().filter(move |gap| gap.part == part).map(|gap| gap.reason.as_str())
    }
}
