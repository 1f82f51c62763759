use crate::DefinitionKind::{Constant, Function, Interface, Method, Struct, Type, Variable};
use crate::languages::{Field, Rule};
use crate::syntax::Node;
use crate::walker::{Found, Walker};
use crate::{DefinitionKind, Import, ImportedName};

pub(in crate::languages) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "function_declaration" => Rule::Visit(function),
        "method_declaration" => Rule::Visit(method),
        "type_spec" | "type_alias" => Rule::Visit(named_type),
        "method_elem" => Rule::Visit(interface_method),
        "field_declaration" => Rule::Visit(field),
        "const_spec" | "var_spec" => Rule::Visit(value),
        "import_spec" => Rule::Visit(import),
        "comment" => Rule::Comment,
        "interpreted_string_literal" | "raw_string_literal" => Rule::Text(|_| false),
        _ => return None,
    })
}

fn function<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let name = node.field(Field::Name)?;
    walker.define(Found { is_test: is_test(name.text()), ..Found::new(Function, name, node) })
}

fn is_test(name: &str) -> bool {
    ["Test", "Fuzz", "Example"].iter().any(|start| name.starts_with(start)) && name != "TestMain"
}

fn method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let owner = node
        .items(Field::Receiver)
        .last()
        .and_then(|receiver| type_name(receiver.field(Field::Type)?))
        .map(Node::text);
    let name = node.field(Field::Name)?;
    walker.define(Found { owner, is_test: is_test(name.text()), ..Found::new(Method, name, node) })
}

/// `Cart`, of `*shop.Cart[T]`.
pub(super) fn type_name<'a>(declared: Node<'a>) -> Option<Node<'a>> {
    let inner = |outer: &Node<'a>| match outer.kind() {
        "pointer_type" | "parenthesized_type" => outer.child(0),
        "generic_type" => outer.field(Field::Type),
        "qualified_type" => outer.field(Field::Name),
        _ => None,
    };
    std::iter::successors(Some(declared), inner).last()
}

fn named_type<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let kind = match node.field(Field::Type)?.kind() {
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
    match node.field(Field::Name) {
        Some(_) => define_spec(walker, DefinitionKind::Field, node),
        // An embedded field is named after its type.
        None => walker.define(Found::new(DefinitionKind::Field, type_name(node.field(Field::Type)?)?, node)),
    }
}

fn value<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let holder = node.ancestors().filter(|ancestor| ancestor.kind() != "var_spec_list").nth(1)?;
    if holder.kind() != "source_file" && holder.kind() != "ERROR" {
        return None;
    }
    let value = node.field(Field::Value).and_then(|list| list.child(0));
    let kind = match node.kind() {
        "const_spec" => Constant,
        _ if value.is_some_and(|value| value.kind() == "func_literal") => Function,
        _ => Variable,
    };
    define_spec(walker, kind, node)
}

fn define_spec<'a>(walker: &mut Walker<'a>, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
    // Outside a group in parentheses, the comment stands above the keyword.
    let is_alone = |parent: &Node<'a>| {
        parent.kind().ends_with("_declaration")
            && parent.tokens().count() == 2
            && !parent.text()[..node.start_byte() - parent.start_byte()].contains('(')
    };
    let opening = node.parent().filter(is_alone).unwrap_or(node);
    let mut names: Vec<_> = node.fields(Field::Name).collect();
    let last = names.pop()?;
    for name in names {
        walker.declare(Found { opening, ..Found::new(kind, name, node) });
    }
    walker.define(Found { opening, ..Found::new(kind, last, node) })
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let mut import = Import { module: node.field_text(Field::Path)?.to_owned(), ..Import::default() };
    match node.field_text(Field::Name) {
        Some(".") => import.names.push(ImportedName::new("*", None)),
        alias => import.alias = alias.map(str::to_owned),
    }
    walker.import(node, import)
}
