//! Lowers Python's statements.

use std::collections::VecDeque;

use super::functions::Body;
use crate::EdgeKind;
use crate::code::Space::Value;
use crate::code::{Arm, Builder, Expr, FILE, FrameKind, Id, NOTHING, ScopeId, ScopeKind, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Lowering<'b, 'a> {
    pub code: &'b mut Builder<'a>,
    /// A function's body is lowered after the code around it, all of whose names it sees.
    pub bodies: VecDeque<Body<'a>>,
    /// The class whose body this is, or whose method this is in.
    pub class: Option<ScopeId>,
    pub is_class_body: bool,
    pub returned: Id,
    pub yielded: Option<Id>,
    /// The names that `global` and `nonlocal` gave to outer variables.
    pub outer_names: Vec<&'a str>,
}

pub(in crate::languages) fn lower<'a>(code: &mut Builder<'a>, root: Node<'a>) {
    code.keep_top_level_in(FILE);
    let (bodies, outer_names) = Default::default();
    let mut lowering = Lowering {
        code,
        bodies,
        class: None,
        is_class_body: false,
        returned: NOTHING,
        yielded: None,
        outer_names,
    };
    lowering.statement(root);
    while let Some(body) = lowering.bodies.pop_front() {
        lowering.body(body);
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn statement(&mut self, node: Node<'a>) -> Option<()> {
        match node.kind() {
            "module" | "block" | "else_clause" | "finally_clause" | "with_statement" | "with_clause"
            | "ERROR" => {
                node.children().for_each(|child| _ = self.statement(child));
            }
            "function_definition" => self.function(node, &[])?,
            "class_definition" => self.class(node, false)?,
            "decorated_definition" => self.decorated(node)?,
            "import_statement" => node.fields(Field::Name).for_each(|name| _ = self.import(name)),
            "import_from_statement" => self.import_from(node)?,
            "if_statement" => self.branches(node),
            "try_statement" => self.attempt(node),
            "for_statement" | "while_statement" | "case_clause" => self.maybe(node),
            "match_statement" => node.children().for_each(|child| _ = self.statement(child)),
            "with_item" => self.with_item(node.child(0)?)?,
            "return_statement" => {
                let value = node.child(0).map_or(NOTHING, |value| self.expr(value));
                self.returned = self.code.either(self.returned, value);
            }
            "assert_statement" => {
                self.each(node);
                self.narrow(node.child(0)?, true);
            }
            "global_statement" | "nonlocal_statement" => {
                self.outer_names.extend(node.children().map(Node::text))
            }
            "future_import_statement" => {}
            "type_alias_statement" => {
                let value = self.annotation(node.field(Field::Right)?);
                self.bind(node.field(Field::Left)?.child(0)?, value);
            }
            _ => _ = self.expr(node),
        }
        Some(())
    }

    /// Lowers an arm. One that leaves the function or the loop gives nothing to the code after it.
    fn arm(&mut self, block: Option<Node<'a>>, before: impl FnOnce(&mut Self)) -> Option<Arm> {
        let mark = self.code.open_arm();
        before(self);
        block.and_then(|block| self.statement(block));
        let last = block.and_then(|block| block.children().last()).map(Node::kind);
        let arm = self.code.close_arm(mark);
        (!matches!(last, Some("return_statement" | "raise_statement"))).then_some(arm)
    }

    fn branches(&mut self, node: Node<'a>) {
        let (mut arms, mut otherwise) = (Vec::new(), None);
        for clause in std::iter::once(node).chain(node.fields(Field::Alternative)) {
            let Some(condition) = clause.field(Field::Condition) else {
                otherwise = clause.field(Field::Body);
                break;
            };
            self.expr(condition);
            if self.is_class_body
                && condition.text().ends_with("TYPE_CHECKING")
                && !condition.text().starts_with("not ")
            {
                self.for_type_checkers(clause);
                continue;
            }
            arms.extend(self.arm(clause.field(Field::Consequence), |this| _ = this.narrow(condition, true)));
        }
        let first = node.field(Field::Condition);
        arms.extend(self.arm(otherwise, |this| _ = first.and_then(|first| this.narrow(first, false))));
        self.code.join(arms);
    }

    /// Its annotations hold, but its methods and their aliases do not exist when the code runs.
    fn for_type_checkers(&mut self, clause: Node<'a>) {
        let is_absent = |statement: &Node<'a>| {
            let inner = statement
                .child(0)
                .filter(|_| statement.kind() == "expression_statement")
                .unwrap_or(*statement);
            inner.kind().ends_with("_definition")
                || inner.kind() == "assignment" && inner.field(Field::Type).is_none()
        };
        let (absent, holding): (Vec<_>, Vec<_>) = clause.items(Field::Consequence).partition(is_absent);
        holding.into_iter().for_each(|statement| _ = self.statement(statement));
        let outer = self.code.open(FrameKind::Block);
        absent.into_iter().for_each(|statement| _ = self.statement(statement));
        self.code.resume(outer);
    }

    /// `isinstance(name, Type)` having been `outcome`.
    fn narrow(&mut self, condition: Node<'a>, outcome: bool) -> Option<()> {
        match condition.kind() {
            "not_operator" => self.narrow(condition.child(0)?, !outcome),
            "boolean_operator" if outcome == condition.has("and") => {
                condition.children().for_each(|side| _ = self.narrow(side, outcome));
                Some(())
            }
            "call" if outcome && condition.field(Field::Function)?.text() == "isinstance" => {
                let mut arguments = condition.items(Field::Arguments);
                let (name, class) = (arguments.next()?, arguments.next()?);
                let is_plain =
                    name.kind() == "identifier" && name.text() != "self" && class.kind() != "tuple";
                let instance = is_plain.then(|| self.quiet_path(class))??;
                let instance = self.code.add(Expr::Instance(instance));
                self.code.narrow(name.text(), instance);
                Some(())
            }
            _ => None,
        }
    }

    fn attempt(&mut self, node: Node<'a>) {
        let mark = self.code.open_arm();
        let is_happy = |part: &Node<'a>| matches!(part.kind(), "block" | "else_clause");
        node.children().filter(is_happy).for_each(|part| _ = self.statement(part));
        let happy = self.code.close_arm(mark);
        let mut arms = vec![happy.clone()];
        for handler in node.children().filter(|part| part.kind() == "except_clause") {
            arms.extend(self.arm(handler.token("block"), |this| {
                this.code.join(vec![happy.clone(), Arm::default()]);
                handler
                    .children()
                    .filter(|part| part.kind() != "block")
                    .for_each(|part| _ = this.caught(part));
            }));
        }
        self.code.join(arms);
        node.token("finally_clause").and_then(|last| self.statement(last));
    }

    fn caught(&mut self, node: Node<'a>) -> Option<()> {
        let class = self.expr(if node.kind() == "as_pattern" { node.child(0)? } else { node });
        let error = self.code.add(Expr::Instance(class));
        self.bind(node.field(Field::Alias)?, error);
        Some(())
    }

    /// A loop, or a case of a `match`.
    fn maybe(&mut self, node: Node<'a>) {
        let mark = self.code.open_arm();
        let is_for = self.iterate(node).is_some();
        for part in node.children() {
            match part.kind() {
                "case_pattern" => self.capture(part),
                _ if is_for && (part.is_field(Field::Left) || part.is_field(Field::Right)) => {}
                _ => _ = self.statement(part),
            }
        }
        let arm = self.code.close_arm(mark);
        self.code.join(vec![arm, Arm::default()]);
    }

    fn capture(&mut self, pattern: Node<'a>) {
        match pattern.kind() {
            "identifier" => self.code.declare(pattern.text(), Value, UNKNOWN),
            "dotted_name"
                if pattern.child(1).is_some()
                    || pattern.parent().is_some_and(|outer| outer.kind() == "class_pattern") => {}
            _ => pattern.children().for_each(|inner| self.capture(inner)),
        }
    }

    pub fn iterate(&mut self, clause: Node<'a>) -> Option<()> {
        let (target, source) = (clause.field(Field::Left)?, self.expr(clause.field(Field::Right)?));
        let element = self.code.implied_calls(source, &["__iter__", "__next__"], Value);
        self.bind(target, element);
        Some(())
    }

    fn with_item(&mut self, item: Node<'a>) -> Option<()> {
        let Some(target) = item.field(Field::Alias) else { return self.statement(item) };
        let manager = self.expr(item.child(0)?);
        let is_async = item.ancestors().nth(2)?.has("async");
        let entered =
            self.code.implied_calls(manager, &[if is_async { "__aenter__" } else { "__enter__" }], Value);
        self.bind(target, entered);
        Some(())
    }

    pub fn assignment(&mut self, node: Node<'a>) -> Option<Id> {
        let (target, source) = (node.field(Field::Left)?, node.field(Field::Right));
        let value = match source {
            Some(lambda) if lambda.kind() == "lambda" => self.lambda(lambda, Some(target)),
            _ => source.map_or(NOTHING, |source| self.expr(source)),
        };
        let is_vague = |hint: &Node<'a>| hint.text().ends_with("Final") || hint.text().ends_with("TypeAlias");
        let Some(declared) = node.field(Field::Type).filter(|hint| !is_vague(hint)) else {
            self.bind(target, value);
            return Some(value);
        };
        let declared = self.annotation(declared);
        if let Some((class, name)) = self.own_field(target) {
            self.code.add_member(class, name, Value, declared);
        } else if target.kind() == "identifier" {
            let declared = self.code.defined(target, declared);
            self.code.declare_fixed(target.text(), Value, declared);
        }
        Some(value)
    }

    pub fn bind(&mut self, target: Node<'a>, value: Id) {
        match target.kind() {
            "identifier" => {
                let value = self.code.defined(target, value);
                if !(self.outer_names.contains(&target.text()) && self.code.assign(target.text(), value)) {
                    self.code.declare(target.text(), Value, value);
                }
            }
            "as_pattern_target" | "parenthesized_expression" => {
                target.children().for_each(|inner| self.bind(inner, value))
            }
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" => {
                let mut whole = value;
                for (position, inner) in target.children().enumerate() {
                    whole = if inner.kind() == "list_splat_pattern" { UNKNOWN } else { whole };
                    let part = self.code.part(whole, position);
                    self.bind(inner, part);
                }
            }
            "list_splat_pattern" => target.children().for_each(|inner| self.bind(inner, UNKNOWN)),
            _ => match self.own_field(target) {
                Some((class, name)) => self.code.add_fallback(class, name, Value, value),
                None => _ = self.expr(target),
            },
        }
    }

    /// For `self.name` and `cls.name`.
    fn own_field(&mut self, target: Node<'a>) -> Option<(ScopeId, &'a str)> {
        let object = self.code.variable(target.field(Field::Object)?.text(), Value)?;
        let object = if let Expr::TypeOf(instance) = self.code.expr(object) { instance } else { object };
        let Expr::This(class) = self.code.expr(object) else { return None };
        Some((class, target.field(Field::Attribute)?.text()))
    }

    pub fn class(&mut self, node: Node<'a>, is_decorated: bool) -> Option<()> {
        let name = node.field(Field::Name)?;
        let class = self.code.new_scope(ScopeKind::Class, Some(name), None);
        self.code.scope(class).is_open = is_decorated;
        for base in node.items(Field::Superclasses) {
            let generic = if base.kind() == "subscript" { base.field(Field::Value)? } else { base };
            let last = generic.field(Field::Attribute).unwrap_or(generic);
            match last.text() {
                _ if base.kind() == "keyword_argument" => {
                    self.code.scope(class).is_open |= !base.text().ends_with("ABCMeta");
                    self.expr(base);
                }
                "object" | "Generic" | "ABC" => {}
                "Protocol" => self.code.scope(class).is_abstract = true,
                _ if matches!(last.kind(), "identifier") => {
                    let value = self.applied(base).unwrap_or(UNKNOWN);
                    self.code.inherit(class, last, value);
                }
                _ => {
                    let value = self.expr(base);
                    self.code.scope(class).bases.push(value);
                }
            }
        }
        let outer = self.code.open(FrameKind::ClassBody(class));
        let around = (self.class.replace(class), std::mem::replace(&mut self.is_class_body, true));
        node.field(Field::Body).and_then(|body| self.statement(body));
        (self.class, self.is_class_body) = around;
        self.code.resume(outer);
        let value = self.code.add(Expr::Scope(class));
        self.code.declare_named(name.text(), Value, value);
        Some(())
    }

    fn import(&mut self, item: Node<'a>) -> Option<()> {
        let path = item.field(Field::Name).unwrap_or(item);
        let module = self.code.module(path.text());
        self.code.site(EdgeKind::Import, path.children().last()?, module);
        let (name, value) = match item.field(Field::Alias) {
            Some(alias) => (alias.text(), module),
            None => (path.child(0)?.text(), self.code.module(path.child(0)?.text())),
        };
        self.code.declare(name, Value, value);
        Some(())
    }

    fn import_from(&mut self, node: Node<'a>) -> Option<()> {
        let path = node.field(Field::ModuleName)?;
        let module = self.code.module(path.text().replace(' ', ""));
        if node.has("wildcard_import") {
            self.code.scope(FILE).globs.insert(0, module);
        }
        self.code.site(EdgeKind::Import, path, module);
        for item in node.fields(Field::Name) {
            let name = item.field(Field::Name).unwrap_or(item);
            let value = self.code.member(module, name.text(), Value);
            self.code.site(EdgeKind::Import, name, value);
            self.code.declare_named(item.field(Field::Alias).unwrap_or(name).text(), Value, value);
        }
        Some(())
    }
}
