use tracegate_domain::PullId;
use tracegate_store::Lease;

use super::Next;
use crate::{JobError, Worker};

pub async fn perform(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let (repository, pull) = worker.pull(id).await?;
    let Some(request) = pull.request else { return Ok(Next::Done) };
    let forge = worker.forge(&repository).await?;
    let checks = forge.api.checks(&forge.full_name, request.head_sha).await?;

    let mut tx = worker.store.begin().await?;
    tx.save_checks(id, request.head_sha, checks).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}
