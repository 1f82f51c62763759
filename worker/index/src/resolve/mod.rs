//! From the facts of all files to the edges between them: one resolver for every language.
//!
//! Each expression is evaluated once, when an edge first needs it. The order is fixed, so the same facts give
//! the same edges. A cycle, or a chain that is too long, is unknown.

mod calls;
mod edges;
mod eval;
mod generics;
mod guess;
mod hierarchy;
mod layout;
mod members;
mod objects;
mod overloads;
mod structural;
mod tables;
mod value;

pub(crate) use layout::{Layout, Located, folder_of, folders_upward, joined};
use rustc_hash::FxHashMap;

use self::hierarchy::Hierarchy;
use self::tables::{Key, Tables};
use self::value::{FunctionRef, Meaning, ValueId, Values};
use crate::code::Function;
use crate::languages::Dialect;
use crate::{Edge, FileId, IndexedFile, Place};

/// Enough for [`eval::MAX_DEPTH`] evaluations within each other, also in a build that is not optimised.
const STACK_BYTES: usize = 16 << 20;

struct Resolver<'a> {
    tables: Tables<'a>,
    values: Values,
    hierarchy: Hierarchy,
    /// By file and expression.
    meanings: Vec<Vec<Option<Meaning>>>,
    member_meanings: FxHashMap<(ValueId, Key), Meaning>,
    depth: usize,
}

pub(crate) fn edges(files: &[IndexedFile], manifests: &[IndexedFile]) -> Vec<Edge> {
    let mut resolver = Resolver {
        tables: Tables::new(Layout::new(files, manifests)),
        values: Values::new(),
        hierarchy: Hierarchy::default(),
        meanings: files.iter().map(|file| vec![None; file.facts.code.exprs.len()]).collect(),
        member_meanings: FxHashMap::default(),
        depth: 0,
    };
    stacker::grow(STACK_BYTES, || {
        resolver.relate_types();
        resolver.edges()
    })
}

impl<'a> Resolver<'a> {
    fn dialect(&self, file: FileId) -> &'static dyn Dialect {
        self.tables.layout.language(file).dialect()
    }

    fn function(&self, function: FunctionRef) -> &'a Function {
        &self.tables.layout.code(function.file).functions[function.id.0 as usize]
    }

    fn place_of(&self, function: FunctionRef) -> Option<Place> {
        Some(Place::of_definition(function.file, self.function(function).definition?))
    }

    /// What `change` makes of each of the meaning's alternatives.
    fn map(&mut self, meaning: Meaning, mut change: impl FnMut(&mut Self, ValueId) -> Meaning) -> Meaning {
        let changed = match self.values.get(meaning.value) {
            value::Value::Either(list) => {
                let all: Vec<_> =
                    self.values.items(list).iter().map(|option| change(self, *option)).collect();
                self.values.join(&all)
            }
            _ => change(self, meaning.value),
        };
        changed.guessed_if(meaning.is_guess)
    }
}
