//! Makes the forge say what is stored. It compares, and writes only the difference, so it is safe to run at any time.

mod check;
mod comments;
mod replies;

use std::time::Duration;

use tracegate_domain::{
    Cause, CauseKind, ForgeComment, PublishMode, PullId, PullRequest, PullState, RunStatus,
};
use tracegate_publish::{Approved, Draft, SUMMARY_KEY};
use tracegate_store::{Admission, By, Deed, Lease, Posted, Pull, Repository, Run, Sighting};

use super::Next;
use crate::origin::Forge;
use crate::{JobError, Worker};

/// Nothing announces the end of some of the work that a gate waits for.
const WHILE_PENDING: Duration = Duration::from_secs(2);

/// Why the writing stops early.
enum Stop {
    /// The pull request is no longer as it was stored.
    Moved,
    Failed(JobError),
}

impl<E: Into<JobError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

struct Publisher<'a> {
    worker: &'a Worker,
    lease: &'a Lease,
    repository: Repository,
    pull: Pull,
    request: PullRequest,
    forge: Forge,
    posted: Posted,
    is_confirmed: bool,
    /// Whether what was written speaks of work under way.
    saw_pending: bool,
    /// Our comments on the forge, once they have been looked for.
    own: Option<Vec<ForgeComment>>,
}

pub async fn perform(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let (repository, pull) = worker.pull(id).await?;
    let Some(request) = pull.request.clone().filter(|_| repository.publishing.is_on()) else {
        return Ok(Next::Done);
    };
    let (forge, posted) = (worker.forge(&repository).await?, worker.store.db().publication(id).await?.posted);
    let mut publisher = Publisher {
        worker,
        lease,
        repository,
        pull,
        request,
        forge,
        posted,
        is_confirmed: false,
        saw_pending: false,
        own: None,
    };
    match publisher.publish().await {
        Ok(next) => {
            let mut tx = worker.store.begin().await?;
            tx.note_published(&publisher.repository, id).await?;
            tx.commit_under(lease).await?;
            Ok(next)
        }
        Err(Stop::Moved) => Ok(Next::Again(Duration::ZERO)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// Sets aside a failure that will not pass, so that a permission missing for one part does not hold up the others.
fn set_aside(outcome: Result<(), Stop>, first: &mut Option<Stop>) -> Result<(), Stop> {
    match outcome {
        Err(stop @ Stop::Failed(JobError::Permanent(_))) => *first = first.take().or(Some(stop)),
        other => other?,
    }
    Ok(())
}

impl Publisher<'_> {
    async fn publish(&mut self) -> Result<Next, Stop> {
        let mut failure = None;
        set_aside(self.report_gate().await, &mut failure)?;
        set_aside(self.publish_approved().await, &mut failure)?;
        set_aside(self.publish_automatically().await, &mut failure)?;
        set_aside(self.reply().await, &mut failure)?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        // The end of a review brings this job back by itself.
        let runs = self.worker.store.db().current_runs(&self.pull).await?;
        let is_reviewing =
            runs.iter().any(|run| matches!(run.status, RunStatus::Queued | RunStatus::Running));
        Ok(if self.saw_pending && !is_reviewing { Next::Again(WHILE_PENDING) } else { Next::Done })
    }

    /// Comes before every write. The first also asks the forge whether the name and the head are still the same.
    async fn prepare_write(&mut self) -> Result<(), Stop> {
        if !self.is_confirmed {
            let sighting = self.worker.sighting(&self.repository, self.request.number, false).await?;
            let gist = |it: &PullRequest| (it.head_sha, it.base_ref.clone(), it.state);
            if gist(&sighting.request) != gist(&self.request) {
                return Err(self.follow(&sighting).await);
            }
            self.is_confirmed = true;
        }
        // A lease that ran out, as while the database was away, could pass on in the middle of the write.
        self.worker.store.db().renew(self.lease).await?;
        let (repository, pull) = self.worker.pull(self.pull.id).await?;
        let is_same =
            repository.publishing == self.repository.publishing && pull.head_sha == self.pull.head_sha;
        if is_same { Ok(()) } else { Err(Stop::Moved) }
    }

    async fn follow(&self, sighting: &Sighting) -> Stop {
        match self.worker.observe(self.lease, &self.repository, sighting).await {
            Ok(Admission::Outdated) => Stop::Failed(JobError::Transient(Cause::new(
                CauseKind::Forge,
                "The forge's answers disagree on the head.",
            ))),
            Ok(_) => Stop::Moved,
            Err(error) => Stop::Failed(error),
        }
    }

    async fn save(&self) -> Result<(), JobError> {
        let mut tx = self.worker.store.begin().await?;
        tx.save_posted(&self.pull, &self.posted).await?;
        Ok(tx.commit_under(self.lease).await?)
    }

    async fn save_written(&self, what: &str) -> Result<(), JobError> {
        let (mut tx, by) = (self.worker.store.begin().await?, By::service("publishing"));
        tx.save_posted(&self.pull, &self.posted).await?;
        let detail = format!("#{} at {}: {what}", self.pull.slug, self.request.head_sha.short());
        tx.audit(&by, Deed::CommentsWritten, Some(self.repository.id), &detail).await?;
        Ok(tx.commit_under(self.lease).await?)
    }

    async fn publish_approved(&mut self) -> Result<(), Stop> {
        for approval in self.worker.store.db().approvals(self.pull.id).await? {
            self.posted.dropped = match approval.content()? {
                _ if approval.head_sha != self.request.head_sha => {
                    Some(format!("The head moved before what {} approved was published.", approval.login))
                }
                Approved::Review(run, draft) => {
                    (self.posted.asked_run, self.posted.refused) = (Some(run), None);
                    let keys: Vec<_> =
                        draft.notes.iter().map(|note| note.key.as_str()).chain([SUMMARY_KEY]).collect();
                    self.forget_deleted(&keys).await?;
                    self.write_draft(&draft).await.map(|()| None)?
                }
                Approved::Suggestion(note) => {
                    self.forget_deleted(&[&note.key]).await?;
                    self.open_threads(&[note]).await?
                }
            };
            let mut tx = self.worker.store.begin().await?;
            tx.save_posted(&self.pull, &self.posted).await?;
            tx.settle_approval(approval.id).await?;
            tx.commit_under(self.lease).await?;
        }
        Ok(())
    }

    async fn publish_automatically(&mut self) -> Result<(), Stop> {
        if self.repository.publishing.mode != PublishMode::Automatic {
            return self.warn_of_earlier_head().await;
        }
        let (mut db, asked) = (self.worker.store.db(), self.posted.asked_run);
        let run = db.run_to_publish(&self.pull, |run| !run.is_private() || Some(run.id) == asked).await?;
        let is_news = |run: &Run| {
            run.ended_at.is_some_and(|at| at >= self.repository.automatic_since)
                && !matches!(run.status, RunStatus::Skipped | RunStatus::Cancelled)
                && self.request.state == PullState::Open
        };
        // A summary that is there always follows, or it would speak for a head that nobody has checked.
        if !self.posted.comments.contains_key(SUMMARY_KEY) && !run.as_ref().is_some_and(is_news) {
            return Ok(());
        }
        match db.publish_facts(&self.worker.vault, &self.repository, &self.pull, run.as_ref()).await? {
            Some(facts) => {
                self.saw_pending |= facts.gate.pending;
                self.write_draft(&Draft::of(&facts)).await
            }
            None => Ok(()),
        }
    }
}
