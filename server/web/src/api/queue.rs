use axum::Json;
use axum::extract::{Path, State};
use tracegate_domain::JobId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::queue::{self, Queue};
use crate::auth::Admin;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(jobs)).routes(routes!(retry_job)).routes(routes!(dismiss_job))
}

/// The job queue by lane, its workers, and the jobs that fail.
#[utoipa::path(get, path = "/admin/jobs", responses((status = OK, body = Queue)))]
async fn jobs(State(app): State<App>, admin: Admin) -> Result<Json<Queue>> {
    queue::state(&app, &admin).await.map(Json)
}

/// Runs a job that failed now. For a dead review it starts a new run. 409 says why it cannot.
#[utoipa::path(post, path = "/admin/jobs/{id}/retry", responses((status = NO_CONTENT)))]
async fn retry_job(State(app): State<App>, admin: Admin, Path(id): Path<JobId>) -> Done {
    queue::retry(&app, &admin, id).await.map(done)
}

/// Takes a dead job off the list.
#[utoipa::path(delete, path = "/admin/jobs/{id}", responses((status = NO_CONTENT)))]
async fn dismiss_job(State(app): State<App>, admin: Admin, Path(id): Path<JobId>) -> Done {
    queue::dismiss(&app, &admin, id).await.map(done)
}
