//! The job queue. A lease is a `due` time in the future, so an abandoned job is simply due again.

use std::collections::HashSet;
use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{Endpoint, JobId, RepoId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::sql::{Values, is, is_any, not_after, select};
use crate::token::random_bytes;
use crate::{Db, Error, Job, Result, Signal, Store, Tx, now};

pub(crate) const TABLE: &str = "jobs";
const NEVER: Timestamp = Timestamp(i64::MAX);
/// The subjects of jobs that have a `repo_id`.
const OF_A_REPOSITORY: &[&str] = &[
    "agent_sessions",
    "deliveries",
    "evaluations",
    "fixes",
    "index_requests",
    "notices",
    "pulls",
    "questions",
    "runs",
];

keywords! {
    /// A job that is done, or cancelled, is deleted.
    pub enum JobState { Queued, Running, Dead }
}

word_fields!(JobState);

impl Job {
    fn row(&self, repo: Option<RepoId>) -> Result<Values> {
        Ok(values![
            "id" => self.id(),
            "lane" => self.lane(),
            "job" => *self,
            "state" => JobState::Queued,
            "due" => now(),
            // Random, since a holder of an earlier job with this id may still be at work.
            "attempt" => i64::from_le_bytes(random_bytes()?) >> 1,
            "tries" => 0i64,
            "again" => true,
            "last_error" => None::<String>,
            "repo_id" => repo,
            "provider" => None::<Endpoint>,
            "worker_id" => None::<i64>,
            "trace" => tracegate_telemetry::traceparent(),
            "created_at" => now(),
        ])
    }
}

pub(crate) enum JobChange {
    Renew(Lease),
    Start(Job, Option<RepoId>),
    Follow(Job),
    Cancel(Job),
}

record!(
    "jobs",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct JobRow {
        pub id: JobId,
        pub job: Job,
        pub state: JobState,
        #[serde(skip)]
        pub due: Timestamp,
        /// Goes up with every claim, and so tells one holder from the next.
        #[serde(skip)]
        attempt: i64,
        /// Claims since the job last got anywhere.
        pub tries: i64,
        pub last_error: Option<String>,
        pub repo_id: Option<RepoId>,
        /// The model provider that it has turned out to need.
        pub provider: Option<Endpoint>,
        #[serde(skip)]
        trace: Option<String>,
        pub created_at: Timestamp,
    }
);

/// The right to work on a job, until it is cancelled or another worker takes it over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    pub job: JobId,
    pub attempt: i64,
    pub term: Duration,
}

impl Lease {
    pub(crate) fn held(&self) -> Expr {
        is("id", &self.job).and(is("attempt", &self.attempt)).and(is("state", &JobState::Running))
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub job: Job,
    pub lease: Lease,
    /// This one included.
    pub tries: i64,
    pub repo: Option<RepoId>,
    /// Since it was due.
    pub waited: Duration,
    /// The span that queued it.
    pub trace: Option<String>,
}

fn still_held(matched: bool) -> Result<()> {
    if matched { Ok(()) } else { Err(Error::LeaseLost) }
}

impl Store {
    /// Renews those that still hold, and returns the others.
    pub async fn renew_all(&self, leases: &[Lease], term: Duration) -> Result<Vec<Lease>> {
        if leases.is_empty() {
            return Ok(Vec::new());
        }
        let mut tx = self.begin().await?;
        let rows: Vec<JobRow> = tx.lock(is_any("id", leases.iter().map(|lease| &lease.job))).await?;
        let holders: HashSet<_> = rows
            .iter()
            .filter(|row| row.state == JobState::Running)
            .map(|row| (row.id, row.attempt))
            .collect();
        let (held, lost): (Vec<Lease>, _) =
            leases.iter().partition(|lease| holders.contains(&(lease.job, lease.attempt)));
        tx.update(TABLE, is_any("id", held.iter().map(|lease| &lease.job)), values!["due" => now() + term])
            .await?;
        tx.commit().await?;
        Ok(lost)
    }
}

impl Db {
    /// `None` if the row has changed since it was read.
    pub(crate) async fn take(
        &mut self,
        row: &JobRow,
        term: Duration,
        worker: Option<i64>,
    ) -> Result<Option<Claim>> {
        let (attempt, tries) = (row.attempt + 1, row.tries + 1);
        let unchanged = is("id", &row.id).and(is("attempt", &row.attempt)).and(is("due", &row.due));
        let ours = values![
            "state" => JobState::Running,
            "due" => now() + term,
            "attempt" => attempt,
            "tries" => tries,
            "again" => false,
            "worker_id" => worker,
        ];
        Ok(self.update(TABLE, unchanged, ours).await?.then(|| Claim {
            job: row.job,
            lease: Lease { job: row.id, attempt, term },
            tries,
            repo: row.repo_id,
            waited: now().since(row.due),
            trace: row.trace.clone(),
        }))
    }

