//! `awk`, whose programs can read, write and run.

use super::Call;
use super::sed::past;
use super::table::Role;
use crate::interpreter::{Outcome, Shell};
use crate::syntax::is_name;
use crate::value::{Stream, is_unbounded};
use crate::{Channels, GapReason};

pub(super) fn awk(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let programs =
        call.values("-e").chain(call.operands.first().copied().filter(|_| !call.has_pattern_flag()));
    for program in programs {
        if is_unbounded(program) {
            shell.opaque(GapReason::UnknownValue);
        } else if follow(shell, program).is_none() {
            shell.opaque(GapReason::InlineCode);
        }
    }
    let in_place = call.values("-i").any(|library| library == "inplace");
    if call.has_role(Role::PatternFile) || call.values("-i").any(|library| library != "inplace") {
        shell.opaque(GapReason::ProjectCode);
    }
    let is_file =
        |word: &&&str| **word != "-" && !word.split_once('=').is_some_and(|(name, _)| is_name(name));
    for path in call.after_pattern().iter().filter(is_file) {
        shell.read(path);
        if in_place {
            shell.write(path);
        }
    }
    Outcome::printing(Stream::Unknown)
}

/// `None` if the program runs commands or is not understood.
fn follow(shell: &mut Shell<'_>, program: &str) -> Option<()> {
    let mut rest = program;
    // Whether a slash here would divide, and the parentheses open since `print` or `getline` began.
    let (mut after_value, mut printing, mut getting) = (false, None::<usize>, false);
    // For each open bracket, whether it holds a condition, after which a slash starts a pattern.
    let (mut open, mut previous) = (Vec::new(), "");
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (word, after) = rest.split_at(if length == 0 { first.len_utf8() } else { length });
        rest = after;
        // Letters may follow a number with no space between.
        match word.trim_start_matches(|c: char| c.is_ascii_digit()) {
            " " | "\t" => continue,
            "\\" => {
                rest = rest.strip_prefix('\n')?;
                continue;
            }
            "#" => {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
                continue;
            }
            "\n" if matches!(previous, "," | "&" | "|" | "?" | ":") => continue,
            name if name.ends_with("system") && first.is_ascii_digit() => return None,
            "system" | "ARGV" | "SYMTAB" | "@" => return None,
            "|" => rest = rest.strip_prefix('|')?,
            "\"" => rest = past(rest, '"', false)?,
            "/" if !after_value => rest = past(rest, '/', true)?,
            "print" | "printf" => printing = Some(0),
            "getline" => getting = true,
            "(" | "[" => {
                printing = printing.map(|open| open + 1);
                open.push(matches!(previous, "if" | "while" | "for"));
            }
            ")" | "]" => printing = printing.and_then(|open| open.checked_sub(1)),
            ";" | "\n" | "}" => (printing, getting) = (None, false),
            ">" if printing == Some(0) => match literal(rest.trim_start_matches('>'))? {
                Some(path) => shell.write(path),
                None => shell.gap(Channels::WRITE, GapReason::UnknownValue),
            },
            "<" if getting => match literal(rest)? {
                Some(path) => shell.read(path),
                None => shell.gap(Channels::READ, GapReason::UnknownValue),
            },
            _ => {}
        }
        if word == ">" {
            rest = rest.trim_start_matches('>');
        }
        let is_keyword = matches!(word, "print" | "printf" | "return" | "else" | "do" | "in" | "case");
        let is_pattern = word == "/" && !after_value;
        let is_step = matches!(word, "+" | "-") && program[..program.len() - rest.len() - 1].ends_with(word);
        let ends_value = matches!(word, "\"" | ".") || matches!(word, ")" | "]") && !open.pop()?;
        after_value = is_pattern || is_step || ends_value || !is_keyword && length > 0;
        previous = word;
    }
    Some(())
}

/// The file that a redirection names, if that is one plain string. `None` for gawk's network files.
fn literal(text: &str) -> Option<Option<&str>> {
    let quoted = text.trim_start().strip_prefix('"').and_then(|text| text.split_once('"'));
    let ends =
        |after: &str| after.trim_start_matches(' ').chars().next().is_none_or(|next| ";\n})".contains(next));
    let path = quoted.filter(|(path, after)| !path.contains('\\') && ends(after)).map(|(path, _)| path);
    (!quoted.is_some_and(|(path, _)| path.starts_with("/inet"))).then_some(path)
}
