//! The branches, tags and commits that were asked to be indexed, and how each is getting on.

use sea_query::{Expr, ExprTrait, Query};
use serde::Serialize;
use tracegate_domain::{CommitSha, IndexProgress, RepoId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::snapshots::{ABANDONED_AFTER, SnapshotRow, SnapshotState, of_commit};
use crate::sql::{is, select};
use crate::{Db, Job, Pull, Result, Tx, digest, now};

pub(crate) const TABLE: &str = "index_requests";

keywords! {
    pub(crate) enum RequestState { Queued, Running, Done, Failed }
}

word_fields!(RequestState);

record!(
    "index_requests",
    pub struct IndexRequest {
        pub id: i64,
        pub repo_id: RepoId,
        /// A branch, a tag or a commit's id.
        pub revision: String,
        /// What the revision named when it was last indexed.
        commit_sha: Option<CommitSha>,
        /// What it names now, once that is fetched.
        next_sha: Option<CommitSha>,
        state: RequestState,
        problem: Option<String>,
        /// Goes up with each request, so that one made during an index is not lost.
        times: i64,
        pub requested_at: Timestamp,
    }
);

/// Of the newest attempt. An earlier commit of a branch may be there to read meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum IndexState {
    /// It was never indexed, or its index was collected or is of another version.
    Absent,
    Queued,
    /// The total is zero while the commit is fetched and listed.
    Running {
        progress: IndexProgress,
    },
    Failed {
        problem: String,
    },
    Ready {
        commit: CommitSha,
    },
}

impl IndexState {
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Queued | Self::Running { .. })
    }
}

pub(crate) fn named(repo: RepoId, revision: &str) -> Expr {
    is("repo_id", &repo).and(is("revision_hash", &digest(revision)))
}

impl Db {
    pub async fn index_request(&mut self, repo: RepoId, revision: &str) -> Result<Option<IndexRequest>> {
        self.find(named(repo, revision)).await
    }

    /// The newest indexed commit of a branch or tag. A commit's full id stands for itself.
    pub async fn indexed_revision(&mut self, repo: RepoId, revision: &str) -> Result<Option<CommitSha>> {
        let commit = match revision.parse() {
            Ok(commit) => Some(commit),
            Err(_) => self.index_request(repo, revision).await?.and_then(|request| request.commit_sha),
        };
        match commit {
            Some(commit) if self.is_indexed(repo, commit).await? => Ok(Some(commit)),
            _ => Ok(None),
        }
    }

    /// For a commit's full id, this also tells of the index that a review makes.
    pub async fn index_state(&mut self, repo: RepoId, revision: &str) -> Result<IndexState> {
        let request = self.index_request(repo, revision).await?;
        let exact: Option<CommitSha> = revision.parse().ok();
        let of_commit = match exact.or(request.as_ref().and_then(|request| request.next_sha)) {
            Some(commit) => self.state_of_commit(repo, commit).await?,
            None => IndexState::Absent,
        };
        let is_under_way = matches!(of_commit, IndexState::Running { .. } | IndexState::Ready { .. });
        Ok(match request.map(|request| (request.state, request.problem)) {
            _ if is_under_way && exact.is_some() => of_commit,
            Some((RequestState::Queued, _)) => IndexState::Queued,
            Some((RequestState::Running, _)) if !of_commit.is_active() => {
                IndexState::Running { progress: IndexProgress::default() }
            }
            Some((RequestState::Failed, problem)) => {
                IndexState::Failed { problem: problem.unwrap_or_default() }
            }
            _ => of_commit,
        })
    }

    async fn state_of_commit(&mut self, repo: RepoId, commit: CommitSha) -> Result<IndexState> {
        let Some(row) = self.find::<SnapshotRow>(of_commit(repo, commit)).await? else {
            return Ok(IndexState::Absent);
        };
        Ok(match row.state {
            SnapshotState::Ready => IndexState::Ready { commit },
            SnapshotState::Failed => IndexState::Failed { problem: row.problem.unwrap_or_default() },
            SnapshotState::Indexing if now().since(row.used_at) < ABANDONED_AFTER => IndexState::Running {
                progress: IndexProgress { done: row.done as u64, total: row.total as u64 },
            },
            SnapshotState::Indexing | SnapshotState::Expired => IndexState::Absent,
        })
    }

    /// The pull requests that a review of `head` belongs to. Their refs may be all that still holds it.
    pub async fn pulls_reviewed_at(&mut self, repo: RepoId, head: CommitSha) -> Result<Vec<Pull>> {
        let reviewed = is("repo_id", &repo).and(is("head_sha", &head));
        let ids = Query::select().column("pull_id").from("runs").and_where(reviewed).take();
        self.all(select::<Pull>().and_where(Expr::col("id").in_subquery(ids))).await
    }
}

impl Tx {
    /// Does not ask again after a failure, so that a commit which is gone is not fetched at every look.
    pub(crate) async fn request_index_once(&mut self, repo: RepoId, revision: &str) -> Result<()> {
        match self.index_request(repo, revision).await? {
            Some(request) if request.state != RequestState::Done => Ok(()),
            _ => self.request_index(repo, revision).await,
        }
    }

    /// Has a branch, tag or commit fetched and indexed. An index of it that is running finishes first.
    pub async fn request_index(&mut self, repo: RepoId, revision: &str) -> Result<()> {
        self.keep_repository(repo).await?;
        let row = values![
            "repo_id" => repo,
            "revision_hash" => digest(revision),
            "revision" => revision.to_owned(),
            "state" => RequestState::Queued,
            "times" => 0i64,
            "requested_at" => now(),
        ];
        self.insert_missing(TABLE, &["repo_id", "revision_hash"], vec![row]).await?;
        for request in self.lock::<IndexRequest>(named(repo, revision)).await? {
            let is_running = request.state == RequestState::Running;
            let state = if is_running { RequestState::Running } else { RequestState::Queued };
            let again = values!["state" => state, "times" => request.times + 1, "requested_at" => now()];
            self.update(TABLE, is("id", &request.id), again).await?;
            if !is_running {
                self.hasten(&Job::Index { request: request.id }).await?;
            }
        }
        Ok(())
    }

    pub async fn start_index(&mut self, id: i64) -> Result<Option<IndexRequest>> {
        let running = values!["state" => RequestState::Running, "next_sha" => None::<CommitSha>];
        self.update(TABLE, is("id", &id), running).await?;
        self.find(is("id", &id)).await
    }

    pub async fn pin_index(&mut self, request: &IndexRequest, commit: CommitSha) -> Result<()> {
        self.update(TABLE, is("id", &request.id), values!["next_sha" => commit]).await.map(drop)
    }

    /// Returns whether it was asked for again meanwhile, and so has to run again.
    pub async fn finish_index(&mut self, request: &IndexRequest, commit: CommitSha) -> Result<bool> {
        let present: Option<IndexRequest> = self.lock(is("id", &request.id)).await?.pop();
        let again = present.is_some_and(|present| present.times != request.times);
        let state = if again { RequestState::Queued } else { RequestState::Done };
        self.update(TABLE, is("id", &request.id), values!["state" => state, "commit_sha" => commit]).await?;
        Ok(again)
    }

    pub async fn fail_index(&mut self, id: i64, problem: String, retried: bool) -> Result<()> {
        let state = if retried { RequestState::Queued } else { RequestState::Failed };
        self.update(TABLE, is("id", &id), values!["state" => state, "problem" => problem]).await.map(drop)
    }
}
