use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tracegate_domain::Advisory;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::auth::RunAccess;
use crate::error::{AppError, Result};
use crate::view::advisory::advisory_markdown;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(show_advisory)).routes(routes!(markdown_advisory))
}

/// The claims about the touched code, their evidence states, and the advice. 409 if the run has none, or none yet.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/advisory", responses((status = OK, body = Advisory)))]
async fn show_advisory(State(app): State<App>, RunAccess { run, .. }: RunAccess) -> Result<Json<Advisory>> {
    let why = if run.status.is_active() {
        "This run has not ended, so it has no advisory yet."
    } else {
        "This run ended without an advisory."
    };
    app.store.db().report(&run).await?.advisory.map(Json).ok_or_else(|| AppError::conflict(why))
}

/// The advisory as Markdown.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/advisory.md", responses((status = OK, body = String, content_type = "text/markdown")))]
async fn markdown_advisory(app: State<App>, access: RunAccess) -> Result<Response> {
    let Json(advisory) = show_advisory(app, access).await?;
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], advisory_markdown(&advisory))
        .into_response())
}
