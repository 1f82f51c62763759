use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use tracegate_domain::{MemoryId, RepoId};
use tracegate_store::Memory;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::memories::{self, MemoryDecision, NewMemory};
use crate::auth::{Access, Maintainer};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_memories, write_memory))
        .routes(routes!(decide_memory, delete_memory))
}

/// The repository's memories in every state, the newest first. Only accepted ones reach reviews.
#[utoipa::path(get, path = "/repositories/{repo}/memories", responses((status = OK, body = Vec<Memory>)))]
async fn list_memories(State(app): State<App>, access: Access) -> Result<Json<Vec<Memory>>> {
    Ok(Json(app.store.db().memories(access.repository.id).await?))
}

/// Adds a memory, which is accepted at once.
#[utoipa::path(post, path = "/repositories/{repo}/memories", request_body = NewMemory, responses((status = CREATED, body = Memory)))]
async fn write_memory(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(memory): Json<NewMemory>,
) -> Result<(StatusCode, Json<Memory>)> {
    Ok((StatusCode::CREATED, Json(memories::write(&app, &access, &memory).await?)))
}

/// Accepts, edits or rejects a memory.
#[utoipa::path(put, path = "/repositories/{repo}/memories/{id}", request_body = MemoryDecision, responses((status = OK, body = Memory)))]
async fn decide_memory(
    State(app): State<App>,
    access: Access<Maintainer>,
    Path((_, id)): Path<(RepoId, MemoryId)>,
    Json(decision): Json<MemoryDecision>,
) -> Result<Json<Memory>> {
    memories::decide(&app, &access, id, decision).await.map(Json)
}

/// Deletes a memory.
#[utoipa::path(delete, path = "/repositories/{repo}/memories/{id}", responses((status = NO_CONTENT)))]
async fn delete_memory(
    State(app): State<App>,
    access: Access<Maintainer>,
    Path((_, id)): Path<(RepoId, MemoryId)>,
) -> Done {
    memories::delete(&app, &access, id).await.map(done)
}
