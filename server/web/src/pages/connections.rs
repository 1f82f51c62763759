use askama::Template;
use axum::extract::State;
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_domain::{PublishMode, Publishing};
use tracegate_store::{NoticeHook, NoticeKind, Pull, Repository};

use super::Page;
use super::chrome::Chrome;
use super::enrol::show_webhook;
use crate::App;
use crate::actions::connections::{self, NewNoticeHook, RoleSource};
use crate::auth::{Access, Maintainer};
use crate::error::Result;
use crate::routes::Routes;
use crate::view::{Linked, When};

const TROUBLES_SHOWN: usize = 10;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/connections", show)
        .post("/repos/{repo}/connections/publishing", set_publishing)
        .post("/repos/{repo}/connections/token", lend_token)
        .post("/repos/{repo}/connections/webhook", renew_webhook)
        .post("/repos/{repo}/connections/roles", set_role_source)
        .post("/repos/{repo}/connections/notices", save_notice_hook)
        .post("/repos/{repo}/connections/notices/remove", remove_notice_hook)
}

#[derive(Template)]
#[template(path = "forge/connections.html")]
struct Connections {
    chrome: Chrome,
    repository: Repository,
    token_owner: Option<String>,
    webhook_url: String,
    troubles: Vec<(Pull, String)>,
    hook: Option<NoticeHook>,
}

impl Connections {
    fn is_sent(&self, kind: &NoticeKind) -> bool {
        let by_default = !matches!(kind, NoticeKind::NoFindings | NoticeKind::Answer);
        self.hook.as_ref().map_or(by_default, |hook| hook.kinds.contains(kind))
    }

    fn is_installed(&self) -> bool {
        self.repository.installation.is_some_and(|it| it.installation.is_some())
    }
}

async fn show(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    let (mut db, repository) = (app.store.db(), access.repository);
    let token_owner = match repository.token_owner_id.filter(|_| repository.installation.is_none()) {
        Some(id) => db.user(id).await?.map(|user| user.login),
        None => None,
    };
    respond!(Connections {
        webhook_url: connections::webhook_url(&app, &repository),
        troubles: db.troubled_publications(repository.id, TROUBLES_SHOWN).await?,
        hook: db.notice_hook(repository.id).await?,
        token_owner,
        repository,
        chrome,
    })
}

async fn back(chrome: &Chrome, access: &Access<Maintainer>, outcome: Result<()>, said: &str) -> Page {
    chrome.report(&format!("/repos/{}/connections", access.repository.id), outcome.map(|()| said)).await
}

/// An unticked box is absent, where the API's default is on.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PublishingForm {
    mode: PublishMode,
    check: bool,
    commands: bool,
}

async fn set_publishing(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(form): Form<PublishingForm>,
) -> Page {
    let wanted = Publishing { mode: form.mode, check: form.check, commands: form.commands };
    back(&chrome, &access, connections::set_publishing(&app, &access, wanted).await, "Saved.").await
}

async fn lend_token(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    back(
        &chrome,
        &access,
        connections::lend_token(&app, &access).await,
        "Your token now serves this repository.",
    )
    .await
}

async fn renew_webhook(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    show_webhook(
        chrome,
        access.repository.id,
        connections::renew_webhook(&app, &access.caller, &access.repository).await?,
    )
    .await
}

async fn set_role_source(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(source): Form<RoleSource>,
) -> Page {
    back(&chrome, &access, connections::set_role_source(&app, &access, source).await, "Saved.").await
}

async fn save_notice_hook(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Form(hook): Form<NewNoticeHook>,
) -> Page {
    let said = if hook.url.is_some() { "Saved. A first notice is on its way." } else { "Saved." };
    back(&chrome, &access, connections::save_notice_hook(&app, &access, hook).await, said).await
}

async fn remove_notice_hook(State(app): State<App>, chrome: Chrome, access: Access<Maintainer>) -> Page {
    back(&chrome, &access, connections::remove_notice_hook(&app, &access).await, "Removed.").await
}
