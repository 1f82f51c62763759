//! When two findings are the same one: within a run, and from one run to another.

use std::collections::{BTreeSet, HashSet};

use tracegate_checks::{BROKEN_CALLER, UNTESTED_CHANGE};
use tracegate_domain::{Evidence, Finding, FindingSource};

use crate::text::{digest, is_word};
use crate::ties::overlap;

/// Shares of the words that two titles have in common.
const RELATED: f32 = 0.25;
const ALIKE: f32 = 0.45;
const NEARLY_EQUAL: f32 = 0.66;
const STEM_LETTERS: usize = 5;
const FILLERS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "for", "from", "if", "in", "is", "it", "its",
    "may", "now", "of", "on", "or", "that", "the", "this", "to", "when", "will", "with",
];

/// Has no path, line or wording in it, as those change while the defect stays. `taken` gains the result.
pub fn fingerprint(finding: &Finding, taken: &mut HashSet<String>) -> String {
    let mut print = digest([&finding.rule, finding.symbol.as_deref().unwrap_or_default(), &code(finding)]);
    while !taken.insert(print.clone()) {
        print = digest([&print, &finding.path]);
    }
    print
}

/// What two findings are compared by, worked out once.
pub struct Traits<'a> {
    finding: &'a Finding,
    code: String,
    words: BTreeSet<String>,
}

impl<'a> Traits<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let title = finding.title.to_lowercase();
        let words = title.split(|letter| !is_word(letter));
        let words = words.filter(|word| !word.is_empty() && !FILLERS.contains(word));
        Self { finding, code: code(finding), words: words.map(stem).collect() }
    }

    /// One line can hold two faults, so the titles must agree too. Less so where each cites the other's lines,
    /// as the two ends of one broken call do.
    pub fn repeats(&self, other: &Self) -> bool {
        let cites = |a: &Self, b: &Self| {
            let place = b.finding.evidence.first();
            a.finding.evidence.iter().skip(1).any(|cited| place.is_some_and(|place| meet(cited, place)))
        };
        self.meets(other) && self.wording(other) >= NEARLY_EQUAL
            || cites(self, other) && cites(other, self) && self.wording(other) >= RELATED
    }

    /// How surely this is `known` raised again, if it is at all. `is_located` says that the code of `known` was
    /// found at this head, so that its path and lines are current.
    pub fn continues(&self, known: &Self, is_located: bool) -> Option<f32> {
        let (new, old) = (self.finding, known.finding);
        let (same_file, same_code) = (new.path == old.path, self.code == known.code);
        if (new.source, old.source) == (FindingSource::Static, FindingSource::Static) {
            let is_same = new.rule == old.rule
                && match new.rule.as_str() {
                    UNTESTED_CHANGE => true,
                    BROKEN_CALLER => new.symbol == old.symbol && (same_file || same_code),
                    _ => same_file && new.evidence.iter().any(|cited| is_quoted(old, cited)),
                };
            return is_same.then(|| self.wording(known) + f32::from(u8::from(same_code)));
        }
        if new.source != old.source || !same_file && (is_located || !same_code) {
            return None;
        }
        let (wording, meets) = (self.wording(known), is_located && self.meets(known));
        let same_symbol = new.symbol == old.symbol;
        // Other words and a far graver verdict mean another fault, which a dismissal must not hide.
        let is_far_graver = new.severity as u8 > old.severity as u8 + 1;
        let same_print = same_code && same_symbol && new.rule == old.rule;
        let needed = match () {
            () if same_print && same_file && !is_far_graver => 0.0,
            () if meets || same_code && (same_symbol || !is_located) => RELATED,
            () if same_symbol && !is_located => ALIKE,
            // The same fault, quoted at another line of its function.
            () if same_symbol && new.symbol.is_some() => NEARLY_EQUAL,
            () => return None,
        };
        (wording >= needed)
            .then(|| wording + f32::from(u8::from(meets)) + f32::from(u8::from(same_print)) / 8.0)
    }

    /// Whether it is static, and cites a place that `dismissed` did not: one that nobody has looked at.
    pub fn outgrows(&self, dismissed: &Self) -> bool {
        let (new, old) = (self.finding, dismissed.finding);
        new.source == FindingSource::Static
            && new.rule != UNTESTED_CHANGE
            && (new.evidence.len() > old.evidence.len()
                || !new.evidence.iter().all(|cited| is_quoted(old, cited)))
    }

    pub fn is_worded_alike(&self, other: &Self) -> bool {
        self.wording(other) >= ALIKE
    }

    fn meets(&self, other: &Self) -> bool {
        let lines = |finding: &Finding| finding.start_line..=finding.end_line;
        self.finding.path == other.finding.path && overlap(&lines(self.finding), &lines(other.finding))
    }

    fn wording(&self, other: &Self) -> f32 {
        let shared = self.words.intersection(&other.words).count();
        shared as f32 / (self.words.len() + other.words.len() - shared).max(1) as f32
    }
}

fn is_quoted(finding: &Finding, cited: &Evidence) -> bool {
    finding.evidence.iter().any(|own| own.quote.split_whitespace().eq(cited.quote.split_whitespace()))
}

pub fn meet(a: &Evidence, b: &Evidence) -> bool {
    (&a.path, a.commit) == (&b.path, b.commit)
        && overlap(&(a.start_line..=a.end_line), &(b.start_line..=b.end_line))
}

fn code(finding: &Finding) -> String {
    finding.evidence.iter().take(1).flat_map(|evidence| evidence.quote.split_whitespace()).collect()
}

/// Makes `skips` and `skipped` one word. A name from the code is left as it is.
fn stem(word: &str) -> String {
    if !word.chars().all(char::is_alphabetic) {
        return word.to_owned();
    }
    let bare =
        ["ing", "ed", "s"].iter().find_map(|ending| word.strip_suffix(ending).filter(|it| it.len() > 2));
    let mut letters: Vec<char> = bare.unwrap_or(word).trim_end_matches('e').chars().collect();
    letters.dedup();
    letters.into_iter().take(STEM_LETTERS).collect()
}
