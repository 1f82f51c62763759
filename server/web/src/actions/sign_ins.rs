//! Where a person is signed in, and with which identities they can.

use serde::Serialize;
use tracegate_domain::Timestamp;
use tracegate_store::{Deed, StoredSession};
use utoipa::ToSchema;

use super::accounts::has_password;
use crate::App;
use crate::auth::{Caller, SignIn};
use crate::error::{AppError, Found, Result};

/// Of a hash's hexadecimal digits, these fit a JSON number.
const ID_DIGITS: usize = 13;

#[derive(Serialize, ToSchema)]
pub struct OpenSession {
    pub id: i64,
    /// Whether it is the one that asks.
    pub current: bool,
    /// To within ten minutes.
    pub seen_at: Timestamp,
    #[serde(flatten)]
    pub sign_in: SignIn,
    #[serde(skip)]
    hash: String,
}

pub async fn list(app: &App, caller: &Caller) -> Result<Vec<OpenSession>> {
    let open = |StoredSession { id_hash, data, seen_at }| {
        Some(OpenSession {
            id: i64::from_str_radix(id_hash.get(..ID_DIGITS)?, 16).ok()?,
            current: caller.session_hash().as_ref() == Some(&id_hash),
            seen_at,
            sign_in: SignIn::within(&data)?,
            hash: id_hash,
        })
    };
    Ok(app.store.db().sessions_of(caller.user.id).await?.into_iter().filter_map(open).collect())
}

/// Without an id, all but the one that asks.
pub async fn end(app: &App, caller: &Caller, id: Option<i64>) -> Result<()> {
    let mut sessions = list(app, caller).await?;
    sessions.retain(|session| id.map_or(!session.current, |id| session.id == id));
    (id.is_none() || !sessions.is_empty()).found()?;
    let mut tx = app.store.begin().await?;
    for OpenSession { hash, sign_in, .. } in sessions {
        tx.end_session(caller.user.id, &hash).await?;
        let detail = format!("That of {}, from {}", sign_in.at.day(), sign_in.address);
        tx.audit(&caller.by(), Deed::SessionEnded, None, &detail).await?;
    }
    Ok(tx.commit().await?)
}

pub async fn remove_identity(app: &App, caller: &Caller, id: i64) -> Result<()> {
    let has_password = has_password(app, &caller.user).await?;
    let mut tx = app.store.begin().await?;
    let all = tx.identities_of(caller.user.id).await?;
    let identity = all.iter().find(|identity| identity.id == id).found()?;
    if all.len() == 1 && !has_password {
        return Err(AppError::conflict("That is your only way to sign in. Connect another first."));
    }
    if identity.by_group && all.iter().filter(|it| it.by_group).count() == 1 {
        return Err(AppError::conflict(
            "You have your account through a group of that provider, so it has to stay.",
        ));
    }
    tx.remove_identity(caller.user.id, id).await?;
    tx.follow_groups(&caller.user, &app.sign_on.rules, app.sign_on.lifetime).await?;
    caller.commit(tx, Deed::IdentityRemoved, &format!("{} at {}", identity.login, identity.issuer)).await
}
