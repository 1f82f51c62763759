//! Fetches, indexes and reviews. Run again, it starts from the top and replays the saved model replies.

use std::sync::Arc;
use std::time::Duration;

use tracegate_domain::{Cause, CauseKind, FileChange, Node, Report, RunId, RunStatus, SkipCause};
use tracegate_review::{Recorder, Subject};
use tracegate_store::{Admission, Funding, Job, Lease, Pull, ReplyOwner, Repository, Run, RunRequest};
use tracegate_telemetry::KeyValue;
use tracegate_telemetry::metrics::REVIEWS;

use super::Next;
use crate::journal::RunJournal;
use crate::origin::Fetched;
use crate::pipeline::{self, Diff};
use crate::{JobError, Worker, background, recorder};

/// A mended key or budget wakes a waiting run at once; this catches midnight.
const LOOK_AGAIN: Duration = Duration::from_secs(60);

enum Ending {
    Reported(Box<Report>),
    Waits(Cause),
    Filtered,
}

struct Attempt<'a> {
    worker: &'a Worker,
    lease: &'a Lease,
    run: Run,
    repository: Repository,
    pull: Pull,
}

pub async fn perform(worker: &Worker, lease: &Lease, id: RunId) -> Result<Next, JobError> {
    let Some(run) = worker.store.db().run(id).await?.filter(|run| run.status.is_active()) else {
        return Ok(Next::Done);
    };
    let (repository, pull) = worker.pull(run.pull_id).await?;
    let attempt = Attempt { worker, lease, run, repository, pull };

    if attempt.run.status == RunStatus::Waiting
        && matches!(attempt.funding().await?, Funding::Blocked(cause) if Some(&cause) == attempt.run.cause.as_ref())
    {
        return Ok(Next::Again(LOOK_AGAIN));
    }
    attempt.start().await?;
    match recorder::recording(&worker.store, lease, id, |recorder| attempt.review(recorder)).await? {
        Some(ending) => attempt.end(ending).await,
        None => attempt.follow_head().await,
    }
}

