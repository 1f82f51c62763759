use axum::Json;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tracegate_domain::FixId;
use tracegate_store::{Fix, FixLogEntry, SetupCheck};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::runs::After;
use crate::actions::fixes::{self, Command, Consent, FixRecord, FixRequest, MAX_BODY_BYTES};
use crate::auth::{Access, FindingAccess, FixAccess, Member};
use crate::error::{AppError, Found, Result};
use crate::view::fix::MarkdownFix;
use crate::{App, follow};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_fixes, start_fix))
        .routes(routes!(download_patch, replace_patch))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .routes(routes!(show_fix))
        .routes(routes!(confirm_fix))
        .routes(routes!(propose_again))
        .routes(routes!(cancel_fix))
        .routes(routes!(roll_back_fix))
        .routes(routes!(fix_report))
        .routes(routes!(fix_events))
        .routes(routes!(stream_fix))
        .routes(routes!(show_setup_check, check_setup))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
struct Idempotency {
    /// For a day, the same request with the same key does nothing again, and gives the session as it then is.
    #[param(rename = "Idempotency-Key")]
    key: Option<String>,
}

impl Idempotency {
    fn of(headers: &HeaderMap) -> Self {
        Self {
            key: headers
                .get("idempotency-key")
                .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned()),
        }
    }
}

#[derive(Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Version {
    /// The session's, when the action was chosen. Another gives 409.
    version: i64,
}

type Accepted = Result<(StatusCode, Json<FixRecord>)>;

async fn accepted(app: &App, access: &Access<Member>, id: FixId) -> Accepted {
    let fix = app.store.db().fix(id).await?.found()?;
    Ok((StatusCode::ACCEPTED, Json(FixRecord::load(app, access, fix).await?)))
}

async fn act(app: App, target: FixAccess<Member>, headers: HeaderMap, command: Command) -> Accepted {
    let id = fixes::act(&app, &target, command, Idempotency::of(&headers).key.as_deref()).await?;
    accepted(&app, &target.access, id).await
}

/// A finding's Fix Sessions, the newest first.
#[utoipa::path(get, path = "/repositories/{repo}/findings/{finding}/fixes", responses((status = OK, body = Vec<Fix>)))]
async fn list_fixes(State(app): State<App>, target: FindingAccess) -> Result<Json<Vec<Fix>>> {
    Ok(Json(app.store.db().fixes_of(target.finding.id).await?))
}

/// Starts a Fix Session. Read it until it is no longer `proposing`. 409 if the finding is not eligible.
#[utoipa::path(post, path = "/repositories/{repo}/findings/{finding}/fixes", params(Idempotency), request_body = FixRequest, responses((status = ACCEPTED, body = FixRecord)))]
async fn start_fix(
    State(app): State<App>,
    target: FindingAccess<Member>,
    headers: HeaderMap,
    Json(request): Json<FixRequest>,
) -> Accepted {
    let id = fixes::start(&app, &target, (&request, false), Idempotency::of(&headers).key.as_deref()).await?;
    accepted(&app, &target.access, id).await
}

/// A session with its patches and proofs. This is also its JSON report.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}", responses((status = OK, body = FixRecord)))]
async fn show_fix(State(app): State<App>, FixAccess { access, fix }: FixAccess) -> Result<Json<FixRecord>> {
    FixRecord::load(&app, &access, fix).await.map(Json)
}

/// Lets the last patch's commands run in the sandbox.
#[utoipa::path(post, path = "/repositories/{repo}/fixes/{fix}/confirm", params(Idempotency), request_body = Consent, responses((status = ACCEPTED, body = FixRecord)))]
async fn confirm_fix(
    State(app): State<App>,
    target: FixAccess<Member>,
    headers: HeaderMap,
    Json(consent): Json<Consent>,
) -> Accepted {
    act(app, target, headers, Command::Confirm(consent)).await
}

/// Takes a unified diff of your own as the session's next patch.
#[utoipa::path(put, path = "/repositories/{repo}/fixes/{fix}/patch", params(Version, Idempotency), request_body(content = String, content_type = "text/x-diff"), responses((status = ACCEPTED, body = FixRecord)))]
async fn replace_patch(
    State(app): State<App>,
    target: FixAccess<Member>,
    headers: HeaderMap,
    Query(Version { version }): Query<Version>,
    bytes: Bytes,
) -> Accepted {
    act(app, target, headers, Command::ReplacePatch { version, bytes: bytes.into(), is_hand_edited: false })
        .await
}

