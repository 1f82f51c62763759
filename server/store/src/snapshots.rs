//! Indexed commits. A snapshot is a list of files; their text and facts are shared, and edges are not stored.
//!
//! An index opens its snapshot before it looks at what is stored, and can complete it only if upkeep has not
//! expired it since. So nothing that it took for stored can have been collected.

use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::{CommitSha, IndexProgress, ListedFile, NoText, RepoId, Timestamp, keywords};
use tracegate_index::{FACTS_VERSION, IndexedFile, Snapshot};
use utoipa::ToSchema;

use crate::sql::{Cell, after, blocking, is, is_any};
use crate::{Db, Error, Result, Store, facts_key, format_of, now};

pub(crate) const TABLE: &str = "snapshots";
/// An index that has been silent for this long was cancelled, or its process was killed.
pub(crate) const ABANDONED_AFTER: Duration = Duration::from_secs(120);

keywords! {
    pub(crate) enum SnapshotState { Indexing, Ready, Failed, Expired }
}

word_fields!(SnapshotState);
json_fields!(Parts);

/// The keys of a listing's parts.
#[derive(Default, Serialize, serde::Deserialize)]
pub(crate) struct Parts(pub Vec<String>);

record!(
    "snapshots",
    pub(crate) struct SnapshotRow {
        pub id: i64,
        pub state: SnapshotState,
        pub done: i64,
        pub total: i64,
        pub problem: Option<String>,
        pub parts: Parts,
        pub used_at: Timestamp,
    }
);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct IndexedCommit {
    pub commit: CommitSha,
    pub files: i64,
    pub indexed_at: Timestamp,
}

/// A snapshot that an index is working on.
#[derive(Clone, Copy, Debug)]
pub struct OpenSnapshot {
    id: i64,
    repo: RepoId,
    /// It was complete before, so its listing and texts need no saving.
    pub is_ready: bool,
}

pub struct StoredSnapshot {
    /// Sorted by path.
    pub files: Vec<ListedFile>,
    pub snapshot: Snapshot,
}

/// Snapshots of other versions of the facts are never read.
pub(crate) fn of_commit(repo: RepoId, commit: CommitSha) -> Expr {
    is("repo_id", &repo).and(is("commit_sha", &commit)).and(is("facts_version", &FACTS_VERSION))
}

pub(crate) fn in_state(state: SnapshotState) -> Expr {
    is("state", &state)
}

pub(crate) fn is_being_indexed() -> Expr {
    in_state(SnapshotState::Indexing).and(after("used_at", &(now() - ABANDONED_AFTER)))
}

impl OpenSnapshot {
    fn unfinished(&self) -> Expr {
        is("id", &self.id).and(is_any("state", &[SnapshotState::Indexing, SnapshotState::Failed]))
    }
}

impl Store {
    /// Several indexes may have one snapshot open at once.
    pub async fn open_snapshot(&self, repo: RepoId, commit: CommitSha) -> Result<OpenSnapshot> {
        let mut tx = self.begin().await?;
        tx.keep_repository(repo).await?;
        tx.delete(TABLE, of_commit(repo, commit).and(in_state(SnapshotState::Expired))).await?;
        let row = values![
            "repo_id" => repo,
            "commit_sha" => commit,
            "facts_version" => FACTS_VERSION,
            "state" => SnapshotState::Indexing,
            "done" => 0i64,
            "total" => 0i64,
            "parts" => Parts::default(),
            "indexed_at" => now(),
            "used_at" => now(),
        ];
        tx.insert_missing(TABLE, &["repo_id", "commit_sha", "facts_version"], vec![row]).await?;
        let row: Option<SnapshotRow> = tx.lock(of_commit(repo, commit)).await?.pop();
        let row = row.ok_or(Error::SnapshotExpired)?;
        let is_ready = row.state == SnapshotState::Ready;
        let state = if is_ready { SnapshotState::Ready } else { SnapshotState::Indexing };
        tx.update(TABLE, is("id", &row.id), values!["state" => state, "used_at" => now()]).await?;
        tx.commit().await?;
        Ok(OpenSnapshot { id: row.id, repo, is_ready })
    }

    /// `None` unless the commit is indexed whole. Reading a snapshot keeps it from upkeep for a while.
    ///
    /// One that another version of the facts made, or that is damaged, is queued to be indexed again.
    pub async fn snapshot(&self, repo: RepoId, commit: CommitSha) -> Result<Option<StoredSnapshot>> {
        let mut db = self.db();
        let ready = is("repo_id", &repo).and(is("commit_sha", &commit)).and(in_state(SnapshotState::Ready));
        if !db.update(TABLE, ready.clone(), values!["used_at" => now()]).await? {
            return Ok(None);
        }
        let row: Option<SnapshotRow> = db.find(ready.and(of_commit(repo, commit))).await?;
        let mut damaged = None;
        if let Some(row) = row {
            match db.assemble(repo, commit, row.parts).await? {
                Some(stored) => return Ok(Some(stored)),
                None => damaged = Some(row.id),
            }
        }
        let mut tx = self.begin().await?;
        tx.request_index_once(repo, &commit.to_string()).await?;
        if let Some(id) = damaged {
            let problem = "Its stored index is damaged.".to_owned();
            tx.update(TABLE, is("id", &id), values!["state" => SnapshotState::Failed, "problem" => problem])
                .await?;
        }
        tx.commit().await.map(|()| None)
    }
}

