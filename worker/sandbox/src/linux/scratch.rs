//! A run's private folders. With namespaces they are a file system in memory, mounted over the parent of all such
//! folders. Otherwise each run holds a lock on a folder there, so one without a lock was left by a crash.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::{setup, sys};
use crate::{Error, remove_tree};

pub struct Scratch<'a> {
    /// It holds those of other runs.
    pub parent: PathBuf,
    pub path: PathBuf,
    home_files: &'a [(&'static str, String)],
    lock: Option<File>,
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

fn claim(parent: &Path) -> io::Result<(PathBuf, File)> {
    loop {
        let path = tempfile::Builder::new().prefix("").tempdir_in(parent)?.keep();
        // A sweep may take it before it is locked.
        match File::open(&path).and_then(|lock| lock.lock().and_then(|()| path.metadata()).map(|_| lock)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            locked => return Ok((path, locked?)),
        }
    }
}

impl<'a> Scratch<'a> {
    pub fn make(home_files: &'a [(&'static str, String)], namespaces: bool) -> Result<Self, Error> {
        let make = || {
            let parent = own_parent()?;
            if namespaces {
                return Ok(Self { path: parent.clone(), parent, home_files, lock: None });
            }
            let (path, lock) = claim(&parent)?;
            let scratch = Self { parent, path, home_files, lock: Some(lock) };
            for (path, text) in scratch.contents() {
                text.map_or_else(|| fs::create_dir(&path), |text| fs::write(&path, text))?;
            }
            io::Result::Ok(scratch)
        };
        make().map_err(setup(format!("make a folder in {}", parent_path().display())))
    }

    /// What it starts with, in the order of making. What has no text is a folder.
    pub fn contents(&self) -> BTreeMap<PathBuf, Option<&'a str>> {
        let mut contents = BTreeMap::from(self.folders().map(|folder| (folder, None)));
        for (name, text) in self.home_files {
            let path = self.home().join(name);
            contents
                .extend(path.ancestors().take_while(|it| *it != self.path).map(|it| (it.to_owned(), None)));
            contents.insert(path, Some(text.as_str()));
        }
        contents
    }

    pub fn folders(&self) -> [PathBuf; 3] {
        [self.home(), self.temporary(), self.shared()]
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

    /// Where the private root is put together, in the keeper's mounts alone.
    pub fn root(&self) -> PathBuf {
        self.path.join("root")
    }

    pub fn places(&self) -> Places {
        match self.lock {
            None => Places { home: "/sandbox-home".into(), temporary: "/tmp".into() },
            Some(_) => Places { home: self.home(), temporary: self.temporary() },
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _swept_later = remove_tree(&self.path);
        }
    }
}
