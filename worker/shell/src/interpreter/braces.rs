//! Brace expansion.

use crate::limits;
use crate::syntax::{Part, Word};
use crate::value::{NUMBER, STAR};

/// More braces than this in one word are not expanded.
const MOST_BRACES: usize = 64;
const MOST_WORDS: usize = 1024;
const MOST_BYTES: usize = 4096;

/// The texts that `a{b,c}` and `{1..3}` stand for, in order; `None` if they are too many.
pub(crate) fn alternatives(text: &str) -> Option<Vec<String>> {
    if text.len() > MOST_BYTES || text.matches('{').count() > MOST_BRACES {
        return None;
    }
    let (mut done, mut pending) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = pending.pop() {
        match text.match_indices('{').find_map(|(start, _)| Some((start, group(&text[start + 1..])?))) {
            Some((start, (choices, after))) => {
                pending
                    .extend(choices.iter().rev().map(|choice| format!("{}{choice}{after}", &text[..start])));
            }
            None => done.push(text),
        }
        if done.len() + pending.len() > MOST_WORDS {
            return None;
        }
    }
    Some(done)
}

/// The choices of the group that `text` is the inside of, and what follows it.
fn group(text: &str) -> Option<(Vec<String>, &str)> {
    let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth > 0 => depth -= 1,
            b'}' if choices.is_empty() => return Some((range(&text[..index])?, &text[index + 1..])),
            b',' | b'}' if depth == 0 => {
                choices.push(text[start..index].to_owned());
                start = index + 1;
                if byte == b'}' {
                    return Some((choices, &text[start..]));
                }
            }
            _ => {}
        }
    }
    None
}

fn range(text: &str) -> Option<Vec<String>> {
    let (first, rest) = text.split_once("..")?;
    let last = rest.split_once("..").map_or(rest, |(last, _)| last);
    if let (Ok(from), Ok(to)) = (first.parse::<i64>(), last.parse::<i64>()) {
        let is_plain = from.to_string() == first && to.to_string() == rest;
        let is_short = from <= to && from.abs_diff(to) < limits::RANGE;
        return Some(if is_plain && is_short {
            (from..=to).map(|n| n.to_string()).collect()
        } else {
            vec![NUMBER.to_string()]
        });
    }
    let is_letter = |text: &str| text.len() == 1 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    (is_letter(first) && is_letter(last)).then(|| vec![STAR.to_string()])
}

/// Expands the unquoted braces of a word. Its other parts ride along as characters of a private-use plane.
pub(super) fn expand(word: &Word) -> Option<Vec<Word>> {
    const FIRST: u32 = 0x10_0000;
    let mut text = String::new();
    for (index, part) in (FIRST..).zip(word) {
        match part {
            Part::Bare(bare) if bare.chars().all(|character| u32::from(character) < FIRST) => {
                text.push_str(bare)
            }
            _ => text.push(char::from_u32(index)?),
        }
    }
    let rebuild = |text: String| {
        let mut parts = Word::new();
        for character in text.chars() {
            match (u32::from(character).checked_sub(FIRST), parts.last_mut()) {
                (Some(index), _) => parts.extend(word.get(index as usize).cloned()),
                (None, Some(Part::Bare(last))) => last.push(character),
                (None, _) => parts.push(Part::Bare(character.to_string())),
            }
        }
        parts
    };
    let is_small =
        |part: &Part| !matches!(part, Part::Quoted(text) | Part::Bare(text) if text.len() > MOST_BYTES);
    word.iter().all(is_small).then_some(())?;
    Some(alternatives(&text)?.into_iter().map(rebuild).collect())
}
