//! An argv, sorted into subcommands, flags and operands by the table.

use std::sync::LazyLock;

use super::table::{self, Entry, FlagSpec, Role, Trait, Values};
use crate::path::base_name;

pub(crate) struct Call<'a> {
    /// With its subcommands, each by its first spelling.
    pub name: &'a str,
    pub entry: &'a Entry,
    pub flags: Vec<Flag<'a>>,
    pub operands: Vec<&'a str>,
    /// How many operands come before `--`.
    pub dashes: Option<usize>,
    /// The operands as they were given, where flags end at the first of them.
    pub rest: &'a [String],
    pub argv: &'a [String],
    /// How many flags came before the last subcommand.
    inherited: usize,
}

pub(crate) struct Flag<'a> {
    /// The first spelling, or the word itself if it is not known.
    pub name: &'a str,
    pub spec: Option<&'a FlagSpec>,
    pub value: Option<&'a str>,
}

impl Flag<'_> {
    pub fn role(&self) -> Role {
        self.spec.map_or(Role::Name, |spec| spec.role)
    }
}

static UNKNOWN: LazyLock<Entry> = LazyLock::new(table::unknown_entry);

impl<'a> Call<'a> {
    /// `argv` is not empty.
    pub fn parse(argv: &'a [String]) -> Self {
        let (name, entry) = match table::program(&argv[0]) {
            Some(command) => (command.name.as_str(), command.entry()),
            None => (base_name(&argv[0]), &*UNKNOWN),
        };
        let mut words = &argv[1..];
        let operands = Vec::with_capacity(words.len());
        let mut call =
            Self { name, entry, flags: Vec::new(), operands, dashes: None, rest: &[], argv, inherited: 0 };
        while let [word, after @ ..] = words {
            let takes_flags = call.dashes.is_none() && !call.entry.has(Trait::Flagless);
            if takes_flags && word == "--" {
                call.dashes = Some(call.operands.len());
                words = after;
            } else if takes_flags && word.len() > 1 && word.starts_with('-') {
                words = after;
                call.flag(word, &mut words);
                if call.flags.last().is_some_and(|flag| flag.role() == Role::Last) {
                    break;
                }
            } else if call.entry.has(Trait::Subcommands) && call.operands.is_empty() && call.descend(word) {
                words = after;
            } else if call.entry.has(Trait::Ordered) {
                break;
            } else {
                call.operands.push(word);
                words = after;
            }
        }
        call.rest = words;
        call.operands.extend(words.iter().map(String::as_str));
        call.spell_out();
        call
    }

    /// Gives one form to what a program lets its user say in several.
    fn spell_out(&mut self) {
        let has_refspec =
            |sign| self.operands.iter().any(|refspec| refspec.len() > 1 && refspec.starts_with(sign));
        let implied: &[_] = match self.name {
            "git push" => {
                &[("--force", has_refspec('+') || self.has(&["--mirror"])), ("-d", has_refspec(':'))]
            }
            "git branch" => &[
                ("-df", self.has(&["-D"])),
                ("-mf", self.has(&["-M"])),
                ("-cf", self.has(&["-C"])),
                ("-D", self.has(&["-d"]) && self.has(&["-f"])),
                ("-M", self.has(&["-m"]) && self.has(&["-f"])),
                ("-C", self.has(&["-c"]) && self.has(&["-f"])),
            ],
            "kill" | "pkill" | "killall" => {
                if let ["-s" | "-n" | "--signal", "9" | "KILL" | "SIGKILL", ..] | ["-KILL" | "-SIGKILL", ..] =
                    self.operands[..]
                {
                    let words = if self.operands[0].ends_with("KILL") { 1 } else { 2 };
                    self.operands.splice(..words, ["-9"]);
                }
                &[]
            }
            _ => &[],
        };
        for (flag, _) in implied.iter().filter(|(_, is_implied)| *is_implied) {
            self.flag(flag, &mut &[][..]);
        }
    }

