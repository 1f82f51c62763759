//! The job queue and its workers, for administrators.

use std::time::Duration;

use serde::Serialize;
use tracegate_domain::JobId;
use tracegate_store::{JobRow, JobState, LaneLoad, WorkerRow};
use utoipa::ToSchema;

use crate::App;
use crate::auth::Admin;
use crate::error::{Found, Result};

const TROUBLED_JOBS_SHOWN: u64 = 100;

#[derive(Serialize, ToSchema)]
pub struct Queue {
    pub queued: i64,
    pub running: i64,
    pub dead: i64,
    /// Due for over a minute: no worker runs, too few do, or a limit holds them back.
    pub overdue: i64,
    pub lanes: Vec<LaneLoad>,
    /// With those that went silent within the last hour.
    pub workers: Vec<WorkerState>,
    /// The newest jobs that are dead, or being retried.
    pub troubled: Vec<JobRow>,
}

#[derive(Serialize, ToSchema)]
pub struct WorkerState {
    #[serde(flatten)]
    pub worker: WorkerRow,
    pub alive: bool,
    /// The jobs that it holds.
    pub running: usize,
}

impl Queue {
    pub fn live_workers(&self) -> usize {
        self.workers.iter().filter(|worker| worker.alive).count()
    }
}

pub async fn state(app: &App, _: &Admin) -> Result<Queue> {
    let mut db = app.store.db();
    let held = db.jobs_by_worker().await?;
    let state = |worker: WorkerRow| WorkerState {
        alive: worker.is_alive(),
        running: held.get(&worker.id).copied().unwrap_or(0),
        worker,
    };
    Ok(Queue {
        queued: db.job_count(JobState::Queued).await?,
        running: db.job_count(JobState::Running).await?,
        dead: db.job_count(JobState::Dead).await?,
        overdue: db.overdue_job_count(Duration::from_secs(60)).await?,
        lanes: db.lane_loads().await?,
        workers: db.workers().await?.into_iter().map(state).collect(),
        troubled: db.troubled_jobs(TROUBLED_JOBS_SHOWN).await?,
    })
}

pub async fn retry(app: &App, _: &Admin, job: JobId) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.retry_job_now(job).await?.found()?;
    Ok(tx.commit().await?)
}

pub async fn dismiss(app: &App, _: &Admin, job: JobId) -> Result<()> {
    app.store.db().dismiss_dead_job(job).await?.found()
}
