//! One pass over a syntax tree for its definitions and imports, which keeps track of what encloses what.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::languages::{Field, Rule};
use crate::syntax::{Node, Tree};
use crate::{Definition, DefinitionKind, Import};

/// Definitions nested deeper, or with longer names, are left out. This keeps qualified names small.
const MAX_NESTING: usize = 32;
pub(crate) const MAX_NAME_BYTES: usize = 512;
/// Parameters can hold whole functions, so only their start goes into a signature.
const MAX_SIGNATURE_BYTES: usize = 2_048;

#[derive(Default)]
pub(crate) struct Outline {
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    /// The bytes of each definition.
    extents: Vec<Range<usize>>,
    by_name_node: FxHashMap<u32, u32>,
}

pub(crate) struct Walker<'a> {
    text: &'a str,
    outline: Outline,
    current: Node<'a>,
    /// The open definitions, each with the node that it lasts for.
    scopes: Vec<(u32, Node<'a>)>,
    preambles: Vec<Preamble<'a>>,
}

/// Comments and attributes that lead up to whatever starts at `next_byte`.
#[derive(Clone, Copy)]
struct Preamble<'a> {
    first_line: u32,
    first_attribute: Option<Node<'a>>,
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
    pub is_test: bool,
}

impl<'a> Found<'a> {
    pub fn new(kind: DefinitionKind, name: Node<'a>, node: Node<'a>) -> Self {
        Self { kind, name, node, opening: node, owner: None, is_test: false }
    }
}

impl Outline {
    pub fn of<'a>(tree: &'a Tree<'a>) -> Self {
        let (outline, scopes, preambles) = Default::default();
        let mut walker = Walker { text: tree.text(), outline, current: tree.root(), scopes, preambles };
        let mut next = Some(tree.root());
        while let Some(node) = next {
            next = node.next(node.rule().is_none_or(|rule| walker.visit(node, rule)));
        }
        walker.outline
    }

    /// The definition that this node names.
    pub fn named_by(&self, name: Node<'_>) -> Option<u32> {
        self.by_name_node.get(&name.id()).copied()
    }

    /// The innermost definition around the node.
    pub fn around(&self, node: Node<'_>) -> Option<u32> {
        let last = self.extents.partition_point(|extent| extent.start <= node.start_byte()).checked_sub(1);
        std::iter::successors(last.map(|at| at as u32), |inner| self.definitions[*inner as usize].parent)
            .find(|at| self.extents[*at as usize].contains(&node.start_byte()))
    }
}

impl<'a> Walker<'a> {
    /// Says whether to go on inside the node.
    fn visit(&mut self, node: Node<'a>, rule: Rule) -> bool {
        self.current = node;
        while self.scopes.pop_if(|(_, open)| !open.contains(node)).is_some() {}
        match rule {
            Rule::Define(kind) => _ = self.define_named(kind, node),
            Rule::Visit(visit) => _ = visit(self, node),
            Rule::Comment => self.extend_preamble(node, false),
            Rule::Attribute => self.extend_preamble(node, true),
            Rule::Opaque | Rule::Text(_) => {}
        }
        matches!(rule, Rule::Define(_) | Rule::Visit(_))
    }

    fn extend_preamble(&mut self, node: Node<'a>, is_attribute: bool) {
        let earlier = self.preambles.pop_if(|earlier| earlier.next_byte == node.start_byte());
        let first_attribute =
            earlier.and_then(|earlier| earlier.first_attribute).or(is_attribute.then_some(node));
        let rest = self.text.get(node.start_byte() + node.text().trim_end().len()..).unwrap_or_default();
        let gap = &rest[..rest.len() - rest.trim_start().len()];
        let before = self.text.get(..node.start_byte()).unwrap_or_default().trim_end_matches([' ', '\t']);
        let starts_line = earlier.is_some() || before.is_empty() || before.ends_with('\n');
        if first_attribute.is_some() || (starts_line && gap.matches('\n').count() <= 1) {
            self.preambles.push(Preamble {
                first_line: earlier.map_or_else(|| node.first_line(), |earlier| earlier.first_line),
                first_attribute,
                next_byte: self.text.len() - rest.len() + gap.len(),
            });
        }
    }

