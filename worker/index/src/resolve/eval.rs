//! What each kind of expression means.

use super::Resolver;
use super::layout::Located;
use super::tables::ScopeRef;
use super::value::{
    EMPTY, Form, FunctionRef, ListId, MISSING, Meaning, NOTHING, OPAQUE, Role, UNKNOWN, Value, ValueId,
};
use crate::code::{Expr, Id, ScopeKind, TUPLE};
use crate::{FileId, Place};

pub(super) const MAX_DEPTH: usize = 400;

impl Resolver<'_> {
    pub(super) fn eval(&mut self, file: FileId, id: Id) -> Meaning {
        let slot = &mut self.meanings[file.0 as usize][id.0 as usize];
        if let Some(known) = *slot {
            return known;
        }
        // What a cycle meets, as in a function that returns its own result. It adds nothing to the other ways.
        *slot = Some(NOTHING.into());
        self.depth += 1;
        let meaning = if self.depth > MAX_DEPTH { UNKNOWN.into() } else { self.work_out(file, id) };
        self.depth -= 1;
        self.meanings[file.0 as usize][id.0 as usize] = Some(meaning);
        meaning
    }

    pub(super) fn eval_all(&mut self, file: FileId, list: Id) -> Vec<Meaning> {
        self.tables.layout.code(file).items(list).map(|item| self.eval(file, item)).collect()
    }

    /// Also says whether any of them is a guess.
    fn eval_list(&mut self, file: FileId, list: Id) -> (ListId, bool) {
        let meanings = self.eval_all(file, list);
        let values: Vec<_> = meanings.iter().map(|meaning| meaning.value).collect();
        (self.values.list(&values), meanings.iter().any(|meaning| meaning.is_guess))
    }

    fn work_out(&mut self, file: FileId, id: Id) -> Meaning {
        let scope = |id| ScopeRef { file, id };
        match self.tables.layout.code(file).expr(id) {
            Expr::Unknown | Expr::List(..) | Expr::Keyword(_) | Expr::Spread => UNKNOWN.into(),
            Expr::Nothing => NOTHING.into(),
            Expr::Builtin(name, arguments) => {
                let (arguments, is_guess) = self.eval_list(file, arguments);
                Meaning::from(self.values.builtin(self.tables.word(file, name), arguments))
                    .guessed_if(is_guess)
            }
            Expr::Lookup(from, name, space) => {
                self.lookup(scope(from), (self.tables.word(file, name), space))
            }
            Expr::Module(name) => {
                let specifier = self.tables.layout.code(file).name(name);
                self.located(self.dialect(file).locate(&self.tables.layout, file, specifier), specifier)
            }
            Expr::Member(of, name, space) => {
                let of = self.eval(file, of);
                self.member(file, of.value, (self.tables.word(file, name), space)).guessed_if(of.is_guess)
            }
            Expr::Scope(id) => self.scope_meaning(scope(id)),
            Expr::Function(id) => {
                let function = FunctionRef { file, id };
                let value = self.values.add(Value::Function { function, receiver: UNKNOWN, holder: UNKNOWN });
                Meaning { place: self.place_of(function), ..value.into() }
            }
            Expr::This(id) => self.this(scope(id)),
            Expr::Super(id) => self.values.object(scope(id), Form::Super).into(),
            Expr::Defined(definition, value) => {
                let meaning = self.eval(file, value);
                let value = if meaning.value == MISSING { UNKNOWN } else { meaning.value };
                Meaning { value, place: Some(Place::of_definition(file, definition)), ..meaning }
            }
            Expr::Call(callee, arguments) => {
                let (callee, arguments) = (self.eval(file, callee), self.eval_all(file, arguments));
                self.map(callee, |this, callee| this.call(file, callee, &arguments))
            }
            Expr::Instance(of) => self.map_expr(file, of, |this, of| this.instance(file, of)),
            Expr::TypeOf(of) => self.map_expr(file, of, Self::type_of),
            Expr::Apply(generic, arguments) => {
                let (generic, (arguments, is_guess)) =
                    (self.eval(file, generic), self.eval_list(file, arguments));
                Meaning { value: self.apply(generic.value, arguments), ..generic }.guessed_if(is_guess)
            }
            Expr::Generic { owner, position, bound } => {
                let bound = self.eval(file, bound).value;
                self.values.add(Value::Generic { owner: scope(owner), position, bound }).into()
            }
            Expr::Part(of, position) => self.map_expr(file, of, |this, of| this.part(of, position)),
            Expr::Awaited(of) => self.map_expr(file, of, Self::awaited),
            Expr::Either(first, second) => {
                let both = [self.eval(file, first), self.eval(file, second)];
                self.values.join(&both)
            }
            Expr::Or(first, second) => self.first_that_exists(file, first, second),
            Expr::Guess(of) => self.eval(file, of).guessed_if(true),
            Expr::Passed { callee, argument, parameter } => {
                self.map_expr(file, callee, |this, callee| this.passed(file, callee, argument, parameter))
            }
        }
    }

    fn map_expr(&mut self, file: FileId, of: Id, change: impl Fn(&mut Self, ValueId) -> ValueId) -> Meaning {
        let of = self.eval(file, of);
        self.map(of, |this, value| change(this, value).into())
    }

    fn first_that_exists(&mut self, file: FileId, first: Id, second: Id) -> Meaning {
        let rank = |this: &Self, meaning: Meaning| match this.values.get(meaning.value) {
            _ if meaning.place.is_some() => 4,
            Value::Missing => 0,
            Value::Foreign { role: Role::Unbound, .. } => 1,
            Value::Unknown | Value::Opaque => 2,
            Value::Foreign { role: Role::Method | Role::Path, .. } => 3,
            _ => 4,
        };
        let first = self.eval(file, first);
        if rank(self, first) == 4 {
            return first;
        }
        let second = self.eval(file, second);
        if rank(self, second) > rank(self, first) { second } else { first }
    }

    pub(super) fn scope_meaning(&mut self, scope: ScopeRef) -> Meaning {
        let value = match self.tables.scope(scope).kind {
            ScopeKind::Namespace => self.values.add(Value::Namespace(scope)),
            _ => self.values.object(scope, Form::Type),
        };
        Meaning { place: self.tables.place_of(scope), ..value.into() }
    }

    fn this(&mut self, scope: ScopeRef) -> Meaning {
        let extended = match self.tables.scope(scope).kind {
            ScopeKind::Namespace => return self.values.add(Value::Namespace(scope)).into(),
            ScopeKind::Class => return self.values.object(scope, Form::Own).into(),
            ScopeKind::Extension(extended) => self.eval(scope.file, extended),
        };
        extended.giving(self.instance(scope.file, extended.value))
    }

    pub(super) fn instance(&mut self, file: FileId, of: ValueId) -> ValueId {
        match self.values.get(of) {
            Value::Object { class, arguments, form } => {
                let form = if matches!(form, Form::Own | Form::OwnType) { Form::Own } else { Form::Instance };
                self.values.add(Value::Object { class, arguments, form })
            }
            Value::Foreign { name, arguments, .. } => match self.values.items(arguments).first() {
                Some(inner) if self.dialect(file).is_transparent(self.tables.text(name)) => *inner,
                _ => self.values.builtin(name, arguments),
            },
            Value::Function { function, .. } => match self.function(function).instances {
                Some(id) => self.values.object(ScopeRef { file: function.file, id }, Form::Instance),
                None => of,
            },
            Value::Namespace(_) => {
                let called = self.called(file, of).value;
                if matches!(self.values.get(called), Value::Object { .. } | Value::Function { .. }) {
                    self.instance(file, called)
                } else {
                    of
                }
            }
            Value::Missing | Value::Package(_) => UNKNOWN,
            _ => of,
        }
    }

    fn type_of(&mut self, of: ValueId) -> ValueId {
        match self.values.get(of) {
            Value::Object { class, arguments, form: form @ (Form::Own | Form::Instance | Form::Exact) } => {
                let form = if form == Form::Own { Form::OwnType } else { Form::Type };
                self.values.add(Value::Object { class, arguments, form })
            }
            Value::Foreign { name, arguments, .. } => {
                self.values.add(Value::Foreign { name, arguments, role: Role::Path, owner: UNKNOWN })
            }
            Value::Generic { bound, .. } if bound != NOTHING => {
                self.map(bound.into(), |this, bound| this.type_of(bound).into()).value
            }
            Value::Object { .. } | Value::Namespace(_) => of,
            _ => UNKNOWN,
        }
    }

    fn part(&mut self, of: ValueId, position: u8) -> ValueId {
        let Value::Foreign { name, arguments, .. } = self.values.get(of) else {
            return if of == OPAQUE { OPAQUE } else { UNKNOWN };
        };
        match &self.values.items(arguments)[..] {
            [element] if self.tables.text(name) != TUPLE && self.tables.text(name) != "Result" => *element,
            parts => parts.get(usize::from(position)).copied().unwrap_or(OPAQUE),
        }
    }

    fn awaited(&mut self, of: ValueId) -> ValueId {
        let is_wrapper =
            |name| matches!(self.tables.text(name), "Promise" | "PromiseLike" | "Iterator" | "Generator");
        match self.values.get(of) {
            Value::Foreign { name, arguments, .. } if is_wrapper(name) => {
                self.values.items(arguments).first().copied().unwrap_or(UNKNOWN)
            }
            _ => of,
        }
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn located(&mut self, located: Located, specifier: &'a str) -> Meaning {
        match located {
            Located::File(file) if self.tables.layout.facts(file).skipped.is_some() => {
                Meaning { place: Some(Place::of_file(file)), ..UNKNOWN.into() }
            }
            Located::File(file) => self.scope_meaning(ScopeRef::of_file(file)),
            Located::Package(package) => {
                let place = self.tables.layout.package_files(package).first().copied().map(Place::of_file);
                Meaning { place, ..self.values.add(Value::Package(package)).into() }
            }
            Located::Outside => {
                let name = self.tables.intern(specifier.rsplit(['.', '/']).next().unwrap_or(specifier));
                self.values
                    .add(Value::Foreign { name, arguments: EMPTY, role: Role::Path, owner: UNKNOWN })
                    .into()
            }
            Located::Missing => MISSING.into(),
            Located::Unknown => UNKNOWN.into(),
        }
    }
}
