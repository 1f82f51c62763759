//! Commands as a policy names them, for `never_run`, `must_run` and `trust`.

use crate::path::base_name;
use crate::programs::{Call, Flag, Role, Trait, canonical_name, is_installed};
use crate::syntax::{Part, Script};
use crate::value::{UNKNOWN, WORDS, from_arg, is_known};
use crate::{Arg, Run};

/// A command such as `git push --force`. It matches a run of that program, by base name, that has these flags in
/// any order, bundling or usual spelling (`-f`, `--force`), and these operands; further arguments are allowed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandPattern {
    text: String,
    argv: Vec<String>,
    program: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It depends on words that are not known.
    Maybe,
    Yes,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not one plain command. Write a program and its arguments, such as `git push --force`.")]
pub struct PatternError(String);

impl CommandPattern {
    /// Quotes are removed as a shell would; `*` and `~` stay as they are.
    pub fn parse(text: &str) -> Result<Self, PatternError> {
        let literal = |part: &Part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.clone()),
            Part::Expansion { .. } => None,
        };
        // The prefix keeps a first word such as `time` from being read as syntax.
        let argv: Option<Vec<String>> = Script::parse(&format!(": {text}"), 0).ok().and_then(|script| {
            let command = script.only_command().filter(|command| command.redirects.is_empty())?;
            command.words.iter().skip(1).map(|word| word.iter().map(literal).collect()).collect()
        });
        match argv {
            Some(argv)
                if argv.first().is_some_and(|program| !program.is_empty()) && argv.len() <= MOST_WORDS =>
            {
                Ok(Self { text: text.to_owned(), program: canonical_name(&argv[0]).to_owned(), argv })
            }
            _ => Err(PatternError(text.to_owned())),
        }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, run: &Run) -> Match {
        match run.argv.first() {
            Some(Arg::Known(program)) if canonical_name(program) != self.program => Match::No,
            Some(Arg::Known(_)) => {
                compare(&self.argv, &run.argv.iter().map(from_arg).collect::<Vec<_>>(), false)
            }
            _ => Match::Maybe,
        }
    }

    /// Trust is narrower than a match: a program of the same name in another folder is another program, and the
    /// pattern's operands must come first. `program` is the run's canonical name.
    pub(crate) fn vouches_for(&self, program: &str, argv: &[String]) -> bool {
        self.program == program && compare(&self.argv, argv, true) == Match::Yes
    }
}

const MOST_WORDS: usize = 64;

fn compare(pattern: &[String], argv: &[String], strict: bool) -> Match {
    let (Some(wanted_path), Some(path)) = (pattern.first(), argv.first()) else {
        return if pattern.is_empty() { Match::Yes } else { Match::No };
    };
    if !is_known(path) {
        return Match::Maybe;
    }
    let is_same_file = wanted_path.trim_start_matches("./") == path.trim_start_matches("./")
        && wanted_path.contains('/') == path.contains('/');
    if canonical_name(wanted_path) != canonical_name(path) || strict && !(is_same_file || is_installed(path))
    {
        return Match::No;
    }
    let (wanted, call) = (Call::parse(pattern), Call::parse(argv));
    let is_open = |word: &&str| word.starts_with([UNKNOWN, WORDS]);
    let has_open_word = call.operands[..call.dashes.unwrap_or(call.operands.len())].iter().any(is_open);
    let lacking = if has_open_word { Match::Maybe } else { Match::No };
    let depth_matches = call
        .name
        .strip_prefix(wanted.name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ') && wanted.operands.is_empty());
    if !depth_matches {
        let could_descend =
            wanted.name.starts_with(call.name) && call.operands.first().is_some_and(|word| !is_known(word));
        return if could_descend { Match::Maybe } else { Match::No };
    }
    let has_flag = |flag: &Flag<'_>| {
        call.flags.iter().map(|given| same_flag(flag, given)).max().unwrap_or(Match::No).max(lacking)
    };
    let flags = wanted.flags.iter().map(has_flag).min().unwrap_or(Match::Yes);
    let operands = match wanted.entry.operands.iter().position(|role| *role == Role::Command) {
        Some(own) if wanted.rest.len() > own => {
            compare(&wanted.rest[own..], call.rest.get(own..).unwrap_or_default(), strict)
        }
        _ if strict => {
            let adds_tasks = call.entry.has(Trait::Targets) && !wanted.operands.is_empty() && {
                let is_task = |word: &&str| !word.contains('=') && !word.contains('/');
                call.operands.iter().skip(wanted.operands.len()).any(is_task)
            };
            let leads = call.operands.len() >= wanted.operands.len()
                && wanted
                    .operands
                    .iter()
                    .zip(&call.operands)
                    .all(|(wanted, word)| same_word(wanted, word) == Match::Yes);
            if leads && !adds_tasks { Match::Yes } else { Match::No }
        }
        _ => operands(&wanted, &call),
    };
    flags.min(operands)
}

/// Whether the pattern's operands are among the run's, in order.
fn operands(wanted: &Call<'_>, call: &Call<'_>) -> Match {
    // Where the first operand names a subcommand or a task, it must come first. After a flag that is not known,
    // an operand may really be that flag's value.
    let names_action = call.entry.has(Trait::Subcommands) || call.name.ends_with(" run") || call.is_unknown();
    let skippable = call.flags.iter().filter(|flag| flag.spec.is_none() && flag.value.is_none()).count();
    let search = |least: Match| {
        let mut words = call.operands.iter();
        wanted.operands.iter().enumerate().all(|(index, wanted)| {
            let window = if index == 0 && names_action { skippable + 1 } else { usize::MAX };
            words.by_ref().take(window).any(|word| same_word(wanted, word) >= least)
        })
    };
    let has_many = !wanted.operands.is_empty() && call.operands.iter().any(|word| word.contains(WORDS));
    match () {
        () if search(Match::Yes) => Match::Yes,
        () if has_many && !names_action || search(Match::Maybe) => Match::Maybe,
        () => Match::No,
    }
}

fn same_word(wanted: &str, word: &str) -> Match {
    fn plain(path: &str) -> &str {
        let trimmed = path.trim_start_matches("./").trim_end_matches('/');
        if trimmed.is_empty() && base_name(path).is_empty() {
            path
        } else if trimmed.is_empty() {
            "."
        } else {
            trimmed
        }
    }
    match () {
        () if !is_known(word) => Match::Maybe,
        () if plain(wanted) == plain(word) => Match::Yes,
        () => Match::No,
    }
}

fn same_flag(wanted: &Flag<'_>, given: &Flag<'_>) -> Match {
    fn letters<'a>(flag: &Flag<'a>) -> Option<&'a str> {
        flag.name
            .strip_prefix('-')
            .filter(|letters| flag.spec.is_none() && letters.len() <= 4 && !letters.starts_with('-'))
    }
    let is_bundled =
        letters(wanted).zip(letters(given)).is_some_and(|(few, all)| few.chars().all(|c| all.contains(c)));
    if wanted.name != given.name && !is_bundled {
        return Match::No;
    }
    match (wanted.value, given.value) {
        (None, _) => Match::Yes,
        (Some(wanted), Some(value)) => same_word(wanted, value),
        (Some(_), None) => Match::Maybe,
    }
}
