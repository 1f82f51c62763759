//! The builtins that change the shell or run code in it.

use std::rc::Rc;

use super::{Outcome, Reach, Shell, Status, Touch};
use crate::syntax::Part;
use crate::value::{DEEP, MAYBE, Stream, WORDS, is_known, is_unbounded, unknown};
use crate::{Certainty, Channels, Exit, GapReason};

type Builtin = fn(&mut Shell<'_>, &[String]) -> Outcome;

pub(super) fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "cd" | "pushd" | "popd" => |shell, argv| shell.change_directory(argv),
        ":" | "true" => |_, _| Outcome::silent(),
        "false" => |_, _| Outcome::new(Status::Failure, Stream::EMPTY),
        "[[" | "[" | "test" | "let" => test,
        "exit" | "return" | "break" | "continue" => jump,
        "eval" => |shell, argv| shell.nested(|shell| shell.evaluate(&argv[1..].join(" "))),
        "source" | "." => source,
        "command" | "builtin" | "exec" | "noglob" => run_operands,
        "trap" => trap,
        "alias" | "unalias" => alias,
        "set" => set,
        "shift" => shift,
        "unset" => unset,
        "read" | "mapfile" | "readarray" | "getopts" => read,
        "printf" => printf,
        // Reached through a variable or `command`, so the words have been expanded already.
        "export" | "declare" | "typeset" | "local" | "readonly" => |shell, argv| {
            let words: Vec<_> = argv[1..].iter().map(|word| vec![Part::Quoted(word.clone())]).collect();
            shell.effects.runs.pop();
            shell.declare(&argv[0], &words)
        },
        "hash" | "enable" | "shopt" => |shell, argv| {
            let is_harmless = |word: &String| {
                [
                    "-r",
                    "-s",
                    "-u",
                    "-q",
                    "nullglob",
                    "globstar",
                    "dotglob",
                    "extglob",
                    "failglob",
                    "expand_aliases",
                ]
                .contains(&word.as_str())
            };
            if argv[1..].iter().all(is_harmless) {
                Outcome::default()
            } else {
                shell.opaque(GapReason::Environment)
            }
        },
        _ => return None,
    })
}

fn test(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    for word in &argv[1..] {
        if argv[0] == "let" { shell.arithmetic(word) } else { shell.check_subscripts(word) }
    }
    Outcome::new(Status::Unknown, Stream::EMPTY)
}

fn jump(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let applies = match argv[0].as_str() {
        "exit" => true,
        "return" => !shell.locals.is_empty(),
        _ => shell.jumps.loops > 0,
    };
    if argv[0] == "exit" || !applies {
        let reports_failure =
            argv.get(1).is_none_or(|status| status != "0") && shell.branch != Certainty::Certain;
        let rest = if reports_failure { Certainty::UnlessFailed } else { Certainty::Possible };
        shell.jumps.exit = shell.jumps.exit.max(rest);
    } else {
        *(if argv[0] == "return" { &mut shell.jumps.function } else { &mut shell.jumps.iteration }) =
            Certainty::Possible;
        let earlier = shell.jumps.states.take();
        shell.jumps.states = Some(shell.joined(earlier, shell.state.clone()));
    }
    Outcome::new(if applies { Status::Left } else { Status::Unknown }, Stream::EMPTY)
}

fn source(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let path = argv.get(1).map_or("", String::as_str);
    if let ("/dev/stdin", Stream::Text(text)) = (path, &*shell.stdin.clone()) {
        return shell.nested(|shell| shell.fed(Stream::Unknown, |shell| shell.evaluate(text)));
    }
    // Python's own script, which only puts the environment's programs on the path.
    if path.strip_suffix("/activate").is_some_and(crate::programs::is_virtual_environment) {
        shell.perhaps(Touch::Read, path, Reach::File);
        return Outcome::printing(Stream::EMPTY);
    }
    shell.trusting(argv, |shell| {
        shell.read(path);
        shell.gap_in("source".to_owned(), Channels::ALL, GapReason::ProjectCode);
        Outcome::default()
    })
}

