//! What a repository's maintainers decide.

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use tracegate_domain::{Budget, ReviewPolicy, Role, UserId, keywords};
use tracegate_store::{Job, Origin, Payer, Repository, Slot, User, random_token};
use url::Url;
use utoipa::ToSchema;

use super::keys::forge_access;
use crate::App;
use crate::auth::{Access, Maintainer, Member};
use crate::error::{AppError, Found, Result};

keywords! {
    /// Whose model key pays for automatic reviews. Nobody can offer another person's.
    #[derive(Default)]
    pub enum PayerChoice {
        Mine,
        Shared,
        #[default]
        Nobody,
    }
}

impl PayerChoice {
    pub async fn resolve(self, app: &App, user: &User) -> Result<Payer> {
        let (payer, slot, missing) = match self {
            Self::Nobody => return Ok(Payer::Nobody),
            Self::Mine => (
                Payer::Sponsor { user: user.id },
                Slot::Model(user.id),
                "You have no model yet. Add one under Settings.",
            ),
            Self::Shared => (Payer::Shared, Slot::SharedModel, "No administrator has added a shared model."),
        };
        app.store.db().credential(&slot).await?.map(|_| payer).ok_or_else(|| AppError::invalid(missing))
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PayerChange {
    pub payer: PayerChoice,
}

pub async fn choose_payer(app: &App, access: &Access<Maintainer>, change: PayerChange) -> Result<()> {
    let payer = change.payer.resolve(app, access.user()).await?;
    let mut tx = app.store.begin().await?;
    tx.set_payer(access.repository.id, payer).await?;
    if payer != Payer::Nobody {
        tx.retry_refused_runs(access.repository.id).await?;
    }
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub policy: ReviewPolicy,
    pub budget: Budget,
}

pub async fn save_rules(app: &App, access: &Access<Maintainer>, rules: Rules) -> Result<()> {
    rules
        .policy
        .validate()
        .map_err(|error| AppError::invalid(format!("A filter is not a valid glob: {error}.")))?;
    let (user, before) = (access.user(), access.repository.budget);
    let raised =
        rules.budget.daily_tokens > before.daily_tokens || rules.budget.run_tokens > before.run_tokens;
    let anothers_key =
        matches!(access.repository.payer, Payer::Sponsor { user: sponsor } if sponsor != user.id);
    if raised && anothers_key && !user.is_admin {
        return Err(AppError::forbidden(
            "Another person's key pays for this repository, so only they or an administrator can raise its budgets.",
        ));
    }
    let mut tx = app.store.begin().await?;
    tx.set_review_rules(access.repository.id, &rules.policy, rules.budget).await?;
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}

fn on_github(repository: &Repository) -> Result<(&Url, &str)> {
    match &repository.origin {
        Origin::Github { host, full_name, .. } => Ok((host, full_name)),
        _ => Err(AppError::invalid("This repository is not on GitHub.")),
    }
}

/// From now on the repository is read with the caller's token.
pub async fn lend_token(app: &App, access: &Access<Maintainer>) -> Result<()> {
    let (host, full_name) = on_github(&access.repository)?;
    let forge = forge_access(app, access.user(), host).await?;
    if forge.token.is_none() {
        return Err(AppError::invalid(format!("You have no token for {host}. Add one under Settings.")));
    }
    app.outside.forge_repository(forge, full_name).await?;
    let mut tx = app.store.begin().await?;
    tx.set_token_owner(access.repository.id, Some(access.user().id)).await?;
    tx.hasten(&Job::Sync { repo: access.repository.id }).await?;
    Ok(tx.commit().await?)
}

#[derive(Serialize, ToSchema)]
pub struct Webhook {
    pub url: String,
    /// Absent if the webhook was made on GitHub for you.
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
    format!("{}webhooks/github/{}", app.public_url, repository.id)
}

/// Makes a new secret, and tries to put the webhook on GitHub with the user's token.
pub async fn renew_webhook(app: &App, user: &User, repository: &Repository) -> Result<Webhook> {
    let (host, full_name) = on_github(repository)?;
    let (url, secret) = (webhook_url(app, repository), random_token("")?);
    // Stored first, since GitHub sends a ping as soon as the webhook exists.
    app.store.db().set_hook_secret(&app.vault, repository.id, &secret).await?;

    let forge = forge_access(app, user, host).await?;
    let refusal = match forge.token {
        Some(_) => {
            app.outside.create_webhook(forge, full_name, &url, &secret).await.err().map(|cause| cause.message)
        }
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

pub async fn sync(app: &App, access: &Access<Member>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.hasten(&Job::Sync { repo: access.repository.id }).await?;
    Ok(tx.commit().await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub login: String,
    pub role: Role,
}

pub async fn set_member(app: &App, access: &Access<Maintainer>, membership: &Membership) -> Result<()> {
    let login = super::one_line("The login", &membership.login, 200)?;
    let unknown =
        || AppError::invalid(format!("Nobody has the login {login}. An administrator can invite them."));
    let user = app.store.db().user_by_login(&membership.login).await?.ok_or_else(unknown)?;
    let mut tx = app.store.begin().await?;
    let Repository { id, payer, token_owner_id, .. } = access.repository;
    // Anyone can be added without being asked, and that must not renew a loan that ended when they left.
    let is_lender = payer == Payer::Sponsor { user: user.id } || token_owner_id == Some(user.id);
    if is_lender && !access.user().is_admin && tx.role(id, &user).await?.is_none() {
        return Err(AppError::conflict(format!(
            "Adding {} again would put their key or token back to use. Choose another first, or ask an \
             administrator.",
            user.login
        )));
    }
    tx.set_member(id, user.id, membership.role).await?;
    tx.wake_waiting_runs().await?;
    Ok(tx.commit().await?)
}

pub async fn remove_member(app: &App, access: &Access<Maintainer>, user: UserId) -> Result<()> {
    app.store.db().remove_member(access.repository.id, user).await?.found()
}

pub async fn remove(app: &App, access: &Access<Maintainer>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.delete_repository(access.repository.id).await?;
    // Takes its mirror off the disk.
    tx.hasten(&Job::Sweep).await?;
    Ok(tx.commit().await?)
}
