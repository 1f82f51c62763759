use axum::Json;
use axum::extract::{Query, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::device_flow::{self, DeviceState};
use crate::actions::forge_tokens::{self, ForgeToken, StoredForgeToken, WhichForge};
use crate::actions::keys::TestPassed;
use crate::auth::Caller;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_forge_tokens, save_forge_token, remove_forge_token))
        .routes(routes!(test_forge_token))
        .routes(routes!(start_device_flow))
        .routes(routes!(poll_device_flow))
}

/// The forges that you have a token for, or are known on.
#[utoipa::path(get, path = "/me/forge-tokens", responses((status = OK, body = Vec<StoredForgeToken>)))]
async fn list_forge_tokens(State(app): State<App>, caller: Caller) -> Result<Json<Vec<StoredForgeToken>>> {
    forge_tokens::list(&app, &caller.user).await.map(Json)
}

/// Sets your token for one forge.
#[utoipa::path(put, path = "/me/forge-tokens", request_body = ForgeToken, responses((status = NO_CONTENT)))]
async fn save_forge_token(State(app): State<App>, caller: Caller, Json(token): Json<ForgeToken>) -> Done {
    forge_tokens::save(&app, &caller, token).await.map(done)
}

/// Removes your token for one forge.
#[utoipa::path(delete, path = "/me/forge-tokens", params(WhichForge), responses((status = NO_CONTENT)))]
async fn remove_forge_token(State(app): State<App>, caller: Caller, Query(which): Query<WhichForge>) -> Done {
    forge_tokens::remove(&app, &caller, &which).await.map(done)
}

/// Asks the forge whose token it is. 422 names what went wrong.
#[utoipa::path(post, path = "/me/forge-tokens/test", params(WhichForge), responses((status = OK, body = TestPassed)))]
async fn test_forge_token(
    State(app): State<App>,
    caller: Caller,
    Query(which): Query<WhichForge>,
) -> Result<Json<TestPassed>> {
    forge_tokens::test(&app, &caller.user, &which).await.map(Json)
}

/// Gets a code to type on GitHub, for a token from its App.
#[utoipa::path(post, path = "/me/forge-tokens/device", params(WhichForge), responses((status = OK, body = DeviceState)))]
async fn start_device_flow(
    State(app): State<App>,
    caller: Caller,
    Query(which): Query<WhichForge>,
) -> Result<Json<DeviceState>> {
    device_flow::start(&app, &caller.user, &which).await.map(Json)
}

/// Sees whether the code was typed, and saves the token if so. Repeat it while it is `waiting`.
#[utoipa::path(post, path = "/me/forge-tokens/device/poll", responses((status = OK, body = DeviceState)))]
async fn poll_device_flow(State(app): State<App>, caller: Caller) -> Result<Json<DeviceState>> {
    device_flow::poll(&app, &caller).await.map(Json)
}
