//! The Repository Map. A script draws it; without one, the same nodes and edges are lists of links.

use std::collections::{BTreeSet, HashMap};

use askama::Template;
use axum::extract::{Path, State};
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_domain::RepoId;
use tracegate_index::{Certainty, EdgeKind, Language, Place};
use tracegate_maps::{Depth, Map, MapEdge, MapNode, MapQuery, NodeKind};
use tracegate_search::{Query, SearchKind};
use tracegate_store::{IndexState, Layout};

use super::{Head, Visit};
use crate::App;
use crate::actions::code::Opened;
use crate::actions::layouts::{self, NewLayout};
use crate::auth::Access;
use crate::error::{AppError, Result};
use crate::pages::Page;
use crate::pages::chrome::Chrome;
use crate::pages::forms::{filled, local_path};
use crate::view::grouped;
use crate::view::urls::{CodeUrls, with_query};

/// Of symbols, and as many of files.
const MATCHES_OFFERED: usize = 6;

#[derive(Deserialize)]
pub struct Extras {
    #[serde(default)]
    find: String,
    /// The saved layout whose positions apply.
    layout: Option<i64>,
}

#[derive(Template)]
#[template(path = "code/repository_map.html")]
struct MapPage {
    chrome: Chrome,
    head: Head,
    urls: CodeUrls,
    query: MapQuery,
    map: Map,
    languages: BTreeSet<&'static str>,
    find: Option<String>,
    matches: Vec<MapNode>,
    layouts: Vec<Layout>,
    layout: Option<Layout>,
}

/// An edge, with the position and the node that it leads to.
type Use<'a> = (&'a MapEdge, usize, &'a MapNode);

impl MapPage {
    fn json_url(&self) -> String {
        let parameters =
            [("commit", self.urls.commit.to_string())].into_iter().chain(self.query.parameters());
        with_query(&format!("/api/v1/repositories/{}/map", self.urls.repo), parameters)
    }

    fn query_string(&self) -> String {
        with_query("", self.query.parameters())
    }

    fn positions(&self) -> String {
        self.layout.as_ref().map(|layout| serde_json::json!(layout.positions).to_string()).unwrap_or_default()
    }

    fn layout_url(&self, layout: &Layout) -> String {
        layout_url(&self.head.tab("map"), layout)
    }

    /// This page with the same filters, and nothing expanded or in focus unless `change` says so.
    fn url(&self, change: impl FnOnce(&mut MapQuery)) -> String {
        let MapQuery { directory, language, depth, hide_tests, relation, inferred, .. } = self.query.clone();
        let mut query =
            MapQuery { directory, language, depth, hide_tests, relation, inferred, ..MapQuery::default() };
        change(&mut query);
        self.urls.map(&query)
    }

    fn selecting(&self, id: &str) -> String {
        self.url(|query| (query.select, query.directory) = (Some(id.to_owned()), None))
    }

    fn around(&self, id: &str, hops: u8) -> String {
        self.url(|query| (query.focus, query.hops, query.directory) = (Some(id.to_owned()), Some(hops), None))
    }

    fn everything(&self) -> String {
        self.url(|query| query.directory = None)
    }

    fn is_open(&self, node: &MapNode) -> bool {
        self.map.open.contains(&node.id)
    }

    fn toggling(&self, node: &MapNode) -> String {
        let others = self.map.open.iter().filter(|id| **id != node.id).cloned();
        self.url(|query| query.open = others.chain((!self.is_open(node)).then(|| node.id.clone())).collect())
    }

    /// Each node with its position and its edges.
    fn listed(&self) -> Vec<(usize, &MapNode, Vec<Use<'_>>)> {
        let nodes = || self.map.nodes.iter().enumerate();
        let positions: HashMap<_, _> = nodes().map(|(at, node)| (&node.id, at)).collect();
        let mut listed: Vec<_> = nodes().map(|(at, node)| (at, node, Vec::new())).collect();
        for edge in &self.map.edges {
            let to = positions[&edge.to];
            listed[positions[&edge.from]].2.push((edge, to, &self.map.nodes[to]));
        }
        listed
    }
}

