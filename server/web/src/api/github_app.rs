use axum::Json;
use axum::extract::{Path, Query, State};
use tracegate_store::{Delivery, GitHubApp};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::deliveries::{self, Older};
use crate::actions::github_app::{self, AppSettings};
use crate::auth::{Admin, Caller};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(github_apps))
        .routes(routes!(configure_github_app, remove_github_app))
        .routes(routes!(other_deliveries))
        .routes(routes!(replay_other_delivery))
}

/// The GitHub Apps, with their installations. One is made in the browser.
#[utoipa::path(get, path = "/admin/github-apps", responses((status = OK, body = Vec<GitHubApp>)))]
async fn github_apps(State(app): State<App>, _: Admin) -> Result<Json<Vec<GitHubApp>>> {
    Ok(Json(app.store.db().github_apps().await?))
}

/// Chooses whose installations are followed, and who pays for the repositories that they bring.
#[utoipa::path(put, path = "/admin/github-apps/{id}", request_body = AppSettings, responses((status = NO_CONTENT)))]
async fn configure_github_app(
    State(app): State<App>,
    admin: Admin,
    Path(id): Path<i64>,
    Json(settings): Json<AppSettings>,
) -> Done {
    github_app::configure(&app, &admin, id, settings).await.map(done)
}

/// Forgets an App and its keys. Its repositories stay, and nothing changes on GitHub.
#[utoipa::path(delete, path = "/admin/github-apps/{id}", responses((status = NO_CONTENT)))]
async fn remove_github_app(State(app): State<App>, admin: Admin, Path(id): Path<i64>) -> Done {
    github_app::remove(&app, &admin, id).await.map(done)
}

/// Up to 200 deliveries to an App that are about no enrolled repository, the newest first.
#[utoipa::path(get, path = "/admin/deliveries", params(Older), responses((status = OK, body = Vec<Delivery>)))]
async fn other_deliveries(
    State(app): State<App>,
    _: Admin,
    Query(older): Query<Older>,
) -> Result<Json<Vec<Delivery>>> {
    deliveries::list(&app, None, &older).await.map(Json)
}

/// Acts on one of those again.
#[utoipa::path(post, path = "/admin/deliveries/{id}/replay", responses((status = NO_CONTENT)))]
async fn replay_other_delivery(
    State(app): State<App>,
    _: Admin,
    caller: Caller,
    Path(id): Path<i64>,
) -> Done {
    deliveries::replay(&app, &caller.user, None, id).await.map(done)
}
