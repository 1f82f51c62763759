//! Hashes of files, taken while they are read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tracegate_conduct::Folder;

/// A file as it is stored, compressed or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDigest {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

impl FileDigest {
    pub fn of(name: &str, content: &[u8]) -> Self {
        let mut progress = Progress::default();
        progress.take(content);
        progress.digest(name)
    }
}

#[derive(Default)]
struct Progress {
    hasher: Sha256,
    bytes: u64,
    ended: bool,
}

impl Progress {
    fn take(&mut self, content: &[u8]) {
        self.hasher.update(content);
        self.bytes += content.len() as u64;
        self.ended = content.is_empty();
    }

    fn digest(&self, name: &str) -> FileDigest {
        let sha256 = hex::encode(self.hasher.clone().finalize());
        FileDigest { name: name.to_owned(), bytes: self.bytes, sha256 }
    }
}

/// A folder that remembers what the last reading of each file gave. An agent may still be writing them.
pub struct Hashing<'a> {
    folder: &'a dyn Folder,
    read: RefCell<BTreeMap<String, Progress>>,
}

impl<'a> Hashing<'a> {
    pub fn new(folder: &'a dyn Folder) -> Self {
        Self { folder, read: RefCell::default() }
    }

    /// Every file that was opened, by name.
    pub fn digests(&self) -> io::Result<Vec<FileDigest>> {
        let names: Vec<_> = self.read.borrow().keys().cloned().collect();
        names.iter().map(|name| self.digest(name)).collect()
    }

    /// The first of a session's files, and the others. One that could not be opened is a gap in the verdicts.
    pub(crate) fn session(&self, files: &[String]) -> io::Result<(FileDigest, Vec<FileDigest>)> {
        let (root, others) = files.split_first().ok_or(io::ErrorKind::NotFound)?;
        let opened = others.iter().filter(|path| self.read.borrow().contains_key(*path));
        Ok((self.digest(root)?, opened.map(|path| self.digest(path)).collect::<Result<_, _>>()?))
    }

    /// What a reader left unread, as of a damaged file, is hashed too.
    pub(crate) fn digest(&self, path: &str) -> io::Result<FileDigest> {
        let (seen, ended) = self.read.borrow().get(path).map_or((0, false), |it| (it.bytes, it.ended));
        if !ended {
            let mut file = self.folder.open(path)?;
            io::copy(&mut file.by_ref().take(seen), &mut io::sink())?;
            io::copy(&mut Reader { file, path: path.to_owned(), folder: self }, &mut io::sink())?;
        }
        Ok(self.read.borrow_mut().entry(path.to_owned()).or_default().digest(path))
    }
}

impl Folder for Hashing<'_> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.folder.list(folder)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        let file = self.folder.open(path)?;
        self.read.borrow_mut().insert(path.to_owned(), Progress::default());
        Ok(Box::new(Reader { file, path: path.to_owned(), folder: self }))
    }
}

struct Reader<'a> {
    file: Box<dyn Read + 'a>,
    path: String,
    folder: &'a Hashing<'a>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.file.read(buffer)?;
        self.folder.read.borrow_mut().entry(self.path.clone()).or_default().take(&buffer[..size]);
        Ok(size)
    }
}
