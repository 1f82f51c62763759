use std::path::PathBuf;

use sea_query::{Expr, ExprTrait, Query};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracegate_domain::{Budget, ForgeKind, Publishing, RepoId, ReviewPolicy, Timestamp, UserId};
use url::Url;
use utoipa::ToSchema;

use crate::directory::sort_name;
use crate::sql::{Hold, is, pack, select, unpack};
use crate::{Db, Installed, Job, NoticeKind, Payer, Result, Tx, User, Vault, digest, now};

const TABLE: &str = "repositories";

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hosted {
    pub forge: ForgeKind,
    #[schema(value_type = String)]
    pub host: Url,
    pub full_name: String,
    /// The forge's own id, which a rename does not change.
    pub forge_id: i64,
}

/// Where a repository's commits come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    Forge(Hosted),
    Git {
        #[schema(value_type = String)]
        url: Url,
    },
    Local {
        #[schema(value_type = String)]
        path: PathBuf,
    },
}

impl Origin {
    pub fn location(&self) -> String {
        match self {
            Self::Forge(Hosted { host, full_name, .. }) => {
                format!("{}/{full_name}", host.as_str().trim_end_matches('/'))
            }
            Self::Git { url } => url.to_string(),
            Self::Local { path } => path.display().to_string(),
        }
    }

    /// The same for every spelling of one repository.
    pub fn identity(&self) -> String {
        match self {
            Self::Forge(Hosted { host, forge_id, .. }) => digest(format!("{host} {forge_id}")),
            _ => digest(self.location().trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')),
        }
    }
}

/// Where polling left off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PollCursor {
    pub updated_through: Timestamp,
    /// Of the list of pull requests, of the repository itself, and of its merge queues.
    pub etag: Option<String>,
    pub repository_etag: Option<String>,
    pub queue_etag: Option<String>,
}

impl PollCursor {
    pub fn at(updated_through: Timestamp) -> Self {
        Self { updated_through, etag: None, repository_etag: None, queue_etag: None }
    }
}

/// What could be compared when the repository was last looked at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refs {
    pub default_branch: Option<String>,
    pub names: Vec<String>,
    /// A hash of the refs that carry agents' transcripts, if there are any.
    pub checkpoints: Option<String>,
    /// What the bases of open pull requests pointed at when their merge bases were last held against them.
    pub base_tips: std::collections::BTreeMap<String, String>,
}

json_fields!(Origin, PollCursor);

record!(
    "repositories",
    #[derive(Clone)]
    pub struct Repository {
        pub id: RepoId,
        pub name: String,
        pub origin: Origin,
        /// Whose forge token reads it; nobody's for a public one.
        pub token_owner_id: Option<UserId>,
        /// The GitHub App reaches it, and then no person's token is used.
        pub installation: Option<Installed>,
        pub publishing: Publishing,
        /// When each was last switched on. What came before is left alone.
        pub automatic_since: Timestamp,
        pub commands_since: Timestamp,
        /// Whether its members follow the forge's permissions.
        pub follows_roles: bool,
        pub roles_problem: Option<String>,
        pub payer: Payer,
        pub policy: ReviewPolicy,
        pub budget: Budget,
        /// Whether we made the webhook on the forge ourselves.
        pub hook_created: bool,
        pub hook_accepted_at: Option<Timestamp>,
        /// When a delivery last came with a wrong signature.
        pub hook_refused_at: Option<Timestamp>,
        /// Absent until the backlog has been listed.
        pub poll_cursor: Option<PollCursor>,
        pub synced_at: Option<Timestamp>,
        /// Why the last look at the origin failed.
        pub problem: Option<String>,
        pub created_at: Timestamp,
    }
);

pub struct NewRepository {
    pub name: String,
    pub origin: Origin,
    pub token_owner_id: Option<UserId>,
    pub payer: Payer,
}

fn hook_context(repo: RepoId) -> String {
    format!("repository {repo} webhook")
}

impl Repository {
    pub fn hosted(&self) -> Option<&Hosted> {
        if let Origin::Forge(hosted) = &self.origin { Some(hosted) } else { None }
    }

