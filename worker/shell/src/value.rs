//! Text that is only partly known.
//!
//! A value is a string in which Unicode noncharacters stand for the unknown parts, so joining, splitting and flag
//! parsing work on it as on any text. A command that holds one of these characters is only understood less.

use crate::path::{is_absolute, resolve};
use crate::{Arg, GapReason, Target};

/// Any part of a file name.
pub(crate) const STAR: char = '\u{FDD0}';
/// One character of a file name.
pub(crate) const ONE: char = '\u{FDD1}';
/// Any relative path that does not climb.
pub(crate) const DEEP: char = '\u{FDD2}';
pub(crate) const NUMBER: char = '\u{FDD3}';
/// No text: the word that holds it may be absent.
pub(crate) const MAYBE: char = '\u{FDD4}';
/// Any text, within one word.
pub(crate) const UNKNOWN: char = '\u{FDD5}';
/// Any text, as any number of words.
pub(crate) const WORDS: char = '\u{FDD6}';

pub(crate) fn is_marker(character: char) -> bool {
    (STAR..=WORDS).contains(&character)
}

pub(crate) fn is_known(value: &str) -> bool {
    value.is_ascii() || !value.contains(is_marker)
}

/// Whether a part of it could be anything at all.
pub(crate) fn is_unbounded(value: &str) -> bool {
    !value.is_ascii() && value.contains([UNKNOWN, WORDS])
}

/// Roughly what a copy of these values costs.
pub(crate) fn size(values: &[String]) -> usize {
    values.iter().map(|value| value.len() + 8).sum()
}

pub(crate) fn unknown() -> String {
    UNKNOWN.to_string()
}

/// The word, marked as one that may be absent.
pub(crate) fn optional(word: &str) -> String {
    format!("{}{MAYBE}", word.trim_end_matches(MAYBE))
}

/// The paths that a program works on if it takes the current directory when it is given none.
pub(crate) fn or_here<S: AsRef<str>>(paths: &[S]) -> Vec<String> {
    let mut paths: Vec<String> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
    if paths.iter().all(|path| path.contains(MAYBE)) {
        paths.push(if paths.is_empty() { ".".to_owned() } else { optional(".") });
    }
    paths
}

pub(crate) fn to_arg(value: &str) -> Arg {
    if is_known(value) {
        Arg::Known(value.to_owned())
    } else if value.starts_with(['-', UNKNOWN]) || value.contains(WORDS) {
        Arg::Unknown
    } else {
        Arg::Operand
    }
}

pub(crate) fn from_arg(arg: &Arg) -> String {
    match arg {
        Arg::Known(text) => text.clone(),
        Arg::Operand => DEEP.to_string(),
        Arg::Unknown => WORDS.to_string(),
    }
}

/// A glob as a value. A class becomes `*`, which also covers the case that it is left as it is for want of a match.
pub(crate) fn wildcards(glob: &str) -> String {
    let mut value = String::with_capacity(glob.len() + 4);
    let mut rest = glob;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '*' if rest.starts_with("*/") || rest == "*" => {
                rest = &rest[1..];
                value.push(DEEP);
            }
            '*' => value.push(STAR),
            '?' => value.push(ONE),
            '[' => {
                let segment = &rest[..rest.find('/').unwrap_or(rest.len())];
                match segment.rfind(']') {
                    Some(end) => {
                        rest = &rest[end + 1..];
                        value.push(STAR);
                    }
                    None => {
                        value.push('[');
                        value.extend(segment.chars().map(|c| if matches!(c, '*' | '?') { STAR } else { c }));
                        rest = &rest[segment.len()..];
                    }
                }
            }
            other => value.push(other),
        }
    }
    value
}

/// The absolute form of a path that may hold wildcards.
pub(crate) fn locate(directory: &str, path: &str) -> Result<String, GapReason> {
    let start = if is_absolute(path) { "" } else { directory };
    if is_unbounded(path) {
        return Err(GapReason::UnknownValue);
    }
    if is_unbounded(start) {
        return Err(GapReason::UnknownDirectory);
    }
    let climbs = |text: &str| text.split('/').any(|segment| segment == "..");
    if !(start.is_ascii() && path.is_ascii()) {
        let after_deep =
            if start.contains(DEEP) { Some(path) } else { path.split_once(DEEP).map(|(_, after)| after) };
        if after_deep.is_some_and(climbs) {
            return Err(GapReason::UnknownValue);
        }
    }
    Ok(resolve(start, path))
}

