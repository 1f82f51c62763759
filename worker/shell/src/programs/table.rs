//! The table of programs, read from the text files in `tables/`. `docs/shell-effects.md` describes the format.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use super::Handler;
use crate::Channels;
use crate::path::base_name;

const SOURCES: [&str; 6] = [
    include_str!("tables/files.txt"),
    include_str!("tables/text.txt"),
    include_str!("tables/system.txt"),
    include_str!("tables/network.txt"),
    include_str!("tables/git.txt"),
    include_str!("tables/development.txt"),
];

/// What an operand, a flag's value or a switch means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    /// Text that has no effect.
    Name,
    Read,
    Write,
    /// Read and written.
    Edit,
    /// The first operand of `grep` and its like, or a flag that takes its place.
    Pattern,
    /// A file that holds the pattern.
    PatternFile,
    /// A file that names further operands.
    List,
    /// Text, or `@file`.
    Data,
    Url,
    /// This operand and the rest are a command to run.
    Command,
    /// Shell code.
    Script,
    /// A program to run, or a setting that can name one.
    Run,
    /// The directory to work in.
    Directory,
    /// What follows this flag is not the program's own.
    Last,
    Recursive,
    /// Operands that would be read are rewritten.
    InPlace,
    /// Nothing is written, and no test is run.
    Dry,
    Offline,
    /// What it does is not followed.
    Gap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Trait {
    /// Flags end at the first operand.
    Ordered,
    /// It has no flags: every argument is an operand.
    Flagless,
    /// Flags are whole words, after one dash or two.
    Words,
    Subcommands,
    /// A subcommand that is not listed is a task for `run`.
    ImpliesRun,
    /// Folders among its operands are walked.
    Walks,
    /// With no operand it works on the current directory.
    Here,
    /// It runs the project's code.
    Opaque,
    /// It reads settings and writes caches that its command line does not name.
    Configured,
    /// It may first install what it runs.
    Fetches,
    Network,
    Test,
    /// Its operands are tasks, of which those named as tests are test runs.
    Tasks,
    /// Each further operand is another task.
    Targets,
    /// `python -m` runs it too.
    Module,
    /// It prints some of the lines that it is fed.
    Filter,
    /// Its exit status answers a question.
    Asks,
    /// It prints nothing.
    Quiet,
    /// Flags that are not listed are those of what it runs.
    Lenient,
    /// Its handler reads and writes files.
    Files,
    /// Its handler runs code or contacts machines, so a flag that is not known could do anything.
    Open,
}

#[derive(Debug)]
pub(crate) struct FlagSpec {
    /// The first spelling.
    pub name: &'static str,
    pub values: Values,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Values {
    None,
    /// Only in the same word, as in `-i.bak`.
    Attached,
    One,
    /// The role is the second's.
    Two,
}

#[derive(Default)]
pub(crate) struct Entry {
    /// The last role goes for all further operands.
    pub operands: Vec<Role>,
    pub handler: Option<Handler>,
    /// The channels that some flag or operand can touch.
    pub reach: Channels,
    traits: Vec<Trait>,
    /// Sorted by spelling.
    flags: Vec<(String, FlagSpec)>,
}

impl Entry {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub fn flag(&self, spelling: &str) -> Option<&FlagSpec> {
        self.flags_from(spelling).next().filter(|(found, _)| found == spelling).map(|(_, spec)| spec)
    }

