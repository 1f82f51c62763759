//! Handlers and extractors fail with plain text. One layer dresses it as JSON or as a page.

use askama::Template;
use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use tracegate_domain::Cause;
use tracegate_store::Refusal;
use utoipa::ToSchema;

const MAX_MESSAGE_BYTES: usize = 64 * 1024;

pub type Result<T, E = AppError> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct AppError {
    pub status: StatusCode,
    pub message: String,
}

impl AppError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn conflict(message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// Also for what exists but is not the asker's to know of.
    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is nothing here, or you have no access to it.")
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        tracing::error!(%error, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "TraceGate failed. The server's log has the cause.")
    }

    /// Words a clash with a unique key.
    pub fn if_duplicate(message: &str) -> impl FnOnce(tracegate_store::Error) -> Self {
        move |error| match error {
            tracegate_store::Error::Duplicate => Self::conflict(message),
            other => other.into(),
        }
    }
}

pub trait Found<T> {
    fn found(self) -> Result<T>;
}

impl<T> Found<T> for Option<T> {
    fn found(self) -> Result<T> {
        self.ok_or_else(AppError::not_found)
    }
}

impl Found<()> for bool {
    fn found(self) -> Result<()> {
        self.then_some(()).found()
    }
}

impl From<tracegate_store::Error> for AppError {
    fn from(error: tracegate_store::Error) -> Self {
        match error {
            tracegate_store::Error::Refused(Refusal::Invalid, why) => Self::invalid(why),
            tracegate_store::Error::Refused(Refusal::Conflict, why) => Self::conflict(why),
            tracegate_store::Error::Refused(Refusal::Forbidden, why) => Self::forbidden(why),
            other => Self::internal(other),
        }
    }
}

impl From<tower_sessions::session::Error> for AppError {
    fn from(error: tower_sessions::session::Error) -> Self {
        Self::internal(error)
    }
}

impl From<askama::Error> for AppError {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}

impl From<Cause> for AppError {
    fn from(cause: Cause) -> Self {
        Self::invalid(cause)
    }
}

impl IntoResponse for AppError {
    fn into_response(self) -> Response {
        (self.status, self.message).into_response()
    }
}

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, ToSchema, Template)]
#[template(path = "error.html")]
struct ErrorDetail {
    /// The status in words, such as `not_found`.
    code: String,
    message: String,
}

pub fn is_for_programs(path: &str) -> bool {
    ["/api/", "/webhooks/", "/healthz", "/readyz", "/metrics"].iter().any(|prefix| path.starts_with(prefix))
}

pub async fn dress(request: Request, next: Next) -> Response {
    let as_json = is_for_programs(request.uri().path());
    let response = next.run(request).await;
    let is_plain = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if response.status().as_u16() < 400 || !is_plain {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    let reason = parts.status.canonical_reason().unwrap_or("Error");
    let text = axum::body::to_bytes(body, MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let message =
        if text.is_empty() { format!("{reason}.") } else { String::from_utf8_lossy(&text).into_owned() };
    let error = ErrorDetail { code: reason.to_lowercase().replace(' ', "_"), message };
    if as_json {
        (parts, Json(ErrorBody { error })).into_response()
    } else {
        (parts, Html(error.to_string())).into_response()
    }
}
