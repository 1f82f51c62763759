//! `/api/v1`. One declaration gives each route and its part of the OpenAPI description.

mod account;
mod admin;
mod advisory;
mod audit;
mod changes;
mod code;
mod connections;
mod data;
mod description;
mod evaluations;
mod findings;
mod fixes;
mod forge_tokens;
mod gate;
mod github_app;
mod memories;
mod notices;
mod publishing;
mod pulls;
mod queue;
mod repositories;
mod repository_map;
mod runs;
mod sessions;
mod teams;
mod tools;
mod usage;

use std::sync::OnceLock;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use pulls::{InboxQuery, PullPage, StateFilter};

use crate::routes::Route;
use crate::{App, health, monitoring, webhooks};

/// What an operation answers when it has nothing to say.
type Done = crate::error::Result<StatusCode>;

fn done((): ()) -> StatusCode {
    StatusCode::NO_CONTENT
}

fn operations() -> OpenApiRouter<App> {
    let versioned = [
        account::routes(),
        pulls::routes(),
        repositories::routes(),
        code::routes(),
        repository_map::routes(),
        runs::routes(),
        advisory::routes(),
        usage::routes(),
        evaluations::routes(),
        findings::routes(),
        fixes::routes(),
        sessions::routes(),
        gate::routes(),
        memories::routes(),
        tools::routes(),
        changes::routes(),
        connections::routes(),
        forge_tokens::routes(),
        github_app::routes(),
        notices::routes(),
        publishing::routes(),
        queue::routes(),
        teams::routes(),
        audit::routes(),
        admin::routes(),
        data::routes(),
    ];
    let versioned =
        versioned.into_iter().fold(OpenApiRouter::new().routes(routes!(describe)), OpenApiRouter::merge);
    OpenApiRouter::with_openapi(description::frame())
        .routes(routes!(health::alive))
        .routes(routes!(health::ready))
        .routes(routes!(monitoring::prometheus_metrics))
        .routes(routes!(webhooks::github))
        .routes(routes!(webhooks::github_app))
        .routes(routes!(webhooks::gitea))
        .nest("/api/v1", versioned)
}

pub fn routes() -> (Router<App>, Vec<Route>) {
    let (router, mut document) = operations().split_for_parts();
    let table = description::operations(&mut document).map(|(route, _)| route).collect();
    (router, table)
}

/// This description.
#[utoipa::path(get, path = "/openapi.json", responses((status = OK, body = Object)))]
async fn describe() -> impl IntoResponse {
    static DOCUMENT: OnceLock<String> = OnceLock::new();
    let document = DOCUMENT
        .get_or_init(|| serde_json::json!(description::complete(operations().into_openapi())).to_string());
    ([(header::CONTENT_TYPE, "application/json")], document.as_str())
}
