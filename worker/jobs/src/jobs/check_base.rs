//! A base branch that only grows leaves a review valid. One that is rewritten, or takes in some of
//! the pull request's commits, moves the merge base, and with it the diff.

use tracegate_domain::PullId;
use tracegate_store::{Lease, Run};

use super::Next;
use crate::origin::Fetched;
use crate::{JobError, Worker};

pub async fn perform(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let (repository, pull) = worker.pull(id).await?;
    let Fetched { merge_base, head, .. } = worker.fetch(&repository, &pull).await?;

    let mut tx = worker.store.begin().await?;
    let Some(pull) = tx.lock_pull(id).await? else { return Ok(Next::Done) };
    let is_overtaken =
        |run: &Run| run.head_sha == Some(head) && run.merge_base.is_some_and(|old| old != merge_base);
    if tx.current_runs(&pull).await?.iter().any(is_overtaken) {
        tx.outdate_runs(id, &format!("The merge base moved to {}.", merge_base.short())).await?;
        tx.consider_review(&repository, &pull).await?;
    }
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}
