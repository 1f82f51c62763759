use std::time::Duration;

use tracegate_domain::{Cause, CauseKind};
use tracegate_forge::ForgeError;
use tracegate_git::GitError;
use tracegate_net::NetError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum JobError {
    /// Trying again would give the same.
    #[error(transparent)]
    Permanent(Cause),
    #[error(transparent)]
    Transient(Cause),
    /// Nothing is wrong with the job, as under a rate limit, so waiting uses up no try.
    #[error("{0}")]
    Postponed(Cause, Duration),
    #[error("The job was cancelled, or another worker took it over.")]
    LeaseLost,
}

impl JobError {
    pub(crate) fn internal(error: impl ToString) -> Self {
        Self::Transient(Cause::new(CauseKind::Internal, format!("TraceGate failed: {}.", error.to_string())))
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::Permanent(cause) | Self::Transient(cause) | Self::Postponed(cause, _) => cause.clone(),
            Self::LeaseLost => Cause::new(CauseKind::Cancelled, self),
        }
    }
}

impl From<tracegate_store::Error> for JobError {
    fn from(error: tracegate_store::Error) -> Self {
        match error {
            tracegate_store::Error::LeaseLost => Self::LeaseLost,
            other => Self::internal(other),
        }
    }
}

impl From<Cause> for JobError {
    fn from(cause: Cause) -> Self {
        Self::Permanent(cause)
    }
}

impl From<GitError> for JobError {
    fn from(error: GitError) -> Self {
        if error.is_transient() { Self::Transient(error.cause()) } else { Self::Permanent(error.cause()) }
    }
}

impl From<ForgeError> for JobError {
    fn from(error: ForgeError) -> Self {
        match error.retry_after() {
            Some(wait) => Self::Postponed(error.cause(), wait),
            None if error.is_transient() => Self::Transient(error.cause()),
            None => Self::Permanent(error.cause()),
        }
    }
}

impl From<NetError> for JobError {
    fn from(error: NetError) -> Self {
        Self::Permanent(Cause::new(CauseKind::Egress, error))
    }
}
