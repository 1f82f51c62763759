//! Shows a failure on the thing that the job was about, so that it does not look as if it were still going.

use tracegate_domain::{Cause, Check, RepoId, RunStatus};
use tracegate_store::{DeliveryState, Job, QuestionStatus, Tx};

use super::ORIGIN_CAUSES;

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
        Job::Checkpoints { repo } if !retried => tx.republish_all(repo).await,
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
