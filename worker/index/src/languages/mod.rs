//! The languages, each a grammar and a table of rules for its kinds of node.

mod go;
mod java;
mod javascript;
mod javascript_imports;
mod python;
mod rust;

use std::num::NonZeroU16;
use std::sync::OnceLock;

use strum::{EnumCount, VariantNames};
use tree_sitter::Node;

use crate::DefinitionKind;
use crate::walker::Walker;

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

    pub(crate) fn grammar(self) -> &'static Grammar {
        static GRAMMARS: [OnceLock<Grammar>; Language::COUNT] = [const { OnceLock::new() }; Language::COUNT];
        GRAMMARS[self as usize].get_or_init(|| match self {
            Self::Python => Grammar::new(tree_sitter_python::LANGUAGE.into(), python::rule),
            Self::JavaScript => Grammar::new(tree_sitter_javascript::LANGUAGE.into(), javascript::rule),
            Self::TypeScript => {
                Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), javascript::rule)
            }
            Self::Tsx => Grammar::new(tree_sitter_typescript::LANGUAGE_TSX.into(), javascript::rule),
            Self::Java => Grammar::new(tree_sitter_java::LANGUAGE.into(), java::rule),
            Self::Go => Grammar::new(tree_sitter_go::LANGUAGE.into(), go::rule),
            Self::Rust => Grammar::new(tree_sitter_rust::LANGUAGE.into(), rust::rule),
        })
    }
}

/// What to do at a kind of node.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// The node defines what its `name` field says.
    Define(DefinitionKind),
    /// The function returns early, with `None`, if the node lacks a part or means nothing where it stands.
    Visit(for<'a> fn(&mut Walker<'a>, Node<'a>) -> Option<()>),
    Comment,
    /// A decorator or attribute, which belongs to the definition after it.
    Attribute,
    /// Nothing inside the node is of interest.
    Opaque,
}

/// The names that grammars give to a node's children.
#[derive(Clone, Copy, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    Alias,
    Argument,
    Arguments,
    Declarator,
    Function,
    Key,
    Kind,
    Left,
    List,
    ModuleName,
    Name,
    Object,
    Parameters,
    Path,
    Property,
    Receiver,
    Right,
    Source,
    Trait,
    Type,
    Value,
}

/// Names are resolved to numbers once, so that the walk only indexes into tables.
pub(crate) struct Grammar {
    pub language: tree_sitter::Language,
    rules: Vec<Option<Rule>>,
    fields: Vec<Option<NonZeroU16>>,
}

impl Grammar {
    fn new(language: tree_sitter::Language, rule: fn(&str) -> Option<Rule>) -> Self {
        let named_kind = |id| language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id));
        let rules = (0..language.node_kind_count() as u16).map(|id| rule(named_kind(id)?)).collect();
        let fields = Field::VARIANTS.iter().map(|name| language.field_id_for_name(name)).collect();
        Self { language, rules, fields }
    }

    pub fn rule(&self, node: Node<'_>) -> Option<Rule> {
        *self.rules.get(usize::from(node.kind_id()))?
    }

    pub fn field_id(&self, field: Field) -> Option<NonZeroU16> {
        self.fields[field as usize]
    }
}
