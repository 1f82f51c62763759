//! Searches one commit: symbols, paths, literal text, regular expressions and ranked words.
//!
//! Invariants:
//! - No file, network, clock or random source is touched. Callers hand in text that is masked already.
//! - A total counts every hit, and paging reaches each of them once. Files without text are counted too.
//! - Text matches within a line. Lines count from 1, and only `\n` ends one, as in git.
//! - A search takes time linear in the text, whatever the pattern.

mod corpus;
mod hit;
mod lines;
mod names;
mod pattern;
mod query;
mod ranked;
mod words;

use std::ops::Range;

use tracegate_index::Snapshot;

pub use corpus::Corpus;
pub use hit::{Hit, MAX_SNIPPET_BYTES, Results, Snippet};
pub use query::{MAX_LIMIT, MAX_QUERY_BYTES, Query, QueryError, SearchKind};

use corpus::File;
use query::PathFilter;

/// What every kind of search looks at.
struct Scope<'a> {
    snapshot: &'a Snapshot,
    filter: PathFilter,
    /// Those that pass the filter, sorted by path.
    files: Vec<&'a File>,
}

/// How many hits one kind of search has, and those of them that were asked for.
struct Found {
    total: usize,
    hits: Vec<Hit>,
}

impl Found {
    fn among<T>(all: Vec<T>, wanted: Range<usize>, hit: impl FnMut(T) -> Hit) -> Self {
        Self {
            total: all.len(),
            hits: all.into_iter().take(wanted.end).skip(wanted.start).map(hit).collect(),
        }
    }
}

/// Blocks, and uses every core. Unless [`Query::needs_text`], the corpus may be one of paths alone.
pub fn search(snapshot: &Snapshot, corpus: &Corpus, query: &Query) -> Result<Results, QueryError> {
    query.check()?;
    let filter = PathFilter::new(query.path.as_deref().unwrap_or_default())?;
    let files = corpus.files().iter().filter(|file| filter.admits(&file.path)).collect();
    let scope = Scope { snapshot, filter, files };

    let mut results = Results { files: scope.files.len(), ..Results::default() };
    if query.needs_text() {
        results.files_without_text = scope.files.iter().filter(|file| file.text.is_none()).count();
    }
    for kind in query.kinds() {
        let first = query.offset.saturating_sub(results.total);
        let wanted = first..first.saturating_add(query.limit - results.hits.len());
        let found = match kind {
            SearchKind::Symbol => names::symbols(&scope, query, wanted),
            SearchKind::Path => names::paths(&scope, query, wanted),
            SearchKind::Literal | SearchKind::Regex => lines::find(&scope, query, kind, wanted)?,
            SearchKind::FullText => ranked::find(&scope, query, wanted)?,
        };
        results.total += found.total;
        results.totals.push((kind, found.total));
        results.hits.extend(found.hits);
    }
    Ok(results)
}
