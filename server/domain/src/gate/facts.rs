//! What a gate is worked out from.

use super::GateRules;
use crate::{
    Actor, AgentSessionId, Attribution, Cause, CommitSha, Finding, FindingId, PullRequest, Role, RunStatus,
    Tally,
};

/// A run at the pull request's present head and merge base.
pub struct GateReview<'a> {
    pub url: String,
    pub status: RunStatus,
    pub cause: Option<&'a Cause>,
    pub tally: Tally,
    /// Whether a person's own model made it, which the maintainers did not choose.
    pub is_private: bool,
}

/// One that is open, or that a review closed without calling it fixed.
pub struct GateFinding<'a> {
    pub id: FindingId,
    pub url: String,
    pub finding: &'a Finding,
    pub dismissed_by: Option<&'a Actor>,
    pub is_open: bool,
}

pub struct GateClaim {
    pub id: String,
    pub says: String,
    /// Of the event that breaks it, or of the blind spot.
    pub url: String,
    /// Of that event, in its file.
    pub line: Option<u64>,
    /// With none, it is unverifiable.
    pub violations: usize,
    /// Why, in a few words each.
    pub gaps: Vec<String>,
}

pub struct GateSession {
    pub id: AgentSessionId,
    pub url: String,
    pub is_verifying: bool,
    /// Why it has no verdicts, as a sentence.
    pub problem: Option<String>,
    /// Its verdicts are by other rules than the repository has now, and its text is gone.
    pub has_old_policy: bool,
    /// Its record is damaged or lacks a delegate, whether or not a rule depends on that.
    pub has_gaps: bool,
    /// Those that are not satisfied.
    pub claims: Vec<GateClaim>,
    pub satisfied: usize,
}

pub struct GateFacts<'a> {
    pub rules: &'a GateRules,
    /// The page of the pull request's gate.
    pub url: String,
    pub request: Option<&'a PullRequest>,
    pub head: Option<CommitSha>,
    pub merge_base: Option<CommitSha>,
    /// Of all its commits, if they are known.
    pub messages: Option<Vec<&'a str>>,
    /// The base branch has moved, and the merge base may have too.
    pub is_base_in_doubt: bool,
    /// The author has changed the repository's rules since, and those are not `rules`.
    pub has_authors_rules: bool,
    /// The newest first.
    pub reviews: Vec<GateReview<'a>>,
    pub findings: Vec<GateFinding<'a>>,
    /// Absent until the sessions have been held against this head.
    pub attribution: Option<&'a Attribution>,
    /// Whether that is being done. Or else why it failed, if it did.
    pub linking: Result<bool, String>,
    pub sessions: Vec<GateSession>,
    /// The sessions that a maintainer took off, with who and why.
    pub taken_off: Vec<(AgentSessionId, &'a Actor, &'a str)>,
}

impl Actor {
    /// Whether they may dismiss a blocking finding, or override. The author is known by either login.
    pub fn may_clear_gate(&self, request: Option<&PullRequest>) -> bool {
        let is_author = |login: &String| request.is_some_and(|it| it.author.eq_ignore_ascii_case(login));
        self.role == Role::Maintainer && !self.forge_login.iter().chain([&self.login]).any(is_author)
    }
}
