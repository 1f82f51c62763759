//! The administrators' page of lanes, workers and failing jobs.

use askama::Template;
use axum::extract::{Path, State};
use tracegate_domain::JobId;
use tracegate_store::JobState;

use super::Page;
use super::admin::job_title;
use super::chrome::Chrome;
use crate::App;
use crate::actions::queue::{self, Queue};
use crate::auth::Admin;
use crate::routes::Routes;
use crate::view::{When, duration};

const HERE: &str = "/admin/jobs";

pub fn routes(routes: Routes) -> Routes {
    routes.get(HERE, show).post("/admin/jobs/{id}/retry", retry).post("/admin/jobs/{id}/dismiss", dismiss)
}

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    chrome: Chrome,
    queue: Queue,
}

fn delay(lane: &tracegate_store::LaneLoad) -> String {
    lane.waiting_since.map(|_| duration(lane.delay().as_millis() as u64)).unwrap_or_default()
}

async fn show(State(app): State<App>, admin: Admin, chrome: Chrome) -> Page {
    respond!(QueuePage { queue: queue::state(&app, &admin).await?, chrome })
}

async fn retry(State(app): State<App>, admin: Admin, chrome: Chrome, Path(id): Path<JobId>) -> Page {
    chrome.report(HERE, queue::retry(&app, &admin, id).await.map(|()| "It is queued again.")).await
}

async fn dismiss(State(app): State<App>, admin: Admin, chrome: Chrome, Path(id): Path<JobId>) -> Page {
    chrome.report(HERE, queue::dismiss(&app, &admin, id).await.map(|()| "Dismissed.")).await
}
