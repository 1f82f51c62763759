mod kinds;
mod patterns;

use std::sync::Arc;

use tracegate_domain::CommitSha;
use tracegate_index::{Format, IndexedFile, Snapshot, parse};
use tracegate_search::{Corpus, Query, QueryError, Results, SearchKind, search};

struct Commit {
    snapshot: Snapshot,
    corpus: Corpus,
}

impl Commit {
    /// Always has `logo.png`, a file without text.
    fn of(files: &[(&str, &str)]) -> Self {
        let indexed = files.iter().filter_map(|(path, text)| {
            let facts = Arc::new(parse(Format::of_path(path)?, text.as_bytes()));
            Some(IndexedFile { path: (*path).to_owned(), facts })
        });
        let texts = files.iter().map(|(path, text)| ((*path).to_owned(), Some((*text).to_owned())));
        Self {
            snapshot: Snapshot::new(CommitSha([1; 20]), indexed.collect()),
            corpus: Corpus::new(texts.chain([("logo.png".to_owned(), None)])),
        }
    }

    fn search(&self, query: &Query) -> Result<Results, QueryError> {
        search(&self.snapshot, &self.corpus, query)
    }

    /// Each hit as `kind path:line snippet`, with its matches in angle brackets.
    fn rows(&self, query: &Query) -> Vec<String> {
        let hits = self.search(query).expect("a valid query").hits.into_iter();
        hits.map(|hit| {
            let part =
                |(text, is_match): (&str, bool)| if is_match { format!("<{text}>") } else { text.into() };
            let snippet: String = hit.snippet.parts().map(part).collect();
            format!("{} {}:{} {snippet}", hit.kind, hit.path, hit.line.unwrap_or(0))
        })
        .collect()
    }
}

fn query(kind: SearchKind, text: &str) -> Query {
    Query { kind: Some(kind), ..Query::new(text) }
}
