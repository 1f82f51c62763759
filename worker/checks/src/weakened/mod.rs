//! `weakened-test`: tests that are deleted, switched off, or left with fewer assertions.

mod marks;
mod muted;
mod report;
mod reworded;
mod runner;
mod units;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use tracegate_domain::{Finding, Severity};
use tracegate_index::{Certainty, DefinitionKind, EdgeKind, FileId, Language, Place};

use self::marks::{Assertion, Strength, Switch};
use self::units::{Unit, Units};
use crate::change::{Change, Side, across, edited};
use crate::text::words;

pub const WEAKENED_TEST: &str = "weakened-test";

/// A switch with its condition and its reason takes no more lines than this.
const MAX_SWITCH_LINES: u32 = 6;
const MAX_QUOTED_LINES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Deleted,
    Skipped,
    Focused,
    AssertionsRemoved,
    AssertionsLoosened,
}

/// One test that is weakened in one way.
struct Case<'u> {
    way: Way,
    severity: Severity,
    name: &'u str,
    /// Its file at the base if it is deleted, and else at the head.
    file: FileId,
    quotes: Vec<(Side, FileId, RangeInclusive<u32>)>,
}

impl<'u> Case<'u> {
    fn of_deleted(old: &'u Unit, severity: Severity) -> Self {
        let file = old.place.file;
        let quotes = vec![(Side::Base, file, old.name_line..=old.name_line)];
        Self { way: Way::Deleted, severity, name: &old.name, file, quotes }
    }
}

pub fn find(change: &Change) -> Vec<Finding> {
    let units = Units::of(change);
    let judge = Judge::new(change, &units);
    let mut cases = Vec::new();
    for (old, heir) in units.old.iter().zip(&units.heirs) {
        match heir.map(|at| &units.new[at]) {
            Some(new) if old.is_collected && !new.is_collected && !old.is_off => {
                cases.push(Case::of_deleted(old, Severity::Medium))
            }
            Some(new) => {
                cases.extend(judge.switched(new, Some(old), Way::Skipped));
                cases.extend(judge.switched(new, Some(old), Way::Focused));
                cases.extend(judge.assertions(old, new));
            }
            None => cases.extend(judge.deleted(old)),
        }
    }
    cases.extend(judge.fresh().filter_map(|new| judge.switched(new, None, Way::Focused)));

    let mut groups: BTreeMap<_, Vec<Case>> = BTreeMap::new();
    cases.into_iter().for_each(|case| groups.entry((case.way, case.file)).or_default().push(case));
    groups.values().filter_map(|cases| change.finding(WEAKENED_TEST, report::draft(change, cases)?)).collect()
}

struct Judge<'u, 'a> {
    change: &'u Change<'a>,
    units: &'u Units<'a>,
    /// The assertions that some unit gains. One that another loses has merely moved.
    gained: HashSet<&'u str>,
    /// For each file at the head, the assertions in its new units.
    written: HashMap<FileId, usize>,
    /// The plain names of the new helpers that assert something.
    helpers: HashSet<&'u str>,
}

impl<'u, 'a> Judge<'u, 'a> {
    fn new(change: &'u Change<'a>, units: &'u Units<'a>) -> Self {
        let (gained, written, helpers) = Default::default();
        let mut judge = Self { change, units, gained, written, helpers };
        for (old, new) in
            units.old.iter().zip(&units.heirs).filter_map(|(old, heir)| Some((old, &units.new[(*heir)?])))
        {
            judge.gained.extend(beyond(new, old).iter().map(|it| it.text.as_str()));
        }
        for new in judge.fresh().filter(|new| is_run(change, new)) {
            judge.gained.extend(new.assertions.iter().map(|it| it.text.as_str()));
            *judge.written.entry(new.place.file).or_default() += new.assertions.len();
        }
        let helpers = units.new.iter().filter(|unit| !unit.is_test && !unit.assertions.is_empty());
        judge
            .helpers
            .extend(helpers.filter_map(|unit| Some(change.head.definition(unit.place)?.name.as_str())));
        judge
    }

