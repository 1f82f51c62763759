//! Finds the paths, calls and chains of calls among a macro's arguments, which the grammar leaves unparsed.

use super::items::Lowering;
use crate::EdgeKind;
use crate::code::Space::{Macro, Method, Type, Value};
use crate::code::{Expr, Id, NOTHING, UNKNOWN};
use crate::languages::Field;
use crate::syntax::Node;

const MAX_PARAMETER_TOKENS: usize = 48;

fn is_name(token: &Node<'_>) -> bool {
    matches!(token.kind(), "identifier" | "self" | "super" | "crate" | "default")
}

fn is_arguments(token: Option<&Node<'_>>) -> bool {
    token.is_some_and(|token| token.kind() == "token_tree" && token.text().starts_with('('))
}

/// `None` where a comma may stand within an argument, or the tokens may be no expressions.
fn argument_count(arguments: Node<'_>) -> Option<usize> {
    let kinds: Vec<_> =
        arguments.tokens().map(Node::kind).filter(|kind| !kind.ends_with("comment")).collect();
    let inner = kinds.get(1..kinds.len().checked_sub(1)?)?;
    let is_plain =
        !inner.iter().any(|kind| matches!(*kind, "|" | "<" | "<<" | "$" | "#" | ":" | "=>" | ".." | ";"));
    is_plain.then(|| inner.split(|kind| *kind == ",").filter(|argument| !argument.is_empty()).count())
}

