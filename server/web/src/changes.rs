//! A run's change as its pages need it. It is kept between requests, so that one file costs only that file.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OnceCell;
use tracegate_domain::{
    CommitSha, Content, CoverageReason, FileChange, FileVersion, RunId, RunStatus, Timestamp,
};
use tracegate_index::Snapshot;
use tracegate_maps::{ChangeSet, DiffSide, IndexedChange, ReviewMap, ReviewMapQuery};
use tracegate_store::Run;

use crate::App;
use crate::codebase::Codebase;
use crate::error::{AppError, Result};
use crate::view::diff::DiffLink;
use crate::view::trace::Trace;

/// The changes that were read last are kept, up to this many files in all.
const FILES_KEPT: usize = 50_000;
const RUNS_KEPT: usize = 64;

/// Differs whenever what is stored of a run does.
type Revision = (RunId, i64, Option<Timestamp>);

#[derive(Clone)]
struct Kept {
    revision: Revision,
    set: Arc<ChangeSet>,
    outline: Arc<OnceCell<Arc<Trace>>>,
}

#[derive(Clone, Default)]
pub struct ChangeSets(Arc<Mutex<VecDeque<Kept>>>);

impl ChangeSets {
    fn find(&self, revision: Revision) -> Option<Kept> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().find(|kept| kept.revision == revision).cloned()
    }

    fn keep(&self, newest: Kept) {
        let (mut all, mut files) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), 0);
        all.truncate(RUNS_KEPT - 1);
        all.retain(|older| {
            files += older.set.files.len();
            older.revision.0 != newest.revision.0 && files <= FILES_KEPT
        });
        all.push_front(newest);
    }
}

async fn kept(app: &App, run: &Run) -> Result<Kept> {
    let revision = (run.id, run.last_event, run.reported_at);
    let kept = match app.changes.find(revision) {
        Some(kept) => kept,
        None => {
            let mut db = app.store.db();
            let (files, report) = (db.changes(run.id).await?.unwrap_or_default(), db.report(run).await?);
            Kept {
                revision,
                set: Arc::new(ChangeSet::new(files, report, run.merge_base)),
                outline: Arc::default(),
            }
        }
    };
    // The commits and their changes are saved with no event.
    if run.merge_base.is_some() {
        app.changes.keep(kept.clone());
    }
    Ok(kept)
}

/// Has no files until the run has fetched its commits.
pub async fn of(app: &App, run: &Run) -> Result<Arc<ChangeSet>> {
    Ok(kept(app, run).await?.set)
}

/// As much of the trace as a finding shows.
pub async fn trace_outline(app: &App, run: &Run) -> Result<Arc<Trace>> {
    let load = async || -> Result<_> {
        let events = app.store.db().events(run.id, 0).await?;
        Ok(Arc::new(Trace::of(&events, run.status == RunStatus::Running).into_outline()))
    };
    kept(app, run).await?.outline.get_or_try_init(load).await.cloned()
}

/// For the API, where an empty list must not stand for a change that is not known.
pub fn require_commits(run: &Run) -> Result<()> {
    run.merge_base.map(drop).ok_or_else(|| AppError::conflict("This run has not fetched its commits."))
}

pub fn position(set: &ChangeSet, path: &str) -> Result<usize> {
    set.position(path)
        .ok_or_else(|| AppError::invalid(format!("`path` must name a changed file, and `{path}` is none.")))
}

/// A change with the snapshots of its commits, as far as they are stored.
#[derive(Clone)]
pub struct Indexed {
    pub set: Arc<ChangeSet>,
    snapshots: [Option<Arc<Codebase>>; 2],
}

impl Indexed {
    pub async fn load(app: &App, run: &Run) -> Result<Self> {
        let codebase = async |commit: Option<CommitSha>| match commit.filter(|_| run.merge_base.is_some()) {
            Some(commit) => app.codebases.get(run.repo_id, commit).await,
            None => Ok(None),
        };
        let (set, base, head) =
            tokio::try_join!(of(app, run), codebase(run.merge_base), codebase(run.head_sha))?;
        Ok(Self { set, snapshots: [base, head] })
    }

    pub fn without_snapshots(set: Arc<ChangeSet>) -> Self {
        Self { set, snapshots: [None, None] }
    }

    pub fn snapshot(&self, side: DiffSide) -> Option<&Snapshot> {
        self.snapshots[side as usize].as_ref().map(|codebase| &codebase.snapshot)
    }

    pub fn view(&self) -> IndexedChange<'_> {
        IndexedChange::new(&self.set, self.snapshot(DiffSide::Base), self.snapshot(DiffSide::Head))
    }

    /// Runs `work` where it may block.
    pub async fn study<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        let change = self.clone();
        tokio::task::spawn_blocking(move || work(&change)).await.map_err(AppError::internal)
    }

    pub async fn review_map(&self, run: &Run, query: ReviewMapQuery) -> Result<ReviewMap> {
        let run = run.clone();
        let map = self.study(move |change| ReviewMap::of(&change.view(), &query, &|spot| run.spot_url(spot)));
        map.await?.map_err(AppError::invalid)
    }
}

/// The masked text of a file at the merge base and at the head, or else why there is none to show.
pub async fn texts(
    app: &App,
    run: &Run,
    set: &ChangeSet,
    file: &FileChange,
) -> Result<Result<[String; 2], String>> {
    let entry = set.entry(file.path());
    let is_secret = entry.is_some_and(|entry| entry.reason == Some(CoverageReason::SecretFile));
    if !is_secret && (file.content == Content::Text || !file.edits.is_empty()) {
        let blobs: Vec<_> = file.versions().map(|version| version.blob).collect();
        let stored = app.store.db().file_texts(run.repo_id, &blobs).await?;
        let text = |version: Option<&FileVersion>| {
            version.map_or(Some(String::new()), |it| stored.get(&it.blob).cloned())
        };
        // What became text from something else has no old lines.
        let old = file.old.as_ref().filter(|_| file.content == Content::Text || file.deletions() > 0);
        if let Some(texts) = text(old).zip(text(file.new.as_ref())) {
            return Ok(Ok(texts.into()));
        }
    }
    let cause = match file.content {
        _ if is_secret => "The file may hold secrets, so it is never read or shown.",
        Content::Binary => "The file is binary.",
        Content::TooLarge => "The file is too large to compare.",
        Content::Submodule => "It is a submodule.",
        Content::Text if file.edits.is_empty() => unedited(file),
        Content::Text if run.status.is_active() => "Its text is not stored yet.",
        Content::Text => "Its text is not stored.",
    };
    let submodule =
        entry.filter(|_| file.content == Content::Submodule).and_then(|entry| entry.detail.as_deref());
    Ok(Err(submodule.unwrap_or(cause).to_owned()))
}

/// Describes a text file in which no line changed.
pub fn unedited(file: &FileChange) -> &'static str {
    match (&file.old, &file.new) {
        (None, _) => "The new file is empty.",
        (_, None) => "The deleted file was empty.",
        _ if file.renamed_from().is_some() => "The file was renamed, and no line changed.",
        _ => "No line changed.",
    }
}
