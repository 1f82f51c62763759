//! A commit's directories and files, and what the index could not read of them.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, ListedFile, NoText, keywords};
use tracegate_index::{Place, SkipReason};
use utoipa::{IntoParams, ToSchema};

use super::Window;
use super::symbol::SymbolInfo;
use crate::Codebase;
use crate::error::{AppError, Result};

pub const ENTRIES_PER_PAGE: usize = 500;

keywords! {
    /// Why the index knows less of a file than it holds.
    pub enum Gap { SyntaxErrors, TooComplex, Minified, Generated, TooLarge, Secret, Submodule, Binary }
}

impl Gap {
    pub fn of(codebase: &Codebase, file: &ListedFile) -> Option<Self> {
        let facts = codebase.snapshot.facts(&file.path);
        Some(match (file.no_text, facts.and_then(|facts| facts.skipped)) {
            (Some(NoText::Secret), _) => Self::Secret,
            (Some(NoText::Submodule), _) => Self::Submodule,
            (Some(NoText::Binary), _) | (_, Some(SkipReason::Binary)) => Self::Binary,
            (Some(NoText::TooLarge), _) | (_, Some(SkipReason::TooLarge)) => Self::TooLarge,
            (_, Some(SkipReason::Minified)) => Self::Minified,
            (_, Some(SkipReason::Generated)) => Self::Generated,
            (_, Some(SkipReason::TooComplex)) => Self::TooComplex,
            (None, None) => facts?.has_syntax_errors.then_some(Self::SyntaxErrors)?,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct TreeEntry {
    pub path: String,
    /// For a directory, how many files are under it.
    pub files: Option<usize>,
    /// In bytes.
    pub size: u64,
    pub gap: Option<Gap>,
}

#[derive(Serialize, ToSchema)]
pub struct TreePage {
    pub commit: CommitSha,
    pub entries: Vec<TreeEntry>,
    pub total: usize,
    pub next_offset: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct FileInfo {
    pub commit: CommitSha,
    #[serde(flatten)]
    pub listed: ListedFile,
    pub gap: Option<Gap>,
    /// With secrets masked. Absent where `no_text` says why.
    pub text: Option<String>,
    pub symbols: Vec<SymbolInfo>,
}

impl TreeEntry {
    fn of_file(codebase: &Codebase, file: &ListedFile) -> Self {
        Self { path: file.path.clone(), files: None, size: file.size, gap: Gap::of(codebase, file) }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

impl TreePage {
    fn new(codebase: &Codebase, all: Vec<TreeEntry>, window: &Window) -> Self {
        let (commit, total) = (codebase.snapshot.commit(), all.len());
        Self { commit, entries: window.of(all).collect(), total, next_offset: window.next(total) }
    }
}

fn missing(what: &str, path: &str) -> AppError {
    AppError::new(StatusCode::NOT_FOUND, format!("This commit has no {what} `{path}`."))
}

/// Directories come first.
pub fn directory(codebase: &Codebase, path: &str, window: &Window) -> Result<TreePage> {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    let files = &codebase.files()[codebase.files().partition_point(|file| file.path < prefix)..];
    let files = &files[..files.partition_point(|file| file.path.starts_with(&prefix))];
    if files.is_empty() && !path.is_empty() {
        return Err(missing("file or directory", path));
    }
    let entry_end = |file: &ListedFile| file.path[prefix.len()..].find('/').map(|at| prefix.len() + at);
    let alike = files.chunk_by(|left, right| {
        entry_end(left).is_some_and(|end| right.path.starts_with(&left.path[..=end]))
    });
    let entries = alike.map(|inside| match entry_end(&inside[0]) {
        None => TreeEntry::of_file(codebase, &inside[0]),
        Some(end) => TreeEntry {
            path: inside[0].path[..end].to_owned(),
            files: Some(inside.len()),
            size: inside.iter().map(|file| file.size).sum(),
            gap: None,
        },
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|entry| entry.files.is_none());
    Ok(TreePage::new(codebase, entries, window))
}

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct SkippedQuery {
    /// Only for this reason.
    #[param(inline)]
    pub gap: Option<Gap>,
    offset: usize,
}

impl SkippedQuery {
    pub fn window(&self) -> Window {
        Window { offset: self.offset, size: ENTRIES_PER_PAGE }
    }

    /// The files with a gap, source code first; and how many have each kind of gap.
    pub fn run(&self, codebase: &Codebase) -> (TreePage, BTreeMap<Gap, usize>) {
        let mut entries: Vec<_> =
            codebase.files().iter().map(|file| TreeEntry::of_file(codebase, file)).collect();
        let mut counts = BTreeMap::new();
        entries.iter().filter_map(|entry| entry.gap).for_each(|gap| *counts.entry(gap).or_default() += 1);
        entries.retain(|entry| entry.gap.is_some() && self.gap.is_none_or(|_| entry.gap == self.gap));
        entries.sort_by_key(|entry| entry.gap);
        (TreePage::new(codebase, entries, &self.window()), counts)
    }
}

pub async fn file(codebase: &Codebase, path: &str) -> Result<FileInfo> {
    let (listed, snapshot) = (codebase.file(path).ok_or_else(|| missing("file", path))?, &codebase.snapshot);
    let text = codebase.text(path).await?;
    let places =
        snapshot.file_id(path).into_iter().flat_map(|file| snapshot.with_members(Place::of_file(file)));
    Ok(FileInfo {
        commit: snapshot.commit(),
        listed: listed.clone(),
        gap: Gap::of(codebase, listed),
        text,
        symbols: places.filter_map(|place| snapshot.symbol_at(place)).map(SymbolInfo::from).collect(),
    })
}
