//! Makes a commit of uncommitted work, as `git add --all && git commit` would, in a temporary object store.
//!
//! The writing handle never sees the person's objects: libgit2 touches the file of an object that it is
//! asked to write again.

use std::path::Path;

use git2::{
    AttrCheckFlags, AttrValue, DiffFile, DiffOptions, FileMode, IndexEntryExtendedFlag, Oid,
    RepositoryOpenFlags,
};
use tracegate_domain::CommitSha;

use crate::repository::{id_bytes, open_handle};
use crate::scratch::{Files, Stores};
use crate::{GitError, Repository};

/// A larger changed file is left out. It is far past what a review reads, and slow to store.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Attributes under which git stores something other than the file, by means that libgit2 lacks.
const FOREIGN_CONVERSIONS: [&str; 2] = ["filter", "working-tree-encoding"];

pub struct WorkTree {
    /// Reads the temporary objects beside the repository's own, until its last clone is dropped.
    pub repository: Repository,
    /// `HEAD`, or an empty commit if there is none yet.
    pub parent: CommitSha,
    /// `parent` itself if nothing is uncommitted. The same work always gets the same id.
    pub commit: CommitSha,
    /// Paths that may have changed and that `commit` has as they are staged, each with a sentence on why.
    pub left_out: Vec<(String, String)>,
}

impl Repository {
    /// Staged, unstaged and untracked files that are not ignored. `None` for a bare repository.
    pub fn work_tree(&self) -> Result<Option<WorkTree>, GitError> {
        let mut own = open_handle(self.location(), RepositoryOpenFlags::NO_SEARCH)?;
        if own.is_bare() {
            return Ok(None);
        }
        let folder = tempfile::tempdir().map_err(GitError::NoTemporaryFolder)?;
        let scratch = git2::Repository::init_bare(folder.path())?;
        let objects = scratch.odb()?;
        let writer = open_handle(self.location(), RepositoryOpenFlags::NO_SEARCH)?;
        writer.set_odb(&objects)?;

        let mut merged = Vec::new();
        if own.state() == git2::RepositoryState::Merge {
            own.mergehead_foreach(|id| {
                merged.push(*id);
                true
            })?;
        }
        let (files, left_out) = gather(&own, &writer)?;
        let stores = Stores { own: own.odb()?, scratch: &objects };
        let tree = stores.root(&files)?;
        let (parent, parent_tree, time) = match own.head().and_then(|head| head.peel_to_commit()) {
            Ok(head) => (head.id(), head.tree_id(), head.time().seconds()),
            Err(error) if error.code() == git2::ErrorCode::UnbornBranch => {
                let empty = stores.root(&Files::new())?;
                (stores.commit(empty, &[], 0)?, empty, 0)
            }
            Err(error) => return Err(error.into()),
        };
        let commit = if tree == parent_tree && merged.is_empty() {
            parent
        } else {
            stores.commit(tree, &[&[parent], &merged[..]].concat(), time)?
        };
        Ok(Some(WorkTree {
            repository: self.beside(folder),
            parent: CommitSha(id_bytes(parent)?),
            commit: CommitSha(id_bytes(commit)?),
            left_out,
        }))
    }
}

/// The index, with the work tree's differences from it applied.
fn gather(
    own: &git2::Repository,
    writer: &git2::Repository,
) -> Result<(Files, Vec<(String, String)>), GitError> {
    let index = own.index()?;
    let (mut files, mut left_out, mut sparse) = (Files::new(), Vec::new(), Files::new());
    for entry in index.iter() {
        if entry.path.ends_with(b".gitattributes") {
            lend(own, writer, entry.id)?;
        }
        let is_sparse = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree();
        if is_sparse { &mut sparse } else { &mut files }.insert(entry.path, (entry.mode, entry.id));
    }
    let mut options = DiffOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true).include_typechange(true);
    options.include_unreadable(true).skip_binary_check(true).update_index(false);
    let diff = own.diff_index_to_workdir(Some(&index), Some(&mut options))?;
    for delta in diff.deltas() {
        let file = delta.new_file();
        let (Some(path), Some(name)) = (file.path(), file.path_bytes()) else { continue };
        let name = name.strip_suffix(b"/").unwrap_or(name);
        if !file.exists() {
            files.remove(name);
            continue;
        }
        if let Some(&(_, staged)) = files.get(name) {
            lend(own, writer, staged)?;
        }
        match store(own, writer, &file, path) {
            Ok(entry) => drop(files.insert(name.to_vec(), entry)),
            Err(why) => left_out.push((String::from_utf8_lossy(name).into_owned(), why)),
        }
    }
    files.append(&mut sparse);
    Ok((files, left_out))
}

/// Line endings are converted according to the staged file and the staged attributes.
fn lend(own: &git2::Repository, writer: &git2::Repository, id: Oid) -> Result<(), GitError> {
    let objects = own.odb()?;
    if objects.read_header(id).is_ok_and(|(size, _)| size as u64 <= MAX_FILE_BYTES) {
        let object = objects.read(id)?;
        writer.odb()?.write(object.kind(), object.data())?;
    }
    Ok(())
}

/// The file's mode and id, or why it cannot be had.
fn store(
    own: &git2::Repository,
    writer: &git2::Repository,
    file: &DiffFile<'_>,
    path: &Path,
) -> Result<(u32, Oid), String> {
    let unreadable = |error: git2::Error| format!("It cannot be read: {}.", error.message());
    let on_disk = own.workdir().unwrap_or(own.path()).join(path);
    // A folder is reported whole only if it is a repository of its own.
    if matches!(file.mode(), FileMode::Commit | FileMode::Tree) {
        let inner = git2::Repository::open_ext(on_disk, RepositoryOpenFlags::NO_SEARCH, [] as [&Path; 0]);
        let head = inner.and_then(|inner| inner.refname_to_id("HEAD")).map_err(unreadable)?;
        return Ok((FileMode::Commit.into(), head));
    }
    // libgit2 would follow a link, and store what it leads to.
    if let Ok(target) = on_disk.read_link() {
        let id = writer.blob(target.as_os_str().as_encoded_bytes()).map_err(unreadable)?;
        return Ok((FileMode::Link.into(), id));
    }
    if file.size() > MAX_FILE_BYTES {
        return Err(format!("It is larger than {} MiB. Stage it, or ignore it.", MAX_FILE_BYTES >> 20));
    }
    for name in FOREIGN_CONVERSIONS {
        let value = own.get_attr_bytes(path, name, AttrCheckFlags::default()).map_err(unreadable)?;
        if !matches!(AttrValue::from_bytes(value), AttrValue::Unspecified | AttrValue::False) {
            return Err(format!("Only git can apply its `{name}` attribute. Stage it, and review again."));
        }
    }
    Ok((file.mode().into(), writer.blob_path(&on_disk).map_err(unreadable)?))
}
