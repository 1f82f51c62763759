//! One pass over a syntax tree, which applies a language's rules and keeps track of what encloses what.

use tree_sitter::{Node, Tree};

use crate::languages::{Field, Grammar, Rule};
use crate::{Definition, DefinitionKind, FileFacts, Import, Language};

/// Definitions nested deeper, or with longer names, are left out. This keeps qualified names small.
const MAX_NESTING: usize = 32;
pub(crate) const MAX_NAME_BYTES: usize = 512;
/// Parameters can hold whole functions, so only their start goes into a signature.
const MAX_SIGNATURE_BYTES: usize = 2_048;

pub(crate) struct Walker<'a> {
    grammar: &'a Grammar,
    text: &'a str,
    facts: FileFacts,
    /// Of the current node, the root first. Asking a node for its parent would search from the root.
    ancestors: Vec<Node<'a>>,
    /// The open definitions, each with the number of its node's ancestors.
    scopes: Vec<(u32, usize)>,
    preambles: Vec<Preamble>,
}

/// Comments and attributes that lead up to whatever starts at `next_byte`.
#[derive(Clone, Copy)]
struct Preamble {
    first_line: u32,
    attribute_line: Option<u32>,
    next_byte: usize,
}

/// A definition as a language's rule sees it.
pub(crate) struct Found<'a> {
    pub kind: DefinitionKind,
    pub name: Node<'a>,
    /// It ends with this node, and encloses the definitions inside it.
    pub node: Node<'a>,
    /// It starts with this node, such as the `export` statement around `node`.
    pub opening: Node<'a>,
    pub owner: Option<&'a str>,
}

impl<'a> Found<'a> {
    pub fn new(kind: DefinitionKind, name: Node<'a>, node: Node<'a>) -> Self {
        Self { kind, name, node, opening: node, owner: None }
    }
}

pub(crate) fn facts(language: Language, tree: &Tree, text: &str) -> FileFacts {
    let mut facts = FileFacts { has_syntax_errors: tree.root_node().has_error(), ..FileFacts::default() };
    facts.note_blank_lines(text);
    let (ancestors, scopes, preambles) = Default::default();
    let mut walker = Walker { grammar: language.grammar(), text, facts, ancestors, scopes, preambles };
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        if walker.visit(node) && cursor.goto_first_child() {
            walker.ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return walker.facts;
            }
            walker.ancestors.pop();
        }
        while walker.scopes.pop_if(|(_, depth)| *depth >= walker.ancestors.len()).is_some() {}
    }
}

impl<'a> Walker<'a> {
    /// Says whether to go on inside the node.
    fn visit(&mut self, node: Node<'a>) -> bool {
        let Some(rule) = self.grammar.rule(node) else { return true };
        match rule {
            Rule::Define(kind) => drop(self.define_named(kind, node)),
            Rule::Visit(visit) => drop(visit(self, node)),
            Rule::Comment => self.extend_preamble(node, false),
            Rule::Attribute => self.extend_preamble(node, true),
            Rule::Opaque => {}
        }
        matches!(rule, Rule::Define(_) | Rule::Visit(_))
    }

    fn extend_preamble(&mut self, node: Node<'a>, is_attribute: bool) {
        let line = first_line(node);
        let earlier = self.preambles.pop_if(|earlier| earlier.next_byte == node.start_byte());
        let attribute_line =
            earlier.and_then(|earlier| earlier.attribute_line).or(is_attribute.then_some(line));
        let rest = self.text.get(node.start_byte() + self.text(node).trim_end().len()..).unwrap_or_default();
        let gap = &rest[..rest.len() - rest.trim_start().len()];
        let before = self.text.get(..node.start_byte()).unwrap_or_default().trim_end_matches([' ', '\t']);
        let starts_line = earlier.is_some() || before.is_empty() || before.ends_with('\n');
        if attribute_line.is_some() || (starts_line && gap.matches('\n').count() <= 1) {
            self.preambles.push(Preamble {
                first_line: earlier.map_or(line, |earlier| earlier.first_line),
                attribute_line,
                next_byte: self.text.len() - rest.len() + gap.len(),
            });
        }
    }

