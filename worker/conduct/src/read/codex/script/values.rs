//! The values of a script's literals and names.

use serde_json::{Map, Value};
use tree_sitter::Node;

use super::{MAX_WORK, Script, children};
use crate::read::json::unescape;

const BYTES_PER_WORK: usize = 16;

impl Script<'_> {
    /// The value of an expression that evaluates each of its parts once. `None` for any other node.
    pub(super) fn literal(&mut self, node: Node<'_>) -> Option<Value> {
        Some(match node.kind() {
            "string" | "template_string" => self.template(node, false),
            "number" => self.text(node).parse::<i32>().map_or(Value::Null, Value::from),
            "identifier" | "shorthand_property_identifier" => self.lookup(self.text(node)),
            "parenthesized_expression" | "await_expression" | "template_substitution" => {
                children(node).into_iter().fold(Value::Null, |_, child| self.value(child))
            }
            "array" => {
                let parts = children(node);
                let items: Vec<_> = parts.iter().map(|item| self.value(*item)).collect();
                // An empty list is there to be filled.
                let open = parts.is_empty() || parts.iter().any(|item| item.kind() == "spread_element");
                if open { Value::Null } else { items.into() }
            }
            "object" => self.object(node),
            "member_expression" => {
                let name = self.text(node.child_by_field_name("property")?);
                self.field(node, "object").get_mut(name).map(Value::take).unwrap_or_default()
            }
            "subscript_expression" => match (self.field(node, "object"), self.field(node, "index")) {
                (mut object, Value::String(key)) => object.get_mut(key).map(Value::take).unwrap_or_default(),
                (mut list, index) => {
                    let item = index.as_u64().and_then(|index| list.get_mut(index as usize));
                    item.map(Value::take).unwrap_or_default()
                }
            },
            "binary_expression" if node.child_by_field_name("operator")?.kind() == "+" => {
                let parts = [self.field(node, "left"), self.field(node, "right")];
                if parts.iter().any(Value::is_string) { self.joined(&parts, "") } else { Value::Null }
            }
            _ => return None,
        })
    }

    pub(super) fn template(&mut self, node: Node<'_>, raw: bool) -> Value {
        let parts: Vec<_> = children(node)
            .into_iter()
            .map(|part| match part.kind() {
                "template_substitution" => self.value(part),
                "escape_sequence" if !raw => escaped(self.text(part)).map_or(Value::Null, Value::from),
                _ => self.text(part).into(),
            })
            .collect();
        self.joined(&parts, "")
    }

    pub(super) fn joined(&mut self, parts: &[Value], between: &str) -> Value {
        let mut text = String::new();
        for (index, part) in parts.iter().enumerate() {
            text.push_str(if index == 0 { "" } else { between });
            match part {
                Value::String(part) if text.len() < MAX_WORK * BYTES_PER_WORK => text.push_str(part),
                Value::Number(number) => text.push_str(&number.to_string()),
                _ => return Value::Null,
            }
        }
        self.work += text.len() / BYTES_PER_WORK;
        text.into()
    }

    fn object(&mut self, node: Node<'_>) -> Value {
        let (mut fields, mut open) = (Map::new(), false);
        for entry in children(node) {
            let key = entry.child_by_field_name("key");
            match (entry.kind(), key) {
                ("shorthand_property_identifier", _) => {
                    fields.insert(self.text(entry).to_owned(), self.value(entry));
                }
                ("pair", Some(key)) => {
                    let name = if key.kind() == "property_identifier" {
                        self.text(key).into()
                    } else {
                        self.value(key)
                    };
                    let value = self.field(entry, "value");
                    open |= name.as_str().map(|name| fields.insert(name.to_owned(), value)).is_none();
                }
                ("spread_element", _) => match children(entry).first().map(|spread| self.value(*spread)) {
                    Some(Value::Object(more)) => fields.extend(more),
                    _ => open = true,
                },
                _ => {
                    self.value(entry);
                    open = true;
                }
            }
        }
        if open { Value::Null } else { fields.into() }
    }

    fn lookup(&mut self, name: &str) -> Value {
        let found = self.names.iter().rev().position(|(known, _)| *known == name);
        self.work += found.unwrap_or(self.names.len()) / BYTES_PER_WORK;
        let value = found.map(|back| self.names[self.names.len() - 1 - back].1.clone()).unwrap_or_default();
        match weight(&value, super::MAX_DEPTH) {
            Some(weight) => self.work += weight,
            None => return Value::Null,
        }
        value
    }

    pub(super) fn bind(&mut self, pattern: Option<Node<'_>>, value: Value) {
        let Some(pattern) = pattern else { return };
        let parts = children(pattern);
        let is_name =
            |node: &Node<'_>| matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern");
        let has_holes = pattern.child_count() as usize > 2 * parts.len() + 1;
        let is_plain = parts.iter().all(is_name) && !has_holes;
        match pattern.kind() {
            _ if is_name(&pattern) => {
                let name = self.text(pattern);
                let may_change = self.hazards.assigned.contains(name)
                    || (self.hazards.mutates && (value.is_array() || value.is_object()));
                self.names.push((name, if may_change { Value::Null } else { value }));
            }
            "array_pattern" if is_plain => {
                parts
                    .into_iter()
                    .enumerate()
                    .for_each(|(index, part)| self.bind(Some(part), value[index].clone()));
            }
            "object_pattern" if is_plain => {
                parts.into_iter().for_each(|part| self.bind(Some(part), value[self.text(part)].clone()));
            }
            _ => {
                self.hide(Some(pattern));
                // Default values may make calls.
                self.perhaps(|script| script.all(pattern));
            }
        }
    }

    /// Makes every name in a pattern unknown.
    pub(super) fn hide(&mut self, pattern: Option<Node<'_>>) {
        for name in pattern.into_iter().flat_map(super::hazards::names) {
            self.work += 1;
            self.names.push((self.text(name), Value::Null));
        }
    }
}

/// The work of copying a value. `None` if it is nested too deeply to be kept.
fn weight(value: &Value, depth: usize) -> Option<usize> {
    let below = depth.checked_sub(1)?;
    Some(
        1 + match value {
            Value::String(text) => text.len() / BYTES_PER_WORK,
            Value::Array(items) => items.iter().map(|item| weight(item, below)).sum::<Option<usize>>()?,
            Value::Object(fields) => {
                fields.values().map(|item| weight(item, below)).sum::<Option<usize>>()?
            }
            _ => 0,
        },
    )
}

fn escaped(sequence: &str) -> Option<String> {
    let body = sequence.strip_prefix('\\')?;
    let coded = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?).map(String::from);
    match body.chars().next()? {
        '\n' | '\r' => Some(String::new()),
        'v' => Some("\u{b}".to_owned()),
        'x' => coded(&body[1..]),
        'u' if body.ends_with('}') => coded(body[1..].trim_matches(['{', '}'])),
        '0'..='9' => None,
        _ => Some(unescape(sequence).into_owned()),
    }
}
