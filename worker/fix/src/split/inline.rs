//! Tests that stand in the file of the code that they test, as Rust has them.

use std::ops::Range;

use tracegate_index::{DefinitionKind, FileId, Place, Snapshot};

use crate::patch::lines;

const ONLY_FOR_TESTS: &[u8] = b"#[cfg(test)]";

pub struct Source<'a> {
    lines: Vec<&'a [u8]>,
    snapshot: &'a Snapshot,
    file: FileId,
    /// The outermost tests, and other items that exist only for tests, in order.
    tests: Vec<Inline>,
}

struct Inline {
    lines: Range<usize>,
    name: String,
    /// The definition around it.
    parent: Option<String>,
}

impl<'a> Source<'a> {
    pub fn of(bytes: &'a [u8], snapshot: &'a Snapshot, file: FileId) -> Self {
        let lines = lines(bytes);
        let is_marked = |line: &&[u8]| line.trim_ascii_start().starts_with(ONLY_FOR_TESTS);
        let name = |place| snapshot.symbol_at(place).map(|it| it.name);
        let definition = |place: Place| {
            let it = snapshot.definition(place)?;
            let attributes = lines.get(it.start_line as usize - 1..it.name_line as usize)?;
            (snapshot.is_test_code(place) || attributes.iter().any(is_marked)).then_some(Inline {
                lines: it.comment_line as usize - 1..it.end_line as usize,
                name: name(place)?,
                parent: name(snapshot.outward(place).nth(1)?),
            })
        };
        let import = |at: usize| {
            lines
                .get(at + 1)
                .filter(|next| is_marked(&lines[at]) && next.trim_ascii_start().starts_with(b"use "))?;
            let end = at + 1 + lines[at..].iter().position(|line| line.trim_ascii_end().ends_with(b";"))?;
            let text = String::from_utf8_lossy(&lines[at..end].concat()).into_owned();
            Some(Inline { lines: at..end, name: text, parent: name(snapshot.place_at(file, at as u32 + 1)) })
        };
        let mut tests: Vec<_> = snapshot.with_members(Place::of_file(file)).filter_map(definition).collect();
        tests.extend((0..lines.len()).filter_map(import));
        tests.sort_by_key(|test| test.lines.start);
        tests.dedup_by(|inner, outer| inner.lines.start < outer.lines.end);
        Self { lines, snapshot, file, tests }
    }

    fn text(&self, test: &Inline) -> Vec<u8> {
        self.lines.get(test.lines.clone()).unwrap_or_default().concat()
    }

    pub fn test_text(&self) -> Vec<Vec<u8>> {
        self.tests.iter().map(|test| self.text(test)).collect()
    }

    /// This file's code, with the other's tests in the place of its own. By whole definitions, since a diff
    /// may pair a test's closing brace with a function's.
    pub fn with_tests_of(&self, other: &Source) -> Vec<u8> {
        let mut slots: Vec<Vec<u8>> =
            self.lines.iter().map(|line| line.to_vec()).chain([Vec::new()]).collect();
        for test in &self.tests {
            slots.iter_mut().take(test.lines.end).skip(test.lines.start).for_each(Vec::clear);
        }
        for test in other.tests.iter().rev() {
            if let Some(slot) = self.line_for(test).and_then(|line| slots.get_mut(line)) {
                slot.splice(..0, other.text(test));
            }
        }
        slots
            .iter_mut()
            .filter(|slot| slot.last().is_some_and(|last| *last != b'\n'))
            .for_each(|slot| slot.push(b'\n'));
        slots.concat()
    }

    /// Where its namesake stands, or else the end of what holds it.
    fn line_for(&self, test: &Inline) -> Option<usize> {
        let namesake = self.tests.iter().find(|own| own.name == test.name).map(|own| own.lines.start);
        namesake.or_else(|| {
            let Some(parent) = &test.parent else { return Some(self.lines.len()) };
            let mut all = self
                .snapshot
                .with_members(Place::of_file(self.file))
                .filter_map(|it| self.snapshot.symbol_at(it));
            let holds = |kind| matches!(kind, DefinitionKind::Module | DefinitionKind::Impl);
            all.find(|it| it.name == *parent && holds(it.definition.kind))
                .map(|it| it.definition.end_line as usize - 1)
        })
    }
}
