//! The definitions that a change removes and adds, and which new one likely continues an old one.

use std::collections::{HashMap, HashSet};

use tracegate_index::{Definition, DefinitionKind, FileId, Language, Place};

use crate::change::{Change, Side, across};
use crate::text::{likeness, words};

/// A definition is compared with no more new ones than this.
const MAX_CANDIDATES: usize = 16;
/// The share of their words that two bodies need in common: in the place of each other, and apart.
const ALIKE_IN_PLACE: f32 = 0.6;
const ALIKE: f32 = 0.9;
/// A body with fewer words is like too many others.
const MIN_WORDS_APART: usize = 8;

#[derive(Default)]
pub struct Removed<'a> {
    /// At the base. Their file is gone, or has no definition of that qualified name any more.
    places: HashSet<Place>,
    by_name: HashMap<&'a str, Vec<Place>>,
    /// At the head, likewise, and in the order of lines.
    added_in: HashMap<FileId, Vec<Place>>,
    added_by_name: HashMap<&'a str, Vec<Place>>,
}

pub enum Successor {
    Renamed(Place),
    Moved(Place),
}

impl<'a> Removed<'a> {
    pub fn of(change: &Change<'a>) -> Self {
        let mut all = Self::default();
        for file in change.files {
            let [old, new] =
                [Side::Base, Side::Head].map(|side| definitions(change, side, change.id(side, file)));
            for (place, name) in unmatched(&old, &new) {
                all.places.insert(place);
                all.by_name.entry(name).or_default().push(place);
            }
            for (place, name) in unmatched(&new, &old) {
                all.added_in.entry(place.file).or_default().push(place);
                all.added_by_name.entry(name).or_default().push(place);
            }
        }
        all
    }

    pub fn contains(&self, place: Place) -> bool {
        self.places.contains(&place)
    }

    pub fn named(&self, name: &str) -> &[Place] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn added_named(&self, name: &str) -> &[Place] {
        self.added_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether it is removed, and the change defines its name nowhere else.
    pub fn is_gone(&self, change: &Change, place: Place) -> bool {
        self.contains(place)
            && change.base.definition(place).is_some_and(|it| self.added_named(&it.name).is_empty())
    }

    pub fn successor(&self, change: &Change, old: Place) -> Option<Successor> {
        let definition = change.base.definition(old).filter(|_| self.contains(old))?;
        let name = change.name(Side::Base, old);
        let mut namesakes = self.added_named(&definition.name).iter().copied().take(MAX_CANDIDATES);
        let is_same = |new: &Place| {
            change.language(Side::Head, new.file) == change.language(Side::Base, old.file)
                && change.name(Side::Head, *new) == name
        };
        namesakes
            .find(is_same)
            .map(Successor::Moved)
            .or_else(|| self.renamed(change, old).map(Successor::Renamed))
    }

    fn renamed(&self, change: &Change, old: Place) -> Option<Place> {
        let (definition, file) = (change.base.definition(old)?, change.counterpart(Side::Base, old.file)?);
        let edit = across(change.edits(Side::Base, old.file), Side::Base, definition.name_line);
        let in_place = edit.map_or_else(|edit| Side::Head.span(&edit), |line| line..line);
        let added = self.added_in.get(&file)?;
        let line_of = |place: &Place| change.head.definition(*place).map_or(0, |it| it.name_line);
        let nearest = added.partition_point(|place| line_of(place) < in_place.start);
        let near = added[nearest.saturating_sub(MAX_CANDIDATES / 2)..].iter();

        let (old_text, new_text) = (change.text_of(Side::Base, old.file), change.text_of(Side::Head, file));
        let old_words = words(old_text.raw_lines(definition.start_line..=definition.end_line));
        let old_words: Vec<_> = old_words.filter(|word| *word != definition.name).collect();
        let old_name = change.name(Side::Base, old);
        let scored = near.filter_map(|place| {
            let new = change.head.definition(*place).filter(|new| new.kind == definition.kind)?;
            let new_name = change.name(Side::Head, *place);
            (new_name.strip_suffix(&new.name) == old_name.strip_suffix(&definition.name))
                .then_some((*place, new))
        });
        let scored = scored.take(MAX_CANDIDATES).filter_map(|(place, new)| {
            let new_words = words(new_text.raw_lines(new.start_line..=new.end_line));
            let score = likeness(&old_words, &new_words.filter(|word| *word != new.name).collect::<Vec<_>>());
            let is_alike = match in_place.contains(&new.name_line) {
                true => score >= ALIKE_IN_PLACE,
                false => score >= ALIKE && old_words.len() >= MIN_WORDS_APART,
            };
            is_alike.then_some((score, place))
        });
        scored.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, place)| place)
    }
}

struct Named<'a> {
    place: Place,
    definition: &'a Definition,
    /// Its qualified name, and whether it is a field that a method may share that with.
    key: (String, bool),
    may_be_overloaded: bool,
}

fn definitions<'a>(change: &Change<'a>, side: Side, file: Option<FileId>) -> Vec<Named<'a>> {
    let Some(file) = file else { return Vec::new() };
    let (facts, language) = (&change.snapshot(side).file(file).facts, change.language(side, file));
    let named = (0..).zip(&facts.definitions).filter(|(_, it)| it.kind != DefinitionKind::Impl);
    let describe = |(at, definition): (u32, &'a Definition)| Named {
        place: Place::of_definition(file, at),
        definition,
        key: (
            facts.qualified_name(definition),
            definition.kind == DefinitionKind::Field && matches!(language, Language::Java | Language::Rust),
        ),
        may_be_overloaded: definition.kind == DefinitionKind::Method && language == Language::Java,
    };
    named.map(describe).collect()
}

/// An overload counts only where fewer are left. Otherwise its parameters have changed.
fn unmatched<'a>(own: &[Named<'a>], other: &[Named]) -> Vec<(Place, &'a str)> {
    let (own_signatures, other_signatures) = (signatures(own), signatures(other));
    let is_unmatched = |it: &&Named| {
        other_signatures.get(&it.key).is_none_or(|kept| {
            it.may_be_overloaded
                && kept.len() < own_signatures[&it.key].len()
                && !kept.contains(&it.definition.signature)
        })
    };
    own.iter().filter(is_unmatched).map(|it| (it.place, it.definition.name.as_str())).collect()
}

fn signatures<'n>(all: &'n [Named]) -> HashMap<&'n (String, bool), Vec<u32>> {
    let mut signatures: HashMap<_, Vec<_>> = HashMap::new();
    all.iter().for_each(|it| signatures.entry(&it.key).or_default().push(it.definition.signature));
    signatures
}
