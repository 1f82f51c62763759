//! Our queue under apalis: one apalis worker a lane.

mod attempt;
mod backend;

use apalis::prelude::{Data, WorkerBuilder, WorkerBuilderExt, WorkerError};
use futures::future::try_join_all;
use tokio_util::sync::CancellationToken;
use tracegate_store::{Claim, Job, Lane};

use crate::{JobError, Worker};
use backend::StoreBackend;

/// For the jobs that only talk to a forge, and for questions.
const PARALLEL_SHORT_JOBS: usize = 4;
/// Each uses every core. The second keeps one slow fetch from holding up all others.
const PARALLEL_INDEXES: usize = 2;
/// Each uses one core.
const PARALLEL_SESSIONS: usize = 2;

impl Worker {
    /// Works until `shutdown`, then hands unfinished jobs back, to resume on any worker.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), JobError> {
        self.sweep_worktrees().await?;
        let mut tx = self.store.begin().await?;
        tx.hasten(&Job::Sweep).await?;
        tx.commit().await?;

        let lanes = Lane::ALL.iter().map(|&lane| {
            let parallel = match lane {
                Lane::Reviews => self.options.parallel_reviews,
                Lane::Fixes => self.options.parallel_fixes,
                Lane::Indexes => PARALLEL_INDEXES,
                Lane::Sessions => PARALLEL_SESSIONS,
                _ => PARALLEL_SHORT_JOBS,
            };
            let stopped = shutdown.clone().cancelled_owned();
            WorkerBuilder::new(lane.as_str())
                .backend(StoreBackend::new(self.store.clone(), lane, self.options.lease))
                .concurrency(parallel)
                .data(self.clone())
                .data(shutdown.clone())
                .build(handle)
                .run_until(async move {
                    stopped.await;
                    Ok::<_, WorkerError>(())
                })
        });
        tokio::select! {
            stopped = try_join_all(lanes) => stopped.map(drop).map_err(JobError::internal),
            never = self.tend_caches() => match never {},
        }
    }
}

/// An apalis worker polls all its handlers on one task, so each attempt gets a task of its own.
async fn handle(claim: Claim, worker: Data<Worker>, shutdown: Data<CancellationToken>) {
    let attempt = attempt::run((*worker).clone(), claim, (*shutdown).clone());
    if let Err(error) = tokio::spawn(attempt).await {
        tracing::error!(%error, "a job could not be settled; it runs again when its lease ends");
    }
}
