//! Signing in through OpenID Connect or GitHub: the way to the provider, and back.

mod admission;

use std::time::Duration;

use axum::http::StatusCode;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use tower_sessions::Expiry;
use tracegate_domain::{Challenge, SignOnRules, Timestamp, UserId};
use tracegate_store::{By, Deed, GitHubApp, Grants, Link, now, random_token};
use url::Url;

use super::accounts::valid_login;
use crate::App;
use crate::auth::{self, Browser};
use crate::error::{AppError, Found, Result};

pub const CALLBACK: &str = "sign-on/callback";
const OIDC: &str = "oidc";
const ATTEMPTS: &str = "sign_on";
/// Each tab of a browser may be on its way.
const MAX_ATTEMPTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// What the operator has set.
pub struct SignOn {
    /// What the OpenID Connect provider is called, if there is one.
    pub oidc_name: Option<String>,
    pub rules: SignOnRules,
    pub passwords: bool,
    /// How long a provider's word holds.
    pub lifetime: Duration,
}

pub struct Provider {
    pub key: String,
    pub name: String,
    github: Option<GitHubApp>,
}

pub async fn providers(app: &App) -> Result<Vec<Provider>> {
    let oidc = app.sign_on.oidc_name.clone().map(|name| Provider { key: OIDC.into(), name, github: None });
    let on_github = |github: GitHubApp| Provider {
        key: github.id.to_string(),
        name: match github.host.authority() {
            "github.com" => "GitHub".to_owned(),
            other => format!("GitHub at {other}"),
        },
        github: Some(github),
    };
    Ok(oidc.into_iter().chain(app.store.db().github_apps().await?.into_iter().map(on_github)).collect())
}

async fn provider(app: &App, key: &str) -> Result<Provider> {
    providers(app).await?.into_iter().find(|provider| provider.key == key).found()
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Purpose {
    SignIn,
    /// An empty login stands for the provider's.
    Join {
        link: i64,
        login: String,
    },
    Connect {
        user: UserId,
    },
}

impl Purpose {
    pub fn joining(link: &Link, login: &str) -> Result<Self> {
        let is_named = !login.trim().is_empty() && !matches!(link.grants, Grants::Reset { .. });
        Ok(Self::Join { link: link.id, login: if is_named { valid_login(login)? } else { String::new() } })
    }
}

#[derive(Serialize, Deserialize)]
struct Attempt {
    provider: String,
    challenge: Challenge,
    purpose: Purpose,
    next: String,
    until: Timestamp,
}

async fn attempts(browser: &Browser) -> Result<Vec<Attempt>> {
    let all: Vec<Attempt> = browser.session.get(ATTEMPTS).await?.unwrap_or_default();
    Ok(all.into_iter().filter(|attempt| now() < attempt.until).collect())
}

fn unanswered(cause: impl ToString) -> AppError {
    // Not 502: a session is not saved under it, and a proxy may put its own page in its place.
    AppError::new(StatusCode::FAILED_DEPENDENCY, cause)
}

/// Returns where the browser goes. `next` is where it ends up.
pub async fn start(app: &App, browser: &Browser, key: &str, purpose: Purpose, next: &str) -> Result<Url> {
    let random = || random_token("").map(|token| token.expose_secret().to_owned());
    let callback = app.public_url.join(CALLBACK).map_err(AppError::internal)?;
    let challenge = Challenge { callback, state: random()?, nonce: random()?, verifier: random()? };
    let url = match provider(app, key).await?.github {
        Some(github) => app.outside.start_github_sign_in(&github.host, &github.client_id, &challenge),
        None => app.outside.start_oidc(&challenge).await.map_err(unanswered)?,
    };
    let mut attempts = attempts(browser).await?;
    attempts.insert(
        0,
        Attempt { provider: key.into(), challenge, purpose, next: next.into(), until: now() + PATIENCE },
    );
    attempts.truncate(MAX_ATTEMPTS);
    if auth::signed_in_user(&browser.session).await?.is_none() {
        // A stranger's session is not worth keeping for a month.
        let patience = PATIENCE.try_into().map_err(AppError::internal)?;
        browser.session.set_expiry(Some(Expiry::OnInactivity(patience)));
    }
    browser.session.insert(ATTEMPTS, attempts).await?;
    Ok(url)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    state: String,
    code: String,
    error: Option<String>,
    error_description: Option<String>,
}

/// Returns where the browser goes on to.
pub async fn finish(app: &App, browser: &Browser, answer: Answer) -> Result<String> {
    let mut attempts = attempts(browser).await?;
    let unknown =
        || AppError::invalid("This browser did not start that sign-in, or it took too long. Try again.");
    let position = attempts.iter().position(|it| it.challenge.state == answer.state).ok_or_else(unknown)?;
    let Attempt { provider: key, challenge, purpose, next, .. } = attempts.remove(position);
    browser.session.insert(ATTEMPTS, attempts).await?;
    let Provider { name, github, .. } = provider(app, &key).await?;
    if let Some(error) = answer.error {
        let why = answer.error_description.unwrap_or(error);
        return Err(AppError::forbidden(format!("{name} did not sign you in: {why:.300}")));
    }
    if let Purpose::Connect { user } = purpose
        && auth::signed_in_user(&browser.session).await? != Some(user)
    {
        return Err(unknown());
    }

    let mut db = app.store.db();
    let vouched = match &github {
        Some(github) => {
            let (egress, secret) = (db.settings().await?.egress, github.client_secret(&app.vault)?);
            let client = (&github.host, github.client_id.as_str(), &secret);
            let answer = app.outside.finish_github_sign_in(&egress, client, &challenge, &answer.code).await;
            answer.map(|(identity, account)| (identity, Some(account))).map_err(|cause| cause.message)
        }
        None => app.outside.finish_oidc(&challenge, &answer.code).await.map(|identity| (identity, None)),
    };
    let (identity, account) = match vouched {
        Ok(vouched) => vouched,
        Err(why) => {
            db.audit(&By::stranger(&name, browser.address), Deed::SignInRefused, None, &why).await?;
            return Err(unanswered(why));
        }
    };

    let user = admission::admit(app, &identity, &purpose, (&name, browser.address)).await?;
    if let Some((github, account)) = github.zip(account) {
        let mut tx = app.store.begin().await?;
        tx.meet_on_github(user, &github.host, &account).await?;
        tx.commit().await?;
    }
    if !matches!(purpose, Purpose::Connect { .. }) {
        auth::sign_in(browser, user, &name, Some(app.sign_on.lifetime)).await?;
    }
    Ok(next)
}
