//! A patch, as the files that it leaves behind.

mod apply;
mod edits;
mod parse;
mod render;
mod rules;

use std::collections::BTreeMap;

pub use edits::ExactEdit;
pub use parse::Counts;
pub use rules::Limits;
pub(crate) use rules::{open, warning};
use sha2::{Digest, Sha256};
use tracegate_domain::{FileMode, MAX_PATCH_BYTES, PatchedFile};
use tracegate_git::{GitError, Replacement};

use crate::Checkout;

#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    /// A sentence on what is wrong with the patch.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Git(#[from] GitError),
}

pub(crate) fn refused<T>(why: impl ToString) -> Result<T, PatchError> {
    Err(PatchError::Refused(why.to_string()))
}

/// A side is absent where the file does not exist.
#[derive(Clone, Debug)]
pub(crate) struct ChangedFile {
    pub path: String,
    pub mode: FileMode,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// One that applies to its commit, and keeps the limits.
#[derive(Clone, Debug)]
pub struct Patch {
    pub(crate) files: Vec<ChangedFile>,
    pub(crate) summary: Vec<PatchedFile>,
    diff: Vec<u8>,
}

/// The files that a patch has touched so far.
struct Draft<'a> {
    head: &'a Checkout,
    limits: Limits,
    files: BTreeMap<String, ChangedFile>,
}

impl Draft<'_> {
    fn file(&mut self, path: &str) -> Result<&mut ChangedFile, PatchError> {
        if !self.files.contains_key(path) && self.files.len() == self.limits.files {
            return refused(format!("The patch changes more than the limit of {} files.", self.limits.files));
        }
        Ok(match self.files.entry(path.to_owned()) {
            std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::btree_map::Entry::Vacant(free) => free.insert(open(self.head, path)?),
        })
    }

    fn finish(self) -> Result<Patch, PatchError> {
        let files: Vec<_> = self.files.into_values().filter(|file| file.old != file.new).collect();
        let mut diff = Vec::new();
        let summary: Vec<_> =
            files.iter().map(|file| render::write(file, <[u8]>::to_vec, &mut diff)).collect();
        rules::check(&files, &summary, self.limits)?;
        if diff.len() > MAX_PATCH_BYTES {
            return too_large();
        }
        Ok(Patch { files, summary, diff })
    }
}

fn too_large<T>() -> Result<T, PatchError> {
    refused(format!("The patch is larger than the limit of {} MiB.", MAX_PATCH_BYTES >> 20))
}

impl Patch {
    /// From a unified diff, as `git diff`, `git format-patch` or `diff -u` writes it.
    pub fn from_diff(
        head: &Checkout,
        diff: &[u8],
        counts: Counts,
        limits: Limits,
    ) -> Result<Self, PatchError> {
        if diff.len() > MAX_PATCH_BYTES {
            return too_large();
        }
        let mut draft = Draft { head, limits, files: BTreeMap::new() };
        for file in parse::read(diff, counts)? {
            let path = apply::path_of(&file, head)?;
            apply::to(draft.file(&path)?, &file)?;
        }
        draft.finish()
    }

    pub fn from_edits(head: &Checkout, edits: &[ExactEdit], limits: Limits) -> Result<Self, PatchError> {
        let mut draft = Draft { head, limits, files: BTreeMap::new() };
        for edit in edits {
            edit.apply_to(draft.file(edit.path())?)?;
        }
        draft.finish()
    }

    /// What `git apply` takes.
    pub fn diff(&self) -> &[u8] {
        &self.diff
    }

    /// With secrets masked. That is done to whole files, since a hunk may show a key without its first line.
    pub fn shown(&self) -> String {
        let mut diff = Vec::new();
        for file in &self.files {
            render::write(file, |bytes| tracegate_llm::masked_text(bytes).into_owned().into(), &mut diff);
        }
        String::from_utf8_lossy(&diff).into_owned()
    }

    pub fn sha256(&self) -> String {
        hex::encode(Sha256::digest(&self.diff))
    }

    pub fn replacements(&self) -> Vec<Replacement<'_>> {
        self.files
            .iter()
            .map(|file| (&*file.path, file.new.as_deref().map(|bytes| (file.mode, bytes))))
            .collect()
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }
}

/// With their ends.
pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn without_end(line: &[u8]) -> &[u8] {
    let text = line.strip_suffix(b"\n").unwrap_or(line);
    text.strip_suffix(b"\r").unwrap_or(text)
}

/// The end for a new line at `position`: that of the line which stands there, or else of the one before.
fn line_end_at(lines: &[&[u8]], position: usize) -> &'static [u8] {
    let model = lines.iter().take(position + 1).rfind(|line| line.ends_with(b"\n"));
    if model.is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
