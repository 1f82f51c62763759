//! Runs a program as its entry in the table describes it.

use super::environment::{self, is_installed};
use super::table::{Role, Trait};
use super::{Call, network};
use crate::interpreter::{Outcome, Reach, Shell, Status, Touch};
use crate::value::{DEEP, STAR, Stream, UNKNOWN, WORDS, is_known};
use crate::{Certainty, Channels, GapReason};

impl Shell<'_> {
    /// Runs a program, never a function or a builtin.
    pub fn execute(&mut self, argv: &[String]) -> Outcome {
        let Some(path) = argv.first() else { return Outcome::default() };
        let run = self.record_run(argv);
        if !is_known(path) {
            return self.opaque(GapReason::UnknownValue);
        }
        let call = Call::parse(argv);
        // Flags are looked up for each operand.
        if !self.spend(call.flags.len().saturating_mul(call.operands.len())) {
            return Outcome::default();
        }
        self.effects.runs[run].is_test = is_test(&call);
        let outer = std::mem::replace(&mut self.program, call.name.to_owned());
        environment::check(self, &call);
        let outcome = self.trusting(argv, |shell| {
            if is_installed(path) && !call.is_unknown() {
                return shell.subshell(|shell| follow(shell, &call));
            }
            if is_installed(path) {
                return shell.opaque(GapReason::UnknownProgram);
            }
            shell.gap_in(path.clone(), Channels::ALL, GapReason::ProjectCode);
            Outcome::default()
        });
        self.program = outer;
        outcome
    }
}

/// Whether a task or a script is named as one that runs tests.
pub(super) fn names_tests(name: &str) -> bool {
    let has_part = |among: &[&str]| name.split([':', '-', '_', '.']).any(|part| among.contains(&part));
    has_part(&["test", "tests", "runtests", "e2e", "spec"])
        && !has_part(&[
            "build", "lint", "clean", "setup", "list", "compile", "deps", "data", "fixtures", "gen",
            "generate",
        ])
        && !name.contains(['=', '/'])
}

fn is_test(call: &Call<'_>) -> bool {
    let mut tasks = call.operands.iter().take(if call.entry.has(Trait::Targets) { usize::MAX } else { 1 });
    let runs_tests = call.entry.has(Trait::Test)
        || call.entry.has(Trait::Tasks) && tasks.any(|task| names_tests(task))
        || call.is_unknown() && call.argv[0].contains('/') && names_tests(call.name);
    runs_tests && !call.has_role(Role::Dry) && !asks_for_help(call)
}

fn asks_for_help(call: &Call<'_>) -> bool {
    let is_only_argument = call.argv.len() == 2
        && (call.argv[1] == "--version" || matches!(&call.flags[..], [flag] if flag.name == "--version"));
    let is_help = call.operands.is_empty() && matches!(&call.flags[..], [flag] if flag.name == "--help");
    (is_only_argument || is_help) && !call.entry.has(Trait::Flagless)
}

pub(super) fn follow(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let entry = call.entry;
    // A test runner loads the project's plugins before it prints its help.
    if asks_for_help(call) && !(entry.has(Trait::Opaque) && call.has(&["--help"])) {
        return Outcome::printing(Stream::Unknown);
    }
    let first_write = shell.effects.writes.len();
    apply_flags(shell, call);
    check_unknown_words(shell, call);
    if entry.has(Trait::Network)
        && !call.has_role(Role::Offline)
        && !call.flags.iter().any(|flag| flag.role() == Role::Url)
    {
        shell.contact_unnamed();
    }
    if entry.has(Trait::Opaque) {
        shell.gap_in(action(call), Channels::ALL, GapReason::ProjectCode);
    } else if entry.has(Trait::Configured) {
        shell.gap(Channels::FILES, GapReason::ProjectCode);
    } else if entry.has(Trait::Subcommands) && entry.operands.is_empty() && !call.operands.is_empty() {
        shell.gap_in(action(call), Channels::ALL, GapReason::UnknownFlag);
    }
    // After a flag that is not known, an operand may be that flag's value.
    let is_unsure =
        entry.has(Trait::Opaque) && call.flags.iter().any(|flag| flag.spec.is_none() && flag.value.is_none());
    let certainty = if is_unsure { Certainty::Possible } else { Certainty::Certain };
    let wrapped = shell.within(certainty, |shell| apply_operands(shell, call));
    let mut outcome = match (entry.handler, wrapped) {
        (Some(handler), _) => handler(shell, call),
        (None, Some(command)) => super::wrappers::open(shell, call, command),
        (None, None) if entry.has(Trait::Quiet) && !call.has(&["-v"]) => Outcome::printing(Stream::EMPTY),
        (None, None) if entry.has(Trait::Filter) => Outcome::printing(filter(shell, call)),
        (None, None) => Outcome::printing(Stream::Unknown),
    };
    if call.has_role(Role::Dry) && entry.handler.is_some() && !entry.operands.contains(&Role::Command) {
        shell.effects.writes.truncate(first_write);
    }
    if entry.has(Trait::Asks) || entry.has(Trait::Opaque) {
        outcome.status = Status::Unknown;
    }
    outcome
}

/// The program with its task or unlisted subcommand, as `trust:` would name it.
pub(super) fn action(call: &Call<'_>) -> String {
    let names_action = call.entry.has(Trait::Subcommands) || call.entry.has(Trait::Tasks);
    match call.operands.first().filter(|word| names_action && is_known(word) && word.len() < 40) {
        Some(word) => format!("{} {word}", call.name),
        None => call.name.to_owned(),
    }
}

