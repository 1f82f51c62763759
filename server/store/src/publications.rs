//! What has been written on a pull request's forge, and what people have approved for it.

use std::collections::BTreeMap;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, PublishMode, Publishing, PullId, RepoId, RunId, Timestamp};

use crate::sql::{is, not_after, pack, select, unpack};
use crate::{Db, Job, Linked, NoticeKind, Pull, Repository, Result, Tx, now};

const TABLE: &str = "publications";
const APPROVALS: &str = "approvals";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostedComment {
    /// The forge's. A review does not say what its comments got, so they are looked up when they must change.
    pub id: Option<i64>,
    /// Stands for what it says. Absent while that is in doubt.
    pub version: Option<String>,
}

/// Only a pull request's one publishing job writes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posted {
    /// By the key in their markers.
    pub comments: BTreeMap<String, PostedComment>,
    /// The head that the summary speaks of, and since when.
    pub summarised: Option<(CommitSha, Timestamp)>,
    /// Whether an earlier summary stands under an account that is no longer ours.
    pub replaces_summary: bool,
    /// The review that a person last had published.
    pub asked_run: Option<RunId>,
    /// The head at which the forge would not take a review, and its words.
    pub refused: Option<(CommitSha, String)>,
    /// Why the last thing that a person approved was not published.
    pub dropped: Option<String>,
}

json_fields!(Posted);

record!(
    "publications",
    #[derive(Clone, Debug, Default)]
    pub struct Publication {
        pub posted: Posted,
        /// Why the forge is behind.
        pub problem: Option<String>,
        /// Set if the problem will not pass by itself.
        pub gave_up_at: Option<Timestamp>,
    }
);

record!(
    "approvals",
    /// Text that a person has seen, and asked to publish.
    pub struct Approval {
        pub id: i64,
        pub head_sha: CommitSha,
        pub login: String,
        content: Vec<u8>,
    }
);

impl Approval {
    pub fn content<T: DeserializeOwned>(&self) -> Result<T> {
        unpack(&self.content)
    }
}

impl Db {
    pub async fn publication(&mut self, pull: PullId) -> Result<Publication> {
        Ok(self.find(is("pull_id", &pull)).await?.unwrap_or_default())
    }

    /// The oldest first.
    pub async fn approvals(&mut self, pull: PullId) -> Result<Vec<Approval>> {
        self.all(select::<Approval>().and_where(is("pull_id", &pull)).order_by("id", Order::Asc)).await
    }

    /// The pull requests whose forge is behind, each with why.
    pub async fn troubled_publications(&mut self, repo: RepoId, limit: usize) -> Result<Vec<(Pull, String)>> {
        let troubled = is("repo_id", &repo).and(Expr::col("problem").is_not_null());
        let mut found = Vec::new();
        for pull in self.column(TABLE, "pull_id", troubled).await?.into_iter().rev().take(limit) {
            found.extend(self.pull(pull).await?.zip(self.publication(pull).await?.problem));
        }
        Ok(found)
    }
}

impl Tx {
    /// Call after anything that a pull request's gate or comments are made from has changed.
    pub async fn republish(&mut self, pull: PullId) -> Result<()> {
        let on_forge = is("id", &pull).and(Expr::col("request").is_not_null());
        let repo = Query::select().column("repo_id").from("pulls").and_where(on_forge).take();
        let settings = self.column("repositories", "publishing", Expr::col("id").in_subquery(repo)).await?;
        if settings.into_iter().any(Publishing::is_on) {
            self.follow(Job::Publish { pull });
        }
        Ok(())
    }

    pub async fn republish_all(&mut self, repo: RepoId) -> Result<()> {
        for pull in self.open_pulls(repo).await? {
            self.republish(pull.id).await?;
        }
        Ok(())
    }

    /// The pull request has changed on its forge, as a new comment makes it do.
    pub fn follow_on_forge(&mut self, repository: &Repository, pull: PullId) {
        if repository.publishing.is_on() {
            self.follow(Job::Publish { pull });
        }
        if repository.publishing.takes_commands() {
            self.follow(Job::Commands { pull });
        }
    }

