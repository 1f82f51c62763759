use axum::extract::State;
use axum::http::StatusCode;
use tracegate_store::Store;

use crate::App;
use crate::error::{AppError, Result};

/// Whether the process is alive.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
pub async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the database answers. 503 if not.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = String)))]
pub async fn ready(State(app): State<App>) -> Result<&'static str> {
    readiness(&app.store).await
}

pub async fn readiness(store: &Store) -> Result<&'static str> {
    match store.db().has_master_key().await {
        Ok(_) => Ok("ok\n"),
        Err(error) => {
            tracing::warn!(%error, "not ready");
            Err(AppError::new(StatusCode::SERVICE_UNAVAILABLE, "The database does not answer."))
        }
    }
}