    /// The new units that continue no old one.
    fn fresh(&self) -> impl Iterator<Item = &'u Unit<'a>> + use<'u, 'a> {
        self.units.new.iter().zip(&self.units.is_heir).filter(|(_, is_heir)| !**is_heir).map(|(unit, _)| unit)
    }

    fn deleted(&self, old: &'u Unit) -> Option<Case<'u>> {
        let (change, file) = (self.change, old.place.file);
        let has_moved = |it: &Assertion| self.gained.contains(it.text.as_str());
        let is_merged = !old.assertions.is_empty() && old.assertions.iter().all(has_moved);

        if !old.is_test
            || is_merged
            || old.is_off
            || self.is_still_written(old)
            || self.is_shared_now(old)
            || self.is_obsolete(file, old.lines.clone())
        {
            return None;
        }
        let is_replaced =
            change.counterpart(Side::Base, file).and_then(|now| self.written.get(&now)) > Some(&0);
        let is_minor = is_replaced || self.calls_trimmed_code(old);
        Some(Case::of_deleted(old, if is_minor { Severity::Low } else { Severity::Medium }))
    }

    /// Whether its title still opens a call in its file, as that of a subtest, which is no definition.
    fn is_still_written(&self, old: &Unit) -> bool {
        let change = self.change;
        let title = change.base.definition(old.place).filter(|it| it.kind == DefinitionKind::Test);
        title.zip(change.counterpart(Side::Base, old.place.file)).is_some_and(|(title, file)| {
            let text = change.text_of(Side::Head, file);
            let has_title = |line: &&u32| text.raw_lines(**line..=**line + 1).contains(&title.name);
            let is_subtest = |line: &u32| {
                change
                    .head
                    .definition(change.head.place_at(file, *line))
                    .is_none_or(|it| it.start_line != *line)
            };
            ["test", "it", "fit", "xtest"]
                .iter()
                .flat_map(|runner| text.lines_with(runner))
                .filter(has_title)
                .any(is_subtest)
        })
    }

    /// Whether it moved out of the files of tests, as into a base class that they share.
    fn is_shared_now(&self, old: &Unit) -> bool {
        let (change, home) = (self.change, self.change.counterpart(Side::Base, old.place.file));
        let namesakes = change.base.definition(old.place).map(|it| change.removed().added_named(&it.name));
        namesakes
            .unwrap_or_default()
            .iter()
            .any(|new| Some(new.file) != home && !change.head.is_test_code(*new))
    }

    /// What the lines at the base call or name, outside tests.
    fn subjects(&self, file: FileId, lines: RangeInclusive<u32>) -> impl Iterator<Item = (EdgeKind, Place)> {
        let (base, (first, last)) = (self.change.base, lines.into_inner());
        let edges = base.graph().edges_in(file);
        let own = edges[edges.partition_point(|edge| edge.line < first)..]
            .iter()
            .take_while(move |it| it.line <= last);
        let known = own
            .filter(|edge| edge.status <= Certainty::Inferred)
            .filter_map(|it| Some((it.kind, it.target()?)));
        known.filter(|(_, place)| !base.is_test_code(*place))
    }

    /// Whether the lines at the base use something that the change deletes too.
    fn is_obsolete(&self, file: FileId, lines: RangeInclusive<u32>) -> bool {
        let (change, removed) = (self.change, self.change.removed());
        let is_deleted = |place: Place| match place.definition {
            Some(_) => removed.is_gone(change, place) && removed.successor(change, place).is_none(),
            None => change.counterpart(Side::Base, place.file).is_none(),
        };
        let text = change.text_of(Side::Base, file);
        let own = text.raw_lines(lines.clone());
        let is_variable = |word: &str| word.len() == 1 || own.contains(&format!("{word} = "));
        // Where the graph has no edge, a name that nothing else in the repository has tells as much.
        let is_deleted_name = |word: &str| {
            removed
                .named(word)
                .first()
                .is_some_and(|place| !change.base.is_test_code(*place) && is_deleted(*place))
                && !is_variable(word)
                && change.head.definitions_named(word).is_empty()
        };
        self.subjects(file, lines).any(|(_, place)| is_deleted(place)) || words(own).any(is_deleted_name)
    }

    /// Whether a function that it calls loses more lines than it gains, and so perhaps what was tested.
    fn calls_trimmed_code(&self, test: &Unit) -> bool {
        let change = self.change;
        let mut called =
            self.subjects(test.place.file, test.lines.clone()).filter(|(kind, _)| *kind == EdgeKind::Call);
        called.any(|(_, place)| {
            let edits = change.edits(Side::Base, place.file);
            change.base.definition(place).is_some_and(|it| {
                let mut lines = edited(edits, Side::Base, it.start_line..=it.end_line);
                lines.any(|line| across(edits, Side::Base, line).is_err_and(|edit| edit.added == 0))
            })
        })
    }

    fn switched(&self, new: &'u Unit, old: Option<&Unit>, way: Way) -> Option<Case<'u>> {
        let is_meant = |switch: Switch| (switch == Switch::Focus) == (way == Way::Focused);
        let count =
            |unit: &Unit, wanted: Switch| unit.switches.iter().filter(|(_, it)| *it == wanted).count();
        let before = |switch| old.map_or(0, |old| count(old, switch));
        let is_more = |switch: Switch| match switch {
            // One that was skipped in some way, and is now skipped under a condition, was likely only reworded.
            Switch::SkipIf => {
                count(new, switch) > before(switch) && before(switch) + before(Switch::Skip) == 0
            }
            _ => count(new, switch) > before(switch),
        };
        let (file, edits) = (new.place.file, self.change.edits(Side::Head, new.place.file));
        let text = self.change.text_of(Side::Head, file);
        // In the body of a group or a file, a switch may belong to new code, or be kept for later use.
        let is_of_old_code = |line: u32| {
            let code = text.code_line(line);
            way == Way::Focused
                || new.is_test
                || new.place.definition.is_some() && line <= new.name_line
                || code.contains("pytestmark")
                || code.contains("__test__")
                || !code.contains(" = ")
                    && across(edits, Side::Head, line).is_err_and(|edit| {
                        edit.added <= edit.removed + MAX_SWITCH_LINES
                            && (edit.removed > 0
                                || self.change.language(Side::Head, file) != Language::JavaScript)
                    })
        };
        let added = new.switches.iter().filter(|(line, switch)| {
            is_meant(*switch)
                && is_more(*switch)
                && across(edits, Side::Head, *line).is_err()
                && is_of_old_code(*line)
        });
        let is_conditional =
            added.clone().all(|(_, switch)| matches!(switch, Switch::SkipIf | Switch::Inverted));
        let quotes: Vec<_> = added.map(|(line, _)| (Side::Head, file, *line..=*line)).collect();
        let severity = if is_conditional { Severity::Low } else { Severity::Medium };
        (!quotes.is_empty()).then_some(Case { way, severity, name: &new.name, file, quotes })
    }

    fn assertions(&self, old: &Unit, new: &'u Unit) -> Option<Case<'u>> {
        let (mut gained, mut lost) = (beyond(new, old), beyond(old, new));
        if gained.len() < lost.len() && !self.gains_a_loop(new) {
            reworded::set_aside(&mut gained, &mut lost);
        }
        let is_bare = new.assertions.iter().all(|it| it.strength == Strength::Trivial);
        let best = gained.iter().map(|it| it.strength).max();
        let count =
            |unit: &Unit, strength| unit.assertions.iter().filter(|it| it.strength == strength).count();
        let is_faked = count(new, Strength::Trivial) > count(old, Strength::Trivial);
        let is_poorer = count(new, Strength::Full) < count(old, Strength::Full) || is_bare;
        // What stood in a helper, or outside any test, may have been reworded into one.
        if !is_poorer || !new.is_test && self.written.get(&new.place.file) > Some(&0) {
            return None;
        }
        lost.retain(|it| {
            (it.strength == Strength::Full || it.strength == Strength::Weak && is_bare)
                && (best < Some(it.strength) || is_faked)
                && (!self.gained.contains(it.text.as_str()) || is_faked)
                && !self.is_obsolete(old.place.file, it.line..=it.end_line)
        });
        if lost.is_empty() || !is_faked && self.delegates(new) {
            return None;
        }
        let stand_ins = gained.iter().filter(|it| it.strength < Strength::Full);
        let quote = |side, file, it: &Assertion| {
            (side, file, it.line..=it.end_line.min(it.line + MAX_QUOTED_LINES - 1))
        };
        let quotes = stand_ins.map(|it| quote(Side::Head, new.place.file, it));
        let is_minor = !is_bare && !is_faked && self.calls_trimmed_code(old);
        Some(Case {
            way: if gained.is_empty() { Way::AssertionsRemoved } else { Way::AssertionsLoosened },
            severity: if is_minor { Severity::Low } else { Severity::Medium },
            name: &new.name,
            file: new.place.file,
            quotes: quotes.chain(lost.iter().map(|it| quote(Side::Base, old.place.file, it))).collect(),
        })
    }

    /// One assertion may then do the work of several.
    fn gains_a_loop(&self, new: &Unit) -> bool {
        const LOOPS: &[&str] = &[
            "for",
            "forEach",
            "each",
            "while",
            "all",
            "every",
            "parametrize",
            "ParameterizedTest",
            "case",
            "test_case",
        ];
        let (text, edits) =
            (self.change.text_of(Side::Head, new.place.file), self.change.edits(Side::Head, new.place.file));
        edited(edits, Side::Head, new.lines.clone())
            .any(|line| words(text.code_line(line)).any(|word| LOOPS.contains(&word)))
    }

    /// Whether a new line of it calls other test code, which may do the asserting now.
    fn delegates(&self, new: &Unit) -> bool {
        let (change, file) = (self.change, new.place.file);
        let (text, edges) = (change.text_of(Side::Head, file), change.head.graph().edges_in(file));
        let is_helper = |place: Place| {
            change.head.is_test_code(place)
                && change.head.definition(place).is_some_and(|it| {
                    marks::asserts(
                        change.text_of(Side::Head, place.file).code_lines(it.start_line..=it.end_line),
                    )
                })
        };
        edited(change.edits(Side::Head, file), Side::Head, new.name_line + 1..=*new.lines.end()).any(|line| {
            let mut own = edges[edges.partition_point(|edge| edge.line < line)..]
                .iter()
                .take_while(|it| it.line == line);
            words(text.code_line(line)).any(|word| self.helpers.contains(word))
                || own.any(|edge| edge.kind == EdgeKind::Call && edge.target().is_some_and(is_helper))
        })
    }
}

/// Not so a helper that nothing calls, which is what a test becomes when it loses its mark.
fn is_run(change: &Change, unit: &Unit) -> bool {
    let is_used = |name: &str| {
        change.head.graph().edges_to(unit.place).next().is_some()
            || change.text_of(Side::Head, unit.place.file).lines_with(name).len() > 1
    };
    unit.is_test && unit.is_collected
        || !unit.is_test
            && change
                .head
                .definition(unit.place)
                .is_none_or(|it| it.kind == DefinitionKind::Test || is_used(&it.name))
}

/// The assertions that `unit` has and `other` lacks.
fn beyond<'u>(unit: &'u Unit, other: &Unit) -> Vec<&'u Assertion> {
    let mut left: HashMap<&str, usize> = HashMap::new();
    other.assertions.iter().for_each(|it| *left.entry(&it.text).or_default() += 1);
    let is_extra = |it: &&Assertion| {
        left.get_mut(it.text.as_str()).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    unit.assertions.iter().filter(is_extra).collect()
}
