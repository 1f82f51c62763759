use std::sync::OnceLock;

use crate::words::WordCounts;

/// The files of one commit, with their masked text.
#[derive(Debug, Default)]
pub struct Corpus {
    files: Vec<File>,
}

#[derive(Debug)]
pub(crate) struct File {
    pub path: String,
    pub text: Option<String>,
    words: OnceLock<WordCounts>,
}

impl Corpus {
    /// Takes paths and their text. A file with `None` for a text is found by its path alone.
    pub fn new(files: impl IntoIterator<Item = (String, impl Into<Option<String>>)>) -> Self {
        let files = files.into_iter();
        let mut files: Vec<_> =
            files.map(|(path, text)| File { path, text: text.into(), words: OnceLock::new() }).collect();
        files.sort_by(|left, right| left.path.cmp(&right.path));
        Self { files }
    }

    /// Enough for the searches that need no text.
    pub fn of_paths(paths: impl IntoIterator<Item = String>) -> Self {
        Self::new(paths.into_iter().map(|path| (path, None)))
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }
}

impl File {
    /// Those of its path and its text, counted on the first call.
    pub fn words(&self) -> &WordCounts {
        self.words.get_or_init(|| WordCounts::of([&self.path, self.text.as_deref().unwrap_or_default()]))
    }
}
