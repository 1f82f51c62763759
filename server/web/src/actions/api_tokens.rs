//! A person's API tokens.

use secrecy::ExposeSecret;
use serde::Serialize;
use tracegate_store::{ApiToken, Deed, NewApiToken};
use utoipa::ToSchema;

use crate::App;
use crate::auth::Caller;
use crate::error::{Found, Result};

#[derive(Serialize, ToSchema)]
pub struct CreatedApiToken {
    #[serde(flatten)]
    pub stored: ApiToken,
    /// Shown this once.
    pub token: String,
}

pub async fn create(app: &App, caller: &Caller, new: &NewApiToken) -> Result<CreatedApiToken> {
    let mut tx = app.store.begin().await?;
    let (stored, token) =
        tx.create_api_token((&caller.by(), caller.token.as_ref()), &caller.user, new).await?;
    tx.commit().await?;
    Ok(CreatedApiToken { stored, token: token.expose_secret().to_owned() })
}

pub async fn revoke(app: &App, caller: &Caller, id: i64) -> Result<()> {
    let mut tx = app.store.begin().await?;
    let token = tx.api_tokens(caller.user.id).await?.into_iter().find(|token| token.id == id).found()?;
    tx.revoke_api_token(caller.user.id, id).await?;
    caller.commit(tx, Deed::ApiTokenRevoked, &token.name).await
}