    /// Whether the word was taken as a subcommand.
    fn descend(&mut self, word: &'a str) -> bool {
        let listed = table::subcommand(self.name, word);
        let implied = || table::subcommand(self.name, "run").filter(|_| self.entry.has(Trait::ImpliesRun));
        if let Some(command) = listed.or_else(implied) {
            (self.name, self.entry, self.inherited) = (&command.name, command.entry(), self.flags.len());
        }
        // `cargo +nightly test`
        listed.is_some() || self.name == "cargo" && word.starts_with('+')
    }

    fn flag(&mut self, word: &'a str, following: &mut &'a [String]) {
        let entry = self.entry;
        let (spelling, attached) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let is_long = word.starts_with("--");
        let whole = entry
            .flag(spelling)
            .filter(|_| spelling.len() > 2 || attached.is_none() || entry.has(Trait::Words));
        if let Some(spec) =
            whole.or_else(|| entry.flag(&spelling[1..]).filter(|_| is_long && entry.has(Trait::Words)))
        {
            return self.known(spec, attached, following);
        }
        if let Some(spec) = entry.flag("-NUM").filter(|_| word[1..].bytes().all(|byte| byte.is_ascii_digit()))
        {
            return self.known(spec, Some(&word[1..]), following);
        }
        let unknown = Flag { name: spelling, spec: None, value: attached };
        if is_long || entry.has(Trait::Words) || self.is_unknown() {
            self.flags.push(unknown);
            // It may be an abbreviation, or a flag that the table lacks.
            let mut longer = entry.flags_from(spelling).map(|(_, spec)| spec).filter(|_| is_long);
            if let (Some(spec), None) = (longer.next(), longer.next()) {
                self.known(spec, attached, following);
            }
            return;
        }
        for (index, letter) in word.char_indices().skip(1) {
            let after = &word[index + letter.len_utf8()..];
            let name = table::short(letter);
            match entry.flag(name) {
                Some(spec) if spec.values == Values::None => self.known(spec, None, following),
                Some(spec) => {
                    return self.known(spec, Some(after).filter(|after| !after.is_empty()), following);
                }
                None if name.is_empty() => return self.flags.push(unknown),
                None => self.flags.push(Flag { name, spec: None, value: None }),
            }
        }
    }

    fn known(&mut self, spec: &'a FlagSpec, attached: Option<&'a str>, following: &mut &'a [String]) {
        let mut next = || following.split_off_first().map(String::as_str);
        let value = match spec.values {
            Values::None | Values::Attached => attached,
            Values::One => attached.or_else(next),
            Values::Two => attached.or_else(&mut next).and_then(|_| next()),
        };
        self.flags.push(Flag { name: spec.name, spec: Some(spec), value });
    }

    pub fn is_unknown(&self) -> bool {
        std::ptr::eq(self.entry, &*UNKNOWN)
    }

    /// The flags of the last subcommand.
    pub fn own_flags(&self) -> &[Flag<'a>] {
        &self.flags[self.inherited..]
    }

    /// Whether one of these flags, by first spelling, is given.
    pub fn has(&self, names: &[&str]) -> bool {
        self.own_flags().iter().any(|flag| names.contains(&flag.name))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.own_flags().iter().filter(move |flag| flag.name == name).filter_map(|flag| flag.value)
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.values(name).last()
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.flags.iter().any(|flag| flag.role() == role)
    }

    /// Whether a flag stands in for the first operand, as `-e` does for `grep`.
    pub fn has_pattern_flag(&self) -> bool {
        self.has_role(Role::Pattern) || self.has_role(Role::PatternFile)
    }

    /// The operands after the pattern.
    pub fn after_pattern(&self) -> &[&'a str] {
        self.operands.get(usize::from(!self.has_pattern_flag())..).unwrap_or_default()
    }
}
