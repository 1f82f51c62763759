//! A finding with its code, for a conversation that starts from nothing else.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use tracegate_domain::{Evidence, Finding};

use crate::diff;
use crate::prompt::{fitting, guidance, numbered, prose, section, shown};
use crate::ties;
use crate::view::{Side, View};

/// Lines shown around a quote whose definition does not fit: the widest margin that does.
const MARGINS: [u32; 3] = [25, 8, 2];

/// About `room` tokens at most.
pub fn sections(view: &View, finding: &Finding, room: usize) -> String {
    let Finding { title, explanation, evidence, .. } = finding;
    let each = room * 2 / 5 / evidence.len().max(1);
    let code = evidence.iter().flat_map(|cited| cited_rows(view, cited, each));
    let paths: Vec<&str> = evidence.iter().map(|cited| cited.path.as_str()).collect();
    let mut seen = BTreeSet::new();
    let diffs =
        evidence.iter().flat_map(|cited| diff_rows(view, cited)).filter(|hunk| seen.insert(hunk.clone()));
    let diffs = section("What the change did there", diffs.flatten(), room / 4);
    [
        guidance("Guidance for these files", view.settings().guidance_for(&paths), room / 8),
        section("The finding", prose(&format!("{title}\n{explanation}")), room / 5),
        section("The code that it cites", code, room * 2 / 5),
        if diffs.is_empty() { "The change edits none of these files.\n\n".to_owned() } else { diffs },
    ]
    .concat()
}

/// The whole definition around a quote, where that fits.
fn cited_rows(view: &View, cited: &Evidence, room: usize) -> Vec<String> {
    let (side, lines) = (view.side_of(cited), cited.start_line..=cited.end_line);
    let Ok(text) = view.find(side, &cited.path).and_then(|file| view.text(file)) else { return Vec::new() };
    let when = if side == Side::Head { "after" } else { "before" };
    let header = format!(
        "FILE {} ({when} the change; the finding quotes lines {}-{})",
        shown(&cited.path),
        cited.start_line,
        cited.end_line
    );
    let rows = |lines: RangeInclusive<u32>| std::iter::once(header.clone()).chain(numbered(&text, lines));
    let around = view.facts(side, &cited.path).and_then(|facts| facts.enclosing(cited.start_line));
    let whole =
        around.filter(|it| ties::is_function(it)).map(|it| it.start_line..=it.end_line.max(cited.end_line));
    let mut choices = whole.into_iter().chain(MARGINS.map(|margin| text.around(lines.clone(), margin)));
    rows(choices.find(|lines| fitting(rows(lines.clone()), room).1).unwrap_or(lines)).collect()
}

/// The hunk that is nearest to a quote.
fn diff_rows(view: &View, cited: &Evidence) -> Option<Vec<String>> {
    let mut piece = diff::render(view, view.position(&cited.path)?, 0).ok()?;
    let distance = |hunk: &&[diff::Row]| {
        hunk.iter().filter_map(|row| row.line).map(|it| it.abs_diff(cited.start_line)).min()
    };
    let nearest = piece.rows.chunk_by(|_, next| !next.opens_hunk).min_by_key(distance).unwrap_or_default();
    // A long hunk, such as a new file, starts shortly before the quote.
    let at = nearest.iter().position(|row| row.line == Some(cited.start_line)).unwrap_or(0);
    let rows = nearest.iter().skip(at.saturating_sub(MARGINS[0] as usize)).take(3 * MARGINS[0] as usize);
    let rows: Vec<_> = rows.cloned().collect();
    (piece.whole, piece.rows) = (rows.len() == piece.rows.len(), rows);
    Some(piece.lines().collect())
}
