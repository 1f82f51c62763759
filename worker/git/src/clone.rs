//! What tells one person's clone from another, and where it came from.

use std::path::PathBuf;

use crate::repository::canonical;
use crate::{GitError, Repository};

impl Repository {
    /// The canonical path of the git directory that all of a clone's linked worktrees share.
    pub fn shared_location(&self) -> Result<PathBuf, GitError> {
        self.read(|handle| canonical(handle.commondir()))
    }

    /// The remotes' addresses, after git's `insteadOf` rules. One may hold a password.
    pub fn remote_addresses(&self) -> Result<Vec<String>, GitError> {
        self.read(|handle| {
            let names = handle.remotes()?;
            let address = |name| {
                let remote = handle.find_remote(&String::from_utf8_lossy(name))?;
                Ok(String::from_utf8_lossy(remote.url_bytes()).into_owned())
            };
            names.iter_bytes().map(address).collect()
        })
    }
}
