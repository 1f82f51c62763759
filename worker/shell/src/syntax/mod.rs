//! From text to a tree, in bounded time and depth.
//!
//! The grammar is brush-parser's. Its tokenizer and word parser are not used: they recurse without a bound and
//! cost many times what the rest of an analysis does. Our lexer folds each simple command into one token, `#N`,
//! so the grammar sees only the skeleton (`if #0 ; then #1 | #2 ; fi`), whose depth the lexer has checked.

mod document;
mod lexer;
mod word;

use std::sync::Arc;

use brush_parser::ast;

use crate::GapReason;
pub(crate) use word::is_name;

#[derive(Debug)]
pub(crate) struct Script {
    pub program: ast::Program,
    commands: Vec<Simple>,
}

impl Script {
    /// `depth` is how deeply the caller is nested already.
    pub fn parse(text: &str, depth: usize) -> Result<Arc<Self>, GapReason> {
        if text.len() > crate::limits::COMMAND_BYTES {
            return Err(GapReason::Limit);
        }
        lexer::Lexer::new(text, depth).script(false)
    }

    /// What a token of the skeleton stands for.
    pub fn folded(&self, token: &str) -> &Simple {
        static NOTHING: Simple = Simple { words: Vec::new(), redirects: Vec::new() };
        let index = token.strip_prefix('#').and_then(|digits| digits.parse::<usize>().ok());
        index.and_then(|index| self.commands.get(index)).unwrap_or(&NOTHING)
    }

    /// Roughly what a copy of the skeleton costs.
    pub fn size(&self) -> usize {
        self.commands.len() * crate::limits::STEP
    }

    /// The script's only command, if it has just one.
    pub fn only_command(&self) -> Option<&Simple> {
        self.commands.first().filter(|_| self.commands.len() == 1)
    }
}

/// A run of words and redirections: a simple command, the head of a `for` or `case`, a pattern, or the
/// redirections of a compound command.
#[derive(Debug, Default)]
pub(crate) struct Simple {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub(crate) type Word = Vec<Part>;

/// The text of a word that has no quotes or expansions.
pub(crate) fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Part {
    Bare(String),
    Quoted(String),
    Expansion { what: Arc<Expansion>, quoted: bool },
}

#[derive(Debug)]
pub(crate) enum Expansion {
    Parameter(Parameter),
    Command(Arc<Script>),
    /// `<(…)` and `>(…)`.
    Process(Arc<Script>),
    Arithmetic(Word),
    /// The right side of `name=(…)`.
    Array(Vec<Word>),
}

/// `${name[index]OPERATOR operand}`. `${#name}` and `${!name}` have the operators `length` and `indirect`.
/// The operator `other` stands for a form whose value is not worked out.
#[derive(Debug, Default)]
pub(crate) struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    pub operator: &'static str,
    pub operand: Word,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub descriptor: u32,
    pub kind: RedirectKind,
    pub word: Word,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RedirectKind {
    Read,
    Write,
    /// `&>`: standard output and standard error.
    WriteBoth,
    ReadWrite,
    /// `>&` and `<&`.
    Duplicate,
    /// A here-document or here-string, whose text is the word.
    Text,
}
