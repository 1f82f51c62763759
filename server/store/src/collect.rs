//! Collects the snapshots that nobody has used for a while, and then the text and facts that none lists.
//!
//! Whoever comes to rely on stored content first holds the repository and opens a snapshot or cites a blob.
//! Each deletion holds the repository alone, and happens only if neither has been done since the count.

use std::collections::HashSet;
use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order, Query};
use tracegate_domain::{BlobId, CommitSha, PullState, RepoId, RunId, RunStatus, Timestamp};

use crate::blobs::{FACTS, KEYS_PER_QUERY, LISTING_PARTS, Shelf, TEXTS};
use crate::index_requests::{self, RequestState, named};
use crate::snapshots::{Parts, SnapshotState, TABLE, in_state, is_being_indexed, key_of_facts};
use crate::sql::{Hold, after, is, is_any, not_after};
use crate::{Db, Result, Store, Tx};

/// How long a snapshot that nothing else keeps stays after its last use.
pub const SNAPSHOT_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const CITATIONS: &str = "citations";
const PARTS_PER_READ: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Done,
    /// An index or a review got in the way. What is left waits for the next collection.
    Interrupted,
}

/// Changes whenever someone comes to rely on stored content.
#[derive(PartialEq)]
struct Reliance {
    snapshots: Vec<i64>,
    citations: i64,
}

fn of_runs(repo: RepoId) -> Expr {
    Expr::col("run_id")
        .in_subquery(Query::select().column("id").from("runs").and_where(is("repo_id", &repo)).take())
}

impl Db {
    /// Keeps the snapshots of these commits for as long as the run is stored.
    pub async fn cite_commits(&mut self, run: RunId, commits: Vec<CommitSha>) -> Result<()> {
        self.cite(run, commits.into_iter().map(String::from).collect()).await
    }

    /// Blobs and commits share the table, since no two git objects have one id.
    pub(crate) async fn cite(&mut self, run: RunId, mut objects: Vec<String>) -> Result<()> {
        objects.sort_unstable();
        objects.dedup();
        let rows = objects.into_iter().map(|object| values!["run_id" => run, "object_id" => object]);
        self.insert_missing(CITATIONS, &["run_id", "object_id"], rows.collect()).await
    }

    /// The repositories with a snapshot that was last used before `cutoff`, or was never completed.
    pub async fn repositories_to_collect(&mut self, cutoff: Timestamp) -> Result<Vec<RepoId>> {
        let due = not_after("used_at", &cutoff)
            .or(in_state(SnapshotState::Ready).not().and(is_being_indexed().not()));
        self.scalars(Query::select().distinct().column("repo_id").from(TABLE).and_where(due)).await
    }

    async fn reliance(&mut self, repo: RepoId) -> Result<Reliance> {
        let mut snapshots = self.column(TABLE, "id", is("repo_id", &repo)).await?;
        snapshots.sort_unstable();
        Ok(Reliance { snapshots, citations: self.count(CITATIONS, of_runs(repo)).await? })
    }

    /// The default branch's newest, and both sides of each open pull request's newest run and of active runs.
    async fn commits_in_use(&mut self, repo: RepoId) -> Result<Vec<CommitSha>> {
        let branch = self.refs(repo).await?.default_branch.unwrap_or_default();
        let mut commits: Vec<Option<CommitSha>> =
            self.column(index_requests::TABLE, "commit_sha", named(repo, &branch)).await?;
        let open =
            is("repo_id", &repo).and(is("state", &PullState::Open)).and(Expr::col("request").is_not_null());
        let newest = Query::select().column("latest_run_id").from("pulls").and_where(open).take();
        let active = is_any("status", RunStatus::ALL.iter().filter(|status| status.is_active()));
        let runs = is("repo_id", &repo).and(Expr::col("id").in_subquery(newest).or(active));
        for side in ["merge_base", "head_sha"] {
            commits.extend(self.column::<Option<CommitSha>>("runs", side, runs.clone()).await?);
        }
        Ok(commits.into_iter().flatten().collect())
    }

    /// The keys of all that must stay, whichever shelf it is on.
    async fn keys_in_use(&mut self, repo: RepoId) -> Result<HashSet<String>> {
        let ready = is("repo_id", &repo).and(in_state(SnapshotState::Ready));
        let listings: Vec<Parts> = self.column(TABLE, "parts", ready).await?;
        let mut keys: HashSet<String> = listings.into_iter().flat_map(|parts| parts.0).collect();
        let mut listed: HashSet<BlobId> = HashSet::new();
        for parts in Vec::from_iter(keys.iter().cloned()).chunks(PARTS_PER_READ) {
            for file in self.listing(repo, parts).await?.0 {
                keys.extend(key_of_facts(&file));
                listed.insert(file.blob);
            }
        }
        keys.extend(listed.into_iter().map(String::from));
        keys.extend(self.column::<String>(CITATIONS, "object_id", of_runs(repo)).await?);
        Ok(keys)
    }

