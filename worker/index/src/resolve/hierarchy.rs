//! Which types inherit from which, and what is added to them from outside.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::tables::{Key, ScopeRef, Word};
use super::value::{EMPTY, Form, UNKNOWN, Value, ValueId};
use crate::code::ScopeKind;

/// A type with more is taken to have unknown ones besides.
const MAX_ANCESTORS: usize = 200;
/// No more are searched for a member.
const MAX_DESCENDANTS: usize = 1_000;

#[derive(Default)]
pub(super) struct Hierarchy {
    extensions: FxHashMap<ScopeRef, Vec<ScopeRef>>,
    /// By the name of the type. Without one, those for any type.
    pub foreign_extensions: FxHashMap<Option<Word>, Vec<ScopeRef>>,
    /// For each name, the interfaces with such a method that a type can implement without saying so.
    pub interfaces: FxHashMap<Key, Vec<ScopeRef>>,
    lineages: FxHashMap<ScopeRef, Rc<[Ancestor]>>,
    /// Complete only after [`Resolver::relate_types`].
    pub descendants: FxHashMap<ScopeRef, Vec<ScopeRef>>,
    /// The classes with a base that have such a member. Sorted, as descendants are.
    heirs_defining: FxHashMap<Key, Vec<ScopeRef>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ancestor {
    /// The type itself, or an extension of it: it has the type's own arguments.
    Own(ScopeRef),
    /// With arguments in terms of the heir's type parameters. It may be foreign, or unknown.
    Base(ValueId),
}

impl Resolver<'_> {
    pub(super) fn relate_types(&mut self) {
        let scopes = self.tables.scopes();
        for &scope in &scopes {
            let ScopeKind::Extension(extended) = self.tables.scope(scope).kind else { continue };
            let extended = self.eval(scope.file, extended).value;
            match self.values.get(extended) {
                Value::Object { class, .. } => {
                    self.hierarchy.extensions.entry(class).or_default().push(scope)
                }
                Value::Foreign { name, .. } => {
                    self.hierarchy.foreign_extensions.entry(Some(name)).or_default().push(scope)
                }
                Value::Generic { .. } => {
                    self.hierarchy.foreign_extensions.entry(None).or_default().push(scope)
                }
                _ => {}
            }
        }
        // What was worked out so far saw only some of the extensions.
        self.hierarchy.lineages.clear();
        self.member_meanings.clear();
        for &scope in scopes
            .iter()
            .filter(|scope| self.tables.scope(**scope).kind == ScopeKind::Class)
            .collect::<Vec<_>>()
        {
            self.note_interface(scope);
            for member in
                self.tables.all_members(scope).iter().filter(|_| !self.tables.scope(scope).bases.is_empty())
            {
                let heirs = self
                    .hierarchy
                    .heirs_defining
                    .entry((self.tables.word(scope.file, member.name), member.space))
                    .or_default();
                heirs.extend((heirs.last() != Some(&scope)).then_some(scope));
            }
            for ancestor in self.lineage(scope).iter() {
                if let (Ancestor::Base(_), Some(base)) = (ancestor, self.scope_of(*ancestor)) {
                    self.hierarchy.descendants.entry(base).or_default().push(scope);
                }
            }
        }
    }

    /// The descendants that define the member themselves.
    pub(super) fn heirs_with(&self, class: ScopeRef, key: Key) -> impl Iterator<Item = ScopeRef> {
        let lists = [self.hierarchy.descendants.get(&class), self.hierarchy.heirs_defining.get(&key)];
        let [mut fewer, mut more] = lists.map(|list| list.map_or(&[][..], Vec::as_slice));
        if fewer.len() > more.len() {
            std::mem::swap(&mut fewer, &mut more);
        }
        fewer.iter().take(MAX_DESCENDANTS).copied().filter(move |heir| more.binary_search(heir).is_ok())
    }

    pub(super) fn scope_of(&self, ancestor: Ancestor) -> Option<ScopeRef> {
        match ancestor {
            Ancestor::Own(scope) => Some(scope),
            Ancestor::Base(base) => match self.values.get(base) {
                Value::Object { class, .. } => Some(class),
                _ => None,
            },
        }
    }

    /// Where a member is looked for, in order. A base that is shared comes after all that derive from it.
    pub(super) fn lineage(&mut self, class: ScopeRef) -> Rc<[Ancestor]> {
        if let Some(known) = self.hierarchy.lineages.get(&class) {
            return Rc::clone(known);
        }
        let mut own = self.hierarchy.extensions.get(&class).cloned().unwrap_or_default();
        own.sort_by_key(|extension| !self.tables.scope(*extension).bases.is_empty());
        own.insert(0, class);
        let mut lineage: Vec<_> = own.iter().copied().map(Ancestor::Own).collect();
        // What a cycle meets: a base's name may be looked up in the very type that it is a base of.
        self.hierarchy.lineages.insert(class, lineage.as_slice().into());

        self.depth += 1;
        let mut inherited = Vec::new();
        for (scope, base) in own
            .iter()
            .flat_map(|scope| self.tables.scope(*scope).bases.iter().map(|base| (*scope, *base)))
            .collect::<Vec<_>>()
        {
            let base =
                if self.depth > super::eval::MAX_DEPTH { UNKNOWN } else { self.eval(scope.file, base).value };
            let base = self.instance(scope.file, base);
            let base = self.move_generics(base, scope, class);
            // A foreign trait adds only methods with well-known names.
            if scope == class || matches!(self.values.get(base), Value::Object { .. }) {
                self.extend_with(&mut inherited, base);
            }
        }
        self.depth -= 1;

        let mut seen: FxHashSet<_> = own.into_iter().collect();
        inherited.reverse();
        inherited.retain(|base| self.scope_of(*base).is_none_or(|scope| seen.insert(scope)));
        inherited.dedup();
        lineage.extend(inherited.iter().rev().take(MAX_ANCESTORS));
        lineage.extend((inherited.len() > MAX_ANCESTORS).then_some(Ancestor::Base(UNKNOWN)));
        Rc::clone(self.hierarchy.lineages.entry(class).insert_entry(lineage.into()).get())
    }

    fn extend_with(&mut self, inherited: &mut Vec<Ancestor>, base: ValueId) {
        match self.values.get(base) {
            Value::Object { class, .. } => {
                for ancestor in self.lineage(class).iter() {
                    inherited.push(Ancestor::Base(self.seen_from(*ancestor, base)));
                }
            }
            Value::Either(options) => {
                self.values.items(options).iter().for_each(|option| self.extend_with(inherited, *option));
            }
            Value::Foreign { .. } => inherited.push(Ancestor::Base(base)),
            _ => inherited.push(Ancestor::Base(UNKNOWN)),
        }
    }

    /// The ancestor with the type arguments that it has for this heir.
    pub(super) fn seen_from(&mut self, ancestor: Ancestor, heir: ValueId) -> ValueId {
        match (ancestor, self.values.get(heir)) {
            (Ancestor::Own(class), Value::Object { arguments, .. } | Value::Foreign { arguments, .. }) => {
                self.values.add(Value::Object { class, arguments, form: Form::Instance })
            }
            (Ancestor::Own(class), _) => {
                self.values.add(Value::Object { class, arguments: EMPTY, form: Form::Instance })
            }
            (Ancestor::Base(base), _) => self.specialise(base, heir, UNKNOWN),
        }
    }
}
