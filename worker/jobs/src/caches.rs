//! Keeps this worker's disk within bounds. That is no job for the queue, which would give it to one worker of many.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracegate_domain::RepoId;
use tracegate_validate::cache::Trimmer;

use crate::{JobError, Worker, blocking};

const TRIM_INTERVAL: Duration = Duration::from_secs(60);
const ORPHAN_INTERVAL: Duration = Duration::from_secs(60 * 60);

impl Worker {
    /// Each has a folder for each repository, named by its id.
    fn caches(&self) -> [PathBuf; 2] {
        [self.options.mirrors.clone(), self.options.autofix.dependencies()]
    }

    pub(crate) async fn tend_caches(&self) -> Infallible {
        let (trimmer, mut orphans_due) = (Arc::new(Mutex::new(Trimmer::default())), Instant::now());
        loop {
            if orphans_due <= Instant::now() {
                orphans_due = Instant::now() + ORPHAN_INTERVAL;
                if let Err(error) = self.remove_orphaned_caches().await {
                    tracing::warn!(%error, "the caches of removed repositories could not be removed");
                }
            }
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
    pub(crate) async fn remove_orphaned_caches(&self) -> Result<(), JobError> {
        for cache in self.caches() {
            let Ok(mut entries) = tokio::fs::read_dir(cache).await else { continue };
            while let Some(entry) = entries.next_entry().await.map_err(JobError::internal)? {
                let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
                if self.store.db().repository(RepoId(id)).await?.is_none() {
                    blocking(move || tracegate_fix::remove_tree(&entry.path()).map_err(JobError::internal))
                        .await?;
                }
            }
        }
        Ok(())
    }
}
