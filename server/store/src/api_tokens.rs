use std::time::Duration;

use sea_query::{ExprTrait, Order};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tracegate_domain::{Timestamp, UserId};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Result, User, digest, now, random_token};

/// How exact `last_used_at` is: reads should not each cost a write.
const USE_RESOLUTION: Duration = Duration::from_secs(600);

record!(
    "api_tokens",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct ApiToken {
        pub id: i64,
        pub user_id: UserId,
        pub name: String,
        pub created_at: Timestamp,
        pub last_used_at: Option<Timestamp>,
    }
);

impl Db {
    /// The token is returned this once; only its hash is kept.
    pub async fn create_api_token(&mut self, user: UserId, name: String) -> Result<(i64, SecretString)> {
        let token = random_token("tg_")?;
        let token_hash = digest(token.expose_secret());
        let row =
            values!["user_id" => user, "name" => name, "token_hash" => token_hash, "created_at" => now()];
        Ok((self.insert("api_tokens", row).await?, token))
    }

    pub async fn api_tokens(&mut self, user: UserId) -> Result<Vec<ApiToken>> {
        self.all(select::<ApiToken>().and_where(is("user_id", &user)).order_by("id", Order::Desc)).await
    }

    pub async fn revoke_api_token(&mut self, user: UserId, id: i64) -> Result<bool> {
        self.delete("api_tokens", is("id", &id).and(is("user_id", &user))).await
    }

    /// A disabled user's tokens name nobody.
    pub async fn user_by_api_token(&mut self, token: &str) -> Result<Option<User>> {
        let Some(found) = self.find::<ApiToken>(is("token_hash", &digest(token))).await? else {
            return Ok(None);
        };
        if found.last_used_at.is_none_or(|used| used < now() - USE_RESOLUTION) {
            self.update("api_tokens", is("id", &found.id), values!["last_used_at" => now()]).await?;
        }
        Ok(self.user(found.user_id).await?.filter(|user| !user.disabled))
    }
}
