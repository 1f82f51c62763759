//! Polls a repository. With a working webhook it only catches what was missed, and so runs seldom.

use std::time::Duration;

use tracegate_domain::{Check, CheckState, RepoId};
use tracegate_forge::{Poll, Tagged};
use tracegate_store::{Admission, Installed, Job, Lease, PollCursor, Repository, Sighting, now};

use super::index::follow_default_branch;
use super::{Next, ORIGIN_CAUSES, refs, rest_after};
use crate::origin::Forge;
use crate::{JobError, Worker};

/// Multiples of the poll interval. Without a token GitHub allows 60 requests an hour.
const WITHOUT_TOKEN: u32 = 5;
const AS_SAFETY_NET: u32 = 15;
/// A missing permission can be granted without our hearing of it.
const RETRY_PUBLISHING_AFTER: Duration = Duration::from_secs(15 * 60);
/// A webhook that has not told of a new head by then counts as gone, until its next delivery.
const DELIVERED_WITHIN: Duration = Duration::from_secs(120);
/// How far the forge's clock may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
/// Where no webhook reports on CI, it is watched for this long after a change, on this many pull requests.
const CHECKS_WATCHED_FOR: Duration = Duration::from_secs(2 * 60 * 60);
const CHECKS_WATCHED: usize = 10;
/// A quick check can pass before a slow one has reported at all, so for this long none counts as the last.
const CHECKS_MAY_START_FOR: Duration = Duration::from_secs(15 * 60);

pub async fn perform(worker: &Worker, lease: &Lease, id: RepoId) -> Result<Next, JobError> {
    let repository = worker.repository(id).await?;
    let interval = worker.options.poll_interval;
    let looked = if repository.is_on_forge() {
        poll(worker, lease, &repository).await
    } else {
        refs::follow(worker, lease, &repository).await.map(|()| (None, AS_SAFETY_NET))
    };

    if let (Err(_), Some(Installed { app, installation: Some(id) })) = (&looked, repository.installation) {
        worker.installation_tokens.forget(app, id).await;
    }

    let mut tx = worker.store.begin().await?;
    let wait = match looked {
        Ok((cursor, multiple)) => {
            tx.note_synced(id, cursor).await?;
            let has_recovered = repository.problem.is_some();
            tx.retry_publishing(
                &repository,
                if has_recovered { now() } else { now() - RETRY_PUBLISHING_AFTER },
            )
            .await?;
            if has_recovered {
                tx.retry_runs(id, ORIGIN_CAUSES).await?;
            }
            if has_recovered && repository.publishing.reports_check() {
                tx.follow(Job::MergeQueue { repo: id });
            }
            interval * multiple
        }
        // Polling never gives up: the problem shows on the repository until a poll succeeds.
        Err(JobError::Permanent(cause)) => {
            tx.note_lasting_problem(&repository, cause.message).await?;
            interval
        }
        Err(error) => {
            tx.note_problem(id, error.to_string()).await?;
            rest_after(&error, interval)?
        }
    };
    tx.commit_under(lease).await?;
    Ok(Next::Again(wait))
}

type Looked = (Option<PollCursor>, u32);

/// While nothing changes, every request is a conditional one.
async fn poll(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<Looked, JobError> {
    let Forge { api, full_name } = &worker.forge(repository).await?;
    let (asked_at, has_token) = (now(), api.has_token());
    let mut cursor = repository.poll_cursor.clone().unwrap_or(PollCursor::at(asked_at - CLOCK_SKEW));
    let mut changed = match &repository.poll_cursor {
        None => api.open_pulls(full_name).await?,
        Some(_) => Vec::new(),
    };
    if let Poll::Changed { pulls, etag } =
        api.pulls_updated_since(full_name, cursor.updated_through, cursor.etag.as_deref()).await?
    {
        cursor.updated_through =
            pulls.iter().map(|pull| pull.updated_at).max().unwrap_or(cursor.updated_through);
        cursor.etag = etag;
        changed.extend(pulls);
    }
    // Without a token, a conditional request counts too.
    let found = match has_token || repository.poll_cursor.as_ref() != Some(&cursor) {
        true => api.repository_if_changed(full_name, cursor.repository_etag.as_deref()).await?,
        false => None,
    };
    let known_etag = cursor.repository_etag.clone();
    if let Some(Tagged { value, etag }) = found {
        worker.follow_name(repository, value).await?;
        cursor.repository_etag = etag;
    }
    let mut hook_works = repository.hook_accepted_at > repository.hook_refused_at;
    for request in changed {
        let is_old_news = request.updated_at + DELIVERED_WITHIN < asked_at;
        let admission =
            worker.observe(lease, repository, &Sighting { request, asked_at, announced: false }).await?;
        if hook_works && is_old_news && matches!(admission, Admission::Started(_)) {
            worker.store.db().note_hook_silent(repository.id).await?;
            hook_works = false;
        }
    }
    let has_moved =
        repository.poll_cursor.as_ref().is_none_or(|before| before.updated_through != cursor.updated_through);
    // Then nothing tells of a push that is no merge.
    let is_blind = !has_token || known_etag.is_none();
    if has_moved
        || cursor.repository_etag != known_etag
        || (is_blind && !refs::reviewed_pulls(worker, repository).await?.is_empty())
    {
        refs::follow(worker, lease, repository).await?;
    } else if is_blind {
        follow_default_branch(worker, lease, repository.id, worker.options.poll_interval * AS_SAFETY_NET)
            .await?;
    }
    if repository.publishing.reports_check()
        && let Some(queue) = api.merge_queue(full_name, cursor.queue_etag.as_deref()).await?
    {
        cursor.queue_etag = queue.etag;
        let mut tx = worker.store.begin().await?;
        tx.follow(Job::MergeQueue { repo: repository.id });
        tx.commit_under(lease).await?;
    }

    if has_token && (!hook_works || repository.poll_cursor.is_none()) {
        watch_checks(worker, lease, repository).await?;
    }
    let multiple = match (hook_works, has_token) {
        (true, _) => AS_SAFETY_NET,
        (false, false) => WITHOUT_TOKEN,
        (false, true) => 1,
    };
    Ok((Some(cursor), multiple))
}

async fn watch_checks(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<(), JobError> {
    let mut unsettled =
        worker.store.db().open_pulls_updated_after(repository.id, now() - CHECKS_WATCHED_FOR).await?;
    unsettled.retain(|pull| {
        let is_pending = |check: &Check| check.state == CheckState::Pending;
        pull.checks_state.is_none()
            || pull.checks.iter().flatten().any(is_pending)
            || pull.updated_at > now() - CHECKS_MAY_START_FOR
    });
    unsettled.sort_by_key(|pull| std::cmp::Reverse(pull.updated_at));
    let mut tx = worker.store.begin().await?;
    for pull in unsettled.iter().take(CHECKS_WATCHED) {
        tx.hasten(&Job::RefreshChecks { pull: pull.id }).await?;
    }
    Ok(tx.commit_under(lease).await?)
}