fn full_name(node: &MapNode) -> &str {
    let path = node.path.as_deref().filter(|path| !path.is_empty());
    node.name.as_deref().or(path).unwrap_or(&node.label)
}

fn layout_url(map_url: &str, layout: &Layout) -> String {
    format!("{map_url}&layout={}&{}", layout.id, layout.query)
}

pub async fn show(
    State(app): State<App>,
    Visit { mut chrome, head, opened }: Visit,
    axum::extract::Query(extras): axum::extract::Query<Extras>,
    Form(mut query): Form<MapQuery>,
) -> Page {
    let find = filled(&extras.find);
    let matches = match &find {
        Some(text) => matching(&opened, text).await?,
        None => Vec::new(),
    };
    if let Some(best) = matches.first() {
        let select = Some(best.id.clone());
        query = MapQuery { select, open: Vec::new(), focus: None, hops: None, directory: None, ..query };
    }
    let map = match opened.map(query.clone()).await {
        Ok(map) => map,
        Err(error) => {
            (chrome, query) = (chrome.failing(error), MapQuery::default());
            opened.map(MapQuery::default()).await?
        }
    };
    let layouts = app.store.db().layouts(chrome.user.id, head.repository.id).await?;
    let layout = layouts.iter().find(|layout| Some(layout.id) == extras.layout).cloned();
    let (urls, languages) = (opened.urls, opened.codebase.atlas().languages());
    respond!(MapPage { chrome, head, urls, query, map, languages, find, matches, layouts, layout })
}

/// Symbols first, unless the text looks like a path.
async fn matching(opened: &Opened, text: &str) -> Result<Vec<MapNode>> {
    let mut kinds = [SearchKind::Symbol, SearchKind::Path];
    if text.contains('/') || Language::of_path(text).is_some() {
        kinds.reverse();
    }
    let (snapshot, mut nodes) = (&opened.codebase.snapshot, Vec::new());
    for kind in kinds {
        let hits = opened.codebase.search(Query { kind: Some(kind), ..Query::new(text) }).await?.hits;
        let places =
            hits.iter().filter_map(|hit| hit.place.or(snapshot.file_id(&hit.path).map(Place::of_file)));
        nodes.extend(places.take(MATCHES_OFFERED).map(|place| MapNode::of_place(snapshot, place)));
    }
    Ok(nodes)
}

#[derive(Deserialize)]
pub struct LayoutForm {
    #[serde(default)]
    name: String,
    #[serde(default)]
    query: String,
    /// As JSON. Only the script knows them.
    positions: Option<String>,
    /// The map's address at the commit that is shown.
    #[serde(default)]
    next: String,
}

pub async fn save(
    State(app): State<App>,
    chrome: Chrome,
    access: Access,
    Form(form): Form<LayoutForm>,
) -> Page {
    let positions = serde_json::from_str(form.positions.as_deref().unwrap_or("{}"));
    let positions = positions.map_err(|_| AppError::invalid("The positions could not be read."))?;
    let saved =
        layouts::save(&app, &access, NewLayout { name: form.name, query: form.query, positions }).await;
    let next = local_path(&form.next);
    let url = saved.as_ref().map_or_else(|_| next.to_owned(), |layout| layout_url(next, layout));
    chrome.report(&url, saved.map(|layout| format!("The layout “{}” is saved.", layout.name))).await
}

pub async fn delete(
    State(app): State<App>,
    chrome: Chrome,
    access: Access,
    Path((_, id)): Path<(RepoId, i64)>,
    Form(form): Form<LayoutForm>,
) -> Page {
    let deleted = layouts::delete(&app, &access, id).await;
    chrome.report(local_path(&form.next), deleted.map(|()| "The layout is deleted.")).await
}
