use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use tracegate_store::Team;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::teams::{self, TeamGrant, TeamRecord, TeamSettings, TeamStanding};
use crate::auth::{Access, Admin, Maintainer};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_teams, create_team))
        .routes(routes!(show_team, save_team, remove_team))
        .routes(routes!(team_roles, set_team_role))
}

/// Every team.
#[utoipa::path(get, path = "/admin/teams", responses((status = OK, body = Vec<Team>)))]
async fn list_teams(State(app): State<App>, _: Admin) -> Result<Json<Vec<Team>>> {
    Ok(Json(app.store.db().teams().await?))
}

/// Makes a team.
#[utoipa::path(post, path = "/admin/teams", request_body = TeamSettings, responses((status = CREATED, body = TeamRecord)))]
async fn create_team(
    State(app): State<App>,
    admin: Admin,
    Json(settings): Json<TeamSettings>,
) -> Result<(StatusCode, Json<TeamRecord>)> {
    let id = teams::save(&app, &admin, None, &settings).await?;
    Ok((StatusCode::CREATED, Json(TeamRecord::load(&mut app.store.db(), id).await?)))
}

/// A team, with its members and roles.
#[utoipa::path(get, path = "/admin/teams/{id}", responses((status = OK, body = TeamRecord)))]
async fn show_team(State(app): State<App>, _: Admin, Path(id): Path<i64>) -> Result<Json<TeamRecord>> {
    TeamRecord::load(&mut app.store.db(), id).await.map(Json)
}

/// Replaces a team's name, groups, members and role everywhere.
#[utoipa::path(put, path = "/admin/teams/{id}", request_body = TeamSettings, responses((status = NO_CONTENT)))]
async fn save_team(
    State(app): State<App>,
    admin: Admin,
    Path(id): Path<i64>,
    Json(settings): Json<TeamSettings>,
) -> Done {
    teams::save(&app, &admin, Some(id), &settings).await.map(drop).map(done)
}

/// Removes a team, and the roles that it gave.
#[utoipa::path(delete, path = "/admin/teams/{id}", responses((status = NO_CONTENT)))]
async fn remove_team(State(app): State<App>, admin: Admin, Path(id): Path<i64>) -> Done {
    teams::remove(&app, &admin, id).await.map(done)
}

/// Every team, with its role here if it has one.
#[utoipa::path(get, path = "/repositories/{repo}/teams", responses((status = OK, body = Vec<TeamStanding>)))]
async fn team_roles(State(app): State<App>, access: Access<Maintainer>) -> Result<Json<Vec<TeamStanding>>> {
    teams::standings(&app, &access).await.map(Json)
}

/// Gives a team a role here, or takes it away.
#[utoipa::path(put, path = "/repositories/{repo}/teams", request_body = TeamGrant, responses((status = NO_CONTENT)))]
async fn set_team_role(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(grant): Json<TeamGrant>,
) -> Done {
    teams::grant(&app, &access, grant).await.map(done)
}
