use askama::Template;
use axum_extra::extract::Form;
use tracegate_search::{Hit, Results, SearchKind};
use tracegate_store::IndexState;

use super::{Head, Pager, Visit};
use crate::actions::code::Opened;
use crate::actions::code::search::SearchQuery;
use crate::pages::Page;
use crate::pages::chrome::Chrome;
use crate::view::{counted, grouped, words};

#[derive(Template)]
#[template(path = "code/search.html")]
struct Search {
    chrome: Chrome,
    head: Head,
    opened: Opened,
    query: SearchQuery,
    results: Option<Results>,
    pager: Pager,
}

impl Search {
    fn symbol(&self, hit: &Hit) -> Option<tracegate_index::Symbol<'_>> {
        self.opened.codebase.snapshot.symbol_at(hit.place?)
    }

    fn link(&self, hit: &Hit) -> String {
        let urls = self.opened.urls;
        match (self.symbol(hit).filter(|_| hit.kind == SearchKind::Symbol), hit.line) {
            (Some(symbol), _) => urls.symbol(&symbol),
            (None, Some(line)) => urls.line(&hit.path, line),
            (None, None) => urls.path(&hit.path),
        }
    }
}

pub async fn show(Visit { mut chrome, head, opened }: Visit, Form(query): Form<SearchQuery>) -> Page {
    let mut results = None;
    if !query.q.trim().is_empty() {
        match opened.codebase.search(query.query()).await {
            Ok(found) => results = Some(found),
            Err(error) => chrome = chrome.failing(error),
        }
    }
    let total = results.as_ref().map_or(0, |results| results.total);
    respond!(Search { pager: head.pager(&query.window(), total), chrome, head, opened, query, results })
}
