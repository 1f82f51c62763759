//! What a repository's maintainers decide.

use serde::Deserialize;
use tracegate_domain::{Budget, ReviewPolicy, Role, UserId, keywords};
use tracegate_store::{Db, Deed, Job, Payer, Repository, Slot, User};
use utoipa::ToSchema;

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
    access.commit(tx, Deed::PayerChosen, change.payer.as_str()).await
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
    if raised && anothers_key && !access.caller.is_admin() {
        return Err(AppError::forbidden(
            "Another person's key pays for this repository, so only they or an administrator can raise its budgets.",
        ));
    }
    let mut tx = app.store.begin().await?;
    tx.set_review_rules(access.repository.id, &rules.policy, rules.budget).await?;
    tx.wake_waiting_runs().await?;
    let detail = super::described("Filters and budgets", &(rules.policy, rules.budget));
    access.commit(tx, Deed::SettingsSaved, &detail).await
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
    check_renews_no_loan(&mut tx, access, &user).await?;
    check_set_by_hand(&mut tx, access, user.id).await?;
    tx.set_member(access.repository.id, user.id, membership.role).await?;
    tx.wake_waiting_runs().await?;
    access.commit(tx, Deed::RoleSet, &format!("{}: {}", user.login, membership.role)).await
}

/// Anyone can be added without being asked, and that must not renew a loan that ended when they left.
pub(super) async fn check_renews_no_loan(
    db: &mut Db,
    access: &Access<Maintainer>,
    user: &User,
) -> Result<()> {
    let Repository { id, payer, token_owner_id, .. } = access.repository;
    let is_lender = payer == Payer::Sponsor { user: user.id } || token_owner_id == Some(user.id);
    if is_lender && !access.caller.is_admin() && db.role(id, user).await?.is_none() {
        return Err(AppError::conflict(format!(
            "Adding {} again would put their key or token back to use. Choose another first, or ask an \
             administrator.",
            user.login
        )));
    }
    Ok(())
}

pub async fn remove_member(app: &App, access: &Access<Maintainer>, user: UserId) -> Result<()> {
    let mut tx = app.store.begin().await?;
    check_set_by_hand(&mut tx, access, user).await?;
    let login = tx.user(user).await?.found()?.login;
    tx.remove_member(access.repository.id, user).await?.found()?;
    access.commit(tx, Deed::RoleRemoved, &login).await
}

/// The next look at the forge would undo the change.
async fn check_set_by_hand(db: &mut Db, access: &Access<Maintainer>, user: UserId) -> Result<()> {
    let Some(hosted) = access.repository.hosted().filter(|_| access.repository.follows_roles) else {
        return Ok(());
    };
    match db.forge_account(user, &hosted.host).await?.and_then(|account| account.login) {
        Some(login) => Err(AppError::conflict(format!(
            "Roles here follow {}. Change the access of {login} there.",
            hosted.forge.label()
        ))),
        None => Ok(()),
    }
}

pub async fn remove(app: &App, access: &Access<Maintainer>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    access.audit(&mut tx, Deed::RepositoryRemoved, "").await?;
    tx.delete_repository(access.repository.id).await?;
    Ok(tx.commit().await?)
}
