//! Programs that run other programs.

use super::Call;
use super::table::{self, Role, Trait};
use crate::interpreter::{Outcome, Shell, Status};
use crate::value::{Stream, UNKNOWN, WORDS, is_known, unknown};
use crate::{Certainty, Channels, GapReason};

/// Runs the command that a wrapper was given, after any `NAME=value` words.
pub(super) fn open(shell: &mut Shell<'_>, call: &Call<'_>, mut command: &[String]) -> Outcome {
    while let Some((name, value)) = command.first().and_then(|word| word.split_once('=')) {
        shell.export(name, value.to_owned());
        command = &command[1..];
    }
    if call.has_role(Role::Dry) {
        return Outcome::default();
    }
    let relied_on = shell.effects.trusted.len();
    // A flag that is not known may have taken the command's first word as its value.
    let is_sure = call.flags.iter().all(|flag| flag.spec.is_some());
    let certainty = if is_sure { Certainty::Certain } else { Certainty::Possible };
    let outcome = shell.within(certainty, |shell| shell.execute(command));
    if call.entry.has(Trait::Fetches) && relied_on == shell.effects.trusted.len() {
        shell.gap(Channels::ALL, GapReason::ProjectCode);
    }
    // A wrapper can fail where its command would not.
    Outcome::new(
        if outcome.status == Status::Likely { Status::Likely } else { Status::Unknown },
        outcome.output,
    )
}

pub(super) fn env(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let command = call.rest.strip_prefix(&["-".to_owned()]).unwrap_or(call.rest);
    let is_cleared = call.has(&["-i"]) || command.len() < call.rest.len();
    let is_removed =
        |name: &str| is_cleared || call.values("-u").any(|unset| unset == name || !is_known(unset));
    let removed: Vec<String> =
        shell.settings().map(|(name, _)| name.to_owned()).filter(|name| is_removed(name)).collect();
    for name in removed.iter().filter(|name| !super::is_setting(name)) {
        shell.assign(name, unknown());
    }
    match call.value("-S") {
        Some(text) => {
            shell.child_shell(&format!("env {text} \"$@\""), &[&call.argv[..1], command].concat(), &[])
        }
        None => open(shell, call, command),
    }
}

/// Its `-c` comes after the lock file.
pub(super) fn flock(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    match call.rest.get(1..).unwrap_or_default() {
        [flag, script] if flag == "-c" || flag == "--command" => shell.child_shell(script, &[], &[]),
        command => open(shell, call, command),
    }
}

pub(super) fn watch(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if call.has(&["-x"]) {
        open(shell, call, call.rest)
    } else {
        shell.child_shell(&call.rest.join(" "), &[], &[])
    }
}

/// `pnpm run NAME` and its like run a script of the project or, failing that, a tool of that name.
pub(super) fn task(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let start = call.operands.first().and_then(|name| call.argv.iter().position(|word| word == name));
    let command = start.map_or(&[][..], |start| &call.argv[start..]);
    let is_tool = |name: &String| {
        table::program(name)
            .is_some_and(|tool| tool.entry().has(Trait::Opaque) || tool.entry().has(Trait::Configured))
    };
    if command.first().is_some_and(is_tool) {
        return shell.execute(command);
    }
    shell.gap_in(super::generic::action(call), Channels::ALL, GapReason::ProjectCode);
    Outcome::default()
}

pub(super) fn xargs(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let echo = ["echo".to_owned()];
    let command = if call.rest.is_empty() { &echo[..] } else { call.rest };
    let placeholder = call.value("-I").or(call.value("-i")).or(call.has(&["-i"]).then_some("{}"));
    let stdin = shell.stdin.clone();
    shell.spend(stdin.size());
    let splits_plainly = !call.has(&["-0", "-d", "-E", "-L", "-s"]);
    let items: Vec<String> = match &*stdin {
        _ if call.has(&["-a"]) => vec![WORDS.to_string()],
        Stream::Names(names)
            if placeholder.is_none()
                && splits_plainly
                && names.iter().any(|name| name.contains([' ', '\t'])) =>
        {
            vec![WORDS.to_string()]
        }
        Stream::Names(names) if !call.has(&["-d"]) || call.value("-d") == Some("\\n") => names.clone(),
        Stream::Text(text) if splits_plainly && !text.contains(['\'', '"', '\\']) => match placeholder {
            Some(_) => {
                text.lines().map(str::trim_start).filter(|line| !line.is_empty()).map(str::to_owned).collect()
            }
            None => {
                text.split_ascii_whitespace().map(|item| item.replace(UNKNOWN, &WORDS.to_string())).collect()
            }
        },
        _ => vec![WORDS.to_string()],
    };
    let per_run = match call.value("-n").map(str::parse) {
        _ if placeholder.is_some() => 1,
        Some(Ok(count @ 1..)) => count,
        Some(_) => return shell.opaque(GapReason::UnknownValue),
        None => usize::MAX,
    };
    let certainty =
        if items.is_empty() || call.has(&["-p"]) { Certainty::Possible } else { Certainty::Certain };
    let mut output = Stream::EMPTY;
    for batch in items.chunks(per_run).chain(items.is_empty().then_some(&[][..])) {
        let argv = match (placeholder, batch) {
            (Some(placeholder), [item]) => {
                substituted(shell, command, placeholder, &item.replace(WORDS, &unknown()))
            }
            _ => [command, batch].concat(),
        };
        let outcome =
            shell.within(certainty, |shell| shell.fed(Stream::Terminal, |shell| open(shell, call, &argv)));
        output.append(outcome.output);
        if !shell.spend(0) {
            break;
        }
    }
    Outcome::printing(if matches!(output, Stream::Names(_)) { output } else { Stream::Unknown })
}

/// The command with `item` in place of each placeholder; empty if the work has run out.
pub(super) fn substituted(
    shell: &mut Shell<'_>,
    command: &[String],
    placeholder: &str,
    item: &str,
) -> Vec<String> {
    let growth: usize =
        command.iter().map(|word| word.matches(placeholder).count().saturating_mul(item.len())).sum();
    if shell.spend(growth) {
        command.iter().map(|word| word.replace(placeholder, item)).collect()
    } else {
        Vec::new()
    }
}
