//! Both versions of a file as one list of rows, and which of those a reader sees.

use std::collections::HashMap;
use std::ops::Range;

use tracegate_domain::{DiffRow, Edit, hunks, with_lines_in_view};
use tracegate_maps::DiffSide;

use super::link::Lines;
use super::words;

pub const CONTEXT_LINES: usize = 3;
/// Of a file's changes and their context. The rest is folded, and the fold says that it holds changes.
pub const ROWS_AT_FIRST: usize = 3_000;
/// Of what the reader unfolds. Past it, what was unfolded first folds again.
pub const ROWS_ON_REQUEST: usize = 10_000;

pub struct Sheet<'a> {
    pub rows: Vec<DiffRow>,
    /// For the base and the head: the lines with their endings, and the row of each.
    lines: [Vec<&'a str>; 2],
    positions: [Vec<usize>; 2],
}

/// A changed line's counterpart on the other side.
pub struct Partner {
    pub row: usize,
    /// The line's own characters that the partner lacks.
    pub words: Vec<Range<usize>>,
}

impl<'a> Sheet<'a> {
    pub fn new(edits: &[Edit], old: &'a str, new: &'a str) -> Self {
        let lines = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let whole = hunks(&with_lines_in_view(edits, vec![1]), lines[1].len() as u32, u32::MAX);
        let rows: Vec<_> = whole.into_iter().flat_map(|hunk| hunk.rows).collect();
        let positions = [DiffRow::old_line, DiffRow::new_line]
            .map(|line| (0..rows.len()).filter(|at| line(rows[*at]).is_some()).collect());
        Self { rows, lines, positions }
    }

    /// Where the text of a row comes from.
    pub fn source(&self, row: usize) -> (DiffSide, u32) {
        match self.rows[row] {
            DiffRow::Removed { old } => (DiffSide::Base, old),
            DiffRow::Added { new } | DiffRow::Context { new, .. } => (DiffSide::Head, new),
        }
    }

    /// A row's text and its line ending.
    pub fn text(&self, row: usize) -> (&'a str, &'a str) {
        let (side, line) = self.source(row);
        let whole = self.lines[side as usize].get(line as usize - 1).copied().unwrap_or_default();
        whole.split_at(whole.lines().next().map_or(0, str::len))
    }

    pub fn is_changed(&self, row: usize) -> bool {
        !matches!(self.rows[row], DiffRow::Context { .. })
    }

    /// `None` if the file has not even the first of the lines.
    pub fn rows_of(&self, lines: Lines) -> Option<Range<usize>> {
        let rows = self.positions[lines.side as usize].get((lines.first as usize).checked_sub(1)?..)?;
        let last = rows.get(lines.last.saturating_sub(lines.first) as usize).or(rows.last())?;
        Some(rows[0]..last + 1)
    }

    pub fn around(&self, rows: Range<usize>, context: usize) -> Range<usize> {
        rows.start.saturating_sub(context)..rows.end.saturating_add(context).min(self.rows.len())
    }

    /// The changed rows with their context, in order and each once.
    pub fn near_changes(&self, context: usize) -> impl Iterator<Item = usize> {
        let mut next = 0;
        (0..self.rows.len()).filter(|row| self.is_changed(*row)).flat_map(move |row| {
            let Range { start, end } = self.around(row..row + 1, context);
            start.max(std::mem::replace(&mut next, end))..end
        })
    }

    /// All rows in runs, each with whether it is in view. Of `wanted`, the earlier have the better claim.
    pub fn runs(&self, wanted: impl Iterator<Item = Range<usize>>) -> Vec<(Range<usize>, bool)> {
        let mut in_view = vec![false; self.rows.len()];
        let wanted = wanted.flat_map(|rows| self.around(rows, 0)).take(ROWS_ON_REQUEST);
        self.near_changes(CONTEXT_LINES)
            .take(ROWS_AT_FIRST)
            .chain(wanted)
            .for_each(|row| in_view[row] = true);

        let (mut runs, mut start) = (Vec::<(Range<usize>, bool)>::new(), 0);
        for run in in_view.chunk_by(|a, b| a == b) {
            // A fold takes a row itself, so one is not worth it for a line or two.
            let (end, is_shown) = (start + run.len(), run[0] || run.len() <= 2);
            match runs.last_mut() {
                Some((last, true)) if is_shown => last.end = end,
                _ => runs.push((start..end, is_shown)),
            }
            start = end;
        }
        runs
    }

    /// For each changed row among `rows` that has one.
    pub fn partners(&self, rows: Range<usize>) -> HashMap<usize, Partner> {
        let (rows, mut partners): (Vec<_>, _) = (rows.collect(), HashMap::new());
        for edit in rows.chunk_by(|a, b| self.is_changed(*a) && self.is_changed(*b)) {
            let (removed, added): (Vec<usize>, Vec<usize>) =
                edit.iter().partition(|row| self.source(**row).0 == DiffSide::Base);
            let texts = |rows: &[usize]| rows.iter().map(|row| self.text(*row).0).collect::<Vec<_>>();
            for [(old, gone), (new, come)] in words::pairs(&texts(&removed), &texts(&added)) {
                partners.insert(removed[old], Partner { row: added[new], words: gone });
                partners.insert(added[new], Partner { row: removed[old], words: come });
            }
        }
        partners
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(lines: usize) -> String {
        (1..=lines).map(|line| format!("line {line}\n")).collect()
    }

    #[test]
    fn what_is_far_from_a_change_is_folded_until_it_is_wanted() {
        let (old, new) = (numbered(40), format!("first\n{}", numbered(40)));
        let sheet = Sheet::new(&[Edit { old_start: 1, removed: 0, new_start: 1, added: 1 }], &old, &new);
        assert_eq!(sheet.runs([].into_iter()), [(0..4, true), (4..41, false)]);
        assert_eq!(
            sheet.runs([6..9, 38..usize::MAX].into_iter()),
            [(0..9, true), (9..38, false), (38..41, true)]
        );
        assert_eq!(sheet.rows_of(Lines { side: DiffSide::Base, first: 39, last: 99 }), Some(39..41));
        assert_eq!(sheet.rows_of(Lines::one(DiffSide::Base, 41)), None);
    }

    #[test]
    fn a_huge_change_is_shown_in_parts_whatever_is_asked() {
        let new = numbered(50_000);
        let sheet = Sheet::new(&[Edit { old_start: 1, removed: 0, new_start: 1, added: 50_000 }], "", &new);
        assert_eq!(sheet.runs([].into_iter()), [(0..ROWS_AT_FIRST, true), (ROWS_AT_FIRST..50_000, false)]);
        let shown = sheet.runs([49_000..50_000, 0..50_000].into_iter());
        assert_eq!(shown, [(0..9_000, true), (9_000..49_000, false), (49_000..50_000, true)]);
    }

    #[test]
    fn a_deleted_file_and_an_unedited_one_have_their_rows() {
        let text = "a\r\nb";
        let deleted = Sheet::new(&[Edit { old_start: 1, removed: 2, new_start: 1, added: 0 }], text, "");
        assert_eq!((deleted.rows.len(), deleted.text(0), deleted.text(1)), (2, ("a", "\r\n"), ("b", "")));
        assert_eq!(Sheet::new(&[], text, text).rows[1], DiffRow::Context { old: 2, new: 2 });
    }
}
