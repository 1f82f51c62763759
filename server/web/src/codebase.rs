//! Indexed commits, held in memory while people read them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use tracegate_domain::{CommitSha, ListedFile, RepoId};
use tracegate_index::Snapshot;
use tracegate_maps::Atlas;
use tracegate_search::{Corpus, Query, Results};
use tracegate_store::{Store, StoredSnapshot};

use crate::error::{AppError, Result};

/// Of the files of all commits that are held, which is about what they take in memory with their text loaded.
/// The last two in use stay, however large they are: a diff needs both of its sides.
const MAX_HELD_BYTES: u64 = 256 << 20;
const MAX_HELD_COMMITS: usize = 32;
const IDLE: Duration = Duration::from_secs(5 * 60);
/// Loading it again tells upkeep that it is still in use.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Codebase {
    pub repo: RepoId,
    /// Its graph is resolved already.
    pub snapshot: Snapshot,
    files: Vec<ListedFile>,
    paths: Corpus,
    corpus: OnceCell<Corpus>,
    atlas: OnceLock<Atlas>,
    store: Store,
    text_bytes: u64,
}

impl Codebase {
    /// All of the commit's, sorted by path.
    pub fn files(&self) -> &[ListedFile] {
        &self.files
    }

    /// Made on the first call, which blocks.
    pub fn atlas(&self) -> &Atlas {
        self.atlas.get_or_init(|| Atlas::new(&self.snapshot))
    }

    pub fn file(&self, path: &str) -> Option<&ListedFile> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    /// Masked. `None` where the listing has no such file, or says why it has no text.
    pub async fn text(&self, path: &str) -> Result<Option<String>> {
        let Some(file) = self.file(path) else { return Ok(None) };
        let mut texts = self.store.db().texts_of(self.repo, std::slice::from_ref(file)).await?;
        Ok(texts.pop().and_then(|(_, text)| text))
    }

    /// Loads the commit's text if the query needs it. A query that is refused gives status 422.
    pub async fn search(self: &Arc<Self>, query: Query) -> Result<Results> {
        if query.needs_text() {
            self.corpus.get_or_try_init(|| self.load_corpus()).await?;
        }
        let this = self.clone();
        let search = move || {
            tracegate_search::search(&this.snapshot, this.corpus.get().unwrap_or(&this.paths), &query)
        };
        blocking(search).await?.map_err(AppError::invalid)
    }

    async fn load_corpus(&self) -> Result<Corpus> {
        Ok(Corpus::new(self.store.db().texts_of(self.repo, &self.files).await?))
    }
}

type Key = (RepoId, CommitSha);
type Held = Mutex<HashMap<Key, Slot>>;

struct Slot {
    codebase: Arc<OnceCell<Option<Arc<Codebase>>>>,
    created: Instant,
    used: Instant,
}

#[derive(Clone)]
pub struct Codebases {
    store: Store,
    held: Arc<Held>,
}

impl Codebases {
    pub fn new(store: Store) -> Self {
        let held = Arc::default();
        tokio::spawn(drop_idle(Arc::downgrade(&held)));
        Self { store, held }
    }

    /// `None` unless the commit is indexed. One that another version indexed is queued to be indexed again.
    pub async fn get(&self, repo: RepoId, commit: CommitSha) -> Result<Option<Arc<Codebase>>> {
        let cell = {
            let (mut held, now) = (lock(&self.held), Instant::now());
            let slot = held.entry((repo, commit)).or_insert(Slot {
                codebase: Arc::default(),
                created: now,
                used: now,
            });
            slot.used = now;
            slot.codebase.clone()
        };
        if let Some(Some(codebase)) = cell.get() {
            return Ok(Some(codebase.clone()));
        }
        // On a task of its own, so that a reader who leaves does not make the next one start again.
        let this = self.clone();
        let load = async move {
            let loaded = cell.get_or_try_init(|| this.load(repo, commit)).await.cloned();
            let mut held = lock(&this.held);
            if !matches!(loaded, Ok(Some(_))) {
                held.retain(|_, slot| !Arc::ptr_eq(&slot.codebase, &cell));
            }
            release(evict(&mut held, Instant::now()));
            loaded
        };
        tokio::spawn(load).await.map_err(AppError::internal)?
    }

    async fn load(&self, repo: RepoId, commit: CommitSha) -> Result<Option<Arc<Codebase>>> {
        let Some(StoredSnapshot { files, snapshot }) = self.store.snapshot(repo, commit).await? else {
            return Ok(None);
        };
        let store = self.store.clone();
        blocking(move || {
            snapshot.graph();
            let text_bytes = files.iter().filter(|file| file.no_text.is_none()).map(|file| file.size).sum();
            let paths = Corpus::of_paths(files.iter().map(|file| file.path.clone()));
            Some(Arc::new(Codebase {
                repo,
                snapshot,
                files,
                paths,
                corpus: OnceCell::new(),
                atlas: OnceLock::new(),
                store,
                text_bytes,
            }))
        })
        .await
    }
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(AppError::internal)
}

fn lock(held: &Held) -> MutexGuard<'_, HashMap<Key, Slot>> {
    held.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn drop_idle(held: Weak<Held>) {
    loop {
        tokio::time::sleep(IDLE / 10).await;
        let Some(held) = held.upgrade() else { return };
        release(evict(&mut lock(&held), Instant::now()));
    }
}

/// Freeing a large commit takes a while.
fn release(slots: Vec<Slot>) {
    if !slots.is_empty() {
        tokio::task::spawn_blocking(|| drop(slots));
    }
}

/// Takes out those that are idle or old, and those least recently used that do not fit.
fn evict(held: &mut HashMap<Key, Slot>, now: Instant) -> Vec<Slot> {
    let mut slots: Vec<_> = held.drain().collect();
    slots.sort_by_key(|(_, slot)| std::cmp::Reverse(slot.used));
    let (mut bytes, mut evicted) = (0, Vec::new());
    for (key, slot) in slots {
        bytes += slot.codebase.get().and_then(Option::as_ref).map_or(0, |codebase| codebase.text_bytes);
        let fits = held.len() < 2 || (bytes <= MAX_HELD_BYTES && held.len() < MAX_HELD_COMMITS);
        if fits && now - slot.used < IDLE && now - slot.created < MAX_AGE {
            held.insert(key, slot);
        } else {
            evicted.push(slot);
        }
    }
    evicted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_idle_and_the_least_recently_used_are_dropped() {
        let start = Instant::now();
        let slot = |second| Slot {
            codebase: Arc::default(),
            created: start,
            used: start + Duration::from_secs(second),
        };
        let mut held: HashMap<_, _> =
            (0..40).map(|id| ((RepoId(id), CommitSha([0; 20])), slot(id as u64))).collect();
        let mut oldest_after = |seconds| {
            evict(&mut held, start + Duration::from_secs(seconds));
            held.keys().map(|(repo, _)| repo.0).min()
        };
        assert_eq!(oldest_after(40), Some(40 - MAX_HELD_COMMITS as i64));
        assert_eq!(oldest_after(IDLE.as_secs() + 20), Some(21));
        assert_eq!(oldest_after(IDLE.as_secs() + 40), None);
    }
}
