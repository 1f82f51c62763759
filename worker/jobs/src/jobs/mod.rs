mod check_base;
mod check_setup;
mod checkpoints;
mod commands;
mod delivery;
mod evaluation;
mod failure;
mod fix;
mod index;
mod installations;
mod link;
mod merge_queue;
mod notify;
mod publish;
mod question;
mod refresh_checks;
mod refs;
mod renew_token;
mod review;
mod roles;
mod sweep;
mod sync;
mod verify_session;

use std::time::Duration;

pub use failure::record_failure;
use futures::FutureExt;
use futures::future::BoxFuture;
use tracegate_domain::{Cause, CauseKind, PullId, RepoId};
use tracegate_store::{Admission, Claim, Job, Lease, Pull, Repository, Sighting};

use crate::{JobError, Worker};

const ORIGIN_CAUSES: &[CauseKind] = &[CauseKind::Forge, CauseKind::Git];

pub enum Next {
    Done,
    Again(Duration),
}

/// Boxed one by one, so that a job takes only its own memory, and is compiled once.
pub fn perform<'a>(worker: &'a Worker, claim: &'a Claim) -> BoxFuture<'a, Result<Next, JobError>> {
    let lease = &claim.lease;
    match claim.job {
        Job::Delivery { delivery } => delivery::perform(worker, lease, delivery).boxed(),
        Job::Sync { repo } => sync::perform(worker, lease, repo).boxed(),
        Job::CheckBase { pull } => check_base::perform(worker, lease, pull).boxed(),
        Job::RefreshChecks { pull } => refresh_checks::perform(worker, lease, pull).boxed(),
        Job::Review { run } => review::perform(worker, lease, run).boxed(),
        Job::Index { request } => index::perform(worker, lease, request).boxed(),
        Job::Question { question } => question::perform(worker, lease, question).boxed(),
        Job::Fix { fix } => fix::perform(worker, lease, fix).boxed(),
        Job::CheckSetup { repo } => check_setup::perform(worker, lease, repo).boxed(),
        Job::VerifySession { session } => verify_session::perform(worker, lease, session).boxed(),
        Job::Checkpoints { repo } => checkpoints::perform(worker, lease, repo).boxed(),
        Job::PlaceSession { session, .. } => link::place(worker, lease, session).boxed(),
        Job::CheckPolicy { repo } => link::check_policy(worker, lease, repo).boxed(),
        Job::Link { pull } => link::perform(worker, lease, pull).boxed(),
        Job::Publish { pull } => publish::perform(worker, lease, pull).boxed(),
        Job::Commands { pull } => commands::perform(worker, lease, pull).boxed(),
        Job::MergeQueue { repo } => merge_queue::perform(worker, lease, repo).boxed(),
        Job::Roles { repo } => roles::perform(worker, lease, repo).boxed(),
        Job::Installations { app } => installations::perform(worker, lease, app).boxed(),
        Job::RenewToken { account } => renew_token::perform(worker, account).boxed(),
        Job::Notify { notice } => notify::perform(worker, notice).boxed(),
        Job::Evaluation { evaluation } => evaluation::perform(worker, lease, evaluation).boxed(),
        Job::Sweep => sweep::perform(worker).boxed(),
    }
}

/// How long a recurring job rests after `error`. It stops only if it has lost its lease.
fn rest_after(error: &JobError, usually: Duration) -> Result<Duration, JobError> {
    match error {
        JobError::LeaseLost => Err(JobError::LeaseLost),
        JobError::Postponed(_, wait) => Ok(*wait),
        _ => Ok(usually),
    }
}

impl Worker {
    /// The repository was removed if this fails, and with it all that its jobs could change.
    async fn repository(&self, id: RepoId) -> Result<Repository, JobError> {
        self.store.db().repository(id).await?.ok_or_else(removed)
    }

    async fn pull(&self, id: PullId) -> Result<(Repository, Pull), JobError> {
        let pull = self.store.db().pull(id).await?.ok_or_else(removed)?;
        Ok((self.repository(pull.repo_id).await?, pull))
    }

    async fn observe(
        &self,
        lease: &Lease,
        repository: &Repository,
        sighting: &Sighting,
    ) -> Result<Admission, JobError> {
        let mut tx = self.store.begin().await?;
        let (_, admission) = tx.observe(repository, sighting).await?;
        tx.commit_under(lease).await?;
        Ok(admission)
    }
}

fn removed() -> JobError {
    JobError::Permanent(Cause::new(CauseKind::Cancelled, "The repository was removed."))
}
