//! One try at one job: keep its lease, run it, and record how it went.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tracegate_domain::{Cause, CauseKind};
use tracegate_store::{Claim, Error, Job, Lease, Signal, Store};

use crate::jobs::{self, Next};
use crate::{JobError, Worker};

const MAX_TRIES: i64 = 6;
/// The waits between tries are 2, 6, 18, 54 and 162 seconds.
const FIRST_BACKOFF: Duration = Duration::from_secs(2);
/// After these, a job that never gives up is tried once a minute.
const QUICK_TRIES: i64 = 3;
const RECURRING_BACKOFF: Duration = Duration::from_secs(60);

pub async fn run(worker: Worker, claim: Claim, shutdown: CancellationToken) {
    let outcome = if claim.tries > MAX_TRIES {
        // A job that kills its process never gets to report a failure.
        let message = format!("The worker stopped {MAX_TRIES} times while it worked on this.");
        Err(JobError::Transient(Cause::new(CauseKind::Internal, message)))
    } else {
        let work = AssertUnwindSafe(jobs::perform(&worker, &claim)).catch_unwind();
        tokio::select! {
            outcome = work => outcome.unwrap_or_else(|_| Err(JobError::internal("the job panicked"))),
            () = keep_lease(&worker.store, &claim.lease) => Err(JobError::LeaseLost),
            () = shutdown.cancelled() => {
                let message = "The worker was stopped. This goes on as soon as one runs.";
                Err(JobError::Postponed(Cause::new(CauseKind::Internal, message), Duration::ZERO))
            }
        }
    };
    match settle(&worker.store, &claim, outcome).await {
        Ok(()) | Err(Error::LeaseLost) => {}
        Err(error) => {
            tracing::warn!(%error, job = ?claim.job, "could not settle a job; it runs again when its lease ends")
        }
    }
}

/// Returns when the lease is lost.
async fn keep_lease(store: &Store, lease: &Lease) {
    let mut cancellations = store.subscribe(Signal::JobCancelled(lease.job));
    loop {
        cancellations.wait(lease.term / 4).await;
        match store.db().renew(lease).await {
            Ok(()) => {}
            Err(Error::LeaseLost) => return,
            Err(error) => tracing::warn!(%error, "could not renew a lease"),
        }
    }
}

async fn settle(store: &Store, claim: &Claim, outcome: Result<Next, JobError>) -> Result<(), Error> {
    let Claim { job, lease, tries } = claim;
    let error = match outcome {
        Ok(Next::Done) => return store.db().finish_job(lease).await,
        Ok(Next::Again(after)) => return store.db().repeat_job(lease, after).await,
        Err(JobError::LeaseLost) => return Ok(()),
        // Nothing would bring such a job back from the dead.
        Err(JobError::Transient(cause))
            if job.never_gives_up() && (*tries >= QUICK_TRIES || matches!(job, Job::Sync { .. })) =>
        {
            JobError::Postponed(cause, RECURRING_BACKOFF)
        }
        Err(error) => error,
    };
    tracing::warn!(%error, ?job, tries, "a job did not finish");
    let cause = error.cause();
    let retried = matches!(error, JobError::Postponed(..))
        || (matches!(error, JobError::Transient(_)) && *tries < MAX_TRIES);

    let mut tx = store.begin().await?;
    jobs::record_failure(&mut tx, job, &cause, retried).await?;
    match error {
        JobError::Postponed(_, wait) => tx.repeat_job(lease, wait).await?,
        _ if retried => {
            tx.retry_job(lease, FIRST_BACKOFF * 3u32.pow(*tries as u32 - 1), cause.message).await?
        }
        JobError::Transient(_) => tx.bury_job(lease, cause.message).await?,
        _ => tx.finish_job(lease).await?,
    }
    tx.commit().await
}
