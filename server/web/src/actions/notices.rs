use serde::{Deserialize, Serialize};
use tracegate_store::{Notice, User};
use utoipa::ToSchema;

use super::deliveries::Older;
use crate::App;
use crate::error::Result;

pub const PAGE_SIZE: usize = 25;

#[derive(Serialize, ToSchema)]
pub struct OwnNotice {
    #[serde(flatten)]
    pub notice: Notice,
    pub repository: String,
    pub seen: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenThrough {
    pub through: i64,
}

pub async fn list(app: &App, user: &User, older: &Older) -> Result<Vec<OwnNotice>> {
    let mut db = app.store.db();
    let notices = db.notices(user, older.before, PAGE_SIZE as u64).await?;
    let names = db.names_of(user, notices.iter().map(|(notice, _)| &notice.repo_id)).await?;
    let own = |(notice, seen): (Notice, bool)| {
        Some(OwnNotice { repository: names.get(&notice.repo_id)?.clone(), notice, seen })
    };
    Ok(notices.into_iter().filter_map(own).collect())
}
