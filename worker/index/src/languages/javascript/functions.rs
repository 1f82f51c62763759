//! Lowers functions, methods and the types of functions.

use super::statements::{Binding, Lowering};
use crate::code::Space::Value;
use crate::code::{Expr, FrameId, FrameKind, FunctionId, Id, NOTHING, ScopeId, Takes, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Body<'a> {
    node: Node<'a>,
    function: FunctionId,
    frame: FrameId,
    this: Id,
    class: Option<ScopeId>,
    /// The callee that it is passed to, and as which argument.
    passed_to: Option<(Id, usize)>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn function(
        &mut self,
        node: Node<'a>,
        name: Option<Node<'a>>,
        this: Id,
        passed_to: Option<(Id, usize)>,
    ) -> Id {
        let function = self.code.new_function(name);
        let this = if node.kind() == "arrow_function" { self.this } else { this };
        self.bodies.push_back(Body {
            node,
            function,
            frame: self.code.frame(),
            this,
            class: self.class,
            passed_to,
        });
        self.code.add(Expr::Function(function))
    }

    pub fn body(&mut self, body: Body<'a>) {
        let Body { node, function, .. } = body;
        self.code.resume(body.frame);
        self.code.open(FrameKind::Function);
        let made = self.code.function(function).instances.filter(|_| body.this == UNKNOWN);
        self.this = made.map_or(body.this, |class| self.code.add(Expr::This(class)));
        (self.class, self.returned) = (body.class, NOTHING);
        if let Some(name) = node.field(Field::Name).filter(|_| node.kind() == "function_expression") {
            let itself = self.code.add(Expr::Function(function));
            self.code.declare(name.text(), Value, itself);
        }
        if let Some(parameters) = node.field(Field::TypeParameters) {
            let owner = self.code.generics_of(function);
            self.type_parameters(parameters, owner);
        }
        let doc = self.doc(node);
        for (position, parameter) in
            node.items(Field::Parameters).chain(node.field(Field::Parameter)).enumerate()
        {
            let passed = body.passed_to.map_or(UNKNOWN, |call| self.code.passed(call, position));
            let name = parameter.field(Field::Left).unwrap_or(parameter).text();
            let documented = self.documented(doc, "@param", Some(name));
            let given = documented.map_or(passed, |documented| self.code.add(Expr::Or(documented, passed)));
            self.parameter(function, parameter, given);
        }
        let declared =
            node.field(Field::ReturnType).or(node.field(Field::Type)).map(|hint| self.annotation(hint));
        match node.field(Field::Body) {
            Some(block) if block.kind() == "statement_block" => self.statements(block),
            value => self.returned = value.map_or(UNKNOWN, |value| self.expr(value)),
        }
        let inferred = match (node.has("*"), node.has("async")) {
            (true, _) => UNKNOWN,
            (_, true) => {
                let awaited = self.code.add(Expr::Awaited(self.returned));
                self.code.builtin("Promise", &[awaited])
            }
            _ => self.returned,
        };
        let documented = self.documented(doc, "@return", None);
        let inferred =
            documented.map_or(inferred, |documented| self.code.add(Expr::Or(documented, inferred)));
        let function = self.code.function(function);
        function.returns = declared.unwrap_or(inferred);
        function.is_stub = node.field(Field::Body).is_none();
        function.is_property = node.has("get");
        function.is_strict = self.is_typed && !function.is_stub && has_own_signature(node);
    }

    fn parameter(&mut self, function: FunctionId, node: Node<'a>, passed: Id) {
        let pattern = node.field(Field::Pattern).or(node.field(Field::Name)).unwrap_or(node);
        node.children()
            .filter(|child| child.kind() == "decorator")
            .for_each(|decorator| _ = self.expr(decorator));
        let declared = node.field(Field::Type).map(|hint| self.annotation(hint));
        if pattern.kind() == "this" {
            return self.this = declared.unwrap_or(self.this);
        }
        let default = node.field(Field::Value).map(|default| self.expr(default));
        // Callers may leave out what may be `void`.
        let is_void =
            node.field_text(Field::Type).is_some_and(|hint| hint.contains("void") && !hint.contains("=>"));
        let takes = match pattern.kind() {
            "rest_pattern" => Takes::Rest,
            _ if default.is_some() || node.kind() == "optional_parameter" || is_void => Takes::Optional,
            _ => Takes::One,
        };
        self.code.add_parameter(function, declared.unwrap_or(UNKNOWN), takes);
        let value = declared.or(default).unwrap_or(passed);
        if let Some(class) = self.class.filter(|_| node.has("accessibility_modifier") || node.has("readonly"))
        {
            self.code.add_member(class, pattern.text(), Value, value);
        }
        self.bind(pattern, value, if declared.is_some() { Binding::Typed } else { Binding::Let });
    }
}

/// Not so if it has overloads, or if a declared type says how it is called.
fn has_own_signature(function: Node<'_>) -> bool {
    let Some(holder) = function.parent() else { return false };
    match holder.kind() {
        "variable_declarator" | "public_field_definition" => holder.field(Field::Type).is_none(),
        _ if function.kind() == "function_declaration" || holder.kind() == "class_body" => {
            let statement = if holder.kind() == "export_statement" { holder } else { function };
            let before = statement.before().map(|before| before.field(Field::Declaration).unwrap_or(before));
            before.is_none_or(|before| before.field_text(Field::Name) != function.field_text(Field::Name))
        }
        _ => false,
    }
}
