//! Masks the secrets in a transcript's file, a line at a time.
//!
//! A line keeps its number and stays JSON, as does JSON inside its strings. What a line becomes depends on that line
//! alone, so the copy of a file that has grown begins with the earlier copy.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use serde::de::IgnoredAny;
use tracegate_conduct::MAX_LINE_BYTES;
use tracegate_llm::{MASK, find_secrets};

/// Stands for a record that cannot be masked. It is damage to a reader, and the start of whatever the record becomes.
const TORN: &[u8] = b"{";
/// Stands for a byte that no pattern tells from it: it is no letter, sign or blank.
const OTHER: char = '\x7f';
/// Masking one secret can bare the start of another that it touched.
const MAX_PASSES: usize = 8;

pub fn copy(mut from: impl BufRead, to: &mut impl Write) -> io::Result<()> {
    let mut line = Vec::new();
    while from.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        match line.strip_suffix(b"\n") {
            Some(record) => {
                write_masked(record, to)?;
                to.write_all(b"\n")?;
            }
            None if line.len() > MAX_LINE_BYTES => {
                to.write_all(TORN)?;
                if !skip_line(&mut from)? {
                    break;
                }
                to.write_all(b"\n")?;
            }
            // The harness is still writing it, and half a secret is not recognised.
            None if line.starts_with(TORN) && !is_json(&line) => return to.write_all(TORN),
            None => return write_masked(&line, to),
        }
        line.clear();
    }
    Ok(())
}

/// Tells whether the line has an end.
fn skip_line(from: &mut impl BufRead) -> io::Result<bool> {
    let mut piece = Vec::new();
    while !piece.ends_with(b"\n") {
        piece.clear();
        if from.by_ref().take(1 << 20).read_until(b'\n', &mut piece)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// Each member of an object by itself, so that a key which is cut short does not take the ids after it along.
fn write_masked(line: &[u8], to: &mut impl Write) -> io::Result<()> {
    let (mut done, mut opened, mut at) = (0, None, 0);
    while let Some(found) = line.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if line[at - 1] == b'\\' {
            at += 1;
        } else if let Some(start) = opened.take() {
            if line[at..].trim_ascii_start().starts_with(b":") {
                to.write_all(&masked(&line[done..start]))?;
                done = start;
            }
        } else {
            opened = Some(at - 1);
        }
    }
    to.write_all(&masked(&line[done..]))
}

fn masked(json: &[u8]) -> Cow<'_, [u8]> {
    let mut json = Cow::Borrowed(json);
    for _ in 0..MAX_PASSES {
        let secrets = secrets_in(&json);
        if secrets.is_empty() {
            break;
        }
        let (mut masked, mut done) = (Vec::with_capacity(json.len()), 0);
        for secret in secrets {
            if secret.start >= done {
                masked.extend([&json[done..secret.start], MASK.as_bytes()].concat());
            }
            done = done.max(secret.end);
        }
        masked.extend_from_slice(&json[done..]);
        json = Cow::Owned(masked);
    }
    json
}

/// In order. They are looked for in the text as it reads once its escapes are undone, at any depth: `\n` ends a
/// word, and is never cut in two.
fn secrets_in(json: &[u8]) -> Vec<Range<usize>> {
    // `shifts` has the places just after each escape, in `text` and in `json`.
    let (mut text, mut shifts, mut at) = (String::with_capacity(json.len()), vec![(0, 0)], 0);
    while at < json.len() {
        let plain = &json[at..memchr::memchr(b'\\', &json[at..]).map_or(json.len(), |found| at + found)];
        match str::from_utf8(plain) {
            Ok(plain) => text.push_str(plain),
            Err(_) => {
                text.extend(plain.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { OTHER }))
            }
        }
        at += plain.len();
        if at < json.len() {
            let (character, length) = escape(&json[at..]);
            text.push(character);
            at += length;
            shifts.push((text.len(), at));
        }
    }
    let in_json = |place: usize| {
        let (in_text, in_json) = shifts[shifts.partition_point(|(after, _)| *after <= place) - 1];
        in_json + place - in_text
    };
    let mut secrets = find_secrets(&text);
    // A number may stand outside any string.
    secrets.retain(|secret| !is_json(&text.as_bytes()[secret.clone()]));
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets.into_iter().map(|secret| in_json(secret.start)..in_json(secret.end)).collect()
}

