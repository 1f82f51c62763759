//! The Diff tab.

use askama::Template;
use serde::Deserialize;
use tracegate_domain::{Content, FileChange, LedgerEntry, Report};
use tracegate_store::Run;

use super::Viewing;
use super::finding::Cards;
use crate::error::{AppError, Result};
use crate::view::diff::{self, DiffLink, FileDiff, anchor};
use crate::view::words;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    /// The diff opens at the page that holds this changed file.
    path: String,
}

#[derive(Template)]
#[template(path = "review/diff.html")]
struct DiffPage<'a> {
    run: &'a Run,
    report: &'a Report,
    cards: Cards<'a>,
    files: Vec<FileDiff>,
    /// The first file of the neighbouring pages.
    previous: Option<String>,
    next: Option<String>,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let (mut db, Parameters { path }) = (page.app.store.db(), page.place.parameters()?);
    let report = &db.report(run).await?;
    let mut changes = db.changes(run.id).await?.unwrap_or_default();
    changes.sort_by(|a, b| a.path().cmp(b.path()));
    let file = changes.partition_point(|change| change.path() < path.as_str());
    let pages = diff::pages(&changes);
    let current = pages.iter().position(|page| page.contains(&file)).unwrap_or(0);
    let first_file = |page: Option<usize>| Some(changes[pages.get(page?)?.start].path().to_owned());
    let (previous, next) = (first_file(current.checked_sub(1)), first_file(Some(current + 1)));

    let shown: Vec<_> = changes.drain(pages.get(current).cloned().unwrap_or_default()).collect();
    let blobs: Vec<_> = shown.iter().flat_map(FileChange::versions).map(|version| version.blob).collect();
    let (texts, head) = (db.file_texts(run.repo_id, &blobs).await?, run.head_sha);
    let findings = report.findings.clone();
    let lay_out =
        move || shown.into_iter().map(|change| FileDiff::new(change, &texts, &findings, head)).collect();
    let files = tokio::task::spawn_blocking(lay_out).await.map_err(AppError::internal)?;
    Ok(DiffPage { run, report, cards: Cards::load(page, run, report).await?, files, previous, next }
        .render()?)
}

impl DiffPage<'_> {
    fn entry(&self, path: &str) -> Option<&LedgerEntry> {
        self.report.files.iter().find(|entry| entry.path == path)
    }

    fn why_no_text(&self, change: &FileChange) -> &str {
        let stored = self.entry(change.path()).filter(|entry| change.edits.is_empty() || !entry.is_gap());
        stored.and_then(|entry| entry.detail.as_deref()).unwrap_or(match change.content {
            Content::Binary => "The file is binary.",
            Content::TooLarge => "The file is too large to show.",
            Content::Submodule => "It is a submodule.",
            Content::Text if change.edits.is_empty() => "No line changed.",
            Content::Text if self.run.status.is_active() => "Its text is not stored yet.",
            Content::Text => "Its text is not stored.",
        })
    }
}
