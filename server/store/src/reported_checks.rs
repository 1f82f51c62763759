//! The checks that a forge has been told of. Like the forge, this keeps one for each commit and name.

use sea_query::{Expr, ExprTrait};
use tracegate_domain::{GateCheck, PullId, RepoId};

use crate::sql::{is, select};
use crate::{Db, Result, Tx, digest};

const TABLE: &str = "reported_checks";

record!(
    "reported_checks",
    #[derive(Clone, Debug)]
    pub struct ReportedCheck {
        /// Absent for a merge queue's commit.
        pub pull_id: Option<PullId>,
        pub report: GateCheck,
        /// Whether the forge is known to have it.
        pub arrived: bool,
        /// The forge's id of a check run that is still in progress.
        pub running_id: Option<i64>,
    }
);

fn key(check: &GateCheck) -> String {
    digest(format!("{} {}", check.commit, check.name))
}

fn same(repo: RepoId, check: &GateCheck) -> Expr {
    is("repo_id", &repo).and(is("check_key", &key(check)))
}

impl Db {
    /// The last report under the commit and name of `check`.
    pub async fn reported_check(&mut self, repo: RepoId, check: &GateCheck) -> Result<Option<ReportedCheck>> {
        self.find(same(repo, check)).await
    }

    /// Of a pull request or, without one, of the merge queues.
    pub async fn reported_checks(
        &mut self,
        repo: RepoId,
        pull: Option<PullId>,
    ) -> Result<Vec<ReportedCheck>> {
        let whose = pull.map_or(Expr::col("pull_id").is_null(), |pull| is("pull_id", &pull));
        self.all(select::<ReportedCheck>().and_where(is("repo_id", &repo).and(whose))).await
    }
}

impl Tx {
    pub async fn save_reported_check(&mut self, repo: RepoId, check: &ReportedCheck) -> Result<()> {
        self.keep_repository(repo).await?;
        let row = values![
            "repo_id" => repo,
            "check_key" => key(&check.report),
            "pull_id" => check.pull_id,
            "report" => check.report,
            "arrived" => check.arrived,
            "running_id" => check.running_id,
        ];
        self.upsert(TABLE, &["repo_id", "check_key"], row).await
    }

    pub async fn forget_reported_check(&mut self, repo: RepoId, check: &GateCheck) -> Result<()> {
        self.delete(TABLE, same(repo, check)).await.map(drop)
    }
}
