//! From two commits to a report: the part of a review that the service and the command line share.

use std::sync::Arc;

use rayon::prelude::*;
use tracegate_domain::{
    CommitSha, FileChange, FileVersion, Node, RepoId, Report, StepOutcome, TraceEvent, counted,
};
use tracegate_git::{GitError, Repository};
use tracegate_llm::Model;
use tracegate_review::{Background, Input, Recorder, Subject, displayable_text, is_secret_change};
use tracegate_store::Store;

use crate::indexing::{index_commit, index_files};
use crate::{JobError, blocking};

/// Bounds the text that is in memory at once.
const TEXTS_PER_BATCH: usize = 64;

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
    let (result, outcome, summary) = match work.await {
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
    let input = input(store, repo, subject, background, diff, &*recorder).await?;
    Ok(tracegate_review::review(input, model, recorder).await)
}

/// What a review, or a question on one of its findings, works on.
pub async fn input(
    store: &Store,
    repo: RepoId,
    subject: Subject,
    background: Background,
    diff: Diff,
    recorder: &dyn Recorder,
) -> Result<Input, JobError> {
    let Diff { repository, merge_base, head, changes, default_head } = diff;
    let index = async {
        let replaced = changes.iter().filter_map(|change| change.old.clone()).collect();
        let (base, head) = tokio::try_join!(
            index_files(store, repo, &repository, merge_base, replaced),
            index_commit(store, repo, &repository, head)
        )?;
        let files = counted(head.snapshot.files().len(), "source file");
        let summary = format!("{files} at the head; parsed {}, and the rest were cached.", head.parsed);
        Ok(((Arc::new(base.snapshot), Arc::new(head.snapshot)), summary))
    };
    let (base_index, head_index) = step(recorder, Node::Index, index).await?;
    Ok(Input {
        subject,
        background,
        default_head,
        repository,
        merge_base,
        head,
        changes,
        head_index,
        base_index,
    })
}

/// Stores both sides of each changed file, masked, for the page that shows the diff.
pub(crate) async fn save_texts(store: &Store, repo: RepoId, diff: Diff) -> Result<(), JobError> {
    let shown = |change: &&FileChange| !change.edits.is_empty() && !is_secret_change(change);
    let mut versions: Vec<FileVersion> =
        diff.changes.iter().filter(shown).flat_map(FileChange::versions).cloned().collect();
    versions.sort_by_key(|version| version.blob);
    versions.dedup_by_key(|version| version.blob);

    for batch in versions.chunks(TEXTS_PER_BATCH) {
        let (batch, repository) = (batch.to_vec(), diff.repository.clone());
        let text = move |version: FileVersion| {
            Ok(displayable_text(&repository, &version)?.map(|text| (version.blob, text)))
        };
        let read = move || {
            batch
                .into_par_iter()
                .map(text)
                .filter_map(Result::transpose)
                .collect::<Result<Vec<_>, GitError>>()
        };
        store.db().save_file_texts(repo, &blocking(read).await?).await?;
    }
    Ok(())
}
