use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

keywords! {
    pub enum RunStatus {
        Queued,
        /// Held until its key or budget is mended.
        Waiting,
        Running,
        /// Every file was reviewed, or skipped by rule.
        Complete,
        /// Some of the work was done, and the cause says what was not.
        Partial,
        Failed,
        /// Diff, index and ledger exist, but no model looked at the change.
        NoModel,
        /// The repository's filters left it out.
        Skipped,
        Cancelled,
        /// A newer head or base took its place before it ended.
        Superseded,
    }
}

impl RunStatus {
    pub const ACTIVE: &[Self] = &[Self::Queued, Self::Waiting, Self::Running];

    pub fn is_active(self) -> bool {
        Self::ACTIVE.contains(&self)
    }

    /// The one place that knows the transitions. An ended run never changes again.
    pub fn can_become(self, next: Self) -> bool {
        match next {
            // A running one is queued again while its job backs off.
            Self::Queued | Self::Waiting => self == Self::Running,
            Self::Complete | Self::Partial | Self::NoModel | Self::Skipped => self == Self::Running,
            // A running one starts again when another worker takes it over.
            Self::Running | Self::Failed | Self::Cancelled | Self::Superseded => self.is_active(),
        }
    }
}

keywords! {
    pub enum CauseKind {
        /// The provider refused the key.
        KeyRefused,
        /// The repository has lost the key that paid for its reviews.
        KeyMissing,
        /// The provider's account has no credit left.
        NoCredit,
        RateLimited,
        /// The provider failed, or could not be reached.
        Provider,
        Timeout,
        /// The answer was empty, cut off, filtered or malformed.
        BadAnswer,
        /// The prompt did not fit the model's window.
        ContextWindow,
        RunBudget,
        DailyBudget,
        /// The address is not one that the service may contact.
        Egress,
        NoModel,
        /// The change, or a file in it, is past a stated limit.
        TooLarge,
        /// A changed file may hold code, but cannot be shown to a model.
        Unreadable,
        /// The repository's `.tracegate.yaml` or instructions cannot be used.
        Settings,
        /// A finding cannot be fixed, or a patch for it is refused.
        Patch,
        Git,
        Forge,
        Filtered,
        Cancelled,
        Superseded,
        /// The command line was given arguments or settings that it cannot work with.
        Usage,
        Internal,
    }
}

/// Why a run is not complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Cause {
    pub kind: CauseKind,
    /// A sentence for people, free of secrets.
    pub message: String,
}

impl Cause {
    pub fn new(kind: CauseKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ended_run_never_changes() {
        for from in RunStatus::ALL.iter().filter(|status| !status.is_active()) {
            assert!(RunStatus::ALL.iter().all(|next| !from.can_become(*next)), "{from}");
        }
    }

    #[test]
    fn only_a_run_that_ran_can_be_complete() {
        let sources: Vec<_> =
            RunStatus::ALL.iter().filter(|from| from.can_become(RunStatus::Complete)).collect();
        assert_eq!(sources, [&RunStatus::Running]);
    }
}
