//! Which job a worker takes next, so that no repository and no model provider crowds out the others.
//!
//! A limit holds across workers without a lock: a claim is written first and counted second, so of two that
//! race for the last place, the later sees both and steps back.

use std::collections::HashMap;
use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order, Query};
use tracegate_domain::{Endpoint, RepoId, Timestamp};

use crate::queue::TABLE;
use crate::sql::{Cell, after, is, is_any, not_after, select};
use crate::{Claim, Db, JobRow, JobState, Lane, Lease, Result, now};

/// How many due jobs a claim tries, in case other workers win the first.
const CANDIDATES: u64 = 4;

word_fields!(Endpoint);

/// How many jobs may use one model provider at once, on all workers together.
#[derive(Clone, Debug)]
pub struct ProviderLimits {
    pub usual: usize,
    pub exceptions: Vec<(Endpoint, usize)>,
}

impl ProviderLimits {
    pub fn of(&self, provider: &Endpoint) -> usize {
        self.exceptions.iter().find(|(other, _)| other == provider).map_or(self.usual, |(_, limit)| *limit)
    }
}

#[derive(Clone, Debug)]
pub struct Concurrency {
    /// In each lane, on all workers together.
    pub per_repository: usize,
    pub per_provider: ProviderLimits,
}

record!(
    "jobs",
    struct Running {
        lane: Lane,
        repo_id: Option<RepoId>,
        provider: Option<Endpoint>,
        worker_id: Option<i64>,
    }
);

/// One lane of one worker.
pub struct Claimant {
    lane: Lane,
    term: Duration,
    worker: Option<i64>,
    /// How many of the lane's jobs the worker runs at once.
    places: usize,
    limits: Concurrency,
    /// When each repository that has jobs waiting last had its turn here.
    served: HashMap<Option<RepoId>, Timestamp>,
}

fn is_running() -> Expr {
    is("state", &JobState::Running).and(after("due", &now()))
}

/// What is running, counted.
#[derive(Default)]
struct Load {
    /// In the lane: everywhere, and on this worker.
    repositories: HashMap<RepoId, (usize, usize)>,
    providers: HashMap<Endpoint, usize>,
}

impl Load {
    fn of(&self, repo: Option<RepoId>) -> (usize, usize) {
        repo.and_then(|repo| self.repositories.get(&repo).copied()).unwrap_or_default()
    }
}

impl Claimant {
    pub fn new(lane: Lane, term: Duration, worker: Option<i64>, places: usize, limits: Concurrency) -> Self {
        Self { lane, term, worker, places, limits, served: HashMap::new() }
    }

    /// Of the repository that has the fewest running and, among those, has waited longest for its turn.
    pub async fn claim(&mut self, db: &mut Db) -> Result<Option<Claim>> {
        loop {
            let mut eligible = is("lane", &self.lane).and(not_after("due", &now()));
            let mut waiting = db.waiting_since(eligible.clone()).await?;
            self.served.retain(|repo, _| waiting.contains_key(repo));
            if waiting.is_empty() {
                return Ok(None);
            }
            let load = self.load(db).await?;
            let full = load.providers.iter().filter(|(it, count)| **count >= self.limits.per_provider.of(it));
            let full: Vec<&Endpoint> = full.map(|(provider, _)| provider).collect();
            if !full.is_empty() {
                eligible = eligible.and(Expr::col("provider").is_null().or(is_any("provider", full).not()));
                waiting = db.waiting_since(eligible.clone()).await?;
            }
            let Some(repo) = self.whose_turn(db, &load, waiting).await? else { return Ok(None) };

            let of_repo = repo.map_or(Expr::col("repo_id").is_null(), |repo| is("repo_id", &repo));
            let mut oldest = select::<JobRow>();
            oldest.and_where(eligible.and(of_repo)).order_by("due", Order::Asc).limit(CANDIDATES);
            for row in db.all::<JobRow>(&oldest).await? {
                let Some(claim) = db.take(&row, self.term, self.worker).await? else { continue };
                if self.exceeds_a_limit(db, &row).await? {
                    db.put_back(&row, &claim.lease).await?;
                    return Ok(None);
                }
                self.served.insert(repo, now());
                return Ok(Some(claim));
            }
        }
    }

