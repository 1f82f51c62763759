//! Imports of JavaScript and TypeScript: statements, re-exports, `require()` and `import()`.

use tree_sitter::Node;

use super::Field;
use crate::walker::{Walker, children};
use crate::{Import, ImportedName};

pub(super) fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut import = Import::default();
    let mut source = walker.field(node, Field::Source);
    for clause in children(node) {
        let is_require = clause.kind() == "import_require_clause";
        if is_require {
            source = walker.field(clause, Field::Source);
        } else if clause.kind() != "import_clause" {
            continue;
        }
        for part in children(clause) {
            match part.kind() {
                "identifier" if is_require => import.alias = Some(walker.text(part).to_owned()),
                "identifier" => import.names.push(ImportedName::new("default", Some(walker.text(part)))),
                _ => add_bindings(walker, part, &mut import),
            }
        }
    }
    walker.import(node, Import { module: walker.unquoted(source?).to_owned(), ..import })
}

pub(super) fn reexport<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let module = walker.field_text(node, Field::Source)?.to_owned();
    let mut import = Import { module, is_reexport: true, ..Import::default() };
    for part in node.children(&mut node.walk()) {
        add_bindings(walker, part, &mut import);
    }
    walker.import(node, import)
}

fn add_bindings<'a>(walker: &Walker<'a>, part: Node<'a>, import: &mut Import) {
    match part.kind() {
        "*" => import.names.push(ImportedName::new("*", None)),
        "namespace_import" | "namespace_export" => {
            import.alias =
                part.children(&mut part.walk()).last().map(|name| walker.unquoted(name).to_owned());
        }
        "named_imports" | "export_clause" => {
            import.names.extend(children(part).into_iter().filter_map(|item| {
                Some(ImportedName::new(
                    walker.field_text(item, Field::Name)?,
                    walker.field_text(item, Field::Alias),
                ))
            }))
        }
        _ => {}
    }
}

pub(super) fn require<'a>(walker: &mut Walker<'a>, call: Node<'a>) -> Option<()> {
    let mut import = Import { module: required_module(walker, call)?.to_owned(), ..Import::default() };
    let mut holder = walker.ancestors().find(|ancestor| ancestor.kind() != "await_expression");
    let member = holder.and_then(|access| walker.field_text(access, Field::Property));
    if member.is_some() {
        holder = walker.ancestors().nth(1);
    }
    let target = holder.filter(|holder| holder.kind() == "variable_declarator");
    match (target.and_then(|declarator| walker.field(declarator, Field::Name)), member) {
        (Some(name), Some(member)) if name.kind() == "identifier" => {
            let alias = Some(walker.text(name)).filter(|alias| *alias != member);
            import.names.push(ImportedName::new(member, alias));
        }
        (Some(name), None) if name.kind() == "identifier" => {
            import.alias = Some(walker.text(name).to_owned())
        }
        (Some(pattern), None) if pattern.kind() == "object_pattern" => {
            import.names.extend(children(pattern).into_iter().filter_map(|item| destructured(walker, item)));
        }
        _ => {}
    }
    let assigned = holder.and_then(|holder| walker.field_text(holder, Field::Left));
    import.is_reexport =
        assigned.is_some_and(|left| left.starts_with("module.exports") || left.starts_with("exports."));
    walker.import(call, import)
}

fn destructured<'a>(walker: &Walker<'a>, item: Node<'a>) -> Option<ImportedName> {
    match item.kind() {
        "shorthand_property_identifier_pattern" => Some(ImportedName::new(walker.text(item), None)),
        "object_assignment_pattern" => Some(ImportedName::new(walker.field_text(item, Field::Left)?, None)),
        _ => {
            let alias = walker.field(item, Field::Value).filter(|value| value.kind() == "identifier");
            Some(ImportedName::new(
                walker.field_text(item, Field::Key)?,
                alias.map(|alias| walker.text(alias)),
            ))
        }
    }
}

/// Whether a variable only names a module, or one of its members.
pub(super) fn binds_module<'a>(walker: &Walker<'a>, declarator: Node<'a>) -> bool {
    let call = walker.field(declarator, Field::Value).and_then(|value| match value.kind() {
        "member_expression" | "await_expression" => value.named_child(0),
        _ => Some(value),
    });
    call.is_some_and(|call| required_module(walker, call).is_some())
}

fn required_module<'a>(walker: &Walker<'a>, call: Node<'a>) -> Option<&'a str> {
    let function = walker.field(call, Field::Function)?;
    if !matches!(walker.text(function), "require" | "import") {
        return None;
    }
    let argument = *children(walker.field(call, Field::Arguments)?).first()?;
    let is_literal = matches!(argument.kind(), "string" | "template_string");
    is_literal.then(|| walker.unquoted(argument)).filter(|module| !module.contains("${"))
}
