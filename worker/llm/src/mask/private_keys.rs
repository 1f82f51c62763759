//! The lines of a private key: bare, in string literals, or behind line numbers and diff markers.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{MASK, looks_random, pattern};

/// Code that only mentions the opening line has ordinary words after it, and a key has few.
const MAX_WORDS_BETWEEN_LINES: usize = 24;
const FULL_LINE: usize = 40;

static OPENING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"BEGIN [A-Z0-9\x20]* PRIVATE\x20KEY (?:\x20BLOCK)? \x20? -{4,5}"));

/// An escape, the next marker line, a mask, or a run of base64.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\\+[nrt] | -{4,5}\x20?(?:END|BEGIN) | \[[A-Z]+\] | [A-Za-z0-9/] [A-Za-z0-9+/]* =*")
});

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    for opening in OPENING.find_iter(text.as_bytes()) {
        let (mut in_key, mut words) = (false, 0);
        // A key's last line may be short: it is known by the closing line that follows.
        let mut short_lines = Vec::new();
        for piece in PIECE.find_iter(&text.as_bytes()[opening.end()..]) {
            let bytes = piece.as_bytes();
            let range = opening.end() + piece.start()..opening.end() + piece.end();
            if bytes.starts_with(b"-") {
                if in_key && bytes.ends_with(b"END") && short_lines.len() <= 2 {
                    secrets.append(&mut short_lines);
                }
                break;
            } else if bytes.len() >= FULL_LINE || looks_random(bytes) {
                secrets.push(range);
                short_lines.clear();
                (in_key, words) = (true, 0);
            } else if bytes == MASK.as_bytes() {
                words = 0;
            } else if words == MAX_WORDS_BETWEEN_LINES || bytes == b"BEGIN" {
                break;
            } else if !bytes.starts_with(b"\\") {
                words += 1;
                short_lines.extend(bytes.iter().any(u8::is_ascii_alphabetic).then_some(range));
            }
        }
    }
}
