//! Binds the names in a Rust pattern.

use super::items::Lowering;
use crate::code::Space::{Type, Value};
use crate::code::{Expr, Id, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

impl<'a> Lowering<'_, 'a> {
    pub fn bind(&mut self, pattern: Node<'a>, value: Id) {
        let declared = pattern.field(Field::Type);
        // `_` is no child, but it takes a position.
        let parts =
            pattern.tokens().filter(|part| !part.is_field(Field::Type) && !part.kind().ends_with("comment"));
        let parts = parts.scan(true, |is_placed, part| {
            *is_placed &= part.kind() != "remaining_field_pattern";
            Some((part, *is_placed))
        });
        match pattern.kind() {
            "identifier" if !pattern.text().starts_with(char::is_uppercase) => {
                self.code.declare_fixed(pattern.text(), Value, value)
            }
            "identifier" | "scoped_identifier" => _ = self.path(pattern, Value),
            "tuple_pattern" | "slice_pattern" => {
                for (position, (part, is_placed)) in parts.enumerate() {
                    let inner = if is_placed { self.code.part(value, position) } else { UNKNOWN };
                    self.bind(part, inner);
                }
            }
            "tuple_struct_pattern" => {
                let object = self.matched(declared, value);
                for (position, (part, is_placed)) in parts.enumerate() {
                    let inner = match declared.map(Node::text) {
                        Some("Some" | "Ok") => self.code.part(value, 0),
                        Some("Err") => self.code.part(value, 1),
                        _ if is_placed => self.code.member(object, position.to_string(), Value),
                        _ => UNKNOWN,
                    };
                    self.bind(part, inner);
                }
            }
            "struct_pattern" => {
                let object = self.matched(declared, value);
                for (name, field) in
                    pattern.children().filter_map(|field| Some((field.field(Field::Name)?, field)))
                {
                    let inner = self.code.member(object, name.text(), Value);
                    match field.field(Field::Pattern) {
                        Some(pattern) => self.bind(pattern, inner),
                        None => self.code.declare_fixed(name.text(), Value, inner),
                    }
                }
            }
            _ => pattern.children().for_each(|inner| match inner.is_field(Field::Condition) {
                true => _ = self.expr(inner),
                false => self.bind(inner, value),
            }),
        }
    }

    /// A value of the struct or variant that the pattern names.
    fn matched(&mut self, declared: Option<Node<'a>>, value: Id) -> Id {
        let Some(declared) = declared.filter(|it| !matches!(it.text(), "Some" | "Ok" | "Err")) else {
            return value;
        };
        let named = self.path(declared, Type);
        self.code.add(Expr::Instance(named))
    }
}
