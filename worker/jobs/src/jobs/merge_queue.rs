//! A merge queue waits for the required checks on commits of its own, which no pull request has as its head.

use std::cmp::Reverse;

use tracegate_domain::{GateCheck, RepoId};
use tracegate_forge::QueuedCommit;
use tracegate_publish::queue_check;
use tracegate_store::{Lease, Repository};

use super::Next;
use crate::{JobError, Worker};

pub async fn perform(worker: &Worker, lease: &Lease, repo: RepoId) -> Result<Next, JobError> {
    let repository = worker.repository(repo).await?;
    if !repository.publishing.reports_check() {
        return Ok(Next::Done);
    }
    let forge = worker.forge(&repository).await?;
    let queue = forge.api.merge_queue(&forge.full_name, None).await?.map(|it| it.value).unwrap_or_default();
    let mut own = Vec::new();
    for entry in &queue {
        own.push(own_check(worker, lease, &repository, entry).await?);
    }
    for (at, entry) in queue.iter().enumerate() {
        // Its commit holds the entries before it, too.
        let before = |at: &usize| queue.iter().position(|other| other.commit == queue[*at].builds_on);
        let worst = std::iter::successors(Some(at), before)
            .take(queue.len())
            .min_by_key(|at| Reverse(own[*at].result));
        let check = GateCheck { commit: entry.commit, ..own[worst.unwrap_or(at)].clone() };
        if !worker.is_reported(repo, &check).await? {
            worker.report_check(lease, &forge, (repo, None), check).await?;
        }
    }
    let mut tx = worker.store.begin().await?;
    for known in tx.reported_checks(repo, None).await? {
        if queue.iter().all(|entry| entry.commit != known.report.commit) {
            tx.forget_reported_check(repo, &known.report).await?;
        }
    }
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

/// The forge is asked for the pull request, since the stored head may be one that it no longer has.
async fn own_check(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    entry: &QueuedCommit,
) -> Result<GateCheck, JobError> {
    let mut db = worker.store.db();
    let pull = match worker.sighting(repository, entry.number, false).await {
        Ok(sighting) => {
            worker.observe(lease, repository, &sighting).await?;
            db.pull_at(repository.id, &entry.number.to_string()).await?
        }
        Err(JobError::Permanent(_)) => None,
        Err(error) => return Err(error),
    };
    let own = match pull
        .as_ref()
        .and_then(|pull| Some((pull, pull.request.as_ref().filter(|it| it.base_ref == entry.base)?)))
    {
        Some((pull, request)) => Some(worker.check_of(repository, pull, request).await?),
        None => None,
    };
    let url = format!("{}/repos/{}", db.service_url().await?, repository.id);
    Ok(queue_check((&entry.base, entry.commit), entry.number, own, url))
}
