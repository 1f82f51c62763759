//! The manifest flow: this page posts to GitHub, which sends the browser back with a code.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::Form;
use secrecy::ExposeSecret;
use serde::Deserialize;
use tracegate_domain::{Endpoint, ForgeKind};
use tracegate_store::{GitHubApp, Payer, digest, random_token};
use url::Url;

use super::Page;
use super::chrome::Chrome;
use super::forms::filled;
use crate::App;
use crate::actions::forge_tokens::forge_host;
use crate::actions::github_app::{self, AppSettings};
use crate::auth::Admin;
use crate::error::{AppError, Result};
use crate::routes::{Routes, content_policy_with_form_to};
use crate::view::When;

const HERE: &str = "/admin/github-app";
/// In the session: the `state` that GitHub must send back, and which GitHub it went to.
const STARTED: &str = "github_app";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(HERE, show)
        .get("/admin/github-app/created", created)
        .get("/admin/github-app/installed", installed)
        .post("/admin/github-app/{id}", configure)
        .post("/admin/github-app/{id}/remove", remove)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    host: String,
    organisation: String,
}

struct Offer {
    host: Url,
    target: String,
    manifest: String,
    can_deliver: bool,
}

#[derive(Template)]
#[template(path = "forge/app.html")]
struct AppPage {
    chrome: Chrome,
    apps: Vec<GitHubApp>,
    owner: Owner,
    offer: Option<Offer>,
}

fn is_listed(app: &GitHubApp, account: &i64) -> bool {
    app.installations.iter().any(|installation| installation.account.id == *account)
}

async fn offer(app: &App, chrome: &Chrome, owner: &Owner) -> Result<Option<Offer>> {
    let (mut db, host) = (app.store.db(), forge_host(ForgeKind::Github, filled(&owner.host).as_deref())?);
    if db.github_app_on(&host).await?.is_some() {
        return Ok(None);
    }
    // Found out afterwards, this would leave an App on GitHub whose key nobody has.
    if !owner.host.is_empty() {
        app.outside.check_address(&db.settings().await?.egress, &host).await?;
    }
    // Kept, so that the same page in a second tab does not void the first.
    let started = chrome.session.get::<(String, Url)>(STARTED).await?.filter(|(_, known)| *known == host);
    let state = started.map_or(random_token("")?.expose_secret().to_owned(), |(state, _)| state);
    chrome.session.insert(STARTED, (&state, &host)).await?;
    Ok(Some(Offer {
        target: github_app::manifest_target(&host, filled(&owner.organisation).as_deref(), &state)?,
        manifest: github_app::manifest(&host, &app.public_url).to_string(),
        can_deliver: github_app::can_deliver(&host, &app.public_url),
        host,
    }))
}

async fn show(State(app): State<App>, _: Admin, chrome: Chrome, Query(owner): Query<Owner>) -> Page {
    let (chrome, offer) = match offer(&app, &chrome, &owner).await {
        Ok(offer) => (chrome, offer),
        Err(error) => (chrome.failing(error), None),
    };
    let policy = offer
        .as_ref()
        .map(|it| [(header::CONTENT_SECURITY_POLICY, content_policy_with_form_to(&Endpoint::of(&it.host)))]);
    let page: Page = respond!(AppPage { apps: app.store.db().github_apps().await?, chrome, owner, offer });
    Ok((policy, page?).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Created {
    code: String,
    state: String,
}

async fn created(State(app): State<App>, admin: Admin, chrome: Chrome, Query(back): Query<Created>) -> Page {
    let started = chrome.session.get::<(String, Url)>(STARTED).await?;
    let finished = match started.filter(|(state, _)| digest(state) == digest(&back.state)) {
        Some((_, host)) => github_app::finish(&app, &admin, &host, &back.code).await,
        None => Err(AppError::forbidden("This browser did not ask for that App. Start again here.")),
    };
    if finished.is_err() {
        return chrome.report(HERE, finished).await;
    }
    chrome.session.remove_value(STARTED).await?;
    Ok(Redirect::to(&finished?).into_response())
}

/// The query is not believed: GitHub is asked.
async fn installed(State(app): State<App>, admin: Admin, chrome: Chrome) -> Page {
    chrome
        .report(
            HERE,
            github_app::look_again(&app, &admin).await.map(|()| "Its repositories are being enrolled."),
        )
        .await
}

async fn configure(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Path(id): Path<i64>,
    Form(settings): Form<AppSettings>,
) -> Page {
    chrome.report(HERE, github_app::configure(&app, &admin, id, settings).await.map(|()| "Saved.")).await
}

async fn remove(State(app): State<App>, admin: Admin, chrome: Chrome, Path(id): Path<i64>) -> Page {
    chrome
        .report(
            HERE,
            github_app::remove(&app, &admin, id).await.map(|()| "Removed. Delete it on GitHub too."),
        )
        .await
}
