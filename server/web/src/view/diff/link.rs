//! The addresses of files, lines and ranges in the diff.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tracegate_maps::{DiffSide, Spot};
use tracegate_store::Run;

use crate::view::Linked;
use crate::view::urls::CodeUrls;

/// Written `R12` or `R12-20` at the head, and with `L` at the merge base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Lines {
    pub side: DiffSide,
    pub first: u32,
    pub last: u32,
}

impl Lines {
    pub fn of(spot: &Spot) -> Option<Self> {
        spot.lines.map(|[first, last]| Self { side: spot.side, first, last })
    }

    pub fn one(side: DiffSide, line: u32) -> Self {
        Self { side, first: line, last: line }
    }
}

impl TryFrom<String> for Lines {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = || {
            let (side, numbers) = match text.split_at_checked(1)? {
                ("L", numbers) => (DiffSide::Base, numbers),
                ("R", numbers) => (DiffSide::Head, numbers),
                _ => return None,
            };
            let (from, to) = numbers.split_once('-').unwrap_or((numbers, numbers));
            let (from, to): (u32, u32) = (from.parse().ok()?, to.parse().ok()?);
            (from.min(to) > 0).then(|| Self { side, first: from.min(to), last: from.max(to) })
        };
        read().ok_or("lines are written as R12 or R12-20, with L for the old side")
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.side == DiffSide::Base { 'L' } else { 'R' }, self.first)?;
        if self.last > self.first { write!(out, "-{}", self.last) } else { Ok(()) }
    }
}

impl From<Lines> for String {
    fn from(lines: Lines) -> Self {
        lines.to_string()
    }
}

/// The id of a file in the diff. It comes from the path alone, so it holds from one run to the next.
pub fn anchor(path: &str) -> String {
    format!("file-{}", hex::encode(&Sha256::digest(path)[..6]))
}

pub trait DiffLink {
    /// A tab, opened at a changed file.
    fn tab_url(&self, tab: &str, path: &str) -> String;

    /// The code pages of one side, once the run knows its commit.
    fn code_urls(&self, side: DiffSide) -> Option<CodeUrls>;

    /// The page of the diff that shows a changed file, without a fragment.
    fn diff_url(&self, path: &str) -> String {
        self.tab_url("diff", path)
    }

    fn file_url(&self, path: &str) -> String {
        format!("{}#{}", self.diff_url(path), anchor(path))
    }

    /// In the diff or, for a file outside it, in the file viewer.
    fn spot_url(&self, spot: &Spot) -> String {
        let path = &spot.path;
        match (self.code_urls(spot.side).filter(|_| !spot.in_diff), Lines::of(spot)) {
            (Some(code), Some(lines)) => code.line(path, lines.first),
            (Some(code), None) => code.path(path),
            (None, Some(lines)) => {
                let first = Lines::one(lines.side, lines.first);
                format!("{}&lines={lines}#{}-{first}", self.diff_url(path), anchor(path))
            }
            (None, None) => self.file_url(path),
        }
    }
}

impl DiffLink for Run {
    fn tab_url(&self, tab: &str, path: &str) -> String {
        let path: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
        format!("{}?tab={tab}&path={path}", self.url())
    }

    fn code_urls(&self, side: DiffSide) -> Option<CodeUrls> {
        let commit = if side == DiffSide::Base { self.merge_base } else { self.head_sha };
        Some(CodeUrls { repo: self.repo_id, commit: commit? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_they_are_written() {
        let read = |text: &str| Lines::try_from(text.to_owned()).map(String::from).ok();
        assert_eq!(
            ["R3", "L3-9", "R9-3", "R3-3"].map(read).map(Option::unwrap),
            ["R3", "L3-9", "R3-9", "R3"]
        );
        assert!(
            ["", "R", "3", "R0", "R1-", "é1", "R99999999999"].into_iter().all(|text| read(text).is_none())
        );
    }
}
