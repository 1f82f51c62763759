//! Lowers Go's declarations and types.

use rustc_hash::FxHashMap;

use crate::EdgeKind;
use crate::code::Space::Value;
use crate::code::{
    Builder, CALLED, Expr, FILE, FrameKind, FunctionId, Id, NOTHING, ScopeId, ScopeKind, TUPLE, Takes,
    UNKNOWN,
};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Lowering<'b, 'a> {
    pub code: &'b mut Builder<'a>,
    pub is_in_function: bool,
    /// This file's methods, by the name of their receiver's type.
    methods: FxHashMap<&'a str, ScopeId>,
}

pub(in crate::languages) fn lower<'a>(code: &mut Builder<'a>, root: Node<'a>) {
    Lowering { code, is_in_function: false, methods: FxHashMap::default() }.each(root);
}

/// By convention: the end of the path, without a version or a `go-` in front.
fn package_name(path: &str) -> &str {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    last.split('.').next().unwrap_or(last).trim_start_matches("go-").trim_end_matches("-go")
}

impl<'a> Lowering<'_, 'a> {
    /// `None` if the node is no declaration.
    pub fn declaration(&mut self, node: Node<'a>) -> Option<()> {
        match node.kind() {
            "package_clause" => self.code.set_package(node.child(0)?.text()),
            "import_spec" => _ = self.import(node),
            "function_declaration" | "method_declaration" => {
                _ = self.scoped(|this| this.named_function(node))
            }
            "type_spec" | "type_alias" => _ = self.named_type(node),
            "var_spec" | "const_spec" => {
                let names: Vec<_> = node.fields(Field::Name).collect();
                let declared = node.field(Field::Type).map(|declared| self.value_of_type(declared));
                let values = self.values_for(&names, node.field(Field::Value));
                for (name, value) in names.into_iter().zip(values) {
                    let value = self.code.defined(name, declared.unwrap_or(value));
                    self.name(name, value);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn name(&mut self, name: Node<'a>, value: Id) {
        if self.is_in_function {
            self.code.declare_fixed(name.text(), Value, value);
        } else if !matches!(name.text(), "_" | "init") {
            self.code.add_member(FILE, name.text(), Value, value);
        }
    }

    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.open(FrameKind::Block);
        let result = lower(self);
        self.code.resume(outer);
        result
    }

    fn import(&mut self, node: Node<'a>) -> Option<()> {
        let path = node.field(Field::Path)?;
        let package = self.code.module(path.unquoted());
        self.code.site(EdgeKind::Import, path, package);
        match node.field_text(Field::Name).unwrap_or(package_name(path.unquoted())) {
            "." => self.code.scope(FILE).globs.push(package),
            name => self.code.declare_fixed(name, Value, package),
        }
        Some(())
    }

    fn named_function(&mut self, node: Node<'a>) -> Option<()> {
        let name = node.field(Field::Name)?;
        let function = self.code.new_function(Some(name));
        let value = self.code.add(Expr::Function(function));
        match node.items(Field::Receiver).next() {
            Some(receiver) => {
                let methods = self.receiver(receiver)?;
                self.code.add_member(methods, name.text(), Value, value);
                self.code.function(function).has_receiver = true;
            }
            None => self.name(name, value),
        }
        if let Some(parameters) = node.field(Field::TypeParameters) {
            let owner = self.code.generics_of(function);
            self.type_parameters(parameters, owner);
        }
        self.function(function, node);
        Some(())
    }

    fn receiver(&mut self, receiver: Node<'a>) -> Option<ScopeId> {
        let declared = receiver.field(Field::Type)?;
        let named = if declared.kind() == "pointer_type" { declared.child(0)? } else { declared };
        let name = named.field(Field::Type).unwrap_or(named);
        let extended = self.code.read(name, Value);
        let methods = *self
            .methods
            .entry(name.text())
            .or_insert_with(|| self.code.new_scope(ScopeKind::Extension(extended), None, None));
        let generic = |(position, parameter): (usize, Node<'a>)| {
            let generic = self.code.generic(methods, position, NOTHING);
            self.code.declare_fixed(parameter.text(), Value, generic);
            generic
        };
        let arguments: Vec<Id> = named.items(Field::TypeArguments).enumerate().map(generic).collect();
        let this = self.code.apply(extended, &arguments);
        let this = self.code.add(Expr::Instance(this));
        self.code.declare_fixed(receiver.field_text(Field::Name).unwrap_or("_"), Value, this);
        Some(methods)
    }

    fn type_parameters(&mut self, parameters: Node<'a>, owner: ScopeId) {
        let named =
            parameters.children().flat_map(|group| group.fields(Field::Name).map(move |name| (name, group)));
        for (position, (name, group)) in named.enumerate() {
            self.code.declare_fixed(name.text(), Value, UNKNOWN);
            let bound = group.items(Field::Type).next().map_or(NOTHING, |bound| self.value_of_type(bound));
            let generic = self.code.generic(owner, position, bound);
            self.code.declare_fixed(name.text(), Value, generic);
        }
    }

    /// Each name in a parameter list with its value. One with no name counts once.
    fn declared(&mut self, list: Node<'a>) -> Vec<(&'a str, Id, Takes)> {
        let mut all = Vec::new();
        for group in list.children() {
            let value = group.field(Field::Type).map_or(UNKNOWN, |declared| self.value_of_type(declared));
            let (value, takes) = match group.kind() {
                "variadic_parameter_declaration" => (self.code.builtin("[]", &[value]), Takes::Rest),
                _ => (value, Takes::One),
            };
            let names = group
                .fields(Field::Name)
                .map(Node::text)
                .chain(group.field(Field::Name).is_none().then_some("_"));
            all.extend(names.map(|name| (name, value, takes)));
        }
        all
    }

    pub fn function(&mut self, function: FunctionId, node: Node<'a>) -> Id {
        let parameters = node.field(Field::Parameters).map(|list| self.declared(list)).unwrap_or_default();
        let results = match node.field(Field::Result) {
            Some(list) if list.kind() == "parameter_list" => self.declared(list),
            result => Vec::from_iter(result.map(|result| ("_", self.value_of_type(result), Takes::One))),
        };
        parameters.iter().for_each(|(_, value, takes)| _ = self.code.add_parameter(function, *value, *takes));
        let values: Vec<Id> = results.iter().map(|(_, value, _)| *value).collect();
        let returns = if let [only] = values[..] { only } else { self.code.builtin(TUPLE, &values) };
        let lowered = self.code.function(function);
        (lowered.returns, lowered.is_strict, lowered.is_stub) =
            (returns, true, node.field(Field::Body).is_none());
        if let Some(body) = node.field(Field::Body) {
            let was_in_function = std::mem::replace(&mut self.is_in_function, true);
            self.scoped(|this| {
                parameters
                    .iter()
                    .chain(&results)
                    .for_each(|(name, value, _)| this.code.declare_fixed(name, Value, *value));
                this.each(body);
            });
            self.is_in_function = was_in_function;
        }
        self.code.add(Expr::Function(function))
    }

    fn named_type(&mut self, node: Node<'a>) -> Option<()> {
        let (name, underlying) = (node.field(Field::Name)?, node.field(Field::Type)?);
        if node.kind() == "type_alias" {
            let aliased = self.type_named(underlying);
            let aliased = self.code.defined(name, aliased);
            self.name(name, aliased);
            return Some(());
        }
        let class = self.code.new_scope(ScopeKind::Class, Some(name), None);
        let value = self.code.add(Expr::Scope(class));
        self.name(name, value);
        self.scoped(|this| {
            node.field(Field::TypeParameters)
                .into_iter()
                .for_each(|parameters| this.type_parameters(parameters, class));
            this.fill(class, underlying);
        });
        Some(())
    }

    fn fill(&mut self, class: ScopeId, underlying: Node<'a>) {
        match underlying.kind() {
            "struct_type" => {
                underlying.children().flat_map(Node::children).for_each(|field| _ = self.field(class, field))
            }
            "interface_type" => {
                self.code.scope(class).is_abstract = true;
                for element in underlying.children() {
                    let Some(name) = element.field(Field::Name) else {
                        element.children().for_each(|embedded| _ = self.embed(class, embedded));
                        continue;
                    };
                    let method = self.code.new_function(Some(name));
                    self.code.function(method).has_receiver = true;
                    let method = self.function(method, element);
                    self.code.add_member(class, name.text(), Value, method);
                }
            }
            "function_type" => {
                let function = self.value_of_type(underlying);
                self.code.add_member(class, CALLED, Value, function);
            }
            _ => {
                let base = self.value_of_type(underlying);
                self.code.scope(class).bases.push(base);
            }
        }
    }

    fn field(&mut self, class: ScopeId, field: Node<'a>) -> Option<()> {
        let declared = field.field(Field::Type)?;
        let (names, value) = match field.field(Field::Name) {
            Some(_) => (field.fields(Field::Name).collect(), self.value_of_type(declared)),
            None => self.embed(class, declared).map(|(name, value)| (vec![name], value))?,
        };
        for name in names {
            let value = self.code.defined(name, value);
            self.code.add_member(class, name.text(), Value, value);
        }
        Some(())
    }

    fn embed(&mut self, class: ScopeId, embedded: Node<'a>) -> Option<(Node<'a>, Id)> {
        let (name, base) = (super::outline::type_name(embedded)?, self.type_named(embedded));
        self.code.inherit(class, name, base);
        Some((name, self.code.add(Expr::Instance(base))))
    }

    pub fn value_of_type(&mut self, node: Node<'a>) -> Id {
        let named = self.type_named(node);
        self.code.add(Expr::Instance(named))
    }

    fn type_named(&mut self, node: Node<'a>) -> Id {
        let of = |this: &mut Self, field| node.field(field).map_or(UNKNOWN, |part| this.value_of_type(part));
        match node.kind() {
            "pointer_type" | "parenthesized_type" | "type_elem" => {
                node.child(0).map_or(UNKNOWN, |inner| self.type_named(inner))
            }
            "slice_type" | "array_type" | "implicit_length_array_type" => {
                let element = of(self, Field::Element);
                self.code.builtin("[]", &[element])
            }
            "map_type" | "channel_type" => {
                let parts = [of(self, Field::Key), of(self, Field::Value)];
                self.code.builtin("map", &parts[usize::from(node.kind() == "channel_type")..])
            }
            "generic_type" => {
                let arguments: Vec<Id> =
                    node.items(Field::TypeArguments).map(|it| self.value_of_type(it)).collect();
                let generic = node.field(Field::Type).map_or(UNKNOWN, |generic| self.type_named(generic));
                self.code.apply(generic, &arguments)
            }
            "function_type" => {
                let function = self.code.new_function(None);
                self.function(function, node)
            }
            "struct_type" | "interface_type" => {
                let class = self.code.new_scope(ScopeKind::Class, None, None);
                self.fill(class, node);
                self.code.add(Expr::Scope(class))
            }
            _ => self.expr(node),
        }
    }
}
