//! Definitions of JavaScript and TypeScript, whose grammars extend each other.

use tree_sitter::Node;

use super::{Field, Rule, javascript_imports as imports};
use crate::DefinitionKind::{
    self, Class, Constant, Constructor, Enum, Function, Interface, Method, Module, Type, Variable, Variant,
};
use crate::walker::{Found, Walker, children};

/// Parentheses, casts and modifiers around a node are looked through this far.
const MAX_WRAPPERS: usize = 8;

pub(super) fn rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            Rule::Visit(|walker, node| declaration(walker, Function, node))
        }
        "class_declaration" | "abstract_class_declaration" => {
            Rule::Visit(|walker, node| declaration(walker, Class, node))
        }
        "interface_declaration" => Rule::Visit(|walker, node| declaration(walker, Interface, node)),
        "type_alias_declaration" => Rule::Visit(|walker, node| declaration(walker, Type, node)),
        "enum_declaration" => Rule::Visit(|walker, node| declaration(walker, Enum, node)),
        "module" | "internal_module" => Rule::Visit(|walker, node| declaration(walker, Module, node)),
        "enum_body" => Rule::Visit(variants),
        "function_expression" | "generator_function" | "arrow_function" | "class" => Rule::Visit(expression),
        "method_definition" | "abstract_method_signature" => Rule::Visit(method),
        "method_signature" | "property_signature" => Rule::Visit(member_signature),
        "field_definition" | "public_field_definition" => Rule::Visit(field),
        "pair" => Rule::Visit(pair),
        "variable_declarator" => Rule::Visit(variable),
        "assignment_expression" => Rule::Visit(assignment),
        "import_statement" => Rule::Visit(imports::import),
        "export_statement" => Rule::Visit(imports::reexport),
        "call_expression" => Rule::Visit(imports::require),
        "decorator" => Rule::Attribute,
        "comment" => Rule::Comment,
        _ => return None,
    })
}

fn is_modifier(node: &Node<'_>) -> bool {
    matches!(node.kind(), "export_statement" | "ambient_declaration")
}

fn declaration<'a>(walker: &mut Walker<'a>, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
    let opening = walker.ancestors().take(MAX_WRAPPERS).take_while(is_modifier).last().unwrap_or(node);
    walker.define(Found { opening, ..Found::new(kind, walker.field(node, Field::Name)?, node) })
}

fn variants<'a>(walker: &mut Walker<'a>, body: Node<'a>) -> Option<()> {
    for variant in children(body) {
        walker.declare(Found::new(Variant, walker.field(variant, Field::Name).unwrap_or(variant), variant));
    }
    Some(())
}

/// A function or class that no variable or property names: it may have a name itself, or be the default export.
fn expression<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let holder = walker.ancestors().take(MAX_WRAPPERS).find(|ancestor| !is_transparent(*ancestor))?;
    let kind = kind_of_value(node)?;
    match holder.kind() {
        "variable_declarator" | "pair" | "field_definition" | "public_field_definition" => None,
        "assignment_expression" if assigned_name(walker, holder).is_some() => None,
        "export_statement" => {
            let default = || holder.children(&mut holder.walk()).find(|word| word.kind() == "default");
            let name = walker.field(node, Field::Name).or_else(default)?;
            walker.define(Found { opening: holder, ..Found::new(kind, name, node) })
        }
        _ => walker.define_named(kind, node),
    }
}

fn is_transparent(node: Node<'_>) -> bool {
    matches!(node.kind(), "parenthesized_expression" | "as_expression" | "satisfies_expression")
}

/// `Function` or `Class`, if the value is one.
fn kind_of_value<'a>(value: Node<'a>) -> Option<DefinitionKind> {
    let inner = |outer: &Node<'a>| is_transparent(*outer).then(|| outer.named_child(0))?;
    match std::iter::successors(Some(value), inner).take(MAX_WRAPPERS).last()?.kind() {
        "function_expression" | "generator_function" | "arrow_function" => Some(Function),
        "class" => Some(Class),
        _ => None,
    }
}

fn held_kind<'a>(walker: &Walker<'a>, holder: Node<'a>, field: Field) -> Option<DefinitionKind> {
    kind_of_value(walker.field(holder, field)?)
}

fn as_member(kind: DefinitionKind) -> DefinitionKind {
    if kind == Function { Method } else { kind }
}

fn method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let is_constructor = walker.field_text(node, Field::Name)? == "constructor";
    walker.define_named(if is_constructor { Constructor } else { Method }, node)
}

