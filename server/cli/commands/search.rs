//! Searches a commit, which is indexed first if need be.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use tracegate_domain::{CommitSha, counted};
use tracegate_git::Repository;
use tracegate_index::Snapshot;
use tracegate_search::{Corpus, Hit, Query, Results, SearchKind};
use tracegate_store::Store;

use super::index;
use crate::cache;
use crate::failure::UsageError;
use crate::settings::Settings;
use crate::terminal::{self, BOLD, DIM, RED, inert, paint};

#[derive(clap::Args)]
#[group(id = "search")]
pub struct Arguments {
    /// What to look for
    query: String,
    /// The repository, or a folder in it
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The commit to search; uncommitted work is not searched
    #[arg(long, default_value = "HEAD")]
    rev: String,
    /// One kind of search [default: symbols, then paths, then text]
    #[arg(long, value_parser = kind())]
    kind: Option<SearchKind>,
    /// Only the files, names or folders that match
    #[arg(long, value_name = "GLOB")]
    glob: Option<String>,
    /// Tells upper from lower case in literal text and regular expressions
    #[arg(long)]
    case_sensitive: bool,
    /// How many hits to pass over
    #[arg(long, default_value_t = 0)]
    offset: usize,
    /// How many hits to show
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Prints the hits as JSON
    #[arg(long)]
    json: bool,
}

fn kind() -> impl TypedValueParser<Value = SearchKind> {
    PossibleValuesParser::new(SearchKind::ALL.iter().map(|kind| kind.as_str())).try_map(SearchKind::try_from)
}

#[derive(Serialize)]
struct Page<'a> {
    commit: CommitSha,
    total: usize,
    offset: usize,
    files_without_text: usize,
    hits: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    kind: SearchKind,
    path: &'a str,
    line: Option<u32>,
    symbol: Option<String>,
    snippet: &'a str,
    matches: &'a [std::ops::Range<usize>],
}

pub async fn run(settings: &Settings, arguments: &Arguments) -> Result<()> {
    let Arguments { kind, case_sensitive, offset, limit, .. } = *arguments;
    let (text, path) = (arguments.query.clone(), arguments.glob.clone());
    let query = Query { text, kind, path, case_sensitive, offset, limit };
    let repository = Repository::open(&arguments.path)?;
    let commit = repository.resolve(&arguments.rev)?;
    let load = async |store: &Store, repo| {
        let indexed = index::with_progress(store, repo, &repository, commit).await?;
        let corpus = if query.needs_text() {
            Corpus::new(store.db().texts_of(repo, &indexed.files).await?)
        } else {
            Corpus::of_paths(indexed.files.into_iter().map(|file| file.path))
        };
        Ok((indexed.snapshot, corpus))
    };
    let (snapshot, corpus) = cache::with(settings, &repository, load).await?;
    let results = tracegate_search::search(&snapshot, &corpus, &query)
        .map_err(|error| UsageError(error.to_string()))?;
    if arguments.json {
        return terminal::print_json(&page(&snapshot, &results, offset));
    }
    if !results.hits.is_empty() {
        terminal::print(results.hits.iter().map(readable).collect::<Vec<_>>().join("\n"))?;
    }
    terminal::note(summary(&results, offset));
    Ok(())
}

fn page<'a>(snapshot: &Snapshot, results: &'a Results, offset: usize) -> Page<'a> {
    let row = |hit: &'a Hit| Row {
        kind: hit.kind,
        path: &hit.path,
        line: hit.line,
        symbol: hit.place.and_then(|place| snapshot.symbol_at(place)).map(|symbol| symbol.name),
        snippet: &hit.snippet.text,
        matches: &hit.snippet.matches,
    };
    let Results { total, files_without_text, .. } = *results;
    Page {
        commit: snapshot.commit(),
        total,
        offset,
        files_without_text,
        hits: results.hits.iter().map(row).collect(),
    }
}

fn readable(hit: &Hit) -> String {
    let part = |(text, is_match)| if is_match { paint(RED, inert(text)) } else { inert(text) };
    let (kind, snippet) =
        (paint(DIM, format!("{:<9}", hit.kind)), hit.snippet.parts().map(part).collect::<String>());
    match hit.line {
        Some(line) => format!("{kind} {}:{line}: {snippet}", paint(BOLD, inert(&hit.path))),
        None => format!("{kind} {snippet}"),
    }
}

fn summary(results: &Results, offset: usize) -> String {
    let mut summary = format!("{} in {}.", counted(results.total, "hit"), counted(results.files, "file"));
    let next = offset.saturating_add(results.hits.len());
    if next < results.total {
        summary += &format!(" --offset {next} shows more.");
    }
    if results.files_without_text > 0 {
        summary += &format!(
            " Not searched for text: {}.",
            counted(results.files_without_text, "binary, oversized or secret file")
        );
    }
    summary
}
