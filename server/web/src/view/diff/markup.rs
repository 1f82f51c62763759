//! Lays the marks of changed words over a line that is highlighted already.

use std::fmt::Write;
use std::ops::Range;

/// `words` are sorted ranges of the line's characters. Characters that reorder text are shown by their number,
/// since they can make code look like something else.
pub fn marked(html: &str, words: &[Range<usize>]) -> String {
    let (mut out, mut rest) = (String::with_capacity(html.len()), html);
    let (mut words, mut offset, mut is_open) = (words.iter().peekable(), 0, false);
    while let Some(letter) = rest.chars().next() {
        let end_at = |closer| rest.find(closer).map_or(rest.len(), |at| at + 1);
        let (piece, after) = rest.split_at(match letter {
            '<' => end_at('>'),
            '&' => end_at(';'),
            _ => letter.len_utf8(),
        });
        while words.next_if(|word| word.end <= offset).is_some() {}
        // A mark ends before each tag, so that elements never overlap.
        let is_marked = letter != '<' && words.peek().is_some_and(|word| word.contains(&offset));
        if is_marked != is_open {
            out.push_str(if is_marked { "<mark>" } else { "</mark>" });
        }
        if matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            let _ = write!(out, "<span class=\"unseen\">U+{:X}</span>", u32::from(letter));
        } else {
            out.push_str(piece);
        }
        (rest, offset, is_open) = (after, offset + usize::from(letter != '<'), is_marked);
    }
    out + if is_open { "</mark>" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_splits_neither_a_tag_nor_an_entity() {
        assert_eq!(
            marked("é &lt; <b>xy</b>z", &[2..5, 6..7]),
            "é <mark>&lt; </mark><b><mark>x</mark>y</b><mark>z</mark>"
        );
    }

    #[test]
    fn a_character_that_reorders_text_is_shown() {
        assert_eq!(marked("a\u{202e}b", &[]), "a<span class=\"unseen\">U+202E</span>b");
    }
}
