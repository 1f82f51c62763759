//! `sed`, whose scripts can read, write and run.

use super::Call;
use super::table::Role;
use crate::interpreter::{Outcome, Shell};
use crate::value::{NUMBER, Stream, is_unbounded};
use crate::{Channels, GapReason};

pub(super) fn sed(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let mut operands = &call.operands[..];
    let mut suffix = call.value("-i").unwrap_or_default();
    // BSD sed takes the suffix as a word of its own.
    if let [first, rest @ ..] = operands
        && call.has(&["-i"])
        && call
            .argv
            .windows(2)
            .any(|pair| pair[0].starts_with('-') && pair[0].ends_with('i') && pair[1] == *first)
        && (first.is_empty() || first.starts_with('.') && !call.has_pattern_flag())
    {
        (suffix, operands) = (first, rest);
    }
    let script = match call.has_pattern_flag() {
        true => call.values("-e").collect::<Vec<_>>().join("\n"),
        false => operands.split_off_first().copied().unwrap_or_default().to_owned(),
    };
    let mut keeps_lines = operands.is_empty();
    if call.has_role(Role::PatternFile) {
        shell.opaque(GapReason::ProjectCode);
    } else if is_unbounded(&script) {
        shell.opaque(GapReason::UnknownValue);
    } else if follow(shell, &script, &mut keeps_lines).is_none() {
        shell.opaque(GapReason::InlineCode);
    }
    for path in operands.iter().filter(|path| **path != "-") {
        shell.read(path);
        if call.has(&["-i"]) {
            rewrite(shell, path, suffix);
        }
    }
    let keeps_lines = keeps_lines && shell.spend(shell.stdin.size());
    Outcome::printing(if keeps_lines { shell.stdin.filtered() } else { Stream::Unknown })
}

/// An edit in place, with a backup if there is a suffix.
pub(super) fn rewrite(shell: &mut Shell<'_>, path: &str, suffix: &str) {
    shell.write(path);
    if suffix.contains(['*', '/']) {
        shell.gap(Channels::WRITE, GapReason::UnknownFlag);
    } else if !suffix.is_empty() {
        shell.write(&format!("{path}{suffix}"));
    }
}

/// `None` if the script runs commands or is not understood.
fn follow(shell: &mut Shell<'_>, script: &str, keeps_lines: &mut bool) -> Option<()> {
    let mut rest = script;
    loop {
        rest = past_address(rest.trim_start_matches([' ', '\t', '\n', ';']))?;
        let Some(command) = rest.chars().next() else { return Some(()) };
        rest = &rest[command.len_utf8()..];
        *keeps_lines &= matches!(command, 'p' | 'd' | 'q');
        let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
        match command {
            '{' | '}' | '=' | 'd' | 'D' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' | 'F' => {
            }
            'q' | 'Q' | 'l' => rest = rest.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()),
            ':' | 'b' | 't' | 'T' => {
                rest =
                    rest.trim_start_matches(' ').trim_start_matches(|c| !matches!(c, ';' | '\n' | ' ' | '}'))
            }
            '#' => rest = after_line,
            'a' | 'i' | 'c' => rest = past(rest, '\n', false).unwrap_or_default(),
            'r' | 'R' => {
                shell.read(line.trim_start());
                rest = after_line;
            }
            'w' | 'W' => {
                shell.write(line.trim_start());
                rest = after_line;
            }
            's' | 'y' => {
                let delimiter = rest.chars().next()?;
                rest =
                    past(past(&rest[delimiter.len_utf8()..], delimiter, command == 's')?, delimiter, false)?;
                // The flags `w` and `e` are left to be read as the commands that they are like.
                rest = rest
                    .trim_start_matches(|c: char| "gpiImM".contains(c) || c.is_ascii_digit() || c == NUMBER);
                rest.trim_start_matches(' ')
                    .chars()
                    .next()
                    .is_none_or(|next| ";\n}#w".contains(next))
                    .then_some(())?;
            }
            _ => return None,
        }
        shell.spend(line.len() / 16).then_some(())?;
    }
}

fn past_address(mut rest: &str) -> Option<&str> {
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " \t,$~+!".contains(c) || c == NUMBER);
        let delimited = rest.strip_prefix('\\').or(rest.starts_with('/').then_some(rest));
        let Some(delimited) = delimited else { return Some(rest) };
        let delimiter = delimited.chars().next()?;
        rest = past(&delimited[delimiter.len_utf8()..], delimiter, true)?.trim_start_matches(['I', 'M']);
    }
}

/// What follows the first delimiter that no backslash guards. With `classes`, one inside `[…]` does not count.
pub(super) fn past(text: &str, delimiter: char, classes: bool) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\\' => drop(characters.next()),
            character if character == delimiter => return Some(characters.as_str()),
            '[' if classes => {
                let inside = characters.as_str();
                let inside = inside.strip_prefix('^').unwrap_or(inside);
                let mut rest = inside.strip_prefix(']').unwrap_or(inside);
                loop {
                    rest = &rest[rest.find(['[', ']'])?..];
                    match rest.strip_prefix("[:") {
                        Some(named) => rest = named.split_once(":]")?.1,
                        None if rest.starts_with('[') => rest = &rest[1..],
                        None => break,
                    }
                }
                characters = rest[1..].chars();
            }
            _ => {}
        }
    }
}
