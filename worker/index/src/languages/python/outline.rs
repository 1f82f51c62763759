use crate::DefinitionKind::{Class, Constant, Function, Method, Type, Variable};
use crate::languages::{Field, Rule};
use crate::syntax::Node;
use crate::walker::{Found, Walker};
use crate::{DefinitionKind, Import, ImportedName};

pub(in crate::languages) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "class_definition" => Rule::Define(Class),
        "function_definition" => Rule::Visit(function),
        "assignment" => Rule::Visit(assignment),
        "type_alias_statement" => Rule::Visit(type_alias),
        "import_statement" => Rule::Visit(import),
        "import_from_statement" | "future_import_statement" => Rule::Visit(import_from),
        "decorator" => Rule::Attribute,
        "comment" => Rule::Comment,
        "string" => Rule::Text(|text| {
            text.bytes().take(2).any(|prefix| b"fFtT".contains(&prefix)) && !text.starts_with(['"', '\''])
        }),
        _ => return None,
    })
}

fn function<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let (name, scope) = (node.field(Field::Name)?, walker.scope_kind());
    let is_test = name.text().starts_with("test") && matches!(scope, None | Some(Class));
    walker.define(Found {
        is_test,
        ..Found::new(if scope == Some(Class) { Method } else { Function }, name, node)
    })
}

fn assignment<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let scope = walker.scope_kind();
    let is_lambda = node.field(Field::Right).is_some_and(|value| value.kind() == "lambda");
    if !is_lambda && !matches!(scope, None | Some(Class)) {
        return None;
    }
    let mut targets = vec![node.field(Field::Left)?];
    while let Some(target) = targets.pop() {
        match target.kind() {
            "identifier" => {
                let kind = match (scope, is_lambda) {
                    (Some(Class), true) => Method,
                    (Some(Class), false) => DefinitionKind::Field,
                    (_, true) => Function,
                    _ if target.text().contains(char::is_lowercase) => Variable,
                    _ => Constant,
                };
                walker.declare(Found::new(kind, target, node));
            }
            "pattern_list" | "tuple_pattern" | "list_pattern" | "list_splat_pattern" => {
                targets.extend(target.children().collect::<Vec<_>>().into_iter().rev());
            }
            _ => {}
        }
    }
    Some(())
}

fn type_alias<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut name = node.field(Field::Left)?.child(0)?;
    if name.kind() == "generic_type" {
        name = name.child(0)?;
    }
    // The grammar also reads `type(x).name = value` as an alias.
    (name.kind() == "identifier").then(|| walker.define(Found::new(Type, name, node)))?
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    for ImportedName { name, alias } in imported_names(node) {
        walker.import(node, Import { module: name, alias, ..Import::default() });
    }
    Some(())
}

fn import_from<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let module = node.field_text(Field::ModuleName).unwrap_or("__future__").replace(' ', "");
    let mut names = imported_names(node);
    if node.children().any(|child| child.kind() == "wildcard_import") {
        names.push(ImportedName::new("*", None));
    }
    walker.import(node, Import { module, names, ..Import::default() })
}

fn imported_names(node: Node<'_>) -> Vec<ImportedName> {
    let imported = |item: Node<'_>| {
        ImportedName::new(item.field_text(Field::Name).unwrap_or(item.text()), item.field_text(Field::Alias))
    };
    node.fields(Field::Name).map(imported).collect()
}
