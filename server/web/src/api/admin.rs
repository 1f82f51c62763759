use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use tracegate_domain::UserId;
use tracegate_store::{Invitation, Settings, Slot, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::admin::{self, OneTimeLink, OpenInvitation, UserStanding};
use crate::actions::keys::{self, StoredModel, TestPassed};
use crate::actions::listing::NameQuery;
use crate::actions::model_settings::ModelSettings;
use crate::auth::Admin;
use crate::error::{Found, Result};

type Created = Result<(StatusCode, Json<OneTimeLink>)>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(users))
        .routes(routes!(set_standing))
        .routes(routes!(reset_password))
        .routes(routes!(invitations, invite))
        .routes(routes!(revoke_invitation))
        .routes(routes!(settings, save_settings))
        .routes(routes!(shared_model, save_shared_model, remove_shared_model))
        .routes(routes!(test_shared_model))
}

/// Everyone with an account, by login. While there are more, the `Link` header names the next page.
#[utoipa::path(get, path = "/admin/users", params(NameQuery), responses((status = OK, body = Vec<User>)))]
async fn users(
    State(app): State<App>,
    admin: Admin,
    Query(query): Query<NameQuery>,
) -> Result<impl IntoResponse> {
    let listing = admin::users(&app, &admin, query).await?;
    Ok((listing.link_header("/admin/users"), Json(listing.items)))
}

/// Makes a user an administrator or not, disabled or not.
#[utoipa::path(put, path = "/admin/users/{id}", request_body = UserStanding, responses((status = NO_CONTENT)))]
async fn set_standing(
    State(app): State<App>,
    admin: Admin,
    Path(id): Path<UserId>,
    Json(standing): Json<UserStanding>,
) -> Done {
    admin::set_standing(&app, &admin, id, standing).await.map(done)
}

/// Makes a link with which the user sets a new password, within a day.
#[utoipa::path(post, path = "/admin/users/{id}/reset", responses((status = CREATED, body = OneTimeLink)))]
async fn reset_password(State(app): State<App>, admin: Admin, Path(id): Path<UserId>) -> Created {
    Ok((StatusCode::CREATED, Json(admin::reset_link(&app, &admin, id).await?)))
}

/// The invitations that can still be used.
#[utoipa::path(get, path = "/admin/invitations", responses((status = OK, body = Vec<OpenInvitation>)))]
async fn invitations(State(app): State<App>, admin: Admin) -> Result<Json<Vec<OpenInvitation>>> {
    admin::open_invitations(&app, &admin).await.map(Json)
}

/// Makes a link with which one person joins, within a week.
#[utoipa::path(post, path = "/admin/invitations", request_body = Invitation, responses((status = CREATED, body = OneTimeLink)))]
async fn invite(State(app): State<App>, admin: Admin, Json(invitation): Json<Invitation>) -> Created {
    Ok((StatusCode::CREATED, Json(admin::invite(&app, &admin, invitation).await?)))
}

/// Revokes an invitation.
#[utoipa::path(delete, path = "/admin/invitations/{id}", responses((status = NO_CONTENT)))]
async fn revoke_invitation(State(app): State<App>, admin: Admin, Path(id): Path<i64>) -> Done {
    admin::revoke_invitation(&app, &admin, id).await.map(done)
}

/// Where the service may connect, and the shared key's budget.
#[utoipa::path(get, path = "/admin/settings", responses((status = OK, body = Settings)))]
async fn settings(State(app): State<App>, _: Admin) -> Result<Json<Settings>> {
    Ok(Json(app.store.db().settings().await?))
}

/// Replaces those settings.
#[utoipa::path(put, path = "/admin/settings", request_body = Settings, responses((status = NO_CONTENT)))]
async fn save_settings(State(app): State<App>, admin: Admin, Json(settings): Json<Settings>) -> Done {
    admin::save_settings(&app, &admin, &settings).await.map(done)
}

/// The model that any repository may choose for its automatic reviews. 404 if there is none.
#[utoipa::path(get, path = "/admin/model", responses((status = OK, body = StoredModel)))]
async fn shared_model(State(app): State<App>, _: Admin) -> Result<Json<StoredModel>> {
    keys::stored_model(&app, &Slot::SharedModel).await?.found().map(Json)
}

/// Sets the shared model and its key.
#[utoipa::path(put, path = "/admin/model", request_body = ModelSettings, responses((status = NO_CONTENT)))]
async fn save_shared_model(
    State(app): State<App>,
    admin: Admin,
    Json(settings): Json<ModelSettings>,
) -> Done {
    keys::save_model(&app, admin.caller(), &Slot::SharedModel, settings).await.map(done)
}

/// Removes the shared model. The reviews that it pays for wait.
#[utoipa::path(delete, path = "/admin/model", responses((status = NO_CONTENT)))]
async fn remove_shared_model(State(app): State<App>, admin: Admin) -> Done {
    keys::remove_model(&app, admin.caller(), &Slot::SharedModel).await.map(done)
}

/// Makes one small call to the shared model. 422 names what went wrong.
#[utoipa::path(post, path = "/admin/model/test", responses((status = OK, body = TestPassed)))]
async fn test_shared_model(State(app): State<App>, _: Admin) -> Result<Json<TestPassed>> {
    keys::test_model(&app, &Slot::SharedModel).await.map(Json)
}
