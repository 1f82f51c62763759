use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use tracegate_store::{ApiToken, KnownIdentity, NewApiToken, Slot, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::accounts::{self, PasswordChange};
use crate::actions::api_tokens::{self, CreatedApiToken};
use crate::actions::keys::{self, StoredModel, TestPassed};
use crate::actions::model_settings::ModelSettings;
use crate::actions::sign_ins::{self, OpenSession};
use crate::auth::Caller;
use crate::error::{Found, Result};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(me))
        .routes(routes!(change_password))
        .routes(routes!(own_model, save_own_model, remove_own_model))
        .routes(routes!(test_own_model))
        .routes(routes!(own_api_tokens, create_api_token))
        .routes(routes!(revoke_api_token))
        .routes(routes!(own_sign_ins, end_other_sign_ins))
        .routes(routes!(end_sign_in))
        .routes(routes!(own_identities))
        .routes(routes!(remove_identity))
}

/// Who the caller is.
#[utoipa::path(get, path = "/me", responses((status = OK, body = User)))]
async fn me(caller: Caller) -> Json<User> {
    Json(caller.user)
}

/// Changes your password, and ends all your sessions.
#[utoipa::path(put, path = "/me/password", request_body = PasswordChange, responses((status = NO_CONTENT)))]
async fn change_password(State(app): State<App>, caller: Caller, Json(change): Json<PasswordChange>) -> Done {
    accounts::change_password(&app, &caller, change).await.map(done)
}

/// Your model. 404 if you have none.
#[utoipa::path(get, path = "/me/model", responses((status = OK, body = StoredModel)))]
async fn own_model(State(app): State<App>, caller: Caller) -> Result<Json<StoredModel>> {
    keys::stored_model(&app, &Slot::Model(caller.user.id)).await?.found().map(Json)
}

/// Sets your model and its key.
#[utoipa::path(put, path = "/me/model", request_body = ModelSettings, responses((status = NO_CONTENT)))]
async fn save_own_model(State(app): State<App>, caller: Caller, Json(settings): Json<ModelSettings>) -> Done {
    keys::save_model(&app, &caller, &Slot::Model(caller.user.id), settings).await.map(done)
}

/// Removes your model and its key.
#[utoipa::path(delete, path = "/me/model", responses((status = NO_CONTENT)))]
async fn remove_own_model(State(app): State<App>, caller: Caller) -> Done {
    keys::remove_model(&app, &caller, &Slot::Model(caller.user.id)).await.map(done)
}

/// Makes one small call to your model. 422 names what went wrong.
#[utoipa::path(post, path = "/me/model/test", responses((status = OK, body = TestPassed)))]
async fn test_own_model(State(app): State<App>, caller: Caller) -> Result<Json<TestPassed>> {
    keys::test_model(&app, &Slot::Model(caller.user.id)).await.map(Json)
}

/// Your API tokens.
#[utoipa::path(get, path = "/me/api-tokens", responses((status = OK, body = Vec<ApiToken>)))]
async fn own_api_tokens(State(app): State<App>, caller: Caller) -> Result<Json<Vec<ApiToken>>> {
    Ok(Json(app.store.db().api_tokens(caller.user.id).await?))
}

/// Makes an API token. It expires no later than the one that asks for it.
#[utoipa::path(post, path = "/me/api-tokens", request_body = NewApiToken, responses((status = CREATED, body = CreatedApiToken)))]
async fn create_api_token(
    State(app): State<App>,
    caller: Caller,
    Json(new): Json<NewApiToken>,
) -> Result<(StatusCode, Json<CreatedApiToken>)> {
    Ok((StatusCode::CREATED, Json(api_tokens::create(&app, &caller, &new).await?)))
}

/// Revokes one of your API tokens.
#[utoipa::path(delete, path = "/me/api-tokens/{id}", responses((status = NO_CONTENT)))]
async fn revoke_api_token(State(app): State<App>, caller: Caller, Path(id): Path<i64>) -> Done {
    api_tokens::revoke(&app, &caller, id).await.map(done)
}

/// The browsers in which you are signed in.
#[utoipa::path(get, path = "/me/sign-ins", responses((status = OK, body = Vec<OpenSession>)))]
async fn own_sign_ins(State(app): State<App>, caller: Caller) -> Result<Json<Vec<OpenSession>>> {
    sign_ins::list(&app, &caller).await.map(Json)
}

/// Signs you out of every browser but the one that asks.
#[utoipa::path(delete, path = "/me/sign-ins", responses((status = NO_CONTENT)))]
async fn end_other_sign_ins(State(app): State<App>, caller: Caller) -> Done {
    sign_ins::end(&app, &caller, None).await.map(done)
}

/// Signs you out of one.
#[utoipa::path(delete, path = "/me/sign-ins/{id}", responses((status = NO_CONTENT)))]
async fn end_sign_in(State(app): State<App>, caller: Caller, Path(id): Path<i64>) -> Done {
    sign_ins::end(&app, &caller, Some(id)).await.map(done)
}

/// Your accounts at sign-on providers, with the groups that they last named.
#[utoipa::path(get, path = "/me/identities", responses((status = OK, body = Vec<KnownIdentity>)))]
async fn own_identities(State(app): State<App>, caller: Caller) -> Result<Json<Vec<KnownIdentity>>> {
    Ok(Json(app.store.db().identities_of(caller.user.id).await?))
}

/// Disconnects one, unless it is your only way to sign in.
#[utoipa::path(delete, path = "/me/identities/{id}", responses((status = NO_CONTENT)))]
async fn remove_identity(State(app): State<App>, caller: Caller, Path(id): Path<i64>) -> Done {
    sign_ins::remove_identity(&app, &caller, id).await.map(done)
}
