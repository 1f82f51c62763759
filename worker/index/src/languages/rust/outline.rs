use std::collections::BTreeMap;

use crate::DefinitionKind::{
    Constant, Enum, Function, Impl, Macro, Method, Module, Struct, Trait, Type, Variable, Variant,
};
use crate::languages::{Field, Rule};
use crate::syntax::Node;
use crate::walker::{Found, MAX_NAME_BYTES, Walker};
use crate::{DefinitionKind, Import, ImportedName};

pub(in crate::languages) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "struct_item" | "union_item" => Rule::Define(Struct),
        "enum_item" => Rule::Define(Enum),
        "enum_variant" => Rule::Define(Variant),
        "field_declaration" => Rule::Define(DefinitionKind::Field),
        "trait_item" => Rule::Define(Trait),
        "type_item" | "associated_type" => Rule::Define(Type),
        "const_item" => Rule::Define(Constant),
        "static_item" => Rule::Define(Variable),
        "mod_item" => Rule::Visit(module),
        "macro_definition" => Rule::Define(Macro),
        "function_item" | "function_signature_item" => Rule::Visit(function),
        "impl_item" => Rule::Visit(impl_block),
        "use_declaration" => Rule::Visit(use_tree),
        "extern_crate_declaration" => Rule::Visit(extern_crate),
        "attribute_item" => Rule::Attribute,
        "line_comment" | "block_comment" => Rule::Comment,
        "token_tree" | "macro_rule" => Rule::Opaque,
        "string_literal" | "raw_string_literal" => Rule::Text(|_| false),
        _ => return None,
    })
}

fn function<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let kind = if matches!(walker.scope_kind(), Some(Impl | Trait)) { Method } else { Function };
    let mut attributes = walker.attributes(node).filter_map(|attribute| attribute.child(0)?.child(0));
    let is_test = attributes.any(|path| path.text().ends_with("test") || path.text() == "test_case");
    walker.define(Found { is_test, ..Found::new(kind, node.field(Field::Name)?, node) })
}

/// All of a module that is compiled only for tests is test code.
fn module<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let is_for_tests = |text: &str| text == "#[cfg(test)]" || text.starts_with("#[cfg(all(test,");
    let is_test = walker.attributes(node).any(|attribute| is_for_tests(attribute.text()));
    walker.define(Found { is_test, ..Found::new(Module, node.field(Field::Name)?, node) })
}

/// `impl<T> Debug for &shop::Cart<T>` is named `Cart`.
fn impl_block<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let inner = |outer: &Node<'a>| match outer.kind() {
        "generic_type" | "reference_type" | "pointer_type" => outer.field(Field::Type),
        "scoped_type_identifier" | "scoped_identifier" => outer.field(Field::Name),
        "dynamic_type" => outer.field(Field::Trait),
        "bounded_type" => outer.child(0),
        _ => None,
    };
    let name = std::iter::successors(node.field(Field::Type), inner).last()?;
    walker.define(Found::new(Impl, name, node))
}

/// One import for each module that the tree takes names from.
fn use_tree<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let is_reexport = is_public(node);
    let mut names_by_module: BTreeMap<String, Vec<ImportedName>> = BTreeMap::new();
    let mut branches = vec![(String::new(), node.field(Field::Argument)?)];
    while let Some((prefix, branch)) = branches.pop() {
        let join = |path: &str| {
            let parts = [prefix.as_str(), path].into_iter().filter(|part| !part.is_empty());
            parts.collect::<Vec<_>>().join("::").split_whitespace().collect::<String>()
        };
        let path = branch.field_text(Field::Path).unwrap_or_default();
        match branch.kind() {
            _ if prefix.len() > MAX_NAME_BYTES => {}
            "use_list" => branches.extend(
                branch.children().collect::<Vec<_>>().into_iter().rev().map(|item| (prefix.clone(), item)),
            ),
            "scoped_use_list" => branches.extend(branch.field(Field::List).map(|list| (join(path), list))),
            kind => {
                let path = join(if kind == "use_as_clause" { path } else { branch.text() });
                let path = path.trim_end_matches("::self").trim_start_matches("::");
                let alias = branch.field_text(Field::Alias);
                if let Some((module, name)) = path.rsplit_once("::") {
                    names_by_module
                        .entry(module.to_owned())
                        .or_default()
                        .push(ImportedName::new(name, alias));
                } else {
                    walker.import(node, whole_module(path, alias, is_reexport));
                }
            }
        }
    }
    for (module, names) in names_by_module {
        walker.import(node, Import { module, names, is_reexport, ..Import::default() });
    }
    Some(())
}

fn extern_crate<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let (name, alias) = (node.field_text(Field::Name)?, node.field_text(Field::Alias));
    walker.import(node, whole_module(name, alias, is_public(node)))
}

fn whole_module(name: &str, alias: Option<&str>, is_reexport: bool) -> Import {
    Import { module: name.to_owned(), alias: alias.map(str::to_owned), is_reexport, ..Import::default() }
}

fn is_public(item: Node<'_>) -> bool {
    item.has("visibility_modifier")
}
