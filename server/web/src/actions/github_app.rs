//! Making a GitHub App from a manifest, and what administrators decide for it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracegate_domain::Endpoint;
use tracegate_store::{Deed, GitHubApp, Job, Payer, Slot};
use url::{Host, Url};
use utoipa::ToSchema;

use super::forge_tokens::GITHUB;
use crate::App;
use crate::auth::Admin;
use crate::error::{AppError, Found, Result};

const MAX_NAME_CHARACTERS: usize = 34;
const EVENTS: &[&str] = &[
    "pull_request",
    "push",
    "check_run",
    "check_suite",
    "status",
    "issue_comment",
    "pull_request_review_comment",
    "merge_group",
    "member",
    "membership",
    "organization",
    "team",
    "team_add",
    "repository",
];

/// github.com refuses a manifest whose webhook it could never reach.
pub fn can_deliver(host: &Url, service: &Url) -> bool {
    let is_local = match service.host() {
        Some(Host::Domain(name)) => !name.contains('.') || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        None => true,
    };
    !is_local || Endpoint::of(host).to_string() != GITHUB
}

/// It cannot write contents, so GitHub itself keeps the App from pushing or merging.
pub fn manifest(host: &Url, service: &Url) -> Value {
    let name = format!("TraceGate at {}", service.host_str().unwrap_or_default());
    let mut manifest = json!({
        "name": name.chars().take(MAX_NAME_CHARACTERS).collect::<String>(),
        "url": service,
        "redirect_url": format!("{service}admin/github-app/created"),
        "callback_urls": [format!("{service}{}", super::sign_on::CALLBACK)],
        "setup_url": format!("{service}admin/github-app/installed"),
        "public": false,
        "default_permissions": {
            "metadata": "read",
            "contents": "read",
            "issues": "read",
            "statuses": "read",
            "members": "read",
            "merge_queues": "read",
            "pull_requests": "write",
            "checks": "write",
        },
    });
    if can_deliver(host, service) {
        manifest["hook_attributes"] = json!({"url": format!("{service}webhooks/github/app"), "active": true});
        manifest["default_events"] = json!(EVENTS);
    }
    manifest
}

/// Where the browser posts the manifest.
pub fn manifest_target(host: &Url, organisation: Option<&str>, state: &str) -> Result<String> {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    match organisation.map(|name| name.trim_start_matches('@')) {
        None => Ok(format!("{host}settings/apps/new?state={state}")),
        Some(name) if is_name(name) => {
            Ok(format!("{host}organizations/{name}/settings/apps/new?state={state}"))
        }
        Some(_) => Err(AppError::invalid("Name the organisation as in its address, such as acme.")),
    }
}

/// Returns the page on which to install it.
pub async fn finish(app: &App, admin: &Admin, host: &Url, code: &str) -> Result<String> {
    let mut db = app.store.db();
    let created = app.outside.convert_manifest(&db.settings().await?.egress, host, code).await?;
    // As the form for enrolling one by hand suggests.
    let payer = db.credential(&Slot::SharedModel).await?.map_or(Payer::Nobody, |_| Payer::Shared);
    let mut tx = app.store.begin().await?;
    let taken = AppError::if_duplicate(
        "That GitHub has an App already. Delete the new one there, or remove the old one here.",
    );
    tx.create_github_app(&app.vault, host, &created, payer).await.map_err(taken)?;
    admin.caller().commit(tx, Deed::AppCreated, created.html_url.as_str()).await?;
    Ok(format!("{}/installations/new", created.html_url))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AppSettings {
    /// Whether the shared key pays for the repositories that it enrols from now on.
    pub shared_key_pays: bool,
    /// GitHub's ids of the accounts whose installations are followed.
    pub accounts: Vec<i64>,
}

pub async fn configure(app: &App, admin: &Admin, id: i64, settings: AppSettings) -> Result<()> {
    let mut tx = app.store.begin().await?;
    let slug = tx.github_app(id).await?.found()?.slug;
    if settings.shared_key_pays && tx.credential(&Slot::SharedModel).await?.is_none() {
        return Err(AppError::invalid("There is no shared model yet. Add one under Administration."));
    }
    let payer = if settings.shared_key_pays { Payer::Shared } else { Payer::Nobody };
    let detail = super::described(&format!("The App {slug}"), &settings);
    tx.configure_github_app(id, payer, settings.accounts).await?;
    admin.caller().commit(tx, Deed::SettingsSaved, &detail).await
}

pub async fn look_again(app: &App, _: &Admin) -> Result<()> {
    let mut tx = app.store.begin().await?;
    for GitHubApp { id, .. } in tx.github_apps().await? {
        tx.hasten(&Job::Installations { app: id }).await?;
    }
    Ok(tx.commit().await?)
}

pub async fn remove(app: &App, admin: &Admin, id: i64) -> Result<()> {
    let mut tx = app.store.begin().await?;
    let url = tx.github_app(id).await?.found()?.url;
    tx.delete_github_app(id).await?;
    admin.caller().commit(tx, Deed::AppRemoved, url.as_str()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_that_github_cannot_reach_asks_for_no_webhook() {
        let has_hook = |host: &str, service: &str| {
            let manifest = manifest(&host.parse().unwrap(), &service.parse().unwrap());
            assert_eq!(manifest["hook_attributes"].is_null(), manifest["default_events"].is_null());
            !manifest["hook_attributes"].is_null()
        };
        assert!(
            has_hook(GITHUB, "https://gate.example.com")
                && has_hook("https://git.example.com", "http://10.0.0.2")
        );
        assert!(!has_hook(GITHUB, "http://127.0.0.1:8080") && !has_hook(GITHUB, "http://localhost:8080"));
    }
}
