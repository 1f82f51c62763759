//! Variables: reading, assigning and declaring them.

use super::{Outcome, Shell, Status};
use crate::state::Variable;
use crate::syntax::{Expansion, Part, Word, is_name};
use crate::value::{NUMBER, STAR, Stream, UNKNOWN, WORDS, is_known, size, unknown};
use crate::{Channels, GapReason};

/// A variable as it was before something hid it.
pub(super) type Saved = (String, Option<Variable>);

/// The name in `name=…`, `name+=…` or `name[…]=…`, and the text that follows it.
pub(super) fn split_assignment(word: &[Part]) -> Option<(&str, &str)> {
    let Some(Part::Bare(text)) = word.first() else { return None };
    let (name, rest) = text.split_at(text.bytes().position(|byte| matches!(byte, b'=' | b'+' | b'['))?);
    let closes =
        |part: &Part| matches!(part, Part::Bare(text) if text.contains("]=") || text.contains("]+="));
    let assigns =
        rest.starts_with('=') || rest.starts_with("+=") || rest.starts_with('[') && word.iter().any(closes);
    (assigns && is_name(name)).then_some((name, rest))
}

impl Shell<'_> {
    /// A variable as a string.
    pub fn value(&self, name: &str) -> String {
        self.elements(name).into_iter().next().unwrap_or_default()
    }

    /// The variables that the command line has set, with their values.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.state.carried.variables.iter();
        variables.filter_map(|(name, variable)| Some((name.as_str(), variable.elements.first()?.as_str())))
    }

    /// Pays for a copy of a variable, and tells whether that could be afforded.
    pub(super) fn spend_on(&mut self, name: &str) -> bool {
        let elements = self.state.carried.variables.get(name).map(|variable| &variable.elements);
        let is_positional = !is_name(name);
        self.spend(
            elements.or(is_positional.then_some(&self.state.arguments)).map_or(0, |values| size(values)),
        )
    }

    pub(super) fn elements(&self, name: &str) -> Vec<String> {
        if let Some(variable) = self.state.carried.variables.get(name) {
            return variable.elements.clone();
        }
        if let Ok(position) = name.parse::<usize>() {
            let arguments = &self.state.arguments;
            // After a word that stands for several, positions are not known.
            let is_placed = !arguments.is_empty()
                && arguments
                    .iter()
                    .take(position)
                    .all(|word| is_known(word) || !word.contains([WORDS, STAR]));
            return if is_placed {
                arguments.get(position).cloned().into_iter().collect()
            } else {
                vec![unknown()]
            };
        }
        let only = |directories: &[String]| match directories {
            [only] => only.clone(),
            _ => unknown(),
        };
        vec![match name {
            "HOME" => self.context.home.map_or_else(unknown, str::to_owned),
            "PWD" => only(&self.state.directories),
            "OLDPWD" => only(&self.state.previous_directories),
            "PATH" => crate::programs::INHERITED_PATH.to_owned(),
            "?" | "$" | "!" | "#" | "RANDOM" | "SECONDS" | "LINENO" | "UID" | "EUID" | "PPID" | "BASHPID" => {
                NUMBER.to_string()
            }
            _ => unknown(),
        }]
    }

    /// `"$@"`.
    pub(super) fn positional(&self) -> Vec<String> {
        self.state.arguments.get(1..).map_or_else(|| vec![WORDS.to_string()], <[String]>::to_vec)
    }

    pub fn assign(&mut self, name: &str, value: String) {
        self.assign_elements(name, vec![value]);
    }

    pub(super) fn assign_elements(&mut self, name: &str, elements: Vec<String>) {
        self.check_subscripts(name);
        self.spend(size(&elements));
        elements.iter().for_each(|element| self.check_subscripts(element));
        if !is_known(name) || matches!(name, "BASH_CMDS" | "BASH_ALIASES" | "PS4" | "PROMPT_COMMAND") {
            return self.gap(Channels::ALL, GapReason::Environment);
        }
        let (name, elements) = match name.split_once('[') {
            Some((array, _)) => (array, vec![WORDS.to_string()]),
            None => (name, elements),
        };
        let variables = &mut self.state_mut().carried.variables;
        let exported = variables.get(name).is_some_and(|variable| variable.exported);
        variables.insert(name.to_owned(), Variable { elements, exported });
    }

    pub fn export(&mut self, name: &str, value: String) {
        self.assign(name, value);
        self.mark_exported(name);
    }

    fn mark_exported(&mut self, name: &str) {
        if let Some(variable) = self.state_mut().carried.variables.get_mut(name) {
            variable.exported = true;
        }
    }

    /// bash runs a substitution in `name[…]` whenever it takes such text as a number or a name.
    pub(super) fn check_subscripts(&mut self, text: &str) {
        let Some((before, after)) = text.split_once('[') else { return };
        let starts_as_name = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if starts_as_name && (after.contains("$(") || after.contains('`')) {
            self.opaque(GapReason::InlineCode);
        }
    }

    /// Forgets the variables that an arithmetic expression may change.
    pub(super) fn arithmetic(&mut self, expression: &str) {
        self.check_subscripts(expression);
        if expression.contains('=') || expression.contains("++") || expression.contains("--") {
            for name in expression
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .filter(|name| is_name(name))
            {
                let is_number =
                    self.value(name).chars().all(|c| c.is_ascii_digit() || matches!(c, NUMBER | UNKNOWN));
                self.assign(name, if is_number { NUMBER.to_string() } else { unknown() });
            }
        }
    }

    pub(super) fn assign_word(&mut self, word: &Word) {
        let Some((name, rest)) = split_assignment(word) else { return };
        let Some(start) = rest.strip_prefix('=').or_else(|| rest.strip_prefix("+=")) else {
            let text = self.text(word);
            self.check_subscripts(&text);
            return self.assign_elements(name, vec![WORDS.to_string()]);
        };
        let mut elements = if rest.starts_with('+') { self.elements(name) } else { Vec::new() };

        if let [Part::Expansion { what, .. }] = &word[1..]
            && let Expansion::Array(words) = &**what
        {
            let has_keys = words
                .iter()
                .any(|word| matches!(word.first(), Some(Part::Bare(text)) if text.starts_with('[')));
            let values = self.fields(words);
            elements.extend(if has_keys { vec![WORDS.to_string()] } else { values });
        } else {
            let first = (!start.is_empty()).then(|| Part::Bare(start.to_owned()));
            let value = self.text(&first.into_iter().chain(word[1..].iter().cloned()).collect::<Word>());
            if !rest.starts_with('+') {
                elements = self
                    .state
                    .carried
                    .variables
                    .get(name)
                    .map(|old| old.elements.clone())
                    .unwrap_or_default();
                // Only the first element changes, and where one stands for several the others are lost.
                elements.iter_mut().take(1).for_each(String::clear);
            }
            match elements.first_mut() {
                Some(first) => first.push_str(&value),
                None => elements.push(value),
            }
        }
        self.assign_elements(name, elements);
    }

    fn save(&mut self, name: &str) -> Saved {
        self.spend_on(name);
        (name.to_owned(), self.state.carried.variables.get(name).cloned())
    }

    /// An assignment before a command's name.
    pub(super) fn assign_for_command(&mut self, word: &Word) -> Option<Saved> {
        let (name, _) = split_assignment(word)?;
        let saved = self.save(name);
        self.assign_word(word);
        self.mark_exported(name);
        Some(saved)
    }

    pub(super) fn restore(&mut self, hidden: Vec<Saved>) {
        for (name, variable) in hidden.into_iter().rev() {
            let variables = &mut self.state_mut().carried.variables;
            match variable {
                Some(variable) => variables.insert(name, variable),
                None => variables.remove(&name),
            };
        }
    }

    /// `export`, `declare`, `local` and their like, whose assignments are not split into fields.
    pub(super) fn declare(&mut self, builtin: &str, words: &[Word]) -> Outcome {
        let mut argv = vec![builtin.to_owned()];
        let mut exports = builtin == "export";
        let mut is_local = matches!(builtin, "local" | "declare" | "typeset");
        let mut arrays = Vec::new();
        for word in words {
            match split_assignment(word) {
                Some((name, rest)) if rest.starts_with('=') && !has_array(word) => {
                    let start = Part::Bare(rest[1..].to_owned());
                    let value =
                        self.text(&std::iter::once(start).chain(word[1..].iter().cloned()).collect::<Word>());
                    argv.push(format!("{name}={value}"));
                }
                Some((name, _)) => {
                    argv.push(name.to_owned());
                    arrays.push(word);
                }
                None => argv.extend(self.fields(std::slice::from_ref(word))),
            }
        }
        self.record_run(&argv);
        let is_computed = argv.iter().any(|word| word.starts_with('-') && word.contains('i'));
        for argument in &argv[1..] {
            if let Some(letters) = argument.strip_prefix(['-', '+']) {
                exports |= letters.contains('x');
                is_local &= !letters.contains(['g', 'p', 'f', 'F']);
                // The others change what later assignments mean.
                if !letters.chars().all(|letter| "aAfFgiprx-".contains(letter)) {
                    self.gap(Channels::ALL, GapReason::UnknownFlag);
                }
                continue;
            }
            let (name, value) = argument
                .split_once('=')
                .map_or((argument.as_str(), None), |(name, value)| (name, Some(value)));
            if is_local && !self.locals.is_empty() {
                let saved = self.save(name);
                self.locals.last_mut().into_iter().for_each(|hidden| hidden.push(saved.clone()));
                self.assign_elements(name, Vec::new());
            }
            match value {
                Some(_) if is_computed => self.assign(name, NUMBER.to_string()),
                Some(value) => self.assign(
                    name.trim_end_matches('+'),
                    if name.ends_with('+') { unknown() } else { value.to_owned() },
                ),
                None if !is_known(name) => self.assign(name, unknown()),
                None => {}
            }
            if exports {
                self.mark_exported(name);
            }
        }
        arrays.into_iter().for_each(|word| self.assign_word(word));
        Outcome::new(Status::Success, if argv.len() > 1 { Stream::EMPTY } else { Stream::Unknown })
    }
}

fn has_array(word: &Word) -> bool {
    word.iter()
        .any(|part| matches!(part, Part::Expansion { what, .. } if matches!(**what, Expansion::Array(_))))
}
