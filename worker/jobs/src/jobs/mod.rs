mod check_base;
mod check_setup;
mod checkpoints;
mod delivery;
mod fix;
mod index;
mod link;
mod question;
mod refresh_checks;
mod review;
mod sweep;
mod sync;
mod verify_session;

use std::time::Duration;

use tracegate_domain::{Cause, Check, PullId, RepoId, RunStatus};
use tracegate_store::{
    Admission, Claim, DeliveryState, Job, Lease, Pull, QuestionStatus, Repository, Sighting, Tx,
};

use crate::{JobError, Worker};

pub enum Next {
    Done,
    Again(Duration),
}

pub async fn perform(worker: &Worker, claim: &Claim) -> Result<Next, JobError> {
    let lease = &claim.lease;
    match claim.job {
        Job::Delivery { delivery } => delivery::perform(worker, lease, delivery).await,
        Job::Sync { repo } => sync::perform(worker, lease, repo).await,
        Job::CheckBase { pull } => check_base::perform(worker, lease, pull).await,
        Job::RefreshChecks { pull } => refresh_checks::perform(worker, lease, pull).await,
        Job::Review { run } => review::perform(worker, lease, run).await,
        Job::Index { request } => index::perform(worker, lease, request).await,
        Job::Question { question } => question::perform(worker, lease, question).await,
        Job::Fix { fix } => fix::perform(worker, lease, fix).await,
        Job::CheckSetup { repo } => check_setup::perform(worker, lease, repo).await,
        Job::VerifySession { session } => verify_session::perform(worker, lease, session).await,
        Job::Checkpoints { repo } => checkpoints::perform(worker, lease, repo).await,
        Job::PlaceSession { session, .. } => link::place(worker, lease, session).await,
        Job::CheckPolicy { repo } => link::check_policy(worker, lease, repo).await,
        Job::Link { pull } => link::perform(worker, lease, pull).await,
        Job::Sweep => sweep::perform(worker).await,
    }
}

/// Shows a failure on the thing that the job was about, so that it does not look as if it were still going.
pub async fn record_failure(
    tx: &mut Tx,
    job: &Job,
    cause: &Cause,
    retried: bool,
) -> tracegate_store::Result<()> {
    match *job {
        Job::Delivery { delivery } => {
            let state = if retried { DeliveryState::Queued } else { DeliveryState::Failed };
            tx.settle_delivery(delivery, state, cause.message.clone()).await
        }
        Job::Review { run } => {
            let status = if retried { RunStatus::Queued } else { RunStatus::Failed };
            tx.move_run(run, status, Some(cause.clone())).await.map(drop)
        }
        Job::Index { request } => tx.fail_index(request, cause.message.clone(), retried).await,
        Job::Question { question } => {
            let status = if retried { QuestionStatus::Queued } else { QuestionStatus::Failed };
            tx.move_question(question, status, Some(cause.clone())).await
        }
        Job::Fix { fix } => tx.interrupt_fix(fix, cause.clone(), retried).await,
        Job::CheckSetup { repo } => tx.fail_setup_check(repo, cause.clone(), retried).await,
        Job::VerifySession { session } => tx.fail_agent_session(session, cause.clone(), retried).await,
        Job::PlaceSession { repo, .. } | Job::CheckPolicy { repo } if !retried => {
            tx.link_open_pulls(repo).await
        }
        Job::Link { pull } if !retried => tx.fail_linking(pull, cause.message.clone()).await,
        Job::CheckBase { pull } if !retried => {
            tx.lock_pull(pull).await?;
            tx.outdate_runs(pull, &format!("The base branch moved, and could not be fetched. {cause}")).await
        }
        Job::RefreshChecks { pull } if !retried => {
            let Some(head) = tx.lock_pull(pull).await?.and_then(|pull| pull.head_sha) else { return Ok(()) };
            tx.save_checks(pull, head, vec![Check::unknown("All checks", cause)]).await
        }
        Job::Sync { .. }
        | Job::CheckBase { .. }
        | Job::RefreshChecks { .. }
        | Job::Checkpoints { .. }
        | Job::PlaceSession { .. }
        | Job::Link { .. }
        | Job::CheckPolicy { .. }
        | Job::Sweep => Ok(()),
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
    JobError::Permanent(Cause::new(tracegate_domain::CauseKind::Cancelled, "The repository was removed."))
}
