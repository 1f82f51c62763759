//! A git repository as the checks see it. Each blob is parsed once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tracegate_checks::Source;
use tracegate_domain::{BlobId, Cause, CommitSha, FileMode, FileVersion};
use tracegate_index::{FileFacts, Format, IndexedFile, parse};

use crate::{Repository, Result, find_secrets, is_secret_path, mask};

pub struct Project {
    pub repository: Repository,
    pub versions: HashMap<(CommitSha, String), FileVersion>,
    pub edited: Option<Edited>,
    facts: HashMap<(BlobId, &'static str), Arc<FileFacts>>,
}

/// A commit that git does not have: its parent, with one file changed.
pub struct Edited {
    pub commit: CommitSha,
    pub parent: CommitSha,
    pub path: String,
    pub text: Vec<u8>,
}

impl Project {
    pub fn open(path: &Path) -> Result<Self> {
        let (versions, edited, facts) = Default::default();
        Ok(Self { repository: Repository::open(path)?, versions, edited, facts })
    }

    pub fn index(&mut self, commit: CommitSha) -> Result<Vec<IndexedFile>> {
        let mut files = Vec::new();
        for version in self.repository.tree(commit)? {
            if !matches!(version.mode, FileMode::Regular | FileMode::Executable) {
                continue;
            }
            if let Some(format) = Format::of_path(&version.path) {
                let key = (version.blob, format.as_str());
                let facts = match self.facts.get(&key) {
                    Some(known) => Arc::clone(known),
                    None => Arc::new(parse(format, &self.repository.blob(version.blob)?)),
                };
                self.facts.insert(key, Arc::clone(&facts));
                files.push(IndexedFile { path: version.path.clone(), facts });
            }
            self.versions.insert((commit, version.path.clone()), version);
        }
        Ok(files)
    }
}

impl Source for Project {
    fn read(&self, commit: CommitSha, path: &str) -> std::result::Result<Option<Vec<u8>>, Cause> {
        let commit = match self.edited.as_ref().filter(|edited| edited.commit == commit) {
            Some(edited) if edited.path == path => return Ok(Some(edited.text.clone())),
            Some(edited) => edited.parent,
            None => commit,
        };
        let version = self.versions.get(&(commit, path.to_owned()));
        version.map(|version| self.repository.blob(version.blob)).transpose().map_err(|error| error.cause())
    }

    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        find_secrets(text)
    }

    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        mask(text)
    }

    fn is_secret(&self, path: &str) -> bool {
        is_secret_path(path)
    }

    fn is_ignored(&self, _: &str) -> bool {
        false
    }
}
