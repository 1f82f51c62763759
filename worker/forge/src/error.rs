use std::time::Duration;

use tracegate_domain::{Cause, CauseKind};
use tracegate_net::NetError;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error(
        "GitHub's rate limit is used up. It allows requests again within {} min.",
        retry_after.as_secs().div_ceil(60)
    )]
    RateLimited { retry_after: Duration },
    #[error("GitHub does not accept the token. It may be mistyped, expired or revoked.")]
    BadToken,
    #[error("GitHub answers this only with a token. Add one in your settings.")]
    TokenNeeded,
    #[error("GitHub cannot find {what}. It does not exist, or it is private and needs a token with access.")]
    NotFound { what: String },
    #[error("The GitHub token lacks a permission for {what}. It needs {permission}.")]
    MissingPermission { what: String, permission: &'static str },
    #[error("GitHub refused the request for {what} with status {status}: {message}")]
    Rejected { what: String, status: u16, message: String },
    #[error("GitHub is failing, with status {status}. Try again later.")]
    Unavailable { status: u16 },
    #[error("The answer for {what} is not one that GitHub gives ({detail}). Check the address of its API.")]
    Malformed { what: String, detail: String },
    #[error("GitHub lists more than {limit} pages for {what}, which is more than TraceGate reads.")]
    TooManyPages { what: String, limit: usize },
    #[error("`{0}` is not the name of a repository. Write it as OWNER/NAME.")]
    InvalidName(String),
    #[error("The request to GitHub could not be made: {0}.")]
    Request(String),
    #[error(transparent)]
    Net(#[from] NetError),
}

impl ForgeError {
    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Net(error) => error.is_transient(),
            _ => matches!(self, Self::RateLimited { .. } | Self::Unavailable { .. }),
        }
    }

    /// How long GitHub asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after } => Some(*retry_after),
            _ => None,
        }
    }

    pub fn cause(&self) -> Cause {
        let kind = match self {
            Self::Net(NetError::Refused { .. }) => CauseKind::Egress,
            _ => CauseKind::Forge,
        };
        Cause::new(kind, self)
    }
}
