//! Commits that exist only in a temporary object store, so that code which nobody committed can be read like any other.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{FileMode as Mode, ObjectType, Odb, Oid};
use tracegate_domain::{CommitSha, FileMode, FileVersion, Timestamp};

use crate::history::find_commit;
use crate::repository::id_bytes;
use crate::tree::unspell;
use crate::{GitError, Repository};

/// By path, which is also the order of git's trees.
pub(crate) type Files = BTreeMap<Vec<u8>, (u32, Oid)>;

/// A path with its new mode and bytes, or with none if the file is deleted.
pub type Replacement<'a> = (&'a str, Option<(FileMode, &'a [u8])>);

/// A commit of a history that never was.
pub struct MadeUp<'a> {
    pub message: &'a str,
    pub at: Timestamp,
    pub replacements: Vec<Replacement<'a>>,
}

impl Repository {
    /// One commit on top of `parent` for each list of replacements, and a repository that keeps them `inside` a folder until its
    /// last clone is dropped. The same files always get the same id, and `parent`'s own files get `parent`.
    pub fn with_variants(
        &self,
        parent: CommitSha,
        variants: &[Vec<Replacement<'_>>],
        inside: &Path,
    ) -> Result<(Self, Vec<CommitSha>), GitError> {
        let files = self.files(parent)?;
        self.with_scratch(inside, |own, stores| {
            let base = find_commit(own, parent)?;
            let commit = |replacements: &Vec<Replacement>| {
                let tree = stores.replace(&mut files.clone(), replacements)?;
                if tree == base.tree_id() {
                    return Ok(parent);
                }
                Ok(CommitSha(id_bytes(stores.commit(tree, &[base.id()], base.time().seconds())?)?))
            };
            variants.iter().map(commit).collect()
        })
    }

    /// The same for commits that follow one another, from `parent` or from nothing.
    pub fn with_history(
        &self,
        parent: Option<CommitSha>,
        history: &[MadeUp<'_>],
        inside: &Path,
    ) -> Result<(Self, Vec<CommitSha>), GitError> {
        let mut files = parent.map(|parent| self.files(parent)).transpose()?.unwrap_or_default();
        let mut tip = parent.map(|parent| Oid::from_bytes(&parent.0)).transpose()?;
        self.with_scratch(inside, |_, stores| {
            let commit = |MadeUp { message, at, replacements }: &MadeUp| {
                let tree = stores.replace(&mut files, replacements)?;
                let id = stores.commit_by(tree, tip.as_slice(), ("A contributor", at.0 / 1000), message)?;
                Ok(CommitSha(id_bytes(*tip.insert(id))?))
            };
            history.iter().map(commit).collect()
        })
    }

    fn files(&self, commit: CommitSha) -> Result<Files, GitError> {
        let entry = |file: FileVersion| {
            Ok((unspell(&file.path), (mode_bits(file.mode), Oid::from_bytes(&file.blob.0)?)))
        };
        self.tree(commit)?.into_iter().map(entry).collect()
    }

    fn with_scratch(
        &self,
        inside: &Path,
        write: impl FnOnce(&git2::Repository, &Stores) -> Result<Vec<CommitSha>, GitError>,
    ) -> Result<(Self, Vec<CommitSha>), GitError> {
        let folder = tempfile::tempdir_in(inside).map_err(GitError::NoTemporaryFolder)?;
        let scratch = git2::Repository::init_bare(folder.path())?;
        let objects = scratch.odb()?;
        let commits = self.read(|own| write(own, &Stores { own: own.odb()?, scratch: &objects }))?;
        Ok((self.beside(folder), commits))
    }
}

fn mode_bits(mode: FileMode) -> u32 {
    match mode {
        FileMode::Regular => Mode::Blob,
        FileMode::Executable => Mode::BlobExecutable,
        FileMode::Symlink => Mode::Link,
        FileMode::Submodule => Mode::Commit,
    }
    .into()
}

/// Writes to `scratch` what `own` does not have.
pub(crate) struct Stores<'a> {
    pub own: Odb<'a>,
    pub scratch: &'a Odb<'a>,
}

impl Stores<'_> {
    fn write(&self, kind: ObjectType, bytes: &[u8]) -> Result<Oid, git2::Error> {
        let id = Oid::hash_object(kind, bytes)?;
        if self.own.exists(id) { Ok(id) } else { self.scratch.write(kind, bytes) }
    }

    /// Returns the tree of `files` afterwards.
    fn replace(&self, files: &mut Files, replacements: &[Replacement]) -> Result<Oid, git2::Error> {
        for (path, content) in replacements {
            match content {
                Some((mode, bytes)) => {
                    files.insert(unspell(path), (mode_bits(*mode), self.write(ObjectType::Blob, bytes)?))
                }
                None => files.remove(&unspell(path)),
            };
        }
        self.root(files)
    }

    pub fn root(&self, files: &Files) -> Result<Oid, git2::Error> {
        self.tree(&files.iter().map(|(path, &(mode, id))| (path.as_slice(), mode, id)).collect::<Vec<_>>(), 0)
    }

    /// `files` are sorted, and share their first `depth` bytes. libgit2's builders would want each entry's
    /// object in the store that they write to.
    fn tree(&self, mut files: &[(&[u8], u32, Oid)], depth: usize) -> Result<Oid, git2::Error> {
        let mut bytes = Vec::new();
        while let Some(&(path, mode, id)) = files.first() {
            let (name, mode, id, taken) = match memchr::memchr(b'/', &path[depth..]) {
                None => (&path[depth..], mode, id, 1),
                Some(length) => {
                    let folder = &path[..=depth + length];
                    let inside = files.partition_point(|(other, ..)| other.starts_with(folder));
                    let id = self.tree(&files[..inside], folder.len())?;
                    (&path[depth..][..length], Mode::Tree.into(), id, inside)
                }
            };
            bytes.extend([format!("{mode:o} ").as_bytes(), name, b"\0", id.as_bytes()].concat());
            files = &files[taken..];
        }
        self.write(ObjectType::Tree, &bytes)
    }

    pub fn commit(&self, tree: Oid, parents: &[Oid], time: i64) -> Result<Oid, git2::Error> {
        self.commit_by(tree, parents, ("Not committed yet", time), "Uncommitted changes")
    }

    fn commit_by(
        &self,
        tree: Oid,
        parents: &[Oid],
        (name, time): (&str, i64),
        message: &str,
    ) -> Result<Oid, git2::Error> {
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let person = format!("{name} <> {time} +0000");
        let text = format!("tree {tree}\n{parents}author {person}\ncommitter {person}\n\n{message}\n");
        self.write(ObjectType::Commit, text.as_bytes())
    }
}
