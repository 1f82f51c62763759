//! Webhook deliveries: those of a repository for its maintainers, and the rest for administrators.

use serde::Deserialize;
use tracegate_domain::RepoId;
use tracegate_store::{Delivery, User};

use crate::App;
use crate::error::{Found, Result};

pub const PAGE_SIZE: usize = 200;

#[derive(Default, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Older {
    /// Only those with a lower id.
    pub before: Option<i64>,
}

pub async fn list(app: &App, repo: Option<RepoId>, older: &Older) -> Result<Vec<Delivery>> {
    Ok(app.store.db().deliveries(repo, older.before, PAGE_SIZE as u64).await?)
}

/// A delivery is only a hint, so acting on one again does nothing twice.
pub async fn replay(app: &App, user: &User, repo: Option<RepoId>, id: i64) -> Result<()> {
    app.store.db().delivery(id).await?.filter(|(delivery, _)| delivery.repo_id == repo).found()?;
    let mut tx = app.store.begin().await?;
    tx.replay_delivery(id, format!("{} replayed it.", user.login)).await?;
    Ok(tx.commit().await?)
}
