//! tower-sessions over our own store.

use std::fmt;

use async_trait::async_trait;
use tower_sessions::cookie::SameSite;
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result as StoreResult};
use tower_sessions::{Expiry, Session, SessionManagerLayer, SessionStore};
use tracegate_domain::{Timestamp, UserId};
use tracegate_store::Store;

use crate::App;
use crate::error::Result;

const USER: &str = "user";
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

/// Under a new id, so that one planted before sign-in is worth nothing.
pub async fn sign_in(session: &Session, user: UserId) -> Result<()> {
    session.cycle_id().await?;
    Ok(session.insert(USER, user).await?)
}

pub async fn signed_in_user(session: &Session) -> Result<Option<UserId>> {
    Ok(session.get(USER).await?)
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
    let user = record.data.get(USER).and_then(serde_json::Value::as_i64).map(UserId);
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