    pub async fn set_publishing(&mut self, repository: &Repository, publishing: Publishing) -> Result<()> {
        let (repo, before, mut changes) =
            (repository.id, repository.publishing, values!["publishing" => publishing]);
        if before.mode != PublishMode::Automatic {
            changes.extend(values!["automatic_since" => now()]);
        }
        if !before.takes_commands() {
            changes.extend(values!["commands_since" => now()]);
        }
        self.update("repositories", is("id", &repo), changes).await?;
        if publishing.is_on() {
            self.follow(Job::MergeQueue { repo });
            return self.republish_all(repo).await;
        }
        // What waited must not go out when it is switched on again.
        let pulls = Query::select().column("id").from("pulls").and_where(is("repo_id", &repo)).take();
        self.delete(APPROVALS, Expr::col("pull_id").in_subquery(pulls)).await?;
        self.update(TABLE, is("repo_id", &repo), trouble(None, None)).await.map(drop)
    }

    /// `pull` is locked.
    pub async fn approve(
        &mut self,
        pull: PullId,
        head: CommitSha,
        login: &str,
        content: &impl Serialize,
    ) -> Result<()> {
        let row = values!["pull_id" => pull, "head_sha" => head, "login" => login.to_owned(), "content" => pack(content)?];
        self.insert::<i64>(APPROVALS, row).await?;
        self.republish(pull).await
    }

    pub async fn settle_approval(&mut self, id: i64) -> Result<()> {
        self.delete(APPROVALS, is("id", &id)).await.map(drop)
    }

    pub async fn save_posted(&mut self, pull: &Pull, posted: &Posted) -> Result<()> {
        self.lock_pull(pull.id).await?;
        let row = values!["pull_id" => pull.id, "repo_id" => pull.repo_id, "posted" => *posted];
        self.upsert(TABLE, &["pull_id"], row).await
    }

    pub async fn note_published(&mut self, repository: &Repository, pull: PullId) -> Result<()> {
        let troubled = is("pull_id", &pull).and(Expr::col("problem").is_not_null());
        // If the problem was with reading commands, and still is, that job states it again.
        if self.update(TABLE, troubled, trouble(None, None)).await? && repository.publishing.takes_commands()
        {
            self.follow(Job::Commands { pull });
        }
        Ok(())
    }

    pub async fn fail_publishing(&mut self, id: PullId, problem: String, retried: bool) -> Result<()> {
        let Some(pull) = self.lock_pull(id).await? else { return Ok(()) };
        let gave_up = is("repo_id", &pull.repo_id).and(Expr::col("gave_up_at").is_not_null());
        // One notice for a repository: a revoked token fails every pull request.
        if !retried && self.count(TABLE, gave_up).await? == 0 {
            let (text, url) =
                (format!("Publishing on #{} failed. {problem}", pull.slug), pull.url() + "/publish");
            let readers = self.maintainers(pull.repo_id).await?;
            self.notify(pull.repo_id, NoticeKind::Problem, text, url, readers).await?;
        }
        let posted = self.publication(id).await?.posted;
        self.save_posted(&pull, &posted).await?;
        self.update(TABLE, is("pull_id", &id), trouble(Some(problem), (!retried).then(now))).await.map(drop)
    }

    /// Tries again what was given up by then, since a permission may have been granted.
    pub async fn retry_publishing(&mut self, repository: &Repository, given_up_by: Timestamp) -> Result<()> {
        let given_up = is("repo_id", &repository.id).and(not_after("gave_up_at", &given_up_by));
        for pull in self.column(TABLE, "pull_id", given_up).await? {
            self.follow_on_forge(repository, pull);
        }
        Ok(())
    }
}

fn trouble(problem: Option<String>, gave_up_at: Option<Timestamp>) -> crate::sql::Values {
    values!["problem" => problem, "gave_up_at" => gave_up_at]
}
