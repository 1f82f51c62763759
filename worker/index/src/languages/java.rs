use tree_sitter::Node;

use super::{Field, Rule};
use crate::DefinitionKind::{Class, Constant, Constructor, Enum, Interface, Method, Record, Variant};
use crate::walker::{Found, Walker, children};
use crate::{DefinitionKind, Import, ImportedName};

pub(super) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "class_declaration" => Rule::Define(Class),
        "interface_declaration" | "annotation_type_declaration" => Rule::Define(Interface),
        "enum_declaration" => Rule::Define(Enum),
        "enum_constant" => Rule::Define(Variant),
        "record_declaration" => Rule::Visit(record),
        "method_declaration" | "annotation_type_element_declaration" => Rule::Define(Method),
        "constructor_declaration" | "compact_constructor_declaration" => Rule::Define(Constructor),
        "variable_declarator" => Rule::Visit(field),
        "import_declaration" => Rule::Visit(import),
        "line_comment" | "block_comment" => Rule::Comment,
        _ => return None,
    })
}

fn record<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    walker.define_named(Record, node)?;
    for component in children(walker.field(node, Field::Parameters)?) {
        walker.declare(Found::new(DefinitionKind::Field, walker.field(component, Field::Name)?, component));
    }
    Some(())
}

fn field<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let declaration = walker.parent()?;
    let kind = match declaration.kind() {
        "constant_declaration" => Constant,
        "field_declaration" if is_static_final(declaration) => Constant,
        "field_declaration" => DefinitionKind::Field,
        _ => return None,
    };
    let opening = if walker.field(declaration, Field::Declarator) == Some(node) { declaration } else { node };
    walker.define(Found { opening, ..Found::new(kind, walker.field(node, Field::Name)?, node) })
}

fn is_static_final(declaration: Node<'_>) -> bool {
    const MAX_MODIFIERS: usize = 64;
    declaration.child(0).is_some_and(|modifiers| {
        let mut cursor = modifiers.walk();
        let words = modifiers.children(&mut cursor).take(MAX_MODIFIERS);
        words.filter(|word| matches!(word.kind(), "static" | "final")).count() == 2
    })
}

fn import<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let (module, name) = match children(node)[..] {
        [path, _asterisk] => (walker.text(path), "*"),
        [path] => walker.text(path).rsplit_once('.')?,
        _ => return None,
    };
    let (module, names) = (module.split_whitespace().collect(), vec![ImportedName::new(name.trim(), None)]);
    walker.import(node, Import { module, names, ..Import::default() })
}
