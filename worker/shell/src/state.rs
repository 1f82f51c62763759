//! What a shell remembers between commands, and how two possible states merge.

use std::collections::BTreeMap;
use std::sync::Arc;

use brush_parser::ast::FunctionBody;

use crate::limits;
use crate::syntax::Script;
use crate::value::{WORDS, is_unbounded, unknown};

/// The variables, functions, aliases and options that a command line leaves in its shell.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Carried {
    /// A variable that is absent has whatever value the environment gave it.
    pub(crate) variables: BTreeMap<String, Variable>,
    /// `None` where branches disagree about the definition.
    pub(crate) functions: BTreeMap<String, Option<Function>>,
    pub(crate) aliases: BTreeMap<String, String>,
    /// For `popd`, innermost last.
    pub(crate) directory_stack: Vec<Vec<String>>,
    pub(crate) exits_on_error: bool,
    pub(crate) pipes_fail: bool,
}

impl Carried {
    /// Whether it holds only variables such as a loop's, which no program reads and only a `$` can use.
    pub fn is_scratch(&self) -> bool {
        let is_scratch = |name: &String| name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
        let is_plain =
            self.functions.is_empty() && self.aliases.is_empty() && self.directory_stack.is_empty();
        is_plain && !self.exits_on_error && !self.pipes_fail && self.variables.keys().all(is_scratch)
    }

    /// Whether the next command behaves as in a new shell.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Variable {
    /// One for a string, none if it is unset.
    pub elements: Vec<String>,
    pub exported: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Function {
    pub script: Arc<Script>,
    pub body: Arc<FunctionBody>,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.body, &other.body)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct State {
    /// The shell is in one of these; never empty.
    pub directories: Vec<String>,
    /// For `cd -`; empty if not known.
    pub previous_directories: Vec<String>,
    /// `$0`, `$1` and so on; empty if not known.
    pub arguments: Vec<String>,
    pub carried: Carried,
}

impl State {
    /// Roughly what a copy costs.
    pub fn size(&self) -> usize {
        let Carried { variables, functions, aliases, directory_stack, .. } = &self.carried;
        let texts = variables.values().flat_map(|variable| &variable.elements).chain(aliases.values());
        let names = variables.keys().chain(functions.keys()).chain(aliases.keys());
        let all = texts.chain(names).chain(&self.arguments).chain(directory_stack.iter().flatten());
        all.map(|text| text.len() + 8).sum()
    }

    /// Widens this state so that it covers `other` too.
    pub fn join(&mut self, other: &Self) {
        join_directories(&mut self.directories, &other.directories);
        if self.previous_directories != other.previous_directories {
            self.previous_directories.clear();
        }
        if self.arguments != other.arguments {
            self.arguments.clear();
        }
        let (mine, theirs) = (&mut self.carried, &other.carried);
        if mine.directory_stack != theirs.directory_stack {
            mine.directory_stack.clear();
        }
        mine.exits_on_error &= theirs.exits_on_error;
        mine.pipes_fail &= theirs.pipes_fail;
        join_maps(&mut mine.functions, &theirs.functions, |_, _| None);
        join_maps(&mut mine.aliases, &theirs.aliases, |_, _| unknown());
        join_maps(&mut mine.variables, &theirs.variables, |one, another| {
            let is_string = |variable: &Variable| {
                variable.elements.len() < 2 && !variable.elements.concat().contains(WORDS)
            };
            let value =
                if is_string(one) && another.is_none_or(is_string) { unknown() } else { WORDS.to_string() };
            Variable { elements: vec![value], exported: true }
        });
    }
}

pub(crate) fn join_directories(directories: &mut Vec<String>, others: &[String]) {
    directories.extend_from_slice(others);
    directories.sort_unstable();
    directories.dedup();
    let is_lost = |directory: &String| is_unbounded(directory) || directory.len() > limits::MATCHED_BYTES;
    if directories.len() > limits::DIRECTORIES || directories.iter().any(is_lost) {
        *directories = vec![unknown()];
    }
}

fn join_maps<V: PartialEq>(
    mine: &mut BTreeMap<String, V>,
    theirs: &BTreeMap<String, V>,
    widen: impl Fn(&V, Option<&V>) -> V,
) {
    for (name, value) in mine.iter_mut().filter(|(name, value)| theirs.get(*name) != Some(value)) {
        *value = widen(value, theirs.get(name));
    }
    for (name, value) in theirs {
        if !mine.contains_key(name) {
            mine.insert(name.clone(), widen(value, None));
        }
    }
}