impl Attempt<'_> {
    async fn funding(&self) -> Result<Funding, JobError> {
        Ok(self.worker.store.db().funding(&self.worker.vault, &self.repository, self.run.request).await?)
    }

    async fn start(&self) -> Result<(), JobError> {
        let mut tx = self.worker.store.begin().await?;
        tx.move_run(self.run.id, RunStatus::Running, None).await?;
        if self.pull.request.is_some() && self.pull.checks_state.is_none() {
            tx.hasten(&Job::RefreshChecks { pull: self.pull.id }).await?;
        }
        Ok(tx.commit_under(self.lease).await?)
    }

    /// `None` if the run's head is no longer the pull request's.
    async fn review(&self, recorder: Arc<dyn Recorder>) -> Result<Option<Ending>, JobError> {
        let Some(diff) = pipeline::step(&*recorder, Node::Fetch, self.fetch()).await? else {
            return Ok(None);
        };
        let store = &self.worker.store;
        let mut tx = store.begin().await?;
        tx.pin_run(&self.run, diff.merge_base, diff.head).await?;
        tx.save_changes(self.run.id, &diff.changes).await?;
        tx.commit_under(self.lease).await?;

        let texts = pipeline::save_texts(store, self.repository.id, diff.clone());
        Ok(Some(tokio::try_join!(self.judge(diff, recorder), texts)?.0))
    }

    async fn fetch(&self) -> Result<(Option<Diff>, String), JobError> {
        let Fetched { repository, merge_base, head, default_head } =
            self.worker.fetch(&self.repository, &self.pull).await?;
        let (merge_base, head) = match (self.run.merge_base, self.run.head_sha) {
            (_, Some(wanted)) if wanted != head && self.pull.request.is_some() => {
                return Ok((None, format!("The head is now {}.", head.short())));
            }
            // A resumed comparison stays on its commits, although its refs may have moved.
            (Some(base), Some(wanted)) if repository.has_commit(wanted) => (base, wanted),
            _ => (merge_base, head),
        };
        let (diff, summary) = Diff::between(repository, merge_base, head).await?;
        Ok((Some(Diff { default_head, ..diff }), summary))
    }

    fn is_filtered_out(&self, diff: &Diff) -> Result<bool, JobError> {
        let paths = diff.changes.iter().flat_map(FileChange::versions).map(|version| version.path.as_str());
        Ok(self.run.request == RunRequest::Automatic
            && !self.repository.policy.admits_paths(paths).map_err(JobError::internal)?)
    }

    async fn judge(&self, mut diff: Diff, recorder: Arc<dyn Recorder>) -> Result<Ending, JobError> {
        if self.is_filtered_out(&diff)? {
            return Ok(Ending::Filtered);
        }
        let (store, owner) = (&self.worker.store, ReplyOwner::Run(self.run.id));
        let funded = match self.funding().await? {
            Funding::Blocked(cause) => return Ok(Ending::Waits(cause)),
            Funding::NoModel => None,
            Funding::Ready { purse, profile, secrets } => {
                let funded =
                    self.worker.funded(self.lease, &self.repository, owner, purse, *profile, secrets).await?;
                let mut tx = store.begin().await?;
                tx.set_run_model(self.run.id, funded.used.clone()).await?;
                tx.commit_under(self.lease).await?;
                Some(funded)
            }
        };
        let used = funded.as_ref().map(|funded| &funded.used);
        let background = background::of_run(store, self.lease, &self.run, used, &mut diff).await?;
        let (model, journal) = funded.map(|funded| (funded.model, funded.journal)).unzip();
        let (title, description) = store.db().wording(self.run.id).await?;
        let discussion =
            self.worker.discussion(self.lease, &self.run, &self.repository, &self.pull, &diff).await?;
        let subject = Subject { repository: self.repository.name.clone(), title, description, discussion };
        let report =
            pipeline::review(store, self.repository.id, subject, background, diff, model, recorder).await?;
        match journal.as_deref().and_then(RunJournal::interruption) {
            Some(Ok(spent_budget)) => Ok(Ending::Waits(spent_budget)),
            Some(Err(error)) => Err(error),
            None => Ok(Ending::Reported(Box::new(report))),
        }
    }

    async fn end(&self, ending: Ending) -> Result<Next, JobError> {
        let mut tx = self.worker.store.begin().await?;
        // A key that was mended during this attempt woke nobody, so it looks once more before it sleeps.
        let next = if matches!(ending, Ending::Waits(_)) { Next::Again(Duration::ZERO) } else { Next::Done };
        let reported = if let Ending::Reported(report) = &ending { Some(report.status) } else { None };
        match ending {
            Ending::Reported(report) => tx.finish_run(self.run.id, &report).await?,
            Ending::Waits(cause) => {
                tx.move_run(self.run.id, RunStatus::Waiting, Some(cause)).await?;
                tx.notify_of_run(self.run.id).await?;
            }
            Ending::Filtered => {
                let cause = Cause::new(CauseKind::Filtered, SkipCause::Paths.explanation());
                tx.move_run(self.run.id, RunStatus::Skipped, Some(cause)).await?;
            }
        }
        tx.commit_under(self.lease).await?;
        if let Some(status) = reported {
            REVIEWS.add(1, &[KeyValue::new("status", status.as_str())]);
        }
        Ok(next)
    }

    /// Learns of the new head from the forge, which supersedes this run and cancels this job.
    async fn follow_head(&self) -> Result<Next, JobError> {
        let number = self.pull.request.as_ref().map_or(0, |request| request.number);
        let sighting = self.worker.sighting(&self.repository, number, false).await?;
        if Some(sighting.request.head_sha) == self.run.head_sha {
            let message = "The forge's API and its git server name different heads for this pull request.";
            return Err(JobError::Transient(Cause::new(CauseKind::Forge, message)));
        }
        let mut tx = self.worker.store.begin().await?;
        // The lease is checked first, since what follows ends it.
        tx.lock_pull(self.pull.id).await?;
        tx.check_lease(self.lease).await?;
        let (pull, admission) = tx.observe(&self.repository, &sighting).await?;
        // The person asked for the pull request to be reviewed, whichever its head.
        if self.run.request != RunRequest::Automatic && matches!(admission, Admission::Skipped(_)) {
            tx.start_run(&pull, self.run.request).await?;
        }
        tx.commit().await?;
        Ok(Next::Again(Duration::from_secs(1)))
    }
}
