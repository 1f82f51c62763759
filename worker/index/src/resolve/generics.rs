//! Puts type arguments in the place of type parameters, and the receiver in that of `self`.

use super::Resolver;
use super::tables::ScopeRef;
use super::value::{Form, ListId, Meaning, Role, UNKNOWN, Value, ValueId};

impl Resolver<'_> {
    /// The value with each part replaced for which `replacement` has one.
    fn rewrite(
        &mut self,
        id: ValueId,
        replacement: &impl Fn(&mut Self, Value) -> Option<ValueId>,
    ) -> ValueId {
        if !self.values.is_relative(id) {
            return id;
        }
        let value = self.values.get(id);
        if let Some(replaced) = replacement(self, value) {
            return replaced;
        }
        let mut each = |list: ListId| -> Vec<ValueId> {
            self.values.items(list).iter().map(|item| self.rewrite(*item, replacement)).collect()
        };
        let rewritten = match value {
            Value::Object { class, arguments, form } => {
                let arguments = each(arguments);
                Value::Object { class, arguments: self.values.list(&arguments), form }
            }
            Value::Foreign { name, arguments, role, owner } => {
                let arguments = each(arguments);
                Value::Foreign { name, arguments: self.values.list(&arguments), role, owner }
            }
            Value::Either(options) => {
                let options: Vec<Meaning> = each(options).into_iter().map(Meaning::from).collect();
                let joined = self.values.join(&options);
                return if joined.is_guess { UNKNOWN } else { joined.value };
            }
            _ => value,
        };
        self.values.add(rewritten)
    }

    /// A member's value as it is for `receiver`, whose ancestor `holder` defines it.
    pub(super) fn specialise(&mut self, id: ValueId, holder: ValueId, receiver: ValueId) -> ValueId {
        self.rewrite(id, &|this, value| match (value, this.values.get(holder), this.values.get(receiver)) {
            (Value::Generic { owner, position, .. }, Value::Object { class, arguments, .. }, _)
                if owner == class =>
            {
                this.values
                    .items(arguments)
                    .get(usize::from(position))
                    .copied()
                    .filter(|given| *given != UNKNOWN)
            }
            (
                Value::Object { form: own @ (Form::Own | Form::OwnType), class: definer, .. },
                Value::Object { class: holder, .. },
                Value::Object { class, arguments, form },
            ) if definer == holder => {
                let is_own = matches!(form, Form::Own | Form::OwnType | Form::Super);
                let form = match (own, is_own) {
                    (_, true) => own,
                    (Form::Own, false) if form == Form::Exact => form,
                    (Form::Own, false) => Form::Instance,
                    _ => Form::Type,
                };
                Some(this.values.add(Value::Object { class, arguments, form }))
            }
            _ => None,
        })
    }

    /// An extension numbers its type parameters as the type that it extends does.
    pub(super) fn move_generics(&mut self, id: ValueId, from: ScopeRef, to: ScopeRef) -> ValueId {
        self.rewrite(id, &|this, value| match value {
            Value::Generic { owner, position, bound } if owner == from => {
                Some(this.values.add(Value::Generic { owner: to, position, bound }))
            }
            _ => None,
        })
    }

    pub(super) fn apply(&mut self, generic: ValueId, arguments: ListId) -> ValueId {
        match self.values.get(generic) {
            Value::Object { class, form: Form::Type, .. } => {
                self.values.add(Value::Object { class, arguments, form: Form::Type })
            }
            Value::Foreign {
                name, role: role @ (Role::Path | Role::Unbound | Role::Method), owner, ..
            } => self.values.add(Value::Foreign { name, arguments, role, owner }),
            Value::Function { function, receiver, holder: UNKNOWN } => match self.function(function).generics
            {
                Some(id) => {
                    let class = ScopeRef { file: function.file, id };
                    let holder = self.values.add(Value::Object { class, arguments, form: Form::Instance });
                    self.values.add(Value::Function { function, receiver, holder })
                }
                None => generic,
            },
            // An alias, whose value is written in terms of its parameters.
            _ => self.rewrite(generic, &|this, value| match value {
                Value::Generic { position, .. } => {
                    this.values.items(arguments).get(usize::from(position)).copied()
                }
                _ => None,
            }),
        }
    }

    /// A function's result, with what its arguments tell of its own type parameters.
    pub(super) fn infer(
        &mut self,
        result: ValueId,
        owner: ScopeRef,
        pairs: &[(ValueId, ValueId)],
    ) -> ValueId {
        let mut found = Vec::new();
        pairs.iter().for_each(|(declared, given)| self.unify(*declared, *given, owner, &mut found));
        self.rewrite(result, &|_, value| match value {
            Value::Generic { owner: its, position, .. } if its == owner => {
                found.iter().find(|(at, _)| *at == position).map(|(_, given)| *given)
            }
            _ => None,
        })
    }

    fn unify(&self, declared: ValueId, given: ValueId, owner: ScopeRef, found: &mut Vec<(u8, ValueId)>) {
        let is_same_type = match (self.values.get(declared), self.values.get(given)) {
            (_, Value::Unknown | Value::Opaque | Value::Nothing | Value::Missing) => false,
            (Value::Generic { owner: its, position, .. }, _) if its == owner => {
                return found.push((position, given));
            }
            (Value::Object { class: left, .. }, Value::Object { class: right, .. }) => left == right,
            (Value::Foreign { .. }, Value::Foreign { .. }) => true,
            _ => false,
        };
        if is_same_type {
            let (declared, given) = (self.values.arguments(declared), self.values.arguments(given));
            declared
                .iter()
                .zip(given.iter())
                .for_each(|(declared, given)| self.unify(*declared, *given, owner, found));
        }
    }
}
