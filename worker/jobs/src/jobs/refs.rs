//! Lists a repository's refs, and follows those that have moved.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tracegate_domain::{CommitSha, PullId};
use tracegate_store::{Job, JobState, Lease, Pull, Refs, Repository};

use super::index::follow_default_branch;
use crate::{JobError, Worker};

type Tips = BTreeMap<String, String>;

/// Those whose reviews a moved base could outdate.
pub(super) async fn reviewed_pulls(worker: &Worker, repository: &Repository) -> Result<Vec<Pull>, JobError> {
    let mut pulls = worker.store.db().open_pulls(repository.id).await?;
    pulls.retain(|pull| pull.request.is_some() && pull.latest_run_id.is_some());
    Ok(pulls)
}

pub(super) async fn follow(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<(), JobError> {
    let (remote, before) = (worker.remote(repository).await?, worker.store.db().refs(repository.id).await?);
    let listed = crate::blocking(move || remote.refs()).await?;
    let (base_tips, in_doubt) =
        hold_against_bases(worker, repository, &before.base_tips, listed.tips).await?;
    let tips = Vec::from_iter(listed.checkpoints.into_values());
    let refs = Refs {
        default_branch: listed.default_branch,
        names: [listed.branches, listed.tags].concat(),
        checkpoints: (!tips.is_empty()).then(|| tracegate_store::digest(tips.concat())),
        base_tips,
    };
    let mut tx = worker.store.begin().await?;
    let pick_up = Job::Checkpoints { repo: repository.id };
    let has_died = tx.job_row(pick_up).await?.is_some_and(|row| row.state == JobState::Dead);
    if has_died || (refs.checkpoints.is_some() && refs.checkpoints != before.checkpoints) {
        tx.hasten(&pick_up).await?;
    }
    for pull in in_doubt {
        tx.hasten(&Job::CheckBase { pull }).await?;
    }
    tx.save_refs(repository.id, &refs).await?;
    tx.commit_under(lease).await?;
    follow_default_branch(worker, lease, repository.id, Duration::ZERO).await
}

/// A forge does not count a push to its base as a change of a pull request. One fetch serves all of them, and
/// those whose merge base is not plainly the same are returned, with the tips that were looked at.
async fn hold_against_bases(
    worker: &Worker,
    repository: &Repository,
    known: &Tips,
    mut tips: Tips,
) -> Result<(Tips, Vec<PullId>), JobError> {
    let pulls = reviewed_pulls(worker, repository).await?;
    let bases: BTreeSet<_> = pulls.iter().map(|pull| &pull.base_ref).collect();
    tips.retain(|branch, _| bases.contains(branch));
    let (mut reviewed, mut unsettled) = (Vec::<(PullId, String, CommitSha, CommitSha)>::new(), Vec::new());
    for pull in pulls
        .iter()
        .filter(|pull| tips.get(&pull.base_ref).is_some_and(|tip| known.get(&pull.base_ref) != Some(tip)))
    {
        let runs = worker.store.db().current_runs(pull).await?;
        match runs.iter().find_map(|run| run.head_sha.zip(run.merge_base)) {
            Some((head, merge_base)) => {
                reviewed.push((pull.id, format!("refs/heads/{}", pull.base_ref), head, merge_base))
            }
            // It may have fetched the base just before the push.
            None if runs.iter().any(|run| run.status.is_active()) => unsettled.push(&pull.base_ref),
            None => {}
        }
    }
    tips.retain(|branch, _| !unsettled.contains(&branch));
    if reviewed.is_empty() {
        return Ok((tips, Vec::new()));
    }
    let in_doubt = worker.with_git(repository, move |mirror, remote| {
        let bases: BTreeSet<_> = reviewed.iter().map(|(_, base, ..)| base.clone()).collect();
        mirror.fetch(remote, &Vec::from_iter(bases))?;
        reviewed.retain(|(_, base, head, before)| {
            mirror.resolve(base).and_then(|base| mirror.merge_base(base, *head)).ok() != Some(*before)
        });
        Ok(reviewed.into_iter().map(|(pull, ..)| pull).collect())
    });
    Ok((tips, in_doubt.await?))
}
