//! Tells code from comments and strings, so that no pattern matches prose.

use tracegate_index::Language;

/// The text with a space for each byte of a comment or within a string. Quotation marks and line ends stay.
pub fn blanked(language: Language, text: &str) -> String {
    let bytes = text.as_bytes();
    let (mut code, mut at) = (bytes.to_vec(), 0);
    while at < bytes.len() {
        let Some(Piece { opening, inner, closing }) = piece(language, &code[..at], &bytes[at..]) else {
            at += 1;
            continue;
        };
        let hidden = &mut code[at + opening..at + opening + inner];
        hidden.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at += opening + inner + closing;
    }
    String::from_utf8_lossy(&code).into_owned()
}

/// The lengths of a comment's or a string's parts.
struct Piece {
    opening: usize,
    inner: usize,
    closing: usize,
}

fn piece(language: Language, before: &[u8], rest: &[u8]) -> Option<Piece> {
    use Language::{Go, Java, Python, Rust};
    let is_script = !matches!(language, Go | Java | Python | Rust);
    match (language, rest) {
        (Python, [b'#', ..]) => Some(comment(rest, b"\n")),
        (Python, [b'/', ..]) => None,
        (_, [b'/', b'/', ..]) => Some(comment(rest, b"\n")),
        (_, [b'/', b'*', ..]) => Some(comment(rest, b"*/")),
        (_, [b'/', ..]) if is_script && starts_value(before) => Some(quoted(rest, 1, true)),
        (Python | Java, [b'"', b'"', b'"', ..]) | (Python, [b'\'', b'\'', b'\'', ..]) => {
            Some(quoted(rest, 3, false))
        }
        (Rust, [b'"', ..]) => {
            let hashes = before.iter().rev().take_while(|byte| **byte == b'#').count();
            let is_raw = before[..before.len() - hashes].ends_with(b"r");
            Some(if is_raw {
                raw(rest, format!("\"{}", "#".repeat(hashes)).as_bytes())
            } else {
                quoted(rest, 1, false)
            })
        }
        // A lifetime has no closing mark.
        (Rust, [b'\'', first, second, ..]) if *first != b'\\' && first.is_ascii() && *second != b'\'' => None,
        (Go, [b'`', ..]) => Some(raw(rest, b"`")),
        (_, [b'`', ..]) if is_script => Some(quoted(rest, 1, false)),
        (_, [b'"' | b'\'', ..]) => Some(quoted(rest, 1, true)),
        _ => None,
    }
}

/// Where a value starts, a slash opens a regular expression.
fn starts_value(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    before.last().is_none_or(|last| b"(,=:[!&|?;".contains(last)) || before.ends_with(b"return")
}

fn position(text: &[u8], wanted: &[u8]) -> Option<usize> {
    text.windows(wanted.len()).position(|window| window == wanted)
}

fn comment(rest: &[u8], end: &[u8]) -> Piece {
    Piece {
        opening: 0,
        inner: position(&rest[1..], end).map_or(rest.len(), |at| 1 + at + end.len()),
        closing: 0,
    }
}

fn raw(rest: &[u8], end: &[u8]) -> Piece {
    match position(&rest[1..], end) {
        Some(inner) => Piece { opening: 1, inner, closing: end.len() },
        None => Piece { opening: 1, inner: rest.len() - 1, closing: 0 },
    }
}

/// It closes as it opens. One that ends with its line does so unclosed too, so a stray mark costs one line.
fn quoted(rest: &[u8], opening: usize, ends_with_line: bool) -> Piece {
    let (mark, body) = rest.split_at(opening);
    let mut inner = 0;
    while inner < body.len() && !(ends_with_line && body[inner] == b'\n') {
        if body[inner..].starts_with(mark) {
            return Piece { opening, inner, closing: opening };
        }
        inner += if body[inner] == b'\\' { 2 } else { 1 };
    }
    Piece { opening, inner: inner.min(body.len()), closing: 0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use tracegate_index::Language::{Go, Java, JavaScript, Python, Rust};

    use super::*;

    #[test]
    fn keeps_only_code() {
        for (language, text, expected) in [
            (Python, "a // b # no\nc('n\\'o', '''no\n'no''') d", "a//bc('','''''')d"),
            (JavaScript, "a(/no'/, `no\nno`) / b /* no */ / c // no", "a(//,``)/b/c"),
            (JavaScript, "<p>don't</p>\nb", "<p>don'b"),
            (Java, "a('\"', \"\"\"\n\"no\"\n\"\"\") b", "a('',\"\"\"\"\"\")b"),
            (Go, "a(`no\\`) b", "a(``)b"),
            (Rust, "a<'b>('\"', 'é', r#\"no\"\\\"#, \"no\nno\") c", "a<'b>('','',r#\"\"#,\"\")c"),
        ] {
            assert_eq!(blanked(language, text).split_whitespace().collect::<String>(), expected);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_byte_and_line_keeps_its_place(text in "[aré\"'`#/*\\\\(\n ]{0,40}") {
            for language in [Python, JavaScript, Java, Go, Rust] {
                let code = blanked(language, &text);
                prop_assert_eq!(code.len(), text.len());
                prop_assert!(code.match_indices('\n').eq(text.match_indices('\n')));
            }
        }
    }
}
