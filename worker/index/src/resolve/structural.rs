//! Where a type implements an interface merely by having its methods, as in Go.

use super::Resolver;
use super::tables::{Key, ScopeRef};
use super::value::Value;
use crate::Place;
use crate::code::ScopeKind;

/// A method's name that more interfaces share says nothing about which are meant.
const MAX_INTERFACES: usize = 32;

impl Resolver<'_> {
    pub(super) fn note_interface(&mut self, interface: ScopeRef) {
        let declared = self.tables.scope(interface);
        if declared.is_abstract
            && declared.definition.is_some()
            && self.dialect(interface.file).is_structural()
        {
            for member in self.tables.all_members(interface) {
                let key = (self.tables.word(interface.file, member.name), member.space);
                self.hierarchy.interfaces.entry(key).or_default().push(interface);
            }
        }
    }

    /// The methods of that name in the interfaces all of whose own methods the type has.
    pub(super) fn implicitly_implemented(&mut self, methods: ScopeRef, key: Key) -> Vec<Place> {
        let ScopeKind::Extension(extended) = self.tables.scope(methods).kind else { return Vec::new() };
        let interfaces =
            self.hierarchy.interfaces.get(&key).filter(|all| all.len() <= MAX_INTERFACES).cloned();
        let object = self.eval(methods.file, extended).value;
        let arity = |this: &Self, method| match this.values.get(method) {
            Value::Function { function, .. } => Some(this.function(function).parameters.len()),
            _ => None,
        };
        let implemented = |interface: ScopeRef| {
            let has_all = self.tables.all_members(interface).iter().all(|member| {
                let wanted = self.eval(interface.file, member.value).value;
                let own = self.member(
                    methods.file,
                    object,
                    (self.tables.word(interface.file, member.name), member.space),
                );
                arity(self, own.value) == arity(self, wanted)
            });
            has_all.then(|| self.own_member(interface, key)?.place)?
        };
        interfaces.into_iter().flatten().filter_map(implemented).collect()
    }
}
