//! The Diff tab: a page of the changed files. The first few come with their lines, and the rest when they are neared.

use std::time::Duration;

use askama::Template;
use futures::future::try_join_all;
use tracegate_domain::{Coverage, CoverageReason, LedgerEntry};
use tracegate_maps::{ChangeSet, DiffSide, Tour};
use tracegate_store::Run;

use super::Viewing;
use super::diff_file::{Depth, Files};
use super::diff_query::{DiffQuery, Layout, Only, Order};
use crate::changes::{self, Indexed};
use crate::error::Result;
use crate::view::diff::{DiffLink, anchor};
use crate::view::{Linked, counted, grouped, words};

const FILES_PER_PAGE: usize = 100;
/// Files come with their lines until either runs out.
const FILES_AT_ONCE: usize = 12;
const CHANGED_LINES_AT_ONCE: u32 = 400;
/// A file with more waits until the reader asks for it.
const CHANGED_LINES_UNASKED: u32 = 1_500;
/// How long the page waits for the index. After that its names become links a moment later.
const INDEX_PATIENCE: Duration = Duration::from_millis(150);

#[derive(Template)]
#[template(path = "review/diff.html")]
struct DiffPage<'a> {
    run: &'a Run,
    set: &'a ChangeSet,
    query: &'a DiffQuery,
    /// How many files pass the filter, and how many of those are on earlier pages.
    matching: usize,
    skipped: usize,
    /// The paths on this page, in runs that share a folder.
    folders: Vec<(&'a str, Vec<&'a str>)>,
    sections: Vec<String>,
    /// The first file of the neighbouring pages.
    previous: Option<&'a str>,
    next: Option<&'a str>,
    lacks_index: bool,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let query: &DiffQuery = &page.place.parameters()?;
    let (change, is_settled) = indexed(page, run, query.order == Order::Tour).await?;
    let set = &*change.set;
    let mut listed = match query.order {
        Order::Path => (0..set.files.len()).collect(),
        Order::Tour => change.study(|change| Tour::of(&change.view()).files().to_vec()).await?,
    };
    let (linked, needle) = (set.position(&query.path), query.q.trim().to_lowercase());
    listed.retain(|file| Some(*file) == linked || passes(set, *file, &needle, query.only));

    let start = listed.iter().position(|file| Some(*file) == linked).unwrap_or(0);
    let skipped = start - start % FILES_PER_PAGE;
    let shown = &listed[skipped..listed.len().min(skipped + FILES_PER_PAGE)];
    let (mut files_left, mut lines_left) = (FILES_AT_ONCE, CHANGED_LINES_AT_ONCE);
    let mut depth = |at: usize, file: usize| {
        let (size, is_linked) =
            (set.files[file].additions() + set.files[file].deletions(), Some(file) == linked);
        if let Some(cause) = held_back(set, file, size).filter(|_| !is_linked) {
            return Depth::OnRequest(cause);
        }
        if at >= start && files_left > 0 && (size <= lines_left || at == start) {
            (files_left, lines_left) = (files_left - 1, lines_left.saturating_sub(size));
            return Depth::Lines;
        }
        if size == 0 && set.citations(set.files[file].path()).is_empty() {
            Depth::Lines
        } else {
            Depth::WhenNear
        }
    };
    let depths: Vec<_> = (skipped..).zip(shown).map(|(at, file)| (*file, depth(at, *file))).collect();

    let files = Files::new(page, run, &change, query, is_settled);
    let path_at = |at: Option<usize>| Some(set.files[*listed.get(at?)?].path());
    let paths: Vec<_> = shown.iter().map(|file| set.files[*file].path()).collect();
    let folders =
        paths.chunk_by(|a, b| folder(a) == folder(b)).map(|paths| (folder(paths[0]), paths.to_vec()));
    let page = DiffPage {
        sections: try_join_all(depths.into_iter().map(|(file, depth)| files.render(file, depth))).await?,
        folders: folders.collect(),
        previous: path_at(skipped.checked_sub(FILES_PER_PAGE)),
        next: path_at(Some(skipped + FILES_PER_PAGE)),
        matching: listed.len(),
        lacks_index: is_settled && change.snapshot(DiffSide::Head).is_none(),
        skipped,
        run,
        set,
        query,
    };
    Ok(page.render()?)
}

/// Also says whether the snapshots were waited for. If not, they go on loading for the requests that follow.
async fn indexed(page: &Viewing, run: &Run, must_wait: bool) -> Result<(Indexed, bool)> {
    let set = changes::of(&page.app, run).await?;
    let patience = if must_wait { Duration::MAX } else { INDEX_PATIENCE };
    match tokio::time::timeout(patience, Indexed::load(&page.app, run)).await {
        Ok(change) => Ok((change?, true)),
        Err(_) => Ok((Indexed::without_snapshots(set), false)),
    }
}

fn passes(set: &ChangeSet, file: usize, needle: &str, only: Only) -> bool {
    let file = &set.files[file];
    (needle.is_empty() || file.versions().any(|version| version.path.to_lowercase().contains(needle)))
        && match only {
            Only::All => true,
            Only::Findings => !set.citations(file.path()).is_empty(),
            Only::Unreviewed => {
                set.entry(file.path()).is_none_or(|entry| entry.coverage != Coverage::Reviewed)
            }
        }
}

fn held_back(set: &ChangeSet, file: usize, changed_lines: u32) -> Option<&'static str> {
    let path = set.files[file].path();
    match set.entry(path).and_then(|entry| entry.reason) {
        _ if changed_lines == 0 || !set.citations(path).is_empty() => None,
        Some(CoverageReason::SecretFile) => None,
        Some(CoverageReason::Lockfile) => Some("A package manager writes this file."),
        Some(CoverageReason::Minified) => Some("It is a minified bundle."),
        _ => (changed_lines > CHANGED_LINES_UNASKED).then_some("The diff is long."),
    }
}

fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

fn coverage(entry: &LedgerEntry) -> String {
    entry
        .reason
        .map_or_else(|| entry.coverage.to_string(), |reason| format!("{}: {}", entry.coverage, words(reason)))
}
