//! The workers that there are, and how full each lane is.

use std::collections::HashMap;
use std::time::Duration;

use sea_query::{Asterisk, Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::Timestamp;
use tracegate_telemetry::{KeyValue, metrics};
use utoipa::ToSchema;

use crate::sql::{Cell, after, is, not_after, select};
use crate::token::random_bytes;
use crate::{Db, JobState, Lane, Result, Store, now, queue};

const TABLE: &str = "workers";
/// How often a worker says that it is there.
pub const WORKER_HEARTBEAT: Duration = Duration::from_secs(10);
const SILENT_AFTER: Duration = Duration::from_secs(35);
/// How long one that was killed stays on the list.
const REMEMBERED: Duration = Duration::from_secs(60 * 60);
const MEASURING_PATIENCE: Duration = Duration::from_secs(3);

record!(
    "workers",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct WorkerRow {
        #[serde(skip)]
        pub id: i64,
        /// Its host and process id.
        pub name: String,
        pub version: String,
        pub parallel_reviews: i64,
        pub started_at: Timestamp,
        pub seen_at: Timestamp,
    }
);

impl WorkerRow {
    pub fn new(name: String, parallel_reviews: usize) -> Result<Self> {
        Ok(Self {
            id: i64::from_le_bytes(random_bytes()?),
            name,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            parallel_reviews: parallel_reviews as i64,
            started_at: now(),
            seen_at: now(),
        })
    }

    pub fn is_alive(&self) -> bool {
        now().since(self.seen_at) < SILENT_AFTER
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LaneLoad {
    pub lane: Lane,
    pub running: i64,
    /// Due, and held by no worker.
    pub waiting: i64,
    /// Due later: it recurs, or will be tried again.
    pub scheduled: i64,
    pub dead: i64,
    /// When the job that has waited longest became due.
    pub waiting_since: Option<Timestamp>,
}

impl LaneLoad {
    pub fn delay(&self) -> Duration {
        self.waiting_since.map(|due| now().since(due)).unwrap_or_default()
    }
}

impl Db {
    pub async fn note_worker(&mut self, worker: &WorkerRow) -> Result<()> {
        let row = values![
            "id" => worker.id,
            "name" => worker.name,
            "version" => worker.version,
            "parallel_reviews" => worker.parallel_reviews,
            "started_at" => worker.started_at,
            "seen_at" => now(),
        ];
        self.upsert(TABLE, &["id"], row).await
    }

    /// Also frees a job that the worker claimed as it stopped, which would otherwise wait out its lease.
    pub async fn retire_worker(&mut self, id: i64) -> Result<()> {
        let held = is("worker_id", &id).and(is("state", &JobState::Running));
        for job in self.column::<i64>(queue::TABLE, "id", held.clone()).await? {
            let free = values!["state" => JobState::Queued, "due" => now()];
            self.update(queue::TABLE, is("id", &job).and(held.clone()), free).await?;
        }
        self.delete(TABLE, is("id", &id)).await.map(drop)
    }

    /// The newest first, with those that went silent within the last hour.
    pub async fn workers(&mut self) -> Result<Vec<WorkerRow>> {
        let recent = after("seen_at", &(now() - REMEMBERED));
        self.all(select::<WorkerRow>().and_where(recent).order_by("started_at", Order::Desc)).await
    }

    pub(crate) async fn sweep_workers(&mut self) -> Result<()> {
        self.delete(TABLE, not_after("seen_at", &(now() - REMEMBERED))).await.map(drop)
    }

    /// How many jobs each worker holds.
    pub async fn jobs_by_worker(&mut self) -> Result<HashMap<i64, usize>> {
        let held = is("state", &JobState::Running).and(after("due", &now()));
        let mut counts = HashMap::new();
        for worker in self.column::<Option<i64>>(queue::TABLE, "worker_id", held).await?.into_iter().flatten()
        {
            *counts.entry(worker).or_default() += 1;
        }
        Ok(counts)
    }

    pub async fn lane_loads(&mut self) -> Result<Vec<LaneLoad>> {
        let empty =
            |&lane| LaneLoad { lane, running: 0, waiting: 0, scheduled: 0, dead: 0, waiting_since: None };
        let (mut loads, at): (Vec<_>, _) = (Lane::ALL.iter().map(empty).collect(), now());
        for (is_due, jobs) in [(true, not_after("due", &at)), (false, after("due", &at))] {
            let mut query = Query::select();
            query.columns(["lane", "state"]).expr(Expr::col(Asterisk).count()).expr(Expr::col("due").min());
            query.from(queue::TABLE).and_where(jobs).group_by_columns(["lane", "state"]);
            for row in self.rows(&query).await? {
                let (load, count) = (&mut loads[Lane::read(&row, 0)? as usize], i64::read(&row, 2)?);
                match JobState::read(&row, 1)? {
                    _ if is_due => {
                        load.waiting += count;
                        load.waiting_since =
                            load.waiting_since.into_iter().chain([Cell::read(&row, 3)?]).min();
                    }
                    JobState::Running => load.running += count,
                    JobState::Queued => load.scheduled += count,
                    JobState::Dead => load.dead += count,
                }
            }
        }
        Ok(loads)
    }

    async fn measure(&mut self) -> Result<()> {
        for load in self.lane_loads().await? {
            let lane = KeyValue::new("lane", load.lane.as_str());
            let LaneLoad { running, waiting, scheduled, dead, .. } = load;
            for (state, count) in
                [("running", running), ("waiting", waiting), ("scheduled", scheduled), ("dead", dead)]
            {
                metrics::QUEUE_JOBS.record(count, &[lane.clone(), KeyValue::new("state", state)]);
            }
            metrics::QUEUE_DELAY.record(load.delay().as_secs_f64(), &[lane]);
        }
        let alive = self.workers().await?.into_iter().filter(WorkerRow::is_alive).count();
        metrics::WORKERS.record(alive as u64, &[]);
        Ok(())
    }
}

impl Store {
    /// Brings the metrics that come from the database up to date, or records that it could not.
    pub async fn measure(&self) {
        let measured = tokio::time::timeout(MEASURING_PATIENCE, self.db().measure()).await;
        metrics::DATABASE_UP.record(matches!(measured, Ok(Ok(()))).into(), &[]);
    }
}
