//! Lowers Java's declarations and types.

use super::{ARRAY, CONSTRUCTOR};
use crate::EdgeKind;
use crate::code::Space::{Method, Type, Value};
use crate::code::{
    Builder, CALLED, Expr, FILE, FrameKind, FunctionId, Id, NOTHING, ScopeId, ScopeKind, Takes, UNKNOWN,
};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Lowering<'b, 'a> {
    pub code: &'b mut Builder<'a>,
    pub class: ScopeId,
    pub returned: Id,
}

pub(in crate::languages) fn lower<'a>(code: &mut Builder<'a>, root: Node<'a>) {
    // Apart from the file's own scope, whose members the whole package sees.
    let imports = code.new_scope(ScopeKind::Namespace, None, Some(FILE));
    code.open(FrameKind::Items(imports));
    let package = root.token("package_declaration").and_then(|package| package.children().last());
    code.set_package(package.map_or("", Node::text));
    let mut lowering = Lowering { code, class: FILE, returned: NOTHING };
    for node in root.children() {
        match node.kind() {
            "import_declaration" => _ = lowering.import(node, imports),
            "package_declaration" | "module_declaration" => {}
            _ => _ = lowering.member(node),
        }
    }
}

pub(super) fn is_type_declaration(node: Node<'_>) -> bool {
    let kinds = ["class", "interface", "enum", "record", "annotation_type"];
    node.kind().strip_suffix("_declaration").is_some_and(|kind| kinds.contains(&kind))
}