    pub fn is_on_forge(&self) -> bool {
        self.hosted().is_some()
    }

    pub fn forge_name(&self) -> &'static str {
        self.hosted().map_or("its origin", |hosted| hosted.forge.label())
    }
}

/// Matches the rows whose `column` names a repository that `user` may read.
pub(crate) fn visible_to(user: &User, column: (&'static str, &'static str)) -> Expr {
    if user.least_role().is_some() {
        return Expr::col(column).is_not_null();
    }
    Expr::col(column).in_subquery(
        Query::select().column("repo_id").from("members").and_where(is("user_id", &user.id)).take(),
    )
}

impl Db {
    /// Fails with `Duplicate` if the origin is already enrolled.
    pub async fn create_repository(&mut self, new: NewRepository) -> Result<RepoId> {
        let repository = values![
            "sort_name" => sort_name(&new.name),
            "name" => new.name,
            "origin_hash" => new.origin.identity(),
            "origin" => new.origin,
            "token_owner_id" => new.token_owner_id,
            "payer" => new.payer,
            "publishing" => Publishing::default(),
            "automatic_since" => now(),
            "commands_since" => now(),
            "follows_roles" => false,
            "policy" => ReviewPolicy::default(),
            "budget" => Budget::default(),
            "hook_created" => false,
            "created_at" => now(),
        ];
        self.insert(TABLE, repository).await
    }

    pub async fn repository(&mut self, id: RepoId) -> Result<Option<Repository>> {
        self.find(is("id", &id)).await
    }

    pub async fn repository_at(&mut self, origin: &Origin) -> Result<Option<Repository>> {
        self.find(is("origin_hash", &origin.identity())).await
    }

    pub async fn repositories(&mut self, user: &User) -> Result<Vec<Repository>> {
        let mut visible: Vec<Repository> =
            self.all(select::<Repository>().and_where(visible_to(user, (TABLE, "id")))).await?;
        visible.sort_by_cached_key(|repository| repository.name.to_lowercase());
        Ok(visible)
    }

    pub async fn repository_ids(&mut self) -> Result<Vec<RepoId>> {
        self.scalars(Query::select().column("id").from(TABLE)).await
    }

    pub async fn repositories_with_problems(&mut self) -> Result<Vec<Repository>> {
        self.all(select::<Repository>().and_where(Expr::col("problem").is_not_null())).await
    }

