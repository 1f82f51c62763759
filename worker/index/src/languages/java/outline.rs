use crate::DefinitionKind::{Class, Constant, Constructor, Enum, Interface, Method, Record, Variant};
use crate::languages::{Field, Rule};
use crate::syntax::Node;
use crate::walker::{Found, Walker};
use crate::{DefinitionKind, Import, ImportedName};

pub(in crate::languages) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "class_declaration" => Rule::Define(Class),
        "interface_declaration" | "annotation_type_declaration" => Rule::Define(Interface),
        "enum_declaration" => Rule::Define(Enum),
        "enum_constant" => Rule::Define(Variant),
        "record_declaration" => Rule::Visit(record),
        "method_declaration" | "annotation_type_element_declaration" => Rule::Visit(method),
        "constructor_declaration" | "compact_constructor_declaration" => Rule::Define(Constructor),
        "variable_declarator" => Rule::Visit(field),
        "import_declaration" => Rule::Visit(import),
        "line_comment" | "block_comment" => Rule::Comment,
        "string_literal" => Rule::Text(|_| false),
        _ => return None,
    })
}

fn method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let name = node.field(Field::Name)?;
    let annotations = node.token("modifiers").into_iter().flat_map(Node::children);
    let is_marked = annotations
        .filter_map(|it| it.field_text(Field::Name))
        .any(|it| it.ends_with("Test") || it == "TestFactory");
    // JUnit 3 goes by the name.
    let is_named_so =
        name.text().starts_with("test") && walker.scope().is_some_and(|class| class.name.contains("Test"));
    walker.define(Found { is_test: is_marked || is_named_so, ..Found::new(Method, name, node) })
}

fn record<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    walker.define_named(Record, node)?;
    for component in node.items(Field::Parameters) {
        walker.declare(Found::new(DefinitionKind::Field, component.field(Field::Name)?, component));
    }
    Some(())
}

fn field<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let declaration = node.parent()?;
    let kind = match declaration.kind() {
        "constant_declaration" => Constant,
        "field_declaration" if is_static_final(declaration) => Constant,
        "field_declaration" => DefinitionKind::Field,
        _ => return None,
    };
    let opening = if declaration.field(Field::Declarator) == Some(node) { declaration } else { node };
    walker.define(Found { opening, ..Found::new(kind, node.field(Field::Name)?, node) })
}

fn is_static_final(declaration: Node<'_>) -> bool {
    declaration.token("modifiers").is_some_and(|modifiers| modifiers.has("static") && modifiers.has("final"))
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let (module, name) = match node.children().collect::<Vec<_>>()[..] {
        [path, _asterisk] => (path.text(), "*"),
        [path] => path.text().rsplit_once('.')?,
        _ => return None,
    };
    let (module, names) = (module.split_whitespace().collect(), vec![ImportedName::new(name.trim(), None)]);
    walker.import(node, Import { module, names, ..Import::default() })
}
