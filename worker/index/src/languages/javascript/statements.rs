//! Lowers the statements of JavaScript and TypeScript.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::functions::Body;
use super::{INDEX, ITERATE};
use crate::EdgeKind;
use crate::code::Space::{Type, Value};
use crate::code::{Arm, Builder, Expr, FILE, FrameKind, Id, NOTHING, ScopeId, ScopeKind, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Lowering<'b, 'a> {
    pub code: &'b mut Builder<'a>,
    pub is_typed: bool,
    /// A function's body is lowered after the code around it, all of whose names it sees.
    pub bodies: VecDeque<Body<'a>>,
    pub this: Id,
    pub class: Option<ScopeId>,
    pub returned: Id,
    /// Where `export` puts a name: the file, or the namespace being lowered.
    pub exports: ScopeId,
    /// The names that a statement declared, for `export` to pass on.
    pub declared: Vec<&'a str>,
    pub hoisted: FxHashMap<u32, Id>,
}

pub(in crate::languages) fn lower<'a>(code: &mut Builder<'a>, root: Node<'a>, is_typed: bool) {
    let top_level = code.new_scope(ScopeKind::Namespace, None, None);
    code.keep_top_level_in(top_level);
    let (bodies, declared, hoisted) = Default::default();
    let (this, returned) = (UNKNOWN, NOTHING);
    let mut lowering =
        Lowering { code, is_typed, bodies, this, class: None, returned, exports: FILE, declared, hoisted };
    lowering.statements(root);
    while let Some(body) = lowering.bodies.pop_front() {
        lowering.body(body);
    }
}

fn is_function_declaration(node: &Node<'_>) -> bool {
    matches!(node.kind(), "function_declaration" | "generator_function_declaration" | "function_signature")
}