impl<'a> Lowering<'_, 'a> {
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.open(FrameKind::Block);
        let result = lower(self);
        self.code.resume(outer);
        result
    }

    /// A package, or a type in one. By convention, only the names of types are capitalised.
    pub fn qualified(&mut self, path: &'a str) -> Id {
        let is_type_at = |dot: &usize| path[dot + 1..].starts_with(char::is_uppercase);
        let package_end = path.match_indices('.').map(|(dot, _)| dot).find(is_type_at).unwrap_or(path.len());
        let package = self.code.module(&path[..package_end]);
        path[package_end..]
            .split('.')
            .skip(1)
            .fold(package, |outer, name| self.code.member(outer, name, Type))
    }

    fn import(&mut self, node: Node<'a>, imports: ScopeId) -> Option<()> {
        let path = node.child(0)?;
        if node.has("asterisk") {
            let all = self.qualified(path.text());
            self.code.scope(FILE).globs.push(all);
            return Some(());
        }
        let (outer, name) = (self.qualified(path.child(0)?.text()), path.field(Field::Name)?);
        let spaces: &[_] = if node.has("static") { &[Type, Method, Value] } else { &[Type] };
        let imported = |any, space: &_| {
            let member = self.code.member(outer, name.text(), *space);
            self.code.add_member(imports, name.text(), *space, member);
            Some(Option::map_or(any, member, |any| self.code.add(Expr::Or(any, member))))
        };
        let any = spaces.iter().fold(None, imported)?;
        self.code.site(EdgeKind::Import, name, any);
        Some(())
    }

    fn member(&mut self, node: Node<'a>) -> Option<()> {
        let class = self.class;
        match node.kind() {
            _ if is_type_declaration(node) => {
                let name = node.field(Field::Name)?;
                let inner = self.new_class(Some(name));
                let value = self.code.add(Expr::Scope(inner));
                self.code.add_member(class, name.text(), Type, value);
                self.class_declaration(inner, node);
            }
            "method_declaration" | "annotation_type_element_declaration" | "constructor_declaration" => {
                let name = node.field(Field::Name)?;
                let method = self.code.new_function(Some(name));
                self.scoped(|this| this.method(method, node));
                let value = self.code.add(Expr::Function(method));
                let name = if node.kind() == "constructor_declaration" { CONSTRUCTOR } else { name.text() };
                self.code.add_member(class, name, Method, value);
            }
            "field_declaration" | "constant_declaration" => {
                for (name, value) in self.declarators(node) {
                    let value = self.code.defined(name, value);
                    self.code.add_member(class, name.text(), Value, value);
                }
            }
            "enum_constant" => {
                let (name, enumeration) = (node.field(Field::Name)?, self.code.add(Expr::Scope(class)));
                node.field(Field::Arguments).map(|arguments| self.expr(arguments));
                node.field(Field::Body).map(|body| self.anonymous(enumeration, body));
                let value = self.code.add(Expr::Instance(enumeration));
                let value = self.code.defined(name, value);
                self.code.add_member(class, name.text(), Value, value);
            }
            "enum_body_declarations" | "ERROR" => node.children().for_each(|inner| _ = self.member(inner)),
            _ => _ = self.expr(node),
        }
        Some(())
    }

    pub fn new_class(&mut self, name: Option<Node<'a>>) -> ScopeId {
        self.code.new_scope(ScopeKind::Class, name, Some(self.code.lookup_scope()))
    }

    pub fn anonymous(&mut self, base: Id, body: Node<'a>) -> Id {
        let class = self.new_class(None);
        self.code.scope(class).bases.push(base);
        self.in_class(class, |this| body.children().for_each(|member| _ = this.member(member)));
        self.code.add(Expr::Scope(class))
    }

    fn in_class(&mut self, class: ScopeId, lower: impl FnOnce(&mut Self)) {
        let around = (self.code.open(FrameKind::Items(class)), std::mem::replace(&mut self.class, class));
        lower(self);
        self.code.resume(around.0);
        self.class = around.1;
    }

    pub fn class_declaration(&mut self, class: ScopeId, node: Node<'a>) {
        self.code.scope(class).is_abstract = node.kind() == "interface_declaration";
        let outer = self.code.open(FrameKind::Block);
        node.field(Field::TypeParameters)
            .into_iter()
            .for_each(|parameters| self.type_parameters(parameters, class));
        if node.kind() == "enum_declaration" {
            let base = self.code.builtin("Enum", &[]);
            self.code.scope(class).bases.push(base);
        }
        for clause in node.children() {
            let bases = match clause.kind() {
                "superclass" => clause,
                "super_interfaces" | "extends_interfaces" => clause.child(0).unwrap_or(clause),
                "modifiers" => {
                    // Annotation processors add members.
                    self.code.scope(class).is_open = clause.child(0).is_some();
                    self.expr(clause);
                    continue;
                }
                _ => continue,
            };
            for base in bases.children() {
                let value = self.type_named(base);
                self.code.inherit(class, simple_name(base), value);
            }
        }
        self.in_class(class, |this| {
            node.items(Field::Body).for_each(|member| _ = this.member(member));
            this.implicit_members(class, node);
        });
        self.code.resume(outer);
    }

    /// They come last, so that a member that is spelled out hides them.
    fn implicit_members(&mut self, class: ScopeId, node: Node<'a>) {
        let this = self.code.add(Expr::Scope(class));
        let this = self.code.add(Expr::Instance(this));
        let add = |lowering: &mut Self,
                   name: &'a str,
                   defined: Option<Node<'a>>,
                   parameters: &[Id],
                   returns: Id| {
            let method = lowering.code.new_function(defined);
            parameters.iter().for_each(|value| _ = lowering.code.add_parameter(method, *value, Takes::One));
            lowering.code.function(method).returns = returns;
            let value = lowering.code.add(Expr::Function(method));
            lowering.code.add_member(class, name, Method, value);
        };
        let mut components = Vec::new();
        for component in node.items(Field::Parameters) {
            let Some((name, value)) = self.parameter(component) else { continue };
            add(self, name.text(), Some(name), &[], value);
            let field = self.code.defined(name, value);
            self.code.add_member(class, name.text(), Value, field);
            components.push(value);
        }
        if node.kind() == "enum_declaration" {
            let all = self.code.builtin(ARRAY, &[this]);
            add(self, "values", None, &[], all);
            add(self, "valueOf", None, &[UNKNOWN], this);
        }
        let of_kind = |kind| node.items(Field::Body).find(|member| member.kind() == kind);
        if node.kind() == "record_declaration" || of_kind("constructor_declaration").is_none() {
            let compact =
                of_kind("compact_constructor_declaration").and_then(|compact| compact.field(Field::Name));
            add(self, CONSTRUCTOR, compact, &components, this);
        }
        let is_abstract =
            |member: &Node<'a>| member.kind() == "method_declaration" && member.field(Field::Body).is_none();
        if let [only] = node.items(Field::Body).filter(is_abstract).collect::<Vec<_>>()[..] {
            let method = self.code.member(this, only.field_text(Field::Name).unwrap_or_default(), Method);
            self.code.add_member(class, CALLED, Value, method);
        }
    }

    fn type_parameters(&mut self, parameters: Node<'a>, owner: ScopeId) {
        for (position, parameter) in parameters.children().enumerate() {
            let name = parameter.token("type_identifier").map_or("", Node::text);
            self.code.declare(name, Type, UNKNOWN);
            let bounds = parameter.token("type_bound").into_iter().flat_map(Node::children);
            let bounds: Vec<Id> = bounds.map(|bound| self.value_of_type(bound)).collect();
            let bound = self.code.any_of(&bounds);
            let generic = self.code.generic(owner, position, bound);
            self.code.declare(name, Type, generic);
        }
    }

    fn method(&mut self, method: FunctionId, node: Node<'a>) {
        if let Some(parameters) = node.field(Field::TypeParameters) {
            let owner = self.code.generics_of(method);
            self.type_parameters(parameters, owner);
        }
        for parameter in node.items(Field::Parameters) {
            let Some((name, value)) = self.parameter(parameter) else { continue };
            self.code.add_parameter(
                method,
                value,
                if parameter.kind() == "spread_parameter" { Takes::Rest } else { Takes::One },
            );
            self.code.declare_fixed(name.text(), Value, value);
        }
        let returns = node.field(Field::Type).map_or(UNKNOWN, |declared| self.value_of_type(declared));
        let lowered = self.code.function(method);
        (lowered.returns, lowered.is_strict, lowered.is_stub) =
            (returns, true, node.field(Field::Body).is_none());
        let rest = node
            .children()
            .filter(|part| matches!(part.kind(), "modifiers" | "throws") || part.is_field(Field::Body));
        rest.for_each(|part| _ = self.expr(part));
    }

    pub fn parameter(&mut self, node: Node<'a>) -> Option<(Node<'a>, Id)> {
        let declared =
            node.field(Field::Type).or_else(|| node.children().find(|part| part.kind() != "modifiers"))?;
        let name = node
            .token("variable_declarator")
            .unwrap_or(node)
            .field(Field::Name)
            .or(node.token("identifier"))?;
        let value = self.value_of_type(declared);
        let is_array = node.kind() == "spread_parameter" || node.field(Field::Dimensions).is_some();
        Some((name, if is_array { self.code.builtin(ARRAY, &[value]) } else { value }))
    }

    /// The names that a declaration of fields or variables gives, with their values.
    pub fn declarators(&mut self, node: Node<'a>) -> Vec<(Node<'a>, Id)> {
        node.token("modifiers").map(|modifiers| self.expr(modifiers));
        let declared = node.field(Field::Type).filter(|declared| declared.text() != "var");
        let declared = declared.map(|declared| self.value_of_type(declared));
        let declare = |declarator: Node<'a>| {
            let initial = declarator.field(Field::Value).map_or(UNKNOWN, |value| self.given(value, declared));
            let value = declared.unwrap_or(initial);
            let value = if declarator.field(Field::Dimensions).is_some() {
                self.code.builtin(ARRAY, &[value])
            } else {
                value
            };
            Some((declarator.field(Field::Name)?, value))
        };
        node.fields(Field::Declarator)
            .chain((node.kind() == "resource").then_some(node))
            .filter_map(declare)
            .collect()
    }

    pub fn value_of_type(&mut self, node: Node<'a>) -> Id {
        match node.kind() {
            "integral_type" | "floating_point_type" | "boolean_type" | "void_type" => {
                self.code.builtin(node.text(), &[])
            }
            "array_type" => {
                let element =
                    node.field(Field::Element).map_or(UNKNOWN, |element| self.value_of_type(element));
                let dimensions = node.field_text(Field::Dimensions).unwrap_or_default().matches('[');
                dimensions.fold(element, |inner, _| self.code.builtin(ARRAY, &[inner]))
            }
            "wildcard" | "annotated_type" | "catch_type" => {
                node.children().last().map_or(UNKNOWN, |inner| self.value_of_type(inner))
            }
            _ => {
                let named = self.type_named(node);
                self.code.add(Expr::Instance(named))
            }
        }
    }

    pub fn type_named(&mut self, node: Node<'a>) -> Id {
        let (Some(first), Some(last)) = (node.child(0), node.children().last()) else {
            return self.code.read(node, Type);
        };
        if node.kind() == "generic_type" {
            let arguments: Vec<Id> = last.children().map(|argument| self.value_of_type(argument)).collect();
            let generic = self.type_named(first);
            return self.code.apply(generic, &arguments);
        }
        let inner = if node.text().starts_with(char::is_lowercase) {
            self.qualified(node.text())
        } else {
            let outer = self.type_named(first);
            self.code.member(outer, last.text(), Type)
        };
        self.code.site(EdgeKind::Reference, last, inner)
    }
}

/// `Entry`, of `java.util.Map.Entry<K, V>`.
pub(super) fn simple_name(node: Node<'_>) -> Node<'_> {
    let named = if node.kind() == "generic_type" { node.child(0).unwrap_or(node) } else { node };
    named.children().last().unwrap_or(named)
}
