//! The calls that a code-mode script makes, as far as its source shows.
//!
//! It follows constants, templates and loops over literal lists. Any other value is unknown, and a call
//! with an unknown argument is a gap.

mod hazards;
mod values;

use hazards::Hazards;
use serde_json::Value;
use tree_sitter::{Node, Parser};

use super::tools;
use crate::event::{Action, Opacity, Step};
use crate::read::json::Json;

/// A longer script is not parsed, and is a gap. So is one that passes the limits below.
const MAX_SOURCE_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 64;
const MAX_CALLS: usize = 1_000;
/// Nodes visited, plus a unit for each 16 bytes of the values that are built.
const MAX_WORK: usize = 200_000;

/// The arguments that decide what a call does. The others need not be known.
const DECISIVE: [&str; 8] = ["cmd", "command", "workdir", "shell", "chars", "input", "path", "file_path"];

pub(super) fn steps(source: &str) -> Vec<Step> {
    let unreadable = Step { action: Action::Opaque(Opacity::Script), directory: None, certain: false };
    let mut parser = Parser::new();
    let ready = source.len() <= MAX_SOURCE_BYTES
        && parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).is_ok();
    let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else { return vec![unreadable] };
    let root = tree.root_node();
    let hazards = Hazards::find(root, source);
    let lost = root.has_error() || hazards.hides_calls;
    let certain = !hazards.leaves_early && !root.has_error();
    let mut script =
        Script { source, hazards, names: Vec::new(), steps: Vec::new(), certain, depth: 0, work: 0, lost };
    script.value(root);
    script.steps.extend(script.lost.then_some(unreadable));
    script.steps
}

