//! What a file's code does with names, in terms that hold for every language.
//!
//! A language's module lowers a syntax tree to this. Local variables are gone by then: each use of one is the
//! expression that reaches it. What is left depends on other files, and is the resolver's to work out.

mod builder;
mod variables;

pub(crate) use builder::Builder;
use serde::{Deserialize, Serialize};
pub(crate) use variables::{Arm, FrameId, FrameKind};

use crate::EdgeKind;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Code {
    name_text: String,
    name_ends: Vec<u32>,
    /// Each is made of earlier ones only, and no two are alike.
    pub exprs: Vec<Expr>,
    /// The file's own is the first.
    pub scopes: Vec<Scope>,
    /// Sorted by scope and key.
    pub members: Vec<Member>,
    pub functions: Vec<Function>,
    /// Sorted by line.
    pub sites: Vec<Site>,
    /// The package that a Java or Go file declares.
    pub package: Option<Name>,
}

macro_rules! positions {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) struct $name(pub u32);
    )+};
}
positions!(Name, Id, ScopeId, FunctionId);

pub(crate) const UNKNOWN: Id = Id(0);
/// The language's null, and the end of a list.
pub(crate) const NOTHING: Id = Id(1);
pub(crate) const FILE: ScopeId = ScopeId(0);
/// The member that runs when a module or an object is called.
pub(crate) const CALLED: &str = "()";
pub(crate) const TUPLE: &str = "tuple";

/// One name can mean a different thing in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Space {
    Value,
    Type,
    /// Where methods have a space of their own, they can be overloaded.
    Method,
    Macro,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Expr {
    Unknown,
    Nothing,
    /// A value of one of the language's own types, with a list of type arguments.
    Builtin(Name, Id),
    /// A name that no local variable binds, seen from a scope.
    Lookup(ScopeId, Name, Space),
    /// What an import names, for the language's module to locate.
    Module(Name),
    Member(Id, Name, Space),
    /// A type, a namespace or an object literal.
    Scope(ScopeId),
    Function(FunctionId),
    This(ScopeId),
    Super(ScopeId),
    /// The value of the definition at that position.
    Defined(u32, Id),
    /// What a call gives, with the list of its arguments where they bear on that.
    Call(Id, Id),
    /// Some value of the type.
    Instance(Id),
    TypeOf(Id),
    /// A generic type with a list of arguments.
    Apply(Id, Id),
    Generic {
        owner: ScopeId,
        position: u8,
        bound: Id,
    },
    /// A part of a tuple, or a type argument of another built-in type.
    Part(Id, u8),
    /// What a promise or a generator gives. Any other value is itself.
    Awaited(Id),
    Either(Id, Id),
    /// The second, if the first names nothing or is unknown.
    Or(Id, Id),
    /// Likely, but not by the language's rules.
    Guess(Id),
    /// What a callee passes to the callback that it was given.
    Passed {
        callee: Id,
        argument: u8,
        parameter: u8,
    },
    List(Id, Id),
    /// An argument given by name.
    Keyword(Name),
    /// Any number of arguments.
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ScopeKind {
    /// A file, an inline module, a block with items or an object literal.
    Namespace,
    Class,
    /// Members that are added to a type from outside it, as by a Rust `impl` or a Go method.
    Extension(Id),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub kind: ScopeKind,
    pub definition: Option<u32>,
    /// Where a lookup goes on. Without one it ends here, with what the language has built in.
    pub outer: Option<ScopeId>,
    pub bases: Vec<Id>,
    /// Modules whose names are all imported.
    pub globs: Vec<Id>,
    /// It may have members that its source does not spell out.
    pub is_open: bool,
    /// Nothing is ever just this: it is an interface or a trait.
    pub is_abstract: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub scope: ScopeId,
    pub name: Name,
    pub space: Space,
    /// It yields to namesakes that are not, as what is assigned to a field does to its declared type.
    pub is_fallback: bool,
    pub value: Id,
}

/// A function, or the type of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Function {
    pub definition: Option<u32>,
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    pub returns: Id,
    /// The owner of its type parameters.
    pub generics: Option<ScopeId>,
    /// The class of the objects that `new` makes of it.
    pub instances: Option<ScopeId>,
    /// Called through its type, it takes the receiver as one more argument.
    pub has_receiver: bool,
    pub is_property: bool,
    /// It has no body, or one that only says so.
    pub is_stub: bool,
    /// Whether a call that does not fit the parameters is an error. Not so behind a decorator.
    pub is_strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub name: Name,
    pub value: Id,
    pub takes: Takes,
    pub is_keyword_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Takes {
    One,
    Optional,
    Rest,
}

/// A place where an edge may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Site {
    pub line: u32,
    pub kind: EdgeKind,
    pub name: Name,
    pub expr: Id,
    pub from: Option<u32>,
    pub arguments: Id,
    /// The last name of what a method is called on, which may hint at its type.
    pub receiver: Option<Name>,
}

