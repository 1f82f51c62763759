//! Our queue under apalis: one apalis worker a lane.

mod attempt;
mod backend;
mod leases;

use apalis::prelude::{Data, WorkerBuilder, WorkerBuilderExt, WorkerError};
use futures::future::try_join_all;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracegate_store::{Claim, Claimant, Job, Lane, Store, WORKER_HEARTBEAT, WorkerRow};

use crate::{JobError, Worker};
use backend::StoreBackend;
use leases::Leases;

/// For the jobs that only talk to a forge, and for questions.
const PARALLEL_SHORT_JOBS: usize = 4;
/// Each uses every core. The second keeps one slow fetch from holding up all others.
const PARALLEL_INDEXES: usize = 2;
/// Each uses one core.
const PARALLEL_SESSIONS: usize = 2;
/// Each runs several rows at once.
const PARALLEL_EVALUATIONS: usize = 2;

impl Worker {
    /// Works until `shutdown`, then hands unfinished jobs back, to resume on any worker.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), JobError> {
        self.sweep_worktrees().await?;
        let mut tx = self.store.begin().await?;
        tx.hasten(&Job::Sweep).await?;
        let me = WorkerRow::new(self.options.name.clone(), self.options.parallel_reviews)?;
        tx.note_worker(&me).await?;
        tx.commit().await?;

        let (leases, id) = (Leases::default(), me.id);
        let background = [
            tokio::spawn(leases.clone().renew(self.store.clone(), self.options.lease)),
            tokio::spawn(show_life(self.store.clone(), me)),
        ]
        .map(AbortOnDropHandle::new);
        let lanes = Lane::ALL.iter().map(|&lane| {
            let parallel = match lane {
                Lane::Reviews => self.options.parallel_reviews,
                Lane::Fixes => self.options.parallel_fixes,
                Lane::Indexes => PARALLEL_INDEXES,
                Lane::Sessions => PARALLEL_SESSIONS,
                Lane::Evaluations => PARALLEL_EVALUATIONS,
                _ => PARALLEL_SHORT_JOBS,
            };
            let stopped = shutdown.clone().cancelled_owned();
            let limits = self.options.concurrency.clone();
            let claimant = Claimant::new(lane, self.options.lease, Some(id), parallel, limits);
            WorkerBuilder::new(lane.as_str())
                .backend(StoreBackend::new(self.store.clone(), lane, claimant))
                .concurrency(parallel)
                .data(self.clone())
                .data(leases.clone())
                .data(shutdown.clone())
                .build(handle)
                .run_until(async move {
                    stopped.await;
                    Ok::<_, WorkerError>(())
                })
        });
        tokio::select! {
            stopped = try_join_all(lanes) => stopped.map(drop).map_err(JobError::internal)?,
            never = self.tend_caches() => match never {},
        }
        drop(background);
        if let Err(error) = self.store.db().retire_worker(id).await {
            tracing::warn!(%error, "could not sign off; this worker will show as silent");
        }
        Ok(())
    }
}

async fn show_life(store: Store, me: WorkerRow) {
    loop {
        tokio::time::sleep(WORKER_HEARTBEAT).await;
        if let Err(error) = store.db().note_worker(&me).await {
            tracing::warn!(%error, "could not say that this worker is alive");
        }
    }
}

/// An apalis worker polls all its handlers on one task, so each attempt gets a task of its own.
async fn handle(claim: Claim, worker: Data<Worker>, leases: Data<Leases>, shutdown: Data<CancellationToken>) {
    let attempt = attempt::run((*worker).clone(), (*leases).clone(), claim, (*shutdown).clone());
    if let Err(error) = tokio::spawn(attempt).await {
        tracing::error!(%error, "a job could not be settled; it runs again when its lease ends");
    }
}
