//! Finds a name: in the scopes around a use, in a module, or on an object.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Resolver;
use super::hierarchy::Ancestor;
use super::layout::{Located, PackageId};
use super::tables::{Key, ScopeRef};
use super::value::{Form, MISSING, Meaning, NOTHING, OPAQUE, Role, UNKNOWN, Value, ValueId};
use crate::FileId;
use crate::code::{FILE, ScopeKind, Space};

/// A lookup follows no more imports of whole modules than this.
const MAX_GLOBS: usize = 2_048;
/// A member that a class lacks is looked for in no more of its descendants than this.
const MAX_HEIRS_ASKED: usize = 8;

impl Resolver<'_> {
    pub(super) fn lookup(&mut self, from: ScopeRef, key: Key) -> Meaning {
        let (file, mut next, mut doubt) = (from.file, Some(from), None);
        while let Some(scope) = next {
            let found = match self.tables.scope(scope).kind {
                ScopeKind::Namespace => self.in_namespace(scope, key),
                _ => {
                    let this = self.values.object(scope, Form::Own);
                    self.member(file, this, key)
                }
            };
            match self.values.get(found.value) {
                _ if found.place.is_some() => return found,
                Value::Missing => {}
                Value::Foreign { .. }
                    if self.dialect(file).is_implicit_method(self.tables.text(key.0))
                        && key.1 == Space::Method =>
                {
                    return found;
                }
                // It may come from there, unless something further out is known to have it.
                Value::Unknown | Value::Foreign { role: Role::Method, .. } => doubt = doubt.or(Some(found)),
                _ => return found,
            }
            next = self.tables.scope(scope).outer.map(|id| ScopeRef { file, id });
        }
        let name = self.tables.text(key.0);
        match (self.dialect(file).unbound(&self.tables.layout, file, name, key.1), doubt) {
            (Some(Located::File(holder)), _) if key.1 == Space::Macro => {
                self.in_namespace(ScopeRef::of_file(holder), key)
            }
            (Some(located), _) => self.located(located, name),
            (None, Some(found)) if found.value == UNKNOWN && key.1 != Space::Type => found,
            (None, Some(_)) => self.values.foreign(key.0, Role::Path, UNKNOWN).into(),
            (None, None) => self.values.foreign(key.0, Role::Unbound, UNKNOWN).into(),
        }
    }

    pub(super) fn member(&mut self, file: FileId, of: ValueId, key: Key) -> Meaning {
        if of <= MISSING {
            return if matches!(of, OPAQUE | NOTHING) { of } else { UNKNOWN }.into();
        }
        if let Some(known) = self.member_meanings.get(&(of, key)) {
            return *known;
        }
        let meaning = match self.values.get(of) {
            Value::Either(options) => self.on_each(file, &self.values.items(options), key),
            Value::Generic { bound, .. } => {
                self.member(file, if bound == NOTHING { UNKNOWN } else { bound }, key)
            }
            Value::Namespace(scope) => {
                let found = self.in_namespace(scope, key);
                self.or_submodule(file, found, (scope.id == FILE).then_some(Located::File(scope.file)), key)
            }
            Value::Package(package) => {
                let found = self.in_package(package, key);
                self.or_submodule(file, found, Some(Located::Package(package)), key)
            }
            Value::Object { .. } => self.on_object(of, key, true),
            Value::Foreign { .. } => self.on_foreign(of, key),
            Value::Function { function, .. } => match self.function(function).instances {
                Some(id) => {
                    let class = self.values.object(ScopeRef { file: function.file, id }, Form::Type);
                    self.member(file, class, key)
                }
                None => self.values.foreign(key.0, Role::Method, of).into(),
            },
            _ => UNKNOWN.into(),
        };
        // While it is still being worked out further up, it looks like nothing.
        if meaning.value != NOTHING {
            self.member_meanings.insert((of, key), meaning);
        }
        meaning
    }

    /// An alternative that lacks the member cannot be the one that the code has in hand.
    fn on_each(&mut self, file: FileId, options: &[ValueId], key: Key) -> Meaning {
        let mut found: Vec<_> = options.iter().map(|option| self.member(file, *option, key)).collect();
        let is_common = self.dialect(file).is_common_method(self.tables.text(key.0));
        if !is_common && found.iter().any(|meaning| meaning.place.is_some()) {
            found.retain(|meaning| {
                !matches!(
                    self.values.get(meaning.value),
                    Value::Foreign { role: Role::Method | Role::Path, .. }
                )
            });
        }
        self.values.join(&found)
    }

    fn or_submodule(&mut self, file: FileId, found: Meaning, module: Option<Located>, key: Key) -> Meaning {
        let is_foreign = matches!(self.values.get(found.value), Value::Foreign { role: Role::Method, .. });
        let is_absent = found.place.is_none() && (found.value <= MISSING || is_foreign);
        let name = self.tables.text(key.0);
        let inner = module
            .filter(|_| is_absent)
            .and_then(|module| self.dialect(file).submodule(&self.tables.layout, module, name));
        match inner {
            Some(located) => self.located(located, name),
            None if is_absent && is_foreign => self.values.foreign(key.0, Role::Path, UNKNOWN).into(),
            None => found,
        }
    }

    /// What the scope itself defines under the key.
    pub(super) fn own_member(&mut self, scope: ScopeRef, key: Key) -> Option<Meaning> {
        let members = self.tables.members(scope, key)?;
        let counted = members.iter().filter(|member| member.is_fallback == members[0].is_fallback);
        let meanings: Vec<_> = counted.map(|member| self.eval(scope.file, member.value)).collect();
        // An import binds its name in every space. Most are empty, and in one it may meet itself.
        let is_real = |it: &&Meaning| {
            it.value != MISSING && (it.value != NOTHING || it.place.is_some() || key.1 == Space::Value)
        };
        let real: Vec<_> = meanings.iter().filter(is_real).copied().collect();
        (!real.is_empty()).then(|| match (key.1, self.tables.scope(scope).kind) {
            (Space::Method, ScopeKind::Extension(_)) => self.side_by_side(&real),
            (Space::Method, _) => self.overloaded(&real),
            _ => self.values.join(&real),
        })
    }

    fn in_package(&mut self, package: PackageId, key: Key) -> Meaning {
        let holders = self.tables.files_with(package, key);
        let found: Vec<_> =
            holders.into_iter().filter_map(|file| self.own_member(ScopeRef::of_file(file), key)).collect();
        if found.is_empty() {
            let is_known = |file: &FileId| !self.tables.is_open(ScopeRef::of_file(*file));
            return if self.tables.layout.package_files(package).iter().all(is_known) {
                MISSING
            } else {
                UNKNOWN
            }
            .into();
        }
        self.values.join(&found)
    }

    /// Its own members, then those of its package, then those of the modules that it imports whole.
    fn in_namespace(&mut self, start: ScopeRef, key: Key) -> Meaning {
        if let Some(found) = self.own_member(start, key) {
            return found;
        }
        let package = self.tables.layout.package_of(start.file).filter(|_| start.id == FILE);
        let mut absent = package.map_or(MISSING.into(), |package| self.in_package(package, key));
        if absent.place.is_some() {
            return absent;
        }
        let (mut queue, mut seen) = (VecDeque::from([start]), FxHashSet::default());
        while let Some(scope) = queue.pop_front() {
            if self.tables.is_open(scope) || seen.len() > MAX_GLOBS {
                absent = UNKNOWN.into();
            }
            for glob in self.tables.scope(scope).globs.iter().take(MAX_GLOBS.saturating_sub(seen.len())) {
                let module = self.eval(scope.file, *glob).value;
                let found = match self.values.get(module) {
                    Value::Namespace(inner) if inner == start || !seen.insert(inner) => continue,
                    Value::Namespace(inner) => {
                        queue.push_back(inner);
                        self.own_member(inner, key)
                            .filter(|found| found.value != NOTHING || found.place.is_some())
                    }
                    Value::Foreign { .. } => {
                        absent = self.values.foreign(key.0, Role::Method, module).into();
                        continue;
                    }
                    Value::Nothing | Value::Missing | Value::Function { .. } => continue,
                    Value::Unknown | Value::Opaque => {
                        absent = UNKNOWN.into();
                        continue;
                    }
                    _ => Some(self.member(scope.file, module, key)).filter(|found| found.place.is_some()),
                };
                if let Some(found) = found {
                    return found;
                }
            }
        }
        absent
    }

    fn on_object(&mut self, object: ValueId, key: Key, may_ask_heirs: bool) -> Meaning {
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
                    let holder = self.seen_from(*ancestor, object);
                    let is_hidden =
                        foreign.is_some() && dialect.is_dynamic() && dialect.is_common_method(name);
                    found.push(
                        self.bind(member, object, holder).guessed_if(is_hidden && !name.starts_with("__")),
                    );
                    is_implemented = self.tables.scope(scope).kind != ScopeKind::Class;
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
            _ => MISSING.into(),
        }
    }

    /// A class that a field holds is often replaced by the heirs, whose objects `self` may be.
    fn add_replacements(&mut self, class: ScopeRef, key: Key, found: &mut Vec<Meaning>) {
        if found
            .iter()
            .any(|meaning| matches!(self.values.get(meaning.value), Value::Object { form: Form::Type, .. }))
        {
            let heirs = self.hierarchy.descendants.get(&class).cloned().unwrap_or_default();
            found.extend(heirs.into_iter().filter_map(|heir| self.own_member(heir, key)));
        }
    }

    /// A mixin or an abstract class uses what only the classes built on it have.
    fn on_heirs(&mut self, class: ScopeRef, key: Key) -> Option<Meaning> {
        let heirs: Vec<_> =
            self.hierarchy.descendants.get(&class)?.iter().take(MAX_HEIRS_ASKED).copied().collect();
        let on_heir = |heir: ScopeRef| {
            let heir = self.values.object(heir, Form::Instance);
            self.on_object(heir, key, false)
        };
        let found: Vec<_> = heirs.into_iter().map(on_heir).filter(|found| found.value > MISSING).collect();
        (!found.is_empty()).then(|| self.values.join(&found).guessed_if(true))
    }

    fn on_foreign(&mut self, of: ValueId, key: Key) -> Meaning {
        let Value::Foreign { name, role, .. } = self.values.get(of) else { return UNKNOWN.into() };
        let extensions = self.hierarchy.foreign_extensions.get(&name).filter(|_| key.1 == Space::Method);
        let mut found = Vec::new();
        for extension in extensions.cloned().unwrap_or_default() {
            let holder = self.seen_from(Ancestor::Own(extension), of);
            let member = self.own_member(extension, key).map(|member| self.bind(member, of, holder));
            // The type's own methods come first, and they are not known.
            let is_common = self.dialect(extension.file).is_common_method(self.tables.text(key.0));
            found.extend(member.filter(|_| !is_common));
        }
        match role {
            _ if !found.is_empty() => self.side_by_side(&found),
            Role::Unbound | Role::Path => self.values.foreign(key.0, Role::Path, of).into(),
            Role::Instance => self.values.foreign(key.0, Role::Method, of).into(),
            Role::Method => OPAQUE.into(),
        }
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
