use std::time::Duration;

use sea_query::{ExprTrait, Order};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Timestamp, TokenScope, UserId};
use utoipa::ToSchema;

use crate::sql::{after, is, select};
use crate::{By, Db, Deed, Refusal, Result, Tx, User, digest, now, random_token};

/// How exact the time of the last use is: reads should not each cost a write.
pub(crate) const USE_RESOLUTION: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_TOKENS: usize = 100;
const MAX_NAME_CHARACTERS: usize = 100;

word_fields!(TokenScope);

record!(
    "api_tokens",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct ApiToken {
        pub id: i64,
        pub user_id: UserId,
        pub name: String,
        pub scope: TokenScope,
        /// The only repository that it reaches.
        pub repo_id: Option<RepoId>,
        pub created_at: Timestamp,
        pub expires_at: Timestamp,
        pub last_used_at: Option<Timestamp>,
    }
);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewApiToken {
    pub name: String,
    #[serde(default)]
    pub scope: TokenScope,
    /// The only repository that it is to reach.
    pub repository: Option<RepoId>,
    /// From 1 to 366; 90 if absent.
    pub days: Option<u32>,
}

impl NewApiToken {
    pub const USUAL_DAYS: u32 = 90;
    pub const MAX_DAYS: u32 = 366;

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), scope: TokenScope::default(), repository: None, days: None }
    }
}

impl Db {
    /// Expired ones too.
    pub async fn api_tokens(&mut self, user: UserId) -> Result<Vec<ApiToken>> {
        self.all(select::<ApiToken>().and_where(is("user_id", &user)).order_by("id", Order::Desc)).await
    }

    pub async fn revoke_api_token(&mut self, user: UserId, id: i64) -> Result<bool> {
        self.delete("api_tokens", is("id", &id).and(is("user_id", &user))).await
    }

    /// An expired token names nobody, nor does a disabled user's.
    pub async fn user_by_api_token(&mut self, token: &str) -> Result<Option<(User, ApiToken)>> {
        let live = is("token_hash", &digest(token)).and(after("expires_at", &now()));
        let Some(found) = self.find::<ApiToken>(live).await? else { return Ok(None) };
        if found.last_used_at.is_none_or(|used| used < now() - USE_RESOLUTION) {
            self.update("api_tokens", is("id", &found.id), values!["last_used_at" => now()]).await?;
        }
        Ok(self.user(found.user_id).await?.filter(|user| !user.disabled).map(|user| (user, found)))
    }
}

impl Tx {
    /// The token is returned this once; only its hash is kept. It does not outlive the `parent` that asks for it.
    pub async fn create_api_token(
        &mut self,
        (by, parent): (&By, Option<&ApiToken>),
        user: &User,
        new: &NewApiToken,
    ) -> Result<(ApiToken, SecretString)> {
        let (name, days) = (new.name.trim().to_owned(), new.days.unwrap_or(NewApiToken::USUAL_DAYS));
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Refusal::Invalid
                .because(format!("A token's name is one line of 1 to {MAX_NAME_CHARACTERS} characters."));
        } else if !(1..=NewApiToken::MAX_DAYS).contains(&days) {
            return Refusal::Invalid
                .because(format!("A token lasts from 1 to {} days.", NewApiToken::MAX_DAYS));
        } else if self.api_tokens(user.id).await?.len() >= MAX_TOKENS {
            return Refusal::Invalid
                .because(format!("There are {MAX_TOKENS} API tokens already. Revoke one first."));
        }
        if let Some(repo) = new.repository {
            if new.scope == TokenScope::Full {
                return Refusal::Invalid
                    .because("A token with the scope `full` cannot be held to one repository.");
            } else if self.role(repo, user).await?.and(self.repository(repo).await?).is_none() {
                return Refusal::Invalid
                    .because(format!("{} has no role in a repository {repo}.", user.login));
            }
        }
        let (secret, created_at) = (random_token("tg_")?, now());
        let expires_at =
            (created_at + DAY * days).min(parent.map_or(Timestamp(i64::MAX), |it| it.expires_at));
        let (user_id, scope, repo_id) = (user.id, new.scope, new.repository);
        let row = values![
            "user_id" => user_id,
            "name" => name,
            "token_hash" => digest(secret.expose_secret()),
            "scope" => scope,
            "repo_id" => repo_id,
            "created_at" => created_at,
            "expires_at" => expires_at,
        ];
        let id = self.insert("api_tokens", row).await?;
        let detail = format!("{name}, of {}: {scope}, until {}", user.login, expires_at.day());
        self.audit(by, Deed::ApiTokenMade, repo_id, &detail).await?;
        Ok((
            ApiToken { id, user_id, name, scope, repo_id, created_at, expires_at, last_used_at: None },
            secret,
        ))
    }
}
