//! tower-sessions over our own store.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use tower_sessions::cookie::SameSite;
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result as StoreResult};
use tower_sessions::{Expiry, Session, SessionManagerLayer, SessionStore};
use tracegate_domain::{Timestamp, UserId};
use tracegate_store::{Store, now};
use utoipa::ToSchema;

use super::ClientAddress;
use crate::App;
use crate::error::{AppError, Found, Result};

const SIGN_IN: &str = "sign_in";
const LIFETIME: time::Duration = time::Duration::days(30);

pub fn session_layer(app: &App) -> SessionManagerLayer<Sessions> {
    let secure = app.public_url.scheme() == "https";
    SessionManagerLayer::new(Sessions(app.store.clone()))
        // The prefix keeps a neighbouring subdomain from planting a cookie, and needs https.
        .with_name(if secure { "__Host-tracegate" } else { "tracegate" })
        .with_secure(secure)
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(LIFETIME))
}

/// One that may be about to sign in.
pub struct Browser {
    pub session: Session,
    pub address: IpAddr,
    agent: String,
}

impl FromRequestParts<App> for Browser {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let agent = parts.headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
        Ok(Self {
            agent: format!("{:.300}", agent.unwrap_or_default()),
            session: parts.extensions.get().cloned().found()?,
            address: ClientAddress::from_request_parts(parts, app).await?.0,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub user: UserId,
    pub at: Timestamp,
    /// When the provider has to be asked again.
    pub until: Option<Timestamp>,
    /// `password`, or the provider's name.
    pub method: String,
    pub address: String,
    pub user_agent: String,
}

impl SignIn {
    /// Of a session's stored data.
    pub fn within(data: &str) -> Option<Self> {
        let stored: serde_json::Value = serde_json::from_str(data).ok()?;
        Self::deserialize(&stored[0][SIGN_IN]).ok().filter(Self::holds)
    }

    fn holds(&self) -> bool {
        self.until.is_none_or(|until| now() < until)
    }
}

/// Under a new id, so that one planted before sign-in is worth nothing.
pub async fn sign_in(
    browser: &Browser,
    user: UserId,
    method: &str,
    lifetime: Option<Duration>,
) -> Result<()> {
    browser.session.cycle_id().await?;
    let sign_in = SignIn {
        user,
        at: now(),
        until: lifetime.map(|lifetime| now() + lifetime),
        method: method.to_owned(),
        address: browser.address.to_canonical().to_string(),
        user_agent: browser.agent.clone(),
    };
    Ok(browser.session.insert(SIGN_IN, sign_in).await?)
}

pub async fn signed_in_user(session: &Session) -> Result<Option<UserId>> {
    Ok(session.get(SIGN_IN).await?.filter(SignIn::holds).map(|sign_in| sign_in.user))
}

#[derive(Clone)]
pub struct Sessions(Store);

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sessions")
    }
}

fn failed(error: impl ToString) -> Error {
    Error::Backend(error.to_string())
}

/// Without the id, which the store keeps only as a hash.
fn stored(record: &Record) -> StoreResult<(Option<UserId>, String, Timestamp)> {
    let user = record.data.get(SIGN_IN).and_then(|sign_in| sign_in["user"].as_i64()).map(UserId);
    let data = serde_json::to_string(&(&record.data, record.expiry_date)).map_err(failed)?;
    Ok((user, data, Timestamp(record.expiry_date.unix_timestamp() * 1000)))
}

#[async_trait]
impl SessionStore for Sessions {
    async fn create(&self, record: &mut Record) -> StoreResult<()> {
        let (user, data, expires_at) = stored(record)?;
        self.0.db().create_session(&record.id.to_string(), user, data, expires_at).await.map_err(failed)
    }

    async fn save(&self, record: &Record) -> StoreResult<()> {
        let (user, data, expires_at) = stored(record)?;
        self.0.db().save_session(&record.id.to_string(), user, data, expires_at).await.map_err(failed)
    }

    async fn load(&self, id: &Id) -> StoreResult<Option<Record>> {
        let Some(data) = self.0.db().session(&id.to_string()).await.map_err(failed)? else { return Ok(None) };
        let (data, expiry_date) = serde_json::from_str(&data).map_err(failed)?;
        Ok(Some(Record { id: *id, data, expiry_date }))
    }

    async fn delete(&self, id: &Id) -> StoreResult<()> {
        self.0.db().delete_session(&id.to_string()).await.map_err(failed)
    }
}
