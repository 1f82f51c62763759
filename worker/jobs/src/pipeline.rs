//! From two commits to a report: the part of a review that the service and the command line share.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracegate_domain::{
    CommitSha, FileChange, FileMode, IndexProgress, Node, RepoId, Report, StepOutcome, TraceEvent, counted,
};
use tracegate_git::Repository;
use tracegate_llm::Model;
use tracegate_review::{Background, Input, Recorder, Subject, is_secret_change};
use tracegate_store::Store;

use crate::indexing::{self, Indexing};
use crate::{JobError, as_node, blocking};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Diff {
    pub repository: Repository,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub changes: Vec<FileChange>,
    /// Where the repository's settings are read.
    pub default_head: Option<CommitSha>,
}

impl Diff {
    /// Also returns a summary for the trace.
    pub async fn between(
        repository: Repository,
        merge_base: CommitSha,
        head: CommitSha,
    ) -> Result<(Self, String), JobError> {
        let reader = repository.clone();
        let changes = blocking(move || reader.changes(merge_base, head)).await?;
        let summary = format!(
            "{} from {} to {}.",
            counted(changes.len(), "changed file"),
            merge_base.short(),
            head.short()
        );
        Ok((Self { repository, merge_base, head, changes, default_head: None }, summary))
    }
}

/// Records `work` as a step of the trace. It returns its value and a summary.
pub async fn step<T>(
    recorder: &dyn Recorder,
    node: Node,
    work: impl Future<Output = Result<(T, String), JobError>>,
) -> Result<T, JobError> {
    recorder.record(TraceEvent::StepStarted { step: node.to_string(), node, title: node.label().to_owned() });
    let (result, outcome, summary) = match as_node(node.as_str(), work).await {
        Ok((value, summary)) => (Ok(value), StepOutcome::Done, summary),
        Err(error) => (Err(error.clone()), StepOutcome::Failed, error.to_string()),
    };
    recorder.record(TraceEvent::StepEnded { step: node.to_string(), outcome, summary });
    result
}

/// Indexes both sides through the store's cache, and reviews.
pub async fn review(
    store: &Store,
    repo: RepoId,
    subject: Subject,
    background: Background,
    diff: Diff,
    model: Option<Model>,
    recorder: Arc<dyn Recorder>,
) -> Result<Report, JobError> {
    let (input, indexing) = prepare(store, repo, subject, background, diff, &*recorder).await?;
    Ok(tokio::join!(tracegate_review::review(input, model, recorder), store_rest(indexing)).0)
}

/// What a review, or a question or a fix for one of its findings, works on.
pub async fn input(
    store: &Store,
    repo: RepoId,
    subject: Subject,
    background: Background,
    diff: Diff,
    recorder: &dyn Recorder,
) -> Result<Input, JobError> {
    let (input, indexing) = prepare(store, repo, subject, background, diff, recorder).await?;
    store_rest(indexing).await;
    Ok(input)
}

/// A review needs none of it, so a failure here shows on the snapshots and costs no paid review.
async fn store_rest(indexing: Indexing) {
    if let Err(error) = indexing.store_rest().await {
        tracing::warn!(%error, "the reviewed commits could not be stored");
    }
}

async fn prepare(
    store: &Store,
    repo: RepoId,
    subject: Subject,
    background: Background,
    diff: Diff,
    recorder: &dyn Recorder,
) -> Result<(Input, Indexing), JobError> {
    let Diff { repository, merge_base, head, changes, default_head } = diff;
    let mut indexing = Indexing::new(store, repo, &repository);
    let reported = Mutex::new(Instant::now());
    let report = |progress: IndexProgress| {
        let mut reported = reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.elapsed() >= PROGRESS_INTERVAL {
            *reported = Instant::now();
            recorder.record(TraceEvent::StepProgress {
                step: Node::Index.to_string(),
                summary: progress.to_string(),
            });
        }
    };
    let index = async {
        indexing.add(head, &changes).await?;
        indexing.add(merge_base, &[]).await?;
        indexing.parse(&report).await?;
        let (head, base) = (indexing.snapshot(0), indexing.snapshot(1));
        let files = counted(head.files().len(), "source file");
        let summary = format!(
            "{files} at the head. Parsed {} for it and the merge base; any others were cached.",
            indexing.parsed
        );
        Ok(((Arc::new(base), Arc::new(head)), summary))
    };
    let (base_index, head_index) = step(recorder, Node::Index, index).await?;
    let input = Input {
        subject,
        background,
        default_head,
        repository,
        merge_base,
        head,
        changes,
        head_index,
        base_index,
    };
    Ok((input, indexing))
}

/// Stores both sides of each changed file, masked, for the page that shows the diff.
pub(crate) async fn save_texts(store: &Store, repo: RepoId, diff: Diff) -> Result<(), JobError> {
    let shown = |change: &&FileChange| !change.edits.is_empty() && !is_secret_change(change);
    let versions = diff.changes.iter().filter(shown).flat_map(FileChange::versions);
    let blobs = versions.filter(|version| version.mode != FileMode::Submodule).map(|version| version.blob);
    indexing::save_texts(store, repo, &diff.repository, blobs.collect()).await
}
