//! The job queue. A lease is a `due` time in the future, so an abandoned job is simply due again.

use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order};
use serde::{Deserialize, Serialize};
use tracegate_domain::{JobId, PullId, RepoId, RunId, Timestamp, keywords};
use utoipa::ToSchema;

use crate::sql::{Values, is, not_after, select};
use crate::{Db, Error, Result, Signal, Tx, now};

const TABLE: &str = "jobs";
const NEVER: Timestamp = Timestamp(i64::MAX);
/// How many due jobs a claim tries, in case other workers win the first.
const CANDIDATES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    /// Acts on a stored webhook delivery.
    Delivery {
        delivery: i64,
    },
    /// Looks at a repository's origin, again and again.
    Sync {
        repo: RepoId,
    },
    /// Sees whether a moved base branch changed the merge base.
    CheckBase {
        pull: PullId,
    },
    RefreshChecks {
        pull: PullId,
    },
    Review {
        run: RunId,
    },
    /// Deletes what has expired, again and again.
    Sweep,
}

keywords! {
    /// Lanes have their own workers, so that long reviews never hold up a webhook.
    pub enum Lane { Deliveries, Upkeep, Reviews }
}

keywords! {
    /// A job that is done, or cancelled, is deleted.
    pub enum JobState { Queued, Running, Dead }
}

json_fields!(Job);
word_fields!(Lane, JobState);

impl Job {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Delivery { .. } => Lane::Deliveries,
            Self::Sync { .. } | Self::CheckBase { .. } | Self::RefreshChecks { .. } | Self::Sweep => {
                Lane::Upkeep
            }
            Self::Review { .. } => Lane::Reviews,
        }
    }

    fn singleton(&self) -> String {
        serde_json::json!(self).to_string()
    }

    fn row(&self) -> Values {
        values![
            "lane" => self.lane(),
            "job" => *self,
            "state" => JobState::Queued,
            "due" => now(),
            "attempt" => 0i64,
            "tries" => 0i64,
            "created_at" => now(),
        ]
    }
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
        /// Counts every claim, and so tells one holder from the next.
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
                let ours = values!["state" => JobState::Running, "due" => now() + term, "attempt" => attempt, "tries" => tries];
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

    pub async fn finish_job(&mut self, lease: &Lease) -> Result<()> {
        still_held(self.delete(TABLE, lease.held()).await?)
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
        let dead = values!["state" => JobState::Dead, "due" => NEVER, "last_error" => error, "singleton" => None::<String>];
        still_held(self.update(TABLE, lease.held(), dead).await?)
    }

    /// Dead jobs, and those that are being retried; the newest first.
    pub async fn troubled_jobs(&mut self, limit: u64) -> Result<Vec<JobRow>> {
        let troubled = Expr::col("last_error").is_not_null();
        self.all(select::<JobRow>().and_where(troubled).order_by("id", Order::Desc).limit(limit)).await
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
    pub async fn enqueue(&mut self, job: &Job) -> Result<JobId> {
        self.signal(Signal::JobDue(job.lane()));
        self.insert(TABLE, job.row()).await
    }

    /// Makes sure that exactly one such job exists, and that it runs now. One that is running starts over.
    pub async fn hasten(&mut self, job: &Job) -> Result<()> {
        let singleton = job.singleton();
        let row = [job.row(), values!["singleton" => singleton]].concat();
        self.insert_missing(TABLE, &["singleton"], vec![row]).await?;
        let afresh = values!["state" => JobState::Queued, "due" => now(), "tries" => 0i64];
        self.update(TABLE, is("singleton", &singleton), afresh).await?;
        self.signal(Signal::JobDue(job.lane()));
        Ok(())
    }

    pub(crate) async fn wake_review(&mut self, id: JobId) -> Result<()> {
        self.signal(Signal::JobDue(Lane::Reviews));
        self.update(TABLE, is("id", &id).and(is("state", &JobState::Queued)), values!["due" => now()])
            .await
            .map(drop)
    }

    pub(crate) async fn cancel_job(&mut self, id: JobId) -> Result<()> {
        self.signal(Signal::JobCancelled(id));
        self.delete(TABLE, is("id", &id)).await.map(drop)
    }

    pub(crate) async fn cancel_singleton(&mut self, job: &Job) -> Result<()> {
        self.delete(TABLE, is("singleton", &job.singleton())).await.map(drop)
    }

    /// Commits only if `lease` still holds, so that a worker that lost its job changes nothing.
    pub async fn commit_under(mut self, lease: &Lease) -> Result<()> {
        self.renew(lease).await?;
        self.commit().await
    }
}
