use std::path::Path;
use std::time::Duration;

use tracegate_domain::RepoId;
use tracegate_store::{Collection, SNAPSHOT_LIFETIME, now};

use super::Next;
use crate::{JobError, Worker, blocking};

const INTERVAL: Duration = Duration::from_secs(60 * 60);
const AFTER_INTERRUPTION: Duration = Duration::from_secs(5 * 60);

pub async fn perform(worker: &Worker) -> Result<Next, JobError> {
    worker.store.db().sweep().await?;
    worker.store.expire_transcripts().await?;
    worker.sweep_worktrees().await?;
    for caches in [&worker.options.mirrors, &worker.options.autofix.dependencies()] {
        remove_orphans(worker, caches).await?;
    }
    let (unused_since, mut wait) = (now() - SNAPSHOT_LIFETIME, INTERVAL);
    for repo in worker.store.db().repositories_to_collect(unused_since).await? {
        if worker.store.collect(repo, unused_since).await? == Collection::Interrupted {
            wait = AFTER_INTERRUPTION;
        }
    }
    Ok(Next::Again(wait))
}

/// The code of a removed repository should not stay on the disk.
async fn remove_orphans(worker: &Worker, caches: &Path) -> Result<(), JobError> {
    let Ok(mut entries) = tokio::fs::read_dir(caches).await else { return Ok(()) };
    while let Some(entry) = entries.next_entry().await.map_err(JobError::internal)? {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
        if worker.store.db().repository(RepoId(id)).await?.is_none() {
            blocking(move || tracegate_fix::remove_tree(&entry.path()).map_err(JobError::internal)).await?;
        }
    }
    Ok(())
}
