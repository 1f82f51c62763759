//! The list of repositories, and each one's own page.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect};
use tracegate_domain::Role;
use tracegate_store::{Payer, Refs, Repository, Slot};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::directory;
use crate::actions::listing::{Listing, NameQuery};
use crate::actions::repositories;
use crate::actions::reviews::{self, Comparison};
use crate::api::{InboxQuery, PullPage};
use crate::auth::{Access, Member};
use crate::routes::Routes;
use crate::view::{Linked, When, words};

/// The form suggests this many refs, and takes any.
pub(super) const REFS_SUGGESTED: usize = 1_000;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos", list)
        .get("/repos/{repo}", show)
        .post("/repos/{repo}/compare", compare)
        .post("/repos/{repo}/sync", sync)
}

#[derive(Template)]
#[template(path = "repositories.html")]
struct List {
    chrome: Chrome,
    page: Listing<(Repository, Role)>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(query): Query<NameQuery>) -> Page {
    respond!(List { page: directory::repositories(&app, &chrome.caller, query).await?, chrome })
}

#[derive(Template)]
#[template(path = "repository.html")]
struct Home {
    chrome: Chrome,
    repository: Repository,
    role: Role,
    page: PullPage,
    refs: Refs,
    draft: Comparison,
    has_own_model: bool,
}

async fn home(
    app: &App,
    chrome: Chrome,
    repository: Repository,
    role: Role,
    draft: Option<Comparison>,
) -> Page {
    let mut db = app.store.db();
    let mut refs = db.refs(repository.id).await?;
    refs.names.truncate(REFS_SUGGESTED);
    let usual =
        || Comparison { base: refs.default_branch.clone().unwrap_or_default(), ..Comparison::default() };
    respond!(Home {
        page: InboxQuery { repository: Some(repository.id.0), ..InboxQuery::default() }
            .run(app, &chrome.user)
            .await?,
        has_own_model: db.credential(&Slot::Model(chrome.user.id)).await?.is_some(),
        draft: draft.unwrap_or_else(usual),
        refs,
        repository,
        role,
        chrome,
    })
}

async fn show(State(app): State<App>, chrome: Chrome, access: Access) -> Page {
    home(&app, chrome, access.repository, access.role, None).await
}

async fn compare(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Member>,
    Form(draft): Form<Comparison>,
) -> Page {
    match reviews::compare(&app, &access, &draft).await {
        Ok(run) => Ok(Redirect::to(&format!("/repos/{}/runs/{run}", access.repository.id)).into_response()),
        Err(error) => home(&app, chrome.failing(error), access.repository, access.role, Some(draft)).await,
    }
}

async fn sync(State(app): State<App>, chrome: Chrome, access: Access<Member>) -> Page {
    let asked = repositories::sync(&app, &access).await;
    chrome
        .report(&format!("/repos/{}", access.repository.id), asked.map(|()| "Looking for changes now."))
        .await
}