impl Db {
    /// Also shows that the index is alive.
    pub async fn note_progress(&mut self, snapshot: OpenSnapshot, progress: IndexProgress) -> Result<()> {
        let values = values![
            "state" => SnapshotState::Indexing,
            "done" => progress.done as i64,
            "total" => progress.total as i64,
            "used_at" => now(),
        ];
        self.update(TABLE, snapshot.unfinished(), values).await.map(drop)
    }

    pub async fn fail_snapshot(&mut self, snapshot: OpenSnapshot, problem: String) -> Result<()> {
        let failed = values!["state" => SnapshotState::Failed, "problem" => problem];
        self.update(TABLE, snapshot.unfinished(), failed).await.map(drop)
    }

    /// The text and facts of all `files`, which are sorted by path, must be saved already.
    pub async fn complete_snapshot(&mut self, snapshot: OpenSnapshot, files: Vec<ListedFile>) -> Result<()> {
        let count = files.len() as i64;
        let ready = values![
            "state" => SnapshotState::Ready,
            "parts" => Parts(self.save_listing(snapshot.repo, files).await?),
            "total" => count,
            "indexed_at" => now(),
            "used_at" => now(),
        ];
        let is_kept = is("id", &snapshot.id).and(in_state(SnapshotState::Expired).not());
        if self.update(TABLE, is_kept, ready).await? { Ok(()) } else { Err(Error::SnapshotExpired) }
    }

    /// `None` if a part of it is missing or damaged.
    async fn assemble(
        &mut self,
        repo: RepoId,
        commit: CommitSha,
        parts: Parts,
    ) -> Result<Option<StoredSnapshot>> {
        let (files, is_whole) = self.listing(repo, &parts.0).await?;
        let (paths, keys): (Vec<_>, Vec<_>) =
            files.iter().filter_map(|file| Some((file.path.clone(), key_of_facts(file)?))).unzip();
        let facts = self.facts(repo, &keys).await?;
        blocking(move || {
            let indexed = |(path, key)| Some(IndexedFile { path, facts: facts.get(&key)?.clone() });
            let indexed: Option<_> = paths.into_iter().zip(keys).map(indexed).collect();
            let snapshot = indexed.filter(|_| is_whole).map(|indexed| Snapshot::new(commit, indexed));
            Ok(snapshot.map(|snapshot| StoredSnapshot { files, snapshot }))
        })
        .await
    }

    /// Empty if no commit is indexed.
    pub(crate) async fn newest_listing(&mut self, repo: RepoId) -> Result<Vec<ListedFile>> {
        let mut query = Query::select();
        query.column("parts").from(TABLE).and_where(is("repo_id", &repo).and(in_state(SnapshotState::Ready)));
        let parts: Option<Parts> = self.scalars(query.order_by("id", Order::Desc).limit(1)).await?.pop();
        Ok(self.listing(repo, &parts.unwrap_or_default().0).await?.0)
    }

    /// The newest first.
    pub async fn indexed_commits(&mut self, repo: RepoId, limit: u64) -> Result<Vec<IndexedCommit>> {
        let mut query = Query::select();
        query.columns(["commit_sha", "total", "indexed_at"]).from(TABLE).and_where(is("repo_id", &repo));
        query.and_where(is("facts_version", &FACTS_VERSION).and(in_state(SnapshotState::Ready)));
        let rows = self.rows(query.order_by("id", Order::Desc).limit(limit)).await?;
        let commit = |row| {
            Ok(IndexedCommit {
                commit: Cell::read(row, 0)?,
                files: Cell::read(row, 1)?,
                indexed_at: Cell::read(row, 2)?,
            })
        };
        rows.iter().map(commit).collect()
    }

    pub async fn is_indexed(&mut self, repo: RepoId, commit: CommitSha) -> Result<bool> {
        Ok(self.count(TABLE, of_commit(repo, commit).and(in_state(SnapshotState::Ready))).await? > 0)
    }
}

pub(crate) fn key_of_facts(file: &ListedFile) -> Option<String> {
    let format = format_of(&file.path, file.mode).filter(|_| file.no_text != Some(NoText::Secret))?;
    Some(facts_key(file.blob, format))
}
