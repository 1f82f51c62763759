use axum::Json;
use axum::extract::{Path, State};
use axum_extra::extract::Form;
use tracegate_domain::RepoId;
use tracegate_maps::{Map, MapQuery};
use tracegate_store::Layout;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::code::{Opened, Revision};
use crate::actions::layouts::{self, NewLayout};
use crate::auth::Access;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(repository_map))
        .routes(routes!(list_layouts, save_layout))
        .routes(routes!(delete_layout))
}

/// A page of the Repository Map.
#[utoipa::path(get, path = "/repositories/{repo}/map", params(Revision, MapQuery), responses((status = OK, body = Map)))]
async fn repository_map(opened: Opened, Form(query): Form<MapQuery>) -> Result<Json<Map>> {
    opened.map(query).await.map(Json)
}

/// Your saved views of the Repository Map.
#[utoipa::path(get, path = "/repositories/{repo}/layouts", responses((status = OK, body = Vec<Layout>)))]
async fn list_layouts(State(app): State<App>, access: Access) -> Result<Json<Vec<Layout>>> {
    Ok(Json(app.store.db().layouts(access.user().id, access.repository.id).await?))
}

/// Saves a view, in place of yours of that name if there is one.
#[utoipa::path(post, path = "/repositories/{repo}/layouts", request_body = NewLayout, responses((status = OK, body = Layout)))]
async fn save_layout(
    State(app): State<App>,
    access: Access,
    Json(layout): Json<NewLayout>,
) -> Result<Json<Layout>> {
    layouts::save(&app, &access, layout).await.map(Json)
}

/// Deletes one of your views.
#[utoipa::path(delete, path = "/repositories/{repo}/layouts/{id}", responses((status = NO_CONTENT)))]
async fn delete_layout(State(app): State<App>, access: Access, Path((_, id)): Path<(RepoId, i64)>) -> Done {
    layouts::delete(&app, &access, id).await.map(done)
}
