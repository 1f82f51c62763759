//! How long things are kept, and deleting a user.

use tracegate_domain::UserId;
use tracegate_store::{Deed, Retention, User};

use crate::App;
use crate::auth::Admin;
use crate::error::{AppError, Found, Result};

pub async fn save_retention(app: &App, admin: &Admin, retention: &Retention) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.save_retention(retention).await?;
    admin.caller().commit(tx, Deed::SettingsSaved, &super::described("Retention", retention)).await
}

pub async fn delete_user(app: &App, admin: &Admin, id: UserId) -> Result<User> {
    let caller = admin.caller();
    if id == caller.user.id {
        return Err(AppError::conflict("You cannot delete yourself. Another administrator can."));
    }
    let mut tx = app.store.begin().await?;
    let user = tx.user(id).await?.found()?;
    tx.delete_user(&caller.by(), &user).await?;
    tx.commit().await?;
    Ok(user)
}
