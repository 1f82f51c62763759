use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use tracegate_store::{ApiToken, Slot, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::accounts::{self, CreatedApiToken, NewApiToken, PasswordChange};
use crate::actions::keys::{self, StoredModel, TestPassed};
use crate::actions::model_settings::ModelSettings;
use crate::auth::{Caller, ClientAddress};
use crate::error::{Found, Result};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(me))
        .routes(routes!(change_password))
        .routes(routes!(own_model, save_own_model, remove_own_model))
        .routes(routes!(test_own_model))
        .routes(routes!(api_tokens, create_api_token))
        .routes(routes!(revoke_api_token))
}

/// Who the caller is.
#[utoipa::path(get, path = "/me", responses((status = OK, body = User)))]
async fn me(caller: Caller) -> Json<User> {
    Json(caller.user)
}

/// Changes your password, and ends all your sessions.
#[utoipa::path(put, path = "/me/password", request_body = PasswordChange, responses((status = NO_CONTENT)))]
async fn change_password(
    State(app): State<App>,
    caller: Caller,
    from: ClientAddress,
    Json(change): Json<PasswordChange>,
) -> Done {
    accounts::change_password(&app, &caller.user, change, from).await.map(done)
}

/// Your model. 404 if you have none.
#[utoipa::path(get, path = "/me/model", responses((status = OK, body = StoredModel)))]
async fn own_model(State(app): State<App>, caller: Caller) -> Result<Json<StoredModel>> {
    keys::stored_model(&app, &Slot::Model(caller.user.id)).await?.found().map(Json)
}

/// Sets your model and its key.
#[utoipa::path(put, path = "/me/model", request_body = ModelSettings, responses((status = NO_CONTENT)))]
async fn save_own_model(State(app): State<App>, caller: Caller, Json(settings): Json<ModelSettings>) -> Done {
    keys::save_model(&app, &caller.user, &Slot::Model(caller.user.id), settings).await.map(done)
}

/// Removes your model and its key.
#[utoipa::path(delete, path = "/me/model", responses((status = NO_CONTENT)))]
async fn remove_own_model(State(app): State<App>, caller: Caller) -> Done {
    app.store.db().delete_credential(&Slot::Model(caller.user.id)).await?.found().map(done)
}

/// Makes one small call to your model. 422 names what went wrong.
#[utoipa::path(post, path = "/me/model/test", responses((status = OK, body = TestPassed)))]
async fn test_own_model(State(app): State<App>, caller: Caller) -> Result<Json<TestPassed>> {
    keys::test_model(&app, &Slot::Model(caller.user.id)).await.map(Json)
}

/// Your API tokens.
#[utoipa::path(get, path = "/me/api-tokens", responses((status = OK, body = Vec<ApiToken>)))]
async fn api_tokens(State(app): State<App>, caller: Caller) -> Result<Json<Vec<ApiToken>>> {
    Ok(Json(app.store.db().api_tokens(caller.user.id).await?))
}

/// Makes an API token.
#[utoipa::path(post, path = "/me/api-tokens", request_body = NewApiToken, responses((status = CREATED, body = CreatedApiToken)))]
async fn create_api_token(
    State(app): State<App>,
    caller: Caller,
    Json(new): Json<NewApiToken>,
) -> Result<(StatusCode, Json<CreatedApiToken>)> {
    Ok((StatusCode::CREATED, Json(accounts::create_api_token(&app, &caller.user, new).await?)))
}

/// Revokes one of your API tokens.
#[utoipa::path(delete, path = "/me/api-tokens/{id}", responses((status = NO_CONTENT)))]
async fn revoke_api_token(State(app): State<App>, caller: Caller, Path(id): Path<i64>) -> Done {
    app.store.db().revoke_api_token(caller.user.id, id).await?.found().map(done)
}
