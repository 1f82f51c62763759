//! How a repository is tied to its forge and to a chat: token, webhook, publishing, roles and notices.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tracegate_domain::{Endpoint, Publishing};
use tracegate_store::{Deed, Hosted, Job, NoticeKind, Repository, User, random_token};
use utoipa::ToSchema;

use super::forge_tokens::{forge_access, own_access};
use super::{address, described};
use crate::App;
use crate::auth::{Access, Caller, Maintainer};
use crate::error::{AppError, Found, Result};

fn hosted(repository: &Repository) -> Result<&Hosted> {
    repository.hosted().ok_or_else(|| AppError::invalid("This repository is not on a forge."))
}

/// Whether the user's own token has write access to this very repository.
async fn may_write(app: &App, user: &User, hosted: &Hosted) -> Result<bool> {
    let access = own_access(app, user, hosted.forge, &hosted.host).await?;
    let found = app.outside.forge_repository(access, &hosted.full_name).await?;
    if found.id != hosted.forge_id {
        return Err(AppError::conflict(format!("{} is another repository now.", hosted.full_name)));
    }
    Ok(found.may_write)
}

/// From now on the repository is read, and written if that is switched on, with the caller's token.
pub async fn lend_token(app: &App, access: &Access<Maintainer>) -> Result<()> {
    if !may_write(app, access.user(), hosted(&access.repository)?).await?
        && access.repository.publishing.is_on()
    {
        return Err(AppError::forbidden(
            "Publishing is on, and your token has no write access to this repository.",
        ));
    }
    let mut tx = app.store.begin().await?;
    tx.set_token_owner(access.repository.id, Some(access.user().id)).await?;
    tx.forget_lost_installation(&access.repository).await?;
    tx.retry_publishing(&access.repository, tracegate_store::now()).await?;
    tx.hasten(&Job::Sync { repo: access.repository.id }).await?;
    access.commit(tx, Deed::ForgeTokenLent, "").await
}

/// Anyone can enrol a public repository, so being its maintainer here proves nothing about the forge.
async fn check_may_publish(app: &App, access: &Access<Maintainer>) -> Result<()> {
    let (repository, user) = (&access.repository, access.user());
    let hosted = hosted(repository)?;
    if repository.installation.is_none() && repository.token_owner_id != Some(user.id) {
        return Err(AppError::forbidden(
            "Comments appear under the account of the repository's token, so only its owner can switch them on. Use \
             your own token here first, or install the GitHub App.",
        ));
    }
    if (repository.installation.is_some() && access.caller.is_admin()) || may_write(app, user, hosted).await?
    {
        return Ok(());
    }
    Err(AppError::forbidden(format!(
        "Your account on {} has no write access to this repository.",
        hosted.forge.label()
    )))
}

/// Any maintainer can make TraceGate write less.
pub async fn set_publishing(app: &App, access: &Access<Maintainer>, wanted: Publishing) -> Result<()> {
    let before = access.repository.publishing;
    let gains = |has: fn(Publishing) -> bool| has(wanted) && !has(before);
    if wanted.mode > before.mode || gains(Publishing::reports_check) || gains(Publishing::takes_commands) {
        check_may_publish(app, access).await?;
    }
    let mut tx = app.store.begin().await?;
    tx.set_publishing(&access.repository, wanted).await?;
    access.commit(tx, Deed::PublishingSet, &described("Publishing", &wanted)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleSource {
    #[serde(default)]
    pub follow_forge: bool,
}

pub async fn set_role_source(app: &App, access: &Access<Maintainer>, source: RoleSource) -> Result<()> {
    hosted(&access.repository)?;
    let mut tx = app.store.begin().await?;
    tx.set_follows_roles(access.repository.id, source.follow_forge).await?;
    access.commit(tx, Deed::RoleSourceSet, if source.follow_forge { "The forge" } else { "By hand" }).await
}

#[derive(Serialize, ToSchema)]
pub struct Webhook {
    pub url: String,
    /// Absent if the webhook was made on the forge for you.
    pub by_hand: Option<ByHand>,
}

#[derive(Serialize, ToSchema)]
pub struct ByHand {
    /// Why TraceGate could not make it.
    pub reason: String,
    /// Shown this once.
    pub secret: String,
}

pub fn webhook_url(app: &App, repository: &Repository) -> String {
    let forge = repository.hosted().map(|hosted| hosted.forge).unwrap_or_default();
    format!("{}webhooks/{forge}/{}", app.public_url, repository.id)
}

/// Makes a new secret, and tries to put the webhook on the forge with the user's token.
pub async fn renew_webhook(app: &App, caller: &Caller, repository: &Repository) -> Result<Webhook> {
    let Hosted { forge, host, full_name, .. } = hosted(repository)?;
    let (url, secret) = (webhook_url(app, repository), random_token("")?);
    // Stored first, since GitHub sends a ping as soon as the webhook exists.
    let mut tx = app.store.begin().await?;
    tx.set_hook_secret(&app.vault, repository.id, &secret).await?;
    tx.audit(&caller.by(), Deed::WebhookSecretRenewed, Some(repository.id), "").await?;
    tx.commit().await?;

    let access = forge_access(app, &caller.user, *forge, host).await?;
    let refusal = match access.token {
        Some(_) => app
            .outside
            .create_webhook(access, full_name, &url, &secret)
            .await
            .err()
            .map(|cause| cause.message),
        None => Some(format!("You have no token for {host}.")),
    };
    if refusal.is_none() {
        app.store.db().note_hook_created(repository.id).await?;
    }
    Ok(Webhook {
        url,
        by_hand: refusal.map(|reason| ByHand { reason, secret: secret.expose_secret().to_owned() }),
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNoticeHook {
    /// A Slack incoming webhook, or any address that takes `{"text": ...}`. If absent, the stored one stays.
    #[schema(value_type = Option<String>)]
    pub url: Option<SecretString>,
    #[serde(default)]
    pub kinds: Vec<NoticeKind>,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

pub async fn save_notice_hook(app: &App, access: &Access<Maintainer>, mut hook: NewNoticeHook) -> Result<()> {
    hook.kinds.sort();
    hook.kinds.dedup();
    let repo = access.repository.id;
    if hook.kinds.is_empty() {
        return Err(AppError::invalid("Choose what to send, or remove the webhook."));
    }
    let detail = described("Notices in a chat", &hook.kinds);
    let Some(url) = hook.url else {
        let mut tx = app.store.begin().await?;
        if !tx.set_notice_kinds(repo, hook.kinds).await? {
            return Err(AppError::invalid("The webhook's address is missing."));
        }
        return access.commit(tx, Deed::SettingsSaved, &detail).await;
    };
    let url = address::parse("The webhook's address", url.expose_secret())?;
    address::admit(app, &access.caller, &url, hook.list_endpoint).await?;
    let mut tx = app.store.begin().await?;
    tx.save_notice_hook(&app.vault, repo, &url, hook.kinds).await?;
    access.commit(tx, Deed::SettingsSaved, &format!("{detail}, to {}", Endpoint::of(&url))).await
}

pub async fn remove_notice_hook(app: &App, access: &Access<Maintainer>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.delete_notice_hook(access.repository.id).await?.found()?;
    access.commit(tx, Deed::SettingsSaved, "Notices in a chat: off").await
}
