//! How long things are kept, and deleting a user.

use tracegate_domain::UserId;
use tracegate_store::{Retention, User};

use crate::App;
use crate::auth::{Admin, Caller};
use crate::error::{AppError, Found, Result};

pub async fn save_retention(app: &App, _: &Admin, retention: &Retention) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.save_retention(retention).await?;
    Ok(tx.commit().await?)
}

pub async fn delete_user(app: &App, _: &Admin, caller: &Caller, id: UserId) -> Result<User> {
    if id == caller.user.id {
        return Err(AppError::conflict("You cannot delete yourself. Another administrator can."));
    }
    let mut tx = app.store.begin().await?;
    let user = tx.user(id).await?.found()?;
    tx.delete_user(&user).await?;
    tx.commit().await?;
    Ok(user)
}
