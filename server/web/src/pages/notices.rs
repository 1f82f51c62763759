use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::deliveries::Older;
use crate::actions::notices::{self, OwnNotice, PAGE_SIZE, SeenThrough};
use crate::routes::Routes;
use crate::view::When;

const HERE: &str = "/notices";

pub fn routes(routes: Routes) -> Routes {
    routes.get(HERE, show).post("/notices/seen", see)
}

#[derive(Template)]
#[template(path = "notices.html")]
struct Notices {
    chrome: Chrome,
    notices: Vec<OwnNotice>,
}

async fn show(State(app): State<App>, chrome: Chrome, Query(older): Query<Older>) -> Page {
    respond!(Notices { notices: notices::list(&app, &chrome.user, &older).await?, chrome })
}

async fn see(State(app): State<App>, chrome: Chrome, Form(seen): Form<SeenThrough>) -> Page {
    app.store.db().see_notices(chrome.user.id, seen.through).await?;
    Ok(Redirect::to(HERE).into_response())
}
