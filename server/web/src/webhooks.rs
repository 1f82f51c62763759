//! Takes the forges' deliveries: check the signature, store, answer. A worker does the rest.

use axum::Json;
use axum::RequestExt;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use tokio::sync::{Semaphore, SemaphorePermit};
use tracegate_domain::{ForgeKind, RepoId};
use tracegate_store::{Hook, Hosted, NewDelivery, Origin, Receipt, now};
use utoipa::ToSchema;

use crate::App;
use crate::error::{AppError, Result};

/// GitHub sends nothing larger.
const MAX_PAYLOAD_BYTES: usize = 25 << 20;
/// Anyone can send a body, since its signature is known only at its end. So the large ones take turns.
const LARGE_PAYLOAD_BYTES: usize = 1 << 20;
static LARGE_PAYLOADS: Semaphore = Semaphore::const_new(8);
/// GitHub gives up after ten seconds, and Gitea after five.
const PAYLOAD_PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);
const MAX_HEADER_CHARACTERS: usize = 100;
/// Strangers can cause the note of a wrong signature, so it is written at most this often.
const REFUSAL_RESOLUTION: std::time::Duration = std::time::Duration::from_secs(10);

/// A body that the secret of a repository, or of a GitHub App, has signed. There is no other way to get at one.
pub struct Signed {
    hook: Hook,
    headers: HeaderMap,
    body: Bytes,
}

/// Gitea and Forgejo send GitHub's header too.
fn is_signed(secret: &SecretString, body: &[u8], signature: &[u8]) -> bool {
    let given = signature.strip_prefix(b"sha256=").and_then(|digits| hex::decode(digits).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok();
    given.zip(mac).is_some_and(|(given, mac)| mac.chain_update(body).verify_slice(&given).is_ok())
}

fn refused() -> AppError {
    AppError::new(StatusCode::UNAUTHORIZED, "The signature does not match the webhook's secret.")
}

async fn read_payload(body: Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>)> {
    let (mut chunks, mut payload, mut turn) = (body.into_data_stream(), Vec::new(), None);
    while let Some(chunk) = chunks.next().await {
        payload.extend_from_slice(
            &chunk.map_err(|_| AppError::new(StatusCode::BAD_REQUEST, "The payload broke off."))?,
        );
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, "A payload may have up to 25 MiB."));
        }
        if payload.len() > LARGE_PAYLOAD_BYTES && turn.is_none() {
            turn = LARGE_PAYLOADS.acquire().await.ok();
        }
    }
    Ok((payload.into(), turn))
}

/// Takes the whole payload first, and goes on if the forge hangs up, as GitHub does after ten seconds. A delivery
/// then outlasts a database that restarts.
pub async fn see_through(request: Request, next: Next) -> Result<Response> {
    if !is_webhook(request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let too_slow = |_| AppError::new(StatusCode::REQUEST_TIMEOUT, "A payload must arrive within 30 seconds.");
    let (payload, turn) =
        tokio::time::timeout(PAYLOAD_PATIENCE, read_payload(body)).await.map_err(too_slow)??;
    let handling = async move {
        let _turn = turn;
        next.run(Request::from_parts(parts, payload.into())).await
    };
    tokio::spawn(tracegate_telemetry::in_current_span(handling)).await.map_err(AppError::internal)
}

pub fn is_webhook(path: &str) -> bool {
    path.starts_with("/webhooks/")
}

impl FromRequest<App> for Signed {
    type Rejection = AppError;

    async fn from_request(mut request: Request, app: &App) -> Result<Self> {
        let (mut db, mut secrets) = (app.store.db(), Vec::new());
        let repo =
            request.extract_parts::<Option<Path<RepoId>>>().await.map_err(|_| refused())?.map(|path| path.0);
        match repo {
            Some(repo) => {
                secrets.extend(db.hook_secret(&app.vault, repo).await?.map(|it| (Hook::Repository(repo), it)))
            }
            None => {
                for github_app in db.github_apps().await? {
                    let hook = Hook::App { id: github_app.id, about: None };
                    secrets.extend(github_app.hook_secret(&app.vault)?.map(|secret| (hook, secret)));
                }
            }
        }
        if secrets.is_empty() {
            return Err(refused());
        }
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, MAX_PAYLOAD_BYTES).await.map_err(AppError::internal)?;
        let signature = parts.headers.get("x-hub-signature-256").map_or(&[][..], |value| value.as_bytes());
        if let Some((hook, _)) = secrets.iter().find(|(_, secret)| is_signed(secret, &body, signature)) {
            return Ok(Self { hook: *hook, headers: parts.headers, body });
        }
        if let Some(repo) = repo
            && db
                .repository(repo)
                .await?
                .is_some_and(|it| it.hook_refused_at < Some(now() - REFUSAL_RESOLUTION))
        {
            db.note_hook_refused(repo).await?;
        }
        Err(refused())
    }
}