fn filter(shell: &mut Shell<'_>, call: &Call<'_>) -> Stream {
    let keeps_lines = call.operands.is_empty() && !call.has(&["-c", "-v", "-z"]);
    if keeps_lines && shell.spend(shell.stdin.size()) { shell.stdin.filtered() } else { Stream::Unknown }
}

fn apply_flags(shell: &mut Shell<'_>, call: &Call<'_>) {
    for flag in call.flags.iter().filter(|flag| flag.role() == Role::Directory) {
        shell.enter(flag.value.unwrap_or("."));
    }
    // The flags of a subcommand that is not listed are part of that gap.
    let is_unlisted =
        call.entry.has(Trait::Subcommands) && call.entry.operands.is_empty() && !call.operands.is_empty();
    for flag in call.flags.iter().filter(|flag| flag.spec.is_some() || !is_unlisted) {
        match (flag.role(), flag.value) {
            _ if flag.spec.is_none() && (call.entry.has(Trait::Opaque) || call.entry.has(Trait::Lenient)) => {
            }
            _ if flag.spec.is_none() => shell.gap(call.entry.reach | Channels::FILES, GapReason::UnknownFlag),
            (Role::Gap, _) => shell.gap(call.entry.reach | Channels::FILES, GapReason::UnknownFlag),
            (Role::Run, Some(setting))
                if environment::is_harmless_git_setting(setting) && call.name.starts_with("git") => {}
            (Role::Run, _) => shell.gap(Channels::ALL, GapReason::Environment),
            (role, Some(value)) => apply(shell, call, role, value, Reach::File),
            (_, None) => {}
        }
    }
}

/// An unknown word is taken as an operand if it comes last, and as perhaps a flag elsewhere.
fn check_unknown_words(shell: &mut Shell<'_>, call: &Call<'_>) {
    if call.entry.has(Trait::Flagless) || call.entry.has(Trait::Opaque) {
        return;
    }
    let own =
        if call.entry.has(Trait::Ordered) { call.entry.operands.len().saturating_sub(1) } else { usize::MAX };
    let candidates = call.operands.iter().take(call.dashes.unwrap_or(usize::MAX).min(own));
    let values = call.flags.iter().filter_map(|flag| flag.value).filter(|value| value.starts_with(WORDS));
    let is_local = |channels: Channels| channels & Channels::FILES;
    for (index, word) in candidates.enumerate().filter(|(_, word)| word.starts_with([UNKNOWN, WORDS])) {
        let is_last = index + 1 == call.operands.len();
        let channels = match (word.starts_with(WORDS), is_last) {
            (true, false) => call.entry.reach,
            (false, true) => Channels::NONE,
            _ => is_local(call.entry.reach),
        };
        shell.gap(channels, GapReason::UnknownValue);
    }
    if values.count() > 0 {
        shell.gap(is_local(call.entry.reach), GapReason::UnknownValue);
    }
}

/// Returns the command that the program runs, if it is a wrapper.
fn apply_operands<'a>(shell: &mut Shell<'_>, call: &Call<'a>) -> Option<&'a [String]> {
    let mut roles = &call.entry.operands[..];
    if roles.first() == Some(&Role::Pattern) && call.has_pattern_flag() {
        roles = &roles[1..];
    }
    let last = *roles.last()?;
    let reach = Reach::tree_if(call.entry.has(Trait::Walks) || call.has_role(Role::Recursive));
    let here = (call.entry.has(Trait::Here) && call.operands.len() < roles.len()).then_some(&".");
    for (index, operand) in call.operands.iter().chain(here).enumerate() {
        let role = match roles.get(index).copied().unwrap_or(last) {
            Role::Command => return call.rest.get(index..),
            Role::Read if call.has_role(Role::InPlace) => Role::Edit,
            role => role,
        };
        apply(shell, call, role, operand, reach);
        // A word that stands for several fills the later places too.
        if index + 1 < roles.len() && operand.contains([STAR, DEEP, WORDS]) && last != Role::Command {
            shell.within(Certainty::Possible, |shell| apply(shell, call, last, operand, reach));
        }
    }
    None
}

fn apply(shell: &mut Shell<'_>, call: &Call<'_>, role: Role, value: &str, reach: Reach) {
    if matches!(role, Role::Read | Role::Edit | Role::PatternFile | Role::List) && value != "-" {
        shell.touch(Touch::Read, value, reach);
        // Some programs take a URL wherever they take a file.
        if ["http://", "https://", "ftp://"].iter().any(|scheme| value.starts_with(scheme)) {
            shell.gap(Channels::NETWORK, GapReason::UnknownValue);
        }
    }
    match role {
        Role::Write | Role::Edit if call.has_role(Role::Dry) => {}
        // As a flag's value a dash is standard output. As an operand some programs take it as a name.
        Role::Write | Role::Edit if value == "-" && !call.operands.contains(&"-") => {}
        Role::Write | Role::Edit => shell.touch(Touch::Write, value, reach),
        Role::List => {
            shell.gap(call.entry.reach & (Channels::FILES | Channels::NETWORK), GapReason::UnknownValue)
        }
        Role::Data => network::data(shell, value),
        Role::Url if !call.has_role(Role::Offline) => network::request(shell, value),
        Role::Script => drop(shell.child_shell(value, &[], &[])),
        _ => {}
    }
}
