//! Lowers Go's statements and expressions. A variable keeps the type that it is declared with.

use super::declarations::Lowering;
use super::{ELEMENT, KEY};
use crate::EdgeKind;
use crate::code::Space::Value;
use crate::code::{Expr, Id, NOTHING, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

impl<'a> Lowering<'_, 'a> {
    pub fn expr(&mut self, node: Node<'a>) -> Id {
        self.value(node).unwrap_or(UNKNOWN)
    }

    pub fn each(&mut self, node: Node<'a>) -> Vec<Id> {
        node.children().map(|child| self.expr(child)).collect()
    }

    fn value(&mut self, node: Node<'a>) -> Option<Id> {
        Some(match node.kind() {
            "identifier" | "type_identifier" | "package_identifier" => self.code.read(node, Value),
            "selector_expression" | "qualified_type" => {
                let (object, name) = (self.expr(node.child(0)?), node.children().last()?);
                let member = self.code.member(object, name.text(), Value);
                self.code.site(EdgeKind::Reference, name, member)
            }
            "call_expression" => self.call(node)?,
            "nil" => NOTHING,
            "interpreted_string_literal" | "raw_string_literal" | "int_literal" => {
                self.code.builtin("string", &[])
            }
            "func_literal" => {
                let function = self.code.new_function(None);
                self.function(function, node)
            }
            "composite_literal" => {
                let value = self.value_of_type(node.field(Field::Type)?);
                self.expr(node.field(Field::Body)?);
                value
            }
            // The name of a field is no use of a variable.
            "keyed_element" if node.child(0)?.child(0)?.kind() == "identifier" => self.expr(node.child(1)?),
            "type_assertion_expression" | "type_conversion_expression" => {
                self.expr(node.field(Field::Operand)?);
                let (declared, named) =
                    (node.field(Field::Type)?, node.kind() == "type_conversion_expression");
                let value = self.value_of_type(declared);
                // The grammar cannot tell a conversion from the call of a generic function.
                if named && declared.kind() == "generic_type" { self.generic_call(declared)? } else { value }
            }
            "index_expression" => {
                let whole = *self.each(node).first()?;
                self.code.implied_calls(whole, &[ELEMENT], Value)
            }
            "unary_expression" if node.has("<-") => {
                let channel = self.expr(node.child(0)?);
                self.code.implied_calls(channel, &[ELEMENT], Value)
            }
            "binary_expression" if !matches!(node.field_text(Field::Operator)?, "+" | "-" | "|" | "&") => {
                self.each(node);
                UNKNOWN
            }
            "unary_expression" | "parenthesized_expression" | "slice_expression" | "binary_expression" => {
                *self.each(node).first()?
            }
            "short_var_declaration" | "receive_statement" | "range_clause" if node.has(":=") => {
                self.short_declaration(node)?
            }
            "type_switch_statement" => self.scoped(|this| this.type_switch(node))?,
            "block"
            | "if_statement"
            | "for_statement"
            | "expression_switch_statement"
            | "expression_case"
            | "default_case"
            | "communication_case" => {
                self.scoped(|this| this.each(node));
                UNKNOWN
            }
            "pointer_type" | "slice_type" | "array_type" | "map_type" | "channel_type" | "function_type"
            | "struct_type" | "interface_type" | "generic_type" => self.value_of_type(node),
            _ => {
                self.declaration(node).or_else(|| self.each(node).first().map(drop));
                UNKNOWN
            }
        })
    }

    /// One value for each name, from as many expressions or from one that gives several.
    pub fn values_for(&mut self, names: &[Node<'a>], sources: Option<Node<'a>>) -> Vec<Id> {
        let sources: Vec<_> =
            sources
                .into_iter()
                .flat_map(|list| {
                    if list.kind() == "expression_list" { list.children().collect() } else { vec![list] }
                })
                .collect();
        let values: Vec<Id> = sources.iter().map(|source| self.expr(*source)).collect();
        let gives_several =
            names.len() > 1 && matches!(sources[..], [call] if call.kind() == "call_expression");
        let value = |position| match gives_several {
            true => self.code.part(values[0], position),
            false => values.get(position).copied().unwrap_or(UNKNOWN),
        };
        (0..names.len()).map(value).collect()
    }

    fn short_declaration(&mut self, node: Node<'a>) -> Option<Id> {
        let (names, source): (Vec<_>, _) = (node.items(Field::Left).collect(), node.field(Field::Right)?);
        let values = if node.kind() == "range_clause" {
            let source = self.expr(source);
            [KEY, ELEMENT].map(|part| self.code.implied_calls(source, &[part], Value)).to_vec()
        } else {
            self.values_for(&names, Some(source))
        };
        names
            .into_iter()
            .zip(values)
            .for_each(|(name, value)| self.code.declare_fixed(name.text(), Value, value));
        None
    }

    fn type_switch(&mut self, node: Node<'a>) -> Option<Id> {
        node.field(Field::Initializer).map(|initializer| self.expr(initializer));
        let subject = self.expr(node.field(Field::Value)?);
        let alias = node.field_text(Field::Alias).unwrap_or("_");
        for case in node.children().filter(|child| child.kind().ends_with("_case")) {
            self.scoped(|this| {
                let types: Vec<Id> =
                    case.fields(Field::Type).map(|declared| this.value_of_type(declared)).collect();
                this.code.declare_fixed(alias, Value, if let [only] = types[..] { only } else { subject });
                case.token("statement_list").map(|statements| this.expr(statements));
            });
        }
        None
    }

    fn generic_call(&mut self, generic: Node<'a>) -> Option<Id> {
        let function = generic.field(Field::Type)?;
        let callee = self.expr(function);
        let site = self.code.call(function.field(Field::Name).unwrap_or(function), callee, None);
        self.code.set_arguments(Some(site), &[UNKNOWN]);
        let arguments: Vec<Id> =
            generic.items(Field::TypeArguments).map(|it| self.value_of_type(it)).collect();
        let callee = self.code.apply(callee, &arguments);
        Some(self.code.add(Expr::Call(callee, NOTHING)))
    }

    fn call(&mut self, node: Node<'a>) -> Option<Id> {
        let (function, arguments) = (node.field(Field::Function)?, node.field(Field::Arguments)?);
        let callee = self.expr(function);
        let name = function.field(Field::Member).unwrap_or(function);
        let receiver = function.field(Field::Operand).map(last_name);
        let site = name.kind().ends_with("identifier").then(|| self.code.call(name, callee, receiver));
        let values = self.each(arguments);
        // A call as the only argument may give several.
        let is_spread =
            arguments.has("variadic_argument") || values.len() == 1 && arguments.has("call_expression");
        let shapes = if is_spread { vec![self.code.add(Expr::Spread)] } else { vec![UNKNOWN; values.len()] };
        self.code.set_arguments(site, &shapes);
        if matches!(function.text(), "make" | "new") {
            return Some(self.code.add(Expr::Instance(*values.first()?)));
        }
        let type_arguments: Vec<Id> =
            node.items(Field::TypeArguments).map(|it| self.value_of_type(it)).collect();
        let call = Expr::Call(self.code.apply(callee, &type_arguments), self.code.list(&values));
        Some(self.code.add(call))
    }
}

fn last_name(node: Node<'_>) -> &str {
    match node.kind() {
        "selector_expression" => node.field_text(Field::Member).unwrap_or_default(),
        "call_expression" | "index_expression" => node.child(0).map_or("", last_name),
        "identifier" => node.text(),
        _ => "",
    }
}
