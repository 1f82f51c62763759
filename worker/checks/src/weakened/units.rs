//! The tests of the changed files and what holds them, each paired with what it became.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use tracegate_index::{DefinitionKind, FileId, Language, Place};

use super::marks::{self, Assertion, Switch};
use super::runner;
use crate::change::{Change, Side, across};
use crate::text::{Text, likeness, words};

/// A test that is left over is compared with no more new ones than this.
const MAX_CANDIDATES: usize = 24;
/// The share of their words that a test and its rewritten self have in common.
const ALIKE: f32 = 0.6;

/// A test, a helper, a class or group of tests, or a whole file. It has only the marks that no inner unit has.
pub struct Unit<'a> {
    pub place: Place,
    pub name: String,
    plain_name: &'a str,
    /// Whether a runner runs it, and it is no mere group of others.
    pub is_test: bool,
    /// Whether it, or what holds it, is skipped in any case.
    pub is_off: bool,
    /// Whether the usual runners would find it, if it is a test.
    pub is_collected: bool,
    pub lines: RangeInclusive<u32>,
    pub name_line: u32,
    pub assertions: Vec<Assertion>,
    pub switches: Vec<(u32, Switch)>,
    /// Of its words, without its name.
    body: u64,
}

pub struct Units<'a> {
    pub old: Vec<Unit<'a>>,
    pub new: Vec<Unit<'a>>,
    /// For each old unit, the position of the new one that continues it.
    pub heirs: Vec<Option<usize>>,
    pub is_heir: Vec<bool>,
}

impl<'a> Units<'a> {
    pub fn of(change: &Change<'a>) -> Self {
        let readable = change.files.iter().filter(|file| {
            !change.source.is_ignored(file.path())
                && change.id(Side::Head, file).is_none_or(|id| change.is_parsed(Side::Head, id))
        });
        let [mut old, new] = [Side::Base, Side::Head].map(|side| {
            let files = readable.clone().filter_map(|file| change.id(side, file));
            files.flat_map(|file| units(change, side, file)).collect::<Vec<_>>()
        });
        old.extend(runner::undeclared(change).into_iter().flat_map(|file| units(change, Side::Base, file)));
        let mut all = Self { heirs: vec![None; old.len()], is_heir: vec![false; new.len()], old, new };
        let home = |side, unit: &Unit| match side {
            Side::Base => change.counterpart(side, unit.place.file),
            Side::Head => Some(unit.place.file),
        };
        let name =
            |unit: &Unit| if unit.place.definition.is_some() { unit.name.clone() } else { String::new() };
        all.pair(|side, unit| Some((home(side, unit)?, name(unit), unit.is_test, unit.body)));
        all.pair(|side, unit| Some((home(side, unit)?, name(unit), unit.is_test)));
        all.pair(|_, unit| unit.is_test.then_some(unit.body));
        all.pair(|_, unit| unit.is_test.then_some(unit.plain_name));
        all.pair_rewritten(change);
        for (old, heir) in all.old.iter().zip(&all.heirs) {
            heir.iter().for_each(|at| {
                marks::note_dropped_comparisons(&old.assertions, &mut all.new[*at].assertions)
            });
        }
        all
    }

    fn pair<K: Hash + Eq>(&mut self, key: impl Fn(Side, &Unit<'a>) -> Option<K>) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, unit) in self.new.iter().enumerate().filter(|(at, _)| !self.is_heir[*at]) {
            key(Side::Head, unit).into_iter().for_each(|key| free.entry(key).or_default().push_back(at));
        }
        for (unit, heir) in self.old.iter().zip(&mut self.heirs).filter(|(_, heir)| heir.is_none()) {
            *heir = key(Side::Base, unit).and_then(|key| free.get_mut(&key)?.pop_front());
            heir.iter().for_each(|at| self.is_heir[*at] = true);
        }
    }

    /// Renamed and edited at once, and still near its old place.
    fn pair_rewritten(&mut self, change: &Change) {
        let mut free: HashMap<FileId, Vec<usize>> = HashMap::new();
        for (at, unit) in self.new.iter().enumerate().filter(|(at, unit)| unit.is_test && !self.is_heir[*at])
        {
            free.entry(unit.place.file).or_default().push(at);
        }
        for (unit, heir) in
            self.old.iter().zip(&mut self.heirs).filter(|(it, heir)| it.is_test && heir.is_none())
        {
            let Some(file) = change.counterpart(Side::Base, unit.place.file) else { continue };
            let Some(free) = free.get(&file) else { continue };
            let (old_text, new_text) =
                (change.text_of(Side::Base, unit.place.file), change.text_of(Side::Head, file));
            let line = across(change.edits(Side::Head, file), Side::Base, unit.name_line)
                .unwrap_or_else(|it| it.new_start);
            let nearest = free.partition_point(|at| self.new[*at].name_line < line);
            let near =
                free[nearest.saturating_sub(MAX_CANDIDATES / 2)..].iter().filter(|at| !self.is_heir[**at]);
            let own: Vec<_> = words(old_text.raw_lines(unit.lines.clone())).collect();
            let scored = near.take(MAX_CANDIDATES).map(|at| {
                (
                    likeness(
                        &own,
                        &words(new_text.raw_lines(self.new[*at].lines.clone())).collect::<Vec<_>>(),
                    ),
                    *at,
                )
            });
            *heir = scored
                .filter(|(score, _)| *score >= ALIKE)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, at)| at);
            heir.iter().for_each(|at| self.is_heir[*at] = true);
        }
    }
}

