use std::collections::BTreeMap;

use tracegate_domain::{CommitSha, FileMode, FileVersion};
use tracegate_git::{GitError, MAX_TEXT_BYTES, Repository};

/// The files of one commit, read from git's objects. Its calls block.
pub struct Checkout {
    pub repository: Repository,
    pub commit: CommitSha,
    entries: BTreeMap<String, FileVersion>,
    /// Without links and submodules.
    regular: Vec<String>,
}

impl Checkout {
    pub fn of(repository: &Repository, commit: CommitSha) -> Result<Self, GitError> {
        let files = repository.tree(commit)?;
        let regular = files.iter().filter(|file| is_regular(file)).map(|file| file.path.clone()).collect();
        let entries = files.into_iter().map(|file| (file.path.clone(), file)).collect();
        Ok(Self { repository: repository.clone(), commit, entries, regular })
    }

    pub(crate) fn entry(&self, path: &str) -> Option<&FileVersion> {
        self.entries.get(path)
    }

    pub(crate) fn is_folder(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        self.entries.range(folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&folder))
    }

    /// `None` if the file is too large.
    pub(crate) fn bytes(&self, file: &FileVersion) -> Result<Option<Vec<u8>>, GitError> {
        let fits = self.repository.blob_size(file.blob)? <= MAX_TEXT_BYTES;
        fits.then(|| self.repository.blob(file.blob)).transpose()
    }
}

pub(crate) fn is_regular(file: &FileVersion) -> bool {
    matches!(file.mode, FileMode::Regular | FileMode::Executable)
}

impl tracegate_validate::Tree for Checkout {
    fn paths(&self) -> &[String] {
        &self.regular
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.repository.blob(self.entry(path).filter(|file| is_regular(file))?.blob).ok()
    }
}
