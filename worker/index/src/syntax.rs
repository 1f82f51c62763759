//! A syntax tree as one flat list. Each step in tree-sitter's own tree is dear, so it is walked just once.

use crate::SkipReason;
use crate::languages::{Field, Grammar, Rule};

/// A file that is nested deeper is skipped, which bounds every recursion over a tree.
pub(crate) const MAX_DEPTH: usize = 4_000;

pub(crate) struct Tree<'a> {
    grammar: &'static Grammar,
    text: &'a str,
    /// Each node is followed by those inside it. Brackets, commas and the like are left out.
    entries: Vec<Entry>,
    line_starts: Vec<u32>,
    pub depth: usize,
}

struct Entry {
    kind: u16,
    field: Option<Field>,
    start: u32,
    end: u32,
    parent: u32,
    /// The position of the first node that is not inside this one.
    after: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree<'a>,
    at: u32,
}

impl<'a> Tree<'a> {
    pub fn new(
        grammar: &'static Grammar,
        parsed: &tree_sitter::Tree,
        text: &'a str,
    ) -> Result<Self, SkipReason> {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes());
        let line_starts = std::iter::once(0).chain(line_ends.map(|end| end as u32 + 1)).collect();
        let entries = Vec::with_capacity(parsed.root_node().descendant_count());
        let mut tree = Self { grammar, text, entries, line_starts, depth: 0 };
        let mut cursor = parsed.walk();
        let mut open: Vec<u32> = Vec::new();
        loop {
            let (node, at) = (cursor.node(), tree.entries.len() as u32);
            let (kind, parent) = (node.kind_id(), open.last().copied().unwrap_or(0));
            let is_token =
                || matches!(grammar.kind(tree.entries[parent as usize].kind).rule, Some(Rule::Opaque));
            if at == 0 || !grammar.kind(kind).is_punctuation || is_token() {
                let field = cursor.field_id().and_then(|id| grammar.field(id));
                let (start, end) = (node.start_byte() as u32, node.end_byte() as u32);
                tree.entries.push(Entry { kind, field, start, end, parent, after: at + 1 });
                let may_hold_code = match grammar.kind(kind).rule {
                    Some(Rule::Text(has_code)) => {
                        text.get(start as usize..end as usize).is_some_and(has_code)
                    }
                    rule => !matches!(rule, Some(Rule::Comment)),
                };
                if may_hold_code && cursor.goto_first_child() {
                    open.push(at);
                    tree.depth = tree.depth.max(open.len());
                    if tree.depth > MAX_DEPTH {
                        return Err(SkipReason::TooComplex);
                    }
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(closed) = open.pop() else { return Ok(tree) };
                tree.entries[closed as usize].after = tree.entries.len() as u32;
                cursor.goto_parent();
            }
        }
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { tree: self, at: 0 }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    fn line_at(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.at as usize]
    }

    pub fn id(self) -> u32 {
        self.at
    }

    pub fn kind(self) -> &'static str {
        &self.tree.grammar.kind(self.entry().kind).name
    }

    pub fn rule(self) -> Option<Rule> {
        self.tree.grammar.kind(self.entry().kind).rule
    }

    pub fn text(self) -> &'a str {
        self.tree.text.get(self.start_byte()..self.end_byte()).unwrap_or_default()
    }

    pub fn unquoted(self) -> &'a str {
        self.text().trim_matches(['"', '\'', '`'])
    }

    pub fn start_byte(self) -> usize {
        self.entry().start as usize
    }

    pub fn end_byte(self) -> usize {
        self.entry().end as usize
    }

    pub fn first_line(self) -> u32 {
        self.tree.line_at(self.entry().start)
    }

    pub fn last_line(self) -> u32 {
        self.tree.line_at(self.entry().end.saturating_sub(1))
    }

    pub fn parent(self) -> Option<Self> {
        (self.at > 0).then(|| Self { at: self.entry().parent, ..self })
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn contains(self, other: Self) -> bool {
        (self.at..self.entry().after).contains(&other.at)
    }

    /// The next node in the order of the source, which may be one inside this.
    pub fn next(self, inside_too: bool) -> Option<Self> {
        let at = if inside_too { self.at + 1 } else { self.entry().after };
        ((at as usize) < self.tree.entries.len()).then_some(Self { at, ..self })
    }

    /// The child of its parent that stands before it.
    pub fn before(self) -> Option<Self> {
        let earlier = |node: &Self| {
            let previous = Self { at: node.at.checked_sub(1)?, ..self };
            std::iter::once(previous)
                .chain(previous.ancestors())
                .find(|outer| outer.parent() == self.parent())
        };
        std::iter::successors(earlier(&self), earlier).find(|sibling| sibling.is_child())
    }

    /// The comment right before it.
    pub fn comment(self) -> Option<Self> {
        let opened = self.ancestors().take_while(|outer| outer.start_byte() == self.start_byte()).last();
        let previous = Self { at: opened.unwrap_or(self).at.checked_sub(1)?, ..self };
        matches!(previous.rule(), Some(Rule::Comment)).then_some(previous)
    }

    fn is_child(self) -> bool {
        self.tree.grammar.kind(self.entry().kind).is_child
    }

    /// The children with keywords and operators.
    pub fn tokens(self) -> impl Iterator<Item = Self> {
        let first = self.next(true).filter(|child| self.contains(*child));
        std::iter::successors(first, move |child| child.next(false).filter(|next| self.contains(*next)))
    }

    /// Without keywords, operators and comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.tokens().filter(|child| child.is_child())
    }

    pub fn child(self, position: usize) -> Option<Self> {
        self.children().nth(position)
    }

    pub fn token(self, kind: &str) -> Option<Self> {
        self.tokens().find(|child| child.kind() == kind)
    }

    pub fn has(self, kind: &str) -> bool {
        self.token(kind).is_some()
    }

    pub fn field(self, field: Field) -> Option<Self> {
        self.tokens().find(|child| child.is_field(field))
    }

    pub fn fields(self, field: Field) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.is_field(field))
    }

    pub fn is_field(self, field: Field) -> bool {
        self.entry().field == Some(field)
    }

    /// Without the quotes that it may have.
    pub fn field_text(self, field: Field) -> Option<&'a str> {
        self.field(field).map(Self::unquoted)
    }

    /// The children of the field, if there is one.
    pub fn items(self, field: Field) -> impl Iterator<Item = Self> {
        self.field(field).into_iter().flat_map(Self::children)
    }
}
