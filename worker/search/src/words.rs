//! Splits text and names into words: `parseHTTPAnswer_v2` is `parse`, `HTTP`, `Answer`, `v` and `2`.

use std::ops::Range;

/// The low bits of an entry count a word, and the rest are its hash.
const COUNT_MASK: u64 = 0xffff;
/// From here on scripts put no spaces between words, so each character counts as one.
const FIRST_IDEOGRAPH: char = '\u{2e80}';

/// The same for every case of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word(u64);

impl Word {
    /// FNV-1a. A clash can only add a file to a ranking.
    pub fn of(word: &str) -> Self {
        let mix = |hash: u64, unit: u64| (hash ^ unit).wrapping_mul(0x100_0000_01b3);
        let start = 0xcbf2_9ce4_8422_2325;
        let hash = if word.is_ascii() {
            word.bytes().map(|byte| byte.to_ascii_lowercase().into()).fold(start, mix)
        } else {
            word.chars().flat_map(char::to_lowercase).map(u64::from).fold(start, mix)
        };
        Self(hash << COUNT_MASK.count_ones())
    }
}

#[derive(Debug)]
pub struct WordCounts {
    /// Sorted.
    entries: Box<[u64]>,
    pub length: usize,
}

impl WordCounts {
    pub fn of(texts: [&str; 2]) -> Self {
        let mut all: Vec<_> =
            texts.iter().flat_map(|text| words(text).map(|at| Word::of(&text[at]))).collect();
        all.sort_unstable();
        let entries = all.chunk_by(Word::eq).map(|same| same[0].0 | COUNT_MASK.min(same.len() as u64));
        Self { entries: entries.collect(), length: all.len() }
    }

    pub fn count(&self, word: Word) -> u16 {
        let found = self.entries.binary_search_by_key(&word.0, |entry| entry & !COUNT_MASK);
        found.map_or(0, |at| self.entries[at] as u16)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Upper,
    Lower,
    Digit,
    Ideograph,
    Other,
}

impl Class {
    fn of(character: char) -> Self {
        match character {
            'a'..='z' => Self::Lower,
            'A'..='Z' => Self::Upper,
            '0'..='9' => Self::Digit,
            _ if character.is_ascii() || !character.is_alphanumeric() => Self::Other,
            FIRST_IDEOGRAPH.. => Self::Ideograph,
            _ if character.is_uppercase() => Self::Upper,
            _ => Self::Lower,
        }
    }
}

pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices().map(|(at, character)| (at, Class::of(character))).peekable();
    std::iter::from_fn(move || {
        let (start, mut last) = characters.find(|(_, class)| *class != Class::Other)?;
        while let Some(&(at, class)) = characters.peek() {
            let goes_on = match (last, class) {
                // The last capital of a run starts the next word.
                (Class::Upper, Class::Upper) => {
                    text[at..].chars().nth(1).map(Class::of) != Some(Class::Lower)
                }
                (Class::Upper | Class::Lower, Class::Lower) | (Class::Digit, Class::Digit) => true,
                _ => false,
            };
            if !goes_on {
                return Some(start..at);
            }
            last = class;
            characters.next();
        }
        Some(start..text.len())
    })
}