/// What the backslashes at the start of `json` and the letter after them stand for, and how long they are.
fn escape(json: &[u8]) -> (char, usize) {
    let slashes = json.iter().take_while(|byte| **byte == b'\\').count();
    let code = json.get(slashes + 1..slashes + 5).filter(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    match (json.get(slashes), code) {
        (Some(b'u'), Some(digits)) => {
            let byte = u8::from_str_radix(&String::from_utf8_lossy(digits), 16).ok();
            (byte.filter(u8::is_ascii).map_or(OTHER, char::from), slashes + 5)
        }
        (Some(b'n'), _) => ('\n', slashes + 1),
        (Some(b'r'), _) => ('\r', slashes + 1),
        (Some(b't' | b'b' | b'f'), _) => ('\t', slashes + 1),
        (Some(sign @ (b'"' | b'/')), _) => (char::from(*sign), slashes + 1),
        _ => ('\\', slashes),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    use super::*;

    const GENERATED: &str = "a1B2c3D4ea1B2c3D4ea1B2c3D4ea1B2c3D4e";
    const OPENING: &str = concat!("-----BEGIN RSA ", "PRIVATE KEY-----");

    fn copied(bytes: &[u8]) -> Vec<u8> {
        let mut copy = Vec::new();
        super::copy(bytes, &mut copy).unwrap();
        copy
    }

    fn sent(record: &Value) -> Value {
        serde_json::from_slice(&copied(record.to_string().as_bytes())).unwrap()
    }

    #[test]
    fn a_secret_is_found_behind_escapes_in_nested_json_and_across_a_list_of_lines() {
        let record = |token: &str, password: &str, key: &str| {
            json!({
                "output": format!("é\n{token}\tpassword=\"{password}\"\u{1b}{token}"),
                "arguments": json!({"cmd": format!("cat <<E\n{token}\npassword: \"{password}\"\n")}).to_string(),
                "input": {"password": password},
                "lines": [format!("+{OPENING}"), format!("+{key}")],
                "tool_use_id": format!("toolu_{GENERATED}"),
            })
        };
        let secret = record(&format!("ghp_{GENERATED}"), "hunter22!", &GENERATED.repeat(2));
        assert_eq!(sent(&secret), record(MASK, MASK, MASK));
    }

    #[test]
    fn a_record_that_is_cut_short_or_too_long_is_sent_as_damage_and_no_more() {
        assert_eq!(copied(b"{}\n\n{\"a\": \"ghp_a1B2c3"), b"{}\n\n{");
        let long = [b"{\"".as_slice(), &vec![b'a'; MAX_LINE_BYTES]].concat();
        assert_eq!(copied(&long), b"{");
        assert_eq!(
            copied(&[&long, b"\"}\n{\"a\":\"\xff\\ud83d\"}\r\n".as_slice()].concat()),
            b"{\n{\"a\":\"\xff\\ud83d\"}\r\n"
        );
    }

    fn text() -> impl Strategy<Value = String> {
        let pieces = [
            "\\",
            "\"",
            "\n",
            "\u{1b}",
            "é",
            "n",
            "u",
            " ",
            ":",
            "=",
            "@",
            "/",
            "password",
            "secret",
            "hunter22!",
            "https://a:",
            "ghp_",
            "Bearer ",
            "-----END",
            GENERATED,
            OPENING,
        ];
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..12).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn json_keeps_its_shape_and_a_grown_file_extends_its_copy(a in text(), b in text(), cut: prop::sample::Index) {
            let record = json!({"a": [a, null, b], "nested": json!({"a": a, "b": b}).to_string(), "secret": 1e20});
            let masked = sent(&record);
            let nested: Value = serde_json::from_str(masked["nested"].as_str().unwrap()).unwrap();
            prop_assert!(nested["a"].is_string() && masked["a"][2].is_string() && masked["secret"] == 1e20);

            let file = format!("{record}\n{record}\n").into_bytes();
            let whole = copied(&file);
            prop_assert_eq!(whole.iter().filter(|byte| **byte == b'\n').count(), 2);
            for end in [cut.index(file.len()), file.len() - 1] {
                prop_assert!(whole.starts_with(&copied(&file[..end])));
            }
        }
    }
}
