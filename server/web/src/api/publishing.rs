use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Done;
use crate::App;
use crate::actions::publishing::{self, Preview, PublishState, Seen};
use crate::auth::{FixAccess, Member, PullAccess};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(publication, publish))
        .routes(routes!(retry_publishing))
        .routes(routes!(preview_suggestion, suggest))
}

/// What is on the forge, what would be published now, and the commands that people wrote.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}/publication", responses((status = OK, body = PublishState)))]
async fn publication(State(app): State<App>, target: PullAccess) -> Result<Json<PublishState>> {
    publishing::state(&app, &target.access.repository, &target.pull).await.map(Json)
}

/// Publishes the preview that has this digest. 409 if it has changed since.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/publication", request_body = Seen, responses((status = ACCEPTED)))]
async fn publish(State(app): State<App>, target: PullAccess<Member>, Json(seen): Json<Seen>) -> Done {
    publishing::publish(&app, &target, seen).await.map(|()| StatusCode::ACCEPTED)
}

/// Tries again what failed, from stored results.
#[utoipa::path(post, path = "/repositories/{repo}/pulls/{pull}/publication/retry", responses((status = ACCEPTED)))]
async fn retry_publishing(State(app): State<App>, target: PullAccess<Member>) -> Done {
    publishing::retry(&app, &target).await.map(|()| StatusCode::ACCEPTED)
}

/// A resolved fix as a suggestion. 409 says why it cannot be one.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}/suggestion", responses((status = OK, body = Preview)))]
async fn preview_suggestion(State(app): State<App>, target: FixAccess) -> Result<Json<Preview>> {
    Ok(Json(publishing::suggestion(&app, &target.access.repository, &target.fix).await?.1))
}

/// Publishes the suggestion that has this digest.
#[utoipa::path(post, path = "/repositories/{repo}/fixes/{fix}/suggestion", request_body = Seen, responses((status = ACCEPTED)))]
async fn suggest(State(app): State<App>, target: FixAccess<Member>, Json(seen): Json<Seen>) -> Done {
    publishing::suggest(&app, &target, seen).await.map(|()| StatusCode::ACCEPTED)
}
