//! Finds a name: in the scopes around a use, in a module, or in a package.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Resolver;
use super::layout::{Located, PackageId};
use super::tables::{Key, ScopeRef};
use super::value::{Form, MISSING, Meaning, NOTHING, OPAQUE, Role, UNKNOWN, Value, ValueId};
use crate::FileId;
use crate::code::{FILE, ScopeKind, Space};

/// A lookup follows no more imports of whole modules than this.
const MAX_GLOBS: usize = 2_048;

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
                let mut found = self.in_namespace(scope, key);
                if scope.id == FILE
                    && found.place.is_none()
                    && let Some(companion) =
                        self.dialect(scope.file).companion(&self.tables.layout, scope.file)
                {
                    found = Some(self.in_namespace(ScopeRef::of_file(companion), key))
                        .filter(|it| it.place.is_some())
                        .unwrap_or(found);
                }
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
            return if self.tables.is_open_package(package) { UNKNOWN } else { MISSING }.into();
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
                    Value::Nothing => continue,
                    Value::Unknown | Value::Opaque | Value::Missing => {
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
}
