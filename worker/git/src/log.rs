use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use tracegate_domain::CommitSha;

use crate::history::find_commit;
use crate::walk::{Tracks, Walk};
use crate::{Commit, GitError, Repository, Stop};

/// How many commits one question about one path may read: a second's work or so.
pub(crate) const EFFORT: usize = 40_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// The newest first.
    pub commits: Vec<Commit>,
    pub stop: Option<Stop>,
}

impl Repository {
    /// At most `limit` of `from` and its ancestors: all of them, or those that changed a file or folder.
    ///
    /// A file is followed through renames, back to its creation.
    pub fn log(&self, from: CommitSha, path: Option<&str>, limit: usize) -> Result<Log, GitError> {
        self.read(|handle| match path.map(|path| path.trim_matches('/')).filter(|path| !path.is_empty()) {
            Some(path) => self.log_of_path(handle, from, path, limit),
            None => ancestors(handle, from, limit),
        })
    }

    fn log_of_path(
        &self,
        handle: &git2::Repository,
        from: CommitSha,
        path: &str,
        limit: usize,
    ) -> Result<Log, GitError> {
        let tracks = Tracks::<()>::from([(path.to_owned(), Vec::new())]);
        let mut walk = Walk::new(self, handle, from, tracks, EFFORT)?;
        let (mut commits, mut seen) = (Vec::new(), HashSet::new());
        while let Some(touches) = walk.next_touches()? {
            for touch in touches {
                // A commit whose clock was wrong can be reached again.
                if seen.insert(touch.commit) {
                    if commits.len() == limit {
                        return Ok(Log { commits, stop: Some(Stop::Limit) });
                    }
                    commits.push(Commit::read(handle, touch.commit)?);
                }
                for version in &touch.earlier {
                    walk.follow(version, Vec::new())?;
                }
            }
        }
        Ok(Log { commits, stop: walk.stop })
    }
}

fn ancestors(handle: &git2::Repository, from: CommitSha, limit: usize) -> Result<Log, GitError> {
    let first = find_commit(handle, from)?.id();
    let (mut queue, mut seen) = (BinaryHeap::from([(0, Reverse(0), first)]), HashSet::new());
    let mut commits = Vec::new();
    while let Some((.., id)) = queue.pop() {
        if commits.len() == limit {
            return Ok(Log { commits, stop: Some(Stop::Limit) });
        }
        commits.push(Commit::read(handle, id)?);
        for parent in handle.find_commit(id)?.parent_ids() {
            if seen.insert(parent) {
                queue.push((handle.find_commit(parent)?.time().seconds(), Reverse(seen.len()), parent));
            }
        }
    }
    Ok(Log { commits, stop: handle.is_shallow().then_some(Stop::Shallow) })
}
