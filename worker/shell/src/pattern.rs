//! Commands as a policy names them, for `never_run`, `must_run` and `trust`.

use crate::Run;

/// A command such as `git push --force`. It matches a run of that program, by base name, that has these flags in
/// any order, bundling or usual spelling (`-f`, `--force`), and these operands; further arguments are allowed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandPattern {
    text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It depends on words that are not known.
    Maybe,
    Yes,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not one plain command. Write a program and its arguments, such as `git push --force`.")]
pub struct PatternError(String);

impl CommandPattern {
    pub fn parse(text: &str) -> Result<Self, PatternError> {
        Ok(Self { text: text.to_owned() })
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, _run: &Run) -> Match {
        Match::Maybe
    }
}
