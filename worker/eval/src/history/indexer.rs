//! Indexes in memory. The commits of a benchmark are old or made up, so none belongs among a repository's snapshots.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use tracegate_domain::{BlobId, CommitSha, FileMode, FileVersion};
use tracegate_git::{GitError, MAX_TEXT_BYTES, Repository};
use tracegate_index::{FileFacts, Format, IndexedFile, Snapshot};
use tracegate_llm::is_secret_path;
use tracegate_review::{Background, Input, Subject, read_facts};

/// Remembers the last commit's facts, since rows follow each other in time.
#[derive(Default)]
pub struct Indexer(Mutex<HashMap<(BlobId, &'static str), Arc<FileFacts>>>);

impl Indexer {
    /// Settings are read at `base`, and not at today's default branch. It blocks.
    pub fn input(
        &self,
        repository: &Repository,
        base: CommitSha,
        head: CommitSha,
        subject: Subject,
    ) -> Result<Input, GitError> {
        Ok(Input {
            subject,
            background: Background::default(),
            default_head: Some(base),
            repository: repository.clone(),
            merge_base: base,
            head,
            changes: repository.changes(base, head)?,
            base_index: self.snapshot(repository, base)?,
            head_index: self.snapshot(repository, head)?,
        })
    }

    fn snapshot(&self, repository: &Repository, commit: CommitSha) -> Result<Arc<Snapshot>, GitError> {
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = &*guard;
        let is_read = |file: &FileVersion| {
            matches!(file.mode, FileMode::Regular | FileMode::Executable) && !is_secret_path(&file.path)
        };
        let sources = repository
            .tree(commit)?
            .into_par_iter()
            .filter(is_read)
            .filter_map(|file| Some((Format::of_path(&file.path)?, file)));
        let index = |(format, FileVersion { path, blob, .. }): (Format, FileVersion)| {
            let key = (blob, format.as_str());
            let facts = match known.get(&key) {
                Some(facts) => facts.clone(),
                None => {
                    let fits = repository.blob_size(blob)? <= MAX_TEXT_BYTES;
                    Arc::new(read_facts(format, fits.then(|| repository.blob(blob)).transpose()?.as_deref()))
                }
            };
            Ok(((key, facts.clone()), IndexedFile { path, facts }))
        };
        let (facts, files): (Vec<_>, Vec<_>) = sources.map(index).collect::<Result<_, GitError>>()?;
        *guard = facts.into_iter().collect();
        Ok(Arc::new(Snapshot::new(commit, files)))
    }
}
