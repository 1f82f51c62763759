//! Which commits can be read, and getting one indexed.

use askama::Template;
use axum::extract::{Request, State};
use axum::response::{Html, IntoResponse, Redirect};
use axum_extra::extract::Form;
use axum_htmx::HX_REFRESH;
use serde::Deserialize;
use tracegate_domain::Role;
use tracegate_store::{IndexState, IndexedCommit};

use super::Head;
use crate::App;
use crate::actions::code::{self, Revision, SNAPSHOTS_LISTED};
use crate::auth::{Access, Member};
use crate::pages::Page;
use crate::pages::chrome::Chrome;
use crate::pages::forms::{filled, local_path};
use crate::pages::repositories::REFS_SUGGESTED;
use crate::view::urls::with_query;
use crate::view::{When, grouped};

#[derive(Template)]
#[template(path = "code/not_indexed.html")]
struct NotIndexed {
    chrome: Chrome,
    head: Head,
}

pub(super) fn not_indexed(chrome: Chrome, head: Head) -> Page {
    respond!(NotIndexed { chrome, head })
}

#[derive(Template)]
#[template(path = "code/progress.html")]
struct Progress {
    head: Head,
}

/// Polled while an index runs. Once that has ended, the page that asked is loaded again.
pub async fn progress(State(app): State<App>, request: Request) -> Page {
    let (head, _) = Head::of_request(&mut request.into_parts().0, &app).await?;
    if head.is_waiting() {
        return Ok(Html(Progress { head }.render()?).into_response());
    }
    Ok([(HX_REFRESH, "true")].into_response())
}

#[derive(Template)]
#[template(path = "code/snapshots.html")]
struct List {
    chrome: Chrome,
    head: Head,
    commits: Vec<IndexedCommit>,
    refs: Vec<String>,
}

pub async fn list(State(app): State<App>, chrome: Chrome, request: Request) -> Page {
    let (head, _) = Head::of_request(&mut request.into_parts().0, &app).await?;
    let mut db = app.store.db();
    let mut refs = db.refs(head.repository.id).await?.names;
    refs.truncate(REFS_SUGGESTED);
    respond!(List {
        commits: db.indexed_commits(head.repository.id, SNAPSHOTS_LISTED).await?,
        refs,
        chrome,
        head
    })
}

#[derive(Deserialize)]
pub struct Wish {
    commit: Option<String>,
    /// The page to return to.
    #[serde(default)]
    next: String,
}

pub async fn start(State(app): State<App>, access: Access<Member>, Form(wish): Form<Wish>) -> Page {
    let name = code::request_index(&app, &access, &Revision { commit: wish.commit }).await?;
    let code = || with_query(&format!("/repos/{}/code", access.repository.id), [("commit", name)]);
    Ok(Redirect::to(local_path(&filled(&wish.next).unwrap_or_else(code))).into_response())
}
