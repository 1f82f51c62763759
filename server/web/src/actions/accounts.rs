//! Signing in with a password, and joining by a link.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tracegate_store::{By, Deed, Grants, Link, Tx, User, now};
use url::Url;
use utoipa::ToSchema;

use super::one_line;
use crate::App;
use crate::auth::{self, Browser, Caller, password};
use crate::error::{AppError, Found, Result};

pub(super) const MAX_LOGIN_CHARACTERS: usize = 64;
pub const PASSWORD: &str = "password";

pub fn link_url(public_url: &Url, token: &SecretString) -> String {
    format!("{public_url}join/{}", token.expose_secret())
}

fn check_passwords_are_on(app: &App) -> Result<()> {
    let off = || AppError::forbidden("Passwords are switched off here. Sign in through your provider.");
    app.sign_on.passwords.then_some(()).ok_or_else(off)
}

pub async fn sign_in(app: &App, browser: &Browser, login: &str, given: SecretString) -> Result<()> {
    let (checked, mut db) = (check_password(app, login, given, browser.address).await?, app.store.db());
    let Some(user) = checked else {
        // What is no login may be a password, typed into the wrong field.
        let (by, why) = match db.user_by_login(login).await? {
            Some(user) => {
                let why = if user.disabled { "The account is disabled." } else { "The password is wrong." };
                (By::user(&user, PASSWORD, browser.address), why)
            }
            None => (By::stranger(PASSWORD, browser.address), "Nobody has that login."),
        };
        db.audit(&by, Deed::SignInRefused, None, why).await?;
        return Err(AppError::new(StatusCode::UNAUTHORIZED, "The login or the password is wrong."));
    };
    let (by, left) = (By::user(&user, PASSWORD, browser.address), time_left_by_groups(app, &user).await?);
    if left.is_some_and(|left| left.is_zero()) {
        let why = "Your rights here follow your groups, so sign in through your provider, which names them.";
        db.audit(&by, Deed::SignInRefused, None, why).await?;
        return Err(AppError::forbidden(why));
    }
    db.audit(&by, Deed::SignedIn, None, "").await?;
    auth::sign_in(browser, user.id, PASSWORD, left).await
}

/// A password must not keep what a group gave for longer than a provider's session would.
async fn time_left_by_groups(app: &App, user: &User) -> Result<Option<Duration>> {
    let Some(confirmed) = app.store.db().groups_confirmed_at(user).await? else { return Ok(None) };
    let can_be_asked = !super::sign_on::providers(app).await?.is_empty();
    Ok(can_be_asked.then(|| app.sign_on.lifetime.saturating_sub(now().since(confirmed))))
}

/// `None` for a wrong login or password, and for a disabled user.
async fn check_password(app: &App, login: &str, given: SecretString, from: IpAddr) -> Result<Option<User>> {
    check_passwords_are_on(app)?;
    let mut db = app.store.db();
    if !db.admit_password_attempt(login, from).await? {
        return Err(AppError::new(
            StatusCode::TOO_MANY_REQUESTS,
            "Too many wrong passwords. Try again in 15 minutes.",
        ));
    }
    let user = db.user_by_login(login).await?.filter(|user| !user.disabled);
    let stored = match &user {
        Some(user) => db.password_hash(user.id).await?,
        None => None,
    };
    if !password::verify(given, stored).await? {
        return Ok(None);
    }
    db.forget_password_attempts(login, from).await?;
    Ok(user)
}

pub(super) fn link_gone() -> AppError {
    AppError::new(
        StatusCode::GONE,
        "This link has been used, revoked or has expired. Ask an administrator for a new one.",
    )
}

pub async fn open_link(app: &App, token: &str) -> Result<Link> {
    app.store.db().link(token).await?.ok_or_else(link_gone)
}

pub(super) fn fits_a_login(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-@+".contains(character)
}

pub(super) fn valid_login(login: &str) -> Result<String> {
    let login = one_line("A login", login, MAX_LOGIN_CHARACTERS)?;
    if !login.chars().all(fits_a_login) {
        return Err(AppError::invalid("A login may hold the letters a to z, digits, and . _ - @ +"));
    }
    Ok(login)
}

/// Uses the link up, unless something is wrong with what was typed. A reset link needs no login.
pub async fn join(app: &App, browser: &Browser, link: &Link, login: &str, new: SecretString) -> Result<()> {
    check_passwords_are_on(app)?;
    let hash = password::hash(new).await?;
    let mut tx = app.store.begin().await?;
    let user = use_link(&mut tx, link, (login, hash), (PASSWORD, browser.address)).await?;
    if matches!(link.grants, Grants::Reset { .. }) {
        tx.follow_groups(&user, &app.sign_on.rules, app.sign_on.lifetime).await?;
    }
    tx.commit().await?;
    // An administrator made the link, so it opens one session even where the groups are overdue.
    let lifetime = time_left_by_groups(app, &user).await?.map(|_| app.sign_on.lifetime);
    auth::sign_in(browser, user.id, PASSWORD, lifetime).await
}

/// An empty hash is that of no password.
pub(super) async fn use_link(
    tx: &mut Tx,
    link: &Link,
    (login, hash): (&str, String),
    (method, address): (&str, IpAddr),
) -> Result<User> {
    if !tx.use_link(link).await? {
        return Err(link_gone());
    }
    let taken = AppError::if_duplicate("Someone already has that login.");
    let (id, deed, repo, detail) = match &link.grants {
        Grants::Reset { user } => {
            tx.set_password(*user, hash).await?;
            // Whoever took the account may have made tokens, or connected an identity.
            tx.shut_out(*user).await?;
            tx.remove_connected_identities(*user).await?;
            (*user, Deed::PasswordChanged, None, "By a reset link.".to_owned())
        }
        Grants::FirstAdministrator => {
            let id = tx.create_user(&valid_login(login)?, hash, true).await.map_err(taken)?;
            (id, Deed::Joined, None, "As the first administrator.".to_owned())
        }
        Grants::Invitation(invitation) => {
            let id = tx.create_user(&valid_login(login)?, hash, invitation.is_admin).await.map_err(taken)?;
            if let Some(repo) = invitation.repository
                && tx.repository(repo).await?.is_some()
            {
                tx.set_member(repo, id, invitation.role).await?;
            }
            (id, Deed::Joined, invitation.repository, invitation.to_string())
        }
    };
    let user = tx.user(id).await?.found()?;
    tx.audit(&By::user(&user, method, address), deed, repo, &detail).await?;
    Ok(user)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    #[schema(value_type = String)]
    pub current: SecretString,
    #[schema(value_type = String)]
    pub new: SecretString,
}

/// Ends all of the user's sessions.
pub async fn change_password(app: &App, caller: &Caller, change: PasswordChange) -> Result<()> {
    if check_password(app, &caller.user.login, change.current, caller.address).await?.is_none() {
        return Err(AppError::invalid("That is not your current password."));
    }
    let hash = password::hash(change.new).await?;
    let mut tx = app.store.begin().await?;
    tx.set_password(caller.user.id, hash).await?;
    caller.commit(tx, Deed::PasswordChanged, "").await
}

pub async fn has_password(app: &App, user: &User) -> Result<bool> {
    Ok(app.sign_on.passwords && app.store.db().password_hash(user.id).await?.is_some_and(|it| !it.is_empty()))
}