/// What an absolute path stands for; with `tree`, together with what is under it.
pub(crate) fn target(path: String, tree: bool) -> Target {
    if is_known(&path) {
        return if tree { Target::Tree(path) } else { Target::Path(path) };
    }
    let mut glob = String::with_capacity(path.len() + 4);
    for segment in path.split('/').skip(1) {
        let mut name = segment;
        if let Some((before, after)) = segment.rsplit_once(DEEP) {
            if !glob.ends_with("/**") {
                glob.push_str("/**");
            }
            if !before.is_empty() || after.is_empty() {
                continue;
            }
            glob.push_str("/*");
            name = after;
        } else {
            glob.push('/');
        }
        for character in name.chars() {
            match character {
                STAR | NUMBER if glob.ends_with('*') && !glob.ends_with("\\*") => {}
                STAR | NUMBER => glob.push('*'),
                ONE => glob.push('?'),
                '*' | '?' | '\\' => glob.extend(['\\', character]),
                other => glob.push(other),
            }
        }
    }
    if tree && !glob.ends_with("/**") {
        glob.push_str("/**");
    }
    Target::Glob(glob)
}

/// Decodes the backslash escapes of `$'…'` and `printf`. What shells disagree on, or is no text, becomes unknown.
pub(crate) fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let Some(letter) = after.chars().next() else { return plain + "\\" };
        rest = &after[letter.len_utf8()..];
        let (digits, radix, most) = match letter {
            'x' => (rest, 16, 2),
            'u' => (rest, 16, 4),
            'U' => (rest, 16, 8),
            '0'..='7' => (after, 8, 3),
            _ => {
                match "ntrabefv\\'\"?".find(letter) {
                    Some(index) => plain.push(char::from(b"\n\t\r\x07\x08\x1b\x0c\x0b\\'\"?"[index])),
                    None if matches!(letter, 'c' | 'E') => plain.push(UNKNOWN),
                    None => plain.extend(['\\', letter]),
                }
                continue;
            }
        };
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let code = u32::from_str_radix(&digits[..length], radix)
            .ok()
            .filter(|&code| code > 0 && (code < 128 || most > 3));
        plain.push(code.and_then(char::from_u32).unwrap_or(UNKNOWN));
        rest = &digits[length..];
    }
    plain + rest
}

/// What a command prints, or is fed.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Stream {
    Text(String),
    /// Any number of lines, each a file name that one of these values covers.
    Names(Vec<String>),
    /// Whatever the harness gives a command that is fed nothing.
    Terminal,
    #[default]
    Unknown,
}

impl Stream {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn line(text: impl Into<String>) -> Self {
        Self::Text(text.into() + "\n")
    }

    pub fn append(&mut self, next: Self) {
        match (&mut *self, next) {
            (_, Self::Text(more)) if more.is_empty() => {}
            (Self::Text(text), next) if text.is_empty() => *self = next,
            (Self::Text(text), Self::Text(more)) => text.push_str(&more),
            (Self::Names(names), Self::Names(more)) => names.extend(more),
            _ => *self = Self::Unknown,
        }
    }

    /// Some of its lines, in some order.
    pub fn filtered(&self) -> Self {
        match self {
            Self::Names(names) => Self::Names(names.iter().map(|name| optional(name)).collect()),
            Self::Text(text)
                if is_known(text) && !text.contains([' ', '\t', '\'', '"', '\\', '*', '?', '[', '\0']) =>
            {
                Self::Names(text.lines().map(optional).collect())
            }
            _ => Self::Unknown,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Names(names) => names.iter().map(|name| name.len() + crate::limits::STEP).sum(),
            Self::Terminal | Self::Unknown => 0,
        }
    }
}
