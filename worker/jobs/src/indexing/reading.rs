//! Reads blobs on every core, and hands over what they give in small lots, so that little text is held at once.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use tokio::sync::mpsc;
use tracegate_domain::{BlobId, NoText, RepoId, is_binary};
use tracegate_git::{MAX_TEXT_BYTES, Repository};
use tracegate_index::{FileFacts, Format};
use tracegate_llm::masked_text;
use tracegate_store::{PackedText, Store, facts_key};

use crate::JobError;

/// More blobs than this are read on threads of their own.
const MAX_BLOBS_ON_SHARED_THREADS: usize = 100;
const MAX_BLOBS_PER_LOT: usize = 32;
/// Readers wait once this many lots are ahead of the store.
const LOTS_IN_FLIGHT: usize = 32;
const BLOBS_PER_BATCH: usize = 1_000;
const BYTES_PER_BATCH: usize = 4 << 20;

struct Task {
    blob: BlobId,
    /// One blob can stand under names of several languages.
    formats: Vec<Format>,
    wants_text: bool,
}

/// One for each blob. They keep the order of paths, in which git's packs are quickest to read.
#[derive(Default)]
pub struct Tasks {
    tasks: Vec<Task>,
    positions: HashMap<BlobId, usize>,
}

impl Tasks {
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn parse(&mut self, blob: BlobId, format: Format) {
        let formats = &mut self.task(blob).formats;
        if !formats.contains(&format) {
            formats.push(format);
        }
    }

    pub fn pack(&mut self, blob: BlobId) {
        self.task(blob).wants_text = true;
    }

    fn task(&mut self, blob: BlobId) -> &mut Task {
        let position = *self.positions.entry(blob).or_insert(self.tasks.len());
        if position == self.tasks.len() {
            self.tasks.push(Task { blob, formats: Vec::new(), wants_text: false });
        }
        &mut self.tasks[position]
    }
}

pub struct ReadBlob {
    pub text: Option<PackedText>,
    pub facts: Vec<(String, Arc<FileFacts>)>,
    encoded_facts: Vec<(String, Vec<u8>)>,
}

impl Task {
    fn run(&self, repository: &Repository) -> Result<ReadBlob, JobError> {
        let size = repository.blob_size(self.blob)?;
        let bytes = (size <= MAX_TEXT_BYTES).then(|| repository.blob(self.blob)).transpose()?;
        let mut read = ReadBlob { text: None, facts: Vec::new(), encoded_facts: Vec::new() };
        for &format in &self.formats {
            let facts = tracegate_review::read_facts(format, bytes.as_deref());
            let key = facts_key(self.blob, format);
            read.encoded_facts.push((key.clone(), facts.to_bytes()));
            read.facts.push((key, Arc::new(facts)));
        }
        if self.wants_text {
            let text = match &bytes {
                None => Err(NoText::TooLarge),
                Some(bytes) if is_binary(bytes) => Err(NoText::Binary),
                Some(bytes) => Ok(masked_text(bytes)),
            };
            read.text = Some(PackedText::new(self.blob, size, text.as_deref().map_err(|reason| *reason))?);
        }
        Ok(read)
    }
}

/// Dropping it stops the work.
pub struct Reading(mpsc::Receiver<Result<Vec<ReadBlob>, JobError>>);

impl Reading {
    pub fn start(repository: Repository, Tasks { tasks, .. }: Tasks) -> Self {
        let (sender, receiver) = mpsc::channel(LOTS_IN_FLIGHT);
        let lot_size = (tasks.len() / MAX_BLOBS_ON_SHARED_THREADS).clamp(1, MAX_BLOBS_PER_LOT);
        tokio::task::spawn_blocking(move || {
            let send = |lot: &[Task]| {
                sender.blocking_send(lot.iter().map(|task| task.run(&repository)).collect()).ok()
            };
            fairly(tasks.len(), || tasks.chunks(lot_size).par_bridge().try_for_each(send))
        });
        Self(receiver)
    }

    /// Call only while blobs are outstanding.
    pub async fn next(&mut self) -> Result<Vec<ReadBlob>, JobError> {
        self.0.recv().await.unwrap_or_else(|| Err(JobError::internal("reading a file panicked")))
    }
}

/// The shared pool finishes one task before it takes the next, so a first index there would hold up the diff of
/// every other review.
fn fairly<T: Send>(blobs: usize, read: impl FnOnce() -> T + Send) -> T {
    match (blobs > MAX_BLOBS_ON_SHARED_THREADS).then(|| rayon::ThreadPoolBuilder::new().build()) {
        Some(Ok(pool)) => pool.install(read),
        _ => read(),
    }
}

/// What waits to be saved.
#[derive(Default)]
pub struct Batch {
    texts: Vec<PackedText>,
    facts: Vec<(String, Vec<u8>)>,
    blobs: usize,
    bytes: usize,
}

impl Batch {
    pub fn add(&mut self, read: ReadBlob) {
        self.blobs += 1;
        self.bytes += read.text.as_ref().map_or(0, PackedText::packed_bytes);
        self.bytes += read.encoded_facts.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        self.texts.extend(read.text);
        self.facts.extend(read.encoded_facts);
    }

    pub fn is_full(&self) -> bool {
        self.blobs >= BLOBS_PER_BATCH || self.bytes >= BYTES_PER_BATCH
    }

    pub async fn save(self, store: &Store, repo: RepoId) -> Result<(), JobError> {
        store.db().save_file_facts(repo, self.facts).await?;
        Ok(store.db().save_file_texts(repo, self.texts).await?)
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
        assert_eq!(fairly(MAX_BLOBS_ON_SHARED_THREADS, threads), threads());
        assert!(fairly(MAX_BLOBS_ON_SHARED_THREADS + 1, threads).is_disjoint(&threads()));
    }
}
