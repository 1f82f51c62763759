//! The Map tab: the Review Map, drawn or as a list.

use askama::Template;
use serde::{Deserialize, Serialize};
use tracegate_index::Certainty;
use tracegate_maps::{Group, MapNode, Neighbour, ReviewMap, ReviewMapQuery};
use tracegate_store::Run;

use super::Viewing;
use crate::changes::Indexed;
use crate::error::Result;
use crate::view::{Linked, grouped, words};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Parameters {
    hops: Option<u32>,
    inferred: Option<bool>,
    path: Option<String>,
    cursor: Option<usize>,
    open: Option<String>,
    list: Option<bool>,
}

#[derive(Template)]
#[template(path = "review/review_map.html")]
struct MapPage<'a> {
    run: &'a Run,
    asked: Parameters,
    query: ReviewMapQuery,
    map: ReviewMap,
    /// Whether the page may have been drawn before the run had all its findings.
    is_live: bool,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let asked: Parameters = page.place.parameters()?;
    let query = ReviewMapQuery {
        hops: asked.hops.unwrap_or(ReviewMapQuery::default().hops),
        inferred: asked.inferred == Some(true),
        path: asked.path.clone().unwrap_or_default(),
        cursor: asked.cursor.unwrap_or(0),
        open: asked.open.clone().into_iter().collect(),
    };
    let map = Indexed::load(&page.app, run).await?.review_map(run, query.clone()).await?;
    let is_live = run.status.is_active() || page.place.after.is_some();
    Ok(MapPage { run, asked, query, map, is_live }.render()?)
}

impl MapPage<'_> {
    fn url(&self, asked: &Parameters) -> String {
        format!("{}?tab=map&{}", self.run.url(), serde_urlencoded::to_string(asked).unwrap_or_default())
    }

    fn data_url(&self) -> String {
        let query = serde_urlencoded::to_string(&self.asked).unwrap_or_default();
        format!("/api/v1/repositories/{}/runs/{}/map?{query}", self.run.repo_id, self.run.id)
    }

    fn page_url(&self, cursor: &usize) -> String {
        self.url(&Parameters { cursor: Some(*cursor), open: None, ..self.asked.clone() })
    }

    fn opening_url(&self, more: &MapNode) -> String {
        self.url(&Parameters { open: Some(more.id.clone()), ..self.asked.clone() })
    }
}

/// A way is as sure as its least sure edge.
fn is_inferred(neighbour: &Neighbour) -> bool {
    neighbour.edge.status == Certainty::Inferred || neighbour.via.as_deref().is_some_and(is_inferred)
}
