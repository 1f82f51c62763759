//! Lays out the diff of one file: highlighted lines and folds, with findings under the lines that they quote.

mod link;
mod markup;
mod sheet;
mod words;

use std::collections::HashMap;
use std::ops::Range;

use tracegate_domain::{DiffRow, keywords};
use tracegate_maps::{Citation, DiffSide};

pub use link::{DiffLink, Lines, anchor};
pub use sheet::{CONTEXT_LINES, ROWS_AT_FIRST, ROWS_ON_REQUEST, Sheet};

/// How many lines one press unfolds.
const STEP: usize = 20;
/// Of a longer quotation, only the end is brought into view.
const MAX_QUOTED_ROWS: usize = 40;

keywords! {
    pub enum LineKind { Context, Added, Removed }
}

impl From<DiffRow> for LineKind {
    fn from(row: DiffRow) -> Self {
        match row {
            DiffRow::Context { .. } => Self::Context,
            DiffRow::Added { .. } => Self::Added,
            DiffRow::Removed { .. } => Self::Removed,
        }
    }
}

pub struct Line {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub kind: LineKind,
    pub html: String,
    /// Set where the line's ending is part of the change.
    pub ending: Option<&'static str>,
    pub is_flagged: bool,
    pub is_cited: bool,
    pub is_selected: bool,
    /// Those that end on this line.
    pub citations: Vec<Citation>,
    /// How many lines further on its partner stands.
    partner_ahead: Option<usize>,
}

pub struct Fold {
    pub rows: Range<usize>,
    /// How many of its lines are added or removed.
    pub changed: usize,
    /// Each way to unfold it: a label, the rows, and the line to look at afterwards.
    pub ways: Vec<(String, Range<usize>, Lines)>,
    /// The line that follows it.
    pub before: Option<Lines>,
}

pub enum Block {
    Lines(Vec<Line>),
    Fold(Fold),
}

/// What a reader wants in view besides the changes.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub citations: &'a [Citation],
    pub selected: Option<Lines>,
    /// Rows, in the order in which they were unfolded.
    pub unfolded: &'a [Range<usize>],
}

/// `html` has the highlighted lines of the base and of the head.
pub fn lay_out(sheet: &Sheet<'_>, html: &[Vec<String>; 2], wanted: Wanted<'_>) -> Vec<Block> {
    let rows_of = |citation: &Citation| sheet.rows_of(Lines::of(&citation.spot)?);
    let cited: Vec<_> =
        wanted.citations.iter().filter_map(|citation| Some((rows_of(citation)?, citation))).collect();
    let selected = wanted.selected.and_then(|lines| sheet.rows_of(lines));
    let ends =
        cited.iter().map(|(rows, _)| rows.start.max(rows.end.saturating_sub(MAX_QUOTED_ROWS))..rows.end);
    let start = selected.iter().map(|rows| rows.start..rows.end.min(rows.start + ROWS_AT_FIRST));
    let pinned = start.chain(ends).map(|rows| sheet.around(rows, CONTEXT_LINES));

    let mut lines = HashMap::new();
    let runs = sheet.runs(pinned.chain(wanted.unfolded.iter().rev().cloned()));
    for (rows, _) in runs.iter().filter(|(_, is_shown)| *is_shown) {
        let partners = sheet.partners(rows.clone());
        lines.extend(rows.clone().map(|row| (row, line(sheet, html, row, partners.get(&row)))));
    }
    for row in selected.unwrap_or_default() {
        lines.entry(row).and_modify(|line| line.is_selected = true);
    }
    for (rows, citation) in cited {
        for row in rows.clone() {
            lines.entry(row).and_modify(|line| {
                let is_quoted =
                    if citation.spot.side == DiffSide::Base { line.old } else { line.new }.is_some();
                *(if citation.is_own_place { &mut line.is_flagged } else { &mut line.is_cited }) |= is_quoted;
                line.citations.extend((row + 1 == rows.end).then(|| citation.clone()));
            });
        }
    }
    let block = |(rows, is_shown): (Range<usize>, bool)| match is_shown {
        true => Block::Lines(rows.filter_map(|row| lines.remove(&row)).collect()),
        false => Block::Fold(fold(sheet, rows)),
    };
    runs.into_iter().map(block).collect()
}

fn line(sheet: &Sheet<'_>, html: &[Vec<String>; 2], row: usize, partner: Option<&sheet::Partner>) -> Line {
    let ((side, number), (_, ending)) = (sheet.source(row), sheet.text(row));
    let html = html[side as usize].get(number as usize - 1).map_or("", String::as_str);
    let other_ending = partner.map(|partner| sheet.text(partner.row).1).filter(|other| *other != ending);
    Line {
        old: sheet.rows[row].old_line(),
        new: sheet.rows[row].new_line(),
        kind: sheet.rows[row].into(),
        html: markup::marked(html, partner.map_or(&[], |partner| &partner.words)),
        ending: match (ending, other_ending) {
            ("", _) if sheet.is_changed(row) => Some("no newline at the end"),
            ("\n", Some("\r\n")) => Some("LF"),
            ("\r\n", Some("\n")) => Some("CRLF"),
            _ => None,
        },
        is_flagged: false,
        is_cited: false,
        is_selected: false,
        citations: Vec::new(),
        partner_ahead: partner
            .filter(|_| side == DiffSide::Base)
            .and_then(|partner| partner.row.checked_sub(row)),
    }
}

