use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use tracegate_domain::{EvaluationId, EvaluationSetup, RepoId};
use tracegate_scores::MAX_IMPORT_BYTES;
use tracegate_store::EvaluationKey;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::evaluations::reading::{self, Comparison, EvaluationList, RowPage, RowQuery};
use crate::actions::evaluations::{self, EvaluationRequest};
use crate::actions::usage::{self, Period, TeamUse};
use crate::auth::Caller;
use crate::error::{AppError, Result};
use crate::view::evaluation::{EvaluationReport, NumberedRow, rows_as_csv};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_evaluations, create_evaluation))
        .routes(routes!(import_evaluation))
        .routes(routes!(team_use))
        .routes(routes!(read_evaluation, delete_evaluation))
        .routes(routes!(start_evaluation))
        .routes(routes!(stop_evaluation))
        .routes(routes!(evaluation_rows))
        .routes(routes!(evaluation_row))
        .routes(routes!(compare_evaluations))
        .routes(routes!(evaluation_csv))
        .routes(routes!(evaluation_json))
}

type Created = Result<(StatusCode, Json<EvaluationReport>)>;

async fn report(app: &App, caller: &Caller, id: EvaluationId) -> Result<Json<EvaluationReport>> {
    let (evaluation, rows) = reading::load(app, &caller.user, id).await?;
    Ok(Json(EvaluationReport::new(evaluation, &rows)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// From 1.
    page: Option<u32>,
}

/// The evaluations that you can read, 50 at a time.
#[utoipa::path(get, path = "/evaluations", params(Paging), responses((status = OK, body = EvaluationList)))]
async fn list_evaluations(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<EvaluationList>> {
    reading::list(&app, &caller.user, paging.page).await.map(Json)
}

/// Sets one up. A worker finds its rows and estimates their cost, and it is then `ready`. No model is called.
#[utoipa::path(post, path = "/evaluations", request_body = EvaluationRequest, responses((status = CREATED, body = EvaluationReport)))]
async fn create_evaluation(
    State(app): State<App>,
    caller: Caller,
    Json(request): Json<EvaluationRequest>,
) -> Created {
    let id = evaluations::create(&app, &caller, request).await?;
    Ok((StatusCode::CREATED, report(&app, &caller, id).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    title: Option<String>,
    /// For labelled pull requests, as is `scripted`.
    #[param(inline)]
    key: Option<EvaluationKey>,
    #[serde(default)]
    scripted: bool,
}

/// Takes ClaimBench's published results as CSV, or labelled pull requests as JSON Lines.
#[utoipa::path(post, path = "/evaluations/import", params(ImportQuery), request_body(content = String, content_type = "text/plain"), responses((status = CREATED, body = EvaluationReport)))]
async fn import_evaluation(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<ImportQuery>,
    body: Body,
) -> Created {
    evaluations::admit_import(&app, &caller).await?;
    let too_large = |_| {
        AppError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The file broke off, or is over {} MiB.", MAX_IMPORT_BYTES >> 20),
        )
    };
    let file = axum::body::to_bytes(body, MAX_IMPORT_BYTES).await.map_err(too_large)?;
    let setup = EvaluationSetup { scripted: query.scripted, ..EvaluationSetup::default() };
    let request =
        EvaluationRequest { title: query.title, key: query.key, setup, ..EvaluationRequest::default() };
    let id = evaluations::import(&app, &caller, file, request).await?;
    Ok((StatusCode::CREATED, report(&app, &caller, id).await?))
}

/// Its state and its figures so far.
#[utoipa::path(get, path = "/evaluations/{id}", responses((status = OK, body = EvaluationReport)))]
async fn read_evaluation(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<EvaluationId>,
) -> Result<Json<EvaluationReport>> {
    report(&app, &caller, id).await
}

/// Deletes it with its rows.
#[utoipa::path(delete, path = "/evaluations/{id}", responses((status = NO_CONTENT)))]
async fn delete_evaluation(State(app): State<App>, caller: Caller, Path(id): Path<EvaluationId>) -> Done {
    evaluations::delete(&app, &caller, id).await.map(done)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EvaluationStart {
    /// For all its calls, earlier ones too. About twice the estimate if absent.
    budget_tokens: Option<u64>,
}

/// Runs the rows that were not tried or, if there is none, those that were errors.
#[utoipa::path(post, path = "/evaluations/{id}/start", request_body = EvaluationStart, responses((status = NO_CONTENT)))]
async fn start_evaluation(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<EvaluationId>,
    Json(start): Json<EvaluationStart>,
) -> Done {
    evaluations::start(&app, &caller, id, start.budget_tokens).await.map(done)
}

/// What it has paid for is kept, and it can be started again.
#[utoipa::path(post, path = "/evaluations/{id}/stop", responses((status = NO_CONTENT)))]
async fn stop_evaluation(State(app): State<App>, caller: Caller, Path(id): Path<EvaluationId>) -> Done {
    evaluations::stop(&app, &caller, id).await.map(done)
}

/// Its rows, without their prompts and traces.
#[utoipa::path(get, path = "/evaluations/{id}/rows", params(RowQuery), responses((status = OK, body = RowPage)))]
async fn evaluation_rows(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<EvaluationId>,
    Query(query): Query<RowQuery>,
) -> Result<Json<RowPage>> {
    Ok(Json(query.pick(reading::load(&app, &caller.user, id).await?.1)))
}

/// One row, with its prompt, answer, test output and trace.
#[utoipa::path(get, path = "/evaluations/{id}/rows/{number}", responses((status = OK, body = NumberedRow)))]
async fn evaluation_row(
    State(app): State<App>,
    caller: Caller,
    Path((id, number)): Path<(EvaluationId, usize)>,
) -> Result<Json<NumberedRow>> {
    Ok(Json(reading::row(&app, &caller.user, id, number).await?.1))
}

/// Two evaluations side by side.
#[utoipa::path(get, path = "/evaluations/{id}/against/{other}", responses((status = OK, body = Comparison)))]
async fn compare_evaluations(
    State(app): State<App>,
    caller: Caller,
    Path((id, other)): Path<(EvaluationId, EvaluationId)>,
) -> Result<Json<Comparison>> {
    reading::compare(&app, &caller.user, id, other).await.map(Json)
}

fn attachment(id: EvaluationId, ending: &str) -> (header::HeaderName, String) {
    (header::CONTENT_DISPOSITION, format!("attachment; filename=\"evaluation-{id}.{ending}\""))
}

/// All its rows, for a spreadsheet.
#[utoipa::path(get, path = "/evaluations/{id}/export.csv", responses((status = OK, content_type = "text/csv")))]
async fn evaluation_csv(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<EvaluationId>,
) -> Result<impl IntoResponse> {
    let (evaluation, rows) = reading::load(&app, &caller.user, id).await?;
    let csv = tokio::task::spawn_blocking(move || rows_as_csv(&evaluation, &rows))
        .await
        .map_err(AppError::internal)?;
    Ok((
        [attachment(id, "csv"), (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned())],
        csv.map_err(AppError::internal)?,
    ))
}

/// Its figures, and all its rows as `results`.
#[utoipa::path(get, path = "/evaluations/{id}/export.json", responses((status = OK, body = EvaluationReport)))]
async fn evaluation_json(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<EvaluationId>,
) -> Result<impl IntoResponse> {
    let (evaluation, rows) = reading::load(&app, &caller.user, id).await?;
    Ok(([attachment(id, "json")], Json(EvaluationReport::with_rows(evaluation, rows))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UseScope {
    /// All that you can read, if absent.
    #[param(value_type = Option<i64>)]
    repository: Option<RepoId>,
}

/// What people made of reviews in a period, and what those cost.
#[utoipa::path(get, path = "/evaluations/use", params(UseScope, Period), responses((status = OK, body = TeamUse)))]
async fn team_use(
    State(app): State<App>,
    caller: Caller,
    Query(scope): Query<UseScope>,
    Query(period): Query<Period>,
) -> Result<Json<TeamUse>> {
    usage::team_use(&app, &caller.user, scope.repository, &period).await.map(Json)
}
