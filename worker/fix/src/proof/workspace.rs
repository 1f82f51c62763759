//! A folder for one proof. Its owner holds a lock beside it, so one whose lock is free was left by a crash.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tracegate_sandbox::remove_tree;

const LOCK: &str = "lock";

pub struct Workspace {
    folder: PathBuf,
    _lock: File,
}

impl Workspace {
    pub fn new(parent: &Path) -> io::Result<Self> {
        sweep(parent)?;
        let _turn = turn(parent)?;
        // Tools print and compare real paths.
        let folder = tempfile::Builder::new().prefix("fix-").tempdir_in(parent)?.keep().canonicalize()?;
        let workspace = Self { _lock: File::create(folder.join(LOCK))?, folder };
        workspace._lock.lock()?;
        fs::create_dir(workspace.scratch())?;
        Ok(workspace)
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    pub fn worktree(&self) -> PathBuf {
        self.folder.join("worktree")
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // What stays is swept later.
        remove_tree(&self.folder).ok();
    }
}

/// Held while a workspace is made or chosen for removal, since a new one has no lock for a moment.
fn turn(parent: &Path) -> io::Result<File> {
    fs::create_dir_all(parent)?;
    let turn = File::create(parent.with_extension(LOCK))?;
    turn.lock()?;
    Ok(turn)
}

pub fn sweep(parent: &Path) -> io::Result<()> {
    let turn = turn(parent)?;
    let mut abandoned = Vec::new();
    for entry in fs::read_dir(parent)? {
        let folder = entry?.path();
        let lock = File::open(folder.join(LOCK)).ok();
        if lock.as_ref().is_none_or(|lock| lock.try_lock().is_ok()) {
            abandoned.push((folder, lock));
        }
    }
    drop(turn);
    // Another process may be removing the same folder, and one that resists must not stop every later proof.
    abandoned.iter().for_each(|(folder, _)| drop(remove_tree(folder)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_what_has_no_owner_and_nothing_else() {
        let data = tempfile::tempdir().unwrap();
        let parent = data.path().join("worktrees");
        let owned = Workspace::new(&parent).unwrap();
        for left in ["crashed/lock", "half-made/worktree/a.py"] {
            fs::create_dir_all(parent.join(left).parent().unwrap()).unwrap();
            fs::write(parent.join(left), "").unwrap();
        }
        sweep(&parent).unwrap();
        assert!(owned.scratch().exists() && fs::read_dir(&parent).unwrap().count() == 1);
        drop(owned);
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
    }
}