fn run_operands(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let mut rest = &argv[1..];
    while let Some(flag) = rest.first().filter(|word| word.starts_with('-')) {
        rest = match flag.as_str() {
            "-v" | "-V" => return Outcome::default(),
            "-p" | "--" | "-c" | "-l" => &rest[1..],
            "-a" => rest.get(2..).unwrap_or_default(),
            _ => return shell.opaque(GapReason::UnknownFlag),
        };
    }
    if rest.is_empty() {
        return Outcome::silent();
    }
    let outcome = shell.nested(|shell| shell.builtin_or_program(rest));
    if argv[0] == "exec" {
        shell.jumps.exit = Certainty::Possible;
    }
    outcome
}

/// The action may run at any later time, so it is followed both as things stand and when the shell ends.
fn trap(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let operands = argv[1..].strip_prefix(&["--".to_owned()]).unwrap_or(&argv[1..]);
    if let [action, signals @ ..] = operands
        && !signals.is_empty()
        && !action.starts_with('-')
    {
        if signals
            .iter()
            .any(|signal| !is_known(signal) || ["DEBUG", "RETURN"].contains(&signal.to_uppercase().as_str()))
        {
            shell.opaque(GapReason::InlineCode);
        }
        let on_exit = signals.iter().any(|signal| signal == "EXIT" || signal == "0");
        let certainty = if on_exit { shell.certainty() } else { Certainty::Possible };
        shell.traps.push((action.clone(), certainty));
        shell.within(Certainty::Possible, |shell| {
            shell.showing(Exit::Hidden, |shell| shell.subshell(|shell| shell.evaluate(action)))
        });
    }
    Outcome::silent()
}

fn alias(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    for word in &argv[1..] {
        match word.split_once('=') {
            _ if is_unbounded(word.split('=').next().unwrap_or_default()) => {
                return shell.opaque(GapReason::UnknownValue);
            }
            Some((name, text)) => shell.state_mut().carried.aliases.insert(name.to_owned(), text.to_owned()),
            None if argv[0] == "unalias" => shell.state_mut().carried.aliases.remove(word),
            None => None,
        };
    }
    Outcome::printing(Stream::Unknown)
}

fn set(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    if let Some(operands) = shell.set_options(&argv[1..]) {
        let name = shell.value("0");
        shell.state_mut().arguments = std::iter::once(name).chain(operands.iter().cloned()).collect();
    }
    if argv.len() > 1 { Outcome::silent() } else { Outcome::default() }
}

fn shift(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let count = argv.get(1).map_or(Some(1), |count| count.parse::<usize>().ok());
    let arguments = &mut shell.state_mut().arguments;
    match count.filter(|&count| {
        count < arguments.len() && arguments[..=count].iter().skip(1).all(|word| is_known(word))
    }) {
        Some(count) => drop(arguments.drain(1..=count)),
        None => arguments.clear(),
    }
    Outcome::new(Status::Likely, Stream::EMPTY)
}

fn unset(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let functions_only = argv.iter().any(|word| word == "-f");
    for name in argv[1..].iter().filter(|word| !word.starts_with('-')) {
        let functions = &mut shell.state_mut().carried.functions;
        if functions_only {
            functions.remove(name);
        } else {
            functions.get_mut(name).map(Option::take);
            shell.assign_elements(name, Vec::new());
        }
    }
    Outcome::silent()
}

