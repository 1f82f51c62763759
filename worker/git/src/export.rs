//! Writes a commit's files into a folder, byte for byte as git stores them. No hook, filter or attribute runs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use rayon::prelude::*;
use tracegate_domain::{CommitSha, FileMode, FileVersion};

use crate::tree::unspell;
use crate::{GitError, Repository};

const MAX_WORKTREE_BYTES: u64 = 8 << 30;

impl Repository {
    /// Makes `folder`, which must not exist. A submodule becomes an empty folder.
    pub fn export(
        &self,
        commit: CommitSha,
        folder: &Path,
        modified: impl Fn(&str) -> SystemTime + Sync,
    ) -> Result<(), GitError> {
        let failed = |path: &str, source| GitError::Unwritable { path: path.to_owned(), source };
        let files = self.tree(commit)?;
        let place =
            |file: &FileVersion| inside(folder, &file.path).map_err(|error| failed(&file.path, error));
        let places = files.iter().map(place).collect::<Result<Vec<_>, _>>()?;

        // All folders come first, so that nothing is ever written through a link.
        fs::create_dir(folder).map_err(|error| failed(".", error))?;
        for parent in places.iter().filter_map(|place| place.parent()).collect::<BTreeSet<_>>() {
            fs::create_dir_all(parent).map_err(|error| failed(&parent.to_string_lossy(), error))?;
        }
        let total = AtomicU64::new(0);
        files.par_iter().zip(&places).try_for_each(|(file, place)| {
            let written = if file.mode == FileMode::Submodule {
                fs::create_dir(place)
            } else {
                let size = self.blob_size(file.blob)?;
                if total.fetch_add(size, Ordering::Relaxed) + size > MAX_WORKTREE_BYTES {
                    return Err(GitError::TooLarge { what: "The worktree", limit: MAX_WORKTREE_BYTES });
                }
                write(place, file.mode, self.blob(file.blob)?, modified(&file.path))
            };
            written.map_err(|error| failed(&file.path, error))
        })
    }
}

/// Git's own tools refuse to make such names, but anyone can push a tree that has them.
fn inside(folder: &Path, path: &str) -> io::Result<PathBuf> {
    path.split('/').map(unspell).try_fold(folder.to_owned(), |place, name| {
        if matches!(&name[..], b"" | b"." | b"..")
            || name.eq_ignore_ascii_case(b".git")
            || name.contains(&b'/')
        {
            return Err(io::Error::other("git does not allow this name"));
        }
        Ok(place.join(platform::name(name)?))
    })
}

fn write(place: &Path, mode: FileMode, bytes: Vec<u8>, modified: SystemTime) -> io::Result<()> {
    if mode == FileMode::Symlink {
        return platform::link(bytes, place);
    }
    let mut file = platform::create(place, mode)?;
    file.write_all(&bytes)?;
    file.set_modified(modified)
}

#[cfg(unix)]
mod platform {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{OpenOptionsExt, symlink};

    use super::*;

    pub fn name(bytes: Vec<u8>) -> io::Result<OsString> {
        Ok(OsString::from_vec(bytes))
    }

    pub fn link(target: Vec<u8>, place: &Path) -> io::Result<()> {
        symlink(name(target)?, place)
    }

    pub fn create(place: &Path, mode: FileMode) -> io::Result<File> {
        let permissions = if mode == FileMode::Executable { 0o755 } else { 0o644 };
        File::options().write(true).create_new(true).mode(permissions).open(place)
    }
}

/// A worktree is for the sandbox, which exists only on Linux.
#[cfg(not(unix))]
mod platform {
    use super::*;

    pub fn name(_: Vec<u8>) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: Vec<u8>, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create(_: &Path, _: FileMode) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
