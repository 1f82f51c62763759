use std::time::Duration;

use tracegate_domain::{Cause, CauseKind, ForgeKind};
use tracegate_net::NetError;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error(
        "{}'s rate limit is used up. It allows requests again within {} min.",
        forge.label(),
        retry_after.as_secs().div_ceil(60)
    )]
    RateLimited { forge: ForgeKind, retry_after: Duration },
    #[error("{} does not accept the token. It may be mistyped, expired or revoked.", forge.label())]
    BadToken { forge: ForgeKind },
    #[error("{} answers this only with a token. Add one in your settings.", forge.label())]
    TokenNeeded { forge: ForgeKind },
    #[error(
        "{} cannot find {what}. It does not exist, or it is private and needs a token with access.",
        forge.label()
    )]
    NotFound { forge: ForgeKind, what: String },
    #[error("The {} token lacks a permission for {what}. It needs {permission}.", forge.label())]
    MissingPermission { forge: ForgeKind, what: String, permission: String },
    #[error("{} refused the request for {what} with status {status}: {message}", forge.label())]
    Rejected { forge: ForgeKind, what: String, status: u16, message: String },
    #[error("{} is failing, with status {status}. Try again later.", forge.label())]
    Unavailable { forge: ForgeKind, status: u16 },
    /// Gitea's answer, with status 200, when it fails inside, as while a repository is renamed.
    #[error("{} could not describe {what}. Try again later.", forge.label())]
    AnsweredNull { forge: ForgeKind, what: String },
    #[error(
        "The answer for {what} is not one that a forge gives ({detail}). Check its address and its kind."
    )]
    Malformed { what: String, detail: String },
    #[error("There are more than {limit} pages for {what}, which is more than TraceGate reads.")]
    TooManyPages { what: String, limit: usize },
    /// GitHub's sign-in says no with status 200.
    #[error("{0}")]
    Declined(String),
    #[error("`{0}` is not the name of a repository. Write it as OWNER/NAME.")]
    InvalidName(String),
    #[error("The request to the forge could not be made: {0}.")]
    Request(String),
    #[error(transparent)]
    Net(#[from] NetError),
}

impl ForgeError {
    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Net(error) => error.is_transient(),
            _ => matches!(
                self,
                Self::RateLimited { .. } | Self::Unavailable { .. } | Self::AnsweredNull { .. }
            ),
        }
    }

    /// How long the forge asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } => Some(*retry_after),
            _ => None,
        }
    }

    /// Whether the forge will not take this content, whoever sends it.
    pub fn is_invalid_content(&self) -> bool {
        matches!(self, Self::Rejected { status: 422, .. })
    }

    pub fn cause(&self) -> Cause {
        let kind = match self {
            Self::Net(NetError::Refused { .. }) => CauseKind::Egress,
            _ => CauseKind::Forge,
        };
        Cause::new(kind, self)
    }
}
