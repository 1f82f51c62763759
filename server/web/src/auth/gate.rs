//! Denies by default. Before any handler runs, the route's own path decides the least that it takes:
//! a signed-in user; a role in `{repo}`; an administrator under `/admin`.

use std::net::IpAddr;

use axum::RequestExt;
use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_htmx::{HX_REDIRECT, HX_REQUEST};
use secrecy::{ExposeSecret, SecretString};
use tower_sessions::Session;
use tracegate_domain::{Actor, RepoId, TokenScope};
use tracegate_store::{ApiToken, By, Db, Deed, Repository, Tx, User, digest};

use super::session::signed_in_user;
use super::{ClientAddress, scope};
use crate::App;
use crate::error::{AppError, Found, Result, is_for_programs};

const PUBLIC: &[&str] = &[
    "/healthz",
    "/readyz",
    "/sign-in",
    "/sign-on/callback",
    "/join/{link}",
    "/static/{*file}",
    "/api/v1/openapi.json",
    "/webhooks/github/{repo}",
    "/webhooks/github/app",
    "/webhooks/gitea/{repo}",
];

pub fn is_public(route: &str) -> bool {
    PUBLIC.contains(&route)
}

#[derive(Clone)]
enum Proof {
    Token(SecretString),
    Session(Session),
}

impl Proof {
    async fn user(&self, db: &mut Db) -> Result<Option<(User, Option<ApiToken>)>> {
        let found = match self {
            Self::Token(token) => {
                db.user_by_api_token(token.expose_secret()).await?.map(|(user, token)| (user, Some(token)))
            }
            Self::Session(session) => match signed_in_user(session).await? {
                Some(id) => db.user(id).await?.map(|user| (user, None)),
                None => None,
            },
        };
        Ok(found.filter(|(user, _)| !user.disabled))
    }
}

/// Who is asking.
#[derive(Clone)]
pub struct Caller {
    pub user: User,
    /// Absent in a browser.
    pub token: Option<ApiToken>,
    pub address: IpAddr,
    proof: Proof,
}

impl Caller {
    /// The user as they are now, if their session or token still holds. For streams, which outlive the gate.
    pub async fn refresh(&self, db: &mut Db) -> Result<Option<User>> {
        if let Proof::Session(session) = &self.proof
            && db.session(&session.id().unwrap_or_default().to_string()).await?.is_none()
        {
            return Ok(None);
        }
        Ok(self.proof.user(db).await?.map(|(user, _)| user))
    }

    /// An administrator's narrower tokens have no part in that.
    pub fn is_admin(&self) -> bool {
        self.user.is_admin && self.token.as_ref().is_none_or(|token| token.scope == TokenScope::Full)
    }

    /// The hash under which their session is stored.
    pub fn session_hash(&self) -> Option<String> {
        match &self.proof {
            Proof::Session(session) => session.id().map(|id| digest(id.to_string())),
            Proof::Token(_) => None,
        }
    }

    pub fn by(&self) -> By {
        let via =
            self.token.as_ref().map_or("browser".to_owned(), |it| format!("token {}, {}", it.id, it.name));
        By::user(&self.user, via, self.address)
    }

    /// Commits `tx` with its entry in the audit log.
    pub async fn commit(&self, mut tx: Tx, deed: Deed, detail: &str) -> Result<()> {
        tx.audit(&self.by(), deed, None, detail).await?;
        Ok(tx.commit().await?)
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        parts.extensions.get().cloned().found()
    }
}

/// A repository, and who the caller is in it.
#[derive(Clone)]
pub struct Standing(pub Repository, pub Actor);

impl Standing {
    pub async fn load(db: &mut Db, repo: RepoId, user: &User) -> Result<Self> {
        let (role, repository) = db.role(repo, user).await?.zip(db.repository(repo).await?).found()?;
        let actor = db.actor(&repository, user, role).await?;
        Ok(Self(repository, actor))
    }
}

pub async fn gate(
    State(app): State<App>,
    route: MatchedPath,
    session: Session,
    ClientAddress(address): ClientAddress,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let route = route.as_str();
    if is_public(route) {
        return Ok(next.run(request).await);
    }
    let mut db = app.store.db();
    let proof = bearer_token(&request)
        .filter(|_| is_for_programs(route))
        .map_or(Proof::Session(session), Proof::Token);
    let Some((user, token)) = proof.user(&mut db).await? else { return Ok(turn_away(&request)) };

    if scope::is_for_admins(route) && !user.is_admin {
        return Err(AppError::forbidden("This takes an administrator."));
    }
    let parameters: RawPathParams = request.extract_parts().await.map_err(|_| AppError::not_found())?;
    let repo = parameters.iter().find(|(name, _)| *name == "repo");
    let repo = repo.map(|(_, id)| id.parse().ok().map(RepoId).found()).transpose()?;
    if let Some(token) = &token {
        scope::check(token, request.method(), route, repo)?;
    }
    if let Some(repo) = repo {
        request.extensions_mut().insert(Standing::load(&mut db, repo, &user).await?);
    }
    request.extensions_mut().insert(Caller { user, token, address, proof });
    Ok(next.run(request).await)
}

fn bearer_token(request: &Request) -> Option<SecretString> {
    let (scheme, token) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}

fn turn_away(request: &Request) -> Response {
    if is_for_programs(request.uri().path()) {
        let message = "Send an API token that has not expired, as `Authorization: Bearer ...`. Make one under Settings.";
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], message).into_response();
    }
    if request.headers().contains_key(HX_REQUEST) {
        return (StatusCode::UNAUTHORIZED, [(HX_REDIRECT, "/sign-in")]).into_response();
    }
    let wanted =
        request.uri().path_and_query().filter(|path| request.method() == Method::GET && *path != "/");
    let query = wanted.and_then(|path| serde_urlencoded::to_string([("next", path.as_str())]).ok());
    Redirect::to(&query.map_or("/sign-in".to_owned(), |query| format!("/sign-in?{query}"))).into_response()
}
