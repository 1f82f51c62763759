//! Tells the assertions that were merely edited from those that went, so that an edit hides no removal.

use super::marks::{Assertion, MAX_COMPARED};
use crate::text::{likeness, words};

/// The share of their words that an assertion and its edited self have in common.
const ALIKE: f32 = 0.7;

/// If each of `gained` is one of `lost` in other words, leaves only those that nothing stands for.
pub fn set_aside<'u>(gained: &mut Vec<&'u Assertion>, lost: &mut Vec<&'u Assertion>) {
    if lost.len() > MAX_COMPARED {
        return;
    }
    let words_of = |assertion: &'u Assertion| words(&assertion.text).collect::<Vec<_>>();
    let mut left = lost.clone();
    for new in gained.iter() {
        let own = words_of(new);
        let scored = left.iter().enumerate().filter(|(_, old)| old.strength <= new.strength);
        let scored = scored.map(|(at, old)| (likeness(&words_of(old), &own), at));
        match scored.filter(|(score, _)| *score >= ALIKE).max_by(|left, right| left.0.total_cmp(&right.0)) {
            Some((_, at)) => _ = left.remove(at),
            None => return,
        }
    }
    // One of them may have taken in another.
    let is_taken_in = |old: &&'u Assertion| {
        gained.iter().map(|new| words_of(new)).any(|own| words(&old.text).all(|word| own.contains(&word)))
    };
    // One in a branch or a callback has mostly gone with that, and its work is done elsewhere.
    left.retain(|old| !is_taken_in(old) && gained.iter().all(|new| new.indent == old.indent));
    (*gained, *lost) = (Vec::new(), left);
}
