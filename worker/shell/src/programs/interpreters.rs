//! Shells and the interpreters of other languages.

use super::Call;
use super::table::{self, Trait};
use crate::interpreter::{Outcome, Shell};
use crate::value::{Stream, is_known};
use crate::{Certainty, Channels, GapReason};

pub(super) fn shell(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let options = &call.argv[1..call.argv.len() - call.rest.len()];
    let options: Vec<String> = options.iter().filter(|word| !word.starts_with("--")).cloned().collect();
    let stdin = shell.stdin.clone();
    match (call.rest, &*stdin) {
        ([script, ..], _) if call.has(&["-n"]) && !call.has(&["-c"]) => {
            shell.read(script);
            Outcome::default()
        }
        ([script, arguments @ ..], _) if call.has(&["-c"]) => shell.child_shell(script, arguments, &options),
        ([script, ..], _) if !call.has(&["-s"]) && script != "-" && script != "/dev/stdin" => {
            run_file(shell, script)
        }
        (arguments, Stream::Text(script)) => {
            let arguments =
                [&call.argv[..1], &arguments[usize::from(!call.has(&["-s"]) && !arguments.is_empty())..]]
                    .concat();
            shell.fed(Stream::Unknown, |shell| shell.child_shell(script, &arguments, &options))
        }
        _ => shell.opaque(GapReason::InlineCode),
    }
}

fn mark_as_test(shell: &mut Shell<'_>) {
    if let Some(run) = shell.effects.runs.last_mut() {
        run.is_test = true;
    }
}

fn run_file(shell: &mut Shell<'_>, script: &str) -> Outcome {
    if super::generic::names_tests(crate::path::base_name(script)) {
        mark_as_test(shell);
    }
    shell.opaque(if script.starts_with("/dev/") { GapReason::InlineCode } else { GapReason::ProjectCode })
}

/// An interpreter whose code is given by a flag, by a file or on standard input.
pub(super) fn inline(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if call.has(&["--test"]) {
        mark_as_test(shell);
    }
    match call.operands.first() {
        Some(script) if call.has(&["--check"]) && call.flags.len() == 1 => {
            shell.read(script);
            Outcome::default()
        }
        _ if call.has(&["--test"]) => shell.opaque(GapReason::ProjectCode),
        Some(script) if *script != "-" && !call.has_pattern_flag() && !call.has(&["-c"]) => {
            run_file(shell, script)
        }
        _ => shell.opaque(GapReason::InlineCode),
    }
}

pub(super) fn python(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if let Some(module) = call.value("-m") {
        if !table::program(module).is_some_and(|tool| tool.entry().has(Trait::Module)) {
            return shell.opaque(GapReason::ProjectCode);
        }
        return shell.execute(&[&[module.to_owned()], call.rest].concat());
    }
    if call.value("-c").is_some_and(only_prints) && !call.has(&["-i"]) {
        return Outcome::default();
    }
    if call.operands.first().is_some_and(|script| script.ends_with("manage.py"))
        && call.operands.get(1) == Some(&"test")
    {
        mark_as_test(shell);
    }
    inline(shell, call)
}

/// Whether Python code can do no more than compute on its standard input and print: outside plain strings, it
/// has only names that lead nowhere else, and single letters, which no builtin or useful attribute is named by.
fn only_prints(code: &str) -> bool {
    const NAMES: &str = "print len sum min max sorted range round abs int float str list dict set enumerate zip \
        import for in if else and or not is None True False sys json math stdin stdout version version_info executable \
        platform load loads dumps indent read write strip split join lower upper get keys values items sqrt pi end sep data";
    let mut rest = code;
    let mut imports = false;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (name, after) = rest.split_at(length);
        if !name.is_empty() {
            let is_module = matches!(name, "sys" | "json" | "math");
            let is_plain =
                name.len() == 1 || first.is_ascii_digit() && name.bytes().all(|byte| byte.is_ascii_digit());
            if after.starts_with(['\'', '"'])
                || imports && !is_module
                || !(is_plain || NAMES.split(' ').any(|known| known == name))
            {
                return false;
            }
            imports |= name == "import";
            rest = after;
        } else if matches!(first, '\'' | '"') {
            match rest[1..].split_once(first) {
                Some((text, after)) if !text.contains(['\\', '\n']) && !after.starts_with(first) => {
                    rest = after
                }
                _ => return false,
            }
        } else if first.is_ascii() && !matches!(first, '\\' | '#') {
            imports &= !matches!(first, ';' | '\n');
            rest = &rest[1..];
        } else {
            return false;
        }
    }
    is_known(code)
}

