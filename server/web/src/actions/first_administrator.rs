use std::net::Ipv4Addr;

use secrecy::{ExposeSecret, SecretString};
use tracegate_store::Grants;

use super::accounts::{open_link, use_link};
use crate::App;
use crate::auth::password;
use crate::error::{AppError, Result};

/// Does what the first link would, so that the same rules hold. Once anyone has an account, it does nothing.
pub async fn make_first_administrator(app: &App, login: &str, password: SecretString) -> Result<(), String> {
    let is_done = async || app.store.db().user_count().await.is_ok_and(|count| count > 0);
    if is_done().await {
        return Ok(());
    }
    let made = async {
        let token = app.store.db().create_link(Grants::FirstAdministrator).await?;
        let (link, hash) = (open_link(app, token.expose_secret()).await?, password::hash(password).await?);
        let mut tx = app.store.begin().await?;
        use_link(&mut tx, &link, (login, hash), ("settings", Ipv4Addr::LOCALHOST.into())).await?;
        Ok::<_, AppError>(tx.commit().await?)
    };
    match made.await {
        // Another server may have been first.
        Err(error) if !is_done().await => Err(error.message),
        _ => Ok(()),
    }
}
