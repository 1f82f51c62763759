use axum::Json;
use axum::extract::{Query, State};
use tracegate_store::Spender;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::actions::usage::{self, Period, UsageReport};
use crate::auth::{Access, Admin, Caller, Maintainer};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(own_usage))
        .routes(routes!(repository_usage))
        .routes(routes!(all_usage))
}

/// The tokens and cost that your key paid for, as a sponsor's too.
#[utoipa::path(get, path = "/me/usage", params(Period), responses((status = OK, body = UsageReport)))]
async fn own_usage(
    State(app): State<App>,
    caller: Caller,
    Query(period): Query<Period>,
) -> Result<Json<UsageReport>> {
    usage::report(&app, &caller.user, Spender::User(caller.user.id), &period).await.map(Json)
}

/// The tokens and cost of a repository, on every key. For its maintainers.
#[utoipa::path(get, path = "/repositories/{repo}/usage", params(Period), responses((status = OK, body = UsageReport)))]
async fn repository_usage(
    State(app): State<App>,
    access: Access<Maintainer>,
    Query(period): Query<Period>,
) -> Result<Json<UsageReport>> {
    usage::report(&app, access.user(), Spender::Repository(access.repository.id), &period).await.map(Json)
}

/// The tokens and cost of the whole service.
#[utoipa::path(get, path = "/admin/usage", params(Period), responses((status = OK, body = UsageReport)))]
async fn all_usage(
    State(app): State<App>,
    _: Admin,
    caller: Caller,
    Query(period): Query<Period>,
) -> Result<Json<UsageReport>> {
    usage::report(&app, &caller.user, Spender::Everyone, &period).await.map(Json)
}
