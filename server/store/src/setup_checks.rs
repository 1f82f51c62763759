//! The last trial of whether a repository's tests can run in the sandbox.

use serde::Serialize;
use tracegate_domain::{Cause, CommitSha, RepoId, SetupReport, Timestamp};
use utoipa::ToSchema;

use crate::sql::is;
use crate::{Db, Job, Result, Tx, now};

const TABLE: &str = "setup_checks";

json_fields!(SetupReport);

record!(
    "setup_checks",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct SetupCheck {
        pub requested_at: Timestamp,
        pub running: bool,
        /// Of the default branch.
        pub commit_sha: Option<CommitSha>,
        pub report: Option<SetupReport>,
        /// Why there is no report, or why it waits for another try.
        pub cause: Option<Cause>,
    }
);

impl Db {
    pub async fn setup_check(&mut self, repo: RepoId) -> Result<Option<SetupCheck>> {
        self.find(is("repo_id", &repo)).await
    }

    pub async fn finish_setup_check(
        &mut self,
        repo: RepoId,
        commit: CommitSha,
        report: SetupReport,
    ) -> Result<()> {
        let done =
            values!["running" => false, "commit_sha" => commit, "report" => report, "cause" => None::<Cause>];
        self.update(TABLE, is("repo_id", &repo), done).await.map(drop)
    }

    pub async fn fail_setup_check(&mut self, repo: RepoId, cause: Cause, retried: bool) -> Result<()> {
        self.update(TABLE, is("repo_id", &repo), values!["running" => retried, "cause" => cause])
            .await
            .map(drop)
    }
}

impl Tx {
    /// Leaves alone one that is under way.
    pub async fn request_setup_check(&mut self, repo: RepoId) -> Result<()> {
        self.keep_repository(repo).await?;
        if self.setup_check(repo).await?.is_some_and(|check| check.running) {
            return Ok(());
        }
        let row = values![
            "repo_id" => repo,
            "requested_at" => now(),
            "running" => true,
            "commit_sha" => None::<CommitSha>,
            "report" => None::<SetupReport>,
            "cause" => None::<Cause>,
        ];
        self.upsert(TABLE, &["repo_id"], row).await?;
        self.hasten(&Job::CheckSetup { repo }).await
    }
}
