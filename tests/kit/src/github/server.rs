//! What every request passes through: outages, tokens, visibility, renames and the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::access::{NOT_FOR_APPS, Role, Token, allows};
use super::faults::{Outage, STALL, WriteFault};
use super::git::BareRepo;
use super::installation::SUSPENDED;
use super::state::{Shared, World};
use super::{api, device};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    pub method: String,
    /// With the query.
    pub path: String,
    pub token: Option<String>,
    /// Whether it had `If-None-Match`.
    pub conditional: bool,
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

    pub fn json(&self) -> Result<Value, Refusal> {
        let body = serde_json::from_slice(&self.body).ok().filter(Value::is_object);
        body.ok_or_else(|| refusal(400, "Problems parsing JSON"))
    }

    pub fn form(&self) -> HashMap<String, String> {
        form_urlencoded::parse(&self.body).into_owned().collect()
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

pub(super) fn not_found() -> Refusal {
    refusal(404, "Not Found")
}

/// One of GitHub's two shapes of 422: its errors are objects.
pub(super) fn invalid(field: &str, message: &str) -> Refusal {
    with_error("Validation Failed", json!({"code": "custom", "field": field, "message": message}))
}

/// The other shape: its errors are strings.
pub(super) fn unprocessable(error: &str) -> Refusal {
    with_error("Unprocessable Entity", error.into())
}

fn with_error(message: &str, error: Value) -> Refusal {
    let body = json!({"message": message, "errors": [error], "status": "422"});
    Box::new((StatusCode::UNPROCESSABLE_ENTITY, Json(body)).into_response())
}

pub(super) fn created(body: Value) -> Response {
    (StatusCode::CREATED, Json(body)).into_response()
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
        let (outcome, fault) = match api_path {
            Some(path) => serve_api(&shared, &call, path),
            None => (serve_web(&shared, &call), None),
        };
        let response = match fault {
            Some(WriteFault::LoseAnswer) => Outage::Status(502).response(),
            _ => outcome.unwrap_or_else(|refusal| *refusal),
        };
        shared.lock().requests.push(LoggedRequest {
            method: call.method.to_string(),
            path: call.uri.to_string(),
            conditional: call.headers.contains_key(header::IF_NONE_MATCH),
            token: call.token,
            status: response.status().as_u16(),
            answered: Instant::now(),
        });
        (response, fault)
    };
    let (response, fault) = tokio::task::spawn_blocking(respond).await.expect("the fake answers");
    // Not on the blocking thread, which a runtime waits for when it ends.
    if let Some(WriteFault::StallAnswer) = fault {
        tokio::time::sleep(STALL).await;
    }
    response
}

/// With what is to befall the answer.
fn serve_api(shared: &Shared, call: &Call, path: &str) -> (Result<Response, Refusal>, Option<WriteFault>) {
    let mut world = shared.lock();
    let outcome = api::answer(&mut world, call, path);
    let events: Vec<_> =
        world.repositories.iter_mut().flat_map(|hosted| std::mem::take(&mut hosted.outbox)).collect();
    // The writer may be the hook too, and so must not be kept waiting for it.
    if !events.is_empty() && !world.deliveries_paused {
        let shared = shared.clone();
        tokio::spawn(async move {
            for event in events {
                shared.send(&event).await;
            }
        });
    }
    let fault = if outcome.is_ok() { world.take_fault(call, true) } else { None };
    (outcome, fault)
}

fn serve_web(shared: &Shared, call: &Call) -> Result<Response, Refusal> {
    let segments: Vec<_> = call.uri.path().split('/').skip(1).collect();
    let world = || {
        let mut world = shared.lock();
        world.suffer_outage(false).map(|()| world)
    };
    let page =
        |title: &str| Html(format!("<!doctype html><title>{title}</title><h1>{title}</h1>")).into_response();
    match (call.method.as_str(), segments.as_slice()) {
        ("POST", ["settings", "apps", "new"]) => world()?.register_app(call, "acme"),
        ("POST", ["organizations", owner, "settings", "apps", "new"]) => world()?.register_app(call, owner),
        ("GET", ["github-apps", slug, "installations", "new"]) => {
            let exists = world()?.apps.iter().any(|app| app.slug == *slug);
            exists.then(|| page(&format!("Install {slug}"))).ok_or_else(not_found)
        }
        ("GET", ["login", "device"]) => Ok(page("Device activation")),
        ("POST", ["login", "device", "code"]) => Ok(device::answer(&mut *world()?, call, World::device_code)),
        ("POST", ["login", "oauth", "access_token"]) => {
            Ok(device::answer(&mut *world()?, call, World::access_token))
        }
        _ => serve_git(shared, call, &segments),
    }
}

fn serve_git(shared: &Shared, call: &Call, segments: &[&str]) -> Result<Response, Refusal> {
    let [owner, name, rest @ ..] = segments else { return Err(not_found()) };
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
        self.admit(call, false)?;
        let token = self.caller(call)?;
        let grant = token.as_ref().and_then(Token::grant);
        match self.find(call, token.as_ref(), full_name) {
            Ok(_) if grant.is_some_and(|grant| !allows(&grant.permissions, "contents", false)) => {
                Err(refusal(403, NOT_FOR_APPS))
            }
            Ok(index) => Ok(self.repositories[index].git.clone()),
            Err(hidden) if hidden.status() == 404 && token.is_none() => {
                Err(refusal(401, "Authentication required"))
            }
            Err(other) => Err(other),
        }
    }

    /// Fails a request before it matters who is calling.
    pub(super) fn admit(&mut self, call: &Call, is_api: bool) -> Result<(), Refusal> {
        self.suffer_outage(is_api)?;
        if call.header(header::USER_AGENT).is_none() {
            return Err(refusal(403, "Please make sure your request has a User-Agent header"));
        }
        Ok(())
    }

    pub(super) fn caller(&self, call: &Call) -> Result<Option<Token>, Refusal> {
        let Some(sent) = &call.token else { return Ok(None) };
        let bad = || refusal(401, "Bad credentials");
        let token =
            self.tokens.get(sent).filter(|token| token.expires_at.is_none_or(|end| Timestamp::now() < end));
        let token = token.ok_or_else(bad)?;
        match token.grant().map(|grant| &self.installations[grant.installation]) {
            Some(installed) if installed.removed => Err(bad()),
            Some(installed) if installed.suspended_at.is_some() => Err(refusal(403, SUSPENDED)),
            _ => Ok(Some(token.clone())),
        }
    }

    /// The position of a repository that the caller may see. A former name redirects.
    pub(super) fn find(&self, call: &Call, token: Option<&Token>, full_name: &str) -> Result<usize, Refusal> {
        for (index, repository) in self.repositories.iter().enumerate() {
            let is_visible = match token.map(|token| (token, token.grant())) {
                None => !repository.private,
                Some((_, Some(grant))) => self.reaches(grant, index),
                Some((token, None)) => repository.role(&token.login) >= Role::Read,
            };
            if repository.deleted || !is_visible {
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
        Err(not_found())
    }
}
