//! Definitions of JavaScript and TypeScript, whose grammars extend each other.

use super::outline_imports as imports;
use crate::DefinitionKind::{
    self, Class, Constant, Constructor, Enum, Function, Interface, Method, Module, Test, Type, Variable,
    Variant,
};
use crate::languages::{Field, Rule};
use crate::syntax::Node;
use crate::walker::{Found, Walker};

/// Parentheses, casts and modifiers around a node are looked through this far.
const MAX_WRAPPERS: usize = 8;

pub(in crate::languages) fn rule(kind: &str) -> Option<Rule> {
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
        "call_expression" => {
            Rule::Visit(|walker, node| test(walker, node).or_else(|| imports::require(walker, node)))
        }
        "decorator" => Rule::Attribute,
        "comment" => Rule::Comment,
        "string" => Rule::Text(|_| false),
        _ => return None,
    })
}

fn is_modifier(node: &Node<'_>) -> bool {
    matches!(node.kind(), "export_statement" | "ambient_declaration")
}

fn declaration<'a>(walker: &mut Walker<'a>, kind: DefinitionKind, node: Node<'a>) -> Option<()> {
    let opening = node.ancestors().take(MAX_WRAPPERS).take_while(is_modifier).last().unwrap_or(node);
    walker.define(Found { opening, ..Found::new(kind, node.field(Field::Name)?, node) })
}

/// `it("title", () => ...)` and `describe(...)`, also with `.only`, `.each(table)` and the like.
fn test<'a>(walker: &mut Walker<'a>, call: Node<'a>) -> Option<()> {
    let runner = call.field(Field::Function)?.text().split(['.', '(', '`']).next()?;
    let mut arguments = call.items(Field::Arguments);
    let title = arguments.next().filter(|title| title.kind().ends_with("string"))?;
    let is_test = matches!(
        runner.strip_prefix(['x', 'f']).unwrap_or(runner),
        "it" | "test" | "describe" | "suite" | "context" | "specify"
    ) && arguments.any(|argument| kind_of_value(argument) == Some(Function));
    is_test.then(|| walker.define(Found::new(Test, title, call)))?
}

fn variants<'a>(walker: &mut Walker<'a>, body: Node<'a>) -> Option<()> {
    for variant in body.children() {
        walker.declare(Found::new(Variant, variant.field(Field::Name).unwrap_or(variant), variant));
    }
    Some(())
}

/// A function or class that no variable or property names: it may have a name itself, or be the default export.
fn expression<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let holder = node.ancestors().take(MAX_WRAPPERS).find(|ancestor| !is_transparent(*ancestor))?;
    let kind = kind_of_value(node)?;
    match holder.kind() {
        "variable_declarator" | "pair" | "field_definition" | "public_field_definition" => None,
        "assignment_expression" if assigned_name(holder).is_some() => None,
        "export_statement" => {
            let default = || holder.tokens().find(|word| word.kind() == "default");
            let name = node.field(Field::Name).or_else(default)?;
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
    let inner = |outer: &Node<'a>| is_transparent(*outer).then(|| outer.child(0))?;
    match std::iter::successors(Some(value), inner).take(MAX_WRAPPERS).last()?.kind() {
        "function_expression" | "generator_function" | "arrow_function" => Some(Function),
        "class" => Some(Class),
        _ => None,
    }
}

fn held_kind<'a>(holder: Node<'a>, field: Field) -> Option<DefinitionKind> {
    kind_of_value(holder.field(field)?)
}

fn as_member(kind: DefinitionKind) -> DefinitionKind {
    if kind == Function { Method } else { kind }
}

fn method<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let is_constructor = node.field_text(Field::Name)? == "constructor";
    walker.define_named(if is_constructor { Constructor } else { Method }, node)
}

/// Members of a type that is written out in a parameter or a cast define nothing.
fn member_signature<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    if node.parent()?.kind() == "object_type" && walker.scope_kind() != Some(Type) {
        return None;
    }
    match node.kind() {
        "method_signature" => method(walker, node),
        _ => walker.define_named(DefinitionKind::Field, node),
    }
}

fn field<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let name = node.field(Field::Name).or(node.field(Field::Property))?;
    let kind = held_kind(node, Field::Value).map_or(DefinitionKind::Field, as_member);
    walker.define(Found::new(kind, name, node))
}

fn pair<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let kind = as_member(held_kind(node, Field::Value)?);
    walker.define(Found::new(kind, node.field(Field::Key)?, node))
}

fn variable<'a>(walker: &mut Walker<'a>, node: Node<'a>) -> Option<()> {
    let statement = node.parent()?;
    let kind = held_kind(node, Field::Value).or_else(|| {
        let is_import = node.field(Field::Value).is_some_and(super::modules::is_required);
        let is_constant = statement.field_text(Field::Kind) == Some("const");
        (is_module_level(node) && !is_import).then_some(if is_constant { Constant } else { Variable })
    })?;
    let opening = match statement.child(0) {
        Some(first) if first != node => node,
        _ => node.ancestors().skip(1).take(MAX_WRAPPERS).take_while(is_modifier).last().unwrap_or(statement),
    };
    let name = node.field(Field::Name)?;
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
                patterns.extend(pattern.children().collect::<Vec<_>>().into_iter().rev())
            }
            _ => patterns.extend(pattern.field(Field::Value).or(pattern.field(Field::Left))),
        }
    }
    Some(())
}

/// Whether the statement around the current node stands directly in a file or a namespace.
fn is_module_level(node: Node<'_>) -> bool {
    let around = node.ancestors().skip(1).take(MAX_WRAPPERS).filter(|ancestor| !is_modifier(ancestor));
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
    let (name, object) = assigned_name(node)?;
    let is_export = matches!(object, Some("exports" | "module.exports"));
    let owner = object
        .filter(|object| !is_export && *object != "this")
        .map(|path| path.trim_end_matches(".prototype"));
    let kind = match held_kind(node, Field::Right) {
        Some(kind) if object.is_some() && !is_export => as_member(kind),
        Some(kind) => kind,
        None if is_export && node.parent()?.kind() == "expression_statement" && is_new_value(node) => {
            Variable
        }
        None => return None,
    };
    walker.define(Found { owner, ..Found::new(kind, name, node) })
}

/// Not so in `exports.total = total`, nor in the `exports.a = exports.b = void 0` that compilers write.
fn is_new_value(assignment: Node<'_>) -> bool {
    let value = assignment.field(Field::Right).map(|value| value.kind());
    !matches!(value, Some("identifier" | "assignment_expression" | "unary_expression"))
}

/// The name that an assignment gives, and the object that gets it.
fn assigned_name<'a>(assignment: Node<'a>) -> Option<(Node<'a>, Option<&'a str>)> {
    let target = assignment.field(Field::Left)?;
    if target.kind() == "identifier" {
        return Some((target, None));
    }
    let is_path = |text: &&str| text.chars().all(|letter| letter.is_alphanumeric() || "._$".contains(letter));
    let object = target.field_text(Field::Object).filter(is_path)?;
    let name = target.field(Field::Property)?;
    if target.text() != "module.exports" {
        return Some((name, Some(object)));
    }
    let own_name = assignment.field(Field::Right).and_then(|value| value.field(Field::Name));
    Some((own_name.unwrap_or(name), None))
}