impl Signed {
    fn header(&self, name: &str) -> Result<&str> {
        let value = self.headers.get(name).and_then(|value| value.to_str().ok());
        let missing =
            || AppError::new(StatusCode::BAD_REQUEST, format!("The header {name} is missing or too long."));
        value.filter(|value| (1..=MAX_HEADER_CHARACTERS).contains(&value.len())).ok_or_else(missing)
    }

    /// A webhook made by hand sends a form unless its maker chose JSON.
    fn json(&self) -> Result<Bytes> {
        #[derive(Deserialize)]
        struct Form {
            payload: String,
        }
        if !self
            .header(header::CONTENT_TYPE.as_str())
            .is_ok_and(|kind| kind.contains("x-www-form-urlencoded"))
        {
            return Ok(self.body.clone());
        }
        let no_payload = |_| AppError::new(StatusCode::BAD_REQUEST, "The form has no field `payload`.");
        Ok(serde_urlencoded::from_bytes::<Form>(&self.body).map_err(no_payload)?.payload.into())
    }
}

#[derive(Serialize, ToSchema)]
pub struct Received {
    receipt: Receipt,
}

/// Takes a delivery from GitHub, signed in `X-Hub-Signature-256` with the repository's webhook secret.
#[utoipa::path(
    post,
    path = "/webhooks/github/{repo}",
    params(("X-Hub-Signature-256" = String, Header), ("X-GitHub-Event" = String, Header), ("X-GitHub-Delivery" = String, Header)),
    request_body = Object,
    responses((status = ACCEPTED, body = Received)),
)]
pub async fn github(State(app): State<App>, signed: Signed) -> Result<(StatusCode, Json<Received>)> {
    accept(&app, signed).await
}

/// Takes a delivery from Gitea or Forgejo, which send GitHub's three headers beside their own.
#[utoipa::path(
    post,
    path = "/webhooks/gitea/{repo}",
    params(("X-Hub-Signature-256" = String, Header), ("X-GitHub-Event" = String, Header), ("X-GitHub-Delivery" = String, Header)),
    request_body = Object,
    responses((status = ACCEPTED, body = Received)),
)]
pub async fn gitea(State(app): State<App>, signed: Signed) -> Result<(StatusCode, Json<Received>)> {
    accept(&app, signed).await
}

/// Takes a delivery to a GitHub App, signed with that App's webhook secret.
#[utoipa::path(
    post,
    path = "/webhooks/github/app",
    params(("X-Hub-Signature-256" = String, Header), ("X-GitHub-Event" = String, Header), ("X-GitHub-Delivery" = String, Header)),
    request_body = Object,
    responses((status = ACCEPTED, body = Received)),
)]
pub async fn github_app(State(app): State<App>, mut signed: Signed) -> Result<(StatusCode, Json<Received>)> {
    #[derive(Deserialize)]
    struct About {
        repository: Identified,
    }
    #[derive(Deserialize)]
    struct Identified {
        id: i64,
    }
    let Hook::App { id, .. } = signed.hook else { return Err(refused()) };
    let mut db = app.store.db();
    let github_app = db.github_app(id).await?.ok_or_else(refused)?;
    if github_app.hook_accepted_at.is_none() {
        db.note_app_hook_accepted(id).await?;
    }
    if let Ok(About { repository }) = serde_json::from_slice(&signed.json()?) {
        let hosted = Hosted {
            forge: ForgeKind::Github,
            host: github_app.host,
            full_name: String::new(),
            forge_id: repository.id,
        };
        signed.hook =
            Hook::App { id, about: db.repository_at(&Origin::Forge(hosted)).await?.map(|it| it.id) };
    }
    accept(&app, signed).await
}

async fn accept(app: &App, signed: Signed) -> Result<(StatusCode, Json<Received>)> {
    let delivery = NewDelivery {
        hook: signed.hook,
        guid: signed.header("X-GitHub-Delivery")?,
        event: signed.header("X-GitHub-Event")?,
        payload: &signed.json()?,
    };
    Ok((StatusCode::ACCEPTED, Json(Received { receipt: app.store.accept_delivery(&delivery).await? })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_the_example_in_githubs_documentation_and_nothing_near_it() {
        let secret = SecretString::from("It's a Secret to Everybody");
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_signed(&secret, b"Hello, World!", signature.as_bytes()));
        assert!(!is_signed(&secret, b"Hello, World?", signature.as_bytes()));
        for length in 0..signature.len() {
            assert!(!is_signed(&secret, b"Hello, World!", &signature.as_bytes()[..length]));
        }
    }
}
