//! Regular expressions that cannot match across lines, so that a whole file is searched in one call.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use regex::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition,
};

use crate::QueryError;

/// Of the compiled form. Matching costs at worst the text's size times this.
const MAX_REGEX_BYTES: usize = 2 << 20;
const MAX_NESTING: u32 = 50;

#[derive(Clone)]
pub struct Pattern {
    exact: Regex,
    /// Without the word boundaries, which take the regex engine off its fast path in text that is not ASCII.
    rough: Option<Regex>,
}

impl Pattern {
    pub fn new(source: &str, case_sensitive: bool) -> Result<Self, QueryError> {
        let mut parser = ParserBuilder::new();
        parser.case_insensitive(!case_sensitive).crlf(true).nest_limit(MAX_NESTING);
        let parsed = parser.build().parse(source).map_err(|error| {
            QueryError::Regex(match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                other => other.to_string(),
            })
        })?;
        let compile = |keeps_boundaries| {
            let source = within_line(parsed.clone(), keeps_boundaries)?.to_string();
            RegexBuilder::new(&source)
                .size_limit(MAX_REGEX_BYTES)
                .build()
                .map_err(|_| QueryError::RegexTooLarge)
        };
        let has_boundaries = parsed.properties().look_set().contains_word_unicode();
        Ok(Self { exact: compile(true)?, rough: has_boundaries.then(|| compile(false)).transpose()? })
    }

    /// Each line that matches, without its ending, and where it starts.
    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let (bytes, mut next) = (text.as_bytes(), 0);
        let candidates = std::iter::from_fn(move || {
            let rest = text.get(next..)?;
            let inside = next + self.rough.as_ref().unwrap_or(&self.exact).shortest_match(rest)?;
            let start = memrchr(b'\n', &bytes[next..inside]).map_or(next, |at| next + at + 1);
            let end = memchr(b'\n', &bytes[inside..]).map_or(text.len(), |at| inside + at);
            next = end + 1;
            let line = &text[start..end];
            (start < text.len()).then(|| (start, line.strip_suffix('\r').unwrap_or(line)))
        });
        candidates.filter(|(_, line)| self.rough.is_none() || self.exact.is_match(line))
    }

    pub fn matches<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Range<usize>> {
        self.exact.find_iter(line).map(|found| found.range())
    }
}

/// Turns where lines start, in rising order, into their numbers.
pub fn numbered<'a>(
    text: &'a str,
    lines: impl Iterator<Item = (usize, &'a str)>,
) -> impl Iterator<Item = (u32, &'a str)> {
    lines.scan((0, 1), |(counted, number), (start, line)| {
        *number += memchr_iter(b'\n', &text.as_bytes()[*counted..start]).count() as u32;
        *counted = start;
        Some((*number, line))
    })
}

/// Recurses no deeper than the parser's limit on nesting.
fn within_line(pattern: Hir, keeps_boundaries: bool) -> Result<Hir, QueryError> {
    let inner = |pattern| within_line(pattern, keeps_boundaries);
    Ok(match pattern.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => return Err(QueryError::LineBreak),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&ClassUnicode::new(['\n', '\r'].map(|end| ClassUnicodeRange::new(end, end))));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new(b"\n\r".map(|end| ClassBytesRange::new(end, end))));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) => Hir::look(Look::StartCRLF),
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) => Hir::look(Look::EndCRLF),
        HirKind::Look(boundary) if keeps_boundaries => Hir::look(boundary),
        HirKind::Look(_) => Hir::empty(),
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => {
            // Printed bare, `(a+)?` would read as the lazy `a+?`; a group of one part keeps them apart.
            let sub = Hir::capture(regex_syntax::hir::Capture {
                index: 1,
                name: None,
                sub: Box::new(inner(*sub)?),
            });
            Hir::repetition(Repetition { min, max, greedy, sub: Box::new(sub) })
        }
        HirKind::Capture(group) => inner(*group.sub)?,
        HirKind::Concat(parts) => Hir::concat(parts.into_iter().map(inner).collect::<Result<_, _>>()?),
        HirKind::Alternation(parts) => {
            Hir::alternation(parts.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
    })
}