    fn preamble(&self, node: Node<'a>) -> Option<Preamble<'a>> {
        let position = self.preambles.binary_search_by_key(&node.start_byte(), |known| known.next_byte);
        position.ok().map(|position| self.preambles[position])
    }

    /// The attributes or decorators that stand before the node.
    pub fn attributes(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let first = self.preamble(node).and_then(|known| known.first_attribute);
        std::iter::successors(first, |attribute| attribute.next(false))
            .take_while(move |before| before.id() < node.id())
            .filter(|before| matches!(before.rule(), Some(Rule::Attribute)))
    }

    pub fn define_named(&mut self, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
        self.define(Found::new(kind, node.field(Field::Name)?, node))
    }

    /// Records a definition that encloses those inside the current node.
    pub fn define(&mut self, found: Found<'a>) -> Option<()> {
        let position = self.declare(found)?;
        self.scopes.push((position, self.current));
        Some(())
    }

    /// Records a definition that encloses none, such as one of several names in a statement.
    pub fn declare(&mut self, found: Found<'a>) -> Option<u32> {
        let name = found.name.unquoted();
        let is_short = |name: &str| name.len() <= MAX_NAME_BYTES;
        let is_discarded =
            name == "_" && !matches!(found.kind, DefinitionKind::Function | DefinitionKind::Method);
        let is_named =
            !name.is_empty() && !is_discarded && is_short(name) && found.owner.is_none_or(is_short);
        if !is_named || self.scopes.len() >= MAX_NESTING {
            return None;
        }
        let preamble = self.preamble(found.opening);
        let start = preamble.and_then(|known| known.first_attribute).unwrap_or(found.opening);
        let (position, name_line) = (self.outline.definitions.len() as u32, found.name.first_line());
        self.outline.definitions.push(Definition {
            name: name.to_owned(),
            kind: found.kind,
            start_line: start.first_line(),
            end_line: found.node.last_line().max(name_line),
            parent: self.scopes.last().map(|(position, _)| *position),
            owner: found.owner.map(str::to_owned),
            name_line,
            comment_line: preamble.map_or_else(|| start.first_line(), |known| known.first_line),
            signature: self.signature(found.node),
            is_test: found.is_test,
        });
        self.outline.extents.push(start.start_byte()..found.node.end_byte());
        self.outline.by_name_node.insert(found.name.id(), position);
        Some(position)
    }

    /// A checksum, which unlike the standard library's hash stays the same between releases.
    fn signature(&self, node: Node<'a>) -> u32 {
        let part = node.field(Field::Parameters).or_else(|| node.field(Field::Trait));
        let bytes = part.map_or("", Node::text).bytes().take(MAX_SIGNATURE_BYTES);
        let mut hash = crc32fast::Hasher::new_with_initial(self.scope().map_or(0, |parent| parent.signature));
        hash.update(&bytes.filter(u8::is_ascii_graphic).collect::<Vec<_>>());
        hash.finalize()
    }

    /// Sets the import's line to that of `node`.
    pub fn import(&mut self, node: Node<'a>, import: Import) -> Option<()> {
        (1..=MAX_NAME_BYTES)
            .contains(&import.module.len())
            .then(|| self.outline.imports.push(Import { line: node.first_line(), ..import }))
    }

    /// The innermost open definition.
    pub fn scope(&self) -> Option<&Definition> {
        self.scopes.last().map(|(position, _)| &self.outline.definitions[*position as usize])
    }

    pub fn scope_kind(&self) -> Option<DefinitionKind> {
        self.scope().map(|definition| definition.kind)
    }
}
