use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Serialize;
use tracegate_domain::{Budget, Publishing, RepoId, ReviewPolicy, Role, Timestamp, UserId};
use tracegate_store::{Installed, Origin, Payer, Repository};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::directory;
use crate::actions::enrol::{self, Enrolled, Enrolment};
use crate::actions::listing::NameQuery;
use crate::actions::repositories::{self, Membership, PayerChange, Rules};
use crate::auth::{Access, Caller, Maintainer, Member};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_repositories, enrol_repository))
        .routes(routes!(show_repository, remove_repository))
        .routes(routes!(save_rules))
        .routes(routes!(choose_payer))
        .routes(routes!(sync))
        .routes(routes!(members, set_member))
        .routes(routes!(remove_member))
}

#[derive(Serialize, ToSchema)]
struct RepositoryInfo {
    id: RepoId,
    name: String,
    origin: Origin,
    /// Yours.
    role: Role,
    payer: Payer,
    /// Whose token reads it, unless a GitHub App does.
    token_owner_id: Option<UserId>,
    installation: Option<Installed>,
    publishing: Publishing,
    follows_roles: bool,
    /// Why the forge's permissions could not be read.
    roles_problem: Option<String>,
    policy: ReviewPolicy,
    budget: Budget,
    synced_at: Option<Timestamp>,
    /// Why the last look at its origin failed.
    problem: Option<String>,
}

impl RepositoryInfo {
    fn new(it: Repository, role: Role) -> Self {
        Self {
            id: it.id,
            name: it.name,
            origin: it.origin,
            role,
            payer: it.payer,
            token_owner_id: it.token_owner_id,
            installation: it.installation,
            publishing: it.publishing,
            follows_roles: it.follows_roles,
            roles_problem: it.roles_problem,
            policy: it.policy,
            budget: it.budget,
            synced_at: it.synced_at,
            problem: it.problem,
        }
    }
}

/// The repositories that you can read, by name. While there are more, the `Link` header names the next page.
#[utoipa::path(get, path = "/repositories", params(NameQuery), responses((status = OK, body = Vec<RepositoryInfo>)))]
async fn list_repositories(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<NameQuery>,
) -> Result<impl IntoResponse> {
    let listing = directory::repositories(&app, &caller, query).await?;
    let link = listing.link_header("/repositories");
    let items = listing.items.into_iter().map(|(repository, role)| RepositoryInfo::new(repository, role));
    Ok((link, Json(items.collect::<Vec<_>>())))
}

/// Enrols a repository, with you as its maintainer.
#[utoipa::path(post, path = "/repositories", request_body = Enrolment, responses((status = CREATED, body = Enrolled)))]
async fn enrol_repository(
    State(app): State<App>,
    caller: Caller,
    Json(enrolment): Json<Enrolment>,
) -> Result<(StatusCode, Json<Enrolled>)> {
    Ok((StatusCode::CREATED, Json(enrol::enrol(&app, &caller, &enrolment).await?)))
}

/// One repository.
#[utoipa::path(get, path = "/repositories/{repo}", responses((status = OK, body = RepositoryInfo)))]
async fn show_repository(access: Access) -> Json<RepositoryInfo> {
    Json(RepositoryInfo::new(access.repository, access.role))
}

/// Deletes all that TraceGate holds of a repository. Nothing changes on the forge.
#[utoipa::path(delete, path = "/repositories/{repo}", responses((status = NO_CONTENT)))]
async fn remove_repository(State(app): State<App>, access: Access<Maintainer>) -> Done {
    repositories::remove(&app, &access).await.map(done)
}

/// Replaces the filters and budgets. A field that is left out takes its default.
#[utoipa::path(put, path = "/repositories/{repo}/rules", request_body = Rules, responses((status = NO_CONTENT)))]
async fn save_rules(State(app): State<App>, access: Access<Maintainer>, Json(rules): Json<Rules>) -> Done {
    repositories::save_rules(&app, &access, rules).await.map(done)
}

/// Chooses whose key pays for automatic reviews.
#[utoipa::path(put, path = "/repositories/{repo}/payer", request_body = PayerChange, responses((status = NO_CONTENT)))]
async fn choose_payer(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(change): Json<PayerChange>,
) -> Done {
    repositories::choose_payer(&app, &access, change).await.map(done)
}

/// Has a worker look at the repository's origin now.
#[utoipa::path(post, path = "/repositories/{repo}/sync", responses((status = NO_CONTENT)))]
async fn sync(State(app): State<App>, access: Access<Member>) -> Done {
    repositories::sync(&app, &access).await.map(done)
}

/// Who has a role of their own. Administrators and the members of teams are not listed for that.
#[utoipa::path(get, path = "/repositories/{repo}/members", responses((status = OK, body = Vec<tracegate_store::Member>)))]
async fn members(State(app): State<App>, access: Access) -> Result<Json<Vec<tracegate_store::Member>>> {
    Ok(Json(app.store.db().members(access.repository.id).await?))
}

/// Adds a member, or changes their role.
#[utoipa::path(put, path = "/repositories/{repo}/members", request_body = Membership, responses((status = NO_CONTENT)))]
async fn set_member(
    State(app): State<App>,
    access: Access<Maintainer>,
    Json(membership): Json<Membership>,
) -> Done {
    repositories::set_member(&app, &access, &membership).await.map(done)
}

/// Removes a member.
#[utoipa::path(delete, path = "/repositories/{repo}/members/{id}", responses((status = NO_CONTENT)))]
async fn remove_member(
    State(app): State<App>,
    access: Access<Maintainer>,
    Path((_, id)): Path<(RepoId, UserId)>,
) -> Done {
    repositories::remove_member(&app, &access, id).await.map(done)
}
