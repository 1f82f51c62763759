//! Finds the planner's searches and the mentions of changed symbols, in one pass over the commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use aho_corasick::AhoCorasick;
use tracegate_domain::{Cause, CauseKind, ChangedSymbol, FileVersion, Node, SymbolChange, counted};
use tracegate_index::Language;

use crate::search::{scan, survives_masking};
use crate::session::Session;
use crate::text::{Text, stands_alone};
use crate::view::{Side, View};

const MIN_TERM_BYTES: usize = 3;
/// Mentions of a name with more definitions than this mostly mean another one.
const MAX_NAMESAKES: usize = 3;
const MAX_HITS_PER_FILE: usize = 2;
const MAX_HITS_PER_TERM: usize = 6;
/// A longer line is data, and no use as context.
const MAX_LINE_BYTES: usize = 400;

pub struct Term {
    pub text: String,
    /// The changed symbols of this name. A search has none.
    pub symbols: Vec<ChangedSymbol>,
    /// The best first.
    pub hits: Vec<Hit>,
}

pub struct Hit {
    pub file: FileVersion,
    pub line: u32,
}

pub async fn run(
    session: &Session,
    searches: Vec<String>,
    symbols: Vec<ChangedSymbol>,
) -> Result<Vec<Term>, Cause> {
    let step = session.trace.start(Node::RepositoryRetriever);
    let terms = session.blocking(move |view| retrieve(view, terms(view, searches, symbols))).await.flatten();
    step.conclude(terms, |terms| {
        let hits = terms.iter().map(|term| term.hits.len()).sum();
        format!("Looked for {}, and kept {}.", counted(terms.len(), "term"), counted(hits, "hit"))
    })
}

/// Removed symbols come first, then the searches, then modified symbols.
fn terms(view: &View, searches: Vec<String>, symbols: Vec<ChangedSymbol>) -> Vec<Term> {
    let mut named: BTreeMap<String, Vec<ChangedSymbol>> = BTreeMap::new();
    for symbol in symbols.into_iter().filter(|symbol| symbol.change != SymbolChange::Added) {
        let name = symbol.name.rsplit(['.', ':']).next().unwrap_or_default();
        named.entry(name.to_owned()).or_default().push(symbol);
    }
    named.retain(|name, _| view.input.head_index.definitions_named(name).len() <= MAX_NAMESAKES);
    for search in searches {
        named.entry(search).or_default();
    }
    let terms = named.into_iter().filter(|(text, _)| text.len() >= MIN_TERM_BYTES);
    let mut terms: Vec<_> = terms.map(|(text, symbols)| Term { text, symbols, hits: Vec::new() }).collect();
    terms.sort_by_key(|term| {
        (term.symbols.iter().all(|symbol| symbol.change != SymbolChange::Removed), !term.symbols.is_empty())
    });
    terms
}

fn retrieve(view: &View, mut terms: Vec<Term>) -> Result<Vec<Term>, Cause> {
    if terms.is_empty() {
        return Ok(terms);
    }
    let finder = AhoCorasick::new(terms.iter().map(|term| &term.text))
        .map_err(|_| Cause::new(CauseKind::TooLarge, "The change has too many symbols to search for."))?;
    let by_raw_bytes = terms.iter().all(|term| survives_masking(&term.text));
    let hits_in = |file: &FileVersion, text: &Text| {
        let mut lines: BTreeMap<usize, BTreeSet<u32>> = BTreeMap::new();
        for found in finder.find_overlapping_iter(text.as_str()) {
            let (position, line) = (found.pattern().as_usize(), text.line_at(found.start()));
            let (term, kept) = (&terms[position], lines.entry(position).or_default());
            if kept.len() < MAX_HITS_PER_FILE
                && (term.symbols.is_empty() || stands_alone(text.as_str(), found.start(), found.end()))
                && text.line(line).len() <= MAX_LINE_BYTES
                && !is_in_view(view, term, &file.path, line)
            {
                kept.insert(line);
            }
        }
        let hits = lines
            .into_iter()
            .flat_map(|(term, lines)| (0..).zip(lines).map(move |(nth, line)| (term, nth, line)));
        hits.map(|(term, nth, line)| {
            ((term, remoteness(&terms[term], &file.path), nth), Hit { file: file.clone(), line })
        })
        .collect()
    };
    let files: Vec<_> = view.tree(Side::Head)?.values().collect();
    let mut hits = scan(view, &files, |bytes| !by_raw_bytes || finder.is_match(bytes), hits_in)?;
    hits.sort_by_key(|(rank, _): &((usize, u8, u8), Hit)| *rank);
    for ((term, ..), hit) in hits {
        if terms[term].hits.len() < MAX_HITS_PER_TERM {
            terms[term].hits.push(hit);
        }
    }
    Ok(terms)
}

/// Whether an analyst sees the line anyway: it was added, or is in the symbol's own definition.
fn is_in_view(view: &View, term: &Term, path: &str, line: u32) -> bool {
    let defines = |symbol: &ChangedSymbol| {
        symbol.change != SymbolChange::Removed
            && symbol.path == path
            && (symbol.start_line..=symbol.end_line).contains(&line)
    };
    let edits = view.change(path).map_or(&[][..], |change| &change.edits);
    let last_before = edits[..edits.partition_point(|edit| edit.new_start <= line)].last();
    term.symbols.iter().any(defines) || last_before.is_some_and(|edit| line < edit.new_start + edit.added)
}

/// Code ranks before tests, tests before other languages, and those before documents.
fn remoteness(term: &Term, path: &str) -> u8 {
    let is_alike =
        |symbol: &ChangedSymbol| Path::new(&symbol.path).extension() == Path::new(path).extension();
    match Language::of_path(path) {
        None => 3,
        Some(_) if !term.symbols.first().is_none_or(is_alike) => 2,
        Some(_) => u8::from(path.contains("test")),
    }
}