    pub fn define_named(&mut self, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
        self.define(Found::new(kind, self.field(node, Field::Name)?, node))
    }

    /// Records a definition that encloses those inside the current node.
    pub fn define(&mut self, found: Found<'a>) -> Option<()> {
        let position = self.declare(found)?;
        self.scopes.push((position, self.ancestors.len()));
        Some(())
    }

    /// Records a definition that encloses none, such as one of several names in a statement.
    pub fn declare(&mut self, found: Found<'a>) -> Option<u32> {
        let name = self.unquoted(found.name);
        let is_short = |name: &str| name.len() <= MAX_NAME_BYTES;
        let is_discarded =
            name == "_" && !matches!(found.kind, DefinitionKind::Function | DefinitionKind::Method);
        let is_named =
            !name.is_empty() && !is_discarded && is_short(name) && found.owner.is_none_or(is_short);
        if !is_named || self.scopes.len() >= MAX_NESTING {
            return None;
        }
        let preamble =
            self.preambles.binary_search_by_key(&found.opening.start_byte(), |known| known.next_byte);
        let preamble = preamble.ok().map(|position| self.preambles[position]);
        let start_line = preamble.and_then(|known| known.attribute_line).unwrap_or(first_line(found.opening));
        let name_line = first_line(found.name);
        self.facts.definitions.push(Definition {
            name: name.to_owned(),
            kind: found.kind,
            start_line,
            end_line: last_line(found.node).max(name_line),
            parent: self.scopes.last().map(|(position, _)| *position),
            owner: found.owner.map(str::to_owned),
            name_line,
            comment_line: preamble.map_or(start_line, |known| known.first_line),
            signature: self.signature(found.node),
            is_test: name.starts_with("test"),
        });
        Some(self.facts.definitions.len() as u32 - 1)
    }

    /// FNV-1a, which unlike the standard library's hash stays the same between releases.
    fn signature(&self, node: Node<'a>) -> u32 {
        let part = self.field(node, Field::Parameters).or_else(|| self.field(node, Field::Trait));
        let bytes = part.map_or("", |part| self.text(part)).bytes().take(MAX_SIGNATURE_BYTES);
        let seed = self.scope().map_or(0, |parent| parent.signature);
        bytes
            .filter(u8::is_ascii_graphic)
            .fold(seed, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    /// Sets the import's line to that of `node`.
    pub fn import(&mut self, node: Node<'a>, import: Import) -> Option<()> {
        (1..=MAX_NAME_BYTES)
            .contains(&import.module.len())
            .then(|| self.facts.imports.push(Import { line: first_line(node), ..import }))
    }

    /// The innermost open definition.
    pub fn scope(&self) -> Option<&Definition> {
        self.scopes.last().map(|(position, _)| &self.facts.definitions[*position as usize])
    }

    pub fn scope_kind(&self) -> Option<DefinitionKind> {
        self.scope().map(|definition| definition.kind)
    }

    /// The current node's parent, that one's parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Node<'a>> {
        self.ancestors.iter().rev().copied()
    }

    pub fn parent(&self) -> Option<Node<'a>> {
        self.ancestors.last().copied()
    }

    pub fn text(&self, node: Node<'a>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn unquoted(&self, node: Node<'a>) -> &'a str {
        self.text(node).trim_matches(['"', '\'', '`'])
    }

    pub fn field(&self, node: Node<'a>, field: Field) -> Option<Node<'a>> {
        node.child_by_field_id(self.grammar.field_id(field)?.get())
    }

    pub fn field_text(&self, node: Node<'a>, field: Field) -> Option<&'a str> {
        self.field(node, field).map(|child| self.unquoted(child))
    }

    pub fn fields(&self, node: Node<'a>, field: Field) -> Vec<Node<'a>> {
        let Some(id) = self.grammar.field_id(field) else { return Vec::new() };
        node.children_by_field_id(id, &mut node.walk()).filter(Node::is_named).collect()
    }
}

/// The named children, without comments.
pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn first_line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

fn last_line(node: Node<'_>) -> u32 {
    let end = node.end_position();
    end.row as u32 + u32::from(end.column > 0)
}
