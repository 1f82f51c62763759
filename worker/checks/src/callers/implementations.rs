//! Methods that callers reach through an interface or a base class, and that their type no longer has.

use std::collections::HashSet;

use tracegate_index::{Certainty, DefinitionKind, EdgeKind, Language, Place};

use crate::change::{Change, Side, edited};
use crate::removed::Successor;
use crate::text::words;

/// Outside bases that bring no method which a subclass would declare.
const EMPTY_BASES: &[&str] = &["ABC", "Generic", "Protocol", "object", "Cloneable", "Serializable"];

/// A removed method, and at the head the declarations that it implemented.
pub fn find(change: &Change) -> Vec<(Place, Vec<Place>)> {
    let files = change
        .files
        .iter()
        .filter_map(|file| Some((change.id(Side::Base, file)?, change.id(Side::Head, file)?)));
    let files = files.filter(|(_, new)| {
        change.is_parsed(Side::Head, *new) && !change.source.is_ignored(change.path(Side::Head, *new))
    });
    let overrides = files.flat_map(|(old, _)| change.base.graph().edges_in(old)).filter(|edge| {
        edge.kind == EdgeKind::Override
            && edge.status == Certainty::Confirmed
            && change.removed().is_gone(change, edge.from)
    });
    let overrides: Vec<_> = overrides.collect();
    let by_method = overrides.chunk_by(|left, right| left.from == right.from).filter_map(|edges| {
        let declarations = edges.iter().map(|edge| change.same_definition(Side::Base, edge.target()?));
        let (method, declarations) = (edges[0].from, declarations.collect::<Option<Vec<_>>>()?);
        let is_required =
            || declarations.iter().all(|it| is_abstract(change, *it)) && must_be_whole(change, method);
        (overrides_nothing_now(change, method) || is_required()).then_some((method, declarations))
    });
    by_method.collect()
}

/// Whether it was renamed, and is still marked in a way that the compiler holds it to.
fn overrides_nothing_now(change: &Change, method: Place) -> bool {
    let Some(Successor::Renamed(new)) = change.removed().successor(change, method) else { return false };
    let is_marked =
        change.language(Side::Head, new.file) == Language::Rust || super::is_marked_override(change, new);
    is_marked
        && !change.head.graph().edges_from(new).any(|edge| edge.kind == EdgeKind::Override)
        && has_known_bases(change, new)
}

/// Whether all that a member at the head could override is in the repository.
pub fn has_known_bases(change: &Change, member: Place) -> bool {
    change.head.outward(member).nth(1).is_some_and(|owner| inherits_only_from_inside(change, owner))
}

pub fn inherits_only_from_inside(change: &Change, class: Place) -> bool {
    // A Rust block implements one trait, whatever that builds on.
    let is_one_level = change.language(Side::Head, class.file) == Language::Rust;
    let (mut pending, mut seen) = (vec![class], HashSet::new());
    while let Some(heir) = pending.pop() {
        for edge in change.head.graph().edges_from(heir).filter(|edge| edge.kind == EdgeKind::Inherit) {
            match edge.target().filter(|_| edge.status == Certainty::Confirmed) {
                Some(base) => pending.extend((seen.insert(base) && !is_one_level).then_some(base)),
                None if EMPTY_BASES.contains(&change.head.edge_name(edge)) => {}
                None => return false,
            }
        }
    }
    !seen.is_empty()
}

fn is_abstract(change: &Change, declaration: Place) -> bool {
    change.head.definition(declaration).is_some_and(|it| {
        let text = change.text_of(Side::Head, declaration.file);
        let code = text.code_lines(it.start_line..=it.end_line).trim_end();
        match change.language(Side::Head, declaration.file) {
            Language::Python => {
                code.contains("abstractmethod")
                    || text.code_line(it.end_line).contains("raise NotImplementedError")
                        && !code.contains("return")
            }
            _ => !code.ends_with('}') && !code.contains(&format!("{}?", it.name)),
        }
    })
}

/// Whether its type is still there with the same bases, and leaves nothing to subclasses.
fn must_be_whole(change: &Change, method: Place) -> bool {
    let Some(old) = change.base.outward(method).nth(1) else { return false };
    let Some(new) = change.same_definition(Side::Base, old) else { return false };
    let header = |side: Side, place: Place| {
        let (definition, text) = (change.snapshot(side).definition(place)?, change.text_of(side, place.file));
        let inner = change
            .snapshot(side)
            .with_members(place)
            .nth(1)
            .and_then(|it| change.snapshot(side).definition(it));
        let code =
            text.code_lines(definition.start_line..=inner.map_or(definition.end_line, |it| it.start_line));
        let end = if change.language(side, place.file) == Language::Python { ':' } else { '{' };
        Some(words(code.split(end).next()?).map(str::to_owned).collect::<Vec<_>>())
    };
    let is_concrete = change
        .head
        .definition(new)
        .is_some_and(|it| matches!(it.kind, DefinitionKind::Class | DefinitionKind::Impl));
    let is_named = |name: &str| {
        let text = change.text_of(Side::Head, new.file);
        let mut added = edited(change.edits(Side::Head, new.file), Side::Head, 1..=u32::MAX);
        added.any(|line| words(text.code_line(line)).any(|word| word == name))
    };
    is_concrete
        && header(Side::Head, new).is_some_and(|now| {
            !now.iter().any(|word| word == "abstract") && Some(now) == header(Side::Base, old)
        })
        && inherits_only_from_inside(change, new)
        && !change.base.definition(method).is_some_and(|it| is_named(&it.name))
        && (change.language(Side::Head, new.file) != Language::Python
            || !change.head.graph().edges_to(new).any(|edge| edge.kind == EdgeKind::Inherit))
}
