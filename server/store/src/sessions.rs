//! Sign-in sessions, by the hash of their id: a copy of the database signs nobody in.

use sea_query::ExprTrait;
use tracegate_domain::{Timestamp, UserId};

use crate::sql::{after, is};
use crate::{Db, Result, digest, now};

impl Db {
    pub async fn create_session(
        &mut self,
        id: &str,
        user: Option<UserId>,
        data: String,
        expires_at: Timestamp,
    ) -> Result<()> {
        let session =
            values!["id_hash" => digest(id), "user_id" => user, "data" => data, "expires_at" => expires_at];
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
        Ok(self.column("sessions", "data", live).await?.pop())
    }

    pub async fn delete_session(&mut self, id: &str) -> Result<()> {
        self.delete("sessions", is("id_hash", &digest(id))).await.map(drop)
    }
}
