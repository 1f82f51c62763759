//! Acting as a GitHub App.

use jsonwebtoken::EncodingKey;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tracegate_domain::{AppSecrets, CreatedApp, ForgeUser, Timestamp};
use tracegate_net::Client;
use url::Url;

use super::api;
use crate::api::{Api, Resource};
use crate::forge::Result;
use crate::pulls::timestamp;
use crate::{Forge, ForgeError, RemoteRepository};

const AS_APP: &str = "to be the App's own";

/// Good for nine minutes.
pub struct AppClient(Api);

#[derive(Deserialize)]
pub struct Installation {
    pub id: i64,
    pub account: ForgeUser,
    suspended_at: Option<IgnoredAny>,
}

impl Installation {
    pub fn is_suspended(&self) -> bool {
        self.suspended_at.is_some()
    }
}

#[derive(Clone, Deserialize)]
pub struct InstallationToken {
    pub token: SecretString,
    #[serde(deserialize_with = "timestamp")]
    pub expires_at: Timestamp,
}

/// `code` works once, within an hour of the App's making.
pub async fn convert_manifest(client: Client, host: &Url, code: &str) -> Result<CreatedApp> {
    let code: String = url::form_urlencoded::byte_serialize(code.as_bytes()).collect();
    let resource = Resource::new(format!("/app-manifests/{code}/conversions"), "the new App", "");
    api(client, host, None)?.post(&resource, &json!({})).await
}

impl AppClient {
    pub fn new(client: Client, host: &Url, app_id: i64, pem: &SecretString) -> Result<Self> {
        let jwt = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes())
            .and_then(|key| octocrab::auth::create_jwt(app_id.cast_unsigned().into(), &key))
            .map_err(|error| ForgeError::Request(format!("the App's private key cannot sign ({error})")))?;
        Ok(Self(api(client, host, Some(jwt.into()))?))
    }

    /// All that a manifest would have given, for an App that was made in another way.
    pub async fn describe(&self, secrets: AppSecrets) -> Result<CreatedApp> {
        #[derive(Deserialize)]
        struct Public {
            id: i64,
            slug: String,
            html_url: Url,
            owner: ForgeUser,
            client_id: String,
        }
        let Public { id, slug, html_url, owner, client_id } =
            self.0.get(&Resource::new("/app", "the App", AS_APP)).await?;
        Ok(CreatedApp { id, slug, html_url, owner, client_id, secrets })
    }

    pub async fn installations(&self) -> Result<Vec<Installation>> {
        let resource = Resource::new("/app/installations", "the App's installations", AS_APP);
        self.0.list(&resource, |page: Vec<Installation>| page).await
    }

    pub async fn token(&self, installation: i64) -> Result<InstallationToken> {
        let path = format!("/app/installations/{installation}/access_tokens");
        self.0.post(&Resource::new(path, "the App's installation", AS_APP), &json!({})).await
    }
}

impl dyn Forge + '_ {
    /// Those that an installation's token reaches.
    pub async fn installed_repositories(&self) -> Result<Vec<RemoteRepository>> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<RemoteRepository>,
        }
        let resource = Resource::new("/installation/repositories", "the installation's repositories", AS_APP);
        self.api().list(&resource, |page: Page| page.repositories).await
    }
}
