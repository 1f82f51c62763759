//! What a repository's reviews remember, and what is proposed.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use tracegate_domain::{MemoryId, RepoId, Role};
use tracegate_store::{MAX_ACCEPTED_MEMORIES, Memory, MemoryState};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::memories::{self, MAX_MEMORY_CHARACTERS, MemoryDecision, NewMemory};
use crate::auth::{Access, Maintainer};
use crate::routes::Routes;
use crate::view::When;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/memory", show)
        .post("/repos/{repo}/memory", write)
        .post("/repos/{repo}/memory/{id}", decide)
        .post("/repos/{repo}/memory/{id}/delete", delete)
}

#[derive(Template)]
#[template(path = "memory.html")]
struct MemoryPage {
    chrome: Chrome,
    access: Access,
    memories: Vec<Memory>,
    /// A memory that was refused.
    draft: String,
}

impl MemoryPage {
    fn that_are(&self, state: MemoryState) -> Vec<&Memory> {
        self.memories.iter().filter(|memory| memory.state == state).collect()
    }
}

fn here(repo: RepoId) -> String {
    format!("/repos/{repo}/memory")
}

async fn page(app: &App, chrome: Chrome, access: Access, draft: String) -> Page {
    respond!(MemoryPage {
        memories: app.store.db().memories(access.repository.id).await?,
        chrome,
        access,
        draft
    })
}

async fn show(State(app): State<App>, chrome: Chrome, access: Access) -> Page {
    page(&app, chrome, access, String::new()).await
}

async fn write(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    viewer: Access,
    Form(memory): Form<NewMemory>,
) -> Page {
    match memories::write(&app, &access, &memory).await {
        Ok(_) => chrome.report(&here(access.repository.id), Ok("Reviews will remember it.")).await,
        Err(error) => page(&app, chrome.failing(error), viewer, memory.text).await,
    }
}

async fn decide(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Path((repo, id)): Path<(RepoId, MemoryId)>,
    Form(decision): Form<MemoryDecision>,
) -> Page {
    let decided = memories::decide(&app, &access, id, decision).await;
    chrome.report(&here(repo), decided.map(|memory| format!("The memory is {}.", memory.state))).await
}

async fn delete(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Path((repo, id)): Path<(RepoId, MemoryId)>,
) -> Page {
    let deleted = memories::delete(&app, &access, id).await;
    chrome.report(&here(repo), deleted.map(|()| "The memory is deleted.")).await
}
