use tree_sitter::Node;

use super::{Field, Rule};
use crate::DefinitionKind::{Class, Constant, Function, Method, Type, Variable};
use crate::walker::{Found, Walker, children};
use crate::{DefinitionKind, Import, ImportedName};

pub(super) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "class_definition" => Rule::Define(Class),
        "function_definition" => Rule::Visit(function),
        "assignment" => Rule::Visit(assignment),
        "type_alias_statement" => Rule::Visit(type_alias),
        "import_statement" => Rule::Visit(import),
        "import_from_statement" | "future_import_statement" => Rule::Visit(import_from),
        "decorator" => Rule::Attribute,
        "comment" => Rule::Comment,
        "string" => Rule::Opaque,
        _ => return None,
    })
}

fn function<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    walker.define_named(if walker.scope_kind() == Some(Class) { Method } else { Function }, node)
}

fn assignment<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let scope = walker.scope_kind();
    let is_lambda = walker.field(node, Field::Right).is_some_and(|value| value.kind() == "lambda");
    if !is_lambda && !matches!(scope, None | Some(Class)) {
        return None;
    }
    let mut targets = vec![walker.field(node, Field::Left)?];
    while let Some(target) = targets.pop() {
        match target.kind() {
            "identifier" => {
                let kind = match (scope, is_lambda) {
                    (Some(Class), true) => Method,
                    (Some(Class), false) => DefinitionKind::Field,
                    (_, true) => Function,
                    _ if walker.text(target).contains(char::is_lowercase) => Variable,
                    _ => Constant,
                };
                walker.declare(Found::new(kind, target, node));
            }
            "pattern_list" | "tuple_pattern" | "list_pattern" | "list_splat_pattern" => {
                targets.extend(children(target).into_iter().rev());
            }
            _ => {}
        }
    }
    Some(())
}

fn type_alias<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut name = walker.field(node, Field::Left)?.named_child(0)?;
    if name.kind() == "generic_type" {
        name = name.named_child(0)?;
    }
    // The grammar also reads `type(x).name = value` as an alias.
    (name.kind() == "identifier").then(|| walker.define(Found::new(Type, name, node)))?
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    for ImportedName { name, alias } in imported_names(walker, node) {
        walker.import(node, Import { module: name, alias, ..Import::default() });
    }
    Some(())
}

fn import_from<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let module = walker.field_text(node, Field::ModuleName).unwrap_or("__future__").replace(' ', "");
    let mut names = imported_names(walker, node);
    if children(node).iter().any(|child| child.kind() == "wildcard_import") {
        names.push(ImportedName::new("*", None));
    }
    walker.import(node, Import { module, names, ..Import::default() })
}

fn imported_names<'a>(walker: &Walker<'a>, node: Node<'a>) -> Vec<ImportedName> {
    let imported = |item| {
        let name = walker.field_text(item, Field::Name).unwrap_or(walker.text(item));
        ImportedName::new(name, walker.field_text(item, Field::Alias))
    };
    walker.fields(node, Field::Name).into_iter().map(imported).collect()
}
