//! From words to values: tildes, substitutions, splitting and globs.

use std::sync::Arc;

use super::{Shell, braces};
use crate::syntax::{Expansion, Part, RedirectKind, Script, Word};
use crate::value::{NUMBER, STAR, Stream, UNKNOWN, WORDS, is_unbounded, optional, unknown, wildcards};
use crate::{Channels, Exit, GapReason, limits};

/// The fields that a list of words has given so far.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    /// Whether an unquoted `[` is still open in the current field.
    in_class: bool,
}

impl Fields {
    fn push(&mut self, text: &str) {
        match &mut self.current {
            Some(current) => current.push_str(text),
            None => self.current = Some(text.to_owned()),
        }
    }

    fn push_glob(&mut self, text: &str) {
        // A class with quotes or expansions inside it.
        if let (true, Some(current), Some((_, after))) =
            (self.in_class, &mut self.current, text.rsplit_once(']'))
        {
            current.truncate(current.rfind('[').unwrap_or(current.len()));
            current.push(STAR);
            self.in_class = false;
            return self.push(&wildcards(after));
        }
        if text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[')) && !text.contains("://") {
            let value = wildcards(text);
            self.in_class |= value.contains('[');
            self.push(&value);
        } else {
            self.push(text);
        }
    }

    fn push_split(&mut self, value: &str) {
        for (index, piece) in value.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.end();
            }
            if is_unbounded(piece) {
                self.push(&piece.replace(UNKNOWN, WORDS.encode_utf8(&mut [0; 4])));
            } else if !piece.is_empty() {
                self.push_glob(piece);
            }
        }
    }

    fn end(&mut self) {
        self.in_class = false;
        self.done.extend(self.current.take());
    }
}

impl Shell<'_> {
    /// The arguments that words expand to.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Fields { done: Vec::with_capacity(words.len()), ..Fields::default() };
        for word in words {
            if !self.spend(0) {
                break;
            }
            if !word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{') && text != "{}"))
            {
                self.push_word(word, &mut fields);
            } else if let Some(expanded) = braces::expand(word) {
                expanded.iter().for_each(|word| self.push_word(word, &mut fields));
            } else {
                self.text(word);
                self.gap(Channels::ALL, GapReason::Limit);
                self.spend(limits::BASE_WORK / 4);
                fields.done.push(WORDS.to_string());
            }
        }
        fields.done
    }

    fn push_word(&mut self, word: &Word, fields: &mut Fields) {
        for (index, part) in word.iter().enumerate() {
            if !self.spend(size(part)) {
                break;
            }
            match part {
                Part::Quoted(text) => fields.push(text),
                Part::Bare(text) => match self.tilde(text, word.len() == 1).filter(|_| index == 0) {
                    Some((before, home, after)) => {
                        fields.push(before);
                        fields.push(&home);
                        fields.push_glob(after);
                    }
                    None => fields.push_glob(text),
                },
                Part::Expansion { what, quoted } => {
                    let splits_otherwise = !quoted && self.state.carried.variables.contains_key("IFS");
                    for (index, value) in self.expansion(what, *quoted).iter().enumerate() {
                        if index > 0 {
                            fields.end();
                        }
                        match (quoted, splits_otherwise) {
                            (true, _) => fields.push(value),
                            (false, false) => fields.push_split(value),
                            (false, true) => fields.push_split(&unknown()),
                        }
                    }
                }
            }
        }
        fields.end();
    }

    /// A word as one value, with no splitting or globs, as in an assignment.
    pub(super) fn text(&mut self, word: &[Part]) -> String {
        let mut text = String::new();
        for (index, part) in word.iter().enumerate() {
            if !self.spend(size(part)) {
                break;
            }
            match part {
                Part::Bare(bare) if index == 0 => match self.tilde(bare, word.len() == 1) {
                    Some(("", home, after)) => text.extend([&home, after]),
                    _ => text.push_str(bare),
                },
                Part::Bare(literal) | Part::Quoted(literal) => text.push_str(literal),
                Part::Expansion { what, .. } => text.push_str(&self.expansion(what, true).join(" ")),
            }
        }
        text
    }

    /// Splits the start of a word around its tilde, as in `~/a` and `of=~/a`.
    fn tilde<'w>(&self, text: &'w str, is_whole: bool) -> Option<(&'w str, String, &'w str)> {
        let (before, rest) = text.split_once('~')?;
        let end = rest.find('/').or(is_whole.then_some(rest.len()))?;
        (before.is_empty() || before.strip_suffix('=').is_some_and(crate::syntax::is_name)).then_some(())?;
        let home = match &rest[..end] {
            "" => self.value("HOME"),
            "+" => self.value("PWD"),
            "-" => self.value("OLDPWD"),
            user => self
                .context
                .home
                .filter(|home| crate::path::base_name(home) == user)
                .map_or_else(unknown, str::to_owned),
        };
        Some((before, home, &rest[end..]))
    }

    /// One value, or several for `"$@"` and for lists of file names.
    fn expansion(&mut self, what: &Expansion, quoted: bool) -> Vec<String> {
        let values = match what {
            Expansion::Parameter(parameter) => self.parameter(parameter, quoted),
            Expansion::Command(script) => match self.substitute(script) {
                Stream::Text(text) => vec![text.trim_end_matches('\n').replace('\0', "")],
                // The list may be empty.
                Stream::Names(names) if !quoted || names.len() == 1 => {
                    names.iter().map(|name| optional(name)).collect()
                }
                _ => vec![unknown()],
            },
            Expansion::Process(script) => {
                self.fed(Stream::Unknown, |shell| shell.substitute(script));
                vec!["/dev/fd/63".to_owned()]
            }
            Expansion::Arithmetic(expression) => {
                let expression = self.text(expression);
                self.arithmetic(&expression);
                vec![NUMBER.to_string()]
            }
            Expansion::Array(words) => {
                self.fields(words);
                vec![unknown()]
            }
        };
        let size = values.iter().map(|value| value.len() + limits::STEP).sum();
        if self.spend(size) { values } else { vec![unknown()] }
    }

    pub(super) fn substitute(&mut self, script: &Arc<Script>) -> Stream {
        let output = self.showing(Exit::Hidden, |shell| shell.subshell(|shell| shell.script(script))).output;
        // `$(< file)` is the file's text.
        let is_file = script.only_command().is_some_and(|command| {
            command.words.is_empty()
                && command.redirects.iter().any(|redirect| redirect.kind != RedirectKind::Write)
        });
        if is_file { Stream::Unknown } else { output }
    }
}

fn size(part: &Part) -> usize {
    match part {
        Part::Bare(text) | Part::Quoted(text) => text.len() + 8,
        Part::Expansion { .. } => 8,
    }
}
