use git2::{ErrorCode, Oid, Sort};
use tracegate_domain::{CommitSha, Timestamp};

use crate::repository::id_bytes;
use crate::{GitError, Repository};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: CommitSha,
    pub parents: Vec<CommitSha>,
    /// The name alone.
    pub author: String,
    /// When it was committed, which for a rebased commit is later than when it was written.
    pub at: Timestamp,
    pub message: String,
}

impl Commit {
    pub(crate) fn read(handle: &git2::Repository, id: Oid) -> Result<Self, GitError> {
        let commit = handle.find_commit(id)?;
        let author = String::from_utf8_lossy(commit.author().name_bytes()).into_owned();
        Ok(Self {
            sha: CommitSha(id_bytes(id)?),
            parents: commit.parent_ids().map(|id| id_bytes(id).map(CommitSha)).collect::<Result<_, _>>()?,
            author,
            at: Timestamp(commit.time().seconds().saturating_mul(1000)),
            message: String::from_utf8_lossy(commit.message_bytes()).trim_end().to_owned(),
        })
    }
}

impl Repository {
    /// The commit that a branch, tag, id or expression such as `HEAD~2` names.
    pub fn resolve(&self, revision: &str) -> Result<CommitSha, GitError> {
        self.read(|handle| match handle.revparse_single(revision).and_then(|found| found.peel_to_commit()) {
            Ok(commit) => Ok(CommitSha(id_bytes(commit.id())?)),
            Err(_) if handle.is_shallow() && revision.contains(['~', '^']) => Err(GitError::Shallow),
            Err(_) => Err(unresolved(handle, revision)),
        })
    }

    pub fn has_commit(&self, commit: CommitSha) -> bool {
        self.read(|handle| find_commit(handle, commit).map(drop)).is_ok()
    }

    pub fn commit(&self, sha: CommitSha) -> Result<Commit, GitError> {
        self.read(|handle| Commit::read(handle, find_commit(handle, sha)?.id()))
    }

    pub fn merge_base(&self, a: CommitSha, b: CommitSha) -> Result<CommitSha, GitError> {
        self.read(|handle| {
            match handle.merge_base(find_commit(handle, a)?.id(), find_commit(handle, b)?.id()) {
                Ok(base) => Ok(CommitSha(id_bytes(base)?)),
                Err(_) if handle.is_shallow() => Err(GitError::Shallow),
                // A missing ancestor is "not found" too, but in the object database's class.
                Err(error) if error.class() == git2::ErrorClass::Merge => Err(GitError::Unrelated(a, b)),
                Err(error) => Err(error.into()),
            }
        })
    }

    /// At most `limit` of the commits that `to` has and `from` has not, newest first.
    pub fn commits(&self, from: CommitSha, to: CommitSha, limit: usize) -> Result<Vec<Commit>, GitError> {
        self.read(|handle| {
            let mut walk = handle.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
            walk.push(find_commit(handle, to)?.id())?;
            walk.hide(find_commit(handle, from)?.id())?;
            walk.take(limit).map(|id| Commit::read(handle, id?)).collect()
        })
    }
}

/// Says what to write instead, where that is plain. A checkout in CI often has only its remote's branches.
fn unresolved(handle: &git2::Repository, revision: &str) -> GitError {
    let name = revision.to_owned();
    if revision.contains("..") {
        GitError::Range(name)
    } else if handle.find_reference(&format!("refs/remotes/origin/{revision}")).is_ok() {
        GitError::RemoteBranch(name)
    } else {
        GitError::UnknownRevision(name)
    }
}

pub(crate) fn find_commit(handle: &git2::Repository, sha: CommitSha) -> Result<git2::Commit<'_>, GitError> {
    handle.find_commit(Oid::from_bytes(&sha.0)?).map_err(|error| match error.code() {
        ErrorCode::NotFound => GitError::UnknownRevision(sha.to_string()),
        _ => error.into(),
    })
}
