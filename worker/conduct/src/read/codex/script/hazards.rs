//! What in a script keeps its names or its calls from being taken at face value.

use std::collections::BTreeSet;

use tree_sitter::Node;

/// Names through which a script could reach its tools, or change what its values mean, unseen.
const BACK_DOORS: [&str; 11] = [
    "eval",
    "Function",
    "globalThis",
    "global",
    "self",
    "window",
    "require",
    "Reflect",
    "constructor",
    "prototype",
    "__proto__",
];
const MUTATORS: [&str; 13] = [
    "push",
    "pop",
    "shift",
    "unshift",
    "splice",
    "sort",
    "reverse",
    "fill",
    "copyWithin",
    "assign",
    "defineProperty",
    "defineProperties",
    "setPrototypeOf",
];

#[derive(Default)]
pub(super) struct Hazards<'s> {
    /// Names that are given a second value somewhere.
    pub assigned: BTreeSet<&'s str>,
    /// Some list or object is changed in place, and it could be any.
    pub mutates: bool,
    /// `tools` is used in another way than `tools.name(...)`.
    pub hides_calls: bool,
    /// A jump may skip calls.
    pub leaves_early: bool,
}

impl<'s> Hazards<'s> {
    pub fn find(root: Node<'_>, source: &'s str) -> Self {
        let text = |node: Node<'_>| source.get(node.byte_range()).unwrap_or_default();
        let mut found = Self::default();
        let (mut mentions, mut calls) = (0, 0);
        let (mut empty_lists, mut other_names, mut changed) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        // An assignment's target is not searched again for the assignments inside it.
        let mut searched_to = 0;
        for node in descendants(root) {
            let field = |name: &str| node.child_by_field_name(name);
            let mut target = None;
            match node.kind() {
                "identifier"
                | "property_identifier"
                | "shorthand_property_identifier"
                | "shorthand_property_identifier_pattern" => {
                    let name = text(node);
                    mentions += usize::from(name == "tools" && node.kind() != "property_identifier");
                    found.hides_calls |= BACK_DOORS.contains(&name) || name.contains('\\');
                    found.leaves_early |= name == "exit";
                }
                "this" | "import" | "with_statement" => found.hides_calls = true,
                "string_fragment" => found.hides_calls |= matches!(text(node), "constructor" | "__proto__"),
                "break_statement" | "continue_statement" | "throw_statement" => found.leaves_early = true,
                "if_statement" => {
                    let branch = field("consequence").map(text).unwrap_or_default();
                    found.leaves_early =
                        found.leaves_early || branch.get(..200).unwrap_or(branch).contains("return");
                }
                "assignment_expression" | "augmented_assignment_expression" => target = field("left"),
                "for_in_statement" if field("kind").is_none_or(|kind| kind.kind() == "var") => {
                    target = field("left")
                }
                "update_expression" => target = field("argument"),
                "variable_declaration" => {
                    let declared =
                        super::children(node).into_iter().filter_map(|one| one.child_by_field_name("name"));
                    let again =
                        declared.flat_map(names).map(text).filter(|name| !other_names.insert(("var", *name)));
                    found.assigned.extend(again);
                }
                "unary_expression" => found.mutates |= text(node).starts_with("delete"),
                "variable_declarator" => {
                    let name = field("name").map(text).unwrap_or_default();
                    if field("value").map(text) == Some("[]") {
                        empty_lists.insert(name);
                    } else {
                        other_names.insert(("", name));
                    }
                }
                "member_expression"
                    if field("property").is_some_and(|name| MUTATORS.contains(&text(name))) =>
                {
                    changed.extend(field("object").map(text));
                }
                "call_expression" => {
                    let function = field("function");
                    let member = function.filter(|function| function.kind() == "member_expression");
                    calls += usize::from(
                        member.and_then(|member| member.child_by_field_name("object")).map(text)
                            == Some("tools"),
                    );
                    found.mutates |=
                        function.is_some_and(|function| function.kind() == "subscript_expression");
                }
                _ => {}
            }
            if let Some(target) = target.filter(|target| target.end_byte() > searched_to) {
                searched_to = target.end_byte();
                found.mutates |= target.kind() != "identifier";
                found.assigned.extend(names(target).map(text));
            }
        }
        // Filling a list that starts empty changes no value that is known.
        let is_scratch = |name: &&str| {
            empty_lists.contains(name)
                && !other_names.contains(&("", *name))
                && !found.assigned.contains(name)
        };
        found.mutates |= !changed.iter().all(is_scratch);
        found.hides_calls |= mentions != calls;
        found
    }
}

/// The names in a pattern.
pub(super) fn names(pattern: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants(pattern)
        .filter(|node| matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern"))
}

/// A node and all below it, without recursion.
fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}
