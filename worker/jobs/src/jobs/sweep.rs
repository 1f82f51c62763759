use std::time::Duration;

use tracegate_domain::RepoId;
use tracegate_store::{Collection, SNAPSHOT_LIFETIME, now};

use super::Next;
use crate::{JobError, Worker};

const INTERVAL: Duration = Duration::from_secs(60 * 60);
const AFTER_INTERRUPTION: Duration = Duration::from_secs(5 * 60);

pub async fn perform(worker: &Worker) -> Result<Next, JobError> {
    worker.store.db().sweep().await?;
    remove_orphaned_mirrors(worker).await?;
    let (unused_since, mut wait) = (now() - SNAPSHOT_LIFETIME, INTERVAL);
    for repo in worker.store.db().repositories_to_collect(unused_since).await? {
        if worker.store.collect(repo, unused_since).await? == Collection::Interrupted {
            wait = AFTER_INTERRUPTION;
        }
    }
    Ok(Next::Again(wait))
}

/// The code of a removed repository should not stay on the disk.
async fn remove_orphaned_mirrors(worker: &Worker) -> Result<(), JobError> {
    let Ok(mut entries) = tokio::fs::read_dir(&worker.options.mirrors).await else { return Ok(()) };
    while let Some(entry) = entries.next_entry().await.map_err(JobError::internal)? {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
        if worker.store.db().repository(RepoId(id)).await?.is_none() {
            tokio::fs::remove_dir_all(entry.path()).await.map_err(JobError::internal)?;
        }
    }
    Ok(())
}
