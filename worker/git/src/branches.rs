//! Which branch a person is on, and which one their work is meant for.

use crate::{GitError, Repository};

const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

impl Repository {
    /// The branch that is checked out, even if it has no commit yet. `None` for a detached `HEAD`.
    pub fn current_branch(&self) -> Result<Option<String>, GitError> {
        self.read(|handle| Ok(target_of(handle, "HEAD", "refs/heads/")))
    }

    /// The full name of the default branch: the one that `origin` names, or else one with a usual name. A bare
    /// repository's is its `HEAD`.
    pub fn default_branch(&self) -> Result<Option<String>, GitError> {
        self.read(|handle| {
            let own = target_of(handle, "HEAD", "refs/heads/").filter(|_| handle.is_bare());
            let named = target_of(handle, "refs/remotes/origin/HEAD", "refs/remotes/");
            let configured = handle.config()?.get_string("init.defaultBranch").ok();
            let usual: Vec<String> = USUAL_DEFAULTS.map(String::from).into_iter().chain(configured).collect();
            let remote = named.into_iter().chain(usual.iter().map(|name| format!("origin/{name}")));
            let mut candidates = own
                .into_iter()
                .map(|name| format!("refs/heads/{name}"))
                .chain(remote.map(|name| format!("refs/remotes/{name}")))
                .chain(usual.iter().map(|name| format!("refs/heads/{name}")));
            Ok(candidates.find(|name| handle.refname_to_id(name).is_ok()))
        })
    }
}

fn target_of(handle: &git2::Repository, symbolic: &str, folder: &str) -> Option<String> {
    let reference = handle.find_reference(symbolic).ok()?;
    String::from_utf8_lossy(reference.symbolic_target_bytes()?).strip_prefix(folder).map(str::to_owned)
}
