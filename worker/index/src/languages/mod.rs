//! The languages. Each has a grammar with rules for its outline, a lowering of its code, and a dialect.

mod dialect;
mod go;
mod grammar;
mod java;
mod javascript;
mod python;
mod rust;

use std::borrow::Cow;
use std::sync::OnceLock;

pub(crate) use dialect::{Dialect, Shape};
pub(crate) use grammar::{Field, Grammar, Rule};
pub(crate) use rust::ModuleTree;
use strum::EnumCount;

use crate::code::Builder;
use crate::syntax::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumCount, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Python,
    /// With JSX.
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Go,
    Rust,
}

impl Language {
    pub fn of_path(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" | "pyi" | "pyw" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            "java" => Some(Self::Java),
            "go" => Some(Self::Go),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The same for languages that import each other's files.
    pub(crate) fn family(self) -> Self {
        if matches!(self, Self::TypeScript | Self::Tsx) { Self::JavaScript } else { self }
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        static GRAMMARS: [OnceLock<Grammar>; Language::COUNT] = [const { OnceLock::new() }; Language::COUNT];
        GRAMMARS[self as usize].get_or_init(|| match self {
            Self::Python => Grammar::new(tree_sitter_python::LANGUAGE, python::rule),
            Self::JavaScript => Grammar::new(tree_sitter_javascript::LANGUAGE, javascript::rule),
            Self::TypeScript => Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, javascript::rule),
            Self::Tsx => Grammar::new(tree_sitter_typescript::LANGUAGE_TSX, javascript::rule),
            Self::Java => Grammar::new(tree_sitter_java::LANGUAGE, java::rule),
            Self::Go => Grammar::new(tree_sitter_go::LANGUAGE, go::rule),
            Self::Rust => Grammar::new(tree_sitter_rust::LANGUAGE, rust::rule),
        })
    }

    /// What its grammar is given to read. Names are still taken from the text itself.
    pub(crate) fn respelled(self, text: &str) -> Cow<'_, str> {
        if self == Self::Rust { rust::respelled(text) } else { Cow::Borrowed(text) }
    }

    pub(crate) fn lower<'a>(self, code: &mut Builder<'a>, root: Node<'a>) {
        match self {
            Self::Python => python::lower(code, root),
            Self::JavaScript => javascript::lower(code, root, false),
            Self::TypeScript | Self::Tsx => javascript::lower(code, root, true),
            Self::Java => java::lower(code, root),
            Self::Go => go::lower(code, root),
            Self::Rust => rust::lower(code, root),
        }
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Python => &python::Python,
            Self::JavaScript | Self::TypeScript | Self::Tsx => &javascript::JavaScript,
            Self::Java => &java::Java,
            Self::Go => &go::Go,
            Self::Rust => &rust::Rust,
        }
    }
}
