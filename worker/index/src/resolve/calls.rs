//! What a call gives, and what it passes to callbacks.

use super::Resolver;
use super::tables::{ScopeRef, Word};
use super::value::{
    EMPTY, Form, FunctionRef, MISSING, Meaning, NOTHING, OPAQUE, Role, UNKNOWN, Value, ValueId,
};
use crate::FileId;
use crate::code::{CALLED, Space};
use crate::languages::Shape;

impl Resolver<'_> {
    pub(super) fn call(&mut self, file: FileId, callee: ValueId, arguments: &[Meaning]) -> Meaning {
        match self.values.get(callee) {
            Value::Function { function, receiver, holder } => {
                self.result(function, receiver, holder, arguments)
            }
            Value::Overloads(_) => {
                let chosen = self.choose(callee, arguments);
                let results: Vec<_> = chosen.into_iter().map(|one| self.call(file, one, arguments)).collect();
                if results.is_empty() { UNKNOWN.into() } else { self.values.join(&results) }
            }
            Value::Object { class, arguments, form: Form::Type } => {
                self.values.add(Value::Object { class, arguments, form: Form::Exact }).into()
            }
            Value::Object { form: Form::OwnType, .. } => self.instance(file, callee).into(),
            Value::Object { .. } | Value::Namespace(_) | Value::Generic { .. } => {
                let called = self.called(file, callee);
                self.map(called, |this, called| match this.values.get(called) {
                    Value::Function { .. } | Value::Object { form: Form::Type, .. } => {
                        this.call(file, called, arguments)
                    }
                    _ => UNKNOWN.into(),
                })
            }
            Value::Foreign { name, role, owner, .. } => {
                let owner_name = self.foreign_name(owner);
                match self.dialect(file).gives(owner_name, self.tables.text(name)) {
                    Some(shape) => {
                        let is_guess = arguments.iter().any(|argument| argument.is_guess);
                        Meaning::from(self.shaped(file, shape, owner, arguments)).guessed_if(is_guess)
                    }
                    None if role != Role::Instance && self.is_capitalised(name) => {
                        self.instance(file, callee).into()
                    }
                    None => OPAQUE.into(),
                }
            }
            Value::Opaque | Value::Nothing => callee.into(),
            _ => UNKNOWN.into(),
        }
    }

    /// What runs when an object or a module is called.
    pub(super) fn called(&mut self, file: FileId, callee: ValueId) -> Meaning {
        let key = (self.tables.intern(CALLED), Space::Value);
        self.member(file, callee, key)
    }

    fn is_capitalised(&self, name: Word) -> bool {
        self.tables.text(name).starts_with(char::is_uppercase)
    }

    fn result(
        &mut self,
        function: FunctionRef,
        receiver: ValueId,
        holder: ValueId,
        arguments: &[Meaning],
    ) -> Meaning {
        let declared = self.function(function);
        let returned = self.eval(function.file, declared.returns);
        let mut value = self.specialise(returned.value, holder, receiver);
        let mut is_guess = false;
        if let Some(id) = declared.generics.filter(|_| self.values.is_relative(value)) {
            let given = declared.parameters.iter().zip(arguments);
            let pairs: Vec<_> =
                given.map(|(it, given)| (self.eval(function.file, it.value).value, given.value)).collect();
            value = self.infer(value, ScopeRef { file: function.file, id }, &pairs);
            is_guess = arguments.iter().any(|argument| argument.is_guess);
        }
        returned.giving(if value == MISSING { UNKNOWN } else { value }).guessed_if(is_guess)
    }

    fn shaped(&mut self, file: FileId, shape: Shape, receiver: ValueId, arguments: &[Meaning]) -> ValueId {
        let or_opaque = |value: Option<&ValueId>| value.copied().unwrap_or(OPAQUE);
        match shape {
            Shape::Same => self.instance(file, receiver),
            Shape::First => or_opaque(self.values.arguments(receiver).first()),
            Shape::Last => or_opaque(self.values.arguments(receiver).last()),
            Shape::Given => arguments.first().map_or(UNKNOWN, |given| given.value),
            Shape::Inner(outer) => {
                let outer = self.shaped(file, *outer, receiver, arguments);
                let is_foreign = matches!(self.values.get(outer), Value::Foreign { .. });
                self.values.arguments(outer).first().copied().filter(|_| is_foreign).unwrap_or(UNKNOWN)
            }
            Shape::Returned => {
                let Some(callback) = arguments.last() else { return UNKNOWN };
                let result = self.call(file, callback.value, &[]);
                if result.is_guess || result.value == NOTHING { UNKNOWN } else { result.value }
            }
            Shape::Of(name, parts) => {
                let parts: Vec<_> =
                    parts.iter().map(|part| self.shaped(file, *part, receiver, arguments)).collect();
                let (name, parts) = (self.tables.intern(name), self.values.list(&parts));
                self.values.builtin(name, parts)
            }
            Shape::Nothing => NOTHING,
            Shape::Unknown => UNKNOWN,
            Shape::Opaque => OPAQUE,
        }
    }

    pub(super) fn passed(&mut self, file: FileId, callee: ValueId, argument: u8, parameter: u8) -> ValueId {
        match self.values.get(callee) {
            Value::Foreign { name, owner, .. } => {
                let shape =
                    self.dialect(file).passes(self.foreign_name(owner), self.tables.text(name), parameter);
                shape.map_or(OPAQUE, |shape| self.shaped(file, shape, owner, &[]))
            }
            Value::Function { function, receiver, holder } => {
                let Some(declared) = self.function(function).parameters.get(usize::from(argument)) else {
                    return UNKNOWN;
                };
                let callback = self.eval(function.file, declared.value).value;
                let given = self.parameter_of(file, callback, parameter);
                self.specialise(given, holder, receiver)
            }
            Value::Overloads(all) => {
                let given = self
                    .values
                    .items(all)
                    .iter()
                    .map(|one| self.passed(file, *one, argument, parameter))
                    .collect::<Vec<_>>();
                let mut known = given.into_iter().filter(|given| *given > MISSING);
                known.next().filter(|first| known.all(|other| other == *first)).unwrap_or(UNKNOWN)
            }
            _ => UNKNOWN,
        }
    }

    /// The type that a callback's own type declares for one of its parameters.
    fn parameter_of(&mut self, file: FileId, callback: ValueId, parameter: u8) -> ValueId {
        match self.values.get(callback) {
            Value::Function { function, holder, receiver } => {
                let Some(declared) = self.function(function).parameters.get(usize::from(parameter)) else {
                    return UNKNOWN;
                };
                let declared = self.eval(function.file, declared.value).value;
                self.specialise(declared, holder, receiver)
            }
            Value::Generic { bound, .. } => self.parameter_of(file, bound, parameter),
            Value::Foreign { arguments, .. } if arguments != EMPTY => {
                let shape = self.dialect(file).passes(self.foreign_name(callback), CALLED, parameter);
                shape.map_or(UNKNOWN, |shape| self.shaped(file, shape, callback, &[]))
            }
            Value::Object { .. } => {
                let called = self.called(file, callback).value;
                let is_function = matches!(self.values.get(called), Value::Function { .. });
                if is_function { self.parameter_of(file, called, parameter) } else { UNKNOWN }
            }
            _ => UNKNOWN,
        }
    }
}

impl<'a> Resolver<'a> {
    /// Empty for no value, and a placeholder for one of the repository's own.
    pub(super) fn foreign_name(&self, value: ValueId) -> &'a str {
        match self.values.get(value) {
            Value::Foreign { name, .. } => self.tables.text(name),
            Value::Unknown => "",
            _ => "_",
        }
    }
}
