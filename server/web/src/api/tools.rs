use axum::Json;
use axum::extract::{Path, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::tools::{self, Tool, ToolSwitch};
use crate::auth::Admin;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tools)).routes(routes!(switch_tool))
}

/// Every tool that a model can be given, with its switch and its counts.
#[utoipa::path(get, path = "/admin/tools", responses((status = OK, body = Vec<Tool>)))]
async fn list_tools(State(app): State<App>, admin: Admin) -> Result<Json<Vec<Tool>>> {
    tools::list(&app, &admin).await.map(Json)
}

/// Switches a tool on or off, for the reviews and questions that start from now on.
#[utoipa::path(put, path = "/admin/tools/{tool}", request_body = ToolSwitch, responses((status = NO_CONTENT)))]
async fn switch_tool(
    State(app): State<App>,
    admin: Admin,
    Path(name): Path<String>,
    Json(switch): Json<ToolSwitch>,
) -> Done {
    tools::switch(&app, &admin, &name, &switch).await.map(done)
}
