//! Sign-in sessions, by the hash of their id: a copy of the database signs nobody in.

use sea_query::{ExprTrait, Order};
use tracegate_domain::{Timestamp, UserId};

use crate::api_tokens::USE_RESOLUTION;
use crate::sql::{after, is, select};
use crate::{Db, Result, digest, now};

record!(
    "sessions",
    pub struct StoredSession {
        pub id_hash: String,
        pub data: String,
        pub seen_at: Timestamp,
    }
);

impl Db {
    pub async fn create_session(
        &mut self,
        id: &str,
        user: Option<UserId>,
        data: String,
        expires_at: Timestamp,
    ) -> Result<()> {
        let session = values!["id_hash" => digest(id), "seen_at" => now(), "user_id" => user, "data" => data, "expires_at" => expires_at];
        self.insert_missing("sessions", &["id_hash"], vec![session]).await
    }

    /// Only updates, so that a late request cannot undo a sign-out.
    pub async fn save_session(
        &mut self,
        id: &str,
        user: Option<UserId>,
        data: String,
        expires_at: Timestamp,
    ) -> Result<()> {
        let session = values!["user_id" => user, "data" => data, "expires_at" => expires_at];
        self.update("sessions", is("id_hash", &digest(id)), session).await.map(drop)
    }

    pub async fn session(&mut self, id: &str) -> Result<Option<String>> {
        let live = is("id_hash", &digest(id)).and(after("expires_at", &now()));
        let Some(found) = self.find::<StoredSession>(live.clone()).await? else { return Ok(None) };
        if found.seen_at < now() - USE_RESOLUTION {
            self.update("sessions", live, values!["seen_at" => now()]).await?;
        }
        Ok(Some(found.data))
    }

    /// The last used first.
    pub async fn sessions_of(&mut self, user: UserId) -> Result<Vec<StoredSession>> {
        let live = is("user_id", &user).and(after("expires_at", &now()));
        self.all(select::<StoredSession>().and_where(live).order_by("seen_at", Order::Desc)).await
    }

    pub async fn end_session(&mut self, user: UserId, id_hash: &str) -> Result<bool> {
        self.delete("sessions", is("user_id", &user).and(is("id_hash", &id_hash.to_owned()))).await
    }

    pub async fn delete_session(&mut self, id: &str) -> Result<()> {
        self.delete("sessions", is("id_hash", &digest(id))).await.map(drop)
    }
}
