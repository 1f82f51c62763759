//! Lowers Java's statements and expressions. A variable keeps the type that it is declared with.

use super::declarations::{Lowering, is_type_declaration, simple_name};
use super::{ARRAY, CONSTRUCTOR};
use crate::EdgeKind;
use crate::code::Space::{Method, Type, Value};
use crate::code::{Expr, Id, NOTHING, Takes, UNKNOWN};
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
        let literal = |this: &mut Self, name| Some(this.code.builtin(name, &[]));
        Some(match node.kind() {
            "identifier" => self.code.read(node, Value),
            "type_identifier" | "generic_type" | "scoped_type_identifier" | "array_type" => {
                self.value_of_type(node)
            }
            "this" => self.code.add(Expr::This(self.class)),
            "super" => self.code.add(Expr::Super(self.class)),
            "field_access" => self.field_access(node, false)?,
            "method_invocation" | "explicit_constructor_invocation" => self.invocation(node)?,
            "object_creation_expression" => self.creation(node)?,
            "method_reference" => {
                let (of, name) = (self.qualifier(node.child(0)?), node.tokens().last()?);
                let method = self.code.member(
                    of,
                    if name.kind() == "new" { CONSTRUCTOR } else { name.text() },
                    Method,
                );
                self.code.site(EdgeKind::Reference, name, method)
            }
            "lambda_expression" => self.lambda(node, None)?,
            "string_literal" => literal(self, "String")?,
            "character_literal" => literal(self, "char")?,
            "true" | "false" => literal(self, "boolean")?,
            "null_literal" => NOTHING,
            kind if kind.ends_with("integer_literal") => {
                literal(self, if node.text().ends_with(['l', 'L']) { "long" } else { "int" })?
            }
            kind if kind.ends_with("point_literal") => {
                literal(self, if node.text().ends_with(['f', 'F']) { "float" } else { "double" })?
            }
            "class_literal" => {
                let class = self.value_of_type(node.child(0)?);
                self.code.builtin("Class", &[class])
            }
            "cast_expression" => {
                let declared = self.value_of_type(node.field(Field::Type)?);
                self.given(node.field(Field::Value)?, Some(declared));
                declared
            }
            "instanceof_expression" => {
                let declared = *self.each(node).get(1)?;
                node.field(Field::Name)
                    .into_iter()
                    .for_each(|name| self.code.declare_fixed(name.text(), Value, declared));
                literal(self, "boolean")?
            }
            "array_access" => {
                let array = *self.each(node).first()?;
                self.code.part(array, 0)
            }
            "array_creation_expression" => {
                let element = self.value_of_type(node.field(Field::Type)?);
                node.children()
                    .filter(|part| !part.is_field(Field::Type))
                    .for_each(|part| _ = self.expr(part));
                node.fields(Field::Dimensions).fold(element, |inner, _| self.code.builtin(ARRAY, &[inner]))
            }
            "parenthesized_expression"
            | "assignment_expression"
            | "update_expression"
            | "unary_expression" => *self.each(node).first()?,
            "ternary_expression" => {
                let parts = self.each(node);
                self.code.any_of(parts.get(1..)?)
            }
            "binary_expression" => self.operation(node)?,
            "marker_annotation" | "annotation" => {
                self.type_named(node.field(Field::Name)?);
                node.items(Field::Arguments)
                    .for_each(|argument| _ = self.expr(argument.field(Field::Value).unwrap_or(argument)));
                UNKNOWN
            }
            _ => return self.statement(node).and(None),
        })
    }

    fn statement(&mut self, node: Node<'a>) -> Option<()> {
        match node.kind() {
            "local_variable_declaration" | "resource" if node.field(Field::Type).is_some() => {
                self.declarators(node)
                    .into_iter()
                    .for_each(|(name, value)| self.code.declare_fixed(name.text(), Value, value));
            }
            "catch_formal_parameter" | "type_pattern" | "record_pattern_component" => {
                let (name, value) = self.parameter(node)?;
                self.code.declare_fixed(name.text(), Value, value);
            }
            "enhanced_for_statement" => self.scoped(|this| {
                let source = this.expr(node.field(Field::Value)?);
                let (name, declared) = this.parameter(node)?;
                let element = if node.field_text(Field::Type) == Some("var") {
                    this.code.part(source, 0)
                } else {
                    declared
                };
                this.code.declare_fixed(name.text(), Value, element);
                this.value(node.field(Field::Body)?).map(drop)
            })?,
            "return_statement" => {
                let value = self.expr(node.child(0)?);
                self.returned = self.code.either(self.returned, value);
            }
            _ if is_type_declaration(node) => {
                let name = node.field(Field::Name)?;
                let class = self.new_class(Some(name));
                let value = self.code.add(Expr::Scope(class));
                self.code.declare_named(name.text(), Type, value);
                self.class_declaration(class, node);
            }
            "block"
            | "for_statement"
            | "catch_clause"
            | "try_with_resources_statement"
            | "switch_block"
            | "switch_rule" => {
                self.scoped(|this| this.each(node));
            }
            "break_statement" | "continue_statement" => {}
            // A bare name there is a constant of the enum that is switched on, whatever else is in scope.
            "switch_label" if node.children().all(|label| label.kind() == "identifier") => {}
            _ => _ = self.each(node),
        }
        Some(())
    }

    fn operation(&mut self, node: Node<'a>) -> Option<Id> {
        let (sides, text) = (self.each(node), self.code.builtin("String", &[]));
        Some(match node.field_text(Field::Operator)? {
            "+" if sides.contains(&text) => text,
            "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" => self.code.builtin("boolean", &[]),
            _ => self.code.any_of(&sides),
        })
    }

    /// A value where one of a known type is expected, which tells a lambda its parameters.
    pub fn given(&mut self, node: Node<'a>, expected: Option<Id>) -> Id {
        let Some(expected) = expected.filter(|_| node.kind() == "lambda_expression") else {
            return self.expr(node);
        };
        let taker = self.code.new_function(None);
        self.code.add_parameter(taker, expected, Takes::One);
        let taker = self.code.add(Expr::Function(taker));
        self.lambda(node, Some((taker, 0))).unwrap_or(UNKNOWN)
    }

    fn lambda(&mut self, node: Node<'a>, passed_to: Option<(Id, usize)>) -> Option<Id> {
        let (function, list, body) =
            (self.code.new_function(None), node.field(Field::Parameters)?, node.field(Field::Body)?);
        let outer_returned = std::mem::replace(&mut self.returned, NOTHING);
        let value = self.scoped(|this| {
            for (position, parameter) in
                list.children().chain((list.kind() == "identifier").then_some(list)).enumerate()
            {
                let passed = passed_to.map_or(UNKNOWN, |call| this.code.passed(call, position));
                let (name, value) = this.parameter(parameter).unwrap_or((parameter, passed));
                this.code.declare_fixed(name.text(), Value, value);
            }
            this.expr(body)
        });
        let returned = std::mem::replace(&mut self.returned, outer_returned);
        self.code.function(function).returns = if body.kind() == "block" { returned } else { value };
        Some(self.code.add(Expr::Function(function)))
    }

    /// What stands before a dot: a value, or else a type.
    fn qualifier(&mut self, node: Node<'a>) -> Id {
        match node.kind() {
            "identifier" => self.code.variable(node.text(), Value).unwrap_or_else(|| {
                let either =
                    Expr::Or(self.code.value_of(node.text(), Value), self.code.value_of(node.text(), Type));
                let either = self.code.add(either);
                self.code.site(EdgeKind::Reference, node, either)
            }),
            "field_access" => self.field_access(node, true).unwrap_or(UNKNOWN),
            _ => self.expr(node),
        }
    }

    fn field_access(&mut self, node: Node<'a>, may_be_type: bool) -> Option<Id> {
        let (object, name) = (self.qualifier(node.field(Field::Object)?), node.field(Field::Member)?);
        let mut member = match name.text() {
            "this" => return Some(self.code.add(Expr::Instance(object))),
            "length" if !may_be_type => {
                let length =
                    Expr::Or(self.code.member(object, "length", Value), self.code.builtin("int", &[]));
                self.code.add(length)
            }
            _ => self.code.member(object, name.text(), Value),
        };
        if may_be_type && name.text().starts_with(char::is_uppercase) {
            let is_in_package = node.text().starts_with(char::is_lowercase) && !node.text().contains('(');
            let as_type = if is_in_package {
                self.qualified(node.text())
            } else {
                self.code.member(object, name.text(), Type)
            };
            member = self.code.add(Expr::Or(member, as_type));
        }
        Some(self.code.site(EdgeKind::Reference, name, member))
    }

    fn invocation(&mut self, node: Node<'a>) -> Option<Id> {
        let (name, object) =
            (node.field(Field::Name).or(node.field(Field::Constructor))?, node.field(Field::Object));
        let callee = match object {
            _ if node.kind() == "explicit_constructor_invocation" => {
                let own = self.code.add(Expr::Scope(self.class));
                let base = self.code.scope(self.class).bases.first().copied();
                if name.kind() == "this" { own } else { base.unwrap_or(UNKNOWN) }
            }
            Some(object) => {
                let object = self.qualifier(object);
                self.code.member(object, name.text(), Method)
            }
            None => self.code.value_of(name.text(), Method),
        };
        let arguments = self.call(name, callee, object.map(last_name), node.field(Field::Arguments)?, callee);
        Some(self.code.add(Expr::Call(callee, arguments)))
    }

    fn creation(&mut self, node: Node<'a>) -> Option<Id> {
        let declared = node.field(Field::Type)?;
        let class = match node.tokens().next().filter(|outer| outer.kind() != "new") {
            Some(outer) => {
                let outer = self.expr(outer);
                self.code.member(outer, simple_name(declared).text(), Type)
            }
            None => self.type_named(declared),
        };
        let constructor = self.code.member(class, CONSTRUCTOR, Method);
        self.call(simple_name(declared), class, None, node.field(Field::Arguments)?, constructor);
        let class = node.token("class_body").map_or(class, |body| self.anonymous(class, body));
        Some(self.code.add(Expr::Instance(class)))
    }

    /// Returns the list of arguments. `taker` is the function whose parameters they fill.
    fn call(
        &mut self,
        name: Node<'a>,
        callee: Id,
        receiver: Option<&'a str>,
        arguments: Node<'a>,
        taker: Id,
    ) -> Id {
        let site = self.code.call(name, callee, receiver);
        let lower = |(position, argument): (usize, Node<'a>)| match argument.kind() {
            "lambda_expression" => self.lambda(argument, Some((taker, position))).unwrap_or(UNKNOWN),
            _ => self.expr(argument),
        };
        let values: Vec<Id> = arguments.children().enumerate().map(lower).collect();
        self.code.set_arguments(Some(site), &values)
    }
}

fn last_name(node: Node<'_>) -> &str {
    let name = node.field(Field::Member).or(node.field(Field::Name)).unwrap_or(node);
    if name.kind() == "identifier" { name.text() } else { "" }
}
