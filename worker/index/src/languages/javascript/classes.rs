//! Lowers classes, interfaces and object literals.

use rustc_hash::FxHashSet;

use super::INDEX;
use super::statements::Lowering;
use crate::code::Space::Value;
use crate::code::{CALLED, Expr, Id, NOTHING, ScopeId, ScopeKind, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

impl<'a> Lowering<'_, 'a> {
    /// Also an interface, or a type that is written as one.
    pub fn class(&mut self, node: Node<'a>, name: Option<Node<'a>>) -> Id {
        let class = self.code.new_scope(ScopeKind::Class, name, None);
        self.code.scope(class).is_abstract = !node.kind().contains("class");
        let (value, this) = (self.code.add(Expr::Scope(class)), self.code.add(Expr::This(class)));
        let around = (self.class.replace(class), std::mem::replace(&mut self.this, this));
        self.scoped(|this| {
            node.field(Field::TypeParameters)
                .into_iter()
                .for_each(|parameters| this.type_parameters(parameters, class));
            for part in node.children() {
                match part.kind() {
                    "class_heritage" | "extends_type_clause" => this.heritage(class, part),
                    "decorator" => _ = this.expr(part),
                    _ => {}
                }
            }
            this.members(class, node.field(Field::Body).or(node.field(Field::Value)).unwrap_or(node));
        });
        (self.class, self.this) = around;
        value
    }

    fn heritage(&mut self, class: ScopeId, clause: Node<'a>) {
        for base in clause.children() {
            let value = match base.kind() {
                "extends_clause" | "implements_clause" => {
                    self.heritage(class, base);
                    continue;
                }
                "type_arguments" => continue,
                "type_identifier" | "generic_type" | "nested_type_identifier" => self.type_named(base),
                _ => {
                    let (arguments, value) = (self.type_arguments(clause), self.expr(base));
                    self.code.apply(value, &arguments)
                }
            };
            let inner = |node: &Node<'a>| node.field(Field::Name).or(node.field(Field::Property));
            match std::iter::successors(Some(base), inner)
                .last()
                .filter(|name| name.kind().ends_with("identifier"))
            {
                Some(name) => self.code.inherit(class, name, value),
                None => self.code.scope(class).bases.push(value),
            }
        }
    }

    fn members(&mut self, class: ScopeId, body: Node<'a>) {
        let mut signatures = FxHashSet::default();
        for member in body.children() {
            let name = member.field(Field::Name).or(member.field(Field::Property));
            let text = name.map_or(CALLED, Node::unquoted);
            member
                .children()
                .filter(|child| child.kind() == "decorator")
                .for_each(|decorator| _ = self.expr(decorator));
            let this = if member.has("static") { self.code.add(Expr::TypeOf(self.this)) } else { self.this };
            match member.kind() {
                "method_definition" => self.method(class, member, this),
                "method_signature" | "abstract_method_signature" | "call_signature" => {
                    let method = self.function(member, name, this, None);
                    // Of overloads, the implementation stands for all, or else the first.
                    if signatures.insert(text) {
                        self.code.add_fallback(class, text, Value, method);
                    }
                }
                "index_signature" => {
                    self.code.scope(class).is_open = true;
                    let index = self.function(member, None, this, None);
                    self.code.add_member(class, INDEX, Value, index);
                }
                "field_definition" | "public_field_definition" | "property_signature" => {
                    _ = self.field(class, member, this)
                }
                _ => _ = self.statement(member),
            }
        }
    }

    fn method(&mut self, holder: ScopeId, node: Node<'a>, this: Id) {
        let name = node.field(Field::Name);
        let method = self.function(node, name, this, None);
        if !node.has("set") {
            self.code.add_member(holder, name.map_or("", Node::unquoted), Value, method);
        }
    }

    fn field(&mut self, class: ScopeId, node: Node<'a>, this: Id) -> Option<()> {
        let name = node.field(Field::Name).or(node.field(Field::Property))?;
        let declared = node.field(Field::Type).map(|hint| self.annotation(hint));
        let initial = node.field(Field::Value).map_or(NOTHING, |value| self.named(value, name, this));
        let value = match self.code.expr(initial) {
            Expr::Function(_) => initial,
            _ => self.code.defined(name, declared.unwrap_or(initial)),
        };
        if declared.is_some() {
            self.code.add_member(class, name.unquoted(), Value, value);
        } else {
            self.code.add_fallback(class, name.unquoted(), Value, value);
        }
        Some(())
    }

    /// `into` is for a literal that is assigned to a prototype.
    pub fn object(&mut self, node: Node<'a>, name: Option<Node<'a>>, into: Option<ScopeId>) -> Id {
        let is_data = |item: Node<'a>| {
            let value = item.field(Field::Value).map(Node::kind);
            matches!(
                value,
                Some("string" | "number" | "true" | "false" | "null" | "template_string" | "array")
            )
        };
        if name.is_none() && into.is_none() && node.children().all(is_data) {
            node.children()
                .filter_map(|item| item.field(Field::Value))
                .for_each(|value| _ = self.expr(value));
            return UNKNOWN;
        }
        let scope = into.unwrap_or_else(|| self.code.new_scope(ScopeKind::Namespace, name, None));
        self.code.scope(scope).is_open = true;
        let this = self.code.add(Expr::This(scope));
        for item in node.children() {
            match (item.kind(), item.field(Field::Key).zip(item.field(Field::Value))) {
                ("method_definition", _) => self.method(scope, item, this),
                ("shorthand_property_identifier", _) => {
                    let value = self.code.read(item, Value);
                    self.code.add_fallback(scope, item.text(), Value, value);
                }
                (_, Some((key, value))) => {
                    key.children()
                        .filter(|_| key.kind() == "computed_property_name")
                        .for_each(|key| _ = self.expr(key));
                    let value = self.named(value, key, this);
                    if !is_data(item) {
                        self.code.add_fallback(scope, key.unquoted(), Value, value);
                    }
                }
                _ => {
                    let spread = item.child(0).map_or(UNKNOWN, |spread| self.expr(spread));
                    self.code.scope(scope).globs.insert(0, spread);
                }
            }
        }
        self.code.add(Expr::Scope(scope))
    }

    /// The scope that takes what is assigned to a property of `object`, if this file made that object.
    pub fn holder(&mut self, object: Id) -> Option<ScopeId> {
        match self.code.expr(object) {
            Expr::Scope(scope) | Expr::This(scope) => Some(scope),
            Expr::Defined(_, inner) | Expr::TypeOf(inner) => self.holder(inner),
            Expr::Function(function) => self.code.function(function).instances.or_else(|| {
                let class = self.code.new_scope(ScopeKind::Class, None, None);
                self.code.scope(class).is_open = true;
                Some(*self.code.function(function).instances.insert(class))
            }),
            _ => None,
        }
    }
}
