//! The requests that carried an `Idempotency-Key`, so that a repeat does nothing again.

use std::time::Duration;

use sea_query::ExprTrait;
use tracegate_domain::{FixId, Timestamp, UserId};

use crate::sql::{is, not_after};
use crate::{Db, Result, digest, now};

const TABLE: &str = "fix_requests";
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

record!(
    "fix_requests",
    pub struct KnownRequest {
        pub request_hash: String,
        pub fix_id: FixId,
    }
);

fn expired() -> sea_query::Expr {
    let oldest: Timestamp = now() - LIFETIME;
    not_after("at", &oldest)
}

impl Db {
    pub async fn known_request(&mut self, user: UserId, key: &str) -> Result<Option<KnownRequest>> {
        self.find(is("user_id", &user).and(is("key_hash", &digest(key))).and(expired().not())).await
    }

    pub async fn note_request(&mut self, user: UserId, key: &str, request: KnownRequest) -> Result<()> {
        let row = values![
            "user_id" => user,
            "key_hash" => digest(key),
            "request_hash" => request.request_hash,
            "fix_id" => request.fix_id,
            "at" => now(),
        ];
        self.upsert(TABLE, &["user_id", "key_hash"], row).await
    }

    pub(crate) async fn sweep_requests(&mut self) -> Result<()> {
        self.delete(TABLE, expired()).await.map(drop)
    }
}
