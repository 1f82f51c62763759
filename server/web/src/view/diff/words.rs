//! Finds which added line continues which removed one, and the words in which the two differ.

use std::cmp::Ordering;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A longer line is not compared.
const MAX_WORDS: usize = 400;
/// How many added lines are tried for each removed one.
const LOOK_AHEAD: usize = 16;
/// The share of their letters that two lines must have in common.
const LEAST_LIKENESS: f32 = 0.45;

/// Two lines, each as its position and the ranges of its characters that the other lacks.
pub type Pair = [(usize, Vec<Range<usize>>); 2];

struct Line<'a> {
    words: Vec<&'a str>,
    /// Without white space.
    sorted: Vec<&'a str>,
}

/// In the order of both sides.
pub fn pairs(removed: &[&str], added: &[&str]) -> Vec<Pair> {
    if removed.is_empty() || added.is_empty() {
        return Vec::new();
    }
    let [removed, added] =
        [removed, added].map(|side| side.iter().map(|text| Line::of(text)).collect::<Vec<_>>());
    let (mut pairs, mut free) = (Vec::new(), 0);
    for (at, (old, next)) in removed.iter().zip(removed.iter().skip(1).map(Some).chain([None])).enumerate() {
        let nearby = (free..added.len().min(free + LOOK_AHEAD)).rev();
        let best = nearby.map(|new| (new, old.likeness(&added[new]))).max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((new, likeness)) = best
            && likeness >= LEAST_LIKENESS
            && next.is_none_or(|next| next.likeness(&added[new]) <= likeness)
        {
            let [gone, come] = differences(&old.words, &added[new].words);
            pairs.push([(at, gone), (new, come)]);
            free = new + 1;
        }
    }
    pairs
}

impl<'a> Line<'a> {
    fn of(text: &'a str) -> Self {
        let (mut words, mut rest) = (Vec::new(), text);
        let class = |letter: char| (letter.is_alphanumeric() || letter == '_', letter.is_whitespace());
        while let Some(first) = rest.chars().next().filter(|_| words.len() <= MAX_WORDS) {
            let length = match class(first) {
                (false, false) => first.len_utf8(),
                run => rest.find(|letter| class(letter) != run).unwrap_or(rest.len()),
            };
            words.push(&rest[..length]);
            rest = &rest[length..];
        }
        let mut sorted: Vec<_> = words.iter().copied().filter(|word| !word.trim().is_empty()).collect();
        sorted.sort_unstable();
        Self { words, sorted }
    }

    fn likeness(&self, other: &Self) -> f32 {
        if self.words.len().max(other.words.len()) > MAX_WORDS {
            return 0.0;
        }
        let (mut left, mut right, mut shared) = (&self.sorted[..], &other.sorted[..], 0);
        while let ([one, later @ ..], [another, others @ ..]) = (left, right) {
            match one.cmp(another) {
                Ordering::Less => left = later,
                Ordering::Greater => right = others,
                Ordering::Equal => (left, right, shared) = (later, others, shared + 2 * one.len()),
            }
        }
        // Two blank lines are barely alike, so that one does not draw a later pair out of step.
        match self.sorted.iter().chain(&other.sorted).map(|word| word.len()).sum::<usize>() {
            0 => LEAST_LIKENESS,
            all => shared as f32 / all as f32,
        }
    }
}

fn differences(old: &[&str], new: &[&str]) -> [Vec<Range<usize>>; 2] {
    let (mut ranges, mut offsets) = ([Vec::<Range<usize>>::new(), Vec::new()], [0, 0]);
    let operations = capture_diff_slices(Algorithm::Myers, old, new);
    for (at, (tag, in_old, in_new)) in operations.iter().map(|operation| operation.as_tag_tuple()).enumerate()
    {
        // A lone space between two changed words reads better as part of one change.
        let is_bridge = at > 0 && at + 1 < operations.len() && old[in_old.clone()] == [" "];
        for (side, words) in [&old[in_old], &new[in_new]].into_iter().enumerate() {
            let start = offsets[side];
            offsets[side] += words.iter().map(|word| word.chars().count()).sum::<usize>();
            match ranges[side].last_mut() {
                _ if words.is_empty() || tag == DiffTag::Equal && !is_bridge => {}
                Some(last) if last.end == start => last.end = offsets[side],
                _ => ranges[side].push(start..offsets[side]),
            }
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bracketed(removed: &[&str], added: &[&str]) -> Vec<String> {
        let show = |text: &str, ranges: &[Range<usize>]| {
            let mut letters: Vec<char> = text.chars().collect();
            for range in ranges.iter().rev() {
                letters.insert(range.end, ']');
                letters.insert(range.start, '[');
            }
            String::from_iter(letters)
        };
        let both = |[(old, gone), (new, come)]: Pair| [show(removed[old], &gone), show(added[new], &come)];
        pairs(removed, added).into_iter().flat_map(both).collect()
    }

    #[test]
    fn only_the_words_that_differ_are_marked() {
        assert_eq!(
            bracketed(&["é = sum(old price, items)"], &["é = sum(new cost, items[1:])"]),
            ["é = sum([old price], items)", "é = sum([new cost], items[[1:]])"]
        );
    }

    #[test]
    fn a_line_is_paired_with_its_like_and_a_rewritten_one_with_none() {
        assert_eq!(
            bracketed(
                &["log(total)", "return round(total, 2)"],
                &["check(limits)", "return round(total, 3)"]
            ),
            ["return round(total, [2])", "return round(total, [3])"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_left_unmarked_is_the_same_on_both_sides(
            sides in prop::array::uniform2(prop::collection::vec("[abé (,]{0,12}", 0..5)),
        ) {
            let [removed, added] = sides.each_ref().map(|side| side.iter().map(String::as_str).collect::<Vec<_>>());
            let rest = |text: &str, ranges: &[Range<usize>]| -> String {
                text.chars().enumerate().filter(|(at, _)| !ranges.iter().any(|range| range.contains(at))).map(|(_, letter)| letter).collect()
            };
            let pairs = pairs(&removed, &added);
            prop_assert!(pairs.is_sorted_by(|a, b| a[0].0 < b[0].0 && a[1].0 < b[1].0));
            for [(old, gone), (new, come)] in pairs {
                prop_assert_eq!(rest(removed[old], &gone), rest(added[new], &come));
            }
        }
    }
}
