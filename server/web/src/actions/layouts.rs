//! Saved views of the Repository Map. They are a person's own, so a viewer may keep them too.

use serde::Deserialize;
use tracegate_store::{Layout, Positions};
use utoipa::ToSchema;

use super::one_line;
use crate::App;
use crate::auth::Access;
use crate::error::{AppError, Found, Result};

const MAX_NAME_CHARACTERS: usize = 80;
/// For one person in one repository.
const MAX_LAYOUTS: usize = 50;
const MAX_QUERY_BYTES: usize = 32 << 10;
/// Where a reader stands, and no part of a layout: one holds for whichever commit is shown.
const PASSING: &[&str] = &["commit", "layout", "find"];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLayout {
    pub name: String,
    /// The query string of a request for the map.
    #[serde(default)]
    pub query: String,
    #[serde(default)]
    pub positions: Positions,
}

pub async fn save(app: &App, access: &Access, layout: NewLayout) -> Result<Layout> {
    let name = one_line("The layout's name", &layout.name, MAX_NAME_CHARACTERS)?;
    let parameters = url::form_urlencoded::parse(layout.query.trim_start_matches('?').as_bytes());
    let lasting = parameters.filter(|(name, _)| !PASSING.contains(&&**name));
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(lasting).finish();
    if query.len() > MAX_QUERY_BYTES {
        return Err(AppError::invalid("Too much is expanded for a layout. Collapse some of it."));
    }
    let (mut db, user, repo) = (app.store.db(), access.user().id, access.repository.id);
    if db.layouts(user, repo).await?.iter().filter(|other| other.name != name).count() >= MAX_LAYOUTS {
        return Err(AppError::conflict(format!("You have {MAX_LAYOUTS} layouts here. Delete one first.")));
    }
    db.save_layout(user, repo, name, query, layout.positions).await?.found()
}

pub async fn delete(app: &App, access: &Access, id: i64) -> Result<()> {
    app.store.db().delete_layout(access.user().id, access.repository.id, id).await?.found()
}