/// An unknown value is `Value::Null`.
struct Script<'s> {
    source: &'s str,
    hazards: Hazards<'s>,
    /// The names in scope, innermost last.
    names: Vec<(&'s str, Value)>,
    steps: Vec<Step>,
    certain: bool,
    depth: usize,
    work: usize,
    /// There may be calls that were not found.
    lost: bool,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

impl<'s> Script<'s> {
    fn text(&self, node: Node<'_>) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Walks a node, notes its calls, and gives its value.
    fn value(&mut self, node: Node<'_>) -> Value {
        self.work += 1;
        if self.depth > MAX_DEPTH || self.work > MAX_WORK || self.steps.len() > MAX_CALLS {
            self.lost = true;
            return Value::Null;
        }
        self.depth += 1;
        let value = match node.kind() {
            "call_expression" => self.call(node),
            "program" | "statement_block" => self.block(node),
            "variable_declarator" => {
                let value = self.field(node, "value");
                self.bind(node.child_by_field_name("name"), value);
                Value::Null
            }
            "for_in_statement" => {
                let list = self.field(node, "right");
                let is_of = node.child_by_field_name("operator").is_some_and(|word| word.kind() == "of");
                let (pattern, body) = (node.child_by_field_name("left"), node.child_by_field_name("body"));
                self.each(if is_of { list } else { Value::Null }, pattern.as_slice(), body)
            }
            "arrow_function"
            | "function_expression"
            | "function_declaration"
            | "method_definition"
            | "generator_function"
            | "generator_function_declaration"
            | "catch_clause" => self.each(Value::Null, &parameters(node), node.child_by_field_name("body")),
            "lexical_declaration"
            | "variable_declaration"
            | "expression_statement"
            | "arguments"
            | "return_statement"
            | "spread_element"
            | "sequence_expression"
            | "unary_expression" => self.all(node),
            // What is left may run its parts any number of times, or hide their failure.
            _ => self.literal(node).unwrap_or_else(|| self.perhaps(|script| script.block(node))),
        };
        self.depth -= 1;
        value
    }

    fn field(&mut self, node: Node<'_>, name: &str) -> Value {
        node.child_by_field_name(name).map_or(Value::Null, |child| self.value(child))
    }

    fn all(&mut self, node: Node<'_>) -> Value {
        for child in children(node) {
            self.value(child);
        }
        Value::Null
    }

    /// A name hides an outer one in all of its block, even before it is declared.
    fn block(&mut self, node: Node<'_>) -> Value {
        let scope = self.names.len();
        for statement in children(node).into_iter().filter(|child| child.kind() == "lexical_declaration") {
            for declarator in children(statement) {
                self.hide(declarator.child_by_field_name("name"));
            }
        }
        self.all(node);
        self.names.truncate(scope);
        Value::Null
    }

    fn perhaps(&mut self, walk: impl FnOnce(&mut Self) -> Value) -> Value {
        let certain = std::mem::replace(&mut self.certain, false);
        let value = walk(self);
        self.certain = certain;
        value
    }

    /// Walks a body once for each item of a known list, or once with nothing known.
    fn each(&mut self, list: Value, patterns: &[Node<'_>], body: Option<Node<'_>>) -> Value {
        let once = |script: &mut Self, mut given: Vec<Value>| {
            let scope = script.names.len();
            given.resize(patterns.len(), Value::Null);
            for (pattern, value) in patterns.iter().zip(given) {
                script.bind(Some(*pattern), value);
            }
            let value = body.map_or(Value::Null, |body| script.value(body));
            script.names.truncate(scope);
            value
        };
        match list {
            Value::Array(items) => items
                .into_iter()
                .enumerate()
                .map(|(index, item)| once(self, vec![item, index.into()]))
                .collect(),
            _ => {
                self.perhaps(|script| once(script, Vec::new()));
                Value::Null
            }
        }
    }

    fn call(&mut self, node: Node<'_>) -> Value {
        let (Some(function), Some(list)) =
            (node.child_by_field_name("function"), node.child_by_field_name("arguments"))
        else {
            return self.all(node);
        };
        let arguments = if list.kind() == "arguments" { children(list) } else { vec![list] };
        let object =
            function.child_by_field_name("object").filter(|_| function.kind() == "member_expression");
        let method = function.child_by_field_name("property").map_or("", |name| self.text(name));
        if object.is_some_and(|object| self.text(object) == "tools") {
            let values: Vec<_> = arguments.iter().map(|argument| self.value(*argument)).collect();
            self.tool(method, values.into_iter().next().unwrap_or_default());
            return Value::Null;
        }
        if self.text(function) == "String.raw" && list.kind() == "template_string" {
            return self.template(list, true);
        }
        // These swallow a refusal, so that a script completes though its call never ran.
        if matches!(method, "catch" | "then" | "allSettled" | "any" | "race") {
            return self.perhaps(|script| script.all(node));
        }
        let receiver = self.value(object.unwrap_or(function));
        if let ("map" | "forEach", [callback]) = (method, arguments.as_slice())
            && callback.kind() == "arrow_function"
        {
            let results = self.each(receiver, &parameters(*callback), callback.child_by_field_name("body"));
            return if method == "map" { results } else { Value::Null };
        }
        let values: Vec<_> = arguments.iter().map(|argument| self.value(*argument)).collect();
        match (method, &receiver, values.as_slice()) {
            ("join", Value::Array(items), [Value::String(between)]) => self.joined(items, between),
            ("stringify", _, [text @ Value::String(_)]) if self.text(function) == "JSON.stringify" => {
                text.to_string().into()
            }
            ("trim", Value::String(text), []) => text.trim().into(),
            _ => Value::Null,
        }
    }

    fn tool(&mut self, name: &str, mut input: Value) {
        if let Value::Object(fields) = &input
            && DECISIVE.iter().any(|key| fields.get(*key).is_some_and(Value::is_null))
        {
            input = Value::Null;
        }
        let (action, directory) = tools::action(name, Json::new(&input.to_string()));
        // No record of a command stands for text that is typed into a running one.
        let typed = name == "write_stdin" && action != Action::Inert;
        self.steps.push(Step { action, directory, certain: self.certain && !typed });
    }
}

fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    match function.child_by_field_name("parameters") {
        Some(list) => children(list),
        None => function.child_by_field_name("parameter").into_iter().collect(),
    }
}