    async fn keys_after(&mut self, shelf: Shelf, repo: RepoId, last: &String) -> Result<Vec<String>> {
        let mut query = Query::select();
        query.column(shelf.1).from(shelf.0).and_where(is("repo_id", &repo).and(after(shelf.1, last)));
        self.scalars(query.order_by(shelf.1, Order::Asc).limit(KEYS_PER_QUERY as u64)).await
    }
}

impl Store {
    /// Safe beside indexes, reviews and other collections in any process.
    pub async fn collect(&self, repo: RepoId, unused_since: Timestamp) -> Result<Collection> {
        let mut tx = self.alone_with(repo).await?;
        if tx.count(TABLE, is("repo_id", &repo).and(is_being_indexed())).await? > 0 {
            return Ok(Collection::Interrupted);
        }
        // The expired rows go last, so that an interrupted collection is taken up again.
        let expired = is("repo_id", &repo).and(in_state(SnapshotState::Expired));
        tx.expire(repo, unused_since).await?;
        let (has_expired, counted) = (tx.count(TABLE, expired.clone()).await? > 0, tx.reliance(repo).await?);
        tx.commit().await?;
        if !has_expired {
            return Ok(Collection::Done);
        }

        let in_use = self.db().keys_in_use(repo).await?;
        for shelf in [LISTING_PARTS, FACTS, TEXTS] {
            let mut last = String::new();
            loop {
                let mut keys = self.db().keys_after(shelf, repo, &last).await?;
                let Some(key) = keys.last() else { break };
                last.clone_from(key);
                keys.retain(|key| !in_use.contains(key));
                if !keys.is_empty()
                    && !self
                        .delete_unless_relied_on(repo, &counted, shelf.0, shelf.holding(repo, &keys))
                        .await?
                {
                    return Ok(Collection::Interrupted);
                }
            }
        }
        let is_done = self.delete_unless_relied_on(repo, &counted, TABLE, expired).await?;
        Ok(if is_done { Collection::Done } else { Collection::Interrupted })
    }

    async fn alone_with(&self, repo: RepoId) -> Result<Tx> {
        let mut tx = self.begin().await?;
        tx.hold("repositories", is("id", &repo), Hold::Exclusive).await?;
        Ok(tx)
    }

    async fn delete_unless_relied_on(
        &self,
        repo: RepoId,
        counted: &Reliance,
        table: &'static str,
        rows: Expr,
    ) -> Result<bool> {
        let mut tx = self.alone_with(repo).await?;
        let reopened =
            is("repo_id", &repo).and(in_state(SnapshotState::Indexing).or(in_state(SnapshotState::Failed)));
        if tx.reliance(repo).await? != *counted || tx.count(TABLE, reopened).await? > 0 {
            return Ok(false);
        }
        tx.delete(table, rows).await?;
        tx.commit().await.map(|()| true)
    }
}

impl Tx {
    /// Afterwards each of the repository's snapshots is ready or expired.
    async fn expire(&mut self, repo: RepoId, unused_since: Timestamp) -> Result<()> {
        let cited = Query::select().column("object_id").from(CITATIONS).and_where(of_runs(repo)).take();
        let unused = not_after("used_at", &unused_since)
            .and(Expr::col("commit_sha").not_in_subquery(cited))
            .and(is_any("commit_sha", &self.commits_in_use(repo).await?).not());
        let due = is("repo_id", &repo).and(unused.or(in_state(SnapshotState::Ready).not()));
        self.update(TABLE, due, values!["state" => SnapshotState::Expired]).await?;

        let kept = is("repo_id", &repo).and(in_state(SnapshotState::Ready));
        let kept = Query::select().column("commit_sha").from(TABLE).and_where(kept).take();
        let is_empty = Expr::col("commit_sha").is_null().or(Expr::col("commit_sha").not_in_subquery(kept));
        let is_over = is_any("state", &[RequestState::Done, RequestState::Failed]);
        let forgotten =
            is("repo_id", &repo).and(is_over).and(is_empty).and(not_after("requested_at", &unused_since));
        self.delete(index_requests::TABLE, forgotten).await.map(drop)
    }
}
