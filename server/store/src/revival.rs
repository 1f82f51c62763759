//! An administrator's retry of a job that failed.

use sea_query::{Expr, ExprTrait};
use tracegate_domain::{Cause, JobId, RunId};

use crate::queue::TABLE;
use crate::sql::is;
use crate::{IndexRequest, Job, JobRow, JobState, QuestionStatus, Refusal, Result, Signal, Tx, now};

impl Job {
    /// A Fix Session that has ended takes a person's new confirmation, and an evaluation their budget.
    pub fn can_be_revived(&self) -> bool {
        !matches!(self, Self::Fix { .. } | Self::Evaluation { .. })
    }
}

impl Tx {
    /// One that waits for its next try runs now, and a dead one starts over. False if there is no such job.
    pub async fn retry_job_now(&mut self, id: JobId) -> Result<bool> {
        let failed = is("id", &id).and(Expr::col("last_error").is_not_null());
        let Some(row) = self.find::<JobRow>(failed).await? else { return Ok(false) };
        match row.state {
            JobState::Running => return Refusal::Conflict.because("It is being tried right now."),
            JobState::Dead => self.revive(row.job).await?,
            JobState::Queued => {
                let waiting = is("id", &id).and(is("state", &JobState::Queued));
                self.update(TABLE, waiting, values!["due" => now()]).await?;
                self.signal(Signal::JobDue(row.job.lane()));
            }
        }
        Ok(true)
    }

    /// What the job is about was marked as failed, so it is asked for anew.
    async fn revive(&mut self, job: Job) -> Result<()> {
        let gone = || Refusal::Conflict.because("What this job was about has been deleted. Dismiss it.");
        match job {
            _ if !job.can_be_revived() => Refusal::Conflict.because("Start it again from its own page."),
            Job::Delivery { delivery } => {
                self.replay_delivery(delivery, "An administrator retried it.".into()).await
            }
            Job::Review { run } => self.review_again(run).await,
            Job::CheckSetup { repo } => self.request_setup_check(repo).await,
            Job::VerifySession { session } => {
                if self.verify_agent_session_again(session).await? {
                    Ok(())
                } else {
                    gone()
                }
            }
            Job::Index { request } => match self.find::<IndexRequest>(is("id", &request)).await? {
                Some(request) => self.request_index(request.repo_id, &request.revision).await,
                None => gone(),
            },
            Job::Question { question } => {
                let failed = is("id", &question).and(is("status", &QuestionStatus::Failed));
                let queued = values!["status" => QuestionStatus::Queued, "cause" => None::<Cause>];
                self.update("questions", failed, queued).await?;
                self.hasten(&job).await
            }
            _ => self.hasten(&job).await,
        }
    }

    /// The failed run stays as it ended.
    async fn review_again(&mut self, id: RunId) -> Result<()> {
        if let Some(run) = self.run(id).await?
            && let Some(pull) = self.lock_pull(run.pull_id).await?
            && pull.latest_run_id == Some(id)
        {
            self.cancel_job(Job::Review { run: id });
            return self.start_run(&pull, run.request).await.map(drop);
        }
        Refusal::Conflict.because("A newer review has taken its place. Dismiss it.")
    }
}
