//! One try at one job: keep its lease, run it, and record how it went.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tracegate_domain::{Cause, CauseKind};
use tracegate_store::{Claim, Error, Job, Lane, Store};
use tracegate_telemetry::metrics::{JOB_DURATION, JOB_WAIT};
use tracegate_telemetry::{KeyValue, Span};

use super::leases::Leases;
use crate::jobs::{self, Next};
use crate::{JobError, Worker};

const MAX_TRIES: i64 = 6;
/// The waits between tries are 2, 6, 18, 54 and 162 seconds.
const FIRST_BACKOFF: Duration = Duration::from_secs(2);
/// After these, a job that never gives up is tried once a minute.
const QUICK_TRIES: i64 = 3;
const RECURRING_BACKOFF: Duration = Duration::from_secs(60);

/// A job that rests for longer than this recurs, and would otherwise make one endless trace.
const LONGEST_PAUSE_IN_A_TRACE: Duration = Duration::from_secs(1);
/// Within the time that a process has to stop.
const GRACE_FOR_A_WRITE: Duration = Duration::from_secs(5);

pub async fn run(worker: Worker, leases: Leases, claim: Claim, shutdown: CancellationToken) {
    let (lane, kind) = (KeyValue::new("lane", claim.job.lane().as_str()), claim.job.kind());
    JOB_WAIT.record(claim.waited.as_secs_f64(), std::slice::from_ref(&lane));
    let (span, started) = (span_of(&claim), Instant::now());
    let outcome = span.around(attempt(&worker, &leases, &claim, shutdown, &span)).await;
    span.set([KeyValue::new("tracegate.outcome", outcome)]);
    let labels = [lane, KeyValue::new("kind", kind), KeyValue::new("outcome", outcome)];
    JOB_DURATION.record(started.elapsed().as_secs_f64(), &labels);
    worker.store.wake_lane(claim.job.lane());
}

fn span_of(claim: &Claim) -> Span {
    let mut attributes = vec![
        KeyValue::new("tracegate.job.lane", claim.job.lane().as_str()),
        KeyValue::new("tracegate.job.try", claim.tries),
        KeyValue::new("tracegate.job.wait", claim.waited.as_secs_f64()),
    ];
    attributes.extend(claim.repo.map(|repo| KeyValue::new("tracegate.repository.id", repo.0)));
    if let Job::Review { run } = claim.job {
        attributes.push(KeyValue::new("tracegate.run.id", run.0));
    }
    Span::resume(claim.trace.as_deref(), format!("job {}", claim.job.kind()), attributes)
}

/// Returns a word for how it went.
async fn attempt(
    worker: &Worker,
    leases: &Leases,
    claim: &Claim,
    shutdown: CancellationToken,
    span: &Span,
) -> &'static str {
    let outcome = if claim.tries > MAX_TRIES {
        // A job that kills its process never gets to report a failure.
        let message = format!("The worker stopped {MAX_TRIES} times while it worked on this.");
        Err(JobError::Transient(Cause::new(CauseKind::Internal, message)))
    } else {
        let work = AssertUnwindSafe(jobs::perform(worker, claim)).catch_unwind();
        tokio::select! {
            outcome = work => outcome.unwrap_or_else(|_| Err(JobError::internal("the job panicked"))),
            () = leases.keep(&worker.store, claim.lease) => Err(JobError::LeaseLost),
            error = handed_back(claim, shutdown) => Err(error),
        }
    };
    let word = match &outcome {
        Ok(_) => "done",
        Err(JobError::Postponed(..)) => "postponed",
        Err(JobError::LeaseLost) => "cancelled",
        Err(JobError::Transient(cause) | JobError::Permanent(cause)) => {
            span.fail(cause.kind.as_str());
            "failed"
        }
    };
    match settle(&worker.store, claim, outcome).await {
        Ok(()) | Err(Error::LeaseLost) => {}
        Err(error) => {
            tracing::warn!(%error, job = ?claim.job, "could not settle a job; it runs again when its lease ends")
        }
    }
    word
}

/// Returns when the worker is told to stop. A write to a forge gets time to end. One that does not may still
/// arrive there, so the next worker waits before it looks for it.
async fn handed_back(claim: &Claim, shutdown: CancellationToken) -> JobError {
    shutdown.cancelled().await;
    let mut wait = Duration::ZERO;
    if claim.job.lane() == Lane::Publishing {
        tokio::time::sleep(GRACE_FOR_A_WRITE).await;
        wait = claim.lease.term;
    }
    let message = "The worker was stopped. This goes on as soon as one runs.";
    JobError::Postponed(Cause::new(CauseKind::Internal, message), wait)
}

async fn settle(store: &Store, claim: &Claim, outcome: Result<Next, JobError>) -> Result<(), Error> {
    let Claim { job, lease, tries, trace, .. } = claim;
    let error = match outcome {
        Ok(Next::Done) => return store.db().finish_job(lease).await,
        Ok(Next::Again(after)) => {
            if trace.is_some() && after > LONGEST_PAUSE_IN_A_TRACE {
                store.db().end_trace(lease).await?;
            }
            return store.db().repeat_job(lease, after).await;
        }
        Err(JobError::LeaseLost) => return Ok(()),
        Err(error) => error,
    };
    match error {
        JobError::Postponed(_, Duration::ZERO) => {
            tracing::info!(%error, ?job, "a job went back to the queue")
        }
        _ => tracing::warn!(%error, ?job, tries, "a job did not finish"),
    }
    let cause = error.cause();
    // Nothing would bring such a job back from the dead.
    let goes_on_slowly = matches!(error, JobError::Transient(_))
        && job.never_gives_up()
        && (*tries >= QUICK_TRIES || matches!(job, Job::Sync { .. }));
    let retried = goes_on_slowly
        || matches!(error, JobError::Postponed(..))
        || (matches!(error, JobError::Transient(_)) && *tries < MAX_TRIES);

    let mut tx = store.begin().await?;
    jobs::record_failure(&mut tx, job, &cause, retried).await?;
    match error {
        JobError::Postponed(_, wait) => tx.repeat_job(lease, wait).await?,
        _ if goes_on_slowly => {
            tx.set_tries(lease, QUICK_TRIES - 1).await?;
            tx.retry_job(lease, RECURRING_BACKOFF, cause.message).await?
        }
        _ if retried => {
            tx.retry_job(lease, FIRST_BACKOFF * 3u32.pow(*tries as u32 - 1), cause.message).await?
        }
        JobError::Transient(_) => tx.bury_job(lease, cause.message).await?,
        _ => tx.finish_job(lease).await?,
    }
    tx.commit().await
}
