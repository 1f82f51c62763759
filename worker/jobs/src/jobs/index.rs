//! Fetches a branch, a tag or a commit, and indexes it.

use std::time::Duration;

use tracegate_domain::{CommitSha, RepoId};
use tracegate_git::Remote;
use tracegate_store::{Lease, Repository};

use super::Next;
use crate::origin::ALL_REFS;
use crate::{JobError, Worker, index_commit};

pub async fn perform(worker: &Worker, lease: &Lease, id: i64) -> Result<Next, JobError> {
    let mut tx = worker.store.begin().await?;
    let Some(request) = tx.start_index(id).await? else { return Ok(Next::Done) };
    tx.commit_under(lease).await?;

    let repository = worker.repository(request.repo_id).await?;
    let (source, commit) = fetch(worker, &repository, request.revision.clone()).await?;
    let mut tx = worker.store.begin().await?;
    tx.pin_index(&request, commit).await?;
    tx.commit_under(lease).await?;

    if !worker.store.open_snapshot(repository.id, commit).await?.is_ready {
        index_commit(&worker.store, repository.id, &source, commit, &|_| ()).await?;
    }
    let mut tx = worker.store.begin().await?;
    let again = tx.finish_index(&request, commit).await?;
    tx.commit_under(lease).await?;
    Ok(if again { Next::Again(Duration::ZERO) } else { Next::Done })
}

/// Has the default branch indexed where it stands now, unless that was asked for within `since`.
pub async fn follow_default_branch(
    worker: &Worker,
    lease: &Lease,
    repo: RepoId,
    since: Duration,
) -> Result<(), JobError> {
    let mut db = worker.store.db();
    let Some(branch) = db.refs(repo).await?.default_branch else { return Ok(()) };
    let last = db.index_request(repo, &branch).await?;
    if last.is_none_or(|last| tracegate_store::now().since(last.requested_at) >= since) {
        let mut tx = worker.store.begin().await?;
        tx.request_index(repo, &branch).await?;
        tx.check_policy(Some(repo)).await?;
        tx.commit_under(lease).await?;
    }
    Ok(())
}

pub(super) async fn fetch(
    worker: &Worker,
    repository: &Repository,
    revision: String,
) -> Result<(tracegate_git::Repository, CommitSha), JobError> {
    if repository.is_on_forge() {
        worker.confirm_name(repository, &worker.forge(repository).await?).await?;
    }
    let mut db = worker.store.db();
    let exact: Option<CommitSha> = revision.parse().ok();
    let (mut refs, mut revision) = (ALL_REFS.map(String::from).to_vec(), revision);
    if let Some(commit) = exact {
        let pulls = db.pulls_reviewed_at(repository.id, commit).await?.into_iter();
        refs.extend(pulls.filter_map(|pull| Some(format!("refs/pull/{}/head", pull.request?.number))));
    } else if db.refs(repository.id).await?.default_branch.as_ref() == Some(&revision) {
        revision = format!("refs/heads/{revision}");
        refs = vec![revision.clone()];
    }
    let resolve = move |source: tracegate_git::Repository, remote: &Remote| {
        if matches!(remote, Remote::Http { .. }) && !exact.is_some_and(|commit| source.has_commit(commit)) {
            source.fetch(remote, &refs)?;
        }
        source.resolve(&revision).map(|commit| (source, commit))
    };
    worker.with_git(repository, resolve).await
}