/// The position after a `::<...>` that starts at `at`, or else `at`.
fn after_type_arguments(tokens: &[Node<'_>], at: usize) -> usize {
    let rest = tokens.get(at..).unwrap_or_default();
    if !matches!(rest, [colons, open, ..] if colons.kind() == "::" && open.kind() == "<") {
        return at;
    }
    let mut depths = rest[1..].iter().take(MAX_PARAMETER_TOKENS).scan(0, |depth, token| {
        *depth += match token.kind() {
            "<" => 1,
            ">" => -1,
            ">>" => -2,
            _ => 0,
        };
        Some(*depth)
    });
    depths.position(|depth| depth <= 0).map_or(at, |last| at + last + 2)
}

impl<'a> Lowering<'_, 'a> {
    pub fn invocation(&mut self, node: Node<'a>) -> Option<Id> {
        let path = node.field(Field::Macro)?;
        let (name, called) = (path.field(Field::Name).unwrap_or(path), self.path(path, Macro));
        self.code.call(name, called, None);
        let first = self.tokens(node.token("token_tree")?);
        match name.text() {
            "vec" => Some(self.code.builtin("Vec", &[first])),
            "format" => Some(self.code.builtin("String", &[])),
            "panic" | "unreachable" | "todo" | "unimplemented" | "bail" => Some(NOTHING),
            _ => Some(self.expansion(called)),
        }
    }

    /// Unknown, and for a macro from outside probably of a type from there.
    fn expansion(&mut self, called: Id) -> Id {
        let call = Expr::Call(called, self.code.list(&[]));
        self.code.add(call)
    }

    /// Returns the value of the first argument, if that is a plain chain.
    fn tokens(&mut self, tree: Node<'a>) -> Id {
        let tokens: Vec<Node<'a>> = tree.tokens().collect();
        self.scoped(|this| {
            let (mut at, mut first) = (1, UNKNOWN);
            while at < tokens.len() {
                let start = at;
                let value = this.chain(&tokens, &mut at);
                if start == 1
                    && tokens.get(at).is_some_and(|next| matches!(next.kind(), "," | ";" | ")" | "]"))
                {
                    first = value;
                }
            }
            first
        })
    }

    /// Reads at least one token.
    fn chain(&mut self, tokens: &[Node<'a>], at: &mut usize) -> Id {
        let kind_at = |at: usize| tokens.get(at).map_or("", |token| token.kind());
        let (token, before) = (tokens[*at], kind_at(*at - 1));
        let mut receiver = "";
        let mut value = match token.kind() {
            "|" if matches!(before, "(" | "," | "move" | "=") => {
                let count =
                    tokens[*at + 1..].iter().take(MAX_PARAMETER_TOKENS).position(|it| it.kind() == "|");
                let parameters = &tokens[*at + 1..][..count.unwrap_or(0)];
                parameters
                    .split(|token| token.kind() == ",")
                    .for_each(|parameter| self.parameter_in(parameter));
                *at += parameters.len();
                UNKNOWN
            }
            "identifier"
                if matches!(before, "let" | "mutable_specifier" | "for")
                    && matches!(kind_at(*at + 1), "=" | ":" | "in") =>
            {
                let mut end = *at + 2;
                let is_given = kind_at(*at + 1) == "=" && tokens.get(end).is_some_and(is_name);
                let value = if is_given { self.chain(tokens, &mut end) } else { UNKNOWN };
                self.code.declare_fixed(
                    token.text(),
                    Value,
                    if kind_at(end) == ";" { value } else { UNKNOWN },
                );
                *at = end - 1;
                UNKNOWN
            }
            _ if is_name(&token) && !matches!(before, "fn" | "$" | "::" | "'") && kind_at(*at + 1) != ":" => {
                receiver = token.text();
                self.path_in(tokens, at)
            }
            "token_tree" if before != "#" => {
                self.tokens(token);
                UNKNOWN
            }
            _ => UNKNOWN,
        };
        *at += 1;
        loop {
            match (kind_at(*at), tokens.get(*at + 1)) {
                ("?", _) => (value, *at) = (self.code.part(value, 0), *at + 1),
                (".", Some(name))
                    if is_name(name) && is_arguments(tokens.get(after_type_arguments(tokens, *at + 2))) =>
                {
                    *at = after_type_arguments(tokens, *at + 2);
                    let method = self.code.member(value, name.text(), Method);
                    (value, receiver) =
                        (self.call_in(*name, method, Some(receiver), tokens[*at]), name.text());
                    *at += 1;
                }
                (".", Some(name)) if name.text() == "await" => *at += 2,
                (".", Some(name)) => {
                    (value, receiver, *at) = (self.field(value, *name), name.text(), *at + 2)
                }
                _ => return value,
            }
        }
    }

    /// A closure's parameter, with its type if that is one name.
    fn parameter_in(&mut self, tokens: &[Node<'a>]) {
        let (pattern, declared) =
            tokens.split_at(tokens.iter().position(|it| it.kind() == ":").unwrap_or(tokens.len()));
        let value = match declared.iter().filter(|token| is_name(token)).collect::<Vec<_>>()[..] {
            [name] => self.path(*name, Type),
            _ => UNKNOWN,
        };
        let value = self.code.add(Expr::Instance(value));
        pattern
            .iter()
            .filter(|it| is_name(it))
            .for_each(|name| self.code.declare_fixed(name.text(), Value, value));
    }

    /// Leaves `at` on the last token that it read.
    fn path_in(&mut self, tokens: &[Node<'a>], at: &mut usize) -> Id {
        let (mut outer, mut qualifier) = (None, None);
        while tokens.get(*at + 1).is_some_and(|next| next.kind() == "::")
            && tokens.get(*at + 2).is_some_and(is_name)
        {
            let module = self.segment(outer, tokens[*at], Type);
            (outer, qualifier) =
                (Some(self.code.site(EdgeKind::Reference, tokens[*at], module)), Some(tokens[*at].text()));
            *at += 2;
        }
        let (name, next) = (tokens[*at], tokens.get(*at + 1));
        if next.is_some_and(|next| next.kind() == "!")
            && tokens.get(*at + 2).is_some_and(|it| it.kind() == "token_tree")
        {
            let called = self.segment(outer, name, Macro);
            self.code.call(name, called, None);
            *at += 2;
            self.tokens(tokens[*at]);
            return self.expansion(called);
        }
        let value = if outer.is_some() { self.segment(outer, name, Value) } else { self.path(name, Value) };
        let after = after_type_arguments(tokens, *at + 1);
        match tokens.get(after).filter(|next| is_arguments(Some(next))) {
            Some(arguments) => {
                *at = after;
                self.call_in(name, value, qualifier, *arguments)
            }
            None if outer.is_some() => self.code.site(EdgeKind::Reference, name, value),
            None => value,
        }
    }

    fn call_in(&mut self, name: Node<'a>, callee: Id, receiver: Option<&'a str>, arguments: Node<'a>) -> Id {
        let site = self.code.call(name, callee, receiver);
        let given = match argument_count(arguments) {
            Some(count) => vec![UNKNOWN; count],
            None => vec![self.code.add(Expr::Spread)],
        };
        self.code.set_arguments(Some(site), &given);
        let first = self.tokens(arguments);
        let call = Expr::Call(callee, self.code.list(&[first]));
        self.code.add(call)
    }
}
