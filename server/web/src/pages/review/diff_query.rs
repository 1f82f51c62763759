//! What the address of the diff says: which files, laid out how, and what is in view.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tracegate_domain::keywords;

use crate::view::diff::Lines;

keywords! {
    #[derive(Default)]
    pub enum Layout {
        #[default]
        Unified,
        Split,
    }
}

keywords! {
    #[derive(Default)]
    pub enum Order {
        #[default]
        Path,
        Tour,
    }
}

keywords! {
    #[derive(Default)]
    pub enum Only {
        #[default]
        All,
        Findings,
        Unreviewed,
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DiffQuery {
    #[serde(skip_serializing_if = "is_default")]
    pub view: Layout,
    #[serde(skip_serializing_if = "is_default")]
    pub order: Order,
    #[serde(skip_serializing_if = "is_default")]
    pub only: Only,
    /// Part of a path.
    #[serde(skip_serializing_if = "is_default")]
    pub q: String,
    /// The file that the page opens at. `lines` and `show` are about it.
    #[serde(skip_serializing_if = "is_default")]
    pub path: String,
    pub lines: Option<Lines>,
    #[serde(skip_serializing_if = "is_default")]
    pub show: Unfolded,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Rows of a file that the reader has unfolded, written `4-24,60-80`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Unfolded(pub Vec<Range<usize>>);

impl TryFrom<String> for Unfolded {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let range = |text: &str| {
            text.split_once('-').and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?))
        };
        text.split(',')
            .map(range)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or("`show` takes ranges, such as 4-24,60-80")
    }
}

impl From<Unfolded> for String {
    fn from(Unfolded(ranges): Unfolded) -> Self {
        ranges.iter().map(|rows| format!("{}-{}", rows.start, rows.end)).collect::<Vec<_>>().join(",")
    }
}

impl DiffQuery {
    /// The same view, opened at a file.
    pub fn at(&self, path: &str) -> Self {
        match path == self.path {
            true => self.clone(),
            false => Self { path: path.to_owned(), lines: None, show: Unfolded::default(), ..self.clone() },
        }
    }

    pub fn unfolding(&self, rows: &Range<usize>) -> Self {
        Self { show: Unfolded([&self.show.0[..], std::slice::from_ref(rows)].concat()), ..self.clone() }
    }

    /// From the question mark on.
    pub fn search(&self) -> String {
        format!("?tab=diff&{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}
