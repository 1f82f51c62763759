//! What a language's module calls to write a file's [`Code`].

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::variables::Variables;
use super::{
    Code, Expr, FILE, Function, FunctionId, Id, Member, NOTHING, Name, Parameter, Scope, ScopeId, ScopeKind,
    Site, Space, Takes, UNKNOWN,
};
use crate::EdgeKind;
use crate::syntax::Node;
use crate::walker::{MAX_NAME_BYTES, Outline};

pub(crate) struct Builder<'a> {
    pub(super) code: Code,
    pub(super) variables: Variables,
    outline: &'a Outline,
    names: FxHashMap<Cow<'a, str>, Name>,
    exprs: FxHashMap<Expr, Id>,
}

impl<'a> Builder<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        let (code, variables, names, exprs) = Default::default();
        let mut builder = Self { code, variables, outline, names, exprs };
        builder.code.exprs = vec![Expr::Unknown, Expr::Nothing];
        builder.name("");
        builder.new_scope(ScopeKind::Namespace, None, None);
        builder
    }

    pub fn finish(mut self) -> Code {
        self.publish_variables();
        let mut code = self.code;
        code.members.sort_by_key(|member| (member.scope, member.name, member.space, member.is_fallback));
        code.members.dedup();
        code.sites.sort_by_key(|site| site.line);
        code.sites.dedup();
        code.drop_unused_exprs();
        code
    }

    pub fn name(&mut self, text: impl Into<Cow<'a, str>>) -> Name {
        let text = Some(text.into()).filter(|text| text.len() <= MAX_NAME_BYTES).unwrap_or_default();
        *self.names.entry(text).or_insert_with_key(|text| {
            self.code.name_text.push_str(text);
            self.code.name_ends.push(self.code.name_text.len() as u32);
            Name(self.code.name_ends.len() as u32 - 1)
        })
    }

    pub fn text(&self, name: Name) -> &str {
        self.code.name(name)
    }

    pub fn expr(&self, id: Id) -> Expr {
        self.code.expr(id)
    }

    pub fn add(&mut self, expr: Expr) -> Id {
        match expr {
            Expr::Member(UNKNOWN, ..)
            | Expr::Call(UNKNOWN, _)
            | Expr::Instance(UNKNOWN)
            | Expr::TypeOf(UNKNOWN)
            | Expr::Apply(UNKNOWN, _)
            | Expr::Part(UNKNOWN, _)
            | Expr::Awaited(UNKNOWN)
            | Expr::Guess(UNKNOWN)
            | Expr::Passed { callee: UNKNOWN, .. } => UNKNOWN,
            Expr::Either(only, NOTHING) | Expr::Either(NOTHING, only) | Expr::Apply(only, NOTHING) => only,
            Expr::Either(first, second) if first == second => first,
            _ => *self.exprs.entry(expr).or_insert_with(|| {
                self.code.exprs.push(expr);
                Id(self.code.exprs.len() as u32 - 1)
            }),
        }
    }

    pub fn either(&mut self, first: Id, second: Id) -> Id {
        self.add(Expr::Either(first, second))
    }

    pub fn any_of(&mut self, values: &[Id]) -> Id {
        values.iter().fold(NOTHING, |all, value| self.either(all, *value))
    }

    pub fn list(&mut self, items: &[Id]) -> Id {
        items.iter().rfold(NOTHING, |rest, item| self.add(Expr::List(*item, rest)))
    }

    pub fn builtin(&mut self, name: &'a str, arguments: &[Id]) -> Id {
        let expr = Expr::Builtin(self.name(name), self.list(arguments));
        self.add(expr)
    }

    /// A list, set or array that is written out. Its first few items stand for all.
    pub fn collection(&mut self, name: &'a str, items: &[Id]) -> Id {
        const SAMPLE: usize = 6;
        let element = if items.is_empty() { UNKNOWN } else { self.any_of(&items[..items.len().min(SAMPLE)]) };
        let element = if items.len() > SAMPLE { self.add(Expr::Guess(element)) } else { element };
        self.builtin(name, &[element])
    }

    pub fn apply(&mut self, generic: Id, arguments: &[Id]) -> Id {
        let arguments = self.list(arguments);
        self.add(Expr::Apply(generic, arguments))
    }

    pub fn module(&mut self, specifier: impl Into<Cow<'a, str>>) -> Id {
        let name = self.name(specifier);
        self.add(Expr::Module(name))
    }

    pub fn member(&mut self, of: Id, name: impl Into<Cow<'a, str>>, space: Space) -> Id {
        let name = self.name(name);
        self.add(Expr::Member(of, name, space))
    }

    /// What calls that the source does not spell out give, such as those behind a `for` loop.
    pub fn implied_calls(&mut self, receiver: Id, methods: &[&'a str], space: Space) -> Id {
        methods.iter().fold(receiver, |receiver, method| {
            let method = self.member(receiver, *method, space);
            self.add(Expr::Call(method, NOTHING))
        })
    }

    pub fn part(&mut self, of: Id, position: usize) -> Id {
        u8::try_from(position).map_or(UNKNOWN, |position| self.add(Expr::Part(of, position)))
    }

    /// What a callback gets, if it is the `argument` of a call to `callee`.
    pub fn passed(&mut self, (callee, argument): (Id, usize), parameter: usize) -> Id {
        let positions = u8::try_from(argument).ok().zip(u8::try_from(parameter).ok());
        positions
            .map_or(UNKNOWN, |(argument, parameter)| self.add(Expr::Passed { callee, argument, parameter }))
    }

    pub fn definition(&self, name: Node<'a>) -> Option<u32> {
        self.outline.named_by(name)
    }

    /// Ties a value to the definition that `name` names, if it names one.
    pub fn defined(&mut self, name: Node<'a>, value: Id) -> Id {
        self.definition(name).map_or(value, |definition| self.add(Expr::Defined(definition, value)))
    }

    pub fn new_scope(&mut self, kind: ScopeKind, name: Option<Node<'a>>, outer: Option<ScopeId>) -> ScopeId {
        let (definition, bases, globs) =
            (name.and_then(|name| self.definition(name)), Vec::new(), Vec::new());
        self.code.scopes.push(Scope {
            kind,
            definition,
            outer,
            bases,
            globs,
            is_open: false,
            is_abstract: false,
        });
        ScopeId(self.code.scopes.len() as u32 - 1)
    }

    pub fn scope(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.code.scopes[id.0 as usize]
    }

    pub fn add_member(&mut self, scope: ScopeId, name: impl Into<Cow<'a, str>>, space: Space, value: Id) {
        let name = self.name(name);
        self.code.members.push(Member { scope, name, space, is_fallback: false, value });
    }

    /// A member that counts only if none of that name is added outright.
    pub fn add_fallback(&mut self, scope: ScopeId, name: &'a str, space: Space, value: Id) {
        let name = self.name(name);
        self.code.members.push(Member { scope, name, space, is_fallback: true, value });
    }

    /// `name` is where the base is named in the header of the type.
    pub fn inherit(&mut self, scope: ScopeId, name: Node<'a>, base: Id) {
        self.scope(scope).bases.push(base);
        self.site(EdgeKind::Inherit, name, base);
    }

    pub fn set_package(&mut self, package: impl Into<Cow<'a, str>>) {
        self.code.package = Some(self.name(package));
    }

    pub fn new_function(&mut self, name: Option<Node<'a>>) -> FunctionId {
        let definition = name.and_then(|name| self.definition(name));
        self.code.functions.push(Function { definition, ..Function::default() });
        FunctionId(self.code.functions.len() as u32 - 1)
    }

    pub fn function(&mut self, id: FunctionId) -> &mut Function {
        &mut self.code.functions[id.0 as usize]
    }

    pub fn add_parameter(&mut self, function: FunctionId, value: Id, takes: Takes) -> &mut Parameter {
        let parameter = Parameter { name: Name::default(), value, takes, is_keyword_only: false };
        self.function(function).parameters.push_mut(parameter)
    }

    /// The scope that owns a function's type parameters.
    pub fn generics_of(&mut self, function: FunctionId) -> ScopeId {
        let owner = self.new_scope(ScopeKind::Namespace, None, Some(FILE));
        *self.function(function).generics.insert(owner)
    }

    pub fn generic(&mut self, owner: ScopeId, position: usize, bound: Id) -> Id {
        u8::try_from(position).map_or(bound, |position| self.add(Expr::Generic { owner, position, bound }))
    }

    /// Gives `expr` back. A call, import or base takes the place of the reference that its name just made.
    pub fn site(&mut self, kind: EdgeKind, name: Node<'a>, expr: Id) -> Id {
        if kind != EdgeKind::Reference || expr != UNKNOWN {
            self.push_site(kind, name, expr);
        }
        expr
    }

    /// Returns the site's position, for [`Self::set_arguments`].
    pub fn call(&mut self, name: Node<'a>, callee: Id, receiver: Option<&'a str>) -> usize {
        let receiver = receiver.map(|receiver| self.name(receiver));
        self.push_site(EdgeKind::Call, name, callee).receiver = receiver;
        self.code.sites.len() - 1
    }

    fn push_site(&mut self, kind: EdgeKind, node: Node<'a>, expr: Id) -> &mut Site {
        let (name, line, from) = (self.name(node.unquoted()), node.first_line(), self.outline.around(node));
        let sites = &mut self.code.sites;
        sites.pop_if(|last| {
            (last.kind, last.line, last.name) == (EdgeKind::Reference, line, name)
                && (last.expr == expr || kind == EdgeKind::Inherit)
        });
        sites.push_mut(Site { line, kind, name, expr, from, arguments: NOTHING, receiver: None })
    }

    /// Returns their list.
    pub fn set_arguments(&mut self, site: Option<usize>, arguments: &[Id]) -> Id {
        let arguments = self.list(arguments);
        site.into_iter().for_each(|site| self.code.sites[site].arguments = arguments);
        arguments
    }
}
