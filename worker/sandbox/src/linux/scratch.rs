//! A run's private folders. Each run holds a lock on its own, so one without a lock was left by a crash.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::{setup, sys};
use crate::{Error, remove_tree};

pub struct Scratch {
    path: PathBuf,
    /// By the file system's clock.
    pub made_at: (i64, i64),
    _lock: File,
}

/// As the command knows them.
pub struct Places {
    pub home: PathBuf,
    pub temporary: PathBuf,
}

fn parent_path() -> PathBuf {
    std::env::temp_dir().join(format!("tracegate-{}", sys::user_and_group().0))
}

/// Anyone can make a name in the temporary folder, so it is trusted only if it is ours alone.
fn own_parent() -> io::Result<PathBuf> {
    let path = parent_path();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    let folder = fs::symlink_metadata(&path)?;
    if !folder.is_dir() || folder.uid() != sys::user_and_group().0 || folder.mode() & 0o077 != 0 {
        return Err(io::Error::other("it is not this user's alone"));
    }
    path.canonicalize()
}

pub fn sweep() {
    for entry in own_parent().and_then(fs::read_dir).into_iter().flatten().flatten() {
        if let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _tried_again_next_time = remove_tree(&entry.path());
        }
    }
}

impl Scratch {
    pub fn make(home_files: &[(&str, String)]) -> Result<Self, Error> {
        let make = || {
            let scratch = Self::claim(&own_parent()?)?;
            [scratch.home(), scratch.temporary(), scratch.shared(), scratch.root()]
                .iter()
                .try_for_each(fs::create_dir)?;
            for (name, text) in home_files {
                let path = scratch.home().join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(path, text)?;
            }
            io::Result::Ok(scratch)
        };
        make().map_err(setup(format!("make a folder in {}", parent_path().display())))
    }

    fn claim(parent: &Path) -> io::Result<Self> {
        loop {
            let path = tempfile::Builder::new().prefix("").tempdir_in(parent)?.keep();
            // A sweep may take it before it is locked.
            match File::open(&path)
                .and_then(|lock| lock.lock().and_then(|()| Ok((fs::metadata(&path)?, lock))))
            {
                Ok((made, lock)) => {
                    return Ok(Self { path, made_at: (made.ctime(), made.ctime_nsec()), _lock: lock });
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// It holds those of other runs.
    pub fn parent(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    pub fn temporary(&self) -> PathBuf {
        self.path.join("tmp")
    }

    /// What stands for /dev/shm.
    pub fn shared(&self) -> PathBuf {
        self.path.join("shm")
    }

    pub fn writable(&self) -> [PathBuf; 2] {
        [self.home(), self.temporary()]
    }

    /// Where the private root is put together, in the keeper's mounts alone.
    pub fn root(&self) -> PathBuf {
        self.path.join("root")
    }

    pub fn places(&self, namespaces: bool) -> Places {
        match namespaces {
            true => Places { home: "/sandbox-home".into(), temporary: "/tmp".into() },
            false => Places { home: self.home(), temporary: self.temporary() },
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _swept_later = remove_tree(&self.path);
    }
}
