//! Chooses among functions of one name, and tells whether arguments fit parameters.

use super::Resolver;
use super::value::{Form, FunctionRef, Meaning, NOTHING, Value, ValueId};
use crate::code::{Expr, Function, Parameter, Site, Takes};
use crate::{FileId, Misfit};

/// With more overloads than this, the later ones are not looked at.
const MAX_OVERLOADS: usize = 64;

/// How well an argument suits a parameter, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// It is of a subtype, that many steps down.
    Derived(usize),
    Converted,
    /// The parameter takes anything.
    Loose,
    Unsure,
    Never,
}

impl Resolver<'_> {
    /// Methods from the nearest type to the farthest, without those that a nearer one overrides.
    pub(super) fn overloaded(&mut self, meanings: &[Meaning]) -> Meaning {
        let all = meanings.iter().flat_map(|meaning| self.values.alternatives(meaning.value));
        let mut kept: Vec<Meaning> = Vec::new();
        for value in all.take(MAX_OVERLOADS).collect::<Vec<_>>() {
            if !kept.iter().any(|nearer| self.overrides(nearer.value, value)) {
                kept.push(Meaning { value, ..meanings[0] });
            }
        }
        self.side_by_side(&kept)
    }

    /// Methods of which none hides another, such as those of two traits.
    pub(super) fn side_by_side(&mut self, meanings: &[Meaning]) -> Meaning {
        let all: Vec<_> = meanings.iter().take(MAX_OVERLOADS).map(|meaning| meaning.value).collect();
        if all.len() == 1 {
            return meanings[0];
        }
        let all = self.values.list(&all);
        Meaning { value: self.values.add(Value::Overloads(all)), ..meanings[0] }
    }

    /// Whether the two take the same arguments.
    pub(super) fn overrides(&mut self, nearer: ValueId, farther: ValueId) -> bool {
        let (Value::Function { function: near, .. }, Value::Function { function: far, .. }) =
            (self.values.get(nearer), self.values.get(farther))
        else {
            return nearer == farther;
        };
        if self.function(near).parameters.len() != self.function(far).parameters.len() {
            return false;
        }
        let (left, right) = (self.parameter_types(nearer), self.parameter_types(farther));
        let is_stub = self.function(far).is_stub && !self.function(near).is_stub;
        left.iter().zip(&right).all(|(left, right)| match (self.values.get(*left), self.values.get(*right)) {
            (Value::Object { class: left, .. }, Value::Object { class: right, form, .. }) => {
                left == right || form == Form::Own
            }
            (Value::Foreign { name: near, .. }, Value::Foreign { name: far, .. }) => {
                near == far && (self.tables.text(near) != "[]" || self.fit(*left, *right) <= Fit::Loose)
            }
            (Value::Generic { .. }, Value::Generic { .. }) => true,
            (_, Value::Generic { .. } | Value::Unknown) => is_stub,
            _ => left == right,
        })
    }

    fn parameter_types(&mut self, method: ValueId) -> Vec<ValueId> {
        let Value::Function { function, receiver, holder } = self.values.get(method) else {
            return Vec::new();
        };
        let parameters = &self.function(function).parameters;
        let declared = |parameter: &Parameter| {
            let declared = self.eval(function.file, parameter.value).value;
            self.specialise(declared, holder, receiver)
        };
        parameters.iter().map(declared).collect()
    }

    /// The overloads that the call may mean, the likeliest first. One alone is sure.
    pub(super) fn choose(&mut self, overloads: ValueId, arguments: &[Meaning]) -> Vec<ValueId> {
        let mut rated = Vec::new();
        for method in self.values.alternatives(overloads) {
            let Value::Function { function, receiver, .. } = self.values.get(method) else { continue };
            let (parameters, types) = (&self.function(function).parameters, self.parameter_types(method));
            let arguments = &arguments[self.receivers_given(function, receiver).min(arguments.len())..];
            let is_variadic = parameters.last().is_some_and(|last| last.takes == Takes::Rest);
            if arguments.len() != types.len() && !(is_variadic && arguments.len() + 1 >= types.len()) {
                continue;
            }
            let rate = |(position, argument): (usize, &Meaning)| {
                let declared = types[position.min(types.len() - 1)];
                let element = self.values.arguments(declared).first().copied();
                let element = element.filter(|_| is_variadic && position + 1 >= types.len());
                let fits =
                    element.into_iter().chain([declared]).map(|declared| self.fit(argument.value, declared));
                fits.collect::<Vec<_>>()
                    .into_iter()
                    .min()
                    .filter(|_| !argument.is_guess)
                    .unwrap_or(Fit::Unsure)
            };
            let fits: Vec<Fit> = arguments.iter().enumerate().map(rate).collect();
            if !fits.contains(&Fit::Never) {
                rated.push((is_variadic, fits, method));
            }
        }
        rated.sort_by_key(|(is_variadic, fits, _)| (*is_variadic, fits.iter().max().copied(), fits.clone()));
        let is_beaten = |(is_variadic, fits, _): &(bool, Vec<Fit>, ValueId)| {
            rated.iter().any(|(other_is_variadic, others, _)| {
                let beats =
                    |(other, own): (&Fit, &Fit)| other < own && (*own != Fit::Unsure || *other == Fit::Exact);
                let is_better = others
                    .iter()
                    .zip(fits)
                    .all(|pair| pair.0 == pair.1 && *pair.0 != Fit::Unsure || beats(pair))
                    && others != fits;
                let is_sure = !others.contains(&Fit::Unsure);
                if is_variadic == other_is_variadic { is_better } else { *is_variadic && is_sure }
            })
        };
        rated.iter().filter(|rating| !is_beaten(rating)).map(|(.., method)| *method).collect()
    }

    fn fit(&mut self, argument: ValueId, declared: ValueId) -> Fit {
        let is_plain =
            |name: &str| is_number(name) || matches!(name, "String" | "boolean" | "Boolean" | "[]" | "Class");
        let (given_name, declared_name) = (self.foreign_name(argument), self.foreign_name(declared));
        match (self.values.get(argument), self.values.get(declared)) {
            _ if argument == NOTHING => {
                if declared_name.starts_with(char::is_lowercase) {
                    Fit::Never
                } else {
                    Fit::Loose
                }
            }
            (_, Value::Generic { bound, .. }) if bound > NOTHING && argument != declared => {
                self.fit(argument, bound)
            }
            _ if argument == declared && argument > NOTHING => Fit::Exact,
            (_, Value::Generic { .. }) => Fit::Loose,
            _ if declared_name == "Object" && given_name != "Object" => Fit::Loose,
            (Value::Generic { bound, .. }, _) => {
                if bound > NOTHING {
                    self.fit(bound, declared)
                } else {
                    Fit::Never
                }
            }
            (Value::Object { class, .. }, Value::Object { .. } | Value::Foreign { .. }) => {
                let lineage = self.lineage(class);
                let wanted = self.scope_of(super::hierarchy::Ancestor::Base(declared));
                let mut is_foreign = false;
                for (steps, ancestor) in lineage.iter().enumerate() {
                    let (scope, base) = (self.scope_of(*ancestor), self.seen_from(*ancestor, argument));
                    if scope.is_some() && scope == wanted
                        || scope.is_none() && self.foreign_name(base) == declared_name
                    {
                        return if steps == 0 { Fit::Exact } else { Fit::Derived(steps) };
                    }
                    is_foreign |= scope.is_none();
                }
                if is_foreign && wanted.is_none() && !is_plain(declared_name) {
                    Fit::Unsure
                } else {
                    Fit::Never
                }
            }
            (Value::Foreign { role: super::value::Role::Instance, .. }, Value::Object { .. }) => Fit::Never,
            (Value::Foreign { role: super::value::Role::Instance, .. }, Value::Foreign { .. }) => {
                let elements =
                    [argument, declared].map(|array| self.values.arguments(array).first().copied());
                match (given_name, declared_name, elements) {
                    ("[]", "[]", [Some(given), Some(declared)]) => {
                        let is_primitive = [given, declared]
                            .iter()
                            .any(|it| self.foreign_name(*it).starts_with(char::is_lowercase));
                        if is_primitive && given != declared { Fit::Never } else { self.fit(given, declared) }
                    }
                    _ if given_name == declared_name => Fit::Exact,
                    _ if is_boxed(given_name, declared_name) => Fit::Converted,
                    ("String", "CharSequence", _) => Fit::Derived(1),
                    _ if is_number(given_name) && is_number(declared_name) => {
                        widening(given_name, declared_name)
                    }
                    ("char" | "boolean" | "String" | "Character" | "Boolean", "Number", _) => Fit::Never,
                    (_, "Number", _) if is_number(given_name) => Fit::Converted,
                    (_, "Comparable" | "Serializable", _) | ("Class", "Type", _) => Fit::Loose,
                    _ if is_plain(given_name) || is_plain(declared_name) || given_name == "Object" => {
                        Fit::Never
                    }
                    _ => Fit::Unsure,
                }
            }
            (Value::Function { .. }, _) if is_plain(declared_name) => Fit::Never,
            _ => Fit::Unsure,
        }
    }

    /// One, if a method is called through its type and so takes the receiver as an argument.
    pub(super) fn receivers_given(&self, function: FunctionRef, receiver: ValueId) -> usize {
        let is_unbound = match self.values.get(receiver) {
            Value::Object { form, .. } => matches!(form, Form::Type | Form::OwnType),
            Value::Foreign { role, .. } => role != super::value::Role::Instance,
            _ => true,
        };
        usize::from(is_unbound && self.function(function).has_receiver)
    }

    pub(super) fn misfit(
        &self,
        file: FileId,
        site: &Site,
        function: FunctionRef,
        receivers: usize,
    ) -> Option<Misfit> {
        let Function { parameters, is_strict: true, .. } = self.function(function) else { return None };
        let code = self.tables.layout.code(file);
        if [file, function.file].iter().any(|file| self.tables.layout.facts(*file).has_syntax_errors) {
            return None;
        }
        let (mut positional, mut keywords) = (0, Vec::new());
        for argument in code.items(site.arguments) {
            match code.expr(argument) {
                Expr::Spread => return None,
                Expr::Keyword(name) => keywords.push(self.tables.word(file, name)),
                _ => positional += 1,
            }
        }
        let positional = usize::checked_sub(positional, receivers)?;
        let name = |parameter: &Parameter| self.tables.word(function.file, parameter.name);
        let takes_rest = |by_keyword| {
            parameters.iter().any(|it| it.takes == Takes::Rest && it.is_keyword_only == by_keyword)
        };
        let slots = parameters.iter().filter(|it| it.takes != Takes::Rest && !it.is_keyword_only).count();
        let is_unfilled = |(position, it): (usize, &Parameter)| {
            it.takes == Takes::One
                && (it.is_keyword_only || position >= positional)
                && !keywords.contains(&name(it))
        };
        if positional > slots && !takes_rest(false) {
            Some(Misfit::TooManyArguments)
        } else if !takes_rest(true)
            && keywords.iter().any(|given| parameters.iter().all(|it| name(it) != *given))
        {
            Some(Misfit::UnknownKeyword)
        } else {
            parameters.iter().enumerate().any(is_unfilled).then_some(Misfit::MissingArgument)
        }
    }
}

const NUMBERS: [(&str, &str); 7] = [
    ("byte", "Byte"),
    ("short", "Short"),
    ("char", "Character"),
    ("int", "Integer"),
    ("long", "Long"),
    ("float", "Float"),
    ("double", "Double"),
];

fn is_number(name: &str) -> bool {
    NUMBERS.iter().any(|(plain, boxed)| name == *plain || name == *boxed)
}

fn is_boxed(left: &str, right: &str) -> bool {
    NUMBERS
        .iter()
        .chain(&[("boolean", "Boolean")])
        .any(|pair| *pair == (left, right) || *pair == (right, left))
}

fn widening(given: &str, declared: &str) -> Fit {
    let from = NUMBERS.iter().position(|(plain, boxed)| given == *plain || given == *boxed);
    let to = NUMBERS.iter().position(|(plain, _)| declared == *plain && declared != "char");
    from.zip(to).and_then(|(from, to)| to.checked_sub(from)).map_or(Fit::Never, Fit::Derived)
}
