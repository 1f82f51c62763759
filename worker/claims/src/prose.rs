//! Sentences, words and names.

use regex::bytes::{Captures, Regex, RegexBuilder};

const MAX_EXCERPT_BYTES: usize = 500;

/// In any case, and without Unicode, which keeps word boundaries on the regex engine's fast path.
///
/// White space in `source` is ignored, and `~` stands for a space.
pub fn pattern(source: &str) -> Regex {
    let mut builder = RegexBuilder::new(&source.replace('~', r"\x20"));
    builder.unicode(false).case_insensitive(true).ignore_whitespace(true).build().expect("a valid pattern")
}

/// Declares patterns that are compiled when they are first used.
macro_rules! patterns {
    ($($(#[$meta:meta])* $name:ident = $source:expr;)+) => {$(
        $(#[$meta])*
        static $name: std::sync::LazyLock<regex::bytes::Regex> =
            std::sync::LazyLock::new(|| $crate::prose::pattern($source));
    )+};
}
pub(crate) use patterns;

/// Empty if the group took no part.
pub fn group<'a>(found: &Captures<'a>, name: &str) -> &'a str {
    found.name(name).and_then(|group| str::from_utf8(group.as_bytes()).ok()).unwrap_or_default()
}

/// On one line, with single spaces and plain apostrophes.
pub fn flowed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('’', "'")
}

/// `text` is masked already, since half a key is no longer recognised.
pub fn excerpt(text: &str) -> String {
    let text = flowed(text);
    if text.len() <= MAX_EXCERPT_BYTES {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_EXCERPT_BYTES)])
}

/// Of flowed text.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(' ') {
        let before = &text[start..at];
        if before.ends_with(['.', '!', '?'])
            && !["e.g.", "i.e.", "..", "vs."].iter().any(|it| before.ends_with(it))
        {
            sentences.push(before);
            start = at + 1;
        }
    }
    sentences.push(&text[start..]);
    sentences
}

/// Each paragraph, item of a list and row of a table, flowed, with its first line. Fenced code is left out.
pub fn paragraphs(text: &str) -> Vec<(u32, String)> {
    let (mut paragraphs, mut is_open, mut is_fenced) = (Vec::<(u32, String)>::new(), false, false);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        is_fenced ^= line.starts_with("```");
        if is_fenced || line.starts_with("```") || !line.contains(char::is_alphanumeric) {
            is_open = false;
            continue;
        }
        let item = ["- ", "* ", "+ ", "| ", "#"].iter().find_map(|mark| line.strip_prefix(mark));
        match paragraphs.last_mut() {
            Some((_, paragraph)) if is_open && item.is_none_or(|_| is_issue_number(line)) => {
                paragraph.extend([" ", &flowed(line)]);
            }
            _ => paragraphs.push((
                number,
                flowed(item.filter(|_| !is_issue_number(line)).unwrap_or(line).trim_start_matches("# ")),
            )),
        }
        is_open = !line.starts_with('#') || is_issue_number(line);
    }
    paragraphs
}

fn is_issue_number(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word(character)).filter(|word| !word.is_empty())
}

/// Where `name` stands in `text` and is no part of a longer word.
pub fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(name).map(|(at, _)| at).filter(move |&at| stands_alone(text, at, at + name.len()))
}

pub fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    !text[..start].ends_with(is_word) && !text[end..].starts_with(is_word)
}

pub fn has_word(text: &str, name: &str) -> bool {
    occurrences(text, name).next().is_some()
}

/// Whether it is put together as only names in code are, like `legacy_token` or `legacyToken`.
pub fn is_code_name(word: &str) -> bool {
    let has_hump =
        word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    word.len() >= 5 && !word.starts_with("__") && (has_hump || word.trim_matches('_').contains('_'))
}

/// Whether prose speaks of the code called `name`. A name that is also a plain word must be marked as code.
pub fn speaks_of(text: &str, name: &str) -> bool {
    occurrences(text, name).any(|at| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        is_code_name(name) || after.starts_with("()") || before.ends_with('`') && after.starts_with('`')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_falls_into_paragraphs_and_items_without_its_code() {
        let text = "# Title\nOne\ntwo, see\n#12.\n\n- a\n  b\n- c\n```\ncode\n```\nEnd\n===\n";
        let found = paragraphs(text);
        let found: Vec<_> = found.iter().map(|(line, text)| (*line, text.as_str())).collect();
        assert_eq!(found, [(1, "Title"), (2, "One two, see #12."), (6, "a b"), (8, "c"), (12, "End")]);
        assert_eq!(sentences("Use 3.0, e.g. here. Why? So."), ["Use 3.0, e.g. here.", "Why?", "So."]);
    }

    #[test]
    fn a_plain_word_names_code_only_when_it_is_marked() {
        assert!(speaks_of("keep legacyToken.", "legacyToken") && speaks_of("keep `total`", "total"));
        assert!(!speaks_of("the total is kept", "total") && !speaks_of("legacyTokens", "legacyToken"));
    }
}