impl<'a> Lowering<'_, 'a> {
    pub fn statements(&mut self, block: Node<'a>) {
        let unwrapped = |statement: Node<'a>| statement.field(Field::Declaration).unwrap_or(statement);
        for function in block.children().map(unwrapped).filter(is_function_declaration) {
            let value = self.declare_function(function);
            self.hoisted.insert(function.id(), value);
        }
        block.children().for_each(|statement| _ = self.statement(statement));
    }

    fn declare_function(&mut self, node: Node<'a>) -> Id {
        let name = node.field(Field::Name);
        let value = self.function(node, name, UNKNOWN, None);
        self.code.declare_named(name.map_or("", Node::text), Value, value);
        value
    }

    pub fn statement(&mut self, node: Node<'a>) -> Option<()> {
        match node.kind() {
            "statement_block" | "for_statement" | "switch_body" => self.scoped(|this| this.statements(node)),
            "ambient_declaration" | "ERROR" => self.statements(node),
            _ if is_function_declaration(&node) => {
                self.hoisted.remove(&node.id()).unwrap_or_else(|| self.declare_function(node));
                self.declared.push(node.field(Field::Name)?.text());
            }
            "class_declaration" | "abstract_class_declaration" => {
                let name = node.field(Field::Name)?;
                let class = self.class(node, Some(name));
                self.define(name, Some(class), Some(class));
            }
            "interface_declaration" | "type_alias_declaration" => self.type_declaration(node)?,
            "enum_declaration" | "internal_module" | "module" => self.namespace(node)?,
            "variable_declarator" => self.variable(node)?,
            "import_statement" => self.import(node)?,
            "export_statement" => self.export(node)?,
            "return_statement" => {
                let value = node.child(0).map_or(NOTHING, |value| self.expr(value));
                self.returned = self.code.either(self.returned, value);
            }
            "if_statement" => self.branches(node)?,
            "for_in_statement" => self.maybe(|this| _ = this.each_of(node)),
            "catch_clause" => self.maybe(|this| {
                node.field(Field::Parameter)
                    .into_iter()
                    .for_each(|error| this.bind(error, UNKNOWN, Binding::Let));
                node.field(Field::Body).and_then(|body| this.statement(body));
            }),
            "while_statement" | "switch_case" | "switch_default" => self.maybe(|this| this.statements(node)),
            _ => _ = self.expr(node),
        }
        Some(())
    }

    /// Gives a name to a value, a type or both.
    pub fn define(&mut self, name: Node<'a>, value: Option<Id>, as_type: Option<Id>) {
        value.into_iter().for_each(|value| self.code.declare_named(name.text(), Value, value));
        as_type
            .into_iter()
            .for_each(|as_type| self.code.add_member(self.code.lookup_scope(), name.text(), Type, as_type));
        self.declared.push(name.text());
    }

    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.open(FrameKind::Block);
        let result = lower(self);
        self.code.resume(outer);
        result
    }

    fn maybe(&mut self, lower: impl FnOnce(&mut Self)) {
        let mark = self.code.open_arm();
        self.scoped(lower);
        let arm = self.code.close_arm(mark);
        self.code.join(vec![arm, Arm::default()]);
    }

    fn branches(&mut self, node: Node<'a>) -> Option<()> {
        let condition = node.field(Field::Condition)?;
        self.expr(condition);
        let mut arms = Vec::new();
        for (branch, outcome) in
            [(node.field(Field::Consequence), true), (node.field(Field::Alternative), false)]
        {
            let mark = self.code.open_arm();
            self.narrow(condition, outcome);
            branch.and_then(|branch| self.statement(branch));
            let last = branch.map(|branch| {
                if branch.kind() == "statement_block" { branch.children().last() } else { Some(branch) }
            });
            let leaves =
                matches!(last.flatten().map(Node::kind), Some("return_statement" | "throw_statement"));
            arms.extend(Some(self.code.close_arm(mark)).filter(|_| !leaves));
        }
        self.code.join(arms);
        Some(())
    }

    /// `name instanceof Class` having been `outcome`.
    pub fn narrow(&mut self, condition: Node<'a>, outcome: bool) -> Option<()> {
        match condition.field_text(Field::Operator) {
            None if condition.kind() == "parenthesized_expression" => {
                self.narrow(condition.child(0)?, outcome)?
            }
            Some("!") => self.narrow(condition.child(0)?, !outcome)?,
            Some(operator @ ("&&" | "||"))
                if outcome == (operator == "&&") && condition.text().contains("instanceof") =>
            {
                condition.children().for_each(|side| _ = self.narrow(side, outcome));
            }
            Some("instanceof") if outcome => {
                let class = self.code.value_of(
                    condition.field(Field::Right).filter(|it| it.kind() == "identifier")?.text(),
                    Value,
                );
                let instance = self.code.add(Expr::Instance(class));
                self.code.narrow(
                    condition.field(Field::Left).filter(|it| it.kind() == "identifier")?.text(),
                    instance,
                );
            }
            _ => {}
        }
        Some(())
    }

    fn each_of(&mut self, node: Node<'a>) -> Option<()> {
        let source = self.expr(node.field(Field::Right)?);
        let element =
            if node.has("of") { self.code.implied_calls(source, &[ITERATE], Value) } else { UNKNOWN };
        let binding = if node.field(Field::Kind).is_some() { Binding::Let } else { Binding::Assigned };
        self.bind(node.field(Field::Left)?, element, binding);
        self.statement(node.field(Field::Body)?)
    }

    fn variable(&mut self, node: Node<'a>) -> Option<()> {
        let (target, source) = (node.field(Field::Name)?, node.field(Field::Value));
        let declared = node.field(Field::Type).map(|hint| self.annotation(hint));
        let value = source.map_or(NOTHING, |source| self.named(source, target, UNKNOWN));
        let is_function = matches!(self.code.expr(value), Expr::Function(_));
        let is_literal = is_function || source.is_some_and(|it| it.kind() == "object");
        let value = if is_literal { value } else { self.with_doc_type(node, value) };
        match declared.filter(|_| !is_function) {
            Some(declared) => self.bind(target, declared, Binding::Typed),
            None if source.is_some_and(super::modules::is_required) => {
                self.bind(target, value, Binding::Imported)
            }
            None if node.parent()?.kind() == "variable_declaration" => self.bind(target, value, Binding::Var),
            None => self.bind(target, value, Binding::Let),
        }
        Some(())
    }

    pub fn bind(&mut self, target: Node<'a>, value: Id, binding: Binding) {
        let inner = match target.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                return self.bind_name(target, value, binding);
            }
            "object_pattern" => {
                return target.children().for_each(|item| self.bind_property(item, value, binding));
            }
            "array_pattern" => {
                // Holes leave no node, and would shift the positions.
                let has_holes = target.text().split(',').any(|item| matches!(item.trim(), "" | "["));
                for (position, item) in target.children().enumerate() {
                    let part = if item.kind() == "rest_pattern" || has_holes {
                        UNKNOWN
                    } else {
                        self.code.part(value, position)
                    };
                    self.bind(item, part, binding);
                }
                return;
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                let default = target.field(Field::Right).map_or(NOTHING, |default| self.expr(default));
                (
                    target.field(Field::Left),
                    if binding == Binding::Typed { value } else { self.code.either(value, default) },
                )
            }
            "rest_pattern" => (target.child(0), value),
            _ => {
                self.expr(target);
                return;
            }
        };
        inner.0.into_iter().for_each(|target| self.bind(target, inner.1, binding));
    }

    fn bind_property(&mut self, item: Node<'a>, object: Id, binding: Binding) {
        let key = item.field(Field::Key).or(item.field(Field::Left)).unwrap_or(item);
        let value = match key.kind() {
            "rest_pattern" => object,
            "computed_property_name" => self.code.implied_calls(object, &[INDEX], Value),
            _ => self.code.member(object, key.unquoted(), Value),
        };
        self.code.site(
            if binding == Binding::Imported { EdgeKind::Import } else { EdgeKind::Reference },
            key,
            value,
        );
        self.bind(item.field(Field::Value).unwrap_or(item), value, binding);
    }

    fn bind_name(&mut self, name: Node<'a>, value: Id, binding: Binding) {
        let definition = self.code.definition(name);
        let is_own_definition = match self.code.expr(value) {
            Expr::Function(function) => self.code.function(function).definition == definition,
            Expr::Scope(scope) => self.code.scope(scope).definition == definition,
            _ => false,
        };
        let value = if is_own_definition { value } else { self.code.defined(name, value) };
        self.declared.push(name.text());
        match binding {
            Binding::Assigned if self.code.assign(name.text(), value) => {}
            Binding::Typed => self.code.declare_fixed(name.text(), Value, value),
            _ if binding == Binding::Imported || definition.is_some() => {
                self.code.declare_named(name.text(), Value, value);
            }
            Binding::Var => self.code.declare_in_function(name.text(), value),
            _ => self.code.declare(name.text(), Value, value),
        }
    }

    fn namespace(&mut self, node: Node<'a>) -> Option<()> {
        let (name, body) = (node.field(Field::Name)?, node.field(Field::Body)?);
        let scope = self.code.new_scope(ScopeKind::Namespace, Some(name), Some(self.code.lookup_scope()));
        let outer = (self.code.open(FrameKind::Items(scope)), std::mem::replace(&mut self.exports, scope));
        let declared = std::mem::take(&mut self.declared);
        if node.kind() == "enum_declaration" {
            for variant in body.children() {
                variant.field(Field::Value).map(|value| self.expr(value));
                let variant = variant.field(Field::Name).unwrap_or(variant);
                let value = self.code.builtin("number", &[]);
                let value = self.code.defined(variant, value);
                self.code.add_member(scope, variant.unquoted(), Value, value);
            }
        } else {
            self.statements(body);
        }
        (self.exports, self.declared) = (outer.1, declared);
        self.code.resume(outer.0);
        // It may add to a class, function or namespace of the same name.
        let (namespace, earlier) =
            (self.code.add(Expr::Scope(scope)), self.code.variable(name.text(), Value));
        let merged = self.code.either(earlier.unwrap_or(NOTHING), namespace);
        self.define(name, Some(merged), Some(namespace));
        Some(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Let,
    Var,
    /// With a declared type.
    Typed,
    Imported,
    Assigned,
}
