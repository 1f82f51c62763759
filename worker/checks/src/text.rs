//! A file's text: as it is, masked, and with its comments and strings blanked out.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use regex::Regex;
use tracegate_index::{Definition, Language};

use crate::{Source, lexer};

/// The way out of a line is looked for no further up than this.
const MAX_BLOCK_LINES: usize = 2_000;

pub struct Text {
    raw: String,
    language: Option<Language>,
    line_starts: Vec<usize>,
    code: OnceCell<String>,
    masked: OnceCell<Vec<String>>,
    /// The lines on which each word stands in the code.
    words: OnceCell<HashMap<String, Vec<u32>>>,
}

impl Text {
    pub fn new(bytes: &[u8], language: Option<Language>) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let raw = String::from_utf8_lossy(bytes).into_owned();
        let starts = std::iter::once(0).chain(raw.match_indices('\n').map(|(at, _)| at + 1));
        let line_starts = starts.filter(|start| *start < raw.len()).collect();
        let (code, masked, words) = Default::default();
        Self { raw, language, line_starts, code, masked, words }
    }

    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// Each byte stands where it does in [`Self::raw`].
    pub fn code(&self) -> &str {
        match self.language {
            Some(language) => self.code.get_or_init(|| lexer::blanked(language, &self.raw)),
            None => &self.raw,
        }
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    /// With the last line's ending. Empty outside the file.
    pub fn bytes_of(&self, lines: RangeInclusive<u32>) -> Range<usize> {
        let start_of = |row: u32| self.line_starts.get(row as usize).copied().unwrap_or(self.raw.len());
        start_of(lines.start().saturating_sub(1).min(*lines.end()))..start_of(*lines.end())
    }

    pub fn raw_lines(&self, lines: RangeInclusive<u32>) -> &str {
        &self.raw[self.bytes_of(lines)]
    }

    pub fn code_lines(&self, lines: RangeInclusive<u32>) -> &str {
        &self.code()[self.bytes_of(lines)]
    }

    pub fn code_line(&self, number: u32) -> &str {
        self.code_lines(number..=number).trim_end()
    }

    pub fn masked_line(&self, number: u32, source: &dyn Source) -> &str {
        let lines = self.masked.get_or_init(|| source.mask(&self.raw).lines().map(str::to_owned).collect());
        (number as usize).checked_sub(1).and_then(|row| lines.get(row)).map_or("", String::as_str)
    }

    /// The lines of code that have the word.
    pub fn lines_with(&self, word: &str) -> &[u32] {
        let all = self.words.get_or_init(|| {
            let mut all: HashMap<String, Vec<u32>> = HashMap::new();
            for (number, line) in (1..).zip(self.code().lines()) {
                words(line).for_each(|word| all.entry(word.to_owned()).or_default().push(number));
            }
            all
        });
        all.get(word).map_or(&[], Vec::as_slice)
    }

    pub fn indent(&self, number: u32) -> Option<usize> {
        let line = self.code_line(number);
        line.find(|letter: char| !letter.is_whitespace())
    }

    /// The first line after a header that is indented no more than it, or else the one past the end.
    pub fn end_of_block(&self, header: u32) -> u32 {
        let ends = |line: &u32| self.indent(*line).is_some_and(|own| Some(own) <= self.indent(header));
        let last = self.line_count().min(header + MAX_BLOCK_LINES as u32);
        (header + 1..=last).find(ends).unwrap_or(last + 1)
    }

    /// The `except` and `catch` lines of the `try` that opens on the line.
    pub fn handlers(&self, opening: u32) -> impl Iterator<Item = u32> {
        // The brace that closes a block may have a line of its own.
        let after = |line: &u32| {
            let end = self.end_of_block(*line);
            Some(end + u32::from(self.code_line(end).trim_start() == "}"))
        };
        std::iter::successors(after(&opening), after)
            .take_while(|line| matches!(words(self.code_line(*line)).next(), Some("except" | "catch")))
    }

    /// The line and the text of a Go file's build constraint.
    pub fn build_tag(&self) -> Option<(u32, &str)> {
        let mut preamble = (1..).zip(self.raw[..self.code().find("package")?].lines());
        preamble.find(|(_, line)| line.starts_with("//go:build ") || line.starts_with("// +build "))
    }

    /// From a definition's first decorator or attribute to the line of its name.
    pub fn header(&self, definition: &Definition) -> &str {
        self.code_lines(definition.start_line..=definition.name_line)
    }

    /// The lines that open the blocks around a line, from the innermost, as indentation tells.
    pub fn headers(&self, number: u32) -> impl Iterator<Item = u32> {
        let mut indent = self.indent(number).unwrap_or(0);
        (1..number).rev().take(MAX_BLOCK_LINES).filter(move |above| {
            let Some(own) = self.indent(*above).filter(|own| *own < indent) else { return false };
            // The end of a header that runs over several lines, or a string that the lexer left behind.
            let is_header = !self.code_line(*above).trim_start().starts_with([')', ']', '"', '\'', '`']);
            indent = if is_header { own } else { indent };
            is_header
        })
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '$')
        .filter(|it| !it.is_empty())
}

/// White space in `source` means nothing. Its classes know only ASCII, which is quick to compile and to search.
pub fn pattern(source: &str) -> Regex {
    let ascii = source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[[:word:]]").replace(r"\s", "[[:space:]]");
    Regex::new(&format!("(?x){ascii}")).expect("a valid pattern")
}

/// The share of their words that two pieces of code have in common.
pub fn likeness(left: &[&str], right: &[&str]) -> f32 {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    left.iter().for_each(|word| *unmatched.entry(word).or_default() += 1);
    let is_shared =
        |word: &&&str| unmatched.get_mut(**word).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    2.0 * right.iter().filter(is_shared).count() as f32 / (left.len() + right.len()).max(1) as f32
}
