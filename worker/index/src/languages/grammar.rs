//! A tree-sitter grammar with its names resolved to numbers, so that a walk only indexes into tables.

use std::num::NonZeroU16;

use crate::DefinitionKind;
use crate::syntax::Node;
use crate::walker::Walker;

/// What the outline's walk does at a kind of node.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// The node defines what its `name` field says.
    Define(DefinitionKind),
    /// The function returns early, with `None`, if the node lacks a part or means nothing where it stands.
    Visit(for<'a> fn(&mut Walker<'a>, Node<'a>) -> Option<()>),
    Comment,
    /// A decorator or attribute, which belongs to the definition after it.
    Attribute,
    /// Unparsed tokens, such as a macro's arguments.
    Opaque,
    /// A string. The function says from its text whether it may have code inside.
    Text(fn(&str) -> bool),
}

/// The names that grammars give to a node's children.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    Alias,
    Alternative,
    Argument,
    Arguments,
    Array,
    Attribute,
    Body,
    Bounds,
    Condition,
    Consequence,
    Constraint,
    Constructor,
    Declaration,
    Declarator,
    Definition,
    Dimensions,
    Element,
    #[strum(serialize = "field")]
    Member,
    Function,
    Index,
    Initializer,
    Key,
    Kind,
    Left,
    List,
    Macro,
    Module,
    ModuleName,
    Name,
    Object,
    Operand,
    Operator,
    Package,
    Parameter,
    Parameters,
    Path,
    Pattern,
    Property,
    Receiver,
    Result,
    ReturnType,
    Right,
    Source,
    Subscript,
    Superclasses,
    Trait,
    Type,
    TypeArguments,
    TypeParameters,
    Value,
}

pub(crate) struct Kind {
    /// A keyword or operator that is spelled like a kind of node, as `class` is, has a space in front.
    pub name: Box<str>,
    pub rule: Option<Rule>,
    /// Not a keyword, an operator or a comment.
    pub is_child: bool,
    pub is_punctuation: bool,
}

pub(crate) struct Grammar {
    pub language: tree_sitter::Language,
    /// The last is that of a syntax error.
    kinds: Vec<Kind>,
    fields: Vec<Option<Field>>,
}

impl Grammar {
    pub(super) fn new(language: impl Into<tree_sitter::Language>, rule: fn(&str) -> Option<Rule>) -> Self {
        let language: tree_sitter::Language = language.into();
        let kind = |id| {
            let (name, is_named) =
                (language.node_kind_for_id(id).unwrap_or_default(), language.node_kind_is_named(id));
            let rule = rule(name).filter(|_| is_named);
            let is_ambiguous = !is_named && language.id_for_node_kind(name, true) != 0;
            Kind {
                name: if is_ambiguous { format!(" {name}").into() } else { name.into() },
                rule,
                is_child: is_named && !matches!(rule, Some(Rule::Comment)) && name != "line_continuation",
                is_punctuation: !is_named
                    && matches!(name, "(" | ")" | "[" | "]" | "{" | "}" | "," | "." | ":" | ";"),
            }
        };
        let kinds = (0..language.node_kind_count() as u16).chain([u16::MAX]).map(kind).collect();
        let field = |id| language.field_name_for_id(id)?.parse().ok();
        let fields = (0..=language.field_count() as u16).map(field).collect();
        Self { language, kinds, fields }
    }

    pub fn kind(&self, id: u16) -> &Kind {
        &self.kinds[usize::from(id).min(self.kinds.len() - 1)]
    }

    pub fn field(&self, id: NonZeroU16) -> Option<Field> {
        self.fields[usize::from(id.get())]
    }
}
