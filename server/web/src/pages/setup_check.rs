//! Whether a repository's tests can run in the sandbox.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use tracegate_domain::Role;
use tracegate_store::SetupCheck;

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::fixes;
use crate::auth::{Access, Member};
use crate::routes::Routes;
use crate::view::fix::ending_class;
use crate::view::markdown::to_html;
use crate::view::{When, duration, words};

pub fn routes(routes: Routes) -> Routes {
    routes.get("/repos/{repo}/setup-check", show).post("/repos/{repo}/setup-check", start)
}

#[derive(Template)]
#[template(path = "fix/setup_check.html")]
struct SetupPage {
    chrome: Chrome,
    access: Access,
    check: Option<SetupCheck>,
}

async fn show(State(app): State<App>, chrome: Chrome, access: Access) -> Page {
    respond!(SetupPage { check: app.store.db().setup_check(access.repository.id).await?, chrome, access })
}

async fn start(State(app): State<App>, access: Access<Member>) -> Page {
    fixes::check_setup(&app, &access).await?;
    Ok(Redirect::to(&format!("/repos/{}/setup-check", access.repository.id)).into_response())
}
