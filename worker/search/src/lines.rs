//! Literal text and regular expressions: all lines are counted, and only those of one page are built.

use std::ops::Range;

use rayon::prelude::*;

use crate::pattern::{Pattern, numbered};
use crate::{Found, Hit, Query, QueryError, Scope, SearchKind, Snippet};

/// Each task warms up a copy of the pattern, since threads that share one contend for its scratch space.
const MIN_FILES_PER_TASK: usize = 256;

pub fn find(
    scope: &Scope,
    query: &Query,
    kind: SearchKind,
    wanted: Range<usize>,
) -> Result<Found, QueryError> {
    let source = if kind == SearchKind::Regex { query.text.clone() } else { regex::escape(&query.text) };
    let pattern = Pattern::new(&source, query.case_sensitive)?;
    let texts: Vec<_> =
        scope.files.iter().filter_map(|file| Some((&file.path, file.text.as_deref()?))).collect();
    let counts: Vec<usize> = texts
        .par_iter()
        .with_min_len(MIN_FILES_PER_TASK)
        .map_with(pattern.clone(), |pattern, (_, text)| pattern.lines(text).count())
        .collect();

    let mut found = Found { total: 0, hits: Vec::new() };
    for ((path, text), count) in texts.into_iter().zip(counts) {
        let [first, end] = [wanted.start, wanted.end].map(|at| at.saturating_sub(found.total).min(count));
        found.total += count;
        if first < end {
            let lines = numbered(text, pattern.lines(text).take(end).skip(first));
            found.hits.extend(lines.map(|(number, line)| {
                Hit::in_text(kind, scope.snapshot, path, number, Snippet::new(line, pattern.matches(line)))
            }));
        }
    }
    Ok(found)
}
