//! A person's own settings.

use std::collections::HashMap;

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use tracegate_domain::{ForgeKind, Preset, RepoId, TokenScope, ToolMode};
use tracegate_store::{ApiToken, GitHubApp, NewApiToken, Slot, now};

use super::Page;
use super::chrome::Chrome;
use super::forms::{filled, whole_number};
use super::model_form::{self, ModelForm, ModelPanel};
use crate::App;
use crate::actions::api_tokens;
use crate::actions::directory::Choices;
use crate::actions::forge_tokens::{self, ForgeToken, StoredForgeToken, WhichForge};
use crate::actions::keys::KeyState;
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
}

/// What a request adds to the stored state.
#[derive(Default)]
struct Fresh {
    model: Option<ModelForm>,
    forge: ForgeKind,
    forge_host: String,
    api_token: Option<String>,
    repository: Option<RepoId>,
}

#[derive(Deserialize)]
struct Chosen {
    repository: Option<RepoId>,
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account {
    chrome: Chrome,
    model: ModelPanel,
    forge_tokens: Vec<StoredForgeToken>,
    github_apps: Vec<GitHubApp>,
    api_tokens: Vec<ApiToken>,
    reached: HashMap<RepoId, String>,
    choices: Choices,
    fresh: Fresh,
}

impl Account {
    fn reach_of(&self, token: &ApiToken) -> &str {
        let name = |id| self.reached.get(&id).map_or("a repository that you left", String::as_str);
        token.repo_id.map_or("all your repositories", name)
    }

    fn has_expired(&self, token: &ApiToken) -> bool {
        token.expires_at <= now()
    }
}

async fn account(app: &App, chrome: Chrome, mut fresh: Fresh) -> Page {
    let mut db = app.store.db();
    let api_tokens = db.api_tokens(chrome.user.id).await?;
    let held_to: Vec<_> = api_tokens.iter().filter_map(|token| token.repo_id).collect();
    respond!(Account {
        model: ModelPanel::load(app, &Slot::Model(chrome.user.id), fresh.model.take()).await?,
        forge_tokens: forge_tokens::list(app, &chrome.user).await?,
        github_apps: db.github_apps().await?,
        reached: db.names_of(&chrome.user, &held_to).await?,
        choices: Choices::load(app, &chrome.user, fresh.repository).await?,
        api_tokens,
        fresh,
        chrome,
    })
}

async fn show(State(app): State<App>, chrome: Chrome, Query(Chosen { repository }): Query<Chosen>) -> Page {
    account(&app, chrome, Fresh { repository, ..Fresh::default() }).await
}

async fn save_model(State(app): State<App>, chrome: Chrome, Form(form): Form<ModelForm>) -> Page {
    match form.save(&app, &chrome.caller, &Slot::Model(chrome.user.id)).await {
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
    chrome.report(HERE, model_form::remove(&app, &chrome.caller, &Slot::Model(chrome.user.id)).await).await
}

async fn save_forge_token(State(app): State<App>, chrome: Chrome, Form(form): Form<ForgeToken>) -> Page {
    let (forge, forge_host) = (form.forge, form.host.clone().unwrap_or_default());
    match forge_tokens::save(&app, &chrome.caller, ForgeToken { host: filled(&forge_host), ..form }).await {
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
            forge_tokens::remove(&app, &chrome.caller, &which).await.map(|()| "The token is removed."),
        )
        .await
}

#[derive(Deserialize)]
struct TokenForm {
    name: String,
    #[serde(default)]
    scope: TokenScope,
    #[serde(default)]
    repository: String,
    days: Option<u32>,
}

async fn create_api_token(State(app): State<App>, chrome: Chrome, Form(form): Form<TokenForm>) -> Page {
    let created = async {
        let repository = filled(&form.repository).map(|id| whole_number("The repository", &id).map(RepoId));
        let new = NewApiToken {
            name: form.name,
            scope: form.scope,
            repository: repository.transpose()?,
            days: form.days,
        };
        api_tokens::create(&app, &chrome.caller, &new).await
    };
    match created.await {
        Ok(created) => {
            account(&app, chrome, Fresh { api_token: Some(created.token), ..Fresh::default() }).await
        }
        Err(error) => account(&app, chrome.failing(error), Fresh::default()).await,
    }
}

async fn revoke_api_token(State(app): State<App>, chrome: Chrome, Path(id): Path<i64>) -> Page {
    chrome
        .report(HERE, api_tokens::revoke(&app, &chrome.caller, id).await.map(|()| "The token is revoked."))
        .await
}
