//! The files around a transcript, as the caller offers them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Range;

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
        Ok(names_in(folder, self))
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        let bytes = self.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(bytes.as_slice()))
    }
}

fn names_in<T>(folder: &str, files: &BTreeMap<String, T>) -> Vec<String> {
    let below = files.keys().filter_map(|path| path.strip_prefix(folder));
    let names: BTreeSet<_> = below.filter_map(|rest| rest.split_inclusive('/').next()).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// Files that are ranges of one long run of bytes.
pub struct Concatenation<F> {
    files: BTreeMap<String, Range<u64>>,
    read_at: F,
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<usize>> Concatenation<F> {
    /// `read_at` fills the start of a buffer with the bytes from an offset on, and tells how many it wrote.
    pub fn new(files: impl IntoIterator<Item = (String, Range<u64>)>, read_at: F) -> Self {
        Self { files: files.into_iter().collect(), read_at }
    }
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<usize>> Folder for Concatenation<F> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(names_in(folder, &self.files))
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        let Range { start, end } = *self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(Onward { read_at: &self.read_at, offset: start }.take(end - start)))
    }
}

struct Onward<F> {
    read_at: F,
    offset: u64,
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<usize>> Read for Onward<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = (self.read_at)(self.offset, buffer)?;
        self.offset += size as u64;
        Ok(size)
    }
}
