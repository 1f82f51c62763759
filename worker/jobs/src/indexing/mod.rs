//! Indexes commits into the store, reading only the blobs whose text or facts are not there yet.

mod reading;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracegate_domain::{
    BlobId, CommitSha, FileChange, FileMode, FileVersion, IndexProgress, ListedFile, NoText, RepoId,
};
use tracegate_git::{GitError, Repository};
use tracegate_index::{FileFacts, Format, IndexedFile, Snapshot};
use tracegate_store::{BlobInfo, OpenSnapshot, Store, facts_key, format_of};

use crate::{JobError, blocking};
use reading::{Batch, Reading, Tasks};

/// How often the store hears of progress, and so that the index is alive.
const HEARTBEAT: Duration = Duration::from_secs(1);

pub type OnProgress<'a> = &'a (dyn Fn(IndexProgress) + Sync);

pub struct Indexed {
    pub snapshot: Snapshot,
    /// How many blobs had to be parsed. The facts of the others were stored.
    pub parsed: usize,
    /// Sorted by path.
    pub files: Vec<ListedFile>,
}

struct File {
    version: FileVersion,
    /// Known without reading the blob. Another path may hold the same blob in the open.
    withheld: Option<BlobInfo>,
    /// How it is parsed, and the key of its facts.
    source: Option<(Format, String)>,
}

struct Side {
    commit: CommitSha,
    open: OpenSnapshot,
    files: Vec<File>,
}

/// An index of one or more commits, which share what they have in common.
pub(crate) struct Indexing {
    store: Store,
    repo: RepoId,
    repository: Repository,
    sides: Vec<Side>,
    facts: HashMap<String, Arc<FileFacts>>,
    blobs: HashMap<BlobId, BlobInfo>,
    pub parsed: usize,
}

/// Inflates each blob once, for both its text and its facts.
pub async fn index_commit(
    store: &Store,
    repo: RepoId,
    repository: &Repository,
    commit: CommitSha,
    on_progress: OnProgress<'_>,
) -> Result<Indexed, JobError> {
    let mut indexing = Indexing::new(store, repo, repository);
    indexing.add(commit, &reviewed_changes(store, repo, commit).await?).await?;
    let stored = async {
        let mut tasks = indexing.missing_facts().await?;
        indexing.add_missing_texts(&mut tasks).await?;
        indexing.read(tasks, on_progress).await?;
        indexing.complete().await
    };
    let stored = stored.await;
    indexing.settle(stored).await?;
    Ok(Indexed { snapshot: indexing.snapshot(0), parsed: indexing.parsed, files: indexing.listing(0) })
}

/// Those of every review of this commit.
async fn reviewed_changes(
    store: &Store,
    repo: RepoId,
    commit: CommitSha,
) -> Result<Vec<FileChange>, JobError> {
    let (mut db, mut changes) = (store.db(), Vec::new());
    for pull in db.pulls_reviewed_at(repo, commit).await? {
        for run in db.runs_of(pull.id).await?.iter().filter(|run| run.head_sha == Some(commit)) {
            changes.extend(db.changes(run.id).await?.unwrap_or_default());
        }
    }
    Ok(changes)
}

/// Stores these texts although no snapshot may list them. The caller has cited them.
pub(crate) async fn save_texts(
    store: &Store,
    repo: RepoId,
    repository: &Repository,
    blobs: Vec<BlobId>,
) -> Result<(), JobError> {
    let (mut indexing, mut tasks) = (Indexing::new(store, repo, repository), Tasks::default());
    indexing.add_texts_of(blobs, &mut tasks).await?;
    indexing.read(tasks, &|_| ()).await
}

impl File {
    fn of(version: FileVersion, repository: &Repository, secret: &HashSet<String>) -> Result<Self, GitError> {
        let withheld = if version.mode == FileMode::Submodule {
            Some(BlobInfo { size: 0, no_text: Some(NoText::Submodule) })
        } else if tracegate_llm::is_secret_path(&version.path) || secret.contains(&version.path) {
            Some(BlobInfo { size: repository.blob_size(version.blob)?, no_text: Some(NoText::Secret) })
        } else {
            None
        };
        let format = format_of(&version.path, version.mode).filter(|_| withheld.is_none());
        Ok(Self { source: format.map(|format| (format, facts_key(version.blob, format))), withheld, version })
    }
}

impl Indexing {
    pub fn new(store: &Store, repo: RepoId, repository: &Repository) -> Self {
        let (facts, blobs) = (HashMap::new(), HashMap::new());
        Self {
            store: store.clone(),
            repo,
            repository: repository.clone(),
            sides: Vec::new(),
            facts,
            blobs,
            parsed: 0,
        }
    }

    /// `changes` lead to the commit, and tell which files had a secret file's name before.
    pub async fn add(&mut self, commit: CommitSha, changes: &[FileChange]) -> Result<(), JobError> {
        let secret = changes.iter().filter(|change| tracegate_review::is_secret_change(change));
        let secret: HashSet<String> = secret.map(|change| change.path().to_owned()).collect();
        let repository = self.repository.clone();
        let files = blocking(move || {
            let files = repository.tree(commit)?.into_iter();
            files.map(|version| File::of(version, &repository, &secret)).collect::<Result<_, _>>()
        });
        let files = files.await?;
        self.sides.push(Side { commit, open: self.store.open_snapshot(self.repo, commit).await?, files });
        Ok(())
    }

