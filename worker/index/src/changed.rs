//! Which definitions a file's edits add, modify and remove.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use tracegate_domain::{ChangedSymbol, Edit, FileChange, FileVersion, SymbolChange};

use crate::{Definition, FileFacts};

/// The innermost definitions that the edits touch: those at the head in file order, then the removed ones.
///
/// Where a version of the file exists but has no facts, nothing is claimed to be added or removed.
pub fn changed_symbols(
    change: &FileChange,
    old: Option<&FileFacts>,
    new: Option<&FileFacts>,
) -> Vec<ChangedSymbol> {
    let none = FileFacts::default();
    let span = |start: u32, count| start..start.saturating_add(count);
    let removed = change.edits.iter().map(|edit| span(edit.old_start, edit.removed));
    let added = change.edits.iter().map(|edit| span(edit.new_start, edit.added));
    let old = Side::new(change.old.as_ref(), old, &none, removed);
    let new = Side::new(change.new.as_ref(), new, &none, added);

    let origins = origins(&old, &new, &change.edits);
    let mut is_kept = vec![false; old.names.len()];
    let mut symbols = Vec::new();
    for (position, origin) in origins.into_iter().enumerate() {
        symbols.extend(match origin {
            Some(origin) => {
                is_kept[origin] = true;
                (new.is_touched[position] || old.is_touched[origin])
                    .then(|| new.symbol(position, SymbolChange::Modified))
            }
            None if old.is_known => new.unmatched(position, &old, SymbolChange::Added),
            None => new.is_touched[position].then(|| new.symbol(position, SymbolChange::Modified)),
        });
    }
    let gone = (0..old.names.len()).filter(|position| new.is_known && !is_kept[*position]);
    symbols.extend(gone.filter_map(|position| old.unmatched(position, &new, SymbolChange::Removed)));
    symbols
}

/// One version of the file.
struct Side<'a> {
    path: &'a str,
    facts: &'a FileFacts,
    /// Whether `facts` tell what it defines. A version that does not exist is known to define nothing.
    is_known: bool,
    names: Vec<String>,
    is_touched: Vec<bool>,
}

impl<'a> Side<'a> {
    fn new(
        version: Option<&'a FileVersion>,
        facts: Option<&'a FileFacts>,
        none: &'a FileFacts,
        edited: impl Iterator<Item = Range<u32>>,
    ) -> Self {
        let is_known = version.is_none() || facts.is_some_and(|facts| facts.skipped.is_none());
        let facts = version.and(facts).unwrap_or(none);
        Self {
            path: version.map_or("", |version| &version.path),
            names: facts.definitions.iter().map(|definition| facts.qualified_name(definition)).collect(),
            is_touched: touched(facts, edited),
            facts,
            is_known,
        }
    }

    /// A syntax error on the other side may merely hide a definition that no edit touches.
    fn unmatched(&self, position: usize, other: &Self, change: SymbolChange) -> Option<ChangedSymbol> {
        (self.is_touched[position] || !other.facts.has_syntax_errors).then(|| self.symbol(position, change))
    }

    fn symbol(&self, position: usize, change: SymbolChange) -> ChangedSymbol {
        let Definition { kind, start_line, end_line, .. } = self.facts.definitions[position];
        let (path, name) = (self.path.to_owned(), self.names[position].clone());
        ChangedSymbol { path, name, kind: kind.as_str().to_owned(), change, start_line, end_line }
    }
}

/// For each definition, whether an edited line is its own: that of its name, or one in none of its members.
fn touched(facts: &FileFacts, edited: impl Iterator<Item = Range<u32>>) -> Vec<bool> {
    let all: Vec<u32> = edited.flat_map(|lines| lines.start..lines.end.min(facts.line_limit() + 1)).collect();
    let filled: Vec<u32> = all.iter().copied().filter(|line| !facts.is_blank(*line)).collect();
    let any_in = |lines: &[u32], first: u32, last: u32| {
        lines.get(lines.partition_point(|line| *line < first)).is_some_and(|line| *line <= last)
    };

    let mut is_touched = vec![false; facts.definitions.len()];
    let mut last_member_end = vec![None; facts.definitions.len()];
    for member in &facts.definitions {
        let Some(parent) = member.parent.map(|parent| parent as usize) else { continue };
        let gap_start =
            last_member_end[parent].map_or(facts.definitions[parent].comment_line, |end: u32| end + 1);
        is_touched[parent] |= any_in(&filled, gap_start, member.comment_line - 1);
        last_member_end[parent] = last_member_end[parent].max(Some(member.end_line));
    }
    for ((definition, is_touched), member_end) in
        facts.definitions.iter().zip(&mut is_touched).zip(last_member_end)
    {
        // Blank lines between members come and go with the members.
        *is_touched |= match member_end {
            Some(end) => any_in(&filled, end + 1, definition.end_line),
            None => any_in(&all, definition.comment_line, definition.end_line),
        } || any_in(&all, definition.name_line, definition.name_line);
    }
    is_touched
}

/// For each new definition, the old one that it continues.
///
/// Among namesakes the surest pairs are taken first, so that a new overload does not displace an old one.
fn origins(old: &Side<'_>, new: &Side<'_>, edits: &[Edit]) -> Vec<Option<usize>> {
    let mut origins = vec![None; new.names.len()];
    let mut is_taken = vec![false; old.names.len()];
    for (by_signature, by_line) in [(true, true), (true, false), (false, true), (false, false)] {
        let key = |definition: &Definition, line: Option<u32>| {
            (definition.kind, by_signature.then_some(definition.signature), by_line.then_some(line))
        };
        let mut free: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (position, definition) in
            old.facts.definitions.iter().enumerate().filter(|(at, _)| !is_taken[*at])
        {
            let key = key(definition, line_at_head(edits, definition.name_line));
            free.entry((&old.names[position], key)).or_default().push_back(position);
        }
        for (position, definition) in new.facts.definitions.iter().enumerate() {
            let key = (&new.names[position], key(definition, Some(definition.name_line)));
            if origins[position].is_none()
                && let Some(origin) = free.get_mut(&key).and_then(VecDeque::pop_front)
            {
                (origins[position], is_taken[origin]) = (Some(origin), true);
            }
        }
    }
    origins
}

/// Where an old line stands at the head. A replaced line is taken to keep its place in its edit.
fn line_at_head(edits: &[Edit], line: u32) -> Option<u32> {
    let Some(edit) = edits[..edits.partition_point(|edit| edit.old_start <= line)].last() else {
        return Some(line);
    };
    match (line - edit.old_start).checked_sub(edit.removed) {
        Some(beyond) => Some(edit.new_start + edit.added + beyond),
        None => Some(line - edit.old_start)
            .filter(|offset| *offset < edit.added)
            .map(|offset| edit.new_start + offset),
    }
}
