//! Reads and searches the files of one commit. All text that leaves here is masked.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use tracegate_domain::{CommitSha, EvidenceItem, FileMode, FileVersion, SourceKind};
use tracegate_git::{GitError, Repository};
use tracegate_llm::{is_secret_path, mask};

use crate::prose::{excerpt, stands_alone};

/// A larger file is data, or was written by a tool.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
/// What one search reads.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;
const MEDIA: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "ico", "svg", "pdf", "woff", "woff2", "ttf", "mo", "po", "zip", "gz", "jar",
    "map",
];

pub struct Files<'a> {
    pub repository: &'a Repository,
    pub commit: CommitSha,
    tree: OnceLock<Vec<FileVersion>>,
}

pub struct Found<T> {
    pub items: Vec<T>,
    /// Whether every file was read.
    pub is_whole: bool,
}

impl<'a> Files<'a> {
    pub fn new(repository: &'a Repository, commit: CommitSha) -> Self {
        Self { repository, commit, tree: OnceLock::new() }
    }

    /// Sorted by path.
    pub fn all(&self) -> Result<&[FileVersion], GitError> {
        if let Some(tree) = self.tree.get() {
            return Ok(tree);
        }
        let tree = self.repository.tree(self.commit)?;
        Ok(self.tree.get_or_init(|| tree))
    }

    pub fn text_at(&self, path: &str) -> Result<Option<String>, GitError> {
        let all = self.all()?;
        all.binary_search_by(|file| file.path.as_str().cmp(path))
            .map_or(Ok(None), |at| text(self.repository, &all[at]))
    }

    /// What `inspect` finds in each of the `wanted` files that holds any of `names`, in the order of paths.
    pub fn search<T: Send>(
        &self,
        wanted: impl Fn(&FileVersion) -> bool,
        names: &Names,
        inspect: impl Fn(&str, &str) -> Vec<T> + Sync,
    ) -> Result<Found<T>, GitError> {
        let mut found = Found { items: Vec::new(), is_whole: true };
        if names.list.is_empty() {
            return Ok(found);
        }
        let files: Vec<_> = self.all()?.iter().filter(|file| is_readable(file) && wanted(file)).collect();
        let mut read_bytes = 0;
        // In rounds, so that where the limit falls does not depend on the threads.
        for round in files.chunks(256) {
            if read_bytes > MAX_SEARCHED_BYTES {
                found.is_whole = false;
                break;
            }
            let look = |file: &&FileVersion| {
                let bytes = bytes(self.repository, file)?.unwrap_or_default();
                let items = if names.finder.is_match(&bytes) {
                    inspect(&file.path, &masked(&bytes))
                } else {
                    Vec::new()
                };
                Ok((bytes.len() as u64, items))
            };
            for (size, items) in round.par_iter().map(look).collect::<Result<Vec<_>, GitError>>()? {
                read_bytes += size;
                found.items.extend(items);
            }
        }
        Ok(found)
    }

    pub fn item(&self, kind: SourceKind, path: &str, line: u32, text: &str) -> EvidenceItem {
        item(kind, self.commit, path, line, text)
    }
}

pub fn item(kind: SourceKind, commit: CommitSha, path: &str, line: u32, text: &str) -> EvidenceItem {
    EvidenceItem {
        path: Some(path.to_owned()),
        line: Some(line),
        commit: Some(commit),
        ..EvidenceItem::new(kind, excerpt(text))
    }
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit('.').next().unwrap_or_default()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// A file whose very path holds a secret is passed over too, since paths are cited.
pub fn is_readable(file: &FileVersion) -> bool {
    matches!(file.mode, FileMode::Regular | FileMode::Executable)
        && !MEDIA.contains(&extension(&file.path))
        && !is_secret_path(&file.path)
        && mask(&file.path) == file.path
}

pub fn is_document(path: &str) -> bool {
    let in_docs =
        || path.split('/').any(|folder| matches!(folder, "doc" | "docs")) && !path.contains("requirements");
    matches!(extension(path), "md" | "mdx" | "markdown" | "rst" | "adoc")
        || extension(path) == "txt" && in_docs()
}

/// None for what is not to be read, is too large, or is binary.
pub fn text(repository: &Repository, file: &FileVersion) -> Result<Option<String>, GitError> {
    Ok(if is_readable(file) { bytes(repository, file)?.map(|bytes| masked(&bytes)) } else { None })
}

fn bytes(repository: &Repository, file: &FileVersion) -> Result<Option<Vec<u8>>, GitError> {
    if repository.blob_size(file.blob)? > MAX_FILE_BYTES {
        return Ok(None);
    }
    Ok(Some(repository.blob(file.blob)?).filter(|bytes| !bytes.contains(&0)))
}

fn masked(bytes: &[u8]) -> String {
    mask(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')).into_owned()
}

/// Finds any number of names in one pass.
pub struct Names {
    list: Vec<String>,
    finder: AhoCorasick,
}

impl Names {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut list: Vec<String> =
            names.into_iter().map(Into::into).filter(|name| !name.is_empty()).collect();
        list.sort_unstable();
        list.dedup();
        let finder = AhoCorasick::new(&list).expect("the names come from text of a limited size");
        Self { list, finder }
    }

    /// Those that stand in `text` as whole words, sorted.
    pub fn within(&self, text: &str) -> Vec<&str> {
        let whole = self
            .finder
            .find_overlapping_iter(text)
            .filter(|found| stands_alone(text, found.start(), found.end()));
        let mut names: Vec<_> = whole.map(|found| self.list[found.pattern()].as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}
