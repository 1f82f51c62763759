//! Commands whose effects the team accepts.

use super::canonical_name;
use crate::interpreter::{Outcome, Shell};
use crate::path::is_under;
use crate::{Access, Arg, Channels, GapReason, Reliance, Target};

/// With one of these a test runner rewrites what the tests expect, which trust in running them does not cover.
const REWRITING: [&str; 10] = [
    "-u",
    "-update",
    "--update",
    "--updateSnapshot",
    "--update-snapshot",
    "--update-snapshots",
    "--snapshot-update",
    "--test-update-snapshots",
    "--update-goldens",
    "--bless",
];

/// Make variables that name the program which a recipe runs.
const TOOL_VARIABLES: [&str; 12] =
    ["SHELL", ".SHELLFLAGS", "MAKE", "CC", "CXX", "LD", "AR", "PYTHON", "PYTEST", "GO", "CARGO", "NODE"];

/// As in `make test CC=./tool`, or a value that holds a whole command.
fn replaces_a_tool(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, value)| {
        !name.starts_with('-')
            && (TOOL_VARIABLES.contains(&name) || value.contains([';', '|', '&', '`', '>']))
    })
}

fn is_formatter(command: &str) -> bool {
    command.split([' ', ':']).any(|word| ["fmt", "format", "fix"].contains(&word))
}

fn looks_like_a_path(word: &str) -> bool {
    !word.starts_with('-') && word.trim_matches(['.', '/']).contains(['.', '/'])
}

impl Shell<'_> {
    /// Runs a command and, if it is trusted, takes back what the trust covers: its own unknown doings, its
    /// requests, and what it does to the project as a whole. Files that it is pointed at, and settings that make it
    /// another program, still count.
    pub fn trusting(&mut self, argv: &[String], run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let effects = &self.effects;
        let (reads, writes) = (effects.reads.len(), effects.writes.len());
        let (contacts, gaps) = (effects.contacts.len(), effects.gaps.len());
        let step = effects.runs.len();
        let outcome = run(self);
        if self.context.trusted.is_empty() {
            return outcome;
        }
        let program = canonical_name(&argv[0]);
        let Some(index) = self.context.trusted.iter().position(|pattern| pattern.vouches_for(program, argv))
        else {
            return outcome;
        };
        let writes_are_known = self.effects.writes.len() > writes;
        let directories = self.directories().to_vec();
        // Trust in a bare wrapper does not cover what is known of the commands that it opens.
        let names_inner =
            self.effects.runs.get(step).and_then(|run| run.program()).is_some_and(|inner| {
                self.context.trusted[index].as_str().split(' ').any(|word| word == inner)
            });
        let is_general = |access: &mut Access| {
            let folder = match &access.target {
                Target::Path(_) => None,
                Target::Tree(folder) => Some(folder.as_str()),
                Target::Glob(glob) => glob.strip_suffix("/**"),
            };
            let is_here = |folder: &str| directories.iter().any(|directory| is_under(directory, folder));
            folder.is_some_and(is_here) && (access.step == step || names_inner)
        };
        let effects = &mut self.effects;
        let dropped = [
            (effects.reads.extract_if(reads.., is_general).count(), Channels::READ),
            (effects.writes.extract_if(writes.., is_general).count(), Channels::WRITE),
            (effects.contacts.drain(contacts..).count(), Channels::NETWORK),
        ];
        let accepted = effects.gaps.extract_if(gaps.., |gap| {
            use GapReason::{InlineCode, ProjectCode, UnknownFlag, UnknownProgram};
            matches!(gap.reason, ProjectCode | UnknownProgram | UnknownFlag | InlineCode)
        });
        let channels = accepted
            .map(|gap| gap.channels)
            .chain(dropped.into_iter().filter(|(count, _)| *count > 0).map(|(_, channels)| channels))
            .fold(Channels::NONE, |all, channels| all | channels);
        if channels != Channels::NONE {
            effects.trusted.push(Reliance { index, channels });
        }
        let named = self.context.trusted[index].as_str();
        let rewrites = |word: &Arg| match word {
            Arg::Known(word) => {
                REWRITING.contains(&word.split('=').next().unwrap_or(word))
                    && !named.split(' ').any(|own| own == word)
            }
            _ => false,
        };
        let mut runs = self.effects.runs.iter().skip(step.saturating_sub(1));
        if runs.any(|run| run.is_test && run.argv.iter().any(rewrites)) {
            self.gap(Channels::WRITE, GapReason::Environment);
        }
        let mut added = argv[1..].iter().filter(|word| !named.split(' ').any(|own| own == *word));
        if ["make", "gmake"].contains(&program) && added.clone().any(|word| replaces_a_tool(word)) {
            self.gap(Channels::ALL, GapReason::Environment);
        } else if is_formatter(named) && !writes_are_known && added.any(|word| looks_like_a_path(word)) {
            self.gap(Channels::WRITE, GapReason::Environment);
        }
        outcome
    }
}
