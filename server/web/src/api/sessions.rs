use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use futures::TryStreamExt;
use tracegate_domain::{SessionEvent, SessionEvidence};
use tracegate_store::SessionSettings;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Done, done};
use crate::App;
use crate::actions::sessions::trends::{self, SessionTrends};
use crate::actions::sessions::upload::{self, UploadDetails};
use crate::actions::sessions::{self, ListQuery, SessionList, SessionRecord, Text, TimelineQuery};
use crate::auth::{Access, Admin, Member, SessionAccess};
use crate::error::{Found, Result};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_sessions, upload_session))
        .routes(routes!(session_trends))
        .routes(routes!(read_session))
        .routes(routes!(verify_session))
        .routes(routes!(delete_transcript))
        .routes(routes!(session_report))
        .routes(routes!(session_evidence))
        .routes(routes!(session_timeline))
        .routes(routes!(session_event))
        .routes(routes!(session_settings, save_session_settings))
}

/// The repository's agent sessions, the newest first.
#[utoipa::path(get, path = "/repositories/{repo}/sessions", params(ListQuery), responses((status = OK, body = SessionList)))]
async fn list_sessions(
    State(app): State<App>,
    access: Access,
    Query(query): Query<ListQuery>,
) -> Result<Json<SessionList>> {
    sessions::list(&app, &access, &query).await.map(Json)
}

/// Takes a transcript, or a tar or zip archive of it with its delegates' files, and has it verified.
#[utoipa::path(
    post,
    path = "/repositories/{repo}/sessions",
    params(UploadDetails),
    request_body(content_type = "application/octet-stream", description = "Plain, or compressed with gzip or zstd."),
    responses(
        (status = CREATED, body = SessionRecord, description = "It is new, or has grown."),
        (status = OK, body = SessionRecord, description = "The same bytes are stored already."),
    ),
)]
async fn upload_session(
    State(app): State<App>,
    access: Access<Member>,
    Query(details): Query<UploadDetails>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<SessionRecord>)> {
    upload::check_length(&headers)?;
    let received = upload::receive(&app, body.into_data_stream().map_err(upload::broken_off)).await?;
    let uploaded = upload::store(app.clone(), access, (received, None), details).await?;
    let session = app.store.db().agent_session(uploaded.session).await?.found()?;
    let status = if uploaded.is_news { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(sessions::record(&app, &session).await?)))
}

/// Which rules break, and which gaps leave claims unverifiable.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/trends", responses((status = OK, body = SessionTrends)))]
async fn session_trends(State(app): State<App>, access: Access) -> Result<Json<SessionTrends>> {
    trends::of(&app, &access).await.map(Json)
}

/// A session's verdicts, and the hashes of what they rest on.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/{session}", responses((status = OK, body = SessionRecord)))]
async fn read_session(State(app): State<App>, access: SessionAccess) -> Result<Json<SessionRecord>> {
    sessions::record(&app, &access.session).await.map(Json)
}

/// Verifies it again, on the policies as they are now.
#[utoipa::path(post, path = "/repositories/{repo}/sessions/{session}/verify", responses((status = ACCEPTED)))]
async fn verify_session(State(app): State<App>, access: SessionAccess<Member>) -> Done {
    sessions::verify_again(&app, &access).await.map(|()| StatusCode::ACCEPTED)
}

/// Deletes the transcript and all that quotes it. The verdicts stay. For the uploader and maintainers.
#[utoipa::path(delete, path = "/repositories/{repo}/sessions/{session}/transcript", responses((status = NO_CONTENT)))]
async fn delete_transcript(State(app): State<App>, access: SessionAccess) -> Done {
    sessions::delete_transcript(&app, &access).await.map(done)
}

/// What `tracegate verify --json` prints. For the uploader and maintainers.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/{session}/report.json", responses((status = OK, body = Object)))]
async fn session_report(State(app): State<App>, access: SessionAccess) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "application/json")], Text::open(&app, &access).await?.report().await?))
}

/// The events behind each verdict and gap, and the timeline's lanes. For the uploader and maintainers.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/{session}/evidence", responses((status = OK, body = SessionEvidence)))]
async fn session_evidence(State(app): State<App>, access: SessionAccess) -> Result<Json<SessionEvidence>> {
    Ok(Json(Text::open(&app, &access).await?.into_evidence()))
}

/// One page of one lane. For the uploader and maintainers.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/{session}/timeline", params(TimelineQuery), responses((status = OK, body = Vec<SessionEvent>)))]
async fn session_timeline(
    State(app): State<App>,
    access: SessionAccess,
    Query(query): Query<TimelineQuery>,
) -> Result<Json<Vec<SessionEvent>>> {
    Text::open(&app, &access).await?.events(query).await.map(Json)
}

/// The whole text of one event. For the uploader and maintainers.
#[utoipa::path(get, path = "/repositories/{repo}/sessions/{session}/event.txt", params(TimelineQuery), responses((status = OK, body = String)))]
async fn session_event(
    State(app): State<App>,
    access: SessionAccess,
    Query(query): Query<TimelineQuery>,
) -> Result<impl IntoResponse> {
    let text = Text::open(&app, &access).await?.whole_event(query).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text))
}

/// The policy for all repositories, and how long transcripts are kept.
#[utoipa::path(get, path = "/admin/sessions", responses((status = OK, body = SessionSettings)))]
async fn session_settings(State(app): State<App>, _: Admin) -> Result<Json<SessionSettings>> {
    Ok(Json(app.store.db().session_settings().await?))
}

/// Replaces them. Sessions that are linked to an open pull request are verified again.
#[utoipa::path(put, path = "/admin/sessions", request_body = SessionSettings, responses((status = NO_CONTENT)))]
async fn save_session_settings(
    State(app): State<App>,
    admin: Admin,
    Json(settings): Json<SessionSettings>,
) -> Done {
    sessions::save_settings(&app, &admin, settings).await.map(done)
}
