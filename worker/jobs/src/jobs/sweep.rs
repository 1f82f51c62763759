use std::time::Duration;

use tracegate_store::Collection;

use super::Next;
use crate::{JobError, Worker};

const INTERVAL: Duration = Duration::from_secs(60 * 60);
const AFTER_INTERRUPTION: Duration = Duration::from_secs(5 * 60);

pub async fn perform(worker: &Worker) -> Result<Next, JobError> {
    worker.store.db().sweep().await?;
    worker.store.expire_transcripts().await?;
    worker.store.expire_pulls().await?;
    worker.store.db().sum_spending_ahead().await?;
    worker.sweep_worktrees().await?;
    let (unused_since, mut wait) = (worker.store.db().retention().await?.indexes_unused_since(), INTERVAL);
    for repo in worker.store.db().repositories_to_collect(unused_since).await? {
        if worker.store.collect(repo, unused_since).await? == Collection::Interrupted {
            wait = AFTER_INTERRUPTION;
        }
    }
    Ok(Next::Again(wait))
}
