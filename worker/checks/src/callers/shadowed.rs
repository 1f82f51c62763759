//! A Python function that stood in for a parameter of its name, and is renamed so that nothing calls it.
//!
//! The calls then find the parameter, so the graph sees nothing missing.

use tracegate_index::{DefinitionKind, EdgeKind, Language, Place};

use super::uses::{Sign, Use};
use crate::change::{Change, Side};
use crate::removed::Successor;

pub fn find<'a>(change: &Change<'a>) -> Vec<Use<'a>> {
    let files = change.files.iter().filter_map(|file| change.id(Side::Base, file));
    let files = files.filter(|file| change.language(Side::Base, *file) == Language::Python);
    let places = files.flat_map(|file| change.base.with_members(Place::of_file(file)));
    places
        .filter(|old| change.removed().contains(*old))
        .filter_map(|old| calls(change, old))
        .flatten()
        .collect()
}

fn calls<'a>(change: &Change<'a>, old: Place) -> Option<Vec<Use<'a>>> {
    use DefinitionKind::{Function, Method};
    let (base, head) = (change.base, change.head);
    let name = base.definition(old).filter(|it| it.kind == Function)?.name.as_str();
    base.definition(base.outward(old).nth(1)?).filter(|it| matches!(it.kind, Function | Method))?;
    let Successor::Renamed(new) = change.removed().successor(change, old)? else { return None };
    let (renamed, outer) = (head.definition(new)?, head.definition(head.outward(new).nth(1)?)?);
    let (text, later) = (change.text_of(Side::Head, new.file), renamed.end_line + 1..=outer.end_line);
    let is_used = text.lines_with(&renamed.name).iter().any(|line| later.contains(line))
        || renamed.start_line < renamed.name_line;
    if is_used
        || !change.is_parsed(Side::Head, new.file)
        || change.source.is_ignored(change.path(Side::Head, new.file))
    {
        return None;
    }
    let calls = head.graph().edges_in(new.file).iter().filter(|edge| {
        edge.kind == EdgeKind::Call
            && later.contains(&edge.line)
            && edge.target().is_none()
            && head.edge_name(edge) == name
            && !text.code_line(edge.line).contains(&format!(".{name}"))
    });
    let found =
        |line| Use { file: new.file, line, name, kind: EdgeKind::Call, symbol: old, sign: Sign::Missing };
    Some(calls.map(|edge| found(edge.line)).collect())
}
