//! The types that JavaScript declares in JSDoc comments, as far as they name a class or an array of one.

use super::statements::Lowering;
use crate::code::Space::{Type, Value};
use crate::code::{Expr, Id, NOTHING, UNKNOWN};
use crate::syntax::Node;

/// A comment belongs to a statement, which may be this many nodes above a function or a variable.
const MAX_WRAPPERS: usize = 4;
const MAX_TYPE_BYTES: usize = 300;

impl<'a> Lowering<'_, 'a> {
    /// The comment of the declaration that `node` is the whole of.
    pub fn doc(&self, node: Node<'a>) -> Option<&'a str> {
        let is_wrapper = |outer: &Node<'a>| {
            matches!(outer.kind(), "export_statement" | "lexical_declaration" | "variable_declaration")
                || matches!(
                    outer.kind(),
                    "variable_declarator" | "assignment_expression" | "expression_statement" | "pair"
                )
        };
        let mut holders =
            std::iter::once(node).chain(node.ancestors().take(MAX_WRAPPERS).take_while(is_wrapper));
        holders
            .find_map(Node::comment)
            .map(Node::text)
            .filter(|text| !self.is_typed && text.starts_with("/**"))
    }

    /// `tag` is such as `@param`, for which `name` says which one.
    pub fn documented(&mut self, doc: Option<&'a str>, tag: &str, name: Option<&str>) -> Option<Id> {
        let written = doc?.split(tag).skip(1).find_map(|rest| {
            let (written, after) = rest.trim_start_matches(['s', ' ']).strip_prefix('{')?.split_once('}')?;
            let named = after.trim_start_matches([' ', '[']).split([' ', ']', '=', '\n']).next();
            (name.is_none() || named == name).then_some(written)
        })?;
        Some(self.doc_type(Some(written).filter(|it| it.len() <= MAX_TYPE_BYTES)?))
            .filter(|value| *value != UNKNOWN)
    }

    /// The value as a `@type` comment before `node` has it.
    pub fn with_doc_type(&mut self, node: Node<'a>, value: Id) -> Id {
        let declared = self.documented(self.doc(node), "@type", None);
        declared.map_or(value, |declared| self.code.add(Expr::Or(declared, value)))
    }

    fn doc_type(&mut self, written: &'a str) -> Id {
        let written = written.trim_matches([' ', '?', '!', '=']);
        let generic = written.strip_suffix('>').and_then(|open| open.split_once('<'));
        let head = generic.map_or(written, |(head, _)| head.trim_end_matches('.'));
        if let Some((first, _)) = head.split_once('|') {
            let options = [self.doc_type(first), self.doc_type(&written[first.len() + 1..])];
            return self.code.any_of(&options);
        }
        let element = written
            .strip_suffix("[]")
            .or(generic.filter(|_| matches!(head, "Array" | "Promise")).map(|(_, inner)| inner));
        let named = match (element, head.strip_prefix("import(").and_then(|rest| rest.split_once(")."))) {
            (Some(element), _) => {
                let element = self.doc_type(element);
                return self.code.builtin(if head == "Promise" { head } else { "Array" }, &[element]);
            }
            (_, Some((module, name))) => {
                let module = self.code.module(module.trim_matches(['"', '\'']));
                self.code.member(module, name, Value)
            }
            _ if matches!(head, "null" | "undefined" | "void") => return NOTHING,
            _ if matches!(head, "string" | "number" | "boolean") => return self.code.builtin(head, &[]),
            _ if head == "this" => return self.this,
            _ => match self.code.variable(head, Value) {
                Some(class) => class,
                None => return self.declared_later(head),
            },
        };
        self.code.add(Expr::Instance(named))
    }

    /// A name that nothing binds is a `@typedef` or a type parameter more often than a built-in.
    fn declared_later(&mut self, name: &'a str) -> Id {
        let top_level = self.code.add(Expr::Scope(self.code.lookup_scope()));
        let class = self.code.member(top_level, name, Type);
        self.code.add(Expr::Instance(class))
    }
}
