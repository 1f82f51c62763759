//! Full text: files ranked by Okapi BM25, each shown by its most telling line.

use std::ops::Range;

use rayon::prelude::*;

use crate::corpus::File;
use crate::names::path_hit;
use crate::pattern::{Pattern, numbered};
use crate::words::{Word, words};
use crate::{Found, Hit, Query, QueryError, Scope, SearchKind, Snippet};

/// BM25's usual constants: how soon repeats stop counting, and how much a file's length weighs.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// A file's best line is chosen among this many of those that hold a word.
const MAX_LINES_WEIGHED: usize = 200;

struct Term {
    word: Word,
    /// Higher for a rarer word.
    weight: f64,
}

pub fn find(scope: &Scope, query: &Query, wanted: Range<usize>) -> Result<Found, QueryError> {
    let mut spellings: Vec<_> = words(&query.text).map(|at| &query.text[at]).collect();
    spellings.sort_by_key(|spelling| Word::of(spelling));
    spellings.dedup_by_key(|spelling| Word::of(spelling));
    let any_word = Pattern::new(&spellings.join("|"), false)?;

    let files: Vec<_> = scope.files.iter().copied().filter(|file| file.text.is_some()).collect();
    let mean_length =
        files.par_iter().map(|file| file.words().length).sum::<usize>() as f64 / files.len() as f64;
    let (mut scores, mut terms) = (vec![0.0; files.len()], Vec::new());
    for word in spellings.into_iter().map(Word::of) {
        let counts: Vec<f64> = files.iter().map(|file| file.words().count(word).into()).collect();
        let holders = counts.iter().filter(|count| **count > 0.0).count() as f64;
        let weight = ((files.len() as f64 - holders + 0.5) / (holders + 0.5)).ln_1p();
        for ((score, file), count) in scores.iter_mut().zip(&files).zip(counts) {
            let length = file.words().length as f64 / mean_length;
            *score += weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length));
        }
        terms.push(Term { word, weight });
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(files).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    Ok(Found::among(ranked, wanted, |(_, file)| hit(scope, file, &terms, &any_word)))
}

fn hit(scope: &Scope, file: &File, terms: &[Term], any_word: &Pattern) -> Hit {
    let text = file.text.as_deref().unwrap_or_default();
    let weighed = numbered(text, any_word.lines(text)).filter_map(|(number, line)| {
        let mut held: Vec<_> = matches(line, terms).map(|(term, _)| term).collect();
        held.sort_unstable();
        held.dedup();
        (!held.is_empty()).then(|| (held.iter().map(|term| terms[*term].weight).sum::<f64>(), number, line))
    });
    let snippet = |line| Snippet::new(line, matches(line, terms).map(|(_, at)| at));
    match weighed.take(MAX_LINES_WEIGHED).min_by(|(left, ..), (right, ..)| right.total_cmp(left)) {
        Some((_, number, line)) => {
            Hit::in_text(SearchKind::FullText, scope.snapshot, &file.path, number, snippet(line))
        }
        None => path_hit(SearchKind::FullText, &file.path, snippet(&file.path)),
    }
}

/// The words of `line` that are terms, each with its position in `terms`, which are sorted by word.
fn matches(line: &str, terms: &[Term]) -> impl Iterator<Item = (usize, Range<usize>)> {
    words(line).filter_map(|at| {
        Some((terms.binary_search_by_key(&Word::of(&line[at.clone()]), |term| term.word).ok()?, at))
    })
}
