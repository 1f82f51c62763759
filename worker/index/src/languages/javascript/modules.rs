//! Lowers imports and exports, those of CommonJS too.

use super::outline_imports::required_module;
use super::statements::Lowering;
use crate::EdgeKind;
use crate::code::Space::{Type, Value};
use crate::code::{CALLED, Expr, FILE, Id, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

const DEFAULT: &str = "default";

pub(super) fn is_required(value: Node<'_>) -> bool {
    let inner =
        matches!(value.kind(), "member_expression" | "await_expression").then(|| value.child(0)).flatten();
    required_module(inner.unwrap_or(value)).is_some()
}

impl<'a> Lowering<'_, 'a> {
    pub fn module(&mut self, source: Node<'a>) -> Id {
        let module = self.code.module(source.unquoted());
        self.code.site(EdgeKind::Import, source, module)
    }

    pub fn import(&mut self, node: Node<'a>) -> Option<()> {
        let clause = node.token("import_clause").or(node.token("import_require_clause"));
        let module = self.module(node.field(Field::Source).or_else(|| clause?.field(Field::Source))?);
        for part in clause?.children() {
            match part.kind() {
                "identifier" if clause?.kind() == "import_clause" => {
                    let (value, as_type) = self.imported(module, DEFAULT, part);
                    self.define(part, Some(value), Some(as_type));
                }
                "identifier" | "namespace_import" => {
                    self.define(part.child(0).unwrap_or(part), Some(module), Some(module))
                }
                "named_imports" => {
                    for item in part.children() {
                        let name = item.field(Field::Name)?;
                        let (value, as_type) = self.imported(module, name.unquoted(), name);
                        self.define(item.field(Field::Alias).unwrap_or(name), Some(value), Some(as_type));
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    /// What the module has under the name, as a value and as a type.
    fn imported(&mut self, module: Id, name: &'a str, written: Node<'a>) -> (Id, Id) {
        let (value, as_type) = (self.code.member(module, name, Value), self.code.member(module, name, Type));
        let either = self.code.add(Expr::Or(value, as_type));
        if name != DEFAULT {
            self.code.site(EdgeKind::Import, written, either);
            return (value, as_type);
        }
        // A CommonJS module is its own default.
        let either = self.code.add(Expr::Or(either, module));
        (self.code.site(EdgeKind::Import, written, either), as_type)
    }

    pub fn export(&mut self, node: Node<'a>) -> Option<()> {
        let module = node.field(Field::Source).map(|source| self.module(source));
        node.children()
            .filter(|child| child.kind() == "decorator")
            .for_each(|decorator| _ = self.expr(decorator));
        if let Some(declaration) = node.field(Field::Declaration) {
            self.declared.clear();
            self.statement(declaration);
            for name in std::mem::take(&mut self.declared) {
                self.pass_on(name, if node.has(DEFAULT) { DEFAULT } else { name });
            }
        } else if let Some(clause) = node.token("export_clause") {
            for item in clause.children() {
                let name = item.field(Field::Name)?;
                let alias = item.field(Field::Alias).unwrap_or(name).unquoted();
                match module.map(|module| self.imported(module, name.unquoted(), name)) {
                    Some(both) => self.export_both(alias, both),
                    None => self.pass_on(name.text(), alias),
                }
            }
        } else if let Some(module) = module {
            match node.token("namespace_export") {
                Some(alias) => self.export_both(alias.tokens().last()?.unquoted(), (module, module)),
                None => self.code.scope(self.exports).globs.push(module),
            }
        } else {
            let source = node.children().last()?;
            let name = source.field(Field::Name).or(node.token(DEFAULT)).unwrap_or(source);
            let value = self.named(source, name, UNKNOWN);
            match (node.has("="), source.kind()) {
                (true, _) => self.export_whole(value),
                (_, "identifier") => self.pass_on(source.text(), DEFAULT),
                _ => self.export_both(DEFAULT, (value, value)),
            }
        }
        Some(())
    }

    fn pass_on(&mut self, name: &'a str, alias: &'a str) {
        if self.exports != FILE {
            let value = self.code.variable(name, Value);
            return value
                .into_iter()
                .for_each(|value| self.code.add_member(self.exports, alias, Value, value));
        }
        // As the top level has it in the end, wherever the export stands.
        let top_level = self.code.add(Expr::Scope(self.code.lookup_scope()));
        let both = (self.code.member(top_level, name, Value), self.code.member(top_level, name, Type));
        self.export_both(alias, both);
    }

    fn export_both(&mut self, name: &'a str, (value, as_type): (Id, Id)) {
        self.code.add_member(self.exports, name, Value, value);
        self.code.add_member(self.exports, name, Type, as_type);
    }

    /// `module.exports = value`.
    pub fn export_whole(&mut self, value: Id) {
        self.code.scope(FILE).globs.push(value);
        self.code.add_fallback(FILE, CALLED, Value, value);
    }
}
