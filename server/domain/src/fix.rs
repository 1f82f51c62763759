//! A Fix Session: its states, its nodes, and what it records of each patch.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Actor, Cause, CheckKind, CheckOutcome, Ending, Finding, FindingSource, Inspection, Proof, ReReview,
    Resolution, Severity, Stage, StepOutcome, Timestamp, TraceEvent, ValidationCommand, ValidationPlan,
};

pub const MAX_PATCH_BYTES: usize = 1 << 20;
/// How many patches a model writes in one session before a person must ask for another.
pub const AUTOMATIC_ATTEMPTS: usize = 3;
pub const MAX_ATTEMPTS: usize = 20;

keywords! {
    pub enum FixNode {
        LoadFinding,
        CheckFixEligibility,
        PlanFix,
        GeneratePatch,
        ValidatePatch,
        AwaitUserConfirmation,
        ApplyPatch,
        RunValidation,
        ReindexChanges,
        ReReview,
        Finalize,
    }
}

impl FixNode {
    pub fn label(self) -> &'static str {
        match self {
            Self::LoadFinding => "Load the finding",
            Self::CheckFixEligibility => "Eligibility",
            Self::PlanFix => "Plan",
            Self::GeneratePatch => "Patch",
            Self::ValidatePatch => "Static checks",
            Self::AwaitUserConfirmation => "Confirmation",
            Self::ApplyPatch => "Apply",
            Self::RunValidation => "Tests",
            Self::ReindexChanges => "Reindex",
            Self::ReReview => "Re-review",
            Self::Finalize => "Result",
        }
    }
}

keywords! {
    #[derive(Default)]
    pub enum FixMode {
        /// A confirmed patch is tested in the sandbox.
        #[default]
        Prove,
        /// The session ends with a patch, and nothing runs.
        ProposeOnly,
    }
}

keywords! {
    pub enum FixStatus {
        /// A worker has, or will have, the nodes up to the static checks.
        Proposing,
        /// No worker and no worktree is held.
        AwaitingConfirmation,
        /// The patch of a propose-only session is ready, and untested.
        Proposed,
        /// A worker has, or will have, the nodes from applying the patch on.
        Proving,
        /// It has a resolution.
        Completed,
        Failed,
        Cancelled,
        RolledBack,
        /// The pull request's head moved before it had a result.
        Stale,
    }
}

keywords! {
    pub enum FixAction { Confirm, ReplacePatch, ProposeAgain, Cancel, RollBack }
}

impl FixStatus {
    /// Those that a new head ends.
    pub const OPEN: &[Self] = &[Self::Proposing, Self::AwaitingConfirmation, Self::Proving];

    pub fn is_working(self) -> bool {
        matches!(self, Self::Proposing | Self::Proving)
    }

    /// The one place that knows the transitions.
    pub fn can_become(self, next: Self) -> bool {
        use FixStatus::*;
        match next {
            // After a patch that fails, the worker itself goes back for another.
            Proposing => matches!(self, AwaitingConfirmation | Proposed | Proving | Completed | Failed),
            AwaitingConfirmation | Proposed => self == Proposing,
            Proving => self == AwaitingConfirmation,
            // If no further patch comes, the last one's resolution stands.
            Completed | Failed => self.is_working(),
            Cancelled | Stale => Self::OPEN.contains(&self),
            RolledBack => matches!(self, Proving | Completed),
        }
    }

    pub fn allows(self, action: FixAction) -> bool {
        match action {
            FixAction::Confirm => self.can_become(Self::Proving),
            FixAction::ReplacePatch | FixAction::ProposeAgain => {
                !self.is_working() && self.can_become(Self::Proposing)
            }
            FixAction::Cancel => self.can_become(Self::Cancelled),
            FixAction::RollBack => self.can_become(Self::RolledBack),
        }
    }
}

impl Finding {
    /// Why a person must insist before it is fixed.
    pub fn doubt(&self) -> Option<&'static str> {
        let has_passed =
            |kind| self.checks.iter().any(|it| it.kind == kind && it.outcome == CheckOutcome::Passed);
        if self.source == FindingSource::Model && !has_passed(CheckKind::Refutation) {
            Some("The Verifier did not confirm this finding, so it may be wrong.")
        } else {
            (self.severity <= Severity::Low).then_some("This finding is minor, and may not be worth a patch.")
        }
    }
}

/// A model's words: untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FixPlan {
    pub cause: String,
    pub steps: Vec<String>,
    /// Those that the patch is to change or add.
    pub files: Vec<String>,
    /// What the regression test is to show.
    pub test: String,
    pub risks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Confirmation {
    pub by: Actor,
    pub at: Timestamp,
    /// Whether dependencies are fetched by the changed manifests, and not by the default branch's.
    pub fetch_changed_manifests: bool,
}

/// One patch of a session, and how far it got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    /// From 1.
    pub number: i64,
    /// Absent if a model wrote it.
    pub author: Option<Actor>,
    /// A model's words on it: untrusted.
    pub rationale: String,
    /// With secrets masked. Only the download has the exact bytes.
    pub diff: String,
    /// Of the download. Absent until the patch applies and keeps the limits.
    pub patch_sha256: Option<String>,
    pub inspection: Option<Inspection>,
    /// What runs once it is confirmed.
    pub validation: Option<ValidationPlan>,
    pub confirmation: Option<Confirmation>,
    pub proof: Option<Proof>,
    pub re_review: Option<ReReview>,
    pub resolution: Option<Resolution>,
    /// Why it has that resolution, or was given up without one.
    pub reason: String,
}

/// One entry of a session's event log. All text is already masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FixEvent {
    /// `by` is the login of the person who caused it.
    Status {
        status: FixStatus,
        cause: Option<Cause>,
        by: Option<String>,
    },
    /// A node that starts again voids those after it.
    NodeStarted {
        node: FixNode,
    },
    NodeEnded {
        node: FixNode,
        outcome: StepOutcome,
        summary: String,
    },
    /// A call of the model, or of a tool.
    Call {
        call: TraceEvent,
    },
    /// Fetching belongs to no stage.
    CommandStarted {
        stage: Option<Stage>,
        command: ValidationCommand,
    },
    Output {
        text: String,
    },
    CommandEnded {
        ending: Ending,
        detail: String,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_run_only_after_a_confirmation_and_a_withdrawn_session_never_changes() {
        let sources = |next| FixStatus::ALL.iter().filter(|from| from.can_become(next)).collect::<Vec<_>>();
        assert_eq!(sources(FixStatus::Proving), [&FixStatus::AwaitingConfirmation]);
        for from in [FixStatus::Cancelled, FixStatus::RolledBack, FixStatus::Stale] {
            assert!(FixStatus::ALL.iter().all(|next| !from.can_become(*next)), "{from}");
        }
    }
}
