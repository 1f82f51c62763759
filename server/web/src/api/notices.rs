use axum::Json;
use axum::extract::{Query, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::deliveries::Older;
use crate::actions::notices::{self, OwnNotice, SeenThrough};
use crate::auth::Caller;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(own_notices)).routes(routes!(see_notices))
}

/// Up to 100 of your notices, the newest first.
#[utoipa::path(get, path = "/me/notices", params(Older), responses((status = OK, body = Vec<OwnNotice>)))]
async fn own_notices(
    State(app): State<App>,
    caller: Caller,
    Query(older): Query<Older>,
) -> Result<Json<Vec<OwnNotice>>> {
    notices::list(&app, &caller.user, &older).await.map(Json)
}

/// Marks your notices as seen, up to one id.
#[utoipa::path(post, path = "/me/notices/seen", request_body = SeenThrough, responses((status = NO_CONTENT)))]
async fn see_notices(State(app): State<App>, caller: Caller, Json(seen): Json<SeenThrough>) -> Done {
    Ok(done(app.store.db().see_notices(caller.user.id, seen.through).await?))
}
