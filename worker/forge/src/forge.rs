//! The trait holds what forges do differently. What they do alike is written once, on `dyn Forge`.

use async_trait::async_trait;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, ForgeKind, ForgeUser, GateCheck, Role};
use tracegate_net::Client;
use url::Url;

use crate::api::{Api, Resource};
use crate::comments::OnLine;
use crate::gitea::Gitea;
use crate::github::GitHub;
use crate::{ForgeError, NewComment, QueuedCommit, host};

pub(crate) type Result<T, E = ForgeError> = std::result::Result<T, E>;

#[async_trait]
pub trait Forge: Send + Sync {
    fn api(&self) -> &Api;

    /// The repository's people, from a forge whose answers do not say how an author stands to the repository.
    async fn team(&self, full_name: &str) -> Result<Vec<ForgeUser>>;

    /// The roles of at least `users`, if they have any. `known` is the last answer, which saves requests.
    async fn roles(&self, full_name: &str, users: &[ForgeUser], known: &[RolePage]) -> Result<Vec<RolePage>>;

    /// Creates the webhook that delivers to `url`, or brings the existing one up to date.
    async fn ensure_webhook(&self, full_name: &str, url: &str, secret: &SecretString) -> Result<()>;

    /// The oldest first, and about `limit` at most.
    async fn line_comments(&self, full_name: &str, number: i64, limit: usize) -> Result<Vec<OnLine>>;

    /// One review that neither approves nor rejects.
    async fn review(
        &self,
        full_name: &str,
        pull: (i64, CommitSha),
        body: &str,
        comments: &[NewComment<'_>],
    ) -> Result<()>;

    async fn edit_line_comment(&self, full_name: &str, id: i64, body: &str) -> Result<()>;

    /// In the thread, if the forge can do that. Returns the new comment's id.
    async fn reply(&self, full_name: &str, number: i64, thread: i64, body: &str) -> Result<i64>;

    /// `running` is the id that an earlier, pending report of this check returned.
    async fn report(&self, full_name: &str, check: &GateCheck, running: Option<i64>) -> Result<Option<i64>>;

    /// `None` if it is as it was at `etag`.
    async fn merge_queue(
        &self,
        full_name: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<QueuedCommit>>>>;
}

pub struct Tagged<T> {
    pub value: T,
    pub etag: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RolePage {
    pub etag: Option<String>,
    /// By the account's id.
    pub roles: Vec<(i64, Role)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RemoteRepository {
    /// Stays the same when the repository is renamed or transferred.
    pub id: i64,
    pub full_name: String,
    pub default_branch: String,
    pub private: bool,
    /// The caller's.
    permissions: Option<Permissions>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Permissions {
    pub admin: bool,
    pub maintain: bool,
    pub push: bool,
}

impl RemoteRepository {
    pub fn may_write(&self) -> bool {
        self.permissions.is_some_and(|it| it.push)
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    #[serde(default)]
    pub id: i64,
    pub login: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

impl User {
    /// Gitea gives its own accounts, such as that of Actions, negative ids.
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.id < -1
    }
}

impl From<User> for ForgeUser {
    fn from(User { id, login, .. }: User) -> Self {
        Self { id, login }
    }
}

/// Must be called within a tokio runtime. It sends nothing yet.
pub fn connect(
    client: Client,
    kind: ForgeKind,
    host: &Url,
    token: Option<SecretString>,
) -> Result<Box<dyn Forge>> {
    Ok(match kind {
        ForgeKind::Github => Box::new(GitHub::new(client, host, token)?),
        ForgeKind::Gitea => Box::new(Gitea(Api::new(client, kind, host::api_url(kind, host), token)?)),
    })
}

impl dyn Forge + '_ {
    pub fn has_token(&self) -> bool {
        self.api().has_token()
    }

    /// The token's owner.
    pub async fn viewer(&self) -> Result<ForgeUser> {
        match self.api().get::<User>(&Resource::new("/user", "its own user", "a person as its owner")).await {
            // Every forge has this resource, so the address is at fault and not the token.
            Err(ForgeError::NotFound { what, .. }) => {
                Err(ForgeError::Malformed { what, detail: "HTTP 404".into() })
            }
            answer => Ok(answer?.into()),
        }
    }

    /// The repository under its present name, which may differ from `full_name`.
    pub async fn repository(&self, full_name: &str) -> Result<RemoteRepository> {
        self.api().get(&repository(full_name)?).await
    }

    /// On GitHub, any push changes it.
    pub async fn repository_if_changed(
        &self,
        full_name: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<RemoteRepository>>> {
        self.api().get_if_changed(&repository(full_name)?, etag).await
    }
}

fn repository(full_name: &str) -> Result<Resource> {
    Resource::in_repository(full_name, "", "the repository", "\"Metadata: read\"")
}
