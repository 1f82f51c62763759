use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use tracegate_store::{Question, TrackedFinding};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::actions::findings::{self, FindingList, FindingRecord, NewDecision, NewQuestion};
use crate::auth::{FindingAccess, Member, PullAccess};
use crate::error::{Found, Result};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_findings))
        .routes(routes!(prompt_for_pull))
        .routes(routes!(show_finding))
        .routes(routes!(prompt_for_finding))
        .routes(routes!(decide_finding, undo_decision))
        .routes(routes!(ask_question))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Only those that are open and not dismissed or, with `false`, only the others.
    open: Option<bool>,
}

/// The findings of all of a pull request's runs, each once, in its present state.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}/findings", params(Which), responses((status = OK, body = FindingList)))]
async fn list_findings(
    State(app): State<App>,
    PullAccess { pull, .. }: PullAccess,
    Query(which): Query<Which>,
) -> Result<Json<FindingList>> {
    let mut list = FindingList::load(&mut app.store.db(), pull).await?;
    list.findings.retain(|row| which.open.is_none_or(|open| open == row.is_open()));
    Ok(Json(list))
}

/// The open findings that are not folded away, as a prompt for a coding agent.
#[utoipa::path(get, path = "/repositories/{repo}/pulls/{pull}/findings/prompt.txt", responses((status = OK, body = String, content_type = "text/plain")))]
async fn prompt_for_pull(State(app): State<App>, PullAccess { pull, .. }: PullAccess) -> Result<String> {
    let list = FindingList::load(&mut app.store.db(), pull).await?;
    Ok(list.prompt(|row| row.is_open() && row.finding.folded.is_none()))
}

/// A finding, with its history and the questions on it.
#[utoipa::path(get, path = "/repositories/{repo}/findings/{finding}", responses((status = OK, body = FindingRecord)))]
async fn show_finding(State(app): State<App>, target: FindingAccess) -> Result<Json<FindingRecord>> {
    let mut db = app.store.db();
    let pull = db.pull(target.finding.pull_id).await?.found()?;
    FindingRecord::load(&mut db, &pull, target.finding).await.map(Json)
}

/// One finding as a prompt for a coding agent.
#[utoipa::path(get, path = "/repositories/{repo}/findings/{finding}/prompt.txt", responses((status = OK, body = String, content_type = "text/plain")))]
async fn prompt_for_finding(State(app): State<App>, target: FindingAccess) -> Result<String> {
    let mut db = app.store.db();
    let pull = db.pull(target.finding.pull_id).await?.found()?;
    Ok(FindingList::load(&mut db, pull).await?.prompt(|row| row.id == target.finding.id))
}

/// Accepts or dismisses a finding. 409 if it is fixed or outdated.
#[utoipa::path(put, path = "/repositories/{repo}/findings/{finding}/decision", request_body = NewDecision, responses((status = OK, body = TrackedFinding)))]
async fn decide_finding(
    State(app): State<App>,
    target: FindingAccess<Member>,
    Json(decision): Json<NewDecision>,
) -> Result<Json<TrackedFinding>> {
    findings::decide(&app, &target, Some(decision)).await.map(Json)
}

/// Undoes the decision on a finding.
#[utoipa::path(delete, path = "/repositories/{repo}/findings/{finding}/decision", responses((status = OK, body = TrackedFinding)))]
async fn undo_decision(
    State(app): State<App>,
    target: FindingAccess<Member>,
) -> Result<Json<TrackedFinding>> {
    findings::decide(&app, &target, None).await.map(Json)
}

/// Queues a question. Read the finding until the question is `answered` or `failed`.
#[utoipa::path(post, path = "/repositories/{repo}/findings/{finding}/questions", request_body = NewQuestion, responses((status = ACCEPTED, body = Question)))]
async fn ask_question(
    State(app): State<App>,
    target: FindingAccess<Member>,
    Json(question): Json<NewQuestion>,
) -> Result<(StatusCode, Json<Question>)> {
    Ok((StatusCode::ACCEPTED, Json(findings::ask(&app, &target, &question).await?)))
}
