//! What an expression can be worth, as far as source alone tells.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::layout::PackageId;
use super::tables::{ScopeRef, Word};
use crate::code::FunctionId;
use crate::{FileId, Place};

/// A value with more alternatives than this is unknown.
const MAX_ALTERNATIVES: usize = 12;
/// Type arguments nested deeper are dropped. Recursive generics would otherwise grow without end.
const MAX_NESTING: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ValueId(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ListId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionRef {
    pub file: FileId,
    pub id: FunctionId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Unknown,
    /// Unknown, and made by code outside the repository.
    Opaque,
    Nothing,
    Missing,
    Namespace(ScopeRef),
    Package(PackageId),
    Object {
        class: ScopeRef,
        arguments: ListId,
        form: Form,
    },
    /// A method has the object that it was found on, and the ancestor of that which defines it.
    Function {
        function: FunctionRef,
        receiver: ValueId,
        holder: ValueId,
    },
    /// Something outside the repository, known by its last name. `owner` is what it is a member of.
    Foreign {
        name: Word,
        arguments: ListId,
        role: Role,
        owner: ValueId,
    },
    Generic {
        owner: ScopeRef,
        position: u8,
        bound: ValueId,
    },
    Either(ListId),
    /// The arguments of a call choose among them.
    Overloads(ListId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Type,
    /// Of the type, or of any that inherits from it.
    Instance,
    /// Made by a call of this very class.
    Exact,
    /// `self` or `this`: whatever a method is called on.
    Own,
    OwnType,
    Super,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// No scope binds the name.
    Unbound,
    /// A module, or a type or function in one.
    Path,
    Instance,
    Method,
}

pub(super) const UNKNOWN: ValueId = ValueId(0);
pub(super) const OPAQUE: ValueId = ValueId(1);
pub(super) const NOTHING: ValueId = ValueId(2);
pub(super) const MISSING: ValueId = ValueId(3);
pub(super) const EMPTY: ListId = ListId(0);

/// A value, with how it was arrived at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Meaning {
    pub value: ValueId,
    /// The definition that the expression names.
    pub place: Option<Place>,
    pub is_guess: bool,
}

impl From<ValueId> for Meaning {
    fn from(value: ValueId) -> Self {
        Self { value, place: None, is_guess: false }
    }
}

impl Meaning {
    pub fn guessed_if(self, is_guess: bool) -> Self {
        Self { is_guess: self.is_guess || is_guess, ..self }
    }

    /// Another value that is as sure as this one.
    pub fn giving(self, value: ValueId) -> Self {
        Self { value, place: None, ..self }
    }
}

/// Each value is stored once, so equal ids mean equal values.
pub(super) struct Values {
    all: Vec<(Value, Traits)>,
    ids: FxHashMap<Value, ValueId>,
    lists: Vec<Rc<[ValueId]>>,
    list_ids: FxHashMap<Rc<[ValueId]>, ListId>,
}

#[derive(Clone, Copy, Default)]
struct Traits {
    nesting: u8,
    /// It holds a type parameter or `self`, for which a use may put something else.
    is_relative: bool,
}

impl Values {
    pub fn new() -> Self {
        let (all, ids, lists, list_ids) = Default::default();
        let mut values = Self { all, ids, lists, list_ids };
        values.list(&[]);
        for value in [Value::Unknown, Value::Opaque, Value::Nothing, Value::Missing] {
            values.add(value);
        }
        values
    }

    pub fn get(&self, id: ValueId) -> Value {
        self.all[id.0 as usize].0
    }

    pub fn is_relative(&self, id: ValueId) -> bool {
        self.all[id.0 as usize].1.is_relative
    }

    pub fn add(&mut self, value: Value) -> ValueId {
        if let Some(known) = self.ids.get(&value) {
            return *known;
        }
        let (list, single, is_relative) = match value {
            Value::Object { arguments, form, .. } => {
                (arguments, None, matches!(form, Form::Own | Form::OwnType))
            }
            Value::Foreign { arguments, .. } | Value::Either(arguments) | Value::Overloads(arguments) => {
                (arguments, None, false)
            }
            Value::Generic { bound, .. } => (EMPTY, Some(bound), true),
            Value::Function { holder, .. } => (EMPTY, Some(holder).filter(|it| *it != UNKNOWN), false),
            _ => (EMPTY, None, false),
        };
        let parts =
            self.lists[list.0 as usize].iter().copied().chain(single).map(|part| self.all[part.0 as usize].1);
        let traits = parts.fold(Traits { nesting: 0, is_relative }, |whole, part| Traits {
            nesting: whole.nesting.max(part.nesting + 1),
            is_relative: whole.is_relative || part.is_relative,
        });
        if traits.nesting > MAX_NESTING {
            return UNKNOWN;
        }
        self.all.push((value, traits));
        *self.ids.entry(value).or_insert(ValueId(self.all.len() as u32 - 1))
    }

    pub fn list(&mut self, items: &[ValueId]) -> ListId {
        if let Some(known) = self.list_ids.get(items) {
            return *known;
        }
        self.lists.push(items.into());
        *self.list_ids.entry(items.into()).or_insert(ListId(self.lists.len() as u32 - 1))
    }

    pub fn items(&self, list: ListId) -> Rc<[ValueId]> {
        Rc::clone(&self.lists[list.0 as usize])
    }

    pub fn object(&mut self, class: ScopeRef, form: Form) -> ValueId {
        self.add(Value::Object { class, arguments: EMPTY, form })
    }

    pub fn foreign(&mut self, name: Word, role: Role, owner: ValueId) -> ValueId {
        self.add(Value::Foreign { name, arguments: EMPTY, role, owner })
    }

    pub fn builtin(&mut self, name: Word, arguments: ListId) -> ValueId {
        self.add(Value::Foreign { name, arguments, role: Role::Instance, owner: UNKNOWN })
    }

    pub fn arguments(&self, of: ValueId) -> Rc<[ValueId]> {
        match self.get(of) {
            Value::Object { arguments, .. } | Value::Foreign { arguments, .. } => self.items(arguments),
            _ => self.items(EMPTY),
        }
    }

    /// The value itself, unless it is one of several.
    pub fn alternatives(&self, id: ValueId) -> Vec<ValueId> {
        match self.get(id) {
            Value::Either(list) | Value::Overloads(list) => self.items(list).to_vec(),
            _ => vec![id],
        }
    }

    /// One of the meanings. Where one is unknown, the others are only a guess.
    pub fn join(&mut self, meanings: &[Meaning]) -> Meaning {
        if let [only] = meanings {
            return *only;
        }
        let real = || meanings.iter().filter(|meaning| !matches!(meaning.value, MISSING));
        let mut options: Vec<ValueId> = real().flat_map(|meaning| self.alternatives(meaning.value)).collect();
        options.sort_unstable();
        options.dedup();
        let vague = options.partition_point(|option| *option <= MISSING);
        let is_partly_unknown = options.first().is_some_and(|first| *first <= OPAQUE);
        let value = match options[vague..] {
            [] => options.first().copied().unwrap_or(if meanings.is_empty() { NOTHING } else { MISSING }),
            [only] => only,
            ref many if many.len() > MAX_ALTERNATIVES => UNKNOWN,
            ref many => {
                let list = self.list(many);
                self.add(Value::Either(list))
            }
        };
        let is_guess = is_partly_unknown && value > MISSING || real().any(|meaning| meaning.is_guess);
        Meaning { value, place: real().find_map(|meaning| meaning.place), is_guess }
    }
}
