//! A person's own settings.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use tracegate_domain::{ForgeKind, Preset, ToolMode};
use tracegate_store::{ApiToken, GitHubApp, Slot};

use super::Page;
use super::chrome::Chrome;
use super::forms::filled;
use super::model_form::{self, ModelForm, ModelPanel};
use crate::App;
use crate::actions::accounts::{self, NewApiToken, PasswordChange};
use crate::actions::forge_tokens::{self, ForgeToken, StoredForgeToken, WhichForge};
use crate::actions::keys::KeyState;
use crate::auth::{self, ClientAddress};
use crate::error::Found;
use crate::routes::Routes;
use crate::view::When;

const HERE: &str = "/settings";

pub fn routes(routes: Routes) -> Routes {
    routes
        .get(HERE, show)
        .post("/settings/model", save_model)
        .post("/settings/model/test", test_model)
        .post("/settings/model/remove", remove_model)
        .post("/settings/forges", save_forge_token)
        .post("/settings/forges/test", test_forge_token)
        .post("/settings/forges/remove", remove_forge_token)
        .post("/settings/api-tokens", create_api_token)
        .post("/settings/api-tokens/{id}/revoke", revoke_api_token)
        .post("/settings/password", change_password)
}

/// What a request adds to the stored state.
#[derive(Default)]
struct Fresh {
    model: Option<ModelForm>,
    forge: ForgeKind,
    forge_host: String,
    api_token: Option<String>,
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account {
    chrome: Chrome,
    model: ModelPanel,
    forge_tokens: Vec<StoredForgeToken>,
    github_apps: Vec<GitHubApp>,
    api_tokens: Vec<ApiToken>,
    fresh: Fresh,
}

async fn account(app: &App, chrome: Chrome, mut fresh: Fresh) -> Page {
    let mut db = app.store.db();
    respond!(Account {
        model: ModelPanel::load(app, &Slot::Model(chrome.user.id), fresh.model.take()).await?,
        forge_tokens: forge_tokens::list(app, &chrome.user).await?,
        github_apps: db.github_apps().await?,
        api_tokens: db.api_tokens(chrome.user.id).await?,
        fresh,
        chrome,
    })
}

async fn show(State(app): State<App>, chrome: Chrome) -> Page {
    account(&app, chrome, Fresh::default()).await
}

async fn save_model(State(app): State<App>, chrome: Chrome, Form(form): Form<ModelForm>) -> Page {
    match form.save(&app, &chrome.user, &Slot::Model(chrome.user.id)).await {
        Err(error) => {
            account(&app, chrome.failing(error), Fresh { model: Some(form), ..Fresh::default() }).await
        }
        saved => chrome.report(HERE, saved).await,
    }
}

async fn test_model(State(app): State<App>, chrome: Chrome) -> Page {
    chrome.report(HERE, model_form::test(&app, &Slot::Model(chrome.user.id)).await).await
}

async fn remove_model(State(app): State<App>, chrome: Chrome) -> Page {
    chrome.report(HERE, model_form::remove(&app, &Slot::Model(chrome.user.id)).await).await
}

async fn save_forge_token(State(app): State<App>, chrome: Chrome, Form(form): Form<ForgeToken>) -> Page {
    let (forge, forge_host) = (form.forge, form.host.clone().unwrap_or_default());
    match forge_tokens::save(&app, &chrome.user, ForgeToken { host: filled(&forge_host), ..form }).await {
        Ok(()) => chrome.report(HERE, Ok("The token is saved.")).await,
        Err(error) => {
            account(&app, chrome.failing(error), Fresh { forge, forge_host, ..Fresh::default() }).await
        }
    }
}

async fn test_forge_token(State(app): State<App>, chrome: Chrome, Form(which): Form<WhichForge>) -> Page {
    chrome
        .report(HERE, forge_tokens::test(&app, &chrome.user, &which).await.map(|passed| passed.message))
        .await
}

async fn remove_forge_token(State(app): State<App>, chrome: Chrome, Form(which): Form<WhichForge>) -> Page {
    chrome
        .report(
            HERE,
            forge_tokens::remove(&app, &chrome.user, &which).await.map(|()| "The token is removed."),
        )
        .await
}

async fn create_api_token(State(app): State<App>, chrome: Chrome, Form(new): Form<NewApiToken>) -> Page {
    match accounts::create_api_token(&app, &chrome.user, new).await {
        Ok(created) => {
            account(&app, chrome, Fresh { api_token: Some(created.token), ..Fresh::default() }).await
        }
        Err(error) => account(&app, chrome.failing(error), Fresh::default()).await,
    }
}

async fn revoke_api_token(State(app): State<App>, chrome: Chrome, Path(id): Path<i64>) -> Page {
    let revoked = app.store.db().revoke_api_token(chrome.user.id, id).await?.found();
    chrome.report(HERE, revoked.map(|()| "The token is revoked.")).await
}

async fn change_password(
    State(app): State<App>,
    chrome: Chrome,
    from: ClientAddress,
    Form(change): Form<PasswordChange>,
) -> Page {
    if let Err(error) = accounts::change_password(&app, &chrome.user, change, from).await {
        return account(&app, chrome.failing(error), Fresh::default()).await;
    }
    auth::sign_in(&chrome.session, chrome.user.id).await?;
    chrome.report(HERE, Ok("Your password is changed, and your other sessions are ended.")).await
}