fn units<'a>(change: &Change<'a>, side: Side, file: FileId) -> Vec<Unit<'a>> {
    use DefinitionKind::{Class, Function, Method, Module, Test};
    let snapshot = change.snapshot(side);
    let definitions = &snapshot.file(file).facts.definitions;
    let is_unit = |place: &Place| {
        let is_local = || snapshot.outward(*place).skip(1).any(|outer| snapshot.is_test(outer));
        snapshot.definition(*place).is_some_and(|it| {
            it.kind == Test
                || matches!(it.kind, Class | Function | Method | Module)
                    && !runner::is_hook(&it.name, it.kind)
                    && !is_local()
        }) && snapshot.is_test_code(*place)
    };
    let places: Vec<_> =
        (0..definitions.len() as u32).map(|at| Place::of_definition(file, at)).filter(is_unit).collect();
    if places.is_empty() && !snapshot.is_test_file(file) {
        return Vec::new();
    }
    let text = change.text_of(side, file);
    let whole = snapshot.is_test_file(file).then_some(Place::of_file(file));
    let mut units: Vec<_> =
        whole.into_iter().chain(places).map(|place| unit(change, side, place, &text)).collect();
    // A later unit is inside an earlier one, or beside it.
    let mut owners = vec![None; text.line_count() as usize + 2];
    let mut outers = Vec::new();
    for at in 0..units.len() {
        let lines = units[at].lines.clone();
        let outer: Option<usize> = owners.get(*lines.start() as usize).copied().flatten();
        let outer = outer.filter(|outer| units[*outer].lines.end() >= lines.end());
        if let Some(outer) = outer.filter(|_| units[at].is_test) {
            units[outer].is_test = false;
        }
        outers.push(outer);
        let own = owners.iter_mut().take(*lines.end() as usize + 1).skip(*lines.start() as usize);
        own.for_each(|owner| *owner = Some(at));
    }
    let owner = |line: u32| owners.get(line as usize).copied().flatten();
    let language = Language::of_path(change.path(side, file));
    for assertion in language.map(|language| marks::assertions(language, &text)).unwrap_or_default() {
        owner(assertion.line).into_iter().for_each(|at| units[at].assertions.push(assertion.clone()));
    }
    for switch in marks::switches(&text) {
        owner(switch.0).into_iter().for_each(|at| units[at].switches.push(switch));
    }
    for (at, outer) in outers.into_iter().enumerate() {
        let is_outer_off = outer.is_some_and(|outer| units[outer].is_off);
        let unit = &mut units[at];
        unit.switches.extend(early_return(&text, unit).map(|line| (line, Switch::Skip)));
        let header = *unit.lines.start()..=unit.name_line;
        unit.switches.extend(marks::conditions(&text, unit.place.definition.map(|_| header)));
        let holds_for_all = |line: u32| unit.is_test || line <= unit.name_line;
        unit.is_off = is_outer_off
            || unit.switches.iter().any(|(line, it)| *it == Switch::Skip && holds_for_all(*line));
    }
    units
}

fn unit<'a>(change: &Change<'a>, side: Side, place: Place, text: &Text) -> Unit<'a> {
    let definition = change.snapshot(side).definition(place);
    let lines = definition.map_or(1..=text.line_count(), |it| it.start_line..=it.end_line);
    let (plain_name, name_line) = definition.map_or(("", 1), |it| (it.name.as_str(), it.name_line));
    let is_test = change.snapshot(side).is_test(place);
    let mut body = DefaultHasher::new();
    if is_test {
        let own = text.raw_lines(name_line..=*lines.end());
        words(own.split_once(plain_name).map_or(own, |(_, rest)| rest)).for_each(|word| word.hash(&mut body));
    }
    let (name, body) = (change.name(side, place), body.finish());
    Unit {
        place,
        name,
        plain_name,
        is_test,
        is_off: false,
        is_collected: !is_test || runner::is_collected(change, side, place),
        lines,
        name_line,
        assertions: Vec::new(),
        switches: Vec::new(),
        body,
    }
}

/// A `return` among the test's own statements, with an assertion after it.
fn early_return(text: &Text, test: &Unit) -> Option<u32> {
    (test.name_line + 1..test.assertions.last().filter(|_| test.is_test)?.line).find(|line| {
        words(text.code_line(*line)).next() == Some("return")
            && !text.code_line(*line).replace("Ok(())", "").contains(['(', '{', '['])
            && !text.code_line(*line + 1).trim_start().starts_with('.')
            && text.headers(*line).next().is_some_and(|header| header <= test.name_line)
    })
}
