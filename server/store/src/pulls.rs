//! What gets reviewed: a forge's pull request, or a comparison of two refs.

use sea_query::{Expr, ExprTrait};
use serde::Serialize;
use tracegate_domain::{
    Check, CheckState, CommitSha, PullId, PullRequest, PullState, RepoId, RunId, SkipCause, Timestamp,
};
use utoipa::ToSchema;

use crate::sql::{Values, after, is, select};
use crate::{Db, Error, Result, Tx, digest, now};

const TABLE: &str = "pulls";

record!(
    "pulls",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Pull {
        #[serde(skip)]
        pub id: PullId,
        pub repo_id: RepoId,
        /// The pull request's number or, for a comparison, `refs-` and a hash.
        pub slug: String,
        pub title: String,
        pub base_ref: String,
        pub head_ref: String,
        /// Absent until a comparison's refs are resolved.
        pub head_sha: Option<CommitSha>,
        pub state: PullState,
        /// Absent for a comparison.
        pub request: Option<PullRequest>,
        /// Whether a member allowed automatic reviews of this outsider's pull request.
        pub allowed: bool,
        /// Whether it has stood still since the repository was enrolled.
        #[serde(skip)]
        pub backlog: bool,
        /// Why its head has no automatic review.
        pub skip_cause: Option<SkipCause>,
        /// The CI checks of its head; absent while they are not known.
        pub checks: Option<Vec<Check>>,
        pub checks_state: Option<CheckState>,
        pub latest_run_id: Option<RunId>,
        /// When we asked the forge for what is stored here.
        #[serde(skip)]
        pub observed_at: Timestamp,
        pub updated_at: Timestamp,
    }
);

fn search_text(PullRequest { number, title, author, head_ref, labels, .. }: &PullRequest) -> String {
    format!("#{number} {title} @{author} {head_ref} {}", labels.join(" ")).to_lowercase()
}

fn described(request: &PullRequest, observed_at: Timestamp) -> Values {
    values![
        "title" => request.title,
        "base_ref" => request.base_ref,
        "head_ref" => request.head_ref,
        "head_sha" => request.head_sha,
        "state" => request.state,
        "request" => *request,
        "search_text" => search_text(request),
        "observed_at" => observed_at,
        "updated_at" => request.updated_at,
    ]
}

fn at(repo: RepoId, slug: &str) -> Expr {
    is("repo_id", &repo).and(is("slug", &slug.to_owned()))
}

impl Db {
    pub async fn pull(&mut self, id: PullId) -> Result<Option<Pull>> {
        self.find(is("id", &id)).await
    }

    pub async fn pull_at(&mut self, repo: RepoId, slug: &str) -> Result<Option<Pull>> {
        self.find(at(repo, slug)).await
    }

    pub async fn open_pulls_with_head(&mut self, repo: RepoId, head: CommitSha) -> Result<Vec<Pull>> {
        self.open_pull_requests(repo, is("head_sha", &head)).await
    }

    pub async fn open_pulls_updated_after(&mut self, repo: RepoId, since: Timestamp) -> Result<Vec<Pull>> {
        self.open_pull_requests(repo, after("updated_at", &since)).await
    }

    async fn open_pull_requests(&mut self, repo: RepoId, condition: Expr) -> Result<Vec<Pull>> {
        let open =
            is("repo_id", &repo).and(is("state", &PullState::Open)).and(Expr::col("request").is_not_null());
        self.all(select::<Pull>().and_where(open.and(condition))).await
    }

    /// Does nothing if the head has moved on since the checks were read.
    pub async fn save_checks(&mut self, id: PullId, head: CommitSha, checks: Vec<Check>) -> Result<()> {
        let summary = checks.iter().map(|check| check.state).max();
        let same_head = is("id", &id).and(is("head_sha", &head));
        self.update(TABLE, same_head, values!["checks" => checks, "checks_state" => summary]).await.map(drop)
    }
}

impl Tx {
    pub async fn lock_pull(&mut self, id: PullId) -> Result<Option<Pull>> {
        let Some(repo) = self.column(TABLE, "repo_id", is("id", &id)).await?.pop() else { return Ok(None) };
        self.keep_repository(repo).await?;
        Ok(self.lock(is("id", &id)).await?.pop())
    }

    /// Locks the stored pull request, which is first made from `request` if it is new.
    pub(crate) async fn lock_pull_request(
        &mut self,
        repo: RepoId,
        request: &PullRequest,
        backlog: bool,
    ) -> Result<Pull> {
        self.lock_or_create(repo, request.number.to_string(), described(request, Timestamp(0)), backlog).await
    }

    pub async fn lock_comparison(&mut self, repo: RepoId, base: &str, head: &str) -> Result<Pull> {
        let title = format!("{base}…{head}");
        let comparison = values![
            "search_text" => title.to_lowercase(),
            "title" => title,
            "base_ref" => base.to_owned(),
            "head_ref" => head.to_owned(),
            "state" => PullState::Open,
            "observed_at" => now(),
            "updated_at" => now(),
        ];
        let slug = format!("refs-{:.16}", digest(format!("{base}\n{head}")));
        self.lock_or_create(repo, slug, comparison, false).await
    }

    async fn lock_or_create(
        &mut self,
        repo: RepoId,
        slug: String,
        details: Values,
        backlog: bool,
    ) -> Result<Pull> {
        self.keep_repository(repo).await?;
        if let Some(pull) = self.lock(at(repo, &slug)).await?.pop() {
            return Ok(pull);
        }
        let identity = values!["repo_id" => repo, "slug" => slug, "allowed" => false, "backlog" => backlog];
        self.insert_missing(TABLE, &["repo_id", "slug"], vec![[identity, details].concat()]).await?;
        let pull: Option<Pull> = self.lock(at(repo, &slug)).await?.pop();
        let pull = pull.ok_or_else(|| Error::corrupt("a new pull request is missing"))?;
        self.save_trigrams(pull.id).await?;
        Ok(pull)
    }

    pub(crate) async fn update_pull_request(
        &mut self,
        pull: &Pull,
        request: &PullRequest,
        observed_at: Timestamp,
    ) -> Result<()> {
        let mut changes = described(request, observed_at);
        if pull.head_sha != Some(request.head_sha) {
            changes.extend(values!["checks" => None::<Vec<Check>>, "checks_state" => None::<CheckState>]);
        }
        self.update(TABLE, is("id", &pull.id), changes).await?;
        if pull.request.as_ref().map(search_text) != Some(search_text(request)) {
            self.save_trigrams(pull.id).await?;
        }
        Ok(())
    }

    pub(crate) async fn leave_backlog(&mut self, id: PullId) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["backlog" => false]).await.map(drop)
    }

    /// Returns false for a pull request, whose state is its forge's to say.
    pub async fn close_comparison(&mut self, id: PullId) -> Result<bool> {
        self.lock_pull(id).await?;
        let comparison = is("id", &id).and(Expr::col("request").is_null());
        self.update(TABLE, comparison, values!["state" => PullState::Closed]).await
    }

    pub async fn allow_pull(&mut self, id: PullId) -> Result<()> {
        self.lock_pull(id).await?;
        self.update(TABLE, is("id", &id), values!["allowed" => true, "backlog" => false]).await.map(drop)
    }

    pub(crate) async fn set_skip_cause(&mut self, id: PullId, cause: Option<SkipCause>) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["skip_cause" => cause]).await.map(drop)
    }
}
