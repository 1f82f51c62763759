use std::ops::RangeInclusive;
use std::sync::OnceLock;

use sha2::{Digest, Sha256};
use tracegate_domain::{CommitSha, Evidence};
use tracegate_llm::mask;

use crate::anchor::Haystack;

/// A file's text with its secrets masked. Lines count from 1, as git counts them.
#[derive(Debug, Default)]
pub struct Text {
    content: String,
    line_starts: Vec<usize>,
    haystack: OnceLock<Haystack>,
}

impl Text {
    /// `content` is masked already.
    pub fn new(content: String) -> Self {
        let line_starts = std::iter::once(0)
            .chain(memchr::memchr_iter(b'\n', content.as_bytes()).map(|newline| newline + 1))
            .filter(|start| *start < content.len())
            .collect();
        Self { content, line_starts, haystack: OnceLock::new() }
    }

    /// Made once, since a long file may be quoted by many drafts.
    pub fn haystack(&self) -> &Haystack {
        self.haystack.get_or_init(|| Haystack::new(self))
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// Without its ending. Empty outside the file.
    pub fn line(&self, number: u32) -> &str {
        let start = (number as usize).checked_sub(1).and_then(|index| self.line_starts.get(index));
        let end = self.line_starts.get(number as usize).copied().unwrap_or(self.content.len());
        let line = start.map_or("", |start| &self.content[*start..end]);
        line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line)
    }

    /// `lines` and up to `margin` more on each side, without blank ones at the ends.
    pub fn around(&self, lines: RangeInclusive<u32>, margin: u32) -> RangeInclusive<u32> {
        let (start, end) = lines.into_inner();
        let is_filled = |number: &u32| !self.line(*number).trim().is_empty();
        let first = (start.saturating_sub(margin)..start).find(is_filled).unwrap_or(start);
        first..=(end..=end.saturating_add(margin)).rfind(is_filled).unwrap_or(end)
    }

    pub fn evidence(&self, path: &str, commit: CommitSha, lines: RangeInclusive<u32>) -> Evidence {
        Evidence {
            path: path.to_owned(),
            commit,
            start_line: *lines.start(),
            end_line: *lines.end(),
            quote: lines.map(|number| self.line(number)).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// At most `max_bytes` of `text`, and an ellipsis if there was more.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}

/// Masks before it clips, since half a key is no longer recognised.
pub fn masked(text: &str, max_bytes: usize) -> String {
    clip(&mask(text), max_bytes)
}

/// 16 hex digits.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let hasher = parts
        .into_iter()
        .fold(Sha256::new(), |hasher, part| hasher.chain_update(part.as_ref()).chain_update([0xff]));
    hex::encode(&hasher.finalize()[..8])
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether `text[start..end]` is no part of a longer word.
pub fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    !text[..start].ends_with(is_word) && !text[end..].starts_with(is_word)
}
