use axum::Json;
use axum::extract::{Query, State};
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::actions::audit::{self, AuditPage, AuditQuery, Format};
use crate::auth::Admin;
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(audit_log)).routes(routes!(audit_csv)).routes(routes!(audit_jsonl))
}

/// The audit log, 100 entries at a time.
#[utoipa::path(get, path = "/admin/audit", params(AuditQuery), responses((status = OK, body = AuditPage)))]
async fn audit_log(
    State(app): State<App>,
    admin: Admin,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditPage>> {
    audit::page(&app, &admin, &query).await.map(Json)
}

/// All entries that fit, for a spreadsheet.
#[utoipa::path(get, path = "/admin/audit.csv", params(AuditQuery), responses((status = OK, content_type = "text/csv")))]
async fn audit_csv(
    State(app): State<App>,
    admin: Admin,
    Query(query): Query<AuditQuery>,
) -> Result<Response> {
    audit::export(&app, &admin, &query, Format::Csv)
}

/// All entries that fit, one JSON object a line.
#[utoipa::path(get, path = "/admin/audit.jsonl", params(AuditQuery), responses((status = OK, content_type = "application/jsonl")))]
async fn audit_jsonl(
    State(app): State<App>,
    admin: Admin,
    Query(query): Query<AuditQuery>,
) -> Result<Response> {
    audit::export(&app, &admin, &query, Format::Jsonl)
}
