//! What TraceGate may write to a forge, and the shapes in which it does.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Cause, CauseKind, CommitSha, Decision, FileChange, Finding, FindingId, FindingState, ForgeKind, Gate,
    PullRequest, Report, RunId, Verdict,
};

/// Opens every comment that TraceGate writes.
pub const COMMENT_MARKER: &str = "<!-- tracegate:";
/// Opens the name of every check that TraceGate reports.
pub const CHECK_PREFIX: &str = "TraceGate: ";

keywords! {
    #[derive(Default)]
    pub enum PublishMode {
        /// Nothing is written to the forge.
        #[default]
        Off,
        /// A member previews a review, and publishes it.
        OnClick,
        Automatic,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Publishing {
    pub mode: PublishMode,
    /// Report the gate as a check, without a click.
    pub check: bool,
    /// Obey comments that start with `/tracegate`, on the repository's key.
    pub commands: bool,
}

impl Default for Publishing {
    fn default() -> Self {
        Self { mode: PublishMode::Off, check: true, commands: true }
    }
}

impl Publishing {
    pub fn is_on(self) -> bool {
        self.mode != PublishMode::Off
    }

    pub fn reports_check(self) -> bool {
        self.is_on() && self.check
    }

    pub fn takes_commands(self) -> bool {
        self.is_on() && self.commands
    }
}

keywords! {
    /// From the best to the worst. Only `passed` is green.
    pub enum CheckResult { Passed, Pending, Incomplete, Failed }
}

/// The gate, as a check run or a commit status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GateCheck {
    /// It names the base, since a forge keeps checks by commit and one commit can go into two branches.
    pub name: String,
    pub commit: CommitSha,
    pub result: CheckResult,
    pub report_only: bool,
    /// One line of plain text.
    pub title: String,
    /// Markdown.
    pub summary: String,
    pub url: String,
}

/// Lines within one hunk of a pull request's diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Anchor {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// Whether they are lines of the merge base.
    pub on_removed: bool,
}

/// Lines of the head, and what a patch makes of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Suggestion {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// Whole lines, each with its line break.
    pub text: String,
}

/// A finding of the pull request, in any state.
pub struct PublishedFinding {
    pub id: FindingId,
    /// Of its page, from the service's root.
    pub url: String,
    pub finding: Finding,
    pub state: FindingState,
    pub decision: Option<Decision>,
}

pub struct PublishedReview {
    pub run: RunId,
    /// Of its page, from the service's root.
    pub url: String,
    pub verdict: Verdict,
    /// Whether a person's own model made it, which the maintainers did not choose.
    pub is_private: bool,
    pub report: Report,
    pub changes: Vec<FileChange>,
}

/// All that the comments on a pull request are written from.
pub struct PublishFacts {
    /// The service's address, with no slash at the end.
    pub service: String,
    pub forge: ForgeKind,
    /// The repository's page on its forge.
    pub repository_url: String,
    /// Of the pull request's page, from the service's root.
    pub url: String,
    pub request: PullRequest,
    pub publishing: Publishing,
    pub gate: Gate,
    /// The one at the present head.
    pub review: Option<PublishedReview>,
    pub findings: Vec<PublishedFinding>,
}

impl Cause {
    /// Without the addresses, paths and providers' words that only the team should read.
    pub fn for_outsiders(&self) -> Self {
        use CauseKind::*;
        let message = match self.kind {
            KeyRefused => "The model provider refused the key.",
            NoCredit => "The model provider's account has no credit left.",
            RateLimited => "The model provider's rate limit was reached.",
            Provider => "The model provider failed, or could not be reached.",
            Timeout => "The model did not answer in time.",
            BadAnswer => "The model's answer was empty, cut off or malformed.",
            ContextWindow => "The change did not fit the model's window.",
            Egress => "TraceGate may not contact an address that it needs.",
            Git => "The commits could not be fetched or read.",
            Internal => "TraceGate failed.",
            RunBudget => "The review's budget did not suffice.",
            DailyBudget => "The daily budget is spent.",
            KeyMissing | NoModel | TooLarge | Unreadable | Settings | Patch | Forge | Filtered
            | Cancelled | Superseded | Usage => &self.message,
        };
        Self::new(self.kind, message)
    }
}
