//! Definitions that become private while other files still use them.

use tracegate_index::{Certainty, DefinitionKind, EdgeKind, Language, Place};

use super::uses::{Sign, Use};
use crate::change::{Change, Side, edited};
use crate::text::words;

/// Each at the head, with the uses that can no longer see it.
pub fn find<'a>(change: &Change<'a>) -> Vec<(Place, Vec<Use<'a>>)> {
    let files =
        change.files.iter().filter(|file| file.old.is_some()).filter_map(|it| change.id(Side::Head, it));
    let places = files.filter(|file| change.is_parsed(Side::Head, *file)).flat_map(|file| {
        let all = (0..).zip(&change.head.file(file).facts.definitions);
        let edits = change.edits(Side::Head, file);
        all.filter(|(_, it)| edited(edits, Side::Head, it.start_line..=it.name_line).next().is_some())
            .map(move |(at, _)| Place::of_definition(file, at))
    });
    let hidden = places.filter(|place| {
        is_private(change, Side::Head, *place) == Some(true)
            && change.same_definition(Side::Head, *place).and_then(|old| is_private(change, Side::Base, old))
                == Some(false)
            && !has_namesake(change, *place)
    });
    hidden.map(|place| (place, outside_uses(change, place))).collect()
}

/// `None` where the language's words do not tell.
fn is_private(change: &Change, side: Side, place: Place) -> Option<bool> {
    let snapshot = change.snapshot(side);
    let (definition, text) = (snapshot.definition(place)?, change.text_of(side, place.file));
    let header = text.header(definition);
    let has =
        |wanted: &str| words(header).take_while(|word| *word != definition.name).any(|word| word == wanted);
    match change.language(side, place.file) {
        Language::Java | Language::JavaScript
            if definition.kind != DefinitionKind::Field
                || !text.code_line(definition.name_line).contains('(') =>
        {
            Some(has("private"))
        }
        Language::Rust => {
            let outer = snapshot.outward(place).nth(1).and_then(|outer| snapshot.definition(outer));
            let is_own =
                outer.is_none_or(|it| it.kind == DefinitionKind::Impl && !text.header(it).contains(" for "));
            (is_own && !text.code().contains("#[path")).then(|| !has("pub"))
        }
        _ => None,
    }
}

/// An overload, a variant for another platform, or a Rust trait's method may be what the users get.
fn has_namesake(change: &Change, place: Place) -> bool {
    let head = change.head;
    let Some(own) = head.symbol_at(place) else { return false };
    let is_of_a_trait = |other: Place| {
        head.outward(other)
            .filter_map(|outer| head.definition(outer))
            .any(|it| it.kind == DefinitionKind::Trait)
    };
    let namesakes = head.definitions_named(&own.definition.name);
    namesakes
        .iter()
        .filter(|it| it.place != place && it.definition.kind == own.definition.kind)
        .any(|it| it.name == own.name && it.place.file == place.file || is_of_a_trait(it.place))
}

fn outside_uses<'a>(change: &Change<'a>, symbol: Place) -> Vec<Use<'a>> {
    let (head, path) = (change.head, change.path(Side::Head, symbol.file));
    let inside = (change.language(Side::Head, symbol.file) == Language::Rust).then(|| inner_modules(path));
    let edges = head.graph().edges_to(symbol).filter(|edge| {
        let user = change.path(Side::Head, edge.from.file);
        edge.status == Certainty::Confirmed
            && edge.kind != EdgeKind::Override
            && edge.from.file != symbol.file
            && !inside.as_ref().is_some_and(|folder| user.starts_with(folder))
            // Plain JavaScript knows nothing of TypeScript's `private`.
            && Language::of_path(user) != Some(Language::JavaScript)
            && !change.source.is_ignored(user)
    });
    let found = edges.map(|edge| {
        let (file, name) = (edge.from.file, head.edge_name(edge));
        Use { file, line: edge.line, name, kind: edge.kind, symbol, sign: Sign::Missing }
    });
    found.filter(|found| !super::guards::is_guarded(change, found)).collect()
}

/// The folder of the modules within a Rust file's own, which see what is private to it.
fn inner_modules(path: &str) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let is_plain_module = !matches!(name, "mod.rs" | "lib.rs" | "main.rs")
        && folder.split('/').any(|part| part == "src")
        && !folder.ends_with("bin/");
    if is_plain_module { format!("{}/", path.trim_end_matches(".rs")) } else { folder.to_owned() }
}