    /// Undoes [`Self::take`], so that the job keeps its place in the line.
    pub(crate) async fn put_back(&mut self, row: &JobRow, lease: &Lease) -> Result<()> {
        let before = values!["state" => JobState::Queued, "due" => row.due, "tries" => row.tries];
        self.update(TABLE, lease.held(), before).await.map(drop)
    }

    /// The job's next run starts a trace of its own.
    pub async fn end_trace(&mut self, lease: &Lease) -> Result<()> {
        still_held(self.update(TABLE, lease.held(), values!["trace" => None::<String>]).await?)
    }

    pub async fn check_lease(&mut self, lease: &Lease) -> Result<()> {
        still_held(self.count(TABLE, lease.held()).await? > 0)
    }

    pub async fn renew(&mut self, lease: &Lease) -> Result<()> {
        still_held(self.update(TABLE, lease.held(), values!["due" => now() + lease.term]).await?)
    }

    /// Unless it was asked for again in the meantime.
    pub async fn finish_job(&mut self, lease: &Lease) -> Result<()> {
        if self.delete(TABLE, lease.held().and(is("again", &false))).await? {
            return Ok(());
        }
        self.repeat_job(lease, Duration::ZERO).await
    }

    /// Runs the job again later, with a clean record.
    pub async fn repeat_job(&mut self, lease: &Lease, after: Duration) -> Result<()> {
        let again = values!["state" => JobState::Queued, "due" => now() + after, "tries" => 0i64, "last_error" => None::<String>];
        still_held(self.update(TABLE, lease.held(), again).await?)
    }

    pub async fn retry_job(&mut self, lease: &Lease, after: Duration, error: String) -> Result<()> {
        let again = values!["state" => JobState::Queued, "due" => now() + after, "last_error" => error];
        still_held(self.update(TABLE, lease.held(), again).await?)
    }

    /// So that a job that never gives up does not run out of tries.
    pub async fn set_tries(&mut self, lease: &Lease, tries: i64) -> Result<()> {
        still_held(self.update(TABLE, lease.held(), values!["tries" => tries]).await?)
    }

    /// Gives up. The job stays, for administrators to see.
    pub async fn bury_job(&mut self, lease: &Lease, error: String) -> Result<()> {
        let dead = values!["state" => JobState::Dead, "due" => NEVER, "last_error" => error];
        still_held(self.update(TABLE, lease.held(), dead).await?)
    }

    /// Dead jobs, and those that are being retried; the newest first.
    pub async fn troubled_jobs(&mut self, limit: u64) -> Result<Vec<JobRow>> {
        let troubled = Expr::col("last_error").is_not_null();
        self.all(select::<JobRow>().and_where(troubled).order_by("created_at", Order::Desc).limit(limit))
            .await
    }

    pub async fn job_row(&mut self, job: Job) -> Result<Option<JobRow>> {
        self.find(is("id", &job.id())).await
    }

    /// Whether it is queued or running.
    pub async fn is_job_due(&mut self, job: Job) -> Result<bool> {
        Ok(self.count(TABLE, is("id", &job.id()).and(is("state", &JobState::Dead).not())).await? > 0)
    }

