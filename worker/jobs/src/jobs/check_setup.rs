//! Runs the default branch's tests as a fix would, to see whether they can run here.

use tracegate_domain::{Cause, CauseKind, RepoId};
use tracegate_fix::Checkout;
use tracegate_store::Lease;

use super::{Next, index};
use crate::{JobError, Worker};

pub async fn perform(worker: &Worker, lease: &Lease, repo: RepoId) -> Result<Next, JobError> {
    let (mut db, repository) = (worker.store.db(), worker.repository(repo).await?);
    if !db.setup_check(repo).await?.is_some_and(|check| check.running) {
        return Ok(Next::Done);
    }
    if let Some(why) = worker.why_nothing_may_run().await? {
        return Err(Cause::new(CauseKind::Settings, why).into());
    }
    let unknown = || JobError::Transient(Cause::new(CauseKind::Git, "The default branch is not known yet."));
    let branch = db.refs(repo).await?.default_branch.ok_or_else(unknown)?;
    let (source, commit) = index::fetch(worker, &repository, branch).await?;
    let report = worker.sandboxed(None, move |host, progress| {
        host.try_setup(
            &repo.to_string(),
            &Checkout::of(&source, commit).map_err(|error| error.cause())?,
            progress,
        )
    });
    let report = report.await?;
    let mut tx = worker.store.begin().await?;
    tx.finish_setup_check(repo, commit, report).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}
