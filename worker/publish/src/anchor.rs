//! Where a forge takes a comment: within one hunk of the diff.

use std::ops::RangeInclusive;

use tracegate_domain::{Anchor, DiffRow, FileChange, Finding, hunks};

/// As both forges show it.
const CONTEXT: u32 = 3;

/// For each hunk, the rows that are among `lines`, with their numbers. Those lines must exist.
fn rows_among(change: &FileChange, lines: RangeInclusive<u32>, on_removed: bool) -> Vec<Vec<(u32, DiffRow)>> {
    let numbered = |row: DiffRow| {
        let line = if on_removed { row.old_line() } else { row.new_line() };
        Some((line.filter(|line| lines.contains(line))?, row))
    };
    let hunks = hunks(&change.edits, u32::MAX - 1, CONTEXT).into_iter();
    hunks.map(|hunk| hunk.rows.into_iter().filter_map(numbered).collect()).collect()
}

/// Exactly these lines of the head, if one hunk has them all.
pub fn whole(changes: &[FileChange], path: &str, start_line: u32, end_line: u32) -> Option<Anchor> {
    let change = changes.iter().find(|change| change.new.as_ref().is_some_and(|new| new.path == path))?;
    let has_all = |rows: &Vec<_>| rows.len() == (start_line..=end_line).count();
    rows_among(change, start_line..=end_line, false).iter().any(has_all).then(|| Anchor {
        path: path.to_owned(),
        start_line,
        end_line,
        on_removed: false,
    })
}

/// The finding's lines or, if no hunk has them all, the first of them that changed or is shown.
pub fn of_finding(changes: &[FileChange], finding: &Finding) -> Option<Anchor> {
    let Finding { path, start_line, end_line, quotes_removed_code: on_removed, .. } = finding;
    let all = whole(changes, path, *start_line, *end_line).filter(|_| !on_removed);
    all.or_else(|| {
        let has_file = |change: &&FileChange| {
            (if *on_removed { &change.old } else { &change.new }).as_ref().is_some_and(|it| it.path == *path)
        };
        let change = changes.iter().find(has_file)?;
        let rows = rows_among(change, *start_line..=*end_line, *on_removed).concat();
        let changed = rows.iter().find(|(_, row)| !matches!(row, DiffRow::Context { .. }));
        let (line, _) = *changed.or(rows.first().filter(|_| !on_removed))?;
        Some(Anchor {
            path: change.path().to_owned(),
            start_line: line,
            end_line: line,
            on_removed: *on_removed,
        })
    })
}
