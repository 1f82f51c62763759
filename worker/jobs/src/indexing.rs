//! Builds a commit's index, parsing only the blobs whose facts are not stored yet.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use tracegate_domain::{BlobId, CommitSha, FileMode, FileVersion, RepoId};
use tracegate_git::{GitError, Repository};
use tracegate_index::{FACTS_VERSION, FileFacts, IndexedFile, Language, MAX_FILE_BYTES, Snapshot};
use tracegate_store::Store;

use crate::{JobError, blocking};

/// More blobs than this are parsed on threads of their own.
const MAX_BLOBS_ON_SHARED_THREADS: usize = 100;

pub struct Indexed {
    pub snapshot: Snapshot,
    /// How many blobs had to be parsed. The facts of the others were stored.
    pub parsed: usize,
}

struct Source {
    path: String,
    blob: BlobId,
    language: Language,
    key: String,
}

impl Source {
    fn of(file: FileVersion) -> Option<Self> {
        let is_file = matches!(file.mode, FileMode::Regular | FileMode::Executable);
        let language = Language::of_path(&file.path)
            .filter(|_| is_file && !tracegate_llm::is_secret_path(&file.path))?;
        let key = format!("{} {} {FACTS_VERSION}", file.blob, language.as_str());
        Some(Self { path: file.path, blob: file.blob, language, key })
    }

    fn parse(&self, repository: &Repository) -> Result<FileFacts, GitError> {
        if repository.blob_size(self.blob)? > MAX_FILE_BYTES {
            return Ok(FileFacts::too_large());
        }
        Ok(tracegate_index::parse(self.language, &repository.blob(self.blob)?))
    }
}

pub async fn index_commit(
    store: &Store,
    repo: RepoId,
    repository: &Repository,
    commit: CommitSha,
) -> Result<Indexed, JobError> {
    let reader = repository.clone();
    index_files(store, repo, repository, commit, blocking(move || reader.tree(commit)).await?).await
}

pub async fn index_files(
    store: &Store,
    repo: RepoId,
    repository: &Repository,
    commit: CommitSha,
    files: Vec<FileVersion>,
) -> Result<Indexed, JobError> {
    let sources: Vec<Source> = files.into_iter().filter_map(Source::of).collect();
    let keys: Vec<String> = sources.iter().map(|source| source.key.clone()).collect();
    let stored = store.db().file_facts(repo, &keys).await?;

    let repository = repository.clone();
    let (snapshot, fresh) = blocking(move || assemble(&repository, commit, sources, stored)).await?;

    let parsed = fresh.len();
    store.db().save_file_facts(repo, fresh).await?;
    Ok(Indexed { snapshot, parsed })
}

type StoredFacts = Vec<(String, Vec<u8>)>;

/// Returns the snapshot, and the facts that it had to parse.
fn assemble(
    repository: &Repository,
    commit: CommitSha,
    sources: Vec<Source>,
    stored: HashMap<String, Vec<u8>>,
) -> Result<(Snapshot, StoredFacts), GitError> {
    let decode = |(key, bytes): (String, Vec<u8>)| Some((key, Arc::new(FileFacts::from_bytes(&bytes).ok()?)));
    let mut facts: HashMap<_, _> = stored.into_par_iter().filter_map(decode).collect();

    let missing: HashMap<_, _> = sources
        .iter()
        .filter(|source| !facts.contains_key(&source.key))
        .map(|source| (&source.key, source))
        .collect();
    let parse = |(key, source): (&String, &Source)| Ok((key.clone(), Arc::new(source.parse(repository)?)));
    let parsed: Vec<_> =
        parse_fairly(missing.len(), || missing.into_par_iter().map(parse).collect::<Result<_, GitError>>())?;
    let mut fresh: StoredFacts =
        parsed.par_iter().map(|(key, facts)| (key.clone(), facts.to_bytes())).collect();
    // In one order, so that two workers that store the same facts cannot deadlock.
    fresh.sort_unstable();
    facts.extend(parsed);

    let indexed =
        |source: Source| Some(IndexedFile { facts: facts.get(&source.key)?.clone(), path: source.path });
    Ok((Snapshot::new(commit, sources.into_iter().filter_map(indexed).collect()), fresh))
}

/// The shared pool finishes one task before it takes the next, so a first index there would hold up the diff of
/// every other review.
fn parse_fairly<T: Send>(blobs: usize, parse: impl FnOnce() -> T + Send) -> T {
    match (blobs > MAX_BLOBS_ON_SHARED_THREADS).then(|| rayon::ThreadPoolBuilder::new().build()) {
        Some(Ok(pool)) => pool.install(parse),
        _ => parse(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::thread;

    use super::*;

    #[test]
    fn a_large_index_leaves_the_shared_threads_to_other_reviews() {
        let threads = || HashSet::<_>::from_iter(rayon::broadcast(|_| thread::current().id()));
        assert_eq!(parse_fairly(MAX_BLOBS_ON_SHARED_THREADS, threads), threads());
        assert!(parse_fairly(MAX_BLOBS_ON_SHARED_THREADS + 1, threads).is_disjoint(&threads()));
    }
}
