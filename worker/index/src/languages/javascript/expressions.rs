//! Lowers the expressions of JavaScript and TypeScript.

use super::outline_imports::required_module;
use super::statements::{Binding, Lowering};
use super::{INDEX, ITERATE};
use crate::EdgeKind;
use crate::code::Space::Value;
use crate::code::{Expr, FILE, Id, NOTHING, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

fn is_function(node: Node<'_>) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

impl<'a> Lowering<'_, 'a> {
    pub fn expr(&mut self, node: Node<'a>) -> Id {
        self.value(node).unwrap_or(UNKNOWN)
    }

    /// A value that is given a name, which is then that of its definition.
    pub fn named(&mut self, node: Node<'a>, name: Node<'a>, this: Id) -> Id {
        let own_name = node.field(Field::Name).filter(|_| self.code.definition(name).is_none());
        match (node.kind(), node.child(0)) {
            _ if is_function(node) => self.function(node, own_name.or(Some(name)), this, None),
            ("class", _) => self.class(node, own_name.or(Some(name))),
            ("object", _) => self.object(node, Some(name).filter(|name| name.kind() != "string"), None),
            ("parenthesized_expression" | "satisfies_expression", Some(inner)) => {
                self.named(inner, name, this)
            }
            ("as_expression", Some(inner))
                if is_function(inner.child(0).unwrap_or(inner)) || node.has("const") =>
            {
                self.named(inner, name, this)
            }
            _ => self.expr(node),
        }
    }

    fn value(&mut self, node: Node<'a>) -> Option<Id> {
        Some(match node.kind() {
            "identifier" if node.text() == "exports" => self.exports_object(),
            // Anything may have been put on the global object.
            "identifier" if matches!(node.text(), "window" | "globalThis") => UNKNOWN,
            "identifier" => self.code.read(node, Value),
            "this" => self.this,
            "super" => self.code.add(Expr::Super(self.class?)),
            "member_expression" | "nested_identifier" => self.property(node)?,
            "call_expression" | "new_expression" => self.call(node)?,
            "jsx_opening_element" | "jsx_self_closing_element" => self.element(node)?,
            "jsx_closing_element" | "property_identifier" | "jsx_text" | "statement_identifier" => UNKNOWN,
            "string" | "template_string" | "number" | "regex" | "true" | "false" => {
                node.children().for_each(|part| _ = self.expr(part));
                self.code.builtin(if node.kind().ends_with("string") { "string" } else { "number" }, &[])
            }
            "null" | "undefined" => NOTHING,
            _ if is_function(node) => self.function(node, node.field(Field::Name), UNKNOWN, None),
            "class" => self.class(node, node.field(Field::Name)),
            "object" => self.object(node, None, None),
            "array" => {
                let items = self.each(node);
                self.code.collection("Array", &items)
            }
            "spread_element" => {
                let source = self.expr(node.child(0)?);
                self.code.implied_calls(source, &[ITERATE], Value)
            }
            "subscript_expression" => {
                let (whole, index) = (*self.each(node).first()?, node.field(Field::Index)?);
                match index.kind() {
                    "string" => self.code.member(whole, index.unquoted(), Value),
                    _ => self.code.implied_calls(whole, &[INDEX], Value),
                }
            }
            "parenthesized_expression" | "sequence_expression" | "non_null_expression" => {
                let value = self.each(node).pop()?;
                self.with_doc_type(node, value)
            }
            "await_expression" => {
                let promise = self.expr(node.child(0)?);
                self.code.add(Expr::Awaited(promise))
            }
            "as_expression" | "satisfies_expression" => {
                let value = self.expr(node.child(0)?);
                let declared = node.child(1).map(|hint| self.annotation(hint));
                declared.filter(|_| node.kind() == "as_expression").unwrap_or(value)
            }
            "instantiation_expression" => {
                let (generic, arguments) = (self.expr(node.child(0)?), self.type_arguments(node));
                self.code.apply(generic, &arguments)
            }
            "type_assertion" => {
                self.expr(node.child(1)?);
                self.annotation(node.child(0)?.child(0)?)
            }
            "type_annotation" | "type_arguments" => self.annotation(node),
            "ternary_expression" => {
                let parts = self.each(node);
                self.code.any_of(parts.get(1..)?)
            }
            "binary_expression" => {
                let sides = self.each(node);
                match node.field_text(Field::Operator)? {
                    "||" | "??" => self.code.any_of(&sides),
                    "&&" => *sides.last()?,
                    _ => self.code.builtin("number", &[]),
                }
            }
            "assignment_expression" => self.assignment(node)?,
            "augmented_assignment_expression"
                if matches!(node.field_text(Field::Operator), Some("||=" | "??=")) =>
            {
                self.assignment(node)?
            }
            "decorator" if node.child(0)?.kind() == "identifier" => {
                let callee = self.expr(node.child(0)?);
                self.call_site(node.child(0)?, callee, &[], true);
                UNKNOWN
            }
            _ => {
                node.children().for_each(|child| _ = self.statement(child));
                UNKNOWN
            }
        })
    }

    fn each(&mut self, node: Node<'a>) -> Vec<Id> {
        node.children().map(|child| self.expr(child)).collect()
    }

    fn exports_object(&mut self) -> Id {
        self.code
            .variable("exports", Value)
            .filter(|own| *own != UNKNOWN)
            .unwrap_or_else(|| self.code.add(Expr::Scope(FILE)))
    }

    fn property(&mut self, node: Node<'a>) -> Option<Id> {
        if node.text() == "module.exports" {
            return Some(self.code.add(Expr::Scope(FILE)));
        }
        let (object, name) = (self.expr(node.field(Field::Object)?), node.field(Field::Property)?);
        Some(match name.text() {
            "prototype" => object,
            "constructor" => self.code.add(Expr::TypeOf(object)),
            _ => {
                let member = self.code.member(object, name.text(), Value);
                self.code.site(EdgeKind::Reference, name, member)
            }
        })
    }

    fn assignment(&mut self, node: Node<'a>) -> Option<Id> {
        let (target, source) = (node.field(Field::Left)?, node.field(Field::Right)?);
        let Some((object, name)) = target.field(Field::Object).zip(target.field(Field::Property)) else {
            let value = self.named(source, target, UNKNOWN);
            self.bind(target, value, Binding::Assigned);
            return Some(value);
        };
        if target.text() == "module.exports" {
            let value = self.named(source, name, UNKNOWN);
            self.export_whole(value);
            return Some(value);
        }
        let object = self.expr(object);
        let holder = self.holder(object);
        if name.text() == "prototype" && source.kind() == "object" {
            return Some(self.object(source, None, holder));
        }
        let this = holder.map_or(UNKNOWN, |holder| self.code.add(Expr::This(holder)));
        let value = self.named(source, name, this);
        match holder {
            // An object made from another's prototype inherits from that.
            Some(class) if name.text() == "prototype" => self.code.scope(class).bases.push(value),
            Some(holder) => {
                let documented = self.with_doc_type(node, value);
                if documented != value {
                    self.code.add_member(holder, name.text(), Value, documented);
                }
                let is_own = matches!(self.code.expr(value), Expr::Function(_) | Expr::Scope(_));
                let member = if is_own { value } else { self.code.defined(name, value) };
                self.code.add_fallback(holder, name.text(), Value, member);
            }
            None => {
                let member = self.code.member(object, name.text(), Value);
                self.code.site(EdgeKind::Reference, name, member);
            }
        }
        Some(value)
    }

    fn call_site(&mut self, function: Node<'a>, callee: Id, arguments: &[Node<'a>], takes_any: bool) {
        let name = function.field(Field::Property).unwrap_or(function);
        if !name.kind().ends_with("identifier") && name.kind() != "super" {
            return;
        }
        let site = self.code.call(name, callee, function.field(Field::Object).map(last_name));
        let is_spread = takes_any || arguments.iter().any(|argument| argument.kind() == "spread_element");
        let shapes =
            if is_spread { vec![self.code.add(Expr::Spread)] } else { vec![UNKNOWN; arguments.len()] };
        self.code.set_arguments(Some(site), &shapes);
    }

    fn call(&mut self, node: Node<'a>) -> Option<Id> {
        if required_module(node).is_some() {
            return Some(self.module(node.items(Field::Arguments).next()?));
        }
        let mut function = node.field(Field::Function).or(node.field(Field::Constructor))?;
        // The grammar reads `await load<T>()` as a call of `await load`.
        let is_awaited = function.kind() == "await_expression";
        if is_awaited || function.kind() == "non_null_expression" {
            function = function.child(0)?;
        }
        let mut callee = self.expr(function);
        if function.kind() == "super" {
            callee = self.code.member(callee, "constructor", Value);
        }
        let list = node.field(Field::Arguments);
        let arguments: Vec<_> = list.into_iter().flat_map(Node::children).collect();
        self.call_site(function, callee, &arguments, list.is_some_and(|list| list.kind() != "arguments"));

        let type_arguments = self.type_arguments(node);
        let callee = self.code.apply(callee, &type_arguments);
        let lower = |(position, argument): (usize, &Node<'a>)| match is_function(*argument) {
            true => self.function(*argument, argument.field(Field::Name), UNKNOWN, Some((callee, position))),
            false => self.expr(*argument),
        };
        let values: Vec<Id> = arguments.iter().enumerate().map(lower).collect();
        let expr = match (last_name(function), &values[..]) {
            // The callee may be a function or a module that stands for a class.
            _ if node.kind() == "new_expression" => {
                let instance = self.code.add(Expr::Instance(callee));
                Expr::Call(self.code.add(Expr::TypeOf(instance)), NOTHING)
            }
            ("bind", _) => match self.code.expr(callee) {
                Expr::Member(bound, ..) if values.len() == 1 => return Some(bound),
                // With arguments filled in, it no longer takes what its parameters say.
                Expr::Member(bound, ..) => Expr::Guess(bound),
                _ => return None,
            },
            ("create", [prototype]) if function.text() == "Object.create" => Expr::Instance(*prototype),
            ("inherits" | "setPrototypeOf", [heir, base]) => {
                let heir = self.holder(*heir)?;
                self.code.scope(heir).bases.push(*base);
                return None;
            }
            _ => Expr::Call(callee, self.code.list(&values)),
        };
        let result = self.code.add(expr);
        Some(if is_awaited { self.code.add(Expr::Awaited(result)) } else { result })
    }

    /// `<Cart />` calls `Cart`.
    fn element(&mut self, node: Node<'a>) -> Option<Id> {
        for part in node.children() {
            if !part.is_field(Field::Name) {
                self.expr(part);
            } else if part.kind() == "member_expression" || part.text().starts_with(char::is_uppercase) {
                let component = self.expr(part);
                self.call_site(part, component, &[], true);
            }
        }
        None
    }
}

fn last_name(node: Node<'_>) -> &str {
    match node.kind() {
        "member_expression" => node.field_text(Field::Property).unwrap_or_default(),
        "call_expression" | "subscript_expression" | "non_null_expression" => {
            node.child(0).map_or("", last_name)
        }
        "identifier" | "this" => node.text(),
        _ => "",
    }
}