/// `perl` and `ruby`, which take the same flags to edit files line by line.
pub(super) fn perl(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if !call.has(&["-e"]) {
        return inline(shell, call);
    }
    let loops = call.has(&["-p", "-n"]);
    for path in call.operands.iter().filter(|_| loops) {
        shell.read(path);
        if call.has(&["-i"]) {
            super::sed::rewrite(shell, path, call.value("-i").unwrap_or_default());
        }
    }
    // `<>` opens a name such as `ls|` as a command.
    let has_plain_names = !call.operands.iter().any(|path| path.contains(['|', '>', '<']));
    if call.name == "perl" && loops && has_plain_names && call.values("-e").all(is_substitution) {
        return Outcome::printing(Stream::Unknown);
    }
    shell.opaque(GapReason::InlineCode)
}

/// Whether Perl code is one `s/…/…/` that evaluates nothing.
fn is_substitution(code: &str) -> bool {
    let mut characters = code.trim().trim_end_matches(';').chars();
    let (Some('s'), Some(delimiter @ ('/' | '#' | '|' | '!' | ','))) = (characters.next(), characters.next())
    else {
        return false;
    };
    let flags = super::sed::past(characters.as_str(), delimiter, false)
        .and_then(|rest| super::sed::past(rest, delimiter, false));
    // A variable may be followed by a subscript, which is code. `$1` with no subscript, and `$` as an anchor, are not.
    let interpolates = code.match_indices(['$', '@']).any(|(index, sign)| {
        let after = code[index + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
        let is_group = after.len() + 1 < code.len() - index && !after.starts_with(['[', '{', '-']);
        !(sign == "$" && (is_group || after.starts_with(delimiter) && after.len() + 1 == code.len() - index))
    });
    let embeds_code = ["(?{", "(??{", "(*{"].iter().any(|opening| code.contains(opening));
    is_known(code)
        && !interpolates
        && !embeds_code
        && flags.is_some_and(|flags| flags.chars().all(|flag| "gims".contains(flag)))
}

/// Modules and data files are named at the start of the program.
pub(super) fn jq(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let loads =
        |line: &str| ["import", "include", "module"].iter().any(|word| line.trim_start().starts_with(word));
    if call.has(&["-f"]) || call.operands.first().is_some_and(|program| program.lines().any(loads)) {
        shell.gap(Channels::READ, GapReason::InlineCode);
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn yq(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let operands = match call.operands.as_slice() {
        ["e" | "eval" | "ea" | "eval-all", rest @ ..] => rest,
        all => all,
    };
    let Some((expression, files)) = operands.split_first() else { return Outcome::default() };
    if expression.contains("load") || expression.contains("eval") || !is_known(expression) {
        shell.gap(Channels::READ, GapReason::InlineCode);
    }
    // The expression may be left out.
    if files.is_empty() && [".yml", ".yaml", ".json"].iter().any(|ending| expression.ends_with(ending)) {
        shell.within(Certainty::Possible, |shell| shell.read(expression));
    }
    for path in files.iter().filter(|path| **path != "-") {
        shell.read(path);
        if call.has(&["-i"]) {
            shell.write(path);
        }
    }
    Outcome::printing(Stream::Unknown)
}
