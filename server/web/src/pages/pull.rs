//! The page of a pull request or of one of its runs, its live stream, and its buttons.

use askama::Template;
use axum::Form;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Redirect};
use tracegate_domain::TraceEvent;
use tracegate_store::Run;

use super::Page;
use super::chrome::Chrome;
use super::review::{Place, Review, Tab, Viewing, diff_file};
use crate::actions::reviews::{self, ReviewRequest};
use crate::auth::{Access, Member, PullAccess, RunAccess};
use crate::error::{Found, Result};
use crate::routes::Routes;
use crate::view::Linked;
use crate::{App, follow};

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/pulls/{pull}", show_pull)
        .post("/repos/{repo}/pulls/{pull}/review", start)
        .post("/repos/{repo}/pulls/{pull}/cancel", cancel)
        .post("/repos/{repo}/pulls/{pull}/allow", allow)
        .post("/repos/{repo}/pulls/{pull}/refresh", refresh)
        .post("/repos/{repo}/pulls/{pull}/close", close)
        .get("/repos/{repo}/runs/{run}", show_run)
        .get("/repos/{repo}/runs/{run}/diff", show_file)
        .get("/repos/{repo}/runs/{run}/live", live)
}

#[derive(Template)]
#[template(path = "pull.html")]
struct PullPage {
    chrome: Chrome,
    review: Review,
}

async fn show_pull(
    State(app): State<App>,
    chrome: Chrome,
    target: PullAccess,
    RawQuery(query): RawQuery,
) -> Page {
    let run = app.store.db().latest_run(&target.pull).await?;
    respond!(PullPage {
        chrome,
        review: Review::load(app, target.access, target.pull, run, Place::of(query)?).await?
    })
}

async fn load(app: &App, access: Access, run: Run, place: Place) -> Result<Review> {
    let pull = app.store.db().pull(run.pull_id).await?.found()?;
    Review::load(app.clone(), access, pull, Some(run), place).await
}

async fn show_run(
    State(app): State<App>,
    chrome: Chrome,
    target: RunAccess,
    RawQuery(query): RawQuery,
) -> Page {
    respond!(PullPage { chrome, review: load(&app, target.access, target.run, Place::of(query)?).await? })
}

/// One file of the diff, for the page's script.
async fn show_file(State(app): State<App>, target: RunAccess, RawQuery(query): RawQuery) -> Page {
    let pull = app.store.db().pull(target.run.pull_id).await?.found()?;
    let page = Viewing::load(app, target.access, pull, Place::of(query)?).await?;
    Ok(Html(diff_file(&page, &target.run).await?).into_response())
}

async fn live(
    State(app): State<App>,
    target: RunAccess,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Page {
    let (access, place) = (target.access.clone(), Place::of(query)?);
    Ok(follow::stream(
        app.clone(),
        target.access,
        target.run,
        follow::last_seen(&headers, place.after),
        move |run, seen| {
            let (app, access, place) = (app.clone(), access.clone(), place.clone());
            async move {
                if matches!(place.tab, Tab::Diff | Tab::Tour | Tab::Map)
                    && !changes_the_diff(&app, &run, seen).await?
                {
                    return Ok(Vec::new());
                }
                follow::picture(&run, async { Ok(load(&app, access, run.clone(), place).await?.render()?) })
                    .await
            }
        },
    ))
}

/// The diff and its maps are costly to draw, and most events leave them as they are.
async fn changes_the_diff(app: &App, run: &Run, seen: i64) -> Result<bool> {
    let news = app.store.db().events(run.id, seen).await?;
    Ok(news.iter().any(|news| matches!(news.event, TraceEvent::Status { .. } | TraceEvent::Ledger { .. })))
}

async fn start(
    State(app): State<App>,
    target: PullAccess<Member>,
    Form(request): Form<ReviewRequest>,
) -> Page {
    reviews::start(&app, &target.access, &target.pull, request.key).await?;
    Ok(Redirect::to(&target.pull.url()).into_response())
}

async fn cancel(State(app): State<App>, target: PullAccess<Member>) -> Page {
    reviews::cancel(&app, &target.access, &target.pull).await?;
    Ok(Redirect::to(&target.pull.url()).into_response())
}

async fn allow(State(app): State<App>, target: PullAccess<Member>) -> Page {
    reviews::allow(&app, &target.access, &target.pull).await?;
    Ok(Redirect::to(&target.pull.url()).into_response())
}

async fn refresh(State(app): State<App>, chrome: Chrome, target: PullAccess<Member>) -> Page {
    let asked = reviews::refresh(&app, &target.access, &target.pull).await;
    chrome.report(&target.pull.url(), asked.map(|()| "Asking the forge. Reload in a moment.")).await
}

async fn close(State(app): State<App>, chrome: Chrome, target: PullAccess<Member>) -> Page {
    reviews::close(&app, &target.access, &target.pull).await?;
    chrome.report(&format!("/repos/{}", target.pull.repo_id), Ok("The comparison is closed.")).await
}
