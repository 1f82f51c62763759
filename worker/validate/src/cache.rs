//! Folders that can be made again, and may be removed while nobody uses them.
//!
//! An entry `NAME` has a file `NAME.lock` beside it. Each user holds that shared, in any process, and its time is the
//! last use. It is never removed, since two files of one name could both be locked.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracegate_sandbox::remove_tree;
use walkdir::WalkDir;

/// The extension of an entry that is not whole: it is being written, or removed.
pub(crate) const PARTIAL: &str = "partial";
const BLOCK_BYTES: u64 = 4096;

/// The entry, which need not exist yet, is safe from eviction until the file is dropped.
pub fn hold(entry: &Path) -> io::Result<File> {
    fs::create_dir_all(entry.parent().unwrap_or(entry))?;
    let lock = open_lock(entry)?;
    lock.lock_shared()?;
    lock.set_modified(SystemTime::now())?;
    Ok(lock)
}

/// Whether it is gone. One that is in use stays.
pub(crate) fn evict(entry: &Path) -> io::Result<bool> {
    let Some(_lock) = take(entry)? else { return Ok(false) };
    // By way of the other name, so that a crash leaves no half of an entry.
    let partial = entry.with_extension(PARTIAL);
    remove_tree(&partial)?;
    if entry.exists() {
        fs::rename(entry, &partial)?;
    }
    remove_tree(&partial).map(|()| true)
}

fn open_lock(entry: &Path) -> io::Result<File> {
    File::options().create(true).truncate(false).write(true).open(entry.with_extension("lock"))
}

fn take(entry: &Path) -> io::Result<Option<File>> {
    let lock = open_lock(entry)?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Remembers the size of each idle entry by its last use, so that only what was used is measured again.
#[derive(Default)]
pub struct Trimmer(HashMap<PathBuf, (SystemTime, u64)>);

impl Trimmer {
    /// Evicts, the least recently used first, until the entries two levels below `roots` fit. Returns the bytes left.
    pub fn trim(&mut self, roots: &[PathBuf], limit: u64) -> io::Result<u64> {
        let (known, mut entries) = (std::mem::take(&mut self.0), Vec::new());
        let found = roots.iter().flat_map(|root| WalkDir::new(root).min_depth(2).max_depth(2)).flatten();
        for entry in found.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path) {
            // Its repository may have been removed since.
            let Ok(used) = open_lock(&entry).and_then(|lock| lock.metadata()?.modified()) else { continue };
            let is_idle = matches!(take(&entry), Ok(Some(_)));
            let bytes = known.get(&entry).filter(|it| it.0 == used).map_or_else(|| size(&entry), |it| it.1);
            if is_idle {
                self.0.insert(entry.clone(), (used, bytes));
            }
            entries.push((used, entry, bytes));
        }
        entries.sort();
        let (mut total, mut failure) = (entries.iter().map(|entry| entry.2).sum::<u64>(), None);
        for (_, entry, bytes) in entries {
            if total <= limit {
                break;
            }
            match evict(&entry) {
                Ok(true) => total -= bytes,
                Ok(false) => {}
                // One that resists must not shield the others.
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(total), Err)
    }
}

/// In whole blocks, since dependencies are many small files.
fn size(entry: &Path) -> u64 {
    let files = WalkDir::new(entry).into_iter().flatten().filter_map(|file| file.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| file.len().next_multiple_of(BLOCK_BYTES)).sum()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn write(entry: &Path, blocks: u64) {
        fs::create_dir_all(entry).unwrap();
        File::create(entry.join("content")).unwrap().set_len(blocks * BLOCK_BYTES).unwrap();
    }

    #[test]
    fn the_least_recently_used_go_first_but_none_that_is_held() {
        let folder = tempfile::tempdir().unwrap();
        let roots = ["mirrors", "dependencies", "absent"].map(|name| folder.path().join(name));
        let entries = ["mirrors/1/a.git", "dependencies/1/b.partial", "mirrors/2/c.git", "dependencies/2/d"]
            .map(|name| folder.path().join(name));
        let held = hold(&entries[0]).unwrap();
        for (second, entry) in (1..).zip(&entries) {
            write(entry, 1);
            open_lock(entry)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second))
                .unwrap();
        }
        let mut trimmer = Trimmer::default();
        let mut trim_to = |blocks: u64| {
            let left = trimmer.trim(&roots, blocks * BLOCK_BYTES).unwrap() / BLOCK_BYTES;
            (left, entries.each_ref().map(|entry| entry.exists()))
        };
        assert_eq!(trim_to(4), (4, [true; 4]));
        assert_eq!(trim_to(2), (2, [true, false, false, true]));

        // Both grow: one while it is held, and one that was measured as idle.
        write(&entries[0], 3);
        let again = hold(&entries[3]).unwrap();
        write(&entries[3], 2);
        again.unlock().unwrap();
        assert_eq!(trim_to(5), (5, [true, false, false, true]));
        assert_eq!(trim_to(0), (3, [true, false, false, false]));
        held.unlock().unwrap();
        assert_eq!(trim_to(0), (0, [false; 4]));
    }
}