fn read(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let mut names = Vec::new();
    let mut takes_line = argv[0] == "read";
    let mut words = argv[1..].iter();
    while let Some(word) = words.next() {
        let Some(letters) = word.strip_prefix('-') else {
            names.push(word.as_str());
            continue;
        };
        if letters.contains('C') {
            return shell.opaque(GapReason::InlineCode);
        }
        let value = if argv[0] == "read" && letters.ends_with(['d', 'n', 'N', 'p', 't', 'u', 'i']) {
            words.next()
        } else {
            None
        };
        takes_line &= letters.trim_matches(['r', 's']).is_empty()
            || letters.trim_matches('r') == "d" && value.is_some_and(String::is_empty);
    }
    let lines = match &*shell.stdin {
        Stream::Names(names) => Stream::Names(names.clone()),
        other => other.filtered(),
    };
    shell.spend(shell.stdin.size());
    let line = match (&lines, takes_line && names.len() < 2) {
        (Stream::Names(lines), true) => covering(lines),
        _ if takes_line => unknown(),
        _ => WORDS.to_string(),
    };
    shell.stdin = Rc::new(lines);
    if argv[0] != "read" || names.is_empty() {
        names.extend(["REPLY", "MAPFILE", "OPTARG"]);
    }
    names.into_iter().for_each(|name| shell.assign(name, line.clone()));
    Outcome::new(Status::Unknown, Stream::EMPTY)
}

/// One value that covers each of these lines.
fn covering(lines: &[String]) -> String {
    let [first, others @ ..] = lines else { return unknown() };
    let mut shared = first.rfind('/').map_or("", |slash| &first[..=slash]);
    if others.is_empty() {
        return first.clone();
    }
    while !others.iter().all(|line| line.starts_with(shared)) {
        shared = shared[..shared.len() - 1].rfind('/').map_or("", |slash| &shared[..=slash]);
    }
    let stays_under = |line: &String| {
        !line.contains("..") && !is_unbounded(line) && !line[shared.len()..].starts_with(['/', '-'])
    };
    if lines.iter().all(stays_under) { format!("{shared}{DEEP}{MAYBE}") } else { unknown() }
}

fn printf(shell: &mut Shell<'_>, argv: &[String]) -> Outcome {
    let (variable, operands) = match &argv[1..] {
        [flag, name, rest @ ..] if flag == "-v" => (Some(name.as_str()), rest),
        [flag, rest @ ..] if flag.starts_with("-v") => (Some(&flag[2..]), rest),
        rest => (None, rest),
    };
    let output = crate::programs::formatted(shell, operands);
    let Some(name) = variable else { return Outcome::new(Status::Success, output) };
    shell.assign(name, if let Stream::Text(text) = output { text } else { unknown() });
    Outcome::silent()
}

impl Shell<'_> {
    /// Applies the options of `set` or of a new shell, and returns the operands that follow them.
    pub(super) fn set_options<'w>(&mut self, words: &'w [String]) -> Option<&'w [String]> {
        let mut rest = words;
        while let [word, after @ ..] = rest {
            let Some(letters) = word.strip_prefix(['-', '+']) else { return Some(rest) };
            rest = after;
            if word == "--" {
                return Some(rest);
            }
            let name =
                if letters.contains('o') { rest.split_off_first().map_or("", String::as_str) } else { "" };
            let (carried, on) = (&mut self.state_mut().carried, word.starts_with('-'));
            if letters.contains('e') || name == "errexit" {
                carried.exits_on_error = on;
            }
            if name == "pipefail" {
                carried.pipes_fail = on;
            }
            if on && (letters.contains('n') || name == "noexec") {
                self.jumps.exit = Certainty::Possible;
            }
            // These change how later words are read.
            if !is_known(word)
                || letters.contains(['k', 'B', 'H'])
                || ["keyword", "braceexpand", "posix"].contains(&name)
            {
                self.opaque(GapReason::Environment);
            }
        }
        None
    }

    /// Follows the actions of the traps set since there were `outer` of them, as a shell does when it ends.
    pub(super) fn run_traps(&mut self, outer: usize) {
        if self.traps.len() <= outer {
            return;
        }
        let jumps = std::mem::replace(&mut self.jumps, super::Jumps::NONE);
        for (action, certainty) in self.traps.split_off(outer) {
            self.within(certainty, |shell| {
                shell.showing(Exit::Hidden, |shell| shell.subshell(|shell| shell.evaluate(&action)))
            });
        }
        self.jumps = jumps;
    }
}
