//! Runs and their changes of state. Lock the pull request before starting or superseding one.

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::{Deserialize, Serialize};
use tracegate_domain::{
    Cause, CauseKind, CommitSha, PullId, PullState, RepoId, RunId, RunStatus, Tally, Timestamp, TraceEvent,
    UserId, Verdict,
};
use utoipa::ToSchema;

use crate::sql::{is, is_any, select};
use crate::{Db, Error, Job, Pull, Result, Tx, now};

const TABLE: &str = "runs";

/// Who asked for a run, which decides whose key pays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RunRequest {
    Automatic,
    OwnKey {
        user: UserId,
    },
    /// A maintainer asked, and chose the key that pays for automatic reviews.
    RepositoryKey {
        user: UserId,
    },
    /// Someone with write access asked on the forge. The repository's key pays.
    Command,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunModel {
    pub endpoint: String,
    pub name: String,
    /// The model of the Planner and the Report Composer, if it is another.
    pub light_name: Option<String>,
    /// Equal for runs with the same model settings, budget and prompts.
    pub settings_hash: String,
}

json_fields!(RunRequest, RunModel, Tally);

record!(
    "runs",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Run {
        pub id: RunId,
        pub repo_id: RepoId,
        #[serde(skip)]
        pub pull_id: PullId,
        pub request: RunRequest,
        pub status: RunStatus,
        pub cause: Option<Cause>,
        /// The head or the merge base has moved on since.
        pub stale: bool,
        pub base_ref: String,
        pub head_sha: Option<CommitSha>,
        pub merge_base: Option<CommitSha>,
        pub model: Option<RunModel>,
        pub tally: Option<Tally>,
        /// The number of its newest event.
        pub last_event: i64,
        /// When its report was last written. A dismissal rewrites it, and adds no event.
        #[serde(skip)]
        pub reported_at: Option<Timestamp>,
        pub created_at: Timestamp,
        pub ended_at: Option<Timestamp>,
    }
);

impl Run {
    /// Whether a person's own model made it, which the maintainers did not choose.
    pub fn is_private(&self) -> bool {
        matches!(self.request, RunRequest::OwnKey { .. })
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.status, self.stale, &self.tally.unwrap_or_default())
    }
}

impl Db {
    pub async fn run(&mut self, id: RunId) -> Result<Option<Run>> {
        self.find(is("id", &id)).await
    }

    /// The newest first.
    pub async fn runs_of(&mut self, pull: PullId) -> Result<Vec<Run>> {
        self.all(select::<Run>().and_where(is("pull_id", &pull)).order_by("id", Order::Desc)).await
    }

    pub async fn latest_run(&mut self, pull: &Pull) -> Result<Option<Run>> {
        match pull.latest_run_id {
            Some(id) => self.run(id).await,
            None => Ok(None),
        }
    }

    pub async fn waiting_runs(&mut self) -> Result<Vec<Run>> {
        self.all(select::<Run>().and_where(is("status", &RunStatus::Waiting))).await
    }

    pub async fn set_run_model(&mut self, id: RunId, model: RunModel) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["model" => model]).await.map(drop)
    }
}

impl Tx {
    /// A run that no longer exists took its job with it.
    pub(crate) async fn lock_run(&mut self, id: RunId) -> Result<Run> {
        self.lock(is("id", &id)).await?.pop().ok_or(Error::LeaseLost)
    }

    /// Queues a review of the pull request's stored head, in place of any that is under way.
    pub async fn start_run(&mut self, pull: &Pull, request: RunRequest) -> Result<RunId> {
        self.stop_runs(
            pull.id,
            RunStatus::Superseded,
            Cause::new(CauseKind::Superseded, "A newer review took its place."),
        )
        .await?;
        let run = values![
            "repo_id" => pull.repo_id,
            "pull_id" => pull.id,
            "request" => request,
            "status" => RunStatus::Queued,
            "stale" => false,
            "base_ref" => pull.base_ref,
            "head_sha" => pull.request.as_ref().map(|request| request.head_sha),
            "last_event" => 0i64,
            "created_at" => now(),
        ];
        let run = self.insert(TABLE, run).await?;
        self.save_wording(run, pull).await?;
        self.hasten(&Job::Review { run }).await?;
        self.republish(pull.id).await?;
        let mut latest = values!["latest_run_id" => run, "worst" => None::<String>, "skip_cause" => None::<String>, "backlog" => false];
        if pull.request.is_none() {
            latest.extend(values!["updated_at" => now(), "state" => PullState::Open]);
        }
        self.update("pulls", is("id", &pull.id), latest).await?;
        Ok(run)
    }

    /// Asking twice, as a double click does, gives the same run. The pull request is locked.
    pub async fn request_run(&mut self, pull: &Pull, request: RunRequest) -> Result<RunId> {
        match self.latest_run(pull).await? {
            Some(run) if run.status.is_active() && run.request == request => Ok(run.id),
            _ => self.start_run(pull, request).await,
        }
    }

