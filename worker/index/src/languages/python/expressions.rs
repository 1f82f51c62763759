//! Lowers Python's expressions and type annotations.

use super::Python;
use super::statements::Lowering;
use crate::EdgeKind;
use crate::code::Space::Value;
use crate::code::{Expr, FrameKind, Id, NOTHING, TUPLE, UNKNOWN};
use crate::languages::{Dialect, Field};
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
            "identifier" => self.code.read(node, Value),
            "attribute" => {
                let (object, name) = (self.expr(node.field(Field::Object)?), node.field(Field::Attribute)?);
                if name.text() == "__class__" {
                    return Some(self.code.add(Expr::TypeOf(object)));
                }
                let member = self.code.member(object, name.text(), Value);
                self.code.site(EdgeKind::Reference, name, member)
            }
            "call" => self.call(node)?,
            "string" | "concatenated_string" => self.plain(node, "str"),
            "integer" | "float" | "true" | "false" | "comparison_operator" | "not_operator" => {
                self.plain(node, "int")
            }
            "none" => NOTHING,
            "assignment" => self.assignment(node)?,
            "expression_statement" | "parenthesized_expression" | "await" => self.each(node).pop()?,
            "keyword_argument" => self.expr(node.field(Field::Value)?),
            "list" | "set" => {
                let items = self.each(node);
                self.code.collection("list", &items)
            }
            "tuple" | "expression_list" => {
                let items = self.each(node);
                self.code.builtin(TUPLE, &items[..items.len().min(8)])
            }
            "dictionary" => self.plain(node, "dict"),
            "subscript" => {
                let whole = *self.each(node).first()?;
                let index = node.field(Field::Subscript)?;
                if index.kind() == "slice" {
                    whole
                } else {
                    self.code.implied_calls(whole, &["__getitem__"], Value)
                }
            }
            "boolean_operator" => {
                let sides = self.each(node);
                self.code.any_of(&sides)
            }
            "conditional_expression" => {
                let parts = self.each(node);
                self.code.either(*parts.first()?, *parts.last()?)
            }
            "binary_operator" => {
                let left = *self.each(node).first()?;
                matches!(self.code.expr(left), Expr::Builtin(..)).then_some(left)?
            }
            "named_expression" => {
                let value = self.expr(node.field(Field::Value)?);
                self.bind(node.field(Field::Name)?, value);
                value
            }
            "lambda" => self.lambda(node, None),
            "yield" => {
                let value = self.each(node).pop().unwrap_or(NOTHING);
                let value = if node.has("from") {
                    self.code.implied_calls(value, &["__iter__", "__next__"], Value)
                } else {
                    value
                };
                self.yielded = Some(self.code.either(self.yielded.unwrap_or(NOTHING), value));
                UNKNOWN
            }
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => self.comprehension(node),
            _ => {
                node.children().for_each(|child| _ = self.statement(child));
                UNKNOWN
            }
        })
    }

    fn plain(&mut self, node: Node<'a>, type_name: &'static str) -> Id {
        node.children().for_each(|child| _ = self.expr(child));
        self.code.builtin(type_name, &[])
    }

    fn comprehension(&mut self, node: Node<'a>) -> Id {
        let outer = self.code.open(FrameKind::Block);
        for clause in node.children().skip(1) {
            if self.iterate(clause).is_none() {
                self.expr(clause);
            }
        }
        let value = match node.child(0) {
            Some(pair) if pair.kind() == "pair" => ("dict", self.each(pair)),
            body => ("list", Vec::from_iter(body.map(|body| self.expr(body)))),
        };
        self.code.resume(outer);
        self.code.builtin(value.0, &value.1)
    }

    fn call(&mut self, node: Node<'a>) -> Option<Id> {
        let (function, arguments) = (node.field(Field::Function)?, node.field(Field::Arguments)?);
        let callee = self.expr(function);
        let name = function.field(Field::Attribute).unwrap_or(function);
        let receiver = function.field(Field::Object).map(last_name);
        let site = (name.kind() == "identifier").then(|| self.code.call(name, callee, receiver));

        let values = if arguments.kind() == "argument_list" {
            self.each(arguments)
        } else {
            vec![self.expr(arguments)]
        };
        let shape = |argument: Node<'a>| match argument.kind() {
            "keyword_argument" => {
                let name = self.code.name(argument.field_text(Field::Name).unwrap_or_default());
                self.code.add(Expr::Keyword(name))
            }
            "list_splat" | "dictionary_splat" => self.code.add(Expr::Spread),
            _ => UNKNOWN,
        };
        let shapes: Vec<Id> = arguments.children().take(values.len()).map(shape).collect();
        self.code.set_arguments(site, &shapes);

        let expr = match (function.text(), &values[..]) {
            ("super", []) => Expr::Super(self.class?),
            ("super", [class, _]) => match self.code.expr(*class) {
                Expr::Scope(class) => Expr::Super(class),
                _ => return None,
            },
            ("type", [value]) => Expr::TypeOf(*value),
            _ if name.text() == "TypeVar" => {
                let bound = arguments.children().find(|it| it.field_text(Field::Name) == Some("bound"))?;
                return Some(self.annotation(bound.field(Field::Value)?));
            }
            (_, [_, _]) if name.text() == "cast" => return Some(self.annotation(arguments.child(0)?)),
            (_, [first, ..])
                if receiver.is_none_or(|it| it == "copy") && Python.gives("", name.text()).is_some() =>
            {
                Expr::Call(callee, self.code.list(&[*first]))
            }
            _ => Expr::Call(callee, NOTHING),
        };
        Some(self.code.add(expr))
    }

    /// A dotted name that is lowered a second time, or stands in a string.
    pub fn quiet_path(&mut self, node: Node<'a>) -> Option<Id> {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_');
        let mut parts = node.unquoted().split('.');
        parts.clone().all(is_name).then_some(())?;
        let first = self.code.value_of(parts.next()?, Value);
        Some(parts.fold(first, |of, part| self.code.member(of, part, Value)))
    }

    /// A value of the type that the annotation names.
    pub fn annotation(&mut self, node: Node<'a>) -> Id {
        self.hinted(node).unwrap_or(UNKNOWN)
    }

    fn hinted(&mut self, node: Node<'a>) -> Option<Id> {
        let generic = node.field(Field::Value).or(node.child(0)).unwrap_or(node);
        let expr = match (node.kind(), last_name(generic)) {
            ("type" | "parenthesized_expression", _) => return self.hinted(node.child(0)?),
            ("none", _) => return Some(NOTHING),
            ("union_type" | "binary_operator", _) => {
                let options: Vec<Id> = node.children().map(|option| self.annotation(option)).collect();
                return Some(self.code.any_of(&options));
            }
            ("subscript" | "generic_type", "Union") => {
                let options = self.type_arguments(node);
                return Some(self.code.any_of(&options));
            }
            ("subscript" | "generic_type", "type" | "Type") => {
                Expr::TypeOf(*self.type_arguments(node).first()?)
            }
            ("subscript" | "generic_type", "tuple" | "Tuple") => {
                let parts = self.type_arguments(node);
                return Some(if node.text().ends_with("...]") {
                    self.code.builtin("list", parts.get(..1)?)
                } else {
                    self.code.builtin(TUPLE, &parts)
                });
            }
            _ if last_name(node) == "Self" => Expr::This(self.class?),
            _ if matches!(last_name(node), "Any" | "object") => return None,
            ("string", _) => Expr::Instance(self.quiet_path(node)?),
            _ => Expr::Instance(self.applied(node)?),
        };
        Some(self.code.add(expr))
    }

    /// A class, with its type arguments if it has any.
    pub fn applied(&mut self, node: Node<'a>) -> Option<Id> {
        match node.kind() {
            "subscript" | "generic_type" => {
                let arguments = self.type_arguments(node);
                let generic = self.expr(node.child(0)?);
                Some(self.code.apply(generic, &arguments))
            }
            "member_type" => self.quiet_path(node),
            _ => self.value(node),
        }
    }

    fn type_arguments(&mut self, node: Node<'a>) -> Vec<Id> {
        let arguments = node
            .fields(Field::Subscript)
            .chain(node.token("type_parameter").into_iter().flat_map(Node::children));
        arguments.map(|argument| self.annotation(argument)).collect()
    }
}

fn last_name(node: Node<'_>) -> &str {
    match node.kind() {
        "identifier" => node.text(),
        "attribute" | "call" | "subscript" => {
            let inner = node.field(Field::Attribute).or(node.child(0));
            inner.map_or("", last_name)
        }
        _ => "",
    }
}