    async fn load(&self, db: &mut Db) -> Result<Load> {
        let bears_on_us = is("lane", &self.lane).or(Expr::col("provider").is_not_null());
        let mut load = Load::default();
        for job in db.all::<Running>(select::<Running>().and_where(is_running().and(bears_on_us))).await? {
            if let Some(repo) = job.repo_id.filter(|_| job.lane == self.lane) {
                let (everywhere, here) = load.repositories.entry(repo).or_default();
                *everywhere += 1;
                *here += usize::from(job.worker_id == self.worker);
            }
            if let Some(provider) = job.provider {
                *load.providers.entry(provider).or_default() += 1;
            }
        }
        Ok(load)
    }

    /// The inner `None` stands for the jobs of no repository.
    async fn whose_turn(
        &self,
        db: &mut Db,
        load: &Load,
        waiting: HashMap<Option<RepoId>, Timestamp>,
    ) -> Result<Option<Option<RepoId>>> {
        // A job cannot be put aside once it runs, so a quarter of the places is kept for other repositories.
        let share = (self.places - self.places.div_ceil(4)).max(1);
        let has_share = |repo: &Option<RepoId>| load.of(*repo).1 >= share;
        let must_share = waiting.keys().any(has_share) && db.has_several_repositories().await?;
        let has_room = |repo: &Option<RepoId>| {
            load.of(*repo).0 < self.limits.per_repository && !(must_share && has_share(repo))
        };
        let rank = |(repo, due): &(Option<RepoId>, Timestamp)| {
            (load.of(*repo).0, self.served.get(repo).map_or(*due, |served| *served.max(due)), *due)
        };
        Ok(waiting.into_iter().filter(|(repo, _)| has_room(repo)).min_by_key(rank).map(|(repo, _)| repo))
    }

    async fn exceeds_a_limit(&self, db: &mut Db, row: &JobRow) -> Result<bool> {
        let load = self.load(db).await?;
        let is_over = |it: &Endpoint| load.providers.get(it) > Some(&self.limits.per_provider.of(it));
        Ok(load.of(row.repo_id).0 > self.limits.per_repository || row.provider.as_ref().is_some_and(is_over))
    }
}

impl Db {
    /// For one who is no worker, and so keeps no limit.
    pub async fn claim(&mut self, lane: Lane, term: Duration) -> Result<Option<Claim>> {
        let per_provider = ProviderLimits { usual: usize::MAX, exceptions: Vec::new() };
        let limits = Concurrency { per_repository: usize::MAX, per_provider };
        Claimant::new(lane, term, None, usize::MAX, limits).claim(self).await
    }

    /// Notes which provider a job has turned out to need. False if that one is full: the job must then let go,
    /// and is claimed again when there is room.
    pub async fn take_provider(&mut self, lease: &Lease, provider: &Endpoint, limit: usize) -> Result<bool> {
        let is_news = Expr::col("provider").is_null().or(is("provider", provider).not());
        if !self.update(TABLE, lease.held().and(is_news), values!["provider" => *provider]).await? {
            // Its claim has counted it.
            return Ok(true);
        }
        Ok(self.count(TABLE, is_running().and(is("provider", provider))).await? as usize <= limit)
    }

    /// For each repository, when its oldest such job became due.
    async fn waiting_since(&mut self, jobs: Expr) -> Result<HashMap<Option<RepoId>, Timestamp>> {
        let mut query = Query::select();
        query
            .column("repo_id")
            .expr(Expr::col("due").min())
            .from(TABLE)
            .and_where(jobs)
            .group_by_col("repo_id");
        self.rows(&query).await?.iter().map(|row| Ok((Cell::read(row, 0)?, Cell::read(row, 1)?))).collect()
    }

    async fn has_several_repositories(&mut self) -> Result<bool> {
        Ok(self.rows(Query::select().column("id").from("repositories").limit(2)).await?.len() > 1)
    }
}
