//! Replaces secrets in text by a marker.
//!
//! Only the secret's own characters go, and never a line break, a quotation mark or a backslash. So lines keep
//! their numbers, JSON stays valid, and a reviewer still sees that a secret was written into the code.

mod assignments;
mod paths;
mod private_keys;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

pub use paths::is_secret_path;
use regex::bytes::{Regex, RegexBuilder};

/// What stands in the place of a secret.
pub const MASK: &str = "[REDACTED]";

/// Masking one secret can bare the start of another that it touched.
const MAX_PASSES: usize = 8;

/// Finding a secret's place takes a slow pass for each pattern. One fast pass first rules out most lines.
static ANY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let sources = shapes::rules().map(|(source, _)| source).join("\n) | (?:");
    pattern(&format!("(?:{sources}\n) | (?:{})", assignments::SOURCE))
});

/// Masks key-shaped strings. Masking the result again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_PASSES {
        let secrets = find_secrets(&text);
        if secrets.is_empty() {
            break;
        }
        text = Cow::Owned(replace(&text, secrets));
    }
    text
}

/// Where the secrets stand, in no order. Two may overlap.
pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (start, line) in suspect_lines(text) {
        let found = shapes::find(line).chain(assignments::find(line));
        secrets.extend(found.map(|secret| start + secret.start..start + secret.end));
    }
    private_keys::find(text, &mut secrets);
    secrets
}

/// A file's text as TraceGate stores, shows and quotes it: without a byte order mark, and masked.
pub fn masked_text(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => mask(text),
        Cow::Owned(text) => Cow::Owned(mask(&text).into_owned()),
    }
}

/// The lines that some pattern matches, and where they start.
fn suspect_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        // No match is empty, and each is ASCII, so this is its last character.
        let inside = next + ANY_PATTERN.shortest_match(&text.as_bytes()[next..])? - 1;
        let start = text[next..inside].rfind('\n').map_or(next, |at| next + at + 1);
        next = text[inside..].find('\n').map_or(text.len(), |at| inside + at + 1);
        Some((start, &text[start..next]))
    })
}

fn replace(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_unstable_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.extend([&text[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    masked + &text[done..]
}

/// Without Unicode, which keeps word boundaries on the regex engine's fast path.
fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build().expect("a valid pattern")
}

/// Whether `value` was generated, and not put together from words as names are.
fn looks_random(value: &[u8]) -> bool {
    let has_lower_case = value.iter().any(u8::is_ascii_lowercase);
    let in_word = if has_lower_case { u8::is_ascii_lowercase } else { u8::is_ascii_uppercase };
    let worded: usize = value.split(|byte| !in_word(byte)).map(<[u8]>::len).filter(|run| *run >= 3).sum();
    let longest_run = value.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0);
    // Only the digits tell a constant's name from a key, if that name has words in upper case.
    let is_mixed = value.iter().any(u8::is_ascii_digit) || !value.contains(&b'_');
    value.len() >= 16
        && longest_run >= 10
        && value.iter().any(u8::is_ascii_alphabetic)
        && !is_camel_case(value)
        && (digit_borders(value) >= 5 || (is_mixed && worded * 5 < value.len() * 2))
}

/// Whether `value` is only words of three letters or more, each but the first with a capital.
fn is_camel_case(value: &[u8]) -> bool {
    let mut words = value.chunk_by(|_, next| next.is_ascii_lowercase());
    value.iter().all(u8::is_ascii_alphabetic) && words.all(|word| word.len() >= 3)
}

/// How often a letter and a digit meet.
fn digit_borders(value: &[u8]) -> usize {
    let is_border = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    value.windows(2).filter(is_border).count()
}

/// Whether `value` stands for a secret that is kept elsewhere, or is already masked.
fn is_placeholder(value: &[u8]) -> bool {
    const INSIDE: &[&str] = &["${", "$(", "{{", "#{", "%(", "%s", "://", "...", "***", MASK];
    const WHOLE: &[&str] = &["password", "passwd", "pass", "pwd", "pw", "secret", "token", "x-oauth-basic"];
    let value = String::from_utf8_lossy(value);
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !looks_random(name.as_bytes())
    });
    is_variable
        || (value.contains('{') && value.contains('}'))
        || value.starts_with(['<', '['])
        || INSIDE.iter().any(|part| value.contains(part))
        || WHOLE.iter().any(|word| value.eq_ignore_ascii_case(word))
}
