//! Signing in, joining by a link, passwords and API tokens.

use axum::http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tracegate_domain::UserId;
use tracegate_store::{Grants, Link, User};
use url::Url;
use utoipa::ToSchema;

use super::one_line;
use crate::App;
use crate::auth::{ClientAddress, password};
use crate::error::{AppError, Result};

const MAX_LOGIN_CHARACTERS: usize = 64;
const MAX_API_TOKENS: usize = 100;

pub fn link_url(public_url: &Url, token: &SecretString) -> String {
    format!("{public_url}join/{}", token.expose_secret())
}

/// `None` for a wrong login or password, and for a disabled user.
pub async fn check_password(
    app: &App,
    login: &str,
    given: SecretString,
    from: ClientAddress,
) -> Result<Option<User>> {
    let mut db = app.store.db();
    if !db.admit_password_attempt(login, from.0).await? {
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
    db.forget_password_attempts(login, from.0).await?;
    Ok(user)
}

fn link_gone() -> AppError {
    AppError::new(
        StatusCode::GONE,
        "This link has been used, revoked or has expired. Ask an administrator for a new one.",
    )
}

pub async fn open_link(app: &App, token: &str) -> Result<Link> {
    app.store.db().link(token).await?.ok_or_else(link_gone)
}

fn valid_login(login: &str) -> Result<String> {
    let login = one_line("A login", login, MAX_LOGIN_CHARACTERS)?;
    if !login.chars().all(|character| character.is_ascii_alphanumeric() || "._-@+".contains(character)) {
        return Err(AppError::invalid("A login may hold the letters a to z, digits, and . _ - @ +"));
    }
    Ok(login)
}

/// Uses the link up, unless something is wrong with what was typed. A reset link needs no login.
pub async fn use_link(app: &App, link: &Link, login: &str, new_password: SecretString) -> Result<UserId> {
    let hash = password::hash(new_password).await?;
    let mut tx = app.store.begin().await?;
    if !tx.use_link(link).await? {
        return Err(link_gone());
    }
    let taken = AppError::if_duplicate("Someone already has that login.");
    let user = match &link.grants {
        Grants::Reset { user } => tx.set_password(*user, hash).await.map(|()| *user)?,
        Grants::FirstAdministrator => {
            tx.create_user(&valid_login(login)?, hash, true).await.map_err(taken)?
        }
        Grants::Invitation(invitation) => {
            let user =
                tx.create_user(&valid_login(login)?, hash, invitation.is_admin).await.map_err(taken)?;
            if let Some(repo) = invitation.repository
                && tx.repository(repo).await?.is_some()
            {
                tx.set_member(repo, user, invitation.role).await?;
            }
            user
        }
    };
    tx.commit().await?;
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
pub async fn change_password(
    app: &App,
    user: &User,
    change: PasswordChange,
    from: ClientAddress,
) -> Result<()> {
    if check_password(app, &user.login, change.current, from).await?.is_none() {
        return Err(AppError::invalid("That is not your current password."));
    }
    let hash = password::hash(change.new).await?;
    let mut tx = app.store.begin().await?;
    tx.set_password(user.id, hash).await?;
    Ok(tx.commit().await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewApiToken {
    pub name: String,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedApiToken {
    pub id: i64,
    /// Shown this once.
    pub token: String,
}

pub async fn create_api_token(app: &App, user: &User, new: NewApiToken) -> Result<CreatedApiToken> {
    let mut db = app.store.db();
    if db.api_tokens(user.id).await?.len() >= MAX_API_TOKENS {
        return Err(AppError::invalid(format!("You have {MAX_API_TOKENS} API tokens. Revoke one first.")));
    }
    let (id, token) = db.create_api_token(user.id, one_line("A token's name", &new.name, 100)?).await?;
    Ok(CreatedApiToken { id, token: token.expose_secret().to_owned() })
}
