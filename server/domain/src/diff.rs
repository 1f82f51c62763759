//! Lays edits out as hunks with context, for the model and for the page alike.

use crate::Edit;

/// Line numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffRow {
    Context { old: u32, new: u32 },
    Removed { old: u32 },
    Added { new: u32 },
}

impl DiffRow {
    pub fn old_line(self) -> Option<u32> {
        match self {
            Self::Context { old, .. } | Self::Removed { old } => Some(old),
            Self::Added { .. } => None,
        }
    }

    pub fn new_line(self) -> Option<u32> {
        match self {
            Self::Context { new, .. } | Self::Added { new } => Some(new),
            Self::Removed { .. } => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hunk {
    pub rows: Vec<DiffRow>,
}

/// Adds an empty edit for each of the new `lines` that no edit covers, which brings that line into view.
pub fn with_lines_in_view(edits: &[Edit], mut lines: Vec<u32>) -> Vec<Edit> {
    lines.sort_unstable();
    lines.dedup();
    let unedited = lines.into_iter().filter_map(|line| {
        let before = edits[..edits.partition_point(|edit| edit.new_start <= line)].last();
        let (old_end, new_end) =
            before.map_or((1, 1), |edit| (edit.old_start + edit.removed, edit.new_start + edit.added));
        Some(Edit { old_start: old_end + line.checked_sub(new_end)?, removed: 0, new_start: line, added: 0 })
    });
    let mut all: Vec<_> = edits.iter().copied().chain(unedited).collect();
    all.sort_by_key(|edit| edit.new_start);
    all
}

/// Surrounds each edit with `context` lines, and joins the hunks that then touch.
///
/// An edit that neither removes nor adds still brings its surroundings into view.
pub fn hunks(edits: &[Edit], new_line_count: u32, context: u32) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut next_unshown = 1;
    for (position, edit) in edits.iter().enumerate() {
        let first = edit.new_start.saturating_sub(context).max(next_unshown);
        if first > next_unshown || hunks.is_empty() {
            hunks.push(Hunk::default());
        }
        let (old_end, new_end) = (edit.old_start + edit.removed, edit.new_start + edit.added);
        let limit = edits.get(position + 1).map_or(new_line_count + 1, |next| next.new_start);
        next_unshown = new_end.saturating_add(context).min(limit).max(new_end);

        let before = (first..edit.new_start)
            .map(|new| DiffRow::Context { old: edit.old_start.saturating_sub(edit.new_start - new), new });
        let removed = (edit.old_start..old_end).map(|old| DiffRow::Removed { old });
        let added = (edit.new_start..new_end).map(|new| DiffRow::Added { new });
        let after =
            (new_end..next_unshown).map(|new| DiffRow::Context { old: old_end + (new - new_end), new });
        if let Some(hunk) = hunks.last_mut() {
            hunk.rows.extend(before.chain(removed).chain(added).chain(after));
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn distant_edits_get_a_hunk_each_and_near_ones_share() {
        let replace = |line| Edit { old_start: line, removed: 1, new_start: line, added: 1 };
        assert_eq!(hunks(&[replace(5), replace(12)], 40, 3).len(), 1);
        assert_eq!(hunks(&[replace(5), replace(13)], 40, 3).len(), 2);
        assert_eq!(
            hunks(&[replace(2)], 2, 3)[0].rows,
            [DiffRow::Context { old: 1, new: 1 }, DiffRow::Removed { old: 2 }, DiffRow::Added { new: 2 }]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_edited_line_shows_once_and_context_pairs_equal_lines(
            script in prop::collection::vec((0..9u32, 0..4u32, 0..4u32), 0..8),
            tail in 0..9u32,
            context in 0..5u32,
        ) {
            // Unchanged lines carry the same serial number on both sides; edited ones carry none.
            let (mut old, mut new, mut edits) = (Vec::new(), Vec::new(), Vec::new());
            let mut serials = 0..;
            for (kept, removed, added) in script.into_iter().chain([(tail, 0, 0)]) {
                for serial in serials.by_ref().take(kept as usize) {
                    old.push(Some(serial));
                    new.push(Some(serial));
                }
                edits.push(Edit { old_start: old.len() as u32 + 1, removed, new_start: new.len() as u32 + 1, added });
                old.extend((0..removed).map(|_| None));
                new.extend((0..added).map(|_| None));
            }
            let rows: Vec<_> = hunks(&edits, new.len() as u32, context).into_iter().flat_map(|hunk| hunk.rows).collect();

            for row in &rows {
                if let DiffRow::Context { old: left, new: right } = *row {
                    prop_assert!(old[left as usize - 1].is_some());
                    prop_assert_eq!(old[left as usize - 1], new[right as usize - 1]);
                }
            }
            let edited = old.iter().chain(&new).filter(|line| line.is_none()).count();
            prop_assert_eq!(rows.iter().filter(|row| !matches!(row, DiffRow::Context { .. })).count(), edited);
            prop_assert!(rows.iter().filter_map(|row| row.new_line()).is_sorted_by(|a, b| a < b));
        }
    }
}
