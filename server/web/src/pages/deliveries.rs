use askama::Template;
use axum::extract::{Path, Query, State};
use tracegate_domain::RepoId;
use tracegate_store::{Delivery, DeliveryState, Repository};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::deliveries::{self, Older, PAGE_SIZE};
use crate::auth::{Access, Admin, Maintainer};
use crate::routes::Routes;
use crate::view::When;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/deliveries", show)
        .post("/repos/{repo}/deliveries/{id}/replay", replay)
        .get("/admin/deliveries", show_others)
        .post("/admin/deliveries/{id}/replay", replay_other)
}

#[derive(Template)]
#[template(path = "forge/deliveries.html")]
struct Deliveries {
    chrome: Chrome,
    here: String,
    repository: Option<Repository>,
    deliveries: Vec<Delivery>,
}

impl Deliveries {
    fn is_busy(&self) -> bool {
        self.deliveries.iter().any(|delivery| delivery.state == DeliveryState::Queued)
    }
}

fn url(repo: Option<RepoId>) -> String {
    repo.map_or("/admin/deliveries".to_owned(), |repo| format!("/repos/{repo}/deliveries"))
}

async fn page(app: &App, chrome: Chrome, repository: Option<Repository>, older: Older) -> Page {
    let repo = repository.as_ref().map(|it| it.id);
    respond!(Deliveries {
        deliveries: deliveries::list(app, repo, &older).await?,
        here: url(repo),
        repository,
        chrome
    })
}

async fn replay_in(app: &App, chrome: Chrome, repo: Option<RepoId>, id: i64) -> Page {
    chrome
        .report(
            &url(repo),
            deliveries::replay(app, &chrome.user, repo, id).await.map(|()| "It is queued again."),
        )
        .await
}

async fn show(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Query(older): Query<Older>,
) -> Page {
    page(&app, chrome, Some(access.repository), older).await
}

async fn show_others(State(app): State<App>, _: Admin, chrome: Chrome, Query(older): Query<Older>) -> Page {
    page(&app, chrome, None, older).await
}

async fn replay(
    State(app): State<App>,
    chrome: Chrome,
    _: Access<Maintainer>,
    Path((repo, id)): Path<(RepoId, i64)>,
) -> Page {
    replay_in(&app, chrome, Some(repo), id).await
}

async fn replay_other(State(app): State<App>, _: Admin, chrome: Chrome, Path(id): Path<i64>) -> Page {
    replay_in(&app, chrome, None, id).await
}
