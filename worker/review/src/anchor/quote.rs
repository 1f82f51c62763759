//! Finds a model's quote in a text. Layout and decoration may differ; words and punctuation may not.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

use crate::prompt::{pattern, visible};
use crate::text::{Text, is_word};

/// A quote with fewer characters than this, white space aside, counts only as a whole statement.
const MIN_CHARACTERS: usize = 8;
/// An ellipsis in a quote stands for at most this many lines.
const MAX_ELIDED_LINES: u32 = 40;
const MAX_MATCHES: usize = 5_000;

/// Words and punctuation marks, each followed by one space.
fn push_tokens(tokens: &mut String, line: &str) {
    let line = visible(line.trim_end_matches('\r'));
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if !character.is_whitespace() {
            tokens.push(character);
            if !(is_word(character) && characters.peek().is_some_and(|next| is_word(*next))) {
                tokens.push(' ');
            }
        }
    }
}

/// A text reduced to its tokens.
#[derive(Debug)]
pub struct Haystack {
    tokens: String,
    /// For each line, and then for the end, where the space before its first token is.
    starts: Vec<usize>,
}

impl Haystack {
    pub fn new(text: &Text) -> Self {
        let (mut tokens, mut starts) = (String::from(" "), vec![0]);
        for line in text.as_str().lines() {
            push_tokens(&mut tokens, line);
            starts.push(tokens.len() - 1);
        }
        Self { tokens, starts }
    }

    /// The lines of each place where the reading stands, in file order.
    pub fn find(&self, reading: &Reading) -> Vec<RangeInclusive<u32>> {
        let Some((first, rest)) = reading.fragments.split_first() else { return Vec::new() };
        let at_break = |offset| self.starts.binary_search(&offset).is_ok();
        let finder = memmem::Finder::new(first);
        let after = |from: usize| finder.find(&self.tokens.as_bytes()[from..]).map(|found| from + found);
        let mut places: Vec<_> = std::iter::successors(after(0), |start| after(start + 1))
            .take(MAX_MATCHES)
            .filter_map(|start| {
                let end =
                    rest.iter().try_fold(start + first.len() - 1, |end, next| self.follow(end, next))?;
                let whole_lines = at_break(start) && at_break(end);
                let may_be_part = !reading.is_whole && !reading.is_short();
                let fits = (at_break(start) || !reading.opens_line) && (whole_lines || may_be_part);
                fits.then(|| self.line_at(start)..=self.line_at(end - 1))
            })
            .collect();
        places.dedup();
        places
    }

    /// Where `fragment` ends, if it stands soon after `offset`.
    fn follow(&self, offset: usize, fragment: &str) -> Option<usize> {
        let far = self.starts.get((self.line_at(offset) + MAX_ELIDED_LINES) as usize);
        let limit = far.map_or(usize::MAX, |far| far + fragment.len()).min(self.tokens.len());
        let found = memmem::find(&self.tokens.as_bytes()[offset..limit], fragment.as_bytes())?;
        Some(offset + found + fragment.len() - 1)
    }

    fn line_at(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32
    }
}

/// One way to understand a quote.
pub struct Reading {
    /// The tokens between its ellipses.
    fragments: Vec<String>,
    /// Whether a gutter was taken off. If that was code after all, the rest must not match in mid-line.
    opens_line: bool,
    /// Whether it is known to be whole lines, so that a line which has grown is another line.
    is_whole: bool,
    pub may_be_present: bool,
    pub may_be_removed: bool,
}

impl Reading {
    /// For lines that were read from a commit.
    pub fn verbatim(code: &str, is_present: bool) -> Self {
        Self {
            is_whole: true,
            may_be_present: is_present,
            may_be_removed: !is_present,
            ..Self::of(code.lines(), false)
        }
    }

    fn of<'a>(lines: impl IntoIterator<Item = &'a str>, with_ellipses: bool) -> Self {
        let mut fragments = vec![String::from(" ")];
        for line in lines {
            let bare = line.trim().trim_start_matches(['#', '/', ' ']);
            if with_ellipses && (matches!(bare, "..." | "…") || line.starts_with("@@")) {
                fragments.push(String::from(" "));
            } else if let Some(fragment) = fragments.last_mut() {
                push_tokens(fragment, line);
            }
        }
        fragments.retain(|fragment| fragment.len() > 1);
        Self { fragments, opens_line: false, is_whole: false, may_be_present: true, may_be_removed: true }
    }

    fn tokens(&self) -> impl Iterator<Item = &str> {
        self.fragments.iter().flat_map(|fragment| fragment.split_whitespace())
    }

    fn is_short(&self) -> bool {
        self.tokens().flat_map(str::chars).nth(MIN_CHARACTERS - 1).is_none()
    }

    fn is_trivial(&self) -> bool {
        !self.tokens().any(|token| token.starts_with(is_word))
            || (self.is_short() && self.tokens().count() < 3)
    }
}

/// From the most literal to the most forgiving. None, if the quote is too short to prove anything.
pub fn readings(quote: &str) -> Vec<Reading> {
    // Our own gutters, those of `cat -n` and `grep -n`, and the markers of a plain diff.
    static GUTTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*[0-9]*(?:\s*(?<marker>[-+])?\s*(?<bar>[|~])|:|\t)"));
    static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:[0-9]+\s+)?(?<marker>[-+])?"));

    let unfenced: Vec<&str> = quote.lines().filter(|line| !line.trim_start().starts_with("```")).collect();
    let unescaped = quote.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
    let mut readings = vec![
        Reading::of(quote.lines(), false),
        Reading::of(unfenced.iter().copied(), true),
        Reading::of(quote.trim().trim_matches('`').lines(), true),
        Reading::of(unescaped.lines(), true),
    ];
    let stripped = [&*GUTTER, &*MARKER].map(|gutter| without_gutters(&unfenced, gutter));
    // A gutter must not make up the length that its code lacks.
    if stripped[0].is_trivial() {
        return Vec::new();
    }
    readings.extend(stripped);
    readings.retain(|reading| !reading.is_trivial());
    readings
}

/// Of a quoted diff, the new side counts, or the old one if it only removes.
fn without_gutters(lines: &[&str], gutter: &Regex) -> Reading {
    let mut opens_line = None;
    let marked: Vec<(&str, &str)> = lines
        .iter()
        .map(|line| {
            let Some(found) = gutter.captures(line) else { return ("", *line) };
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            opens_line.get_or_insert(part("bar") != "~");
            (part("marker"), &line[found[0].len()..])
        })
        .collect();
    let has = |wanted| marked.iter().any(|(marker, _)| *marker == wanted);
    let removal = has("-") && !has("+");
    let kept = marked.iter().filter(|(marker, _)| removal || *marker != "-").map(|(_, code)| *code);
    Reading {
        opens_line: opens_line.unwrap_or(false),
        may_be_present: !removal,
        may_be_removed: !has("+"),
        ..Reading::of(kept, true)
    }
}

#[cfg(test)]
#[path = "quote_tests.rs"]
mod tests;
