//! Lowers TypeScript's types, each to some value of that type.

use super::statements::Lowering;
use crate::EdgeKind;
use crate::code::Space::{Type, Value};
use crate::code::{Expr, Id, NOTHING, ScopeId, ScopeKind, TUPLE, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

impl<'a> Lowering<'_, 'a> {
    pub fn annotation(&mut self, node: Node<'a>) -> Id {
        self.hinted(node).unwrap_or(UNKNOWN)
    }

    fn annotations(&mut self, node: Node<'a>) -> Vec<Id> {
        node.children().map(|child| self.annotation(child)).collect()
    }

    fn hinted(&mut self, node: Node<'a>) -> Option<Id> {
        let expr = match node.kind() {
            "type_annotation" | "parenthesized_type" | "readonly_type" | "optional_type" | "constraint" => {
                return self.hinted(node.child(0)?);
            }
            "required_parameter" | "optional_parameter" => return self.hinted(node.field(Field::Type)?),
            "predefined_type" | "literal_type" => {
                return match node.text() {
                    "any" | "unknown" | "object" => None,
                    "void" | "undefined" | "null" | "never" => Some(NOTHING),
                    text => {
                        Some(self.code.builtin(
                            if text.starts_with(['s', '"', '\'']) { "string" } else { "number" },
                            &[],
                        ))
                    }
                };
            }
            "type_identifier" | "nested_type_identifier" | "generic_type" => {
                match node.field_text(Field::Name) {
                    Some("ReturnType") => Expr::Call(*self.type_arguments(node).first()?, NOTHING),
                    Some("InstanceType") => Expr::Instance(*self.type_arguments(node).first()?),
                    Some("Awaited") => Expr::Awaited(*self.type_arguments(node).first()?),
                    _ => Expr::Instance(self.type_named(node)),
                }
            }
            "union_type" => {
                let options = self.annotations(node);
                return Some(self.code.any_of(&options));
            }
            "intersection_type" => {
                let all = self.code.new_scope(ScopeKind::Class, None, None);
                self.code.scope(all).bases = self.annotations(node);
                Expr::Instance(self.code.add(Expr::Scope(all)))
            }
            "array_type" | "tuple_type" => {
                let parts = self.annotations(node);
                return Some(
                    self.code.builtin(if node.kind() == "array_type" { "Array" } else { TUPLE }, &parts),
                );
            }
            "object_type" => Expr::Instance(self.class(node, None)),
            "function_type" => return Some(self.function(node, None, UNKNOWN, None)),
            "this_type" => return Some(self.this),
            "type_query" => return Some(self.expr(node.child(0)?)),
            "lookup_type" => {
                let (whole, key) = (*self.annotations(node).first()?, node.child(1)?);
                return (key.kind() == "literal_type")
                    .then(|| self.code.member(whole, key.unquoted(), Value));
            }
            _ => {
                self.annotations(node);
                return None;
            }
        };
        Some(self.code.add(expr))
    }

    /// The type itself, with its arguments.
    pub fn type_named(&mut self, node: Node<'a>) -> Id {
        let name = node.field(Field::Name).or(node.field(Field::Property));
        match (node.kind(), name, node.child(0)) {
            ("generic_type", Some(name), _) => {
                let (arguments, generic) = (self.type_arguments(node), self.type_named(name));
                self.code.apply(generic, &arguments)
            }
            (_, Some(name), Some(outer)) => {
                let outer = self.type_named(outer);
                let inner = self.code.member(outer, name.text(), Type);
                self.code.site(EdgeKind::Reference, name, inner)
            }
            _ => self.code.read(node, Type),
        }
    }

    pub fn type_arguments(&mut self, node: Node<'a>) -> Vec<Id> {
        node.field(Field::TypeArguments).map(|arguments| self.annotations(arguments)).unwrap_or_default()
    }

    pub fn type_parameters(&mut self, parameters: Node<'a>, owner: ScopeId) {
        for (position, parameter) in parameters.children().enumerate() {
            let name = parameter.field_text(Field::Name).unwrap_or_default();
            self.code.declare_fixed(name, Type, UNKNOWN);
            let bound = parameter.field(Field::Constraint).map_or(NOTHING, |bound| self.annotation(bound));
            let generic = self.code.generic(owner, position, bound);
            self.code.declare_fixed(name, Type, generic);
        }
    }

    pub fn type_declaration(&mut self, node: Node<'a>) -> Option<()> {
        let (name, aliased) = (node.field(Field::Name)?, node.field(Field::Value));
        let Some(aliased) = aliased.filter(|aliased| aliased.kind() != "object_type") else {
            let interface = self.class(node, Some(name));
            self.define(name, None, Some(interface));
            return Some(());
        };
        let value = self.scoped(|this| {
            let owner = node.field(Field::TypeParameters).map(|parameters| {
                let owner = this.code.new_scope(ScopeKind::Namespace, None, None);
                this.type_parameters(parameters, owner);
                owner
            });
            let value = this.annotation(aliased);
            if let Expr::Function(function) = this.code.expr(value) {
                this.code.function(function).generics = owner;
            }
            value
        });
        let value = self.code.defined(name, value);
        self.define(name, None, Some(value));
        Some(())
    }
}
