//! Reads values as people type them into forms.

use std::str::FromStr;

use crate::error::{AppError, Result};

pub fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A whole number, which may be written in groups of three: `2,000,000` or `2 000 000`.
pub fn whole_number<T: FromStr>(what: &str, text: &str) -> Result<T> {
    let groups: Vec<_> = text.trim().split([',', '.', ' ', '_', '\'', '\u{a0}', '\u{202f}']).collect();
    let number =
        groups.iter().skip(1).all(|group| group.len() == 3).then(|| groups.concat().parse().ok()).flatten();
    number.ok_or_else(|| AppError::invalid(format!("{what} must be a whole number, such as 128000.")))
}

pub fn lines(text: &str) -> Vec<String> {
    text.lines().filter_map(filled).collect()
}

/// One a line, or between commas. A comma inside braces belongs to its glob.
pub fn list(text: &str) -> Vec<String> {
    let mut depth = 0u32;
    let separates = |character| {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == '\n' || (character == ',' && depth == 0)
    };
    text.split(separates).filter_map(filled).collect()
}

/// A path of this site, or the inbox: `//host` and `/\host` would lead elsewhere.
pub fn local_path(path: &str) -> &str {
    let local = path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if local { path } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_may_be_grouped_but_are_never_guessed() {
        for text in ["2000000", " 2,000,000 ", "2 000 000", "2.000.000"] {
            assert_eq!(whole_number::<u64>("It", text).unwrap(), 2_000_000);
        }
        for text in ["", "2.5", "2,00", "-1", "2M"] {
            assert!(whole_number::<u64>("It", text).is_err(), "{text}");
        }
    }

    #[test]
    fn lists_split_at_lines_and_commas_outside_braces() {
        assert_eq!(list("docs, *.{md,txt}\r\n\r\n do not merge ,"), ["docs", "*.{md,txt}", "do not merge"]);
    }

    #[test]
    fn only_paths_of_this_site_are_followed() {
        assert_eq!(local_path("/repos/1?tab=diff"), "/repos/1?tab=diff");
        for path in ["", "https://example.com", "//example.com", "/\\example.com", "/\t/example.com"] {
            assert_eq!(local_path(path), "/");
        }
    }
}
