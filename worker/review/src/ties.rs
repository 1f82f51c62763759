//! How the changed code of a file is tied to the rest of the commit, by the graph.

use std::ops::RangeInclusive;

use tracegate_domain::{FileChange, SymbolChange};
use tracegate_index::{Certainty, Definition, DefinitionKind, Edge, EdgeKind, Place, Snapshot};

use crate::view::View;

pub fn is_function(definition: &Definition) -> bool {
    use DefinitionKind::{Constructor, Function, Macro, Method, Test};
    matches!(definition.kind, Function | Method | Constructor | Macro | Test)
}

pub fn lines_of(definition: &Definition) -> RangeInclusive<u32> {
    definition.start_line..=definition.end_line
}

pub fn overlap(a: &RangeInclusive<u32>, b: &RangeInclusive<u32>) -> bool {
    a.start() <= b.end() && b.start() <= a.end()
}

pub fn is_added(change: &FileChange, line: u32) -> bool {
    let before = change.edits[..change.edits.partition_point(|edit| edit.new_start <= line)].last();
    before.is_some_and(|edit| line < edit.new_start + edit.added)
}

/// What the edge's source does to its target.
pub fn verb(edge: &Edge) -> &'static str {
    let (sure, unsure) = match edge.kind {
        EdgeKind::Import => ("imports", "may import"),
        EdgeKind::Call => ("calls", "may call"),
        EdgeKind::Inherit => ("extends", "may extend"),
        EdgeKind::Override => ("overrides", "may override"),
        EdgeKind::Reference => ("uses", "may use"),
    };
    if edge.status == Certainty::Confirmed { sure } else { unsure }
}

/// The definitions that the change added to a file or modified in it, in the order of lines.
pub fn changed_places(view: &View, file: usize) -> Vec<Place> {
    let index = &view.input.head_index;
    let Some(id) = index.file_id(view.input.changes[file].path()) else { return Vec::new() };
    let definitions = &index.file(id).facts.definitions;
    let mut rest = (0..).zip(definitions);
    // Both lists are in file order, so one pass pairs them.
    let present = view.symbols(file).iter().filter(|symbol| symbol.change != SymbolChange::Removed);
    present
        .filter_map(|symbol| {
            let (position, _) = rest.find(|(_, definition)| {
                lines_of(definition) == (symbol.start_line..=symbol.end_line)
                    && symbol.name.ends_with(&definition.name)
            })?;
            Some(Place::of_definition(id, position))
        })
        .collect()
}

/// The edges from a file's added lines, and after them those from the rest of its changed functions.
pub fn uses(view: &View, file: usize) -> Vec<&Edge> {
    let (index, change) = (&view.input.head_index, &view.input.changes[file]);
    let Some(id) = change.new.as_ref().and_then(|new| index.file_id(&new.path)) else { return Vec::new() };
    let changed = changed_places(view, file);
    let is_added = |edge: &&Edge| is_added(change, edge.line);
    let is_in_changed_function = |edge: &&Edge| {
        changed.binary_search(&edge.from).is_ok() && index.definition(edge.from).is_some_and(is_function)
    };
    let (mut added, others): (Vec<_>, Vec<_>) = index.graph().edges_in(id).iter().partition(is_added);
    added.extend(others.into_iter().filter(is_in_changed_function));
    added
}

/// The edges to a definition from outside it, imports aside. Whoever calls a type calls its constructor.
pub fn users(index: &Snapshot, place: Place) -> impl Iterator<Item = &Edge> {
    let is_constructor = index.definition(place).is_some_and(|it| it.kind == DefinitionKind::Constructor);
    let made = index.outward(place).nth(1).filter(|outer| is_constructor && outer.definition.is_some());
    let makers = made.into_iter().flat_map(|made| index.graph().edges_to(made));
    let direct = index.graph().edges_to(place).filter(|edge| edge.kind != EdgeKind::Import);
    direct
        .chain(makers.filter(|edge| edge.kind == EdgeKind::Call))
        .filter(move |edge| index.outward(edge.from).all(|outer| outer != place))
}

/// The qualified name of a definition, or the path of a file.
pub fn name_of(index: &Snapshot, place: Place) -> String {
    index.symbol_at(place).map_or_else(|| index.file(place.file).path.clone(), |symbol| symbol.name)
}