    pub async fn job_count(&mut self, state: JobState) -> Result<i64> {
        self.count(TABLE, is("state", &state)).await
    }

    /// Jobs that have been due for longer than `patience`: a sign that no worker runs, or too few.
    pub async fn overdue_job_count(&mut self, patience: Duration) -> Result<i64> {
        self.count(TABLE, not_after("due", &(now() - patience))).await
    }

    pub async fn dismiss_dead_job(&mut self, id: JobId) -> Result<bool> {
        self.delete(TABLE, is("id", &id).and(is("state", &JobState::Dead))).await
    }
}

impl Tx {
    /// Makes sure that exactly one such job exists, and that it runs now. One that is running, or dead,
    /// starts over.
    pub async fn hasten(&mut self, job: &Job) -> Result<()> {
        let repo = self.repository_of(job).await?;
        self.hasten_for(*job, repo);
        Ok(())
    }

    /// The same, for a caller that knows the job's repository.
    pub(crate) fn hasten_for(&mut self, job: Job, repo: Option<RepoId>) {
        self.job_changes.push(JobChange::Start(job, repo));
    }

    async fn repository_of(&mut self, job: &Job) -> Result<Option<RepoId>> {
        Ok(match job.subject().1 {
            Some(("repositories", id)) => Some(RepoId(id)),
            Some((table, id)) if OF_A_REPOSITORY.contains(&table) => {
                self.column(table, "repo_id", is("id", &id)).await?.pop().flatten()
            }
            _ => None,
        })
    }

    /// Makes sure that such a job starts after this transaction. One that is running ends first, and one that
    /// backs off keeps its time: two at once would write to a forge twice. For jobs that never give up.
    pub fn follow(&mut self, job: Job) {
        self.job_changes.push(JobChange::Follow(job));
    }

    pub(crate) fn cancel_job(&mut self, job: Job) {
        self.job_changes.push(JobChange::Cancel(job));
    }

    /// Cancels the jobs that are about a row that is gone.
    pub(crate) async fn cancel_orphaned_jobs(&mut self) -> Result<()> {
        for JobRow { job, .. } in self.all(&select::<JobRow>()).await? {
            if let (_, Some((table, id))) = job.subject()
                && self.count(table, is("id", &id)).await? == 0
            {
                self.cancel_job(job);
            }
        }
        Ok(())
    }

    /// Commits only if `lease` still holds, so that a worker that lost its job changes nothing.
    pub async fn commit_under(mut self, lease: &Lease) -> Result<()> {
        self.job_changes.insert(0, JobChange::Renew(*lease));
        self.commit().await
    }

    pub(crate) async fn write_job_changes(&mut self) -> Result<()> {
        let mut changes = std::mem::take(&mut self.job_changes);
        changes.sort_by_key(|change| match change {
            JobChange::Renew(lease) => lease.job,
            JobChange::Start(job, _) | JobChange::Follow(job) | JobChange::Cancel(job) => job.id(),
        });
        changes.dedup_by(|a, b| matches!((a, b), (JobChange::Follow(a), JobChange::Follow(b)) if a == b));
        for change in changes {
            match change {
                JobChange::Renew(lease) => self.renew(&lease).await?,
                JobChange::Start(job, repo) => {
                    self.upsert(TABLE, &["id"], job.row(repo)?).await?;
                    self.signal(Signal::JobDue(job.lane()));
                }
                JobChange::Follow(job) => {
                    let row = job.row(self.repository_of(&job).await?)?;
                    self.upsert_only(TABLE, &["id"], row, vec!["again", "trace"]).await?;
                    self.signal(Signal::JobDue(job.lane()));
                }
                JobChange::Cancel(job) => {
                    self.delete(TABLE, is("id", &job.id())).await?;
                    self.signal(Signal::JobCancelled(job.id()));
                }
            }
        }
        Ok(())
    }
}
