//! Polls a repository. With a working webhook it only catches what was missed, and so runs seldom.

use std::time::Duration;

use tracegate_domain::{Check, CheckState, RepoId};
use tracegate_forge::Poll;
use tracegate_store::{Job, Lease, PollCursor, Refs, Repository, Sighting, now};

use super::Next;
use super::index::follow_default_branch;
use crate::origin::Forge;
use crate::{JobError, Worker};

/// Multiples of the poll interval. Without a token GitHub allows 60 requests an hour.
const WITHOUT_TOKEN: u32 = 5;
const AS_SAFETY_NET: u32 = 15;
/// How far GitHub's clock may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
/// Where no webhook reports on CI, it is watched for this long after a change, on this many pull requests.
const CHECKS_WATCHED_FOR: Duration = Duration::from_secs(2 * 60 * 60);
const CHECKS_WATCHED: usize = 10;
/// A quick check can pass before a slow one has reported at all, so for this long none counts as the last.
const CHECKS_MAY_START_FOR: Duration = Duration::from_secs(15 * 60);

pub async fn perform(worker: &Worker, lease: &Lease, id: RepoId) -> Result<Next, JobError> {
    let repository = worker.repository(id).await?;
    let interval = worker.options.poll_interval;
    let looked = if repository.is_on_github() {
        poll(worker, lease, &repository).await
    } else {
        list_refs(worker, lease, &repository).await.map(|()| (None, AS_SAFETY_NET))
    };

    let mut tx = worker.store.begin().await?;
    let wait = match looked {
        Ok((cursor, multiple)) => {
            tx.note_synced(id, cursor).await?;
            interval * multiple
        }
        Err(JobError::LeaseLost) => return Err(JobError::LeaseLost),
        // Polling never gives up: the problem shows on the repository until a poll succeeds.
        Err(error) => {
            tx.note_problem(id, error.to_string()).await?;
            if let JobError::Postponed(_, wait) = error { wait } else { interval }
        }
    };
    tx.commit_under(lease).await?;
    Ok(Next::Again(wait))
}

type Looked = (Option<PollCursor>, u32);

async fn list_refs(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<(), JobError> {
    let remote = worker.remote(repository).await?;
    let listed = crate::blocking(move || remote.refs()).await?;
    let tips = Vec::from_iter(listed.checkpoints.into_values());
    let checkpoints = (!tips.is_empty()).then(|| tracegate_store::digest(tips.concat()));
    let refs = Refs {
        default_branch: listed.default_branch,
        names: [listed.branches, listed.tags].concat(),
        checkpoints,
    };
    let mut tx = worker.store.begin().await?;
    if refs.checkpoints.is_some() && refs.checkpoints != tx.refs(repository.id).await?.checkpoints {
        tx.hasten(&Job::Checkpoints { repo: repository.id }).await?;
    }
    tx.save_refs(repository.id, &refs).await?;
    tx.commit_under(lease).await?;
    follow_default_branch(worker, lease, repository.id, Duration::ZERO).await
}

async fn poll(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<Looked, JobError> {
    let forge = worker.forge(repository).await?;
    let Forge { github, full_name, has_token } = &forge;
    let asked_at = now();
    let (changed, cursor) = match repository.poll_cursor.clone() {
        None => (
            github.open_pulls(full_name).await?,
            PollCursor { updated_through: asked_at - CLOCK_SKEW, etag: None },
        ),
        Some(cursor) => match github
            .pulls_updated_since(full_name, cursor.updated_through, cursor.etag.as_deref())
            .await?
        {
            Poll::Unchanged => (Vec::new(), cursor),
            Poll::Changed { pulls, etag } => {
                let updated_through =
                    pulls.iter().map(|pull| pull.updated_at).max().unwrap_or(cursor.updated_through);
                (pulls, PollCursor { updated_through, etag })
            }
        },
    };
    let has_news = !changed.is_empty() || repository.poll_cursor.as_ref() != Some(&cursor);
    if has_news {
        worker.confirm_name(repository, &forge).await?;
    }
    for request in changed {
        worker.observe(lease, repository, &Sighting { request, asked_at, announced: false }).await?;
    }
    if has_news {
        list_refs(worker, lease, repository).await?;
    } else {
        // A push that is no merge changes no pull request.
        follow_default_branch(worker, lease, repository.id, worker.options.poll_interval * AS_SAFETY_NET)
            .await?;
    }

    let hook_works = repository.hook_accepted_at > repository.hook_refused_at;
    if *has_token && (!hook_works || repository.poll_cursor.is_none()) {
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
