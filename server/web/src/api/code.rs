use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum_extra::extract::Form;
use serde::{Deserialize, Serialize};
use tracegate_domain::CommitSha;
use tracegate_search::{Hit, SearchKind};
use tracegate_store::{IndexState, IndexedCommit};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::actions::code::files::{self, ENTRIES_PER_PAGE, FileInfo, TreePage};
use crate::actions::code::search::SearchQuery;
use crate::actions::code::symbol::{SymbolInfo, SymbolQuery, SymbolReport};
use crate::actions::code::{self, Opened, Revision, SNAPSHOTS_LISTED, Window};
use crate::auth::{Access, Member};
use crate::error::Result;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_snapshots, start_index))
        .routes(routes!(index_progress))
        .routes(routes!(list_directory))
        .routes(routes!(list_skipped))
        .routes(routes!(read_file))
        .routes(routes!(search_code))
        .routes(routes!(show_symbol))
}

/// The newest 200 indexed commits.
#[utoipa::path(get, path = "/repositories/{repo}/snapshots", responses((status = OK, body = Vec<IndexedCommit>)))]
async fn list_snapshots(State(app): State<App>, access: Access) -> Result<Json<Vec<IndexedCommit>>> {
    Ok(Json(app.store.db().indexed_commits(access.repository.id, SNAPSHOTS_LISTED).await?))
}

/// Has a branch, a tag or a commit fetched and indexed.
#[utoipa::path(post, path = "/repositories/{repo}/snapshots", request_body = Revision, responses((status = ACCEPTED, body = IndexState)))]
async fn start_index(
    State(app): State<App>,
    access: Access<Member>,
    Json(revision): Json<Revision>,
) -> Result<(StatusCode, Json<IndexState>)> {
    let name = code::request_index(&app, &access, &revision).await?;
    Ok((StatusCode::ACCEPTED, Json(app.store.db().index_state(access.repository.id, &name).await?)))
}

/// How the newest attempt to index a branch, a tag or a commit stands.
#[utoipa::path(get, path = "/repositories/{repo}/snapshots/progress", params(Revision), responses((status = OK, body = IndexState)))]
async fn index_progress(
    State(app): State<App>,
    access: Access,
    Form(revision): Form<Revision>,
) -> Result<Json<IndexState>> {
    let name = revision.known_name(&app, access.repository.id).await?;
    Ok(Json(app.store.db().index_state(access.repository.id, &name).await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct TreeQuery {
    /// Without it, the top.
    path: String,
    offset: usize,
}

/// What a directory holds, 500 entries at a time.
#[utoipa::path(get, path = "/repositories/{repo}/tree", params(Revision, TreeQuery), responses((status = OK, body = TreePage)))]
async fn list_directory(opened: Opened, Form(query): Form<TreeQuery>) -> Result<Json<TreePage>> {
    let window = Window { offset: query.offset, size: ENTRIES_PER_PAGE };
    files::directory(&opened.codebase, query.path.trim_matches('/'), &window).map(Json)
}

/// The files that the index skipped or could not parse whole, 500 at a time.
#[utoipa::path(get, path = "/repositories/{repo}/skipped", params(Revision, files::SkippedQuery), responses((status = OK, body = TreePage)))]
async fn list_skipped(opened: Opened, Form(query): Form<files::SkippedQuery>) -> Result<Json<TreePage>> {
    opened.compute(move |opened| Json(query.run(&opened.codebase).0)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    path: String,
}

/// A file's text and symbols.
#[utoipa::path(get, path = "/repositories/{repo}/file", params(Revision, FileQuery), responses((status = OK, body = FileInfo)))]
async fn read_file(opened: Opened, Form(query): Form<FileQuery>) -> Result<Json<FileInfo>> {
    files::file(&opened.codebase, &query.path).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct SearchPage {
    commit: CommitSha,
    hits: Vec<SearchHit>,
    total: usize,
    /// By each kind of search that ran.
    totals: BTreeMap<SearchKind, usize>,
    next_offset: Option<usize>,
    /// How many files pass the path filter.
    files: usize,
    /// Of those, the binary, oversized and secret ones, whose text was not searched.
    files_without_text: usize,
}

#[derive(Serialize, ToSchema)]
struct SearchHit {
    /// The search that found it.
    kind: SearchKind,
    path: String,
    line: Option<u32>,
    snippet: String,
    /// The start and end of each match, in bytes of the snippet.
    matches: Vec<[usize; 2]>,
    /// The one that was found, or the one around the line.
    symbol: Option<SymbolInfo>,
}

/// Searches symbols, paths and text.
#[utoipa::path(get, path = "/repositories/{repo}/search", params(Revision, SearchQuery), responses((status = OK, body = SearchPage)))]
async fn search_code(opened: Opened, Form(query): Form<SearchQuery>) -> Result<Json<SearchPage>> {
    let results = opened.codebase.search(query.query()).await?;
    let hit = |Hit { kind, path, line, snippet, place }| SearchHit {
        kind,
        path,
        line,
        matches: snippet.matches.iter().map(|found| [found.start, found.end]).collect(),
        snippet: snippet.text,
        symbol: place.and_then(|place| opened.codebase.snapshot.symbol_at(place)).map(SymbolInfo::from),
    };
    Ok(Json(SearchPage {
        commit: opened.urls.commit,
        hits: results.hits.into_iter().map(hit).collect(),
        total: results.total,
        totals: results.totals.into_iter().collect(),
        next_offset: query.window().next(results.total),
        files: results.files,
        files_without_text: results.files_without_text,
    }))
}

/// A symbol with its callers, callees, references, types, overrides and tests.
#[utoipa::path(get, path = "/repositories/{repo}/symbol", params(Revision, SymbolQuery), responses((status = OK, body = SymbolReport)))]
async fn show_symbol(opened: Opened, Form(query): Form<SymbolQuery>) -> Result<Json<SymbolReport>> {
    opened.compute(move |opened| query.report(&opened.codebase.snapshot)).await?.map(Json)
}
