//! Imports of JavaScript and TypeScript: statements, re-exports, `require()` and `import()`.

use crate::languages::Field;
use crate::syntax::Node;
use crate::walker::Walker;
use crate::{Import, ImportedName};

pub(super) fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut import = Import::default();
    let mut source = node.field(Field::Source);
    for clause in node.children() {
        let is_require = clause.kind() == "import_require_clause";
        if is_require {
            source = clause.field(Field::Source);
        } else if clause.kind() != "import_clause" {
            continue;
        }
        for part in clause.children() {
            match part.kind() {
                "identifier" if is_require => import.alias = Some(part.text().to_owned()),
                "identifier" => import.names.push(ImportedName::new("default", Some(part.text()))),
                _ => add_bindings(part, &mut import),
            }
        }
    }
    walker.import(node, Import { module: source?.unquoted().to_owned(), ..import })
}

pub(super) fn reexport<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let module = node.field_text(Field::Source)?.to_owned();
    let mut import = Import { module, is_reexport: true, ..Import::default() };
    for part in node.tokens() {
        add_bindings(part, &mut import);
    }
    walker.import(node, import)
}

fn add_bindings(part: Node<'_>, import: &mut Import) {
    match part.kind() {
        "*" => import.names.push(ImportedName::new("*", None)),
        "namespace_import" | "namespace_export" => {
            import.alias = part.tokens().last().map(|name| name.unquoted().to_owned());
        }
        "named_imports" | "export_clause" => import.names.extend(part.children().filter_map(|item| {
            Some(ImportedName::new(item.field_text(Field::Name)?, item.field_text(Field::Alias)))
        })),
        _ => {}
    }
}

pub(super) fn require<'a>(walker: &mut Walker<'a>, call: Node<'a>) -> Option<()> {
    let mut import = Import { module: required_module(call)?.to_owned(), ..Import::default() };
    let mut holder = call.ancestors().find(|ancestor| ancestor.kind() != "await_expression");
    let member = holder.and_then(|access| access.field_text(Field::Property));
    if member.is_some() {
        holder = call.ancestors().nth(1);
    }
    let target = holder.filter(|holder| holder.kind() == "variable_declarator");
    match (target.and_then(|declarator| declarator.field(Field::Name)), member) {
        (Some(name), Some(member)) if name.kind() == "identifier" => {
            let alias = Some(name.text()).filter(|alias| *alias != member);
            import.names.push(ImportedName::new(member, alias));
        }
        (Some(name), None) if name.kind() == "identifier" => import.alias = Some(name.text().to_owned()),
        (Some(pattern), None) if pattern.kind() == "object_pattern" => {
            import.names.extend(pattern.children().filter_map(destructured));
        }
        _ => {}
    }
    let assigned = holder.and_then(|holder| holder.field_text(Field::Left));
    import.is_reexport =
        assigned.is_some_and(|left| left.starts_with("module.exports") || left.starts_with("exports."));
    walker.import(call, import)
}

fn destructured(item: Node<'_>) -> Option<ImportedName> {
    match item.kind() {
        "shorthand_property_identifier_pattern" => Some(ImportedName::new(item.text(), None)),
        "object_assignment_pattern" => Some(ImportedName::new(item.field_text(Field::Left)?, None)),
        _ => {
            let alias = item.field(Field::Value).filter(|value| value.kind() == "identifier");
            Some(ImportedName::new(item.field_text(Field::Key)?, alias.map(|alias| alias.text())))
        }
    }
}

pub(super) fn required_module<'a>(call: Node<'a>) -> Option<&'a str> {
    let function = call.field(Field::Function)?;
    if !matches!(function.text(), "require" | "import") {
        return None;
    }
    let argument = call.items(Field::Arguments).next()?;
    let is_literal = matches!(argument.kind(), "string" | "template_string");
    is_literal.then(|| argument.unquoted()).filter(|module| !module.contains("${"))
}
