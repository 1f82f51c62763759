use std::ops::Range;

use tracegate_index::{Place, Snapshot};

use crate::SearchKind;

/// A longer line is cut around its first match.
pub const MAX_SNIPPET_BYTES: usize = 300;
const LEAD_BYTES: usize = 80;
const ELLIPSIS: &str = "…";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// The page that was asked for.
    pub hits: Vec<Hit>,
    /// On all pages.
    pub total: usize,
    /// The total of each kind of search that ran, in the order of their hits.
    pub totals: Vec<(SearchKind, usize)>,
    /// How many files pass the path filter.
    pub files: usize,
    /// Of those, how many a text search could not look into: binary, oversized and secret ones.
    pub files_without_text: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub kind: SearchKind,
    pub path: String,
    /// Absent where only the path matched.
    pub line: Option<u32>,
    /// A symbol's qualified name, a path, or a line without its indentation.
    pub snippet: Snippet,
    /// The symbol that was found, or the definition around the line.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    pub text: String,
    /// Bytes of `text`, in order, apart and never empty.
    pub matches: Vec<Range<usize>>,
}

impl Hit {
    pub(crate) fn in_text(
        kind: SearchKind,
        snapshot: &Snapshot,
        path: &str,
        line: u32,
        snippet: Snippet,
    ) -> Self {
        let place = snapshot.file_id(path).map(|file| snapshot.place_at(file, line));
        let place = place.filter(|place| place.definition.is_some());
        Self { kind, path: path.to_owned(), line: Some(line), snippet, place }
    }
}

impl Snippet {
    /// `matches` come in the order of their starts. Only those that show are read.
    pub(crate) fn new(line: &str, matches: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut matches = matches.into_iter().peekable();
        let indent = line.len() - line.trim_start().len();
        let first = matches.peek().map_or(indent, |first| first.start);
        let latest = line.len().saturating_sub(MAX_SNIPPET_BYTES);
        let start =
            line.ceil_char_boundary(first.saturating_sub(LEAD_BYTES).min(latest)).max(indent.min(first));
        let end = line.floor_char_boundary(start + MAX_SNIPPET_BYTES);
        let (before, after) =
            (if start > indent { ELLIPSIS } else { "" }, if end < line.len() { ELLIPSIS } else { "" });

        let mut shown: Vec<Range<usize>> = Vec::new();
        for found in matches.take_while(|found| found.start < end).filter(|found| !found.is_empty()) {
            let [from, to] = [found.start, found.end.min(end)].map(|at| at - start + before.len());
            match shown.last_mut() {
                Some(last) if from <= last.end => last.end = last.end.max(to),
                _ => shown.push(from..to),
            }
        }
        Self { text: [before, &line[start..end], after].concat(), matches: shown }
    }

    /// The whole text in pieces, each with whether it matched.
    pub fn parts(&self) -> impl Iterator<Item = (&str, bool)> {
        let ends = self.matches.iter().flat_map(|found| [(found.start, false), (found.end, true)]);
        let parts = ends.chain([(self.text.len(), false)]).scan(0, |start, (end, is_match)| {
            Some((&self.text[std::mem::replace(start, end)..end], is_match))
        });
        parts.filter(|(text, _)| !text.is_empty())
    }
}