/// Has a model write another patch, on your key.
#[utoipa::path(post, path = "/repositories/{repo}/fixes/{fix}/propose", params(Idempotency), request_body = Version, responses((status = ACCEPTED, body = FixRecord)))]
async fn propose_again(
    State(app): State<App>,
    target: FixAccess<Member>,
    headers: HeaderMap,
    Json(Version { version }): Json<Version>,
) -> Accepted {
    act(app, target, headers, Command::ProposeAgain { version }).await
}

/// Stops the session and whatever it runs.
#[utoipa::path(post, path = "/repositories/{repo}/fixes/{fix}/cancel", params(Idempotency), responses((status = ACCEPTED, body = FixRecord)))]
async fn cancel_fix(State(app): State<App>, target: FixAccess<Member>, headers: HeaderMap) -> Accepted {
    act(app, target, headers, Command::Cancel).await
}

/// Withdraws a confirmed patch: its tests stop, its worktree goes, and its resolution no longer counts.
#[utoipa::path(post, path = "/repositories/{repo}/fixes/{fix}/roll-back", params(Idempotency), request_body = Version, responses((status = ACCEPTED, body = FixRecord)))]
async fn roll_back_fix(
    State(app): State<App>,
    target: FixAccess<Member>,
    headers: HeaderMap,
    Json(Version { version }): Json<Version>,
) -> Accepted {
    act(app, target, headers, Command::RollBack { version }).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichPatch {
    /// The last one, if absent.
    attempt: Option<i64>,
}

/// The patch, for `git apply`. The header `X-Patch-SHA256` has its hash.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}/patch", params(WhichPatch), responses((status = OK, body = String, content_type = "text/x-diff")))]
async fn download_patch(
    State(app): State<App>,
    target: FixAccess<Member>,
    Query(which): Query<WhichPatch>,
) -> Result<Response> {
    let (bytes, hash) = fixes::patch_to_download(&app, &target, which.attempt).await?;
    Ok(([("content-type", "text/x-diff"), ("x-patch-sha256", &hash)], bytes).into_response())
}

/// The report as Markdown.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}/report.md", responses((status = OK, body = String, content_type = "text/markdown")))]
async fn fix_report(State(app): State<App>, FixAccess { access, fix }: FixAccess) -> Result<Response> {
    let record = FixRecord::load(&app, &access, fix).await?;
    let text = MarkdownFix { repository: &access.repository.name, record: &record }.to_string();
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], text).into_response())
}

/// The session's log: nodes, model calls, commands and what they print, in order.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}/events", params(After), responses((status = OK, body = Vec<FixLogEntry>)))]
async fn fix_events(
    State(app): State<App>,
    target: FixAccess,
    Query(query): Query<After>,
) -> Result<Json<Vec<FixLogEntry>>> {
    Ok(Json(app.store.db().fix_events(target.fix.id, query.after.unwrap_or(0)).await?))
}

/// The same as server-sent events. Resumes from `Last-Event-ID`, and closes with `end` once no worker has the session.
#[utoipa::path(get, path = "/repositories/{repo}/fixes/{fix}/stream", params(After), responses((status = OK, body = String, content_type = "text/event-stream")))]
async fn stream_fix(
    State(app): State<App>,
    FixAccess { access, fix }: FixAccess,
    headers: HeaderMap,
    Query(query): Query<After>,
) -> Response {
    let store = app.store.clone();
    follow::stream(app, access, fix, follow::last_seen(&headers, query.after), move |fix, seen| {
        let mut db = store.db();
        async move {
            let news = db
                .fix_events(fix.id, seen)
                .await?
                .into_iter()
                .take_while(|entry| entry.seq <= fix.last_event);
            news.map(|entry| follow::entry(entry.seq, entry)).collect()
        }
    })
}

/// The last trial of the default branch's tests.
#[utoipa::path(get, path = "/repositories/{repo}/setup-check", responses((status = OK, body = SetupCheck)))]
async fn show_setup_check(State(app): State<App>, access: Access) -> Result<Json<SetupCheck>> {
    let none = || AppError::new(StatusCode::NOT_FOUND, "Nobody has tested this repository's set-up.");
    app.store.db().setup_check(access.repository.id).await?.map(Json).ok_or_else(none)
}

/// Runs the default branch's tests in the sandbox, as a fix would. Read it until it is no longer `running`.
#[utoipa::path(post, path = "/repositories/{repo}/setup-check", responses((status = ACCEPTED, body = SetupCheck)))]
async fn check_setup(
    State(app): State<App>,
    access: Access<Member>,
) -> Result<(StatusCode, Json<SetupCheck>)> {
    fixes::check_setup(&app, &access).await?;
    Ok((StatusCode::ACCEPTED, Json(app.store.db().setup_check(access.repository.id).await?.found()?)))
}
