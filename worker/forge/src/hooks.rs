//! What both forges' webhooks have in common.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, Resource};
use crate::forge::Result;

pub const PERMISSION: &str = "\"Webhooks: read and write\", or a classic token's scope admin:repo_hook, \
    and its owner must be an administrator of the repository";

#[derive(Deserialize)]
struct Hook {
    id: i64,
    #[serde(default)]
    config: Value,
}

pub fn resource(full_name: &str, id: Option<i64>) -> Result<Resource> {
    let path = id.map_or("/hooks".to_owned(), |id| format!("/hooks/{id}"));
    Resource::in_repository(full_name, &path, "the webhooks of", PERMISSION)
}

/// The id of the one that delivers to `url`.
pub async fn existing(api: &Api, full_name: &str, url: &str) -> Result<Option<i64>> {
    let hooks = api.list(&resource(full_name, None)?, |page: Vec<Hook>| page).await?;
    Ok(hooks.iter().find(|hook| hook.config["url"] == url).map(|hook| hook.id))
}

pub fn settings(url: &str, secret: &SecretString, events: &[&str]) -> Value {
    json!({
        "active": true,
        "events": events,
        "config": {"url": url, "content_type": "json", "secret": secret.expose_secret()},
    })
}
