//! Keeps a mirror's directory sound, though processes share it and may be killed at any moment.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use git2::{ObjectFormat, Odb, RepositoryInitOptions, RepositoryOpenFlags};
use walkdir::WalkDir;

use crate::GitError;
use crate::repository::open_handle;
use crate::setup::configure_libgit2;

/// The system releases this lock when its holder dies, which it does not do for git's own lock files.
const LOCK_FILE: &str = "tracegate-lock";
const DAMAGE_MARK: &str = "tracegate-damaged";
const MERGE_DIR: &str = "tracegate-merge";
const LEFTOVERS: &[&str] = &["HEAD.lock", "config.lock", "packed-refs.lock", MERGE_DIR];
/// All that a rebuild removes. The mark goes last, so that an interrupted rebuild starts again.
const CONTENTS: &[&str] = &["HEAD", "config", "packed-refs", "refs", "objects", DAMAGE_MARK];
/// Each fetch adds a pack, and each pack slows every read.
const MAX_SMALL_PACKS: usize = 50;
const SMALL_PACK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Mirror<'a>(pub &'a Path);

impl Mirror<'_> {
    /// Waits for another's fetch only if the mirror needs mending.
    pub fn open(self) -> Result<git2::Repository, GitError> {
        self.open_intact().map_or_else(|| self.lock().map(|(_lock, handle)| handle), Ok)
    }

    /// Takes the mirror for writing, and mends it.
    pub fn lock(self) -> Result<(File, git2::Repository), GitError> {
        let lock = self.write(|dir| {
            fs::create_dir_all(dir)?;
            let lock = File::create(dir.join(LOCK_FILE))?;
            lock.lock()?;
            remove_leftovers(dir)?;
            Ok(lock)
        })?;
        let sound = self.open_intact().filter(has_sound_refs);
        Ok((lock, sound.map_or_else(|| self.rebuild(), Ok)?))
    }

    pub fn mark_damaged(self) -> Result<(), GitError> {
        self.write(|dir| fs::write(dir.join(DAMAGE_MARK), ""))
    }

    /// Joins the small packs once there are many, and drops no object. The caller holds the lock.
    pub fn merge_small_packs(self, handle: &git2::Repository) -> Result<(), GitError> {
        self.write(|dir| {
            let (packs, scratch) = (dir.join("objects/pack"), dir.join(MERGE_DIR));
            let mut small = files_below(&packs)?;
            small.retain(|path| {
                path.extension().is_some_and(|extension| extension == "pack")
                    && path.metadata().is_ok_and(|file| file.len() < SMALL_PACK_BYTES)
            });
            if small.len() <= MAX_SMALL_PACKS {
                return Ok(());
            }
            let files: Vec<_> =
                small.into_iter().flat_map(|pack| [pack.with_extension("idx"), pack]).collect();
            fs::create_dir_all(scratch.join("pack"))?;
            for file in files.iter().filter(|file| file.exists()) {
                fs::copy(file, scratch.join("pack").join(file.file_name().unwrap_or_default()))?;
            }
            let merged = pack_objects(handle, &scratch, &packs).map_err(io::Error::other)?;
            let mut replaced = files.iter().filter(|file| file.with_extension("") != merged);
            replaced.try_for_each(|file| remove(file))?;
            remove(&scratch)
        })
    }

    fn open_intact(self) -> Option<git2::Repository> {
        let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE;
        open_handle(self.0, flags).ok().filter(|_| !self.0.join(DAMAGE_MARK).exists())
    }

    fn rebuild(self) -> Result<git2::Repository, GitError> {
        configure_libgit2()?;
        self.write(|dir| {
            CONTENTS.iter().try_for_each(|name| remove(&dir.join(name)))?;
            let mut options = RepositoryInitOptions::new();
            options.bare(true).external_template(false).object_format(ObjectFormat::Sha1);
            git2::Repository::init_opts(dir, &options).map_err(io::Error::other)
        })
    }

    fn write<T>(self, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, GitError> {
        work(self.0).map_err(|source| GitError::MirrorUnwritable { path: self.0.into(), source })
    }
}

/// Whether every ref can be read and its object is there. libgit2's own listing skips a garbled ref.
fn has_sound_refs(handle: &git2::Repository) -> bool {
    let (Ok(objects), Ok(files)) = (handle.odb(), files_below(&handle.path().join("refs"))) else {
        return false;
    };
    let mut names = files.iter().filter_map(|file| file.strip_prefix(handle.path()).ok()?.to_str());
    handle.find_reference("HEAD").is_ok()
        && names.all(|name| handle.refname_to_id(name).is_ok_and(|id| objects.exists(id)))
}

/// Writes the objects in `source` as one pack into `packs`, and returns its path without the extension.
fn pack_objects(handle: &git2::Repository, source: &Path, packs: &Path) -> Result<PathBuf, git2::Error> {
    let (objects, mut ids) = (Odb::new()?, Vec::new());
    objects.add_disk_alternate(&source.to_string_lossy())?;
    objects.foreach(|&id| {
        ids.push(id);
        true
    })?;
    if ids.is_empty() {
        return Err(git2::Error::from_str("its packs cannot be listed"));
    }
    let mut builder = handle.packbuilder()?;
    ids.into_iter().try_for_each(|id| builder.insert_object(id, None))?;
    builder.write(packs, 0)?;
    Ok(packs.join(format!("pack-{}", builder.name()?.unwrap_or_default())))
}

/// Removes the lock files and half-written packs of a writer that died.
fn remove_leftovers(dir: &Path) -> io::Result<()> {
    let packs = files_below(&dir.join("objects/pack"))?;
    let is_half_written = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"pack_git2_"))
    };
    let mut locks = files_below(&dir.join("refs"))?;
    locks.extend(packs.iter().cloned());
    locks.retain(|path| path.extension().is_some_and(|extension| extension == "lock"));
    let fixed = LEFTOVERS.iter().map(|name| dir.join(name));
    fixed.chain(locks).chain(packs.into_iter().filter(is_half_written)).try_for_each(|path| remove(&path))
}

/// Nothing, if `dir` is no directory.
fn files_below(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = dir.is_dir().then(|| WalkDir::new(dir)).into_iter().flatten();
    let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|it| it.file_type().is_dir()));
    files.map(|entry| Ok(entry?.into_path())).collect()
}

fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
