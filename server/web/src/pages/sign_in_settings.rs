//! How a person signs in, and where they are signed in.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use serde::Deserialize;
use tracegate_store::{KnownIdentity, Team};

use super::Page;
use super::chrome::Chrome;
use super::entry::leave_for;
use crate::App;
use crate::actions::accounts::{self, PASSWORD, PasswordChange};
use crate::actions::sign_ins::{self, OpenSession};
use crate::actions::sign_on::{self, Provider, Purpose};
use crate::auth::{self, Browser};
use crate::routes::Routes;
use crate::view::When;

const HERE: &str = "/settings/sign-in";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(HERE, show)
        .post("/settings/password", change_password)
        .post("/settings/identities", connect)
        .post("/settings/identities/{id}/remove", remove_identity)
        .post("/settings/sign-ins/{id}/end", end_one)
        .post("/settings/sign-ins/end", end_others)
}

#[derive(Template)]
#[template(path = "people/sign_in_settings.html")]
struct SignInSettings {
    chrome: Chrome,
    sessions: Vec<OpenSession>,
    identities: Vec<KnownIdentity>,
    providers: Vec<Provider>,
    teams: Vec<Team>,
    has_password: bool,
}

async fn show(State(app): State<App>, chrome: Chrome) -> Page {
    let mut db = app.store.db();
    respond!(SignInSettings {
        sessions: sign_ins::list(&app, &chrome.caller).await?,
        identities: db.identities_of(chrome.user.id).await?,
        providers: sign_on::providers(&app).await?,
        teams: db.teams_of(chrome.user.id).await?,
        has_password: accounts::has_password(&app, &chrome.user).await?,
        chrome,
    })
}

async fn change_password(
    State(app): State<App>,
    chrome: Chrome,
    browser: Browser,
    Form(change): Form<PasswordChange>,
) -> Page {
    let changed = accounts::change_password(&app, &chrome.caller, change).await;
    if changed.is_ok() {
        auth::sign_in(&browser, chrome.user.id, PASSWORD, None).await?;
    }
    chrome
        .report(HERE, changed.map(|()| "Your password is changed, and your other sessions are ended."))
        .await
}

#[derive(Deserialize)]
struct Chosen {
    provider: String,
}

async fn connect(
    State(app): State<App>,
    chrome: Chrome,
    browser: Browser,
    Form(chosen): Form<Chosen>,
) -> Page {
    match sign_on::start(&app, &browser, &chosen.provider, Purpose::Connect { user: chrome.user.id }, HERE)
        .await
    {
        Ok(url) => leave_for(&url),
        Err(error) => chrome.report(HERE, Err::<&str, _>(error)).await,
    }
}

async fn remove_identity(State(app): State<App>, chrome: Chrome, Path(id): Path<i64>) -> Page {
    chrome
        .report(HERE, sign_ins::remove_identity(&app, &chrome.caller, id).await.map(|()| "Disconnected."))
        .await
}

async fn end_one(State(app): State<App>, chrome: Chrome, Path(id): Path<i64>) -> Page {
    chrome
        .report(HERE, sign_ins::end(&app, &chrome.caller, Some(id)).await.map(|()| "That session is ended."))
        .await
}

async fn end_others(State(app): State<App>, chrome: Chrome) -> Page {
    let ended = sign_ins::end(&app, &chrome.caller, None).await;
    chrome.report(HERE, ended.map(|()| "Your other sessions are ended.")).await
}
