use std::borrow::Cow;
use std::ops::Range;

use tracegate_domain::{Cause, CommitSha};

/// The repository's text, and what the caller knows of secrets.
pub trait Source {
    /// Unmasked, and of secret files too. `None` for a link, a submodule, or a file that is too large.
    fn read(&self, commit: CommitSha, path: &str) -> Result<Option<Vec<u8>>, Cause>;

    /// Where secrets stand. No range spans two lines.
    fn secrets(&self, text: &str) -> Vec<Range<usize>>;

    /// Keeps the number of every line.
    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str>;

    /// Whether the file exists to hold secrets, so that nothing of it may be quoted.
    fn is_secret(&self, path: &str) -> bool;

    /// Whether the repository's settings leave the file out.
    fn is_ignored(&self, path: &str) -> bool;
}
