//! Lowers Rust's paths and types.

use super::items::Lowering;
use crate::EdgeKind;
use crate::code::Space::{self, Method, Type, Value};
use crate::code::{Expr, Id, NOTHING, ScopeId, ScopeKind, TUPLE, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

/// A trait that brings no method worth looking for.
pub(super) fn is_marker(name: &str) -> bool {
    matches!(name, "Send" | "Sync" | "Sized" | "Unpin" | "Copy")
}

/// `Cart`, of `shop::Cart<T>`.
pub(super) fn simple_name(node: Node<'_>) -> Option<Node<'_>> {
    let named = node.field(Field::Type).or(node.field(Field::Function)).unwrap_or(node);
    Some(named.field(Field::Name).unwrap_or(named)).filter(|name| name.kind().ends_with("identifier"))
}

impl<'a> Lowering<'_, 'a> {
    /// One name of a path, after what `outer` is.
    pub fn segment(&mut self, outer: Option<Id>, name: Node<'a>, space: Space) -> Id {
        let innermost = self.modules.len() - 1;
        let module = |this: &mut Self, depth: usize| this.code.add(Expr::Scope(this.modules[depth].0));
        match (outer, name.text()) {
            (None, "crate") => self.code.module("crate"),
            (None, "self") if space == Type => module(self, innermost),
            (None, "self" | "Self") => {
                self.holder.map_or(UNKNOWN, |holder| self.code.add(Expr::This(holder)))
            }
            (_, "super") => {
                let from = outer.unwrap_or_else(|| module(self, innermost));
                match (0..=innermost).find(|depth| module(self, *depth) == from) {
                    Some(0) => self.code.module("super"),
                    Some(depth) => module(self, depth - 1),
                    None => match self.code.expr(from) {
                        Expr::Module(levels) => self.code.module(format!("super {}", self.code.text(levels))),
                        _ => UNKNOWN,
                    },
                }
            }
            (None, text) => self.code.value_of(text, space),
            (Some(outer), "self") => outer,
            (Some(outer), text) => self.inside(outer, text, space),
        }
    }

    fn inside(&mut self, outer: Id, name: &'a str, space: Space) -> Id {
        // Of the associated types of that name, `Self::Item` means the one of this very block.
        if let Expr::This(block) = self.code.expr(outer)
            && space == Type
            && self.code.scope(block).kind != ScopeKind::Class
        {
            let block = self.code.add(Expr::Scope(block));
            let either = Expr::Or(self.code.member(block, name, Type), self.code.member(outer, name, Type));
            return self.code.add(either);
        }
        if space != Value {
            return self.code.member(outer, name, space);
        }
        let outer = self.code.add(Expr::TypeOf(outer));
        let either = Expr::Or(self.code.member(outer, name, Method), self.code.member(outer, name, Value));
        self.code.add(either)
    }

    pub fn path(&mut self, node: Node<'a>, space: Space) -> Id {
        match node.kind() {
            "generic_type" | "generic_type_with_turbofish" | "generic_function" => {
                let is_type = |argument: &Node<'a>| argument.kind() != "lifetime";
                let arguments: Vec<Id> = node
                    .items(Field::TypeArguments)
                    .filter(is_type)
                    .map(|it| self.value_of_type(it))
                    .collect();
                let generic = node.child(0).map_or(UNKNOWN, |generic| self.path(generic, space));
                self.code.apply(generic, &arguments)
            }
            "scoped_identifier" | "scoped_type_identifier" => {
                let (outer, Some(name)) = (node.field(Field::Path), node.field(Field::Name)) else {
                    return UNKNOWN;
                };
                let Some(outer) = outer.map(|outer| self.path(outer, Type)) else {
                    return self.code.module(name.text());
                };
                let inner = self.segment(Some(outer), name, space);
                self.code.site(EdgeKind::Reference, name, inner)
            }
            "bracketed_type" | "qualified_type" => {
                node.child(0).map_or(UNKNOWN, |inner| self.path(inner, Type))
            }
            "identifier" | "type_identifier" if node.text() != "Self" => self.code.read(node, space),
            "identifier" | "type_identifier" | "self" | "super" | "crate" => self.segment(None, node, space),
            "field_expression" => self.expr(node),
            _ => self.value_of_type(node),
        }
    }

    /// What an `impl` block is for. Here a `Box<T>` is not its `T`.
    pub fn extended(&mut self, node: Node<'a>) -> Id {
        if node.kind() == "generic_type" { self.path(node, Type) } else { self.value_of_type(node) }
    }

    pub fn value_of_type(&mut self, node: Node<'a>) -> Id {
        let of =
            |this: &mut Self, field| node.field(field).map_or(UNKNOWN, |inner| this.value_of_type(inner));
        match node.kind() {
            "reference_type" | "pointer_type" | "type_binding" | "higher_ranked_trait_bound" => {
                of(self, Field::Type)
            }
            "abstract_type" | "dynamic_type" => of(self, Field::Trait),
            "primitive_type" => self.code.builtin(node.text(), &[]),
            "array_type" => {
                let element = of(self, Field::Element);
                self.code.builtin("Vec", &[element])
            }
            "tuple_type" => {
                let parts: Vec<Id> = node.children().map(|part| self.value_of_type(part)).collect();
                self.code.builtin(TUPLE, &parts)
            }
            "bounded_type" | "trait_bounds" => {
                let counts =
                    |bound: &Node<'a>| !is_marker(bound.text()) && !bound.text().starts_with(['\'', '?']);
                let bounds: Vec<Id> =
                    node.children().filter(counts).map(|bound| self.value_of_type(bound)).collect();
                self.code.any_of(&bounds)
            }
            "function_type" => {
                let function = self.code.new_function(None);
                self.scoped(|this| this.function(function, node));
                self.code.add(Expr::Function(function))
            }
            "unit_type" | "never_type" => NOTHING,
            "type_identifier" | "scoped_type_identifier" | "generic_type" if node.text() != "_" => {
                let named = self.path(node, Type);
                self.code.add(Expr::Instance(named))
            }
            _ => UNKNOWN,
        }
    }

    /// An `impl` block's parameters are numbered by where they stand in the type that it is for.
    pub fn type_parameters(&mut self, item: Node<'a>, owner: ScopeId, extended: Option<Node<'a>>) {
        let parameters: Vec<_> =
            item.items(Field::TypeParameters).filter(|it| it.kind() != "lifetime_parameter").collect();
        let name_of = |parameter: &Node<'a>| parameter.field_text(Field::Name).unwrap_or_default();
        parameters.iter().for_each(|parameter| self.code.declare(name_of(parameter), Type, UNKNOWN));
        for (position, parameter) in parameters.iter().enumerate() {
            let name = name_of(parameter);
            let predicates = item.token("where_clause").into_iter().flat_map(Node::children);
            let predicates = predicates.filter(|predicate| predicate.field_text(Field::Left) == Some(name));
            let bounds = predicates.chain([*parameter]).filter_map(|holder| holder.field(Field::Bounds));
            let bounds: Vec<Id> = bounds.map(|bounds| self.value_of_type(bounds)).collect();
            let position = extended.map_or(Some(position), |extended| {
                extended
                    .items(Field::TypeArguments)
                    .filter(|it| it.kind() != "lifetime")
                    .position(|it| it.text() == name)
            });
            let bound = self.code.any_of(&bounds);
            let generic = self.code.generic(owner, position.unwrap_or(usize::from(u8::MAX)), bound);
            self.code.declare(name, Type, generic);
        }
    }
}
