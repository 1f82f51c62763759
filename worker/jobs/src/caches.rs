//! Keeps this worker's disk within bounds. That is no job for the queue, which would give it to one worker of many.

use std::collections::HashSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tracegate_domain::RepoId;
use tracegate_validate::cache::Trimmer;

use crate::{JobError, Worker, blocking};

const TRIM_INTERVAL: Duration = Duration::from_secs(60);
const ORPHAN_INTERVAL: Duration = Duration::from_secs(10);

impl Worker {
    /// Each has a folder for each repository, named by its id.
    fn caches(&self) -> [PathBuf; 2] {
        [self.options.mirrors.clone(), self.options.autofix.dependencies()]
    }

    pub(crate) async fn tend_caches(&self) -> Infallible {
        tokio::join!(self.keep_trimming(), self.keep_removing_orphans()).0
    }

    async fn keep_trimming(&self) -> Infallible {
        let trimmer = Arc::new(Mutex::new(Trimmer::default()));
        loop {
            let (trimmer, caches, limit) = (trimmer.clone(), self.caches(), self.options.cache_bytes);
            let trim = move || {
                trimmer
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .trim(&caches, limit)
                    .map_err(JobError::internal)
            };
            match blocking(trim).await {
                Ok(bytes) if bytes > limit => {
                    tracing::warn!(bytes, "running jobs alone use more cache than TRACEGATE_CACHE_MB allows");
                }
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "the caches could not be trimmed"),
            }
            tokio::time::sleep(TRIM_INTERVAL).await;
        }
    }

    /// The code of a removed repository should not stay on the disk.
    async fn keep_removing_orphans(&self) -> Infallible {
        loop {
            if let Err(error) = self.remove_orphans().await {
                tracing::warn!(%error, "could not remove the caches of deleted repositories");
            }
            tokio::time::sleep(ORPHAN_INTERVAL).await;
        }
    }

    async fn remove_orphans(&self) -> Result<(), JobError> {
        let roots = self.caches();
        let mut caches = blocking(move || Ok::<_, JobError>(caches_in(roots))).await?;
        if caches.is_empty() {
            return Ok(());
        }
        // Asked afterwards, so that a repository that is just being enrolled is among them.
        let enrolled: HashSet<_> = self.store.db().repository_ids().await?.into_iter().collect();
        caches.retain(|(repo, _)| !enrolled.contains(repo));
        let remove =
            |(_, path): &(RepoId, PathBuf)| tracegate_fix::remove_tree(path).map_err(JobError::internal);
        blocking(move || caches.iter().try_for_each(remove)).await
    }
}

fn caches_in(roots: [PathBuf; 2]) -> Vec<(RepoId, PathBuf)> {
    let entries = roots.iter().flat_map(std::fs::read_dir).flatten().flatten();
    entries
        .filter_map(|entry| Some((RepoId(entry.file_name().to_str()?.parse().ok()?), entry.path())))
        .collect()
}
