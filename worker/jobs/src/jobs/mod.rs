mod check_base;
mod check_setup;
mod checkpoints;
mod commands;
mod delivery;
mod evaluation;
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

use tracegate_domain::{Cause, CauseKind, Check, PullId, RepoId, RunStatus};
use tracegate_store::{
    Admission, Claim, DeliveryState, Job, Lease, Pull, QuestionStatus, Repository, Sighting, Tx,
};

use crate::{JobError, Worker};

const ORIGIN_CAUSES: &[CauseKind] = &[CauseKind::Forge, CauseKind::Git];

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
        Job::Publish { pull } => publish::perform(worker, lease, pull).await,
        Job::Commands { pull } => commands::perform(worker, lease, pull).await,
        Job::MergeQueue { repo } => merge_queue::perform(worker, lease, repo).await,
        Job::Roles { repo } => roles::perform(worker, lease, repo).await,
        Job::Installations { app } => installations::perform(worker, lease, app).await,
        Job::RenewToken { account } => renew_token::perform(worker, account).await,
        Job::Notify { notice } => notify::perform(worker, notice).await,
        Job::Evaluation { evaluation } => evaluation::perform(worker, lease, evaluation).await,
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
            let repo = tx.delivery(delivery).await?.and_then(|(delivery, _)| delivery.repo_id);
            look_at_origin(tx, repo.filter(|_| !retried), cause).await?;
            tx.settle_delivery(delivery, state, cause.message.clone()).await
        }
        Job::Review { run } => {
            let status = if retried { RunStatus::Queued } else { RunStatus::Failed };
            if tx.move_run(run, status, Some(cause.clone())).await? && !retried {
                let repo = tx.run(run).await?.map(|run| run.repo_id);
                look_at_origin(tx, repo, cause).await?;
                tx.notify_of_run(run).await?;
            }
            Ok(())
        }
        Job::Publish { pull } | Job::Commands { pull } => {
            tx.fail_publishing(pull, cause.message.clone(), retried).await
        }
        Job::MergeQueue { repo } if !retried => {
            tx.note_problem(repo, format!("The merge queue has no check. {cause}")).await
        }
        Job::Notify { notice } => match tx.notice(notice).await? {
            Some(notice) => tx.note_notice_sent(notice.repo_id, Some(cause.message.clone())).await,
            None => Ok(()),
        },
        Job::Index { request } => tx.fail_index(request, cause.message.clone(), retried).await,
        Job::Question { question } => {
            let status = if retried { QuestionStatus::Queued } else { QuestionStatus::Failed };
            tx.move_question(question, status, Some(cause.clone())).await
        }
        Job::Evaluation { evaluation } if retried => {
            tx.delay_evaluation(evaluation, Some(cause.clone())).await
        }
        Job::Evaluation { evaluation } => tx.end_evaluation(evaluation, Some(cause.clone())).await,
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
        | Job::MergeQueue { .. }
        | Job::Roles { .. }
        | Job::Installations { .. }
        | Job::RenewToken { .. }
        | Job::Sweep => Ok(()),
    }
}

/// A poll puts the problem on the repository, and the first that succeeds again makes up for what was lost.
async fn look_at_origin(tx: &mut Tx, repo: Option<RepoId>, cause: &Cause) -> tracegate_store::Result<()> {
    match repo.filter(|_| ORIGIN_CAUSES.contains(&cause.kind)) {
        Some(repo) => tx.hasten(&Job::Sync { repo }).await,
        None => Ok(()),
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
