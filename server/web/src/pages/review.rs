//! A pull request with one of its runs: the part of the page that changes while a review goes on.

use std::collections::HashMap;

use askama::Template;
use serde::Deserialize;
use tracegate_domain::{
    Content, Coverage, FileChange, Finding, LedgerEntry, Report, Role, RunStatus, SkipCause, TraceEvent,
    keywords,
};
use tracegate_store::{Db, Pull, Run, RunRequest, Slot};

use crate::actions::reviews::offers_repository_key;
use crate::auth::Access;
use crate::error::{AppError, Result};
use crate::view::diff::{self, FileDiff, quoted_lines};
use crate::view::markdown::to_html;
use crate::view::trace::Trace;
use crate::view::{Linked, When, counted, duration, spending, web_link, words};

/// On the overview. The ledger has them all.
const UNREVIEWED_SHOWN: usize = 12;
const SYMBOLS_SHOWN: usize = 40;

keywords! {
    #[derive(Default)]
    pub enum Tab {
        #[default]
        Overview,
        Diff,
        Files,
        Trace,
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Place {
    pub tab: Tab,
    /// The diff opens at the page that holds this changed file.
    pub file: usize,
    pub after: Option<i64>,
}

#[derive(Default)]
struct DiffPage {
    files: Vec<FileDiff>,
    /// The first file of the neighbouring pages.
    previous: Option<usize>,
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "review/main.html")]
pub struct Review {
    pub access: Access,
    pub pull: Pull,
    pub run: Option<Run>,
    pub place: Place,
    runs: Vec<Run>,
    report: Report,
    /// Of each changed file, in the ledger and in the diff alike.
    positions: HashMap<String, usize>,
    trace: Trace,
    diff: DiffPage,
    has_own_model: bool,
    started_by: Option<String>,
}

impl Review {
    pub async fn load(
        db: &mut Db,
        access: Access,
        pull: Pull,
        run: Option<Run>,
        place: Place,
    ) -> Result<Self> {
        let mut review = Self {
            runs: db.runs_of(pull.id).await?,
            has_own_model: db.credential(&Slot::Model(access.user().id)).await?.is_some(),
            report: Report::empty(RunStatus::Queued, None),
            positions: HashMap::new(),
            trace: Trace::default(),
            diff: DiffPage::default(),
            started_by: None,
            run: run.clone(),
            access,
            pull,
            place,
        };
        let Some(run) = run else { return Ok(review) };
        review.report = db.report(&run).await?;
        review.report.files.sort_by(|a, b| a.path.cmp(&b.path));
        review.positions = review
            .report
            .files
            .iter()
            .enumerate()
            .map(|(position, entry)| (entry.path.clone(), position))
            .collect();
        review.trace = Trace::of(&db.events(run.id, 0).await?, run.status == RunStatus::Running);
        if let RunRequest::OwnKey { user } | RunRequest::RepositoryKey { user } = run.request {
            review.started_by = db.user(user).await?.map(|user| user.login);
        }
        if place.tab == Tab::Diff {
            review.diff = diff_page(db, &run, review.report.findings.clone(), place.file).await?;
        }
        Ok(review)
    }

    fn can_act(&self) -> bool {
        self.access.role >= Role::Member
    }

    fn can_use_repository_key(&self) -> bool {
        offers_repository_key(&self.access.repository, self.access.role, self.access.user())
    }

    fn is_busy(&self) -> bool {
        self.runs.first().is_some_and(|run| run.status.is_active())
    }

    fn newer_run(&self) -> Option<&Run> {
        self.runs.first().filter(|newest| self.run.as_ref().is_some_and(|run| run.id != newest.id))
    }

    fn unreviewed(&self) -> Vec<&LedgerEntry> {
        let mut entries: Vec<_> = self
            .report
            .files
            .iter()
            .filter(|entry| matches!(entry.coverage, Coverage::Skipped | Coverage::Failed))
            .collect();
        entries.sort_by_key(|entry| !entry.is_gap());
        entries
    }

    fn entry(&self, path: &str) -> Option<&LedgerEntry> {
        self.report.files.get(*self.positions.get(path)?)
    }

    fn why_no_text(&self, change: &FileChange) -> &str {
        let stored = self.entry(change.path()).filter(|entry| change.edits.is_empty() || !entry.is_gap());
        stored.and_then(|entry| entry.detail.as_deref()).unwrap_or(match change.content {
            Content::Binary => "The file is binary.",
            Content::TooLarge => "The file is too large to show.",
            Content::Submodule => "It is a submodule.",
            Content::Text if change.edits.is_empty() => "No line changed.",
            Content::Text if self.is_busy() => "Its text is not stored yet.",
            Content::Text => "Its text is not stored.",
        })
    }

    /// Where the diff shows `path`, if it is a changed file.
    fn diff_url(&self, path: &str) -> Option<String> {
        Some(format!("{}?tab=diff&file={}", self.run.as_ref()?.url(), self.positions.get(path)?))
    }

    fn file_url(&self, path: &str) -> String {
        self.diff_url(path)
            .zip(self.positions.get(path))
            .map(|(url, position)| format!("{url}#file-{position}"))
            .unwrap_or_default()
    }
}

async fn diff_page(db: &mut Db, run: &Run, findings: Vec<Finding>, file: usize) -> Result<DiffPage> {
    let mut changes = db.changes(run.id).await?.unwrap_or_default();
    changes.sort_by(|a, b| a.path().cmp(b.path()));
    let pages = diff::pages(&changes);
    let current = pages.iter().position(|page| page.contains(&file)).unwrap_or(0);
    let first_file = |page: Option<usize>| Some(pages.get(page?)?.start);
    let (previous, next) = (first_file(current.checked_sub(1)), first_file(Some(current + 1)));

    let range = pages.get(current).cloned().unwrap_or_default();
    let shown: Vec<_> = range.clone().zip(changes.drain(range)).collect();
    let blobs: Vec<_> =
        shown.iter().flat_map(|(_, change)| change.versions()).map(|version| version.blob).collect();
    let (texts, head) = (db.file_texts(run.repo_id, &blobs).await?, run.head_sha);
    let lay_out = move || {
        shown
            .into_iter()
            .map(|(position, change)| FileDiff::new(position, change, &texts, &findings, head))
            .collect()
    };
    Ok(DiffPage {
        files: tokio::task::spawn_blocking(lay_out).await.map_err(AppError::internal)?,
        previous,
        next,
    })
}
