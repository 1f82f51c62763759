//! GitHub's REST API, on github.com and on GitHub Enterprise.

mod api;
mod checks;
mod discussion;
mod failure;
mod hooks;
mod host;
mod pulls;

use secrecy::SecretString;
use serde::Deserialize;
use tracegate_net::Client;

use self::api::{Api, Resource};
pub use self::host::GitHubHost;
pub use self::pulls::Poll;
use crate::ForgeError;

#[derive(Clone)]
pub struct GitHub {
    api: Api,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RemoteRepository {
    /// Stays the same when the repository is renamed or transferred.
    pub id: i64,
    pub full_name: String,
    pub default_branch: String,
    pub private: bool,
}

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }
}

impl GitHub {
    /// Must be called within a tokio runtime. It sends nothing yet.
    pub fn new(client: Client, host: &GitHubHost, token: Option<SecretString>) -> Result<Self, ForgeError> {
        Ok(Self { api: Api::new(client, host.api_url.clone(), token)? })
    }

    /// The login of the token's owner.
    pub async fn viewer(&self) -> Result<String, ForgeError> {
        let user = Resource {
            path: "/user".into(),
            what: "its own user".into(),
            permission: "a person as its owner",
        };
        match self.api.get::<User>(&user).await {
            // Every GitHub has this resource, so the address is at fault and not the token.
            Err(ForgeError::NotFound { what }) => {
                Err(ForgeError::Malformed { what, detail: "HTTP 404".into() })
            }
            answer => Ok(answer?.login),
        }
    }

    /// The repository under its present name, which may differ from `full_name`.
    pub async fn repository(&self, full_name: &str) -> Result<RemoteRepository, ForgeError> {
        self.api.get(&Resource::in_repository(full_name, "", "the repository", "\"Metadata: read\"")?).await
    }
}
