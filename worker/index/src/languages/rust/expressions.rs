//! Lowers Rust's statements and expressions. A variable keeps the type that it is declared with.

use super::INDEX;
use super::items::{Lowering, is_item};
use super::types::simple_name;
use crate::EdgeKind;
use crate::code::Space::{Method, Type, Value};
use crate::code::{Expr, FrameKind, Id, NOTHING, ScopeKind, TUPLE, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

impl<'a> Lowering<'_, 'a> {
    pub fn expr(&mut self, node: Node<'a>) -> Id {
        self.value(node).unwrap_or(UNKNOWN)
    }

    fn each(&mut self, node: Node<'a>) -> Vec<Id> {
        node.children().map(|child| self.expr(child)).collect()
    }

    fn value(&mut self, node: Node<'a>) -> Option<Id> {
        Some(match node.kind() {
            "identifier" if node.text() == "None" => self.code.builtin("Option", &[NOTHING]),
            "identifier" | "scoped_identifier" | "self" | "generic_function" => self.path(node, Value),
            "field_expression" => {
                let (object, name) = (self.expr(node.field(Field::Value)?), node.field(Field::Member)?);
                self.field(object, name)
            }
            "call_expression" => self.call(node)?,
            "macro_invocation" => self.invocation(node)?,
            "block" => self.block(node),
            "let_declaration" | "let_condition" => self.let_binding(node)?,
            "closure_expression" => self.closure(node, None)?,
            "struct_expression" => {
                let named = self.path(node.field(Field::Name)?, Type);
                node.items(Field::Body)
                    .for_each(|field| _ = self.expr(field.field(Field::Value).unwrap_or(field)));
                self.code.add(Expr::Instance(named))
            }
            "string_literal" | "raw_string_literal" => self.code.builtin("str", &[]),
            "integer_literal" | "float_literal" | "boolean_literal" | "char_literal" => {
                self.code.builtin("i32", &[])
            }
            "tuple_expression" | "array_expression" => {
                let parts = self.each(node);
                if node.kind() == "tuple_expression" {
                    self.code.builtin(TUPLE, &parts)
                } else {
                    self.code.collection("Vec", &parts[..parts.len().min(1)])
                }
            }
            "try_expression" => {
                let fallible = self.expr(node.child(0)?);
                self.code.part(fallible, 0)
            }
            "index_expression" => {
                let whole = *self.each(node).first()?;
                if node.has("range_expression") {
                    whole
                } else {
                    self.code.implied_calls(whole, &[INDEX], Method)
                }
            }
            "type_cast_expression" => {
                self.expr(node.field(Field::Value)?);
                self.value_of_type(node.field(Field::Type)?)
            }
            "reference_expression"
            | "unary_expression"
            | "parenthesized_expression"
            | "await_expression"
            | "unsafe_block"
            | "else_clause" => self.each(node).pop()?,
            "expression_statement" => {
                self.each(node).pop().filter(|_| !node.text().ends_with(';')).unwrap_or(NOTHING)
            }
            "return_expression" | "break_expression" | "continue_expression" => {
                self.each(node);
                NOTHING
            }
            "if_expression" => {
                let taken = self.scoped(|this| {
                    [Field::Condition, Field::Consequence]
                        .map(|part| node.field(part).map(|it| this.expr(it)))
                })[1]?;
                let otherwise = node.field(Field::Alternative).map_or(NOTHING, |other| self.expr(other));
                self.first_known(&[taken, otherwise])
            }
            "match_expression" => {
                let subject = self.expr(node.field(Field::Value)?);
                let arm = |arm: Node<'a>| {
                    self.scoped(|this| {
                        this.bind(arm.field(Field::Pattern)?, subject);
                        Some(this.expr(arm.field(Field::Value)?))
                    })
                };
                let values: Vec<Id> = node.items(Field::Body).filter_map(arm).collect();
                self.first_known(&values)
            }
            "for_expression" => self.scoped(|this| {
                let source = this.expr(node.field(Field::Value)?);
                let next = this.code.implied_calls(source, &["into_iter", "next"], Method);
                let element = this.code.part(next, 0);
                this.bind(node.field(Field::Pattern)?, element);
                this.value(node.field(Field::Body)?).and(None)
            })?,
            "while_expression" => self.scoped(|this| this.each(node)).pop().and(None)?,
            "attribute_item" | "inner_attribute_item" | "label" => NOTHING,
            _ => self.each(node).pop().and(None)?,
        })
    }

    /// All arms have one type, so any that is known tells it.
    fn first_known(&mut self, values: &[Id]) -> Id {
        let mut known = values.iter().copied().filter(|value| *value != NOTHING).take(3);
        let first = known.next().unwrap_or(NOTHING);
        known.fold(first, |earlier, later| self.code.add(Expr::Or(earlier, later)))
    }

    pub fn field(&mut self, object: Id, name: Node<'a>) -> Id {
        let member = self.code.member(object, name.text(), Value);
        match name.text().parse() {
            Ok(position) => {
                let either = Expr::Or(member, self.code.part(object, position));
                self.code.add(either)
            }
            Err(_) => self.code.site(EdgeKind::Reference, name, member),
        }
    }

    fn block(&mut self, node: Node<'a>) -> Id {
        let outer_scope = self.code.lookup_scope();
        let items = node
            .children()
            .any(is_item)
            .then(|| self.code.new_scope(ScopeKind::Namespace, None, Some(outer_scope)));
        let outer = self.code.open(items.map_or(FrameKind::Block, FrameKind::Items));
        let mut last = NOTHING;
        for statement in node.children() {
            match items.filter(|_| is_item(statement)) {
                Some(scope) => _ = self.item(statement, scope, None),
                None => last = self.expr(statement),
            }
        }
        self.code.resume(outer);
        last
    }

    fn let_binding(&mut self, node: Node<'a>) -> Option<Id> {
        let value = node.field(Field::Value).map_or(UNKNOWN, |value| self.expr(value));
        node.field(Field::Alternative).map(|otherwise| self.expr(otherwise));
        let declared = node.field(Field::Type).map(|declared| self.value_of_type(declared));
        self.bind(
            node.field(Field::Pattern)?,
            declared.filter(|declared| *declared != UNKNOWN).unwrap_or(value),
        );
        Some(NOTHING)
    }

    fn closure(&mut self, node: Node<'a>, passed_to: Option<(Id, usize)>) -> Option<Id> {
        let function = self.code.new_function(None);
        let returns = self.scoped(|this| {
            let parameters = node.field(Field::Parameters)?.tokens().filter(|token| token.kind() != "|");
            for (position, parameter) in parameters.enumerate() {
                let value = match parameter.field(Field::Type).filter(|_| parameter.kind() == "parameter") {
                    Some(declared) => this.value_of_type(declared),
                    None => passed_to.map_or(UNKNOWN, |call| this.code.passed(call, position)),
                };
                this.bind(parameter.field(Field::Pattern).unwrap_or(parameter), value);
            }
            let value = this.expr(node.field(Field::Body)?);
            Some(node.field(Field::ReturnType).map_or(value, |declared| this.value_of_type(declared)))
        })?;
        self.code.function(function).returns = returns;
        Some(self.code.add(Expr::Function(function)))
    }

    fn call(&mut self, node: Node<'a>) -> Option<Id> {
        let function = node.field(Field::Function)?;
        let plain = if function.kind() == "generic_function" { function.child(0)? } else { function };
        let (callee, site) = match plain.field(Field::Member).zip(plain.field(Field::Value)) {
            Some((name, receiver)) => {
                let object = self.expr(receiver);
                let method = self.code.member(object, name.text(), Method);
                let site = self.code.call(name, method, Some(last_name(receiver)));
                let arguments: Vec<Id> =
                    function.items(Field::TypeArguments).map(|it| self.value_of_type(it)).collect();
                match (name.text(), arguments.first()) {
                    ("collect", Some(collected)) => return Some(*collected),
                    ("parse" | "downcast_ref", Some(parsed))
                        if node.items(Field::Arguments).next().is_none() =>
                    {
                        return Some(self.code.builtin("Result", &[*parsed]));
                    }
                    _ => (self.code.apply(method, &arguments), Some(site)),
                }
            }
            None => {
                let callee = self.expr(function);
                let callee =
                    if function.text() == "Self" { self.code.add(Expr::TypeOf(callee)) } else { callee };
                (
                    callee,
                    simple_name(plain)
                        .map(|name| self.code.call(name, callee, plain.field(Field::Path).map(last_name))),
                )
            }
        };
        let lower = |(position, argument): (usize, Node<'a>)| match argument.kind() {
            "closure_expression" => self.closure(argument, Some((callee, position))).unwrap_or(UNKNOWN),
            _ => self.expr(argument),
        };
        let arguments = node.items(Field::Arguments).filter(|argument| argument.kind() != "attribute_item");
        let values: Vec<Id> = arguments.enumerate().map(lower).collect();
        let arguments = self.code.set_arguments(site, &values);
        Some(self.code.add(Expr::Call(callee, arguments)))
    }
}

fn last_name(node: Node<'_>) -> &str {
    match node.kind() {
        "field_expression" => node.field_text(Field::Member).unwrap_or_default(),
        "call_expression" | "try_expression" | "await_expression" | "index_expression" => {
            node.child(0).map_or("", last_name)
        }
        _ => simple_name(node).map_or("", Node::text),
    }
}
