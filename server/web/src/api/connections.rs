use axum::Json;
use axum::extract::{Path, Query, State};
use tracegate_domain::{Publishing, RepoId};
use tracegate_store::{Delivery, NoticeHook};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::connections::{self, NewNoticeHook, RoleSource, Webhook};
use crate::actions::deliveries::{self, Older};
use crate::auth::{Access, Maintainer};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(lend_token))
        .routes(routes!(renew_webhook))
        .routes(routes!(list_deliveries))
        .routes(routes!(replay_delivery))
        .routes(routes!(set_publishing))
        .routes(routes!(set_role_source))
        .routes(routes!(notice_hook, save_notice_hook, remove_notice_hook))
}

/// Has the repository read with your token.
#[utoipa::path(put, path = "/repositories/{repo}/token", responses((status = NO_CONTENT)))]
async fn lend_token(State(app): State<App>, access: Access<Maintainer>) -> Done {
    connections::lend_token(&app, &access).await.map(done)
}

/// Makes a new webhook secret, and the webhook on the forge if your token may.
#[utoipa::path(post, path = "/repositories/{repo}/webhook", responses((status = OK, body = Webhook)))]
async fn renew_webhook(State(app): State<App>, access: Access<Maintainer>) -> Result<Json<Webhook>> {
    connections::renew_webhook(&app, &access.caller, &access.repository).await.map(Json)
}

/// Up to 200 webhook deliveries, the newest first, each with its outcome.
#[utoipa::path(get, path = "/repositories/{repo}/deliveries", params(Older), responses((status = OK, body = Vec<Delivery>)))]
async fn list_deliveries(
    State(app): State<App>,
    access: Access<Maintainer>,
    Query(older): Query<Older>,
) -> Result<Json<Vec<Delivery>>> {
    deliveries::list(&app, Some(access.repository.id), &older).await.map(Json)
}

/// Acts on a stored delivery again.
#[utoipa::path(post, path = "/repositories/{repo}/deliveries/{id}/replay", responses((status = NO_CONTENT)))]
async fn replay_delivery(
    State(app): State<App>,
    access: Access<Maintainer>,
    Path((repo, id)): Path<(RepoId, i64)>,
) -> Done {
    deliveries::replay(&app, access.user(), Some(repo), id).await.map(done)
}

/// Chooses what TraceGate writes on the forge. What is left out takes its default.
#[utoipa::path(put, path = "/repositories/{repo}/publishing", request_body = Publishing, responses((status = NO_CONTENT)))]
async fn set_publishing(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(wanted): Json<Publishing>,
) -> Done {
    connections::set_publishing(&app, &access, wanted).await.map(done)
}

/// Chooses whether the members follow the forge's permissions.
#[utoipa::path(put, path = "/repositories/{repo}/roles", request_body = RoleSource, responses((status = NO_CONTENT)))]
async fn set_role_source(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(source): Json<RoleSource>,
) -> Done {
    connections::set_role_source(&app, &access, source).await.map(done)
}

/// The outgoing webhook, without its address, or null.
#[utoipa::path(get, path = "/repositories/{repo}/notice-hook", responses((status = OK, body = Option<NoticeHook>)))]
async fn notice_hook(State(app): State<App>, access: Access<Maintainer>) -> Result<Json<Option<NoticeHook>>> {
    Ok(Json(app.store.db().notice_hook(access.repository.id).await?))
}

/// Sets the outgoing webhook. A new address gets a first notice at once.
#[utoipa::path(put, path = "/repositories/{repo}/notice-hook", request_body = NewNoticeHook, responses((status = NO_CONTENT)))]
async fn save_notice_hook(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(hook): Json<NewNoticeHook>,
) -> Done {
    connections::save_notice_hook(&app, &access, hook).await.map(done)
}

/// Removes the outgoing webhook.
#[utoipa::path(delete, path = "/repositories/{repo}/notice-hook", responses((status = NO_CONTENT)))]
async fn remove_notice_hook(State(app): State<App>, access: Access<Maintainer>) -> Done {
    connections::remove_notice_hook(&app, &access).await.map(done)
}
