use std::io;
use std::path::PathBuf;

use tracegate_domain::{BlobId, Cause, CauseKind, CommitSha};
use tracegate_net::NetError;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("No git repository can be opened at {path}: {detail}.")]
    NotARepository { path: PathBuf, detail: String },
    #[error(
        "The repository at {path} belongs to another user. To trust it, run \
         `git config --global --add safe.directory {path}` as the user that runs TraceGate."
    )]
    ForeignOwner { path: PathBuf },
    #[error("The repository names its objects by SHA-256, and TraceGate reads only SHA-1 repositories.")]
    Sha256,
    #[error("`{0}` is not a branch, tag or commit of this repository.")]
    UnknownRevision(String),
    #[error("`{0}` is not a local branch of this repository. Name `origin/{0}` instead.")]
    RemoteBranch(String),
    #[error("`{0}` is a range. Give the base and the head apart.")]
    Range(String),
    #[error("The repository has no file content with the id {0}.")]
    UnknownBlob(BlobId),
    #[error("The commit {} has no file `{path}`.", commit.short())]
    UnknownFile { commit: CommitSha, path: String },
    #[error("The commits {} and {} share no history, so there is nothing to compare.", .0.short(), .1.short())]
    Unrelated(CommitSha, CommitSha),
    #[error("The repository is a shallow clone and lacks history. Run `git fetch --unshallow` in it.")]
    Shallow,
    #[error("{what} is larger than the limit of {} MiB.", limit >> 20)]
    TooLarge { what: &'static str, limit: u64 },
    #[error("The repository cannot be read: {}. It may be damaged, or a partial clone.", .0.message())]
    Unreadable(#[from] git2::Error),
    #[error("The cached copy of the repository is damaged: {}. It will be fetched anew.", .0.message())]
    MirrorDamaged(git2::Error),
    #[error("The cached copy of the repository at {path} cannot be written: {source}.")]
    MirrorUnwritable { path: PathBuf, source: io::Error },
    #[error("The commit's `{path}` cannot be written to a worktree: {source}.")]
    Unwritable { path: String, source: io::Error },
    #[error("A temporary folder is needed, and none can be made: {0}.")]
    NoTemporaryFolder(io::Error),
    #[error("`{0}` is not the full name of a git ref, such as refs/heads/main.")]
    InvalidRef(String),
    #[error("The remote repository has no `{0}`. It may have been deleted.")]
    MissingRef(String),
    #[error("{url} asks for a token. The repository is private, or does not exist.")]
    TokenNeeded { url: String },
    #[error("{url} refused the token. It must be valid, and have the permission to read Contents.")]
    TokenRefused { url: String },
    #[error("There is no repository at {url}, or it is private and the token may not see it.")]
    RemoteNotFound { url: String },
    #[error("{url} does not answer as a git repository does. Use the address that `git clone` takes.")]
    NotGit { url: String },
    #[error("{url} answered with HTTP status {status}.")]
    Status { url: String, status: u16 },
    #[error("The fetch failed: {}.", .0.message())]
    Fetch(git2::Error),
    #[error(transparent)]
    Net(#[from] NetError),
}

impl GitError {
    /// Whether the path or the revision that a person gave is at fault.
    pub fn names_nothing(&self) -> bool {
        matches!(
            self,
            Self::NotARepository { .. } | Self::UnknownRevision(_) | Self::RemoteBranch(_) | Self::Range(_)
        )
    }

    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Net(error) => error.is_transient(),
            Self::Status { status, .. } => matches!(status, 408 | 429 | 500..),
            Self::Fetch(_) | Self::MirrorDamaged(_) => true,
            // A forge may announce a pull request before it has made this ref.
            Self::MissingRef(name) => name.starts_with("refs/pull/"),
            _ => false,
        }
    }

    pub fn cause(&self) -> Cause {
        let kind = match self {
            Self::Net(NetError::Refused { .. }) => CauseKind::Egress,
            Self::TooLarge { .. } => CauseKind::TooLarge,
            _ => CauseKind::Git,
        };
        Cause::new(kind, self)
    }
}
