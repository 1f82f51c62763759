//! Finds a member of an object: along its type's lineage, or in what is added to a type from outside.

use super::Resolver;
use super::hierarchy::Ancestor;
use super::tables::{Key, ScopeRef, Word};
use super::value::{Form, MISSING, Meaning, NOTHING, OPAQUE, Role, UNKNOWN, Value, ValueId};
use crate::code::{ScopeKind, Space};

/// A member that a class lacks is looked for in no more of its descendants than this.
const MAX_HEIRS_ASKED: usize = 8;
/// Nor in more extensions of one foreign type, or of every type.
const MAX_EXTENSIONS_ASKED: usize = 256;

impl Resolver<'_> {
    pub(super) fn on_object(&mut self, object: ValueId, key: Key, may_ask_heirs: bool) -> Meaning {
        let Value::Object { class, form, .. } = self.values.get(object) else { return UNKNOWN.into() };
        let (dialect, name) = (self.dialect(class.file), self.tables.text(key.0));
        let lineage = self.lineage(class);
        let asked =
            lineage.iter().filter(|ancestor| form != Form::Super || matches!(ancestor, Ancestor::Base(_)));
        let (mut found, mut foreign, mut is_open, mut is_implemented) = (Vec::new(), None, false, false);
        for ancestor in asked {
            match (self.scope_of(*ancestor), ancestor) {
                (_, Ancestor::Base(_)) if is_implemented => break,
                (Some(scope), _) => {
                    is_open |= self.tables.is_open(scope);
                    let Some(member) = self.own_member(scope, key) else { continue };
                    let is_added = self.tables.scope(scope).kind != ScopeKind::Class;
                    if is_added && key.1 == Space::Method && self.is_type_only(member.value, form) {
                        continue;
                    }
                    let holder = self.seen_from(*ancestor, object);
                    let is_hidden =
                        foreign.is_some() && dialect.is_dynamic() && dialect.is_common_method(name);
                    found.push(
                        self.bind(member, object, holder).guessed_if(is_hidden && !name.starts_with("__")),
                    );
                    is_implemented = is_added;
                    let is_inherent = is_implemented && self.tables.scope(scope).bases.is_empty();
                    if key.1 != Space::Method && member.value != NOTHING || is_inherent {
                        break;
                    }
                }
                (None, Ancestor::Base(UNKNOWN)) => is_open = true,
                (None, _) => foreign = foreign.or(Some(*ancestor)),
            }
        }
        let is_blank = found.iter().all(|meaning| meaning.value == NOTHING);
        let of_heirs = (is_blank
            && may_ask_heirs
            && dialect.is_dynamic()
            && !matches!(form, Form::Super | Form::Exact)
            && (foreign.is_none() || !found.is_empty()))
        .then(|| self.on_heirs(class, key))
        .flatten();
        match (of_heirs, foreign) {
            (Some(inherited), _) => inherited,
            _ if is_implemented && key.1 == Space::Method => self.side_by_side(&found),
            // The base from outside may have more overloads.
            _ if !found.is_empty() && key.1 == Space::Method => {
                found.extend(
                    foreign.map(|_| Meaning::from(self.values.foreign(key.0, Role::Method, UNKNOWN))),
                );
                self.overloaded(&found)
            }
            _ if !found.is_empty() && is_blank => Meaning { value: UNKNOWN, ..found[0] },
            _ if !found.is_empty() => {
                if dialect.is_dynamic() && may_ask_heirs && matches!(form, Form::Own | Form::OwnType) {
                    self.add_replacements(class, key, &mut found);
                }
                self.values.join(&found)
            }
            (_, Some(base)) => {
                let owner = self.seen_from(base, object);
                self.values.foreign(key.0, Role::Method, owner).into()
            }
            _ if is_open || form == Form::Super && dialect.is_dynamic() => UNKNOWN.into(),
            _ if dialect.is_implicit_method(name) => self.values.foreign(key.0, Role::Method, object).into(),
            // The code may have checked which kind it has in hand.
            _ if key.1 == Space::Value
                && form == Form::Instance
                && self.heirs_with(class, key).next().is_some() =>
            {
                UNKNOWN.into()
            }
            _ => self.in_extensions(None, object, key).unwrap_or(MISSING.into()),
        }
    }

    /// A function without a receiver cannot be called on an object.
    fn is_type_only(&self, member: ValueId, form: Form) -> bool {
        let is_object = !matches!(form, Form::Type | Form::OwnType);
        is_object
            && matches!(self.values.get(member), Value::Function { function, .. } if !self.function(function).has_receiver)
    }

    /// A class that a field holds is often replaced by the heirs, whose objects `self` may be.
    fn add_replacements(&mut self, class: ScopeRef, key: Key, found: &mut Vec<Meaning>) {
        if found
            .iter()
            .any(|meaning| matches!(self.values.get(meaning.value), Value::Object { form: Form::Type, .. }))
        {
            let heirs: Vec<_> = self.heirs_with(class, key).collect();
            found.extend(heirs.into_iter().filter_map(|heir| self.own_member(heir, key)));
        }
    }

    /// A mixin or an abstract class uses what only the classes built on it have.
    fn on_heirs(&mut self, class: ScopeRef, key: Key) -> Option<Meaning> {
        let first = self.hierarchy.descendants.get(&class)?.iter().take(MAX_HEIRS_ASKED).copied();
        let heirs: Vec<_> = first.chain(self.heirs_with(class, key).take(MAX_HEIRS_ASKED)).collect();
        let on_heir = |heir: ScopeRef| {
            let heir = self.values.object(heir, Form::Instance);
            self.on_object(heir, key, false)
        };
        let found: Vec<_> = heirs.into_iter().map(on_heir).filter(|found| found.value > MISSING).collect();
        (!found.is_empty()).then(|| self.values.join(&found).guessed_if(true))
    }

    pub(super) fn on_foreign(&mut self, of: ValueId, key: Key) -> Meaning {
        let Value::Foreign { name, role, .. } = self.values.get(of) else { return UNKNOWN.into() };
        let added = self.in_extensions(Some(name), of, key).or_else(|| self.in_extensions(None, of, key));
        added.unwrap_or_else(|| match role {
            Role::Unbound | Role::Path => self.values.foreign(key.0, Role::Path, of).into(),
            Role::Instance => self.values.foreign(key.0, Role::Method, of).into(),
            Role::Method => OPAQUE.into(),
        })
    }

    /// Among the traits that are implemented for a foreign type, or for every type that meets some bound.
    fn in_extensions(&mut self, foreign: Option<Word>, of: ValueId, key: Key) -> Option<Meaning> {
        let extensions =
            self.hierarchy.foreign_extensions.get(&foreign).filter(|_| key.1 == Space::Method)?;
        // The type's own methods come first, and they are not known.
        if self.dialect(extensions[0].file).is_common_method(self.tables.text(key.0)) {
            return None;
        }
        let mut found = Vec::new();
        let extensions: Vec<_> = extensions.iter().copied().take(MAX_EXTENSIONS_ASKED).collect();
        for extension in extensions {
            let lineage = self.lineage(extension);
            found.extend(lineage.iter().find_map(|ancestor| {
                let member = self.own_member(self.scope_of(*ancestor)?, key)?;
                let holder = self.seen_from(*ancestor, of);
                Some(self.bind(member, of, holder))
            }));
        }
        found.dedup_by_key(|meaning| meaning.place);
        (!found.is_empty()).then(|| self.side_by_side(&found).guessed_if(foreign.is_none()))
    }

    /// A member as it is on one object: a method gets its receiver, and a property is read.
    fn bind(&mut self, member: Meaning, receiver: ValueId, holder: ValueId) -> Meaning {
        let bound = |this: &mut Self, value| match this.values.get(value) {
            Value::Function { function, receiver: UNKNOWN, .. } => {
                let method = this.values.add(Value::Function { function, receiver, holder });
                if this.function(function).is_property {
                    this.call(function.file, method, &[])
                } else {
                    method.into()
                }
            }
            _ => this.specialise(value, holder, receiver).into(),
        };
        let found = match self.values.get(member.value) {
            Value::Overloads(all) => {
                let all: Vec<_> = self.values.items(all).iter().map(|one| bound(self, *one)).collect();
                self.overloaded(&all)
            }
            _ => self.map(member, bound),
        };
        Meaning { place: member.place, ..found }
    }
}
