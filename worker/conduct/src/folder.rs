//! The files around a transcript, as the caller offers them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

/// The folder that holds a transcript: a directory, an archive or an upload.
///
/// Paths are relative to it, use `/`, and are made only of names that `list` gave and of the
/// transcript's own name, so they never leave it. The library decides which files belong to the session.
pub trait Folder {
    /// The names directly in `folder` (`""` is the top; any other ends in `/`), in any order.
    /// The name of a folder ends in `/`. A folder that does not exist is empty.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;

    /// The bytes of a file, compressed or not. The reader need not be buffered.
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>>;
}

/// Files held in memory, by path.
impl Folder for BTreeMap<String, Vec<u8>> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let below = self.keys().filter_map(|path| path.strip_prefix(folder));
        let names: BTreeSet<_> = below.filter_map(|rest| rest.split_inclusive('/').next()).collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        let bytes = self.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(bytes.as_slice()))
    }
}