    pub async fn set_review_rules(
        &mut self,
        id: RepoId,
        policy: &ReviewPolicy,
        budget: Budget,
    ) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["policy" => *policy, "budget" => budget]).await.map(drop)
    }

    /// `origin` must have the identity of the one that it replaces.
    pub async fn rename_repository(&mut self, id: RepoId, name: String, origin: Origin) -> Result<()> {
        self.update(
            TABLE,
            is("id", &id),
            values!["sort_name" => sort_name(&name), "name" => name, "origin" => origin],
        )
        .await
        .map(drop)
    }

    pub async fn set_payer(&mut self, id: RepoId, payer: Payer) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["payer" => payer]).await.map(drop)
    }

    pub async fn set_token_owner(&mut self, id: RepoId, owner: Option<UserId>) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["token_owner_id" => owner]).await.map(drop)
    }

    /// Read for each delivery, and so apart from the rest of the row.
    pub async fn hook_secret(&mut self, vault: &Vault, id: RepoId) -> Result<Option<SecretString>> {
        let sealed =
            self.column::<Option<Vec<u8>>>(TABLE, "hook_secret", is("id", &id)).await?.pop().flatten();
        sealed.map(|sealed| vault.open(&sealed, &hook_context(id))).transpose()
    }

    pub async fn set_hook_secret(&mut self, vault: &Vault, id: RepoId, secret: &SecretString) -> Result<()> {
        let hook = values![
            "hook_secret" => vault.seal(secret, &hook_context(id))?,
            "hook_created" => false,
            "hook_accepted_at" => None::<Timestamp>,
            "hook_refused_at" => None::<Timestamp>,
        ];
        self.update(TABLE, is("id", &id), hook).await.map(drop)
    }

    pub async fn note_hook_created(&mut self, id: RepoId) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["hook_created" => true]).await.map(drop)
    }

    pub async fn note_hook_accepted(&mut self, id: RepoId) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["hook_accepted_at" => now()]).await.map(drop)
    }

    pub async fn note_hook_silent(&mut self, id: RepoId) -> Result<()> {
        let unknown =
            values!["hook_accepted_at" => None::<Timestamp>, "hook_refused_at" => None::<Timestamp>];
        self.update(TABLE, is("id", &id), unknown).await.map(drop)
    }

    pub async fn note_hook_refused(&mut self, id: RepoId) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["hook_refused_at" => now()]).await.map(drop)
    }

    pub async fn note_synced(&mut self, id: RepoId, cursor: Option<PollCursor>) -> Result<()> {
        let synced = values!["poll_cursor" => cursor, "synced_at" => now(), "problem" => None::<String>];
        self.update(TABLE, is("id", &id), synced).await.map(drop)
    }

    pub async fn note_problem(&mut self, id: RepoId, problem: String) -> Result<()> {
        self.update(TABLE, is("id", &id), values!["problem" => problem]).await.map(drop)
    }

    pub async fn save_refs(&mut self, id: RepoId, refs: &Refs) -> Result<()> {
        self.upsert("repository_refs", &["repo_id"], values!["repo_id" => id, "data" => pack(refs)?]).await
    }

    pub async fn refs(&mut self, id: RepoId) -> Result<Refs> {
        let stored = self.column::<Vec<u8>>("repository_refs", "data", is("repo_id", &id)).await?.pop();
        Ok(stored.as_deref().map(unpack).transpose()?.unwrap_or_default())
    }
}

impl Tx {
    /// Holds off its deletion. Comes before any lock on what belongs to it.
    pub(crate) async fn keep_repository(&mut self, id: RepoId) -> Result<()> {
        self.hold(TABLE, is("id", &id), Hold::Shared).await
    }

    /// Deletes all that belongs to it, and stops its work.
    pub async fn delete_repository(&mut self, id: RepoId) -> Result<()> {
        self.hold(TABLE, is("id", &id), Hold::Exclusive).await?;
        // Whoever holds a run may yet check its foreign key, which the deletion would block.
        self.hold("runs", is("repo_id", &id), Hold::Exclusive).await?;
        self.delete(TABLE, is("id", &id)).await?;
        self.delete("notices", is("repo_id", &id)).await?;
        self.revoke_invitations_to(id).await?;
        self.cancel_orphaned_jobs().await
    }

    /// A problem that will not pass by itself is told to the maintainers, once.
    pub async fn note_lasting_problem(&mut self, repository: &Repository, problem: String) -> Result<()> {
        self.note_problem(repository.id, problem.clone()).await?;
        if repository.problem.as_ref() == Some(&problem) {
            return Ok(());
        }
        let (readers, url) =
            (self.maintainers(repository.id).await?, format!("/repos/{}/connections", repository.id));
        self.notify(repository.id, NoticeKind::Problem, format!("It cannot be read. {problem}"), url, readers)
            .await
    }

    /// A forge never sends again what it could not deliver while no server ran.
    pub async fn catch_up(&mut self) -> Result<()> {
        let has_hook = Expr::col("hook_accepted_at").is_not_null();
        for repo in self.column(TABLE, "id", has_hook).await? {
            self.hasten(&Job::Sync { repo }).await?;
        }
        for app in self.github_apps().await? {
            self.hasten(&Job::Installations { app: app.id }).await?;
        }
        Ok(())
    }

    /// Looks at once at the repositories that are read with `user`'s token.
    pub async fn sync_repositories_of(&mut self, user: UserId) -> Result<()> {
        for repo in self.column(TABLE, "id", is("token_owner_id", &user)).await? {
            self.hasten(&Job::Sync { repo }).await?;
        }
        Ok(())
    }
}