/// Members of a type that is written out in a parameter or a cast define nothing.
fn member_signature<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    if walker.parent()?.kind() == "object_type" && walker.scope_kind() != Some(Type) {
        return None;
    }
    match node.kind() {
        "method_signature" => method(walker, node),
        _ => walker.define_named(DefinitionKind::Field, node),
    }
}

fn field<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let name = walker.field(node, Field::Name).or(walker.field(node, Field::Property))?;
    let kind = held_kind(walker, node, Field::Value).map_or(DefinitionKind::Field, as_member);
    walker.define(Found::new(kind, name, node))
}

fn pair<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let kind = as_member(held_kind(walker, node, Field::Value)?);
    walker.define(Found::new(kind, walker.field(node, Field::Key)?, node))
}

fn variable<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let statement = walker.parent()?;
    let kind = held_kind(walker, node, Field::Value).or_else(|| {
        let is_import = imports::binds_module(walker, node);
        let is_constant = walker.field_text(statement, Field::Kind) == Some("const");
        (is_module_level(walker) && !is_import).then_some(if is_constant { Constant } else { Variable })
    })?;
    let opening = match statement.named_child(0) {
        Some(first) if first != node => node,
        _ => {
            walker.ancestors().skip(1).take(MAX_WRAPPERS).take_while(is_modifier).last().unwrap_or(statement)
        }
    };
    let name = walker.field(node, Field::Name)?;
    if name.kind() == "identifier" {
        return walker.define(Found { opening, ..Found::new(kind, name, node) });
    }
    let mut patterns = vec![name];
    while let Some(pattern) = patterns.pop() {
        match pattern.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                walker.declare(Found { opening, ..Found::new(kind, pattern, node) });
            }
            "object_pattern" | "array_pattern" | "rest_pattern" => {
                patterns.extend(children(pattern).into_iter().rev())
            }
            _ => patterns.extend(walker.field(pattern, Field::Value).or(walker.field(pattern, Field::Left))),
        }
    }
    Some(())
}

/// Whether the statement around the current node stands directly in a file or a namespace.
fn is_module_level(walker: &Walker<'_>) -> bool {
    let around = walker.ancestors().skip(1).take(MAX_WRAPPERS).filter(|ancestor| !is_modifier(ancestor));
    let mut kinds = around.map(|ancestor| ancestor.kind());
    matches!(
        (kinds.next(), kinds.next()),
        (Some("program"), _)
            | (Some("ERROR"), None | Some("program"))
            | (_, Some("module" | "internal_module"))
    )
}

/// `Cart.prototype.total = function` and the like, and whatever a module puts on `exports`.
fn assignment<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let (name, object) = assigned_name(walker, node)?;
    let is_export = matches!(object, Some("exports" | "module.exports"));
    let owner = object
        .filter(|object| !is_export && *object != "this")
        .map(|path| path.trim_end_matches(".prototype"));
    let kind = match held_kind(walker, node, Field::Right) {
        Some(kind) if object.is_some() && !is_export => as_member(kind),
        Some(kind) => kind,
        None if is_export
            && walker.parent()?.kind() == "expression_statement"
            && is_new_value(walker, node) =>
        {
            Variable
        }
        None => return None,
    };
    walker.define(Found { owner, ..Found::new(kind, name, node) })
}

/// Not so in `exports.total = total`, nor in the `exports.a = exports.b = void 0` that compilers write.
fn is_new_value<'a>(walker: &Walker<'a>, assignment: Node<'a>) -> bool {
    let value = walker.field(assignment, Field::Right).map(|value| value.kind());
    !matches!(value, Some("identifier" | "assignment_expression" | "unary_expression"))
}

/// The name that an assignment gives, and the object that gets it.
fn assigned_name<'a>(walker: &Walker<'a>, assignment: Node<'a>) -> Option<(Node<'a>, Option<&'a str>)> {
    let target = walker.field(assignment, Field::Left)?;
    if target.kind() == "identifier" {
        return Some((target, None));
    }
    let is_path = |text: &&str| text.chars().all(|letter| letter.is_alphanumeric() || "._$".contains(letter));
    let object = walker.field_text(target, Field::Object).filter(is_path)?;
    let name = walker.field(target, Field::Property)?;
    if walker.text(target) != "module.exports" {
        return Some((name, Some(object)));
    }
    let own_name = walker.field(assignment, Field::Right).and_then(|value| walker.field(value, Field::Name));
    Some((own_name.unwrap_or(name), None))
}
