use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use tracegate_domain::sarif::Reviewed;
use tracegate_domain::{FileChange, Report, Verdict};
use tracegate_store::{Event, Run};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::RunAccess;
use crate::error::{AppError, Found, Result};
use crate::view::export::MarkdownReport;
use crate::{App, follow};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(show_run))
        .routes(routes!(markdown_report))
        .routes(routes!(sarif_report))
        .routes(routes!(changes))
        .routes(routes!(events))
        .routes(routes!(stream_events))
}

#[derive(Serialize, ToSchema)]
struct RunReport {
    repository: String,
    /// The pull request's number, or the comparison's slug.
    pull: String,
    run: Run,
    verdict: Verdict,
    #[serde(flatten)]
    report: Report,
}

/// A run and its report. While it goes on, the report holds the ledger so far.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}", responses((status = OK, body = RunReport)))]
async fn show_run(State(app): State<App>, RunAccess { access, run }: RunAccess) -> Result<Json<RunReport>> {
    let mut db = app.store.db();
    let (pull, report) = (db.pull(run.pull_id).await?.found()?, db.report(&run).await?);
    Ok(Json(RunReport {
        repository: access.repository.name,
        pull: pull.slug,
        verdict: run.verdict(),
        run,
        report,
    }))
}

/// The report as Markdown.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/report.md", responses((status = OK, body = String, content_type = "text/markdown")))]
async fn markdown_report(State(app): State<App>, RunAccess { access, run }: RunAccess) -> Result<Response> {
    let mut db = app.store.db();
    let (pull, report) = (db.pull(run.pull_id).await?.found()?, db.report(&run).await?);
    let text =
        MarkdownReport { repository: &access.repository.name, pull: &pull, run: &run, report: &report }
            .to_string();
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], text).into_response())
}

/// The report as SARIF 2.1.0. Unless the review is complete, `executionSuccessful` is false.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/report.sarif", responses((status = OK, body = Object, content_type = "application/sarif+json")))]
async fn sarif_report(State(app): State<App>, RunAccess { run, .. }: RunAccess) -> Result<Response> {
    let report = app.store.db().report(&run).await?;
    let log = Reviewed { report: &report, merge_base: run.merge_base, head: run.head_sha, stale: run.stale }
        .sarif();
    Ok(([(header::CONTENT_TYPE, "application/sarif+json")], log.to_string()).into_response())
}

/// The changed files and their edited line ranges. 409 until the run has fetched its commits.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/changes", responses((status = OK, body = Vec<FileChange>)))]
async fn changes(State(app): State<App>, RunAccess { run, .. }: RunAccess) -> Result<Json<Vec<FileChange>>> {
    app.store
        .db()
        .changes(run.id)
        .await?
        .map(Json)
        .ok_or_else(|| AppError::conflict("This run has not fetched its commits."))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct After {
    /// Leave out the events up to this number.
    pub after: Option<i64>,
}

/// The trace: steps, model calls, tool calls and evidence, in order.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/events", params(After), responses((status = OK, body = Vec<Event>)))]
async fn events(
    State(app): State<App>,
    RunAccess { run, .. }: RunAccess,
    Query(query): Query<After>,
) -> Result<Json<Vec<Event>>> {
    Ok(Json(app.store.db().events(run.id, query.after.unwrap_or(0)).await?))
}

/// The same events as server-sent events, live. Resumes from `Last-Event-ID`, and closes after an `end` event.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/stream", params(After), responses((status = OK, body = String, content_type = "text/event-stream")))]
async fn stream_events(
    State(app): State<App>,
    RunAccess { access, run }: RunAccess,
    headers: HeaderMap,
    Query(query): Query<After>,
) -> Response {
    let store = app.store.clone();
    follow::stream(app, access, run, follow::last_seen(&headers, query.after), move |run, seen| {
        let mut db = store.db();
        async move {
            let news =
                db.events(run.id, seen).await?.into_iter().take_while(|event| event.seq <= run.last_event);
            news.map(|event| follow::entry(event.seq, event)).collect()
        }
    })
}
