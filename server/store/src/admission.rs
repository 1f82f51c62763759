//! Takes in what the forge says of a pull request, and decides whether that starts a review.

use tracegate_domain::{Cause, CauseKind, PullRequest, PullState, RunId, RunStatus, SkipCause, Timestamp};

use crate::{Error, Job, Pull, Repository, Result, RunRequest, Tx};

/// A pull request, as the forge answered when asked.
pub struct Sighting {
    pub request: PullRequest,
    /// Taken before the question was sent.
    pub asked_at: Timestamp,
    /// A webhook said that it was just opened, pushed to or made ready, so it is no backlog.
    pub announced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Started(RunId),
    /// This head has a review already.
    Covered(RunId),
    Skipped(SkipCause),
    /// A newer answer of the forge is stored.
    Outdated,
}

impl Repository {
    /// Why the pull request, as it stands, gets no automatic review.
    pub(crate) fn skip_cause(&self, pull: &Pull) -> Result<Option<SkipCause>> {
        let by_policy = match &pull.request {
            Some(request) => self.policy.skip_cause(request, pull.allowed).map_err(Error::corrupt)?,
            None => Some(SkipCause::SwitchedOff),
        };
        Ok(by_policy.or(pull.backlog.then_some(SkipCause::Backlog)))
    }
}

impl Tx {
    /// Safe to repeat, and to call in any order.
    pub async fn observe(
        &mut self,
        repository: &Repository,
        sighting: &Sighting,
    ) -> Result<(Pull, Admission)> {
        let Sighting { request, asked_at, announced } = sighting;
        let backlog = repository.poll_cursor.is_none() && request.created_at < repository.created_at;
        let stored = self.lock_pull_request(repository.id, request, backlog).await?;
        let announced = *announced && stored.backlog;
        if announced {
            self.leave_backlog(stored.id).await?;
        }
        if (request.updated_at, *asked_at) >= (stored.updated_at, stored.observed_at) {
            self.update_pull_request(&stored, request, *asked_at).await?;
            self.follow_change(&stored, request).await?;
            if stored.request.as_ref() != Some(request) || stored.observed_at == Timestamp(0) {
                self.follow_on_forge(repository, stored.id);
            }
            if stored.head_sha != Some(request.head_sha) {
                self.outdate_fixes(stored.id, request.head_sha).await?;
            }
        } else if !announced {
            return Ok((stored, Admission::Outdated));
        }
        let pull = self.pull(stored.id).await?.unwrap_or(stored);
        let admission = self.consider_review(repository, &pull).await?;
        Ok((pull, admission))
    }

    /// Draws the consequences for the backlog and for the runs of `stored`, which has become `request`.
    async fn follow_change(&mut self, stored: &Pull, request: &PullRequest) -> Result<()> {
        let before = stored.request.as_ref().unwrap_or(request);
        let moved = if before.head_sha != request.head_sha {
            Some(format!("The head moved to {}.", request.head_sha.short()))
        } else {
            (before.base_ref != request.base_ref)
                .then(|| format!("The base changed to {}.", request.base_ref))
        };
        let revived = (before.draft && !request.draft) || before.state != request.state;
        if stored.backlog && (moved.is_some() || revived) {
            self.leave_backlog(stored.id).await?;
        }
        if before.state != request.state && request.state == PullState::Open {
            self.link_sessions(stored.repo_id, stored.id).await?;
        }
        // The base is not watched while the pull request is closed.
        let base_in_doubt = before.base_sha != request.base_sha || before.state != request.state;
        match moved {
            Some(why) => self.outdate_runs(stored.id, &why).await,
            None if request.state != PullState::Open => self.stop_needless_run(stored, request.state).await,
            None if base_in_doubt && stored.latest_run_id.is_some() => {
                self.hasten(&Job::CheckBase { pull: stored.id }).await
            }
            None => Ok(()),
        }
    }

    /// Starts an automatic review of a locked pull request, unless it has one or the policy says no.
    pub async fn consider_review(&mut self, repository: &Repository, pull: &Pull) -> Result<Admission> {
        let current =
            self.latest_run(pull).await?.filter(|run| !run.stale && run.status != RunStatus::Superseded);
        if let Some(run) = current {
            return Ok(Admission::Covered(run.id));
        }
        match repository.skip_cause(pull)? {
            Some(cause) => {
                self.set_skip_cause(pull.id, Some(cause)).await?;
                Ok(Admission::Skipped(cause))
            }
            None => Ok(Admission::Started(self.start_run(pull, RunRequest::Automatic).await?)),
        }
    }

    /// Merged code is still worth the rest of a review that is under way.
    async fn stop_needless_run(&mut self, pull: &Pull, state: PullState) -> Result<()> {
        let Some(run) = self.latest_run(pull).await? else { return Ok(()) };
        let worth_finishing = state == PullState::Merged && run.status == RunStatus::Running;
        if run.request == RunRequest::Automatic && !worth_finishing {
            let cause = Cause::new(CauseKind::Superseded, format!("The pull request was {state}."));
            self.stop_runs(pull.id, RunStatus::Superseded, cause).await?;
        }
        Ok(())
    }
}
