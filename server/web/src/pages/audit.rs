use askama::Template;
use axum::extract::{Query, State};
use tracegate_domain::RepoId;
use tracegate_store::{AuditArea, RepositoryName};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::audit::{self, AuditPage, AuditQuery};
use crate::actions::directory::Choices;
use crate::auth::Admin;
use crate::routes::Routes;
use crate::view::{When, words};

pub fn routes(routes: Routes) -> Routes {
    routes.get("/admin/audit", show)
}

#[derive(Template)]
#[template(path = "people/audit.html")]
struct Audit {
    chrome: Chrome,
    query: AuditQuery,
    /// Absent if a filter cannot be read.
    page: Option<AuditPage>,
    repositories: Vec<RepositoryName>,
}

impl Audit {
    fn query_from(&self, before: Option<i64>) -> String {
        let before = before.map(|id| id.to_string()).unwrap_or_default();
        serde_urlencoded::to_string(AuditQuery { before, ..self.query.clone() }).unwrap_or_default()
    }
}

async fn show(State(app): State<App>, admin: Admin, chrome: Chrome, Query(query): Query<AuditQuery>) -> Page {
    let repositories =
        Choices::load(&app, &chrome.user, query.repository.parse().ok().map(RepoId)).await?.listed;
    respond!(match audit::page(&app, &admin, &query).await {
        Ok(page) => Audit { chrome, query, page: Some(page), repositories },
        Err(error) => Audit { chrome: chrome.failing(error), query, page: None, repositories },
    })
}
