use globset::{GlobBuilder, GlobSet};
use tracegate_domain::keywords;

pub const MAX_QUERY_BYTES: usize = 1_000;
/// The most hits on one page.
pub const MAX_LIMIT: usize = 1_000;
const DEFAULT_LIMIT: usize = 50;

keywords! {
    pub enum SearchKind {
        /// Definitions, by part of their name.
        Symbol,
        /// Files, by parts of their path.
        Path,
        /// Lines that hold the text.
        Literal,
        /// Lines that match a regular expression.
        Regex,
        /// Files ranked by the words that they hold, also inside `camelCase` and `snake_case` names.
        FullText,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub text: String,
    /// Without one: symbols, then paths, then literal text and, for several words, ranked files.
    pub kind: Option<SearchKind>,
    /// A glob. It also matches a file's bare name, and all that is below a directory.
    pub path: Option<String>,
    /// For literal text and regular expressions. The other kinds always ignore case.
    pub case_sensitive: bool,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("Type something to search for.")]
    Empty,
    #[error("A query or a path filter can have at most {MAX_QUERY_BYTES} bytes.")]
    TooLong,
    #[error("A search looks at one line at a time, so it cannot match a line break.")]
    LineBreak,
    #[error("A page holds at most {MAX_LIMIT} hits. Ask for the rest with an offset.")]
    Limit,
    #[error("The regular expression is not valid: {0}.")]
    Regex(String),
    #[error("The regular expression is too large. Use smaller repetition counts.")]
    RegexTooLarge,
    #[error("The path filter is not a valid glob: {0}.")]
    Glob(String),
}

impl Query {
    /// The first page of every kind, in any case and any path.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            kind: None,
            path: None,
            case_sensitive: false,
            offset: 0,
            limit: DEFAULT_LIMIT,
        }
    }

    pub fn needs_text(&self) -> bool {
        !matches!(self.kind, Some(SearchKind::Symbol | SearchKind::Path))
    }

    pub(crate) fn kinds(&self) -> Vec<SearchKind> {
        use SearchKind::{FullText, Literal, Path, Symbol};
        match self.kind {
            Some(kind) => vec![kind],
            None if self.text.split_whitespace().count() > 1 => vec![Symbol, Path, Literal, FullText],
            None => vec![Symbol, Path, Literal],
        }
    }

    pub(crate) fn check(&self) -> Result<(), QueryError> {
        if self.text.trim().is_empty() {
            Err(QueryError::Empty)
        } else if self.text.len().max(self.path.as_ref().map_or(0, String::len)) > MAX_QUERY_BYTES {
            Err(QueryError::TooLong)
        } else if self.text.contains(['\n', '\r']) {
            Err(QueryError::LineBreak)
        } else if self.limit > MAX_LIMIT {
            Err(QueryError::Limit)
        } else {
            Ok(())
        }
    }
}

pub(crate) struct PathFilter(Option<GlobSet>);

impl PathFilter {
    pub fn new(glob: &str) -> Result<Self, QueryError> {
        let glob = glob.trim().trim_start_matches("./").trim_matches('/');
        if matches!(glob, "" | ".") {
            return Ok(Self(None));
        }
        let invalid = |error: globset::Error| QueryError::Glob(error.kind().to_string());
        let mut globs = GlobSet::builder();
        // Real folders are named like globs too, as `app/[id]` is.
        for spelling in [glob, &globset::escape(glob)] {
            for pattern in [format!("**/{spelling}"), format!("**/{spelling}/**")] {
                globs.add(GlobBuilder::new(&pattern).build().map_err(invalid)?);
            }
        }
        Ok(Self(Some(globs.build().map_err(invalid)?)))
    }

    pub fn admits(&self, path: &str) -> bool {
        self.0.as_ref().is_none_or(|globs| globs.is_match(path))
    }
}