    /// The flags that start with this text.
    pub fn flags_from(&self, start: &str) -> impl Iterator<Item = &(String, FlagSpec)> {
        let first = self.flags.partition_point(|(spelling, _)| spelling.as_str() < start);
        self.flags[first..].iter().take_while(move |(spelling, _)| spelling.starts_with(start))
    }
}

/// A program or one of its subcommands. Its entry is read when it is first used, which keeps start-up short.
pub(crate) struct Command {
    /// With its parents, each by its first spelling: `npm install`.
    pub name: String,
    text: &'static str,
    entry: OnceLock<Entry>,
}

impl Command {
    pub fn entry(&self) -> &Entry {
        // A test reads every entry, so the fallback, which knows no flag and trusts nothing, is never used.
        self.entry.get_or_init(|| parse_entry(self.text).unwrap_or_else(|_| unknown_entry()))
    }
}

pub(super) fn unknown_entry() -> Entry {
    Entry { traits: vec![Trait::Opaque], reach: Channels::ALL, ..Entry::default() }
}

/// By parent (empty for a program) and spelling.
static COMMANDS: LazyLock<BTreeMap<(&str, &str), Command>> = LazyLock::new(|| {
    let blocks = SOURCES.iter().flat_map(|source| source.split("\n\n")).map(str::trim);
    let mut commands = BTreeMap::new();
    for (head, text) in
        blocks.filter(|block| !block.starts_with('#')).filter_map(|block| block.split_once(':'))
    {
        let (parents, names) = head.split_once(" > ").unwrap_or(("", head));
        for parent in parents.split(", ") {
            for spellings in names.split(',').map(str::trim) {
                let first = spellings.split('|').next().unwrap_or(spellings);
                for spelling in spellings.split('|') {
                    let name = if parent.is_empty() { first.to_owned() } else { [parent, first].join(" ") };
                    commands.insert((parent, spelling), Command { name, text, entry: OnceLock::new() });
                }
            }
        }
    }
    commands
});

pub(super) fn subcommand<'a>(parent: &'a str, word: &'a str) -> Option<&'a Command> {
    let commands: &BTreeMap<(&str, &str), Command> = &COMMANDS;
    commands.get(&(parent, word))
}

/// The program at this path, by its base name, with or without a version (`python3.12`).
pub(super) fn program(path: &str) -> Option<&Command> {
    let name = base_name(path);
    subcommand("", name).or_else(|| {
        let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        subcommand("", bare).filter(|_| matches!(bare, "python" | "pip" | "pypy"))
    })
}

/// One name for all of a program's usual spellings.
pub(crate) fn canonical_name(path: &str) -> &str {
    program(path).map_or_else(|| base_name(path), |command| &command.name)
}

/// The error is the word that could not be read.
fn parse_entry(text: &'static str) -> Result<Entry, &'static str> {
    let (head, flags) = text.split_once('\n').unwrap_or((text, ""));
    let mut entry = Entry::default();
    for word in head.split_whitespace() {
        if let Some(name) = word.strip_suffix("()") {
            entry.handler = Some(super::handler(name).ok_or(word)?);
        } else if let Some(role) = word.strip_prefix('<').and_then(|word| word.strip_suffix('>')) {
            entry.operands.push(role.parse().map_err(|_| word)?);
        } else {
            entry.traits.push(word.parse().map_err(|_| word)?);
        }
    }
    add_flags(&mut entry.flags, flags)?;
    // The sort is stable, so an entry's own flags win over those that it includes after them.
    entry.flags.sort_by(|one, another| one.0.cmp(&another.0));
    entry.flags.dedup_by(|one, another| one.0 == another.0);
    let roles = entry.operands.iter().chain(entry.flags.iter().map(|(_, spec)| &spec.role));
    let by_role = roles.map(|role| match role {
        Role::Read | Role::PatternFile | Role::List | Role::Data => Channels::READ,
        Role::Write | Role::InPlace => Channels::WRITE,
        Role::Edit => Channels::FILES,
        Role::Url => Channels::NETWORK,
        Role::Command | Role::Script | Role::Run => Channels::ALL,
        _ => Channels::NONE,
    });
    let by_trait = entry.traits.iter().map(|quality| match quality {
        Trait::Opaque | Trait::Subcommands | Trait::Open => Channels::ALL,
        Trait::Configured | Trait::Files => Channels::FILES,
        Trait::Network => Channels::NETWORK,
        _ => Channels::NONE,
    });
    entry.reach = by_role.chain(by_trait).fold(Channels::NONE, |all, channels| all | channels);
    Ok(entry)
}

fn add_flags(flags: &mut Vec<(String, FlagSpec)>, text: &'static str) -> Result<(), &'static str> {
    for word in text.split_whitespace() {
        if word.starts_with('@') {
            add_flags(flags, subcommand("", word).ok_or(word)?.text)?;
            continue;
        }
        let (spellings, rest) = word.split_at(word.find(['=', '?', ':']).unwrap_or(word.len()));
        let signs = [("==", Values::Two), ("=", Values::One), ("?", Values::Attached), (":", Values::None)];
        let signed = signs.into_iter().find_map(|(sign, values)| Some((values, rest.strip_prefix(sign)?)));
        let (values, role) = signed.unwrap_or((Values::None, ""));
        let role = if role.is_empty() { Role::Name } else { role.parse().map_err(|_| word)? };
        if let Some(letters) = spellings.strip_prefix('[').and_then(|letters| letters.strip_suffix(']')) {
            flags.extend(
                letters
                    .chars()
                    .map(|letter| (format!("-{letter}"), FlagSpec { name: short(letter), values, role })),
            );
        } else if spellings.starts_with('-') {
            let name = spellings.split('|').next().unwrap_or(spellings);
            flags.extend(
                spellings.split('|').map(|spelling| (spelling.to_owned(), FlagSpec { name, values, role })),
            );
        } else {
            return Err(word);
        }
    }
    Ok(())
}

/// `-x` for `x`; empty for a character that is no usual flag.
pub(super) fn short(letter: char) -> &'static str {
    const ALL: &str = "-a-b-c-d-e-f-g-h-i-j-k-l-m-n-o-p-q-r-s-t-u-v-w-x-y-z-A-B-C-D-E-F-G-H-I-J-K-L-M-N-O-P-Q-R-S-T-U-V-W-X-Y-Z\
                       -0-1-2-3-4-5-6-7-8-9-@-#";
    ALL.find(letter).filter(|_| letter != '-').map_or("", |index| &ALL[index - 1..=index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_well_formed() {
        for ((parent, _), command) in COMMANDS.iter().filter(|(_, command)| !command.name.starts_with('@')) {
            assert_eq!(parse_entry(command.text).err(), None, "in {}", command.name);
            let is_parent = |other: &Command| other.name == *parent && other.entry().has(Trait::Subcommands);
            assert!(parent.is_empty() || COMMANDS.values().any(is_parent), "{parent} takes no subcommands");
        }
    }

    #[test]
    fn no_command_is_listed_twice() {
        let blocks =
            SOURCES.iter().flat_map(|source| source.split("\n\n")).filter(|block| !block.starts_with('#'));
        let listed = blocks.map(|block| {
            let head = block.split_once(':').unwrap().0;
            let (parents, names) = head.split_once(" > ").unwrap_or(("", head));
            parents.split(',').count() * names.split([',', '|']).count()
        });
        assert_eq!(listed.sum::<usize>(), COMMANDS.len());
    }
}
