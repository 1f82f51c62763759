use tree_sitter::Node;

use super::{Field, Rule};
use crate::DefinitionKind::{Constant, Function, Interface, Method, Struct, Type, Variable};
use crate::walker::{Found, Walker, children};
use crate::{DefinitionKind, Import, ImportedName};

pub(super) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "function_declaration" => Rule::Define(Function),
        "method_declaration" => Rule::Visit(method),
        "type_spec" | "type_alias" => Rule::Visit(named_type),
        "method_elem" => Rule::Visit(interface_method),
        "field_declaration" => Rule::Visit(field),
        "const_spec" | "var_spec" => Rule::Visit(value),
        "import_spec" => Rule::Visit(import),
        "comment" => Rule::Comment,
        _ => return None,
    })
}

fn method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let receiver = walker.field(node, Field::Receiver).and_then(|list| children(list).pop());
    let owner = receiver.and_then(|receiver| type_name(walker, receiver)).map(|name| walker.text(name));
    walker.define(Found { owner, ..Found::new(Method, walker.field(node, Field::Name)?, node) })
}

/// `Cart`, for a declaration of the type `*shop.Cart[T]`.
fn type_name<'a>(walker: &Walker<'a>, declaration: Node<'a>) -> Option<Node<'a>> {
    let inner = |outer: &Node<'a>| match outer.kind() {
        "pointer_type" | "parenthesized_type" => outer.named_child(0),
        "generic_type" => walker.field(*outer, Field::Type),
        "qualified_type" => walker.field(*outer, Field::Name),
        _ => None,
    };
    std::iter::successors(walker.field(declaration, Field::Type), inner).last()
}

fn named_type<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let kind = match walker.field(node, Field::Type)?.kind() {
        "struct_type" => Struct,
        "interface_type" => Interface,
        _ => Type,
    };
    define_spec(walker, kind, node)
}

fn interface_method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    (walker.scope_kind() == Some(Interface)).then(|| walker.define_named(Method, node))?
}

fn field<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    if !matches!(walker.scope_kind()?, Struct | DefinitionKind::Field) {
        return None;
    }
    match walker.field(node, Field::Name) {
        Some(_) => define_spec(walker, DefinitionKind::Field, node),
        // An embedded field is named after its type.
        None => walker.define(Found::new(DefinitionKind::Field, type_name(walker, node)?, node)),
    }
}

fn value<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let holder = walker.ancestors().filter(|ancestor| ancestor.kind() != "var_spec_list").nth(1)?;
    if holder.kind() != "source_file" && !holder.is_error() {
        return None;
    }
    let value = walker.field(node, Field::Value).and_then(|list| list.named_child(0));
    let kind = match node.kind() {
        "const_spec" => Constant,
        _ if value.is_some_and(|value| value.kind() == "func_literal") => Function,
        _ => Variable,
    };
    define_spec(walker, kind, node)
}

fn define_spec<'a>(walker: &mut Walker<'a>, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
    // Outside a group in parentheses, the comment stands above the keyword.
    let is_alone = |parent: &Node<'a>| parent.kind().ends_with("_declaration") && parent.child_count() == 2;
    let opening = walker.parent().filter(is_alone).unwrap_or(node);
    let mut names = walker.fields(node, Field::Name);
    let last = names.pop()?;
    for name in names {
        walker.declare(Found { opening, ..Found::new(kind, name, node) });
    }
    walker.define(Found { opening, ..Found::new(kind, last, node) })
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut import = Import { module: walker.field_text(node, Field::Path)?.to_owned(), ..Import::default() };
    match walker.field_text(node, Field::Name) {
        Some(".") => import.names.push(ImportedName::new("*", None)),
        alias => import.alias = alias.map(str::to_owned),
    }
    walker.import(node, import)
}
