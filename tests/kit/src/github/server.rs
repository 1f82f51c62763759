//! What every request passes through: outages, tokens, visibility, renames and the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::api;
use super::git::BareRepo;
use super::state::{Shared, Token, World};

#[derive(Clone, Copy, Debug)]
pub enum Outage {
    /// The hourly limit is spent: 403 with the time of its reset. git still works.
    RateLimit { seconds: i64 },
    /// 429 with `retry-after`. git still works.
    SecondaryRateLimit { seconds: i64 },
    /// This status and a page of HTML, from the API and from git.
    Status(u16),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    pub method: String,
    /// With the query.
    pub path: String,
    pub token: Option<String>,
    pub status: u16,
    pub answered: Instant,
}

pub(super) struct Call {
    pub method: Method,
    pub uri: Uri,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The token as it was sent, valid or not.
    pub token: Option<String>,
}

impl Call {
    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// The API takes a bearer token. git takes it as a password, and not as a user name.
    fn sent_token(&self, is_api: bool) -> Option<String> {
        let (scheme, value) = self.header(header::AUTHORIZATION)?.split_once(' ')?;
        Some(match (scheme, is_api) {
            ("Bearer" | "token", true) => value.to_owned(),
            ("Basic", false) => {
                String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?.split_once(':')?.1.into()
            }
            _ => String::new(),
        })
    }
}

/// An answer that ends a request early.
pub(super) type Refusal = Box<Response>;

pub(super) fn refusal(status: u16, message: &str) -> Refusal {
    let status = StatusCode::from_u16(status).expect("a status");
    Box::new((status, Json(json!({"message": message, "status": status.as_str()}))).into_response())
}

pub(super) async fn answer(
    State(shared): State<Shared>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut call = Call { method, uri, query, headers, body, token: None };
    let respond = move || {
        let api_path = call.uri.path().strip_prefix("/api/v3/");
        call.token = call.sent_token(api_path.is_some());
        let outcome = match api_path {
            Some(path) => api::answer(&mut shared.lock(), &call, path),
            None => serve_git(&shared, &call),
        };
        let response = outcome.unwrap_or_else(|refusal| *refusal);
        let (method, path, status) =
            (call.method.to_string(), call.uri.to_string(), response.status().as_u16());
        let logged = LoggedRequest { method, path, token: call.token, status, answered: Instant::now() };
        shared.lock().requests.push(logged);
        response
    };
    tokio::task::spawn_blocking(respond).await.expect("the fake answers")
}

fn serve_git(shared: &Shared, call: &Call) -> Result<Response, Refusal> {
    let segments: Vec<_> = call.uri.path().split('/').collect();
    let ["", owner, name, rest @ ..] = segments.as_slice() else { return Err(refusal(404, "Not Found")) };
    let git = shared.lock().git_of(call, &format!("{owner}/{}", name.trim_end_matches(".git")))?;
    let is_pack_request = call.header(header::CONTENT_TYPE) == Some("application/x-git-upload-pack-request");
    match (call.method.as_str(), rest) {
        ("GET", ["info", "refs"]) if call.parameter("service") == Some("git-upload-pack") => {
            Ok(git.upload_pack(None))
        }
        ("POST", ["git-upload-pack"]) if is_pack_request => Ok(git.upload_pack(Some(&call.body))),
        _ => Err(refusal(403, "Forbidden")),
    }
}

impl World {
    fn git_of(&mut self, call: &Call, full_name: &str) -> Result<Arc<BareRepo>, Refusal> {
        let token = self.admit(call, false)?;
        match self.find(call, token.as_ref(), full_name) {
            Ok(index) => Ok(self.repositories[index].git.clone()),
            Err(hidden) if hidden.status() == 404 && token.is_none() => {
                Err(refusal(401, "Authentication required"))
            }
            Err(other) => Err(other),
        }
    }

    /// Who is calling, unless the request fails before that matters.
    pub(super) fn admit(&mut self, call: &Call, is_api: bool) -> Result<Option<Token>, Refusal> {
        if let Some((remaining @ 1.., outage)) = &mut self.outage
            && (is_api || matches!(outage, Outage::Status(_)))
        {
            *remaining -= 1;
            return Err(Box::new(outage.response()));
        }
        if call.header(header::USER_AGENT).is_none() {
            return Err(refusal(403, "Please make sure your request has a User-Agent header"));
        }
        let known = |token| self.tokens.get(token).cloned().ok_or_else(|| refusal(401, "Bad credentials"));
        call.token.as_ref().map(known).transpose()
    }

    /// The position of a repository that the caller may see. A former name redirects.
    pub(super) fn find(&self, call: &Call, token: Option<&Token>, full_name: &str) -> Result<usize, Refusal> {
        for (index, repository) in self.repositories.iter().enumerate() {
            let is_reader = |readers: &Vec<String>| token.is_some_and(|token| readers.contains(&token.login));
            if !repository.readers.as_ref().is_none_or(is_reader) {
                continue;
            }
            if repository.full_name.eq_ignore_ascii_case(full_name) {
                return Ok(index);
            }
            if repository.former_names.iter().any(|former| former == full_name) {
                let mut moved =
                    refusal(if call.method == Method::GET { 301 } else { 307 }, "Moved Permanently");
                let location = call.uri.to_string().replacen(full_name, &repository.full_name, 1);
                moved.headers_mut().insert(header::LOCATION, location.parse().expect("a header"));
                return Err(moved);
            }
        }
        Err(refusal(404, "Not Found"))
    }
}

impl Outage {
    fn response(self) -> Response {
        match self {
            Self::RateLimit { seconds } => {
                let reset = (jiff::Timestamp::now().as_second() + seconds).to_string();
                let headers = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
                (headers, *refusal(403, "API rate limit exceeded")).into_response()
            }
            Self::SecondaryRateLimit { seconds } => {
                let body = *refusal(429, "You have exceeded a secondary rate limit");
                ([(header::RETRY_AFTER, seconds.to_string())], body).into_response()
            }
            Self::Status(status) => {
                (StatusCode::from_u16(status).expect("a status"), "<html>Server Error</html>").into_response()
            }
        }
    }
}
