//! Blocks in which an assertion cannot fail its test: they never run, or the failure is caught and dropped.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tracegate_index::Language;

use crate::text::{Text, pattern, words};

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m) ^ [\x20\t]* (?: (?<attempt> try ) \x20? [:{] | if [\x20(]+ (?: [fF]alse | 0 ) (?: \)? \x20? [:{] | \x20 (?: and | && ) \x20 )
            | with \x20 (?: \w+ \. )? suppress \( .* \b (?: AssertionError | (?: Base )? Exception ) \b )",
    )
});
static CATCHES_FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"except \s* : | \b (?: AssertionError | BaseException | Throwable ) \b"));

/// All that a handler's lines may start with if it drops the failure.
const IDLE: &[&str] =
    &["pass", "continue", "return", "print", "console", "System", "log", "logger", "logging"];

/// The lines of each.
pub fn blocks(language: Language, text: &Text) -> Vec<Range<u32>> {
    let block = |groups: regex::Captures| {
        let line = text.line_at(groups.get_match().end() - 1);
        let is_muted = groups.name("attempt").is_none()
            || text.handlers(line).any(|it| drops_failure(language, text, it));
        is_muted.then(|| line..text.end_of_block(line))
    };
    OPENING.captures_iter(text.code()).filter_map(block).collect()
}

fn drops_failure(language: Language, text: &Text, handler: u32) -> bool {
    let header = text.code_line(handler);
    let catches = match language {
        Language::Python => CATCHES_FAILURE.is_match(header) || words(header).any(|word| word == "Exception"),
        Language::Java => CATCHES_FAILURE.is_match(header),
        _ => true,
    };
    let own = header.split_once([':', '{']).map_or("", |(_, rest)| rest);
    let mut body = (handler + 1..text.end_of_block(handler)).map(|line| text.code_line(line)).chain([own]);
    catches && body.all(|code| words(code).next().is_none_or(|first| IDLE.contains(&first)))
}
