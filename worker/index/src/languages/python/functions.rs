//! Lowers Python's functions and their decorators.

use super::FIXTURE;
use super::statements::Lowering;
use crate::code::Space::Value;
use crate::code::{CALLED, Expr, FILE, FrameId, FrameKind, FunctionId, Id, NOTHING, ScopeId, Takes, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Body<'a> {
    node: Node<'a>,
    function: FunctionId,
    frame: FrameId,
    class: Option<ScopeId>,
    /// The first parameter's value, for a method.
    receiver: Option<Id>,
    takes_fixtures: bool,
}

/// Decorators that leave the parameters as they are.
fn is_harmless(decorator: &str) -> bool {
    matches!(
        decorator,
        "staticmethod" | "classmethod" | "abstractmethod" | "override" | "final" | "contextmanager"
    )
}

impl<'a> Lowering<'_, 'a> {
    pub fn decorated(&mut self, node: Node<'a>) -> Option<()> {
        let mut names = Vec::new();
        for decorator in
            node.children().filter(|child| child.kind() == "decorator").filter_map(|it| it.child(0))
        {
            let value = self.expr(decorator);
            let callee = decorator.field(Field::Function).unwrap_or(decorator);
            let name = callee.field(Field::Attribute).unwrap_or(callee);
            if callee == decorator
                && name.kind() == "identifier"
                && !matches!(name.text(), "setter" | "deleter")
            {
                let site = self.code.call(name, value, None);
                self.code.set_arguments(Some(site), &[UNKNOWN]);
            }
            names.push(name.text());
        }
        match node.field(Field::Definition)? {
            class if class.kind() == "class_definition" => self.class(class, true),
            function => self.function(function, &names),
        }
    }

    pub fn function(&mut self, node: Node<'a>, decorators: &[&str]) -> Option<()> {
        let name = node.field(Field::Name)?;
        let has = |decorator| decorators.contains(&decorator);
        let this = self.class.filter(|_| self.is_class_body && !has("staticmethod"));
        let this = this.map(|class| self.code.add(Expr::This(class)));
        let takes_class = has("classmethod")
            || has("classproperty")
            || matches!(name.text(), "__new__" | "__init_subclass__" | "__class_getitem__");
        let receiver = this.map(|this| if takes_class { self.code.add(Expr::TypeOf(this)) } else { this });

        let id = self.code.new_function(Some(name));
        let function = self.code.function(id);
        function.has_receiver = this.is_some() && !takes_class;
        function.is_property =
            decorators.iter().any(|name| name.ends_with("property") || name.ends_with("_attribute"));
        function.is_strict = name.text() != "__new__" && decorators.iter().copied().all(is_harmless);
        function.is_stub = node.field(Field::Body).is_some_and(|body| is_stub(body, has("abstractmethod")));
        self.defer(node, id, receiver, name.text().starts_with("test") || has("fixture"));

        if matches!(name.text(), "__getattr__" | "__getattribute__") {
            self.code.scope(self.class.unwrap_or(FILE)).is_open = true;
        }
        if !has("setter") && !has("deleter") {
            let value = self.code.add(Expr::Function(id));
            self.code.declare_named(name.text(), Value, value);
            if has("fixture") {
                let holder = self.class.filter(|_| self.is_class_body).unwrap_or(FILE);
                self.code.add_member(
                    holder,
                    format!("{FIXTURE}{}", fixture_name(node).unwrap_or(name.text())),
                    Value,
                    value,
                );
            }
            if name.text() == "__call__" {
                self.code.declare(CALLED, Value, value);
            }
        }
        Some(())
    }

    pub fn lambda(&mut self, node: Node<'a>, name: Option<Node<'a>>) -> Id {
        let function = self.code.new_function(name);
        self.defer(node, function, None, false);
        self.code.add(Expr::Function(function))
    }

    fn defer(&mut self, node: Node<'a>, function: FunctionId, receiver: Option<Id>, takes_fixtures: bool) {
        let (frame, class) = (self.code.frame(), self.class);
        self.bodies.push_back(Body { node, function, frame, class, receiver, takes_fixtures });
    }

    pub fn body(&mut self, body: Body<'a>) -> Option<()> {
        self.code.resume(body.frame);
        (self.class, self.is_class_body, self.returned, self.yielded) = (body.class, false, NOTHING, None);
        self.outer_names.clear();
        let variables = self.parameters(&body);
        let declared = body.node.field(Field::ReturnType).map(|hint| self.annotation(hint));
        self.code.open(FrameKind::Function);
        variables.into_iter().for_each(|(name, value)| self.code.declare(name, Value, value));

        let code = body.node.field(Field::Body)?;
        if body.node.kind() == "lambda" {
            self.returned = self.expr(code);
        } else {
            self.statement(code);
        }
        let inferred =
            self.yielded.map_or(self.returned, |yielded| self.code.builtin("Iterator", &[yielded]));
        let inferred = if self.code.function(body.function).is_stub { UNKNOWN } else { inferred };
        let returns = declared.map_or(inferred, |declared| self.code.add(Expr::Or(declared, inferred)));
        self.code.function(body.function).returns = returns;
        Some(())
    }

    /// Returns the variables that they make.
    fn parameters(&mut self, body: &Body<'a>) -> Vec<(&'a str, Id)> {
        let (mut variables, mut receiver, mut is_keyword_only) = (Vec::new(), body.receiver, false);
        for parameter in body.node.items(Field::Parameters) {
            let pattern =
                parameter.field(Field::Name).or(parameter.field(Field::Type).and(parameter.child(0)));
            let pattern = pattern.unwrap_or(parameter);
            let name = pattern.child(0).unwrap_or(pattern).text();
            let declared = parameter.field(Field::Type).map(|hint| self.annotation(hint));
            let default = parameter.field(Field::Value).map(|value| self.expr(value));
            let (takes, value) = match pattern.kind() {
                "positional_separator" => continue,
                "keyword_separator" => {
                    is_keyword_only = true;
                    continue;
                }
                "list_splat_pattern" => {
                    (Takes::Rest, self.code.builtin("list", &[declared.unwrap_or(UNKNOWN)]))
                }
                "dictionary_splat_pattern" => {
                    is_keyword_only = true;
                    (Takes::Rest, self.code.builtin("dict", &[UNKNOWN, declared.unwrap_or(UNKNOWN)]))
                }
                _ if receiver.is_some() => {
                    variables.extend(receiver.take().map(|receiver| (name, receiver)));
                    continue;
                }
                _ => match (declared, default) {
                    (Some(declared), None) => (Takes::One, declared),
                    (Some(declared), Some(_)) => (Takes::Optional, declared),
                    (None, Some(default)) => (Takes::Optional, self.code.either(UNKNOWN, default)),
                    (None, None) => {
                        (Takes::One, if body.takes_fixtures { self.fixture(body, name) } else { UNKNOWN })
                    }
                },
            };
            receiver = None;
            let symbol = self.code.name(name);
            let added = self.code.add_parameter(body.function, UNKNOWN, takes);
            (added.name, added.is_keyword_only) = (symbol, is_keyword_only);
            is_keyword_only |= takes == Takes::Rest;
            variables.push((name, value));
        }
        variables
    }

    /// pytest passes what the nearest fixture of that name returns or yields.
    fn fixture(&mut self, body: &Body<'a>, name: &'a str) -> Id {
        let decorators = body
            .node
            .ancestors()
            .filter(|outer| outer.kind() == "decorated_definition")
            .flat_map(Node::children);
        let mut marks = decorators.filter(|it| it.kind() == "decorator").map(Node::text);
        if marks.any(|mark| mark.contains("parametrize") && mark.contains(name)) {
            return UNKNOWN;
        }
        let key = format!("{FIXTURE}{name}");
        let holders = [body.receiver.unwrap_or(UNKNOWN), self.code.module(key.clone())];
        let [own, outer] = holders.map(|holder| self.code.member(holder, key.clone(), Value));
        let fixture = self.code.add(Expr::Or(own, outer));
        let result = self.code.add(Expr::Call(fixture, NOTHING));
        self.code.add(Expr::Awaited(result))
    }
}

/// As in `@fixture(name="app")`.
fn fixture_name(function: Node<'_>) -> Option<&str> {
    let calls = function.parent()?.children().filter_map(|decorator| decorator.child(0));
    let named = calls
        .flat_map(|call| call.items(Field::Arguments))
        .find(|it| it.field_text(Field::Name) == Some("name"));
    named?.field_text(Field::Value)
}

/// It says that it is abstract, or can only raise.
fn is_stub(body: Node<'_>, is_abstract: bool) -> bool {
    let Some(last) = body.children().last() else { return is_abstract };
    let is_only = || {
        body.children().count() <= 2
            && body.child(0).is_some_and(|first| first == last || is_docstring(first))
    };
    match last.kind() {
        "raise_statement" => is_only() || !["return", "yield"].iter().any(|word| body.text().contains(word)),
        _ => {
            is_only()
                && (last.text() == "..."
                    || is_abstract && (last.kind() == "pass_statement" || is_docstring(last)))
        }
    }
}

fn is_docstring(statement: Node<'_>) -> bool {
    statement.kind() == "expression_statement"
        && statement.child(0).is_some_and(|first| first.kind() == "string")
}
