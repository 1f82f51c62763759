//! Secrets with no shape of their own, known by the name that they are given.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::{digit_borders, is_placeholder, looks_random, pattern};

pub(super) const SOURCE: &str = r#"
    (?i: (?<password> pass(?:word|wd|phrase) | [_.](?:pwd|pass) )
       | (?: secret | token | credentials? | _auth
           | (?:api|access|secret|private|auth|account|signing|encryption|master|license|app) [_.-]? key
         ) (?:_base)?
    )
    (?: \\?["'] \]? )?                                 # the end of a quoted name
    (?: :\x20 [&\w'\x20]{1,16} \x20= | \x20string\x20= # a type
      | (?<fallback> ["'], | \x20 (?: \|\| | \?\? ) )  # the default of a setting
      | (?<operator> [\x20\t]* (?: := | => | = | : ) | > )
    ) [\x20\t]*
    (?: [bru]? \\?["'`] (?<quoted> [[:graph:]&&[^"'`\\]]{8,} ) \\?["'`]
      | (?<bare> [\w+/!@\#$%^*~.-]{8,} =* ) (?: (?<end> (?mR:$) | \\n | [\x20\t&;"'<] ) | [,})`] )
    )
"#;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(SOURCE));

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    ASSIGNMENT.captures_iter(text.as_bytes()).filter_map(|groups| {
        let value = groups.name("quoted").or_else(|| groups.name("bare"))?;
        let bytes = value.as_bytes();
        let is_secret = match groups.name("bare") {
            // Mostly a path to a field or a constant.
            Some(_) if bytes.contains(&b'.') => looks_random(bytes) && digit_borders(bytes) >= 5,
            // Mostly a variable among arguments.
            Some(_) if groups.name("end").is_none() => looks_random(bytes) || is_uuid(bytes),
            _ => looks_random(bytes) || is_uuid(bytes) || is_password(&groups, bytes),
        };
        (is_secret && !is_placeholder(bytes)).then(|| value.range())
    })
}

fn is_uuid(value: &[u8]) -> bool {
    value.split(|byte| *byte == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
}

/// People choose passwords, so less is asked of them than of keys: letters, with a digit or a symbol.
fn is_password(groups: &Captures<'_>, value: &[u8]) -> bool {
    // What follows a name and a comma is mostly another name.
    let Some(name) = groups.name("password").filter(|_| groups.name("fallback").is_none()) else {
        return false;
    };
    let has_symbol = value[1..].iter().any(|byte| b"!@#$%^&*".contains(byte));
    let is_mixed =
        value.iter().any(u8::is_ascii_alphabetic) && (has_symbol || value.iter().any(u8::is_ascii_digit));
    let Some(end) = groups.name("end") else { return is_mixed };
    // With no quotes it may be a variable or a type, unless it stands as in a configuration file.
    let is_setting = groups.name("operator").is_some_and(|operator| operator.len() == 1);
    let is_variable_of_environment = !name.as_bytes().iter().any(u8::is_ascii_lowercase);
    is_mixed
        && is_setting
        && (is_variable_of_environment || has_symbol || digit_borders(value) >= 3 || end.as_bytes() == b"<")
}
