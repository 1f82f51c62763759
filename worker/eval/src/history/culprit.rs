//! Whether the commit that last wrote a line also wrote what was wrong with it. In doubt, it did not.

use std::collections::HashSet;
use std::ops::Range;

/// Lines that share this much of their pairs of letters are versions of one line.
const ALIKE: f64 = 0.6;
/// Where an edit starts is ambiguous by a bracket or so.
const SLACK: usize = 2;

fn letters(line: &str) -> Vec<char> {
    line.chars().filter(|letter| !letter.is_whitespace()).collect()
}

fn version_among(line: &[char], others: &[String]) -> Option<Vec<char>> {
    let pairs = |line: &[char]| line.windows(2).map(|pair| (pair[0], pair[1])).collect::<HashSet<_>>();
    let own = pairs(line);
    let likeness = |other: Vec<char>| {
        let theirs = pairs(&other);
        (2.0 * own.intersection(&theirs).count() as f64 / (own.len() + theirs.len()).max(1) as f64, other)
    };
    let best =
        others.iter().map(|other| likeness(letters(other))).max_by(|one, other| one.0.total_cmp(&other.0));
    best.filter(|(likeness, _)| *likeness >= ALIKE).map(|(_, other)| other)
}

/// The part of `line` that `other` does not have, or the place at which it has more.
fn difference(line: &[char], other: &[char]) -> Range<usize> {
    let start = line.iter().zip(other).take_while(|(one, other)| one == other).count();
    let tails = line[start..].iter().rev().zip(other[start..].iter().rev());
    start..line.len() - tails.take_while(|(one, other)| one == other).count()
}

/// `replaced` is what the line's writer removed, and `mended` what the fix added.
pub fn wrote_the_fault(line: &str, replaced: &[String], mended: &[String]) -> bool {
    let line = letters(line);
    let Some(before) = version_among(&line, replaced) else { return true };
    let Some(after) = version_among(&line, mended).filter(|after| *after != line && before != line) else {
        return false;
    };
    let (written, fixed) = (difference(&line, &before), difference(&line, &after));
    written.start <= fixed.start + SLACK && fixed.end <= written.end + SLACK
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_that_only_moved_or_restyled_a_faulty_line_is_not_its_culprit() {
        for (before, line, after, expected) in [
            ("import os", "total = sum(items[1:])", "total = sum(items)", true),
            ("total = sum(items)", "total = sum(items[1:])", "total = sum(items)", true),
            ("if ready and count > 0:", "if count > 0:", "if ready and count > 0:", true),
            ("while index < length:", "while index <= length:", "while index < length:", true),
            ("total = sum(items[1:])", "total  =  sum(items[1:])", "total = sum(items)", false),
            (
                "if (kind == path[2]) return",
                "if (kind === path[2]) return",
                "if (kind === path[3]) return",
                false,
            ),
            (
                "amount = sum(things[1:]) * rate",
                "amount = sum(items[1:]) * rate",
                "amount = sum(items) * rate",
                false,
            ),
            ("if (kind == path[2]) return", "if (kind === path[2]) return", "throw new Error()", false),
        ] {
            assert_eq!(
                wrote_the_fault(line, &[before.into()], &[after.into()]),
                expected,
                "{before} / {line} / {after}"
            );
        }
    }
}
