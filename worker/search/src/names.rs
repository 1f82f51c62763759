//! Symbols and paths: the searches that need no text.

use std::ops::Range;

use crate::{Found, Hit, Query, Scope, SearchKind, Snippet};

/// From the best to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    WholeName,
    StartOfName,
    InName,
    InPath,
}

pub fn symbols(scope: &Scope, query: &Query, wanted: Range<usize>) -> Found {
    let mut symbols = scope.snapshot.search_symbols(&query.text, usize::MAX);
    symbols.retain(|symbol| scope.filter.admits(symbol.path));
    let text = query.text.to_ascii_lowercase();
    let parts: Vec<_> = text.split([' ', '.', ':', '_', '-']).filter(|part| !part.is_empty()).collect();
    Found::among(symbols, wanted, |symbol| {
        let is_whole = symbol.name.to_ascii_lowercase().contains(text.trim());
        Hit {
            kind: SearchKind::Symbol,
            path: symbol.path.to_owned(),
            line: Some(symbol.definition.name_line),
            snippet: if is_whole {
                marked(&symbol.name, &[text.trim()])
            } else {
                marked(&symbol.name, &parts)
            },
            place: Some(symbol.place),
        }
    })
}

/// Those that hold each word of the query. The last word is the one that should fit the file's name.
pub fn paths(scope: &Scope, query: &Query, wanted: Range<usize>) -> Found {
    let text = query.text.to_lowercase();
    let parts: Vec<_> = text.split_whitespace().collect();
    let last = text.trim_end().rsplit([' ', '/']).next().unwrap_or_default();
    let ranked = scope.files.iter().filter_map(|file| {
        let path = file.path.to_lowercase();
        if !parts.iter().all(|part| path.contains(part)) {
            return None;
        }
        let name = path.rsplit('/').next().unwrap_or_default();
        let fit = match name.strip_prefix(last) {
            Some(rest) if rest.is_empty() || rest.starts_with('.') => Fit::WholeName,
            Some(_) => Fit::StartOfName,
            None if name.contains(last) => Fit::InName,
            None => Fit::InPath,
        };
        Some((fit, path.len(), &file.path))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    Found::among(ranked, wanted, |(.., path)| path_hit(SearchKind::Path, path, marked(path, &parts)))
}

pub fn path_hit(kind: SearchKind, path: &str, snippet: Snippet) -> Hit {
    Hit { kind, path: path.to_owned(), line: None, snippet, place: None }
}

/// Marks the last place of each part. Only ASCII keeps its length in lower case.
fn marked(name: &str, parts: &[&str]) -> Snippet {
    let lower = name.to_ascii_lowercase();
    let mut found: Vec<_> =
        parts.iter().filter_map(|part| lower.rfind(part).map(|at| at..at + part.len())).collect();
    found.sort_by_key(|range| range.start);
    Snippet::new(name, found)
}