    /// Enough for [`Self::snapshot`]. The texts follow in [`Self::store_rest`].
    pub async fn parse(&mut self, on_progress: OnProgress<'_>) -> Result<(), JobError> {
        let parsed = async {
            let tasks = self.missing_facts().await?;
            self.read(tasks, on_progress).await
        };
        let parsed = parsed.await;
        self.settle(parsed).await
    }

    pub async fn store_rest(mut self) -> Result<(), JobError> {
        let stored = async {
            let mut tasks = Tasks::default();
            self.add_missing_texts(&mut tasks).await?;
            self.read(tasks, &|_| ()).await?;
            self.complete().await
        };
        let stored = stored.await;
        self.settle(stored).await
    }

    /// Of the commit that was added at this position.
    pub fn snapshot(&self, side: usize) -> Snapshot {
        let Side { commit, files, .. } = &self.sides[side];
        let indexed = |file: &File| {
            let facts = self.facts.get(&file.source.as_ref()?.1)?.clone();
            Some(IndexedFile { path: file.version.path.clone(), facts })
        };
        Snapshot::new(*commit, files.iter().filter_map(indexed).collect())
    }

    fn listing(&self, side: usize) -> Vec<ListedFile> {
        let listed = |file: &File| {
            let FileVersion { path, blob, mode } = file.version.clone();
            let BlobInfo { size, no_text } = file.withheld.unwrap_or_else(|| self.blobs[&blob]);
            ListedFile { path, blob, mode, size, no_text }
        };
        self.sides[side].files.iter().map(listed).collect()
    }

    fn files(&self) -> impl Iterator<Item = &File> {
        self.sides.iter().flat_map(|side| &side.files)
    }

    async fn missing_facts(&mut self) -> Result<Tasks, JobError> {
        let mut keys: Vec<_> =
            self.files().filter_map(|file| Some(file.source.as_ref()?.1.clone())).collect();
        // In the order of the store's index, which then reads each of its pages once.
        keys.sort_unstable();
        keys.dedup();
        self.facts = self.store.db().facts(self.repo, &keys).await?;
        let mut tasks = Tasks::default();
        for file in self.files() {
            if let Some((format, _)) = file.source.as_ref().filter(|(_, key)| !self.facts.contains_key(key)) {
                tasks.parse(file.version.blob, *format);
            }
        }
        Ok(tasks)
    }

    async fn add_missing_texts(&mut self, tasks: &mut Tasks) -> Result<(), JobError> {
        let blobs =
            self.files().filter(|file| file.withheld.is_none()).map(|file| file.version.blob).collect();
        self.add_texts_of(blobs, tasks).await
    }

    async fn add_texts_of(&mut self, blobs: Vec<BlobId>, tasks: &mut Tasks) -> Result<(), JobError> {
        self.blobs = self.store.db().known_blobs(self.repo, &blobs).await?;
        blobs.into_iter().filter(|blob| !self.blobs.contains_key(blob)).for_each(|blob| tasks.pack(blob));
        Ok(())
    }

    async fn read(&mut self, tasks: Tasks, on_progress: OnProgress<'_>) -> Result<(), JobError> {
        let mut progress = IndexProgress { done: 0, total: tasks.len() as u64 };
        let (mut reading, mut batch) = (Reading::start(self.repository.clone(), tasks), Batch::default());
        let mut noted = Instant::now();
        while progress.done < progress.total {
            on_progress(progress);
            if let Ok(blobs) = tokio::time::timeout(HEARTBEAT, reading.next()).await {
                for mut blob in blobs? {
                    progress.done += 1;
                    self.parsed += blob.facts.len();
                    self.facts.extend(blob.facts.drain(..));
                    self.blobs.extend(blob.text.as_ref().map(|text| (text.blob, text.info)));
                    batch.add(blob);
                }
            }
            if batch.is_full() || progress.done == progress.total {
                std::mem::take(&mut batch).save(&self.store, self.repo).await?;
            }
            if noted.elapsed() >= HEARTBEAT {
                for side in &self.sides {
                    self.store.db().note_progress(side.open, progress).await?;
                }
                noted = Instant::now();
            }
        }
        Ok(())
    }

    async fn complete(&self) -> Result<(), JobError> {
        for (position, side) in self.sides.iter().enumerate().filter(|(_, side)| !side.open.is_ready) {
            self.store.db().complete_snapshot(side.open, self.listing(position)).await?;
        }
        Ok(())
    }

    /// Shows a failure on the snapshots, so that they do not look as if they were still being made.
    async fn settle(&self, outcome: Result<(), JobError>) -> Result<(), JobError> {
        if let Err(error) = &outcome {
            for side in &self.sides {
                // The first failure is the one to report.
                self.store.db().fail_snapshot(side.open, error.to_string()).await.ok();
            }
        }
        outcome
    }
}