fn fold(sheet: &Sheet<'_>, rows: Range<usize>) -> Fold {
    let changed = rows.clone().filter(|row| sheet.is_changed(*row)).count();
    let step = if changed > 0 { ROWS_AT_FIRST } else { STEP };
    let at = |row| {
        let (side, line) = sheet.source(row);
        Lines::one(side, line)
    };
    let (is_long, is_last) = (rows.len() > step, rows.end == sheet.rows.len());
    let ways = [
        (is_long && rows.start > 0).then(|| (format!("↓ {step} more"), rows.start..rows.start + step)),
        (is_long && !is_last).then(|| (format!("↑ {step} more"), rows.end - step..rows.end)),
        (rows.len() <= ROWS_ON_REQUEST / 2).then(|| ("Show all".to_owned(), rows.clone())),
    ];
    let ways = ways.into_iter().flatten().map(|(label, rows)| (label, rows.clone(), at(rows.start)));
    Fold { changed, ways: ways.collect(), before: (!is_last).then(|| at(rows.end)), rows }
}

/// The lines in two columns. Partners stand side by side, and so does whatever lies between them.
pub fn side_by_side(lines: &[Line]) -> Vec<[Option<&Line>; 2]> {
    let mut rows = Vec::new();
    let positions: Vec<usize> = (0..lines.len()).collect();
    let is_changed = |at: &usize| lines[*at].kind != LineKind::Context;
    for run in positions.chunk_by(|a, b| is_changed(a) && is_changed(b)) {
        let mut left = run.iter().copied().filter(|at| lines[*at].old.is_some()).peekable();
        let mut right = run.iter().copied().filter(|at| lines[*at].new.is_some()).peekable();
        let partner = |at: usize| lines[at].partner_ahead.map(|ahead| at + ahead);
        let mut awaited = run.iter().copied().filter_map(partner).peekable();
        while left.peek().or(right.peek()).is_some() {
            let is_met = left.peek().and_then(|at| partner(*at)).is_some_and(|at| right.peek() == Some(&at));
            let old = left.next_if(|at| is_met || partner(*at).is_none());
            let new = right.next_if(|at| is_met || awaited.peek() != Some(at));
            awaited.next_if(|_| is_met);
            rows.push([old, new].map(|at| at.map(|at| &lines[at])));
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use tracegate_domain::Edit;
    use tracegate_index::highlight;
    use tracegate_maps::Spot;

    use super::*;

    fn blocks(edit: Edit, old: &str, new: &str, wanted: Wanted<'_>) -> Vec<Block> {
        lay_out(&Sheet::new(&[edit], old, new), &[old, new].map(|text| highlight("notes.txt", text)), wanted)
    }

    #[test]
    fn a_finding_far_from_any_edit_is_shown_at_its_line() {
        let old: String = (1..=40).map(|line| format!("old <{line}>\n")).collect();
        let spot =
            Spot { path: "notes.txt".into(), side: DiffSide::Head, lines: Some([30, 31]), in_diff: true };
        let wanted =
            Wanted { citations: &[Citation { finding: 0, is_own_place: true, spot }], ..Wanted::default() };
        let edit = Edit { old_start: 1, removed: 0, new_start: 1, added: 1 };

        let blocks = blocks(edit, &old, &format!("new\n{old}"), wanted);

        let [Block::Lines(_), Block::Fold(fold), Block::Lines(lines), Block::Fold(_)] = &blocks[..] else {
            panic!("two runs of lines, each followed by a fold")
        };
        let flagged = lines
            .iter()
            .filter(|line| line.is_flagged)
            .map(|line| (line.old, line.new, line.citations.len()));
        assert_eq!(flagged.collect::<Vec<_>>(), [(Some(29), Some(30), 0), (Some(30), Some(31), 1)]);
        assert_eq!(lines[3].html, "old &lt;29&gt;");
        assert_eq!(
            fold.ways.iter().map(|(_, rows, _)| rows.clone()).collect::<Vec<_>>(),
            [4..24, 6..26, 4..26]
        );
    }

    #[test]
    fn a_split_diff_keeps_a_line_beside_the_one_that_continues_it() {
        let (old, new) = ("top\nreturn total(1)\r\ngone\n", "top\nfresh\nnovel\nreturn total(2)\n");
        let blocks =
            blocks(Edit { old_start: 2, removed: 2, new_start: 2, added: 3 }, old, new, Wanted::default());

        let [Block::Lines(lines)] = &blocks[..] else { panic!("nothing is folded") };
        let numbers = |[old, new]: [Option<&Line>; 2]| (old.and_then(|it| it.old), new.and_then(|it| it.new));
        assert_eq!(
            side_by_side(lines).into_iter().map(numbers).collect::<Vec<_>>(),
            [(Some(1), Some(1)), (None, Some(2)), (None, Some(3)), (Some(2), Some(4)), (Some(3), None)]
        );
        assert_eq!((lines[1].html.as_str(), lines[1].ending), ("return total(<mark>1</mark>)", Some("CRLF")));
    }
}
