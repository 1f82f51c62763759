use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use super::api::Resource;
use crate::ForgeError;

const EVENTS: &[&str] = &["pull_request", "push", "check_run", "check_suite", "status"];
const PERMISSION: &str = "\"Webhooks: read and write\", or a classic token's scope admin:repo_hook, \
    and its owner must be an administrator of the repository";

#[derive(Deserialize)]
struct Hook {
    id: i64,
    #[serde(default)]
    config: Value,
}

impl GitHub {
    /// Creates the webhook that delivers to `url`, or brings the existing one up to date.
    pub async fn ensure_webhook(
        &self,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), ForgeError> {
        match self.save_webhook(full_name, url, secret).await {
            // GitHub hides the hooks of a repository from those who may only see it.
            Err(ForgeError::NotFound { what }) => {
                self.repository(full_name).await?;
                Err(ForgeError::MissingPermission { what, permission: PERMISSION })
            }
            outcome => outcome,
        }
    }

    async fn save_webhook(
        &self,
        full_name: &str,
        url: &str,
        secret: &SecretString,
    ) -> Result<(), ForgeError> {
        let resource = |path: &str| Resource::in_repository(full_name, path, "the webhooks of", PERMISSION);
        let hooks = self.api.list(&resource("/hooks")?, |page: Vec<Hook>| page).await?;
        let settings = json!({
            "active": true,
            "events": EVENTS,
            "config": {"url": url, "content_type": "json", "secret": secret.expose_secret()},
        });
        let (method, path) = match hooks.iter().find(|hook| hook.config["url"] == url) {
            Some(hook) => (Method::PATCH, format!("/hooks/{}", hook.id)),
            None => (Method::POST, "/hooks".to_owned()),
        };
        self.api.write(method, &resource(&path)?, &settings).await
    }
}
