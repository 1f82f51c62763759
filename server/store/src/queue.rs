//! The job queue. A lease is a `due` time in the future, so an abandoned job is simply due again.

use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{JobId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::sql::{Values, is, not_after, select};
use crate::token::random_bytes;
use crate::{Db, Error, Job, Lane, Result, Signal, Tx, now};

const TABLE: &str = "jobs";
const NEVER: Timestamp = Timestamp(i64::MAX);
/// How many due jobs a claim tries, in case other workers win the first.
const CANDIDATES: u64 = 4;

keywords! {
    /// A job that is done, or cancelled, is deleted.
    pub enum JobState { Queued, Running, Dead }
}

word_fields!(JobState);

impl Job {
    fn row(&self) -> Result<Values> {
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
            "created_at" => now(),
        ])
    }
}

pub(crate) enum JobChange {
    Renew(Lease),
    Start(Job),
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
        pub created_at: Timestamp,
    }
);

/// The right to work on a job, until it is cancelled or another worker takes it over.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub job: JobId,
    pub attempt: i64,
    pub term: Duration,
}

impl Lease {
    fn held(&self) -> Expr {
        is("id", &self.job).and(is("attempt", &self.attempt)).and(is("state", &JobState::Running))
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub job: Job,
    pub lease: Lease,
    /// This one included.
    pub tries: i64,
}

fn still_held(matched: bool) -> Result<()> {
    if matched { Ok(()) } else { Err(Error::LeaseLost) }
}

impl Db {
    pub async fn claim(&mut self, lane: Lane, term: Duration) -> Result<Option<Claim>> {
        let mut due = select::<JobRow>();
        due.and_where(is("lane", &lane).and(not_after("due", &now())))
            .order_by("due", Order::Asc)
            .limit(CANDIDATES);
        loop {
            let candidates: Vec<JobRow> = self.all(&due).await?;
            if candidates.is_empty() {
                return Ok(None);
            }
            for row in candidates {
                let (attempt, tries) = (row.attempt + 1, row.tries + 1);
                let unchanged = is("id", &row.id).and(is("attempt", &row.attempt)).and(is("due", &row.due));
                let ours = values!["state" => JobState::Running, "due" => now() + term, "attempt" => attempt, "tries" => tries, "again" => false];
                if self.update(TABLE, unchanged, ours).await? {
                    return Ok(Some(Claim {
                        job: row.job,
                        lease: Lease { job: row.id, attempt, term },
                        tries,
                    }));
                }
            }
        }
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
        self.job_changes.push(JobChange::Start(*job));
        Ok(())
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
            JobChange::Start(job) | JobChange::Follow(job) | JobChange::Cancel(job) => job.id(),
        });
        for change in changes {
            match change {
                JobChange::Renew(lease) => self.renew(&lease).await?,
                JobChange::Start(job) => {
                    self.upsert(TABLE, &["id"], job.row()?).await?;
                    self.signal(Signal::JobDue(job.lane()));
                }
                JobChange::Follow(job) => {
                    self.upsert_only(TABLE, &["id"], job.row()?, vec!["again"]).await?;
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
