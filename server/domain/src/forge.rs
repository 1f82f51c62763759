//! Forges, and the accounts that people have on them.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::Timestamp;

keywords! {
    #[derive(Default)]
    pub enum ForgeKind {
        /// With GitHub Enterprise.
        #[default]
        Github,
        /// With Forgejo.
        Gitea,
    }
}

impl ForgeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Github => "GitHub",
            Self::Gitea => "Gitea",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ForgeUser {
    /// Stays the same when the login changes, and never passes to someone else.
    pub id: i64,
    pub login: String,
}

/// A comment on a pull request, as its forge has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForgeComment {
    pub id: i64,
    /// Absent for a deleted account.
    pub author: Option<ForgeUser>,
    pub by_bot: bool,
    pub text: String,
    pub url: String,
    pub created_at: Timestamp,
    pub is_edited: bool,
    /// For a comment on a line: the first one of its thread, which may be itself.
    pub thread: Option<i64>,
}

/// What GitHub hands over, once, when it has made an App from a manifest.
#[derive(Deserialize)]
pub struct CreatedApp {
    pub id: i64,
    pub slug: String,
    pub html_url: Url,
    pub owner: ForgeUser,
    pub client_id: String,
    #[serde(flatten)]
    pub secrets: AppSecrets,
}

#[derive(Deserialize)]
pub struct AppSecrets {
    pub pem: SecretString,
    pub client_secret: SecretString,
    /// Absent if the App has no webhook.
    pub webhook_secret: Option<SecretString>,
}

/// The start of a device flow.
#[derive(Deserialize)]
pub struct DeviceCode {
    pub device_code: SecretString,
    pub user_code: String,
    pub verification_uri: Url,
    /// Both in seconds.
    pub expires_in: u32,
    pub interval: u32,
}

/// A person's token, from the device flow or a refresh.
#[derive(Deserialize)]
pub struct UserGrant {
    pub access_token: SecretString,
    /// Both are absent if the App's tokens do not expire.
    pub expires_in: Option<u32>,
    pub refresh_token: Option<SecretString>,
}

pub enum DevicePoll {
    Pending,
    SlowDown,
    Granted(UserGrant),
}
