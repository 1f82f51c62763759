//! Globs as sets of paths: whether one holds all of another, and whether two share a path.
//!
//! A name is a sequence of characters with `*`, and a path is a sequence of names with `**`, so the same two
//! algorithms serve both levels.

use std::borrow::Cow;

/// One element of a sequence with wildcards.
pub(super) trait Part {
    /// It stands for any number of elements.
    fn is_star(&self) -> bool;
    /// Of two elements that are not stars: this one matches all that the other does.
    fn covers(&self, other: &Self) -> bool;
    /// Of two elements that are not stars: something may match both.
    fn meets(&self, other: &Self) -> bool;
}

/// Whether `outer` matches all that `inner` does. A yes is sure; a no may miss a roundabout spelling.
pub(super) fn covers<P: Part>(outer: &[P], inner: &[P]) -> bool {
    let (mut o, mut i) = (0, 0);
    let mut last_star = None;
    while let Some(next) = inner.get(i) {
        match outer.get(o) {
            Some(part) if part.is_star() => {
                o += 1;
                last_star = Some((o, i));
            }
            Some(part) if !next.is_star() && part.covers(next) => (o, i) = (o + 1, i + 1),
            _ => {
                let Some((after_star, taken)) = last_star else { return false };
                (o, i) = (after_star, taken + 1);
                last_star = Some((o, i));
            }
        }
    }
    outer[o..].iter().all(P::is_star)
}

/// Whether something may match both. A no is sure.
pub(super) fn meets<P: Part>(left: &[P], right: &[P]) -> bool {
    // `row[r]`: the part of `left` that has been passed can match the same as `right[..r]`.
    let mut row = vec![false; right.len() + 1];
    row[0] = true;
    for l in 0..=left.len() {
        let part = left.get(l);
        for r in 0..right.len() {
            row[r + 1] |= row[r] && (right[r].is_star() || part.is_some_and(P::is_star));
        }
        let Some(part) = part else { break };
        if part.is_star() {
            continue;
        }
        for r in (0..=right.len()).rev() {
            let absorbed = row[r] && right.get(r).is_some_and(P::is_star);
            let paired = r > 0 && row[r - 1] && !right[r - 1].is_star() && part.meets(&right[r - 1]);
            row[r] = absorbed || paired;
        }
    }
    row[right.len()]
}

/// One character of a name.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Letter {
    Exact(char),
    /// `[a-c]` or `[!a-c]`. `?` is the negation of nothing.
    Class {
        ranges: Vec<(char, char)>,
        negated: bool,
    },
    Star,
}

impl Letter {
    const ANY: Self = Self::Class { ranges: Vec::new(), negated: true };
}

impl Part for Letter {
    fn is_star(&self) -> bool {
        *self == Self::Star
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Class { ranges, negated }, Self::Exact(c)) => {
                ranges.iter().any(|(from, to)| (from..=to).contains(&c)) != *negated
            }
            _ => self == other || *self == Self::ANY,
        }
    }

    fn meets(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Class { .. }, Self::Class { .. }))
            || self.covers(other)
            || other.covers(self)
    }
}

/// One segment of a path.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Segment<'a> {
    Exact(Cow<'a, str>),
    Wild(Vec<Letter>),
    /// `**`
    Deep,
}

impl<'a> Segment<'a> {
    /// Reads `*`, `?`, `**` and backslash escapes, and `[a-c]` if `classes` says so.
    pub(super) fn parse(text: &str, classes: bool) -> Self {
        if text == "**" {
            return Self::Deep;
        }
        let mut letters = Vec::new();
        let mut rest = text.chars();
        while let Some(c) = rest.next() {
            letters.push(match (c, rest.as_str()) {
                ('*', _) => Letter::Star,
                ('?', _) => Letter::ANY,
                ('\\', _) => Letter::Exact(rest.next().unwrap_or(c)),
                ('[', after) if classes && let Some((inside, after)) = after.split_once(']') => {
                    rest = after.chars();
                    class(inside)
                }
                _ => Letter::Exact(c),
            });
        }
        let exact = letters.iter().map(|letter| if let Letter::Exact(c) = letter { Some(*c) } else { None });
        exact.collect::<Option<String>>().map_or(Self::Wild(letters), |name| Self::Exact(name.into()))
    }

    /// The segments of a path that has no wildcards.
    pub(super) fn of_path(path: &'a str) -> impl Iterator<Item = Self> {
        path.split('/').filter(|name| !name.is_empty()).map(|name| Self::Exact(name.into()))
    }

    fn letters(&self) -> Cow<'_, [Letter]> {
        match self {
            Self::Exact(name) => name.chars().map(Letter::Exact).collect(),
            Self::Wild(letters) => letters.into(),
            Self::Deep => vec![Letter::Star].into(),
        }
    }
}

fn class(inside: &str) -> Letter {
    let members = inside.strip_prefix(['!', '^']);
    let chars: Vec<char> = members.unwrap_or(inside).chars().collect();
    let mut ranges = Vec::new();
    let mut rest = chars.as_slice();
    while let [from, '-', to, after @ ..] | [from @ to, after @ ..] = rest {
        ranges.push((*from, *to));
        rest = after;
    }
    Letter::Class { ranges, negated: members.is_some() }
}

impl Part for Segment<'_> {
    fn is_star(&self) -> bool {
        matches!(self, Self::Deep)
    }

    fn covers(&self, other: &Self) -> bool {
        match self {
            Self::Exact(_) => self == other,
            _ => covers(&self.letters(), &other.letters()),
        }
    }

    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exact(_), _) => other.covers(self),
            (_, Self::Exact(_)) => self.covers(other),
            _ => meets(&self.letters(), &other.letters()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn matches(glob: &[u8], name: &[u8]) -> bool {
        match glob {
            [] => name.is_empty(),
            [b'*', rest @ ..] => (0..=name.len()).any(|skip| matches(rest, &name[skip..])),
            [first, rest @ ..] => {
                name.first().is_some_and(|c| *first == b'?' || c == first) && matches(rest, &name[1..])
            }
        }
    }

    fn letters(glob: &str) -> Vec<Letter> {
        Segment::parse(glob, false).letters().into_owned()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn both_relations_agree_with_trying_every_name(left in "[ab*?]{0,4}", right in "[ab*?]{0,4}") {
            let names = (0..=8).flat_map(|length| {
                (0..1 << length).map(move |bits| (0..length).map(|at| b"ab"[bits >> at & 1]).collect::<Vec<_>>())
            });
            let of_right = names.filter(|name| matches(right.as_bytes(), name));
            let in_left: Vec<bool> = of_right.map(|name| matches(left.as_bytes(), &name)).collect();

            prop_assert_eq!(meets(&letters(&left), &letters(&right)), in_left.contains(&true));
            let covered = covers(&letters(&left), &letters(&right));
            prop_assert!(!covered || !in_left.contains(&false));
            if !right.contains(['*', '?']) {
                prop_assert_eq!(covered, in_left[0]);
            }
        }
    }
}