impl Code {
    pub fn name(&self, name: Name) -> &str {
        let start = name.0.checked_sub(1).map_or(0, |earlier| self.name_ends[earlier as usize]);
        &self.name_text[start as usize..self.name_ends[name.0 as usize] as usize]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.name_ends.len() as u32).map(|position| self.name(Name(position)))
    }

    pub fn expr(&self, id: Id) -> Expr {
        self.exprs[id.0 as usize]
    }

    pub fn items(&self, mut list: Id) -> impl Iterator<Item = Id> {
        std::iter::from_fn(move || {
            let Expr::List(first, rest) = self.expr(list) else { return None };
            list = rest;
            Some(first)
        })
    }

    /// Most expressions are made for a value that nothing then uses.
    fn drop_unused_exprs(&mut self) {
        let mut is_used = vec![false; self.exprs.len()];
        is_used[..=NOTHING.0 as usize].fill(true);
        self.for_each_root(|id| is_used[id.0 as usize] = true);
        for (position, expr) in self.exprs.iter_mut().enumerate().rev() {
            if is_used[position] {
                expr.for_each_part(|id| is_used[id.0 as usize] = true);
            }
        }
        let (mut moved_to, mut kept) = (vec![UNKNOWN; is_used.len()], Vec::new());
        for (position, mut expr) in self.exprs.iter().copied().enumerate().filter(|(at, _)| is_used[*at]) {
            expr.for_each_part(|id| *id = moved_to[id.0 as usize]);
            moved_to[position] = Id(kept.len() as u32);
            kept.push(expr);
        }
        self.exprs = kept;
        self.for_each_root(|id| *id = moved_to[id.0 as usize]);
    }

    fn for_each_root(&mut self, mut visit: impl FnMut(&mut Id)) {
        for scope in &mut self.scopes {
            scope.bases.iter_mut().chain(&mut scope.globs).for_each(&mut visit);
            if let ScopeKind::Extension(extended) = &mut scope.kind {
                visit(extended);
            }
        }
        for function in &mut self.functions {
            function.parameters.iter_mut().for_each(|parameter| visit(&mut parameter.value));
            visit(&mut function.returns);
        }
        self.members.iter_mut().for_each(|member| visit(&mut member.value));
        self.sites.iter_mut().flat_map(|site| [&mut site.expr, &mut site.arguments]).for_each(visit);
    }
}

impl Expr {
    fn for_each_part(&mut self, mut visit: impl FnMut(&mut Id)) {
        match self {
            Self::Builtin(_, part)
            | Self::Member(part, ..)
            | Self::Defined(_, part)
            | Self::Instance(part)
            | Self::TypeOf(part)
            | Self::Generic { bound: part, .. }
            | Self::Part(part, _)
            | Self::Awaited(part)
            | Self::Guess(part)
            | Self::Passed { callee: part, .. } => visit(part),
            Self::Call(first, second)
            | Self::Apply(first, second)
            | Self::Either(first, second)
            | Self::Or(first, second)
            | Self::List(first, second) => [first, second].into_iter().for_each(visit),
            Self::Unknown
            | Self::Nothing
            | Self::Lookup(..)
            | Self::Module(_)
            | Self::Scope(_)
            | Self::Function(_)
            | Self::This(_)
            | Self::Super(_)
            | Self::Keyword(_)
            | Self::Spread => {}
        }
    }
}
