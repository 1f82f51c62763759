//! Lowers Rust's items.

use super::{MODULE, PATH};
use crate::EdgeKind;
use crate::code::Space::{self, Macro, Method, Type, Value};
use crate::code::{
    Builder, Expr, FILE, FrameKind, FunctionId, Id, NOTHING, ScopeId, ScopeKind, Takes, UNKNOWN,
};
use crate::languages::Field;
use crate::syntax::Node;

pub(super) struct Lowering<'b, 'a> {
    pub code: &'b mut Builder<'a>,
    /// The file and the inline modules that are open, with their names.
    pub modules: Vec<(ScopeId, &'a str)>,
    /// The `impl` block, trait or type that is open.
    pub holder: Option<ScopeId>,
}

pub(in crate::languages) fn lower<'a>(code: &mut Builder<'a>, root: Node<'a>) {
    Lowering { code, modules: vec![(FILE, "")], holder: None }.items(root, FILE);
}

pub(super) fn is_item(node: Node<'_>) -> bool {
    let kind = node.kind();
    kind.ends_with("_item") && !kind.ends_with("attribute_item")
        || matches!(kind, "use_declaration" | "macro_definition")
}

impl<'a> Lowering<'_, 'a> {
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.open(FrameKind::Block);
        let result = lower(self);
        self.code.resume(outer);
        result
    }

    fn items(&mut self, list: Node<'a>, scope: ScopeId) {
        let mut path = None;
        for node in list.children() {
            if node.kind() == "attribute_item" {
                let attribute =
                    node.child(0).filter(|it| it.child(0).is_some_and(|name| name.text() == "path"));
                path = attribute.and_then(|it| it.field_text(Field::Value)).or(path);
            } else {
                self.item(node, scope, path.take());
            }
        }
    }

    pub fn item(&mut self, node: Node<'a>, scope: ScopeId, path: Option<&'a str>) -> Option<()> {
        let name = node.field(Field::Name);
        let is_associated = self.code.scope(scope).kind != ScopeKind::Namespace;
        let (space, value) = match node.kind() {
            "use_declaration" => return self.use_tree(node.field(Field::Argument)?, None, scope),
            "impl_item" => return self.scoped(|this| this.implementation(node)),
            "foreign_mod_item" | "ERROR" => {
                self.items(node.field(Field::Body).unwrap_or(node), scope);
                return Some(());
            }
            "extern_crate_declaration" => {
                let library = self.code.module(name?.text().replace("self", "crate"));
                self.code.add_member(scope, node.field(Field::Alias).or(name)?.text(), Type, library);
                return Some(());
            }
            "mod_item" => (Type, self.module(node, name?, path)),
            "function_item" | "function_signature_item" => {
                let function = self.code.new_function(name);
                self.scoped(|this| this.function(function, node));
                (if is_associated { Method } else { Value }, self.code.add(Expr::Function(function)))
            }
            "struct_item" | "union_item" | "enum_item" | "trait_item" => {
                (Type, self.scoped(|this| this.named_type(node, scope))?)
            }
            "type_item" | "associated_type" => {
                let aliased = self.scoped(|this| this.alias(node));
                (Type, self.code.defined(name?, aliased))
            }
            "const_item" | "static_item" => {
                let declared = self.value_of_type(node.field(Field::Type)?);
                node.field(Field::Value).map(|value| self.expr(value));
                (Value, self.code.defined(name?, declared))
            }
            "macro_definition" => (Macro, self.code.defined(name?, UNKNOWN)),
            "inner_attribute_item" | "empty_statement" => return None,
            _ => {
                self.code.scope(scope).is_open = true;
                self.expr(node);
                return None;
            }
        };
        self.code.add_member(scope, name?.text(), space, value);
        Some(())
    }

    fn module(&mut self, node: Node<'a>, name: Node<'a>, path: Option<&'a str>) -> Id {
        let Some(body) = node.field(Field::Body) else {
            let folders: String = self.modules[1..].iter().flat_map(|(_, outer)| [outer, "/"]).collect();
            let specifier = path
                .map_or_else(|| format!("{MODULE}{folders}{}", name.text()), |path| format!("{PATH}{path}"));
            let module = self.code.module(specifier);
            return self.code.site(EdgeKind::Import, name, module);
        };
        let scope = self.code.new_scope(ScopeKind::Namespace, Some(name), None);
        let outer = self.code.open_apart(scope);
        self.modules.push((scope, name.text()));
        self.items(body, scope);
        self.modules.pop();
        self.code.resume(outer);
        self.code.add(Expr::Scope(scope))
    }

    /// `prefix` is the module that the tree stands in, with its name.
    fn use_tree(&mut self, node: Node<'a>, prefix: Option<(Id, Node<'a>)>, scope: ScopeId) -> Option<()> {
        let inner_prefix = |this: &mut Self, path: Option<Node<'a>>| match path {
            Some(path) => Some((this.use_path(path, prefix, Type), path.field(Field::Name).unwrap_or(path))),
            None => prefix,
        };
        match node.kind() {
            "use_list" => node.children().for_each(|inner| _ = self.use_tree(inner, prefix, scope)),
            "scoped_use_list" => {
                let prefix = inner_prefix(self, node.field(Field::Path));
                self.use_tree(node.field(Field::List)?, prefix, scope);
            }
            "use_wildcard" => {
                let (all, name) = inner_prefix(self, node.child(0))?;
                self.code.scope(scope).globs.push(all);
                self.code.site(EdgeKind::Import, name, all);
            }
            _ => {
                let path = if node.kind() == "use_as_clause" { node.field(Field::Path)? } else { node };
                let written = path.field(Field::Name).unwrap_or(path);
                let (name, spaces): (_, &[Space]) = match prefix.filter(|_| written.kind() == "self") {
                    Some((_, module_name)) => (module_name, &[Type]),
                    None => (written, &[Type, Value, Macro]),
                };
                let mut any = None;
                for space in spaces {
                    let value = self.use_path(path, prefix, *space);
                    self.code.add_fallback(
                        scope,
                        node.field(Field::Alias).unwrap_or(name).text(),
                        *space,
                        value,
                    );
                    any = Some(any.map_or(value, |any| self.code.add(Expr::Or(any, value))));
                }
                self.code.site(EdgeKind::Import, written, any?);
            }
        }
        Some(())
    }

    fn use_path(&mut self, path: Node<'a>, prefix: Option<(Id, Node<'a>)>, space: Space) -> Id {
        let outer = match (path.field(Field::Path), path.kind()) {
            (Some(outer), _) => Some(self.use_path(outer, prefix, Type)),
            (None, "scoped_identifier") => {
                return self.code.module(path.field_text(Field::Name).unwrap_or_default());
            }
            (None, _) => prefix.map(|(module, _)| module),
        };
        self.segment(outer, path.field(Field::Name).unwrap_or(path), space)
    }

    fn holding<T>(&mut self, holder: ScopeId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.holder.replace(holder);
        let result = lower(self);
        self.holder = outer;
        result
    }

    fn named_type(&mut self, node: Node<'a>, scope: ScopeId) -> Option<Id> {
        let name = node.field(Field::Name)?;
        let class = self.code.new_scope(ScopeKind::Class, Some(name), None);
        let value = self.code.add(Expr::Scope(class));
        self.holding(class, |this| {
            this.type_parameters(node, class, None);
            match (node.kind(), node.field(Field::Body)) {
                ("trait_item", Some(body)) => {
                    this.code.scope(class).is_abstract = true;
                    node.items(Field::Bounds).for_each(|base| this.inherit(class, base));
                    this.items(body, class);
                }
                ("enum_item", Some(body)) => {
                    body.children().for_each(|variant| _ = this.variant(variant, class))
                }
                _ => this.fields(node, class, scope, value),
            }
        });
        Some(value)
    }

    /// A variant is a type of its own, which has the methods of its enum.
    fn variant(&mut self, node: Node<'a>, enumeration: ScopeId) -> Option<()> {
        let name = node.field(Field::Name)?;
        let (class, base) = (
            self.code.new_scope(ScopeKind::Class, Some(name), None),
            self.code.add(Expr::Scope(enumeration)),
        );
        self.code.scope(class).bases.push(base);
        let value = self.code.add(Expr::Scope(class));
        self.code.add_member(enumeration, name.text(), Type, value);
        self.fields(node, class, enumeration, base);
        Some(())
    }

    /// Without fields, the name is also a value of the type `unit`. With numbered ones, it makes one when called.
    fn fields(&mut self, node: Node<'a>, class: ScopeId, scope: ScopeId, unit: Id) {
        let (Some(name), body) = (node.field(Field::Name), node.field(Field::Body)) else { return };
        for field in node.items(Field::Body).filter(|field| field.kind() == "field_declaration") {
            let Some((name, declared)) = field.field(Field::Name).zip(field.field(Field::Type)) else {
                continue;
            };
            let value = self.value_of_type(declared);
            let value = self.code.defined(name, value);
            self.code.add_member(class, name.text(), Value, value);
        }
        for (position, declared) in body.into_iter().flat_map(|body| body.fields(Field::Type)).enumerate() {
            let value = self.value_of_type(declared);
            self.code.add_member(class, position.to_string(), Value, value);
        }
        let value = match body.map(Node::kind) {
            Some("ordered_field_declaration_list") => self.code.add(Expr::Scope(class)),
            Some(_) => return,
            None => {
                let instance = self.code.add(Expr::Instance(unit));
                self.code.defined(name, instance)
            }
        };
        self.code.add_member(scope, name.text(), Value, value);
    }

    fn inherit(&mut self, scope: ScopeId, base: Node<'a>) {
        if let Some(name) =
            super::types::simple_name(base).filter(|name| !super::types::is_marker(name.text()))
        {
            let value = self.path(base, Type);
            self.code.inherit(scope, name, value);
        }
    }

    fn alias(&mut self, node: Node<'a>) -> Id {
        let owner =
            node.field(Field::TypeParameters).map(|_| self.code.new_scope(ScopeKind::Namespace, None, None));
        owner.into_iter().for_each(|owner| self.type_parameters(node, owner, None));
        node.field(Field::Type)
            .or(node.field(Field::Bounds))
            .map_or(UNKNOWN, |aliased| self.value_of_type(aliased))
    }

    fn implementation(&mut self, node: Node<'a>) -> Option<()> {
        let declared = node.field(Field::Type)?;
        let block = self.code.new_scope(ScopeKind::Extension(UNKNOWN), None, None);
        self.type_parameters(node, block, Some(declared));
        self.code.scope(block).kind = ScopeKind::Extension(self.extended(declared));
        self.holding(block, |this| {
            node.field(Field::Trait).into_iter().for_each(|implemented| this.inherit(block, implemented));
            node.field(Field::Body).into_iter().for_each(|body| this.items(body, block));
        });
        if node.field_text(Field::Trait).is_some_and(|implemented| implemented.ends_with("Deref")) {
            let block_type = self.code.add(Expr::Scope(block));
            let target = self.code.member(block_type, "Target", Type);
            let target = self.code.add(Expr::Instance(target));
            let deref = self.code.new_scope(ScopeKind::Extension(UNKNOWN), None, None);
            self.code.scope(deref).kind = self.code.scope(block).kind;
            self.code.scope(deref).bases.push(target);
        }
        Some(())
    }

    pub fn function(&mut self, function: FunctionId, node: Node<'a>) {
        if node.field(Field::TypeParameters).is_some() {
            let owner = self.code.generics_of(function);
            self.type_parameters(node, owner, None);
        }
        for parameter in
            node.items(Field::Parameters).filter(|parameter| parameter.kind() != "attribute_item")
        {
            let pattern = parameter.field(Field::Pattern);
            if parameter.kind() == "self_parameter" || pattern.is_some_and(|pattern| pattern.kind() == "self")
            {
                self.code.function(function).has_receiver = true;
                continue;
            }
            let value = self.value_of_type(parameter.field(Field::Type).unwrap_or(parameter));
            self.code.add_parameter(
                function,
                value,
                if parameter.kind() == "variadic_parameter" { Takes::Rest } else { Takes::One },
            );
            pattern.into_iter().for_each(|pattern| self.bind(pattern, value));
        }
        let returns = node.field(Field::ReturnType).map_or(NOTHING, |declared| self.value_of_type(declared));
        // An attribute, such as `cfg`, may take a parameter away.
        let is_rewritten = node
            .items(Field::Parameters)
            .any(|parameter| parameter.kind() == "attribute_item" || parameter.has("attribute_item"));
        let lowered = self.code.function(function);
        (lowered.returns, lowered.is_strict, lowered.is_stub) =
            (returns, !is_rewritten, node.field(Field::Body).is_none());
        node.field(Field::Body).map(|body| self.expr(body));
    }
}