    /// Returns false, and changes nothing, if the run cannot get there from where it is.
    pub async fn move_run(&mut self, id: RunId, status: RunStatus, cause: Option<Cause>) -> Result<bool> {
        let run = self.lock_run(id).await?;
        if !run.status.can_become(status) {
            return Ok(false);
        }
        let ended_at = (!status.is_active()).then(now);
        self.update(
            TABLE,
            is("id", &id),
            values!["status" => status, "cause" => cause, "ended_at" => ended_at],
        )
        .await?;
        self.append_events(id, vec![TraceEvent::Status { status, cause }]).await?;
        self.republish(run.pull_id).await?;
        if ended_at.is_some() {
            // Replies are kept only so that a run can resume.
            self.forget_replies(crate::ReplyOwner::Run(id)).await?;
            self.forget_background(id).await?;
            if status != RunStatus::Superseded {
                self.link_sessions(run.repo_id, run.pull_id).await?;
            }
        }
        Ok(true)
    }

    /// Ends the pull request's runs that are under way, and their jobs. Returns whether there was one.
    pub async fn stop_runs(&mut self, pull: PullId, status: RunStatus, cause: Cause) -> Result<bool> {
        // Locked by id afterwards: MySQL would also lock what it passes in the index of `status`.
        let active = is("pull_id", &pull).and(is_any("status", RunStatus::ACTIVE));
        let mut stopped = false;
        for run in self.column(TABLE, "id", active).await? {
            if self.move_run(run, status, Some(cause.clone())).await? {
                self.cancel_job(Job::Review { run });
                stopped = true;
            }
        }
        Ok(stopped)
    }

    /// The change is no longer what the pull request's runs were about.
    pub async fn outdate_runs(&mut self, pull: PullId, why: &str) -> Result<()> {
        self.stop_runs(pull, RunStatus::Superseded, Cause::new(CauseKind::Superseded, why)).await?;
        self.republish(pull).await?;
        self.update(TABLE, is("pull_id", &pull), values!["stale" => true]).await.map(drop)
    }

    /// Binds a run to its commits. Earlier runs on other commits become stale.
    pub async fn pin_run(&mut self, run: &Run, merge_base: CommitSha, head: CommitSha) -> Result<()> {
        self.lock_pull(run.pull_id).await?;
        let comparison = is("id", &run.pull_id).and(Expr::col("request").is_null());
        let is_comparison = self.update("pulls", comparison, values!["head_sha" => head]).await?;
        self.update(TABLE, is("id", &run.id), values!["merge_base" => merge_base, "head_sha" => head])
            .await?;
        let elsewhere = is("head_sha", &head).not().or(is("merge_base", &merge_base).not());
        self.update(TABLE, is("pull_id", &run.pull_id).and(elsewhere), values!["stale" => true]).await?;
        if is_comparison {
            self.outdate_fixes(run.pull_id, head).await?;
        }
        Ok(())
    }

    /// Call after a key, payer or budget changed: each waiting run looks again at whether it can go on.
    pub async fn wake_waiting_runs(&mut self) -> Result<()> {
        for run in self.waiting_runs().await? {
            self.hasten(&Job::Review { run: run.id }).await?;
        }
        Ok(())
    }

    /// Starts again the automatic reviews of open pull requests whose key the provider turned away.
    pub async fn retry_refused_runs(&mut self, repo: RepoId) -> Result<()> {
        self.retry_runs(repo, &[CauseKind::KeyRefused, CauseKind::NoCredit]).await
    }

    /// The same for those that ended for one of `causes`.
    pub async fn retry_runs(&mut self, repo: RepoId, causes: &[CauseKind]) -> Result<()> {
        let Some(repository) = self.repository(repo).await? else { return Ok(()) };
        let mut newest = Query::select();
        newest
            .column("latest_run_id")
            .from("pulls")
            .and_where(is("repo_id", &repo).and(is("state", &PullState::Open)));
        let ended_badly = is_any("status", &[RunStatus::Failed, RunStatus::Partial]).and(is("stale", &false));
        let mut query = select::<Run>();
        query.and_where(ended_badly.and(Expr::col("id").in_subquery(newest))).order_by("pull_id", Order::Asc);
        let runs: Vec<Run> = self.all(&query).await?;
        for run in runs {
            if run.cause.as_ref().is_some_and(|cause| causes.contains(&cause.kind))
                && run.request == RunRequest::Automatic
                && let Some(pull) =
                    self.lock_pull(run.pull_id).await?.filter(|pull| pull.latest_run_id == Some(run.id))
                && repository.skip_cause(&pull)?.is_none()
            {
                self.start_run(&pull, RunRequest::Automatic).await?;
            }
        }
        Ok(())
    }
}
