use axum::Json;
use axum::extract::{Path, State};
use tracegate_domain::UserId;
use tracegate_store::Retention;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::data;
use crate::auth::Admin;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(retention, save_retention)).routes(routes!(delete_user))
}

/// How long things are kept.
#[utoipa::path(get, path = "/admin/retention", responses((status = OK, body = Retention)))]
async fn retention(State(app): State<App>, _: Admin) -> Result<Json<Retention>> {
    Ok(Json(app.store.db().retention().await?))
}

/// Replaces those periods. What is older is deleted at once.
#[utoipa::path(put, path = "/admin/retention", request_body = Retention, responses((status = NO_CONTENT)))]
async fn save_retention(State(app): State<App>, admin: Admin, Json(retention): Json<Retention>) -> Done {
    data::save_retention(&app, &admin, &retention).await.map(done)
}

/// Deletes a user with their keys, tokens and transcripts. What they decided stays on the record.
#[utoipa::path(delete, path = "/admin/users/{id}", responses((status = NO_CONTENT)))]
async fn delete_user(State(app): State<App>, admin: Admin, Path(id): Path<UserId>) -> Done {
    data::delete_user(&app, &admin, id).await.map(drop).map(done)
}
