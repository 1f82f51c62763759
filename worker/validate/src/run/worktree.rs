//! What is carried from one run's worktree to the next.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use sha2::{Digest, Sha256};
use tracegate_sandbox::remove_tree;
use walkdir::WalkDir;

use super::files::{copy_tree, is_real, link, move_tree};

const MODULES: &str = "node_modules";
/// Where tools keep compiled sources and test results.
const CACHES: [&str; 3] = [".cache", ".vite", ".vitest"];

#[derive(Default)]
pub struct Carried {
    /// Each `node_modules` by its place in the worktree, with where it waits between runs.
    modules: Vec<(PathBuf, PathBuf)>,
    /// The last run's files, with their content's hash and the time at which they were dated.
    files: HashMap<PathBuf, (Vec<u8>, SystemTime)>,
}

impl Carried {
    /// Copies the `node_modules` folders that a fetch step left in `tree`.
    pub fn take_in(&mut self, tree: &Path, scratch: &Path) -> io::Result<()> {
        let mut walk = WalkDir::new(tree).follow_root_links(false).into_iter();
        while let Some(Ok(entry)) = walk.next() {
            if entry.file_type().is_dir() && entry.file_name() == MODULES {
                walk.skip_current_dir();
                let parked = scratch.join(format!("modules-{}", self.modules.len()));
                copy_tree(entry.path(), &parked, &|_| true)?;
                self.modules
                    .push((entry.path().strip_prefix(tree).map_err(io::Error::other)?.into(), parked));
            }
        }
        Ok(())
    }

    pub fn enter<'a>(
        &mut self,
        worktree: &Path,
        links: impl Iterator<Item = &'a (String, String)>,
    ) -> io::Result<()> {
        self.date_files(worktree)?;
        for (place, parked) in self.modules.iter().filter(|(_, parked)| parked.exists()) {
            CACHES.iter().try_for_each(|cache| remove_tree(&parked.join(cache)))?;
            if make_room(&worktree.join(place))? {
                move_tree(parked, &worktree.join(place))?;
            }
        }
        for (place, folder) in links {
            if make_room(&worktree.join(place))? {
                link(&worktree.join(folder), &worktree.join(place))?;
            }
        }
        Ok(())
    }

    pub fn leave(&self, worktree: &Path) -> io::Result<()> {
        for (place, parked) in &self.modules {
            let place = worktree.join(place);
            if is_real(&place) && place.is_dir() {
                move_tree(&place, parked)?;
            }
        }
        Ok(())
    }

    /// Build tools rebuild only what is newer than their output, so a file that is put back to an earlier content
    /// must be as new as one that is patched.
    fn date_files(&mut self, worktree: &Path) -> io::Result<()> {
        let (earlier, now) = (std::mem::take(&mut self.files), SystemTime::now());
        for entry in WalkDir::new(worktree) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let hash = Sha256::digest(fs::read(entry.path())?).to_vec();
                let time = earlier.get(entry.path()).filter(|it| it.0 == hash).map_or(now, |it| it.1);
                fs::File::open(entry.path())?.set_modified(time)?;
                self.files.insert(entry.into_path(), (hash, time));
            }
        }
        Ok(())
    }
}

/// Makes the folders above `place` and clears it, unless a link or a file is in the way.
fn make_room(place: &Path) -> io::Result<bool> {
    let Some(folder) = place.parent() else { return Ok(false) };
    let existing = folder.ancestors().find(|it| it.symlink_metadata().is_ok());
    if !existing.is_some_and(|it| is_real(it) && it.is_dir()) {
        return Ok(false);
    }
    fs::create_dir_all(folder)?;
    remove_tree(place)?;
    Ok(true)
}
