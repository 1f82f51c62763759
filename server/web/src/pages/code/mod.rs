//! A repository's code at an indexed commit: directories, files, symbols, search and the map.

mod files;
mod indexing;
mod map;
mod search;
mod symbol;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use tracegate_domain::{CommitSha, Role};
use tracegate_store::{IndexState, Repository};

use super::chrome::Chrome;
use crate::App;
use crate::actions::code::{Opened, Revision, Window};
use crate::auth::Access;
use crate::error::Result;
use crate::routes::Routes;
use crate::view::urls::with_query;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/code", files::show)
        .get("/repos/{repo}/code/{commit}", files::show)
        .get("/repos/{repo}/code/{commit}/", files::show)
        .get("/repos/{repo}/code/{commit}/{*path}", files::show)
        .get("/repos/{repo}/skipped", files::skipped)
        .get("/repos/{repo}/symbol", symbol::show)
        .get("/repos/{repo}/symbol/{commit}", symbol::show)
        .get("/repos/{repo}/search", search::show)
        .get("/repos/{repo}/map", map::show)
        .post("/repos/{repo}/layouts", map::save)
        .post("/repos/{repo}/layouts/{id}/delete", map::delete)
        .get("/repos/{repo}/snapshots", indexing::list)
        .post("/repos/{repo}/snapshots", indexing::start)
        .get("/repos/{repo}/snapshots/progress", indexing::progress)
}

/// What stands above every code page.
struct Head {
    repository: Repository,
    role: Role,
    /// What the reader asked for, or else the default branch. Empty if that is not known.
    revision: String,
    /// Absent if it is not indexed.
    commit: Option<CommitSha>,
    /// Of the newest attempt to index the revision.
    state: IndexState,
    /// This page's address.
    url: String,
}

impl Head {
    async fn of_request(parts: &mut Parts, app: &App) -> Result<(Self, Option<Opened>)> {
        let access: Access = Access::from_request_parts(parts, app).await?;
        let repo = access.repository.id;
        let revision = Revision::of_request(parts).await?.name(app, repo).await?.unwrap_or_default();
        // The state is read first, so that an index which ends meanwhile is not shown as absent.
        let state = app.store.db().index_state(repo, &revision).await?;
        let opened = Opened::at(app, &access, &revision).await?;
        let head = Self {
            commit: opened.as_ref().map(|opened| opened.urls.commit),
            url: parts.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            repository: access.repository,
            role: access.role,
            revision,
            state,
        };
        Ok((head, opened))
    }

    /// One of the repository's pages, at this commit.
    fn tab(&self, page: &str) -> String {
        let commit = self.commit.map_or_else(|| self.revision.clone(), |commit| commit.to_string());
        with_query(&format!("/repos/{}/{page}", self.repository.id), [("commit", commit)])
    }

    fn is_named(&self) -> bool {
        self.revision.parse::<CommitSha>().is_err()
    }

    /// For an index, or for the first look at the repository.
    fn is_waiting(&self) -> bool {
        let is_new = self.repository.synced_at.is_none() && self.repository.problem.is_none();
        self.state.is_active() || self.revision.is_empty() && is_new
    }

    /// This page's address, with one parameter set and at its first page unless that is the parameter.
    fn with(&self, name: &str, value: impl ToString) -> String {
        let (path, query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let kept = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        let kept = kept.filter(|(other, _)| other != name && other != "offset");
        with_query(path, kept.chain([(name.to_owned(), value.to_string())]))
    }

    fn pager(&self, window: &Window, total: usize) -> Pager {
        let link = |offset| self.with("offset", offset);
        Pager { previous: window.previous().map(link), next: window.next(total).map(link) }
    }
}

struct Pager {
    previous: Option<String>,
    next: Option<String>,
}

/// A visit to an indexed commit. For any other, the reader gets the page that says so.
struct Visit {
    chrome: Chrome,
    head: Head,
    opened: Opened,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        let (head, opened) = Head::of_request(parts, app).await.map_err(IntoResponse::into_response)?;
        let chrome = Chrome::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
        match opened {
            Some(opened) => Ok(Self { chrome, head, opened }),
            None => Err(indexing::not_indexed(chrome, head).into_response()),
        }
    }
}
