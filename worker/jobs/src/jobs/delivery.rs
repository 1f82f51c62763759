//! A webhook is only a hint of where to look: the forge is asked what is true now.

use std::time::Duration;

use serde::Deserialize;
use tracegate_domain::{Cause, CauseKind, CommitSha};
use tracegate_git::CHECKPOINT_REFS;
use tracegate_store::{Admission, DeliveryState, Job, Lease, Origin, Repository};

use super::Next;
use super::index::follow_default_branch;
use crate::{JobError, Worker};

/// The actions that can change what is reviewed, or what is shown of a pull request.
const ACTIONS: &[&str] = &["edited", "closed", "converted_to_draft", "labeled", "unlabeled"];
const ANNOUNCING_ACTIONS: &[&str] = &["opened", "reopened", "synchronize", "ready_for_review"];

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    repository: Option<Identified>,
    pull_request: Option<Numbered>,
    #[serde(alias = "check_suite")]
    check_run: Option<Checked>,
    /// Of a commit status.
    sha: Option<CommitSha>,
    /// Of a push.
    #[serde(rename = "ref")]
    pushed: Option<String>,
}

#[derive(Deserialize)]
struct Identified {
    id: i64,
}

#[derive(Deserialize)]
struct Numbered {
    number: i64,
}

#[derive(Deserialize)]
struct Checked {
    head_sha: CommitSha,
}

type Outcome = (DeliveryState, String);

pub async fn perform(worker: &Worker, lease: &Lease, id: i64) -> Result<Next, JobError> {
    let Some((delivery, payload)) = worker.store.db().delivery(id).await? else { return Ok(Next::Done) };
    let repository = worker.repository(delivery.repo_id).await?;
    if repository.hook_accepted_at.is_none() || repository.hook_accepted_at < repository.hook_refused_at {
        worker.store.db().note_hook_accepted(repository.id).await?;
    }
    let (state, outcome) = match delivery.event.as_str() {
        "ping" => (DeliveryState::Done, "The webhook works.".to_owned()),
        "pull_request" | "push" | "check_run" | "check_suite" | "status" => {
            act(worker, lease, &repository, &payload).await?
        }
        _ => (DeliveryState::Ignored, "TraceGate has no use for this event.".to_owned()),
    };
    let mut tx = worker.store.begin().await?;
    tx.settle_delivery(id, state, outcome).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

async fn act(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    payload: &[u8],
) -> Result<Outcome, JobError> {
    let payload: Payload = serde_json::from_slice(payload).map_err(malformed)?;
    let sender = payload.repository.map(|repository| repository.id);
    if !matches!(repository.origin, Origin::Github { forge_id, .. } if Some(forge_id) == sender) {
        return Ok((DeliveryState::Ignored, "It is about another repository.".to_owned()));
    }
    if let Some(pushed) = payload.pushed {
        return look_at_push(worker, lease, repository, &pushed).await;
    }
    match (payload.pull_request, payload.check_run.map(|check| check.head_sha).or(payload.sha)) {
        (Some(pull), _) => look_at_pull(worker, lease, repository, pull.number, &payload.action).await,
        (None, Some(head)) => refresh_checks(worker, lease, repository, head).await,
        (None, None) => Err(malformed("it names no pull request and no commit")),
    }
}

fn malformed(problem: impl std::fmt::Display) -> JobError {
    JobError::Permanent(Cause::new(
        CauseKind::Forge,
        format!("The payload is not as GitHub describes it: {problem}."),
    ))
}

async fn look_at_push(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    pushed: &str,
) -> Result<Outcome, JobError> {
    if CHECKPOINT_REFS.iter().any(|refs| pushed.starts_with(refs.trim_end_matches('*'))) {
        let mut tx = worker.store.begin().await?;
        tx.hasten(&Job::Checkpoints { repo: repository.id }).await?;
        tx.commit_under(lease).await?;
        return Ok((DeliveryState::Done, "Picking up the checkpoints.".to_owned()));
    }
    let default = worker.store.db().refs(repository.id).await?.default_branch;
    if default.is_none_or(|branch| pushed.strip_prefix("refs/heads/") != Some(&branch)) {
        return Ok((DeliveryState::Ignored, "The push is not to the default branch.".to_owned()));
    }
    follow_default_branch(worker, lease, repository.id, Duration::ZERO).await?;
    Ok((DeliveryState::Done, "Indexing the default branch again.".to_owned()))
}

async fn look_at_pull(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    number: i64,
    action: &str,
) -> Result<Outcome, JobError> {
    let announced = ANNOUNCING_ACTIONS.contains(&action);
    if !announced && !ACTIONS.contains(&action) {
        return Ok((
            DeliveryState::Ignored,
            format!("#{number} {action:.60}: nothing that a review depends on."),
        ));
    }
    let sighting = worker.sighting(repository, number, announced).await?;
    let result = match worker.observe(lease, repository, &sighting).await? {
        Admission::Started(run) => format!("started review {run}."),
        Admission::Covered(run) => format!("review {run} already covers its head."),
        Admission::Skipped(cause) => format!("no review. {}", cause.explanation()),
        Admission::Outdated => "a newer state is already known.".to_owned(),
    };
    Ok((DeliveryState::Done, format!("#{number} {action}: {result}")))
}

async fn refresh_checks(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    head: CommitSha,
) -> Result<Outcome, JobError> {
    let pulls = worker.store.db().open_pulls_with_head(repository.id, head).await?;
    if pulls.is_empty() {
        return Ok((
            DeliveryState::Ignored,
            format!("No open pull request has {} as its head.", head.short()),
        ));
    }
    let mut tx = worker.store.begin().await?;
    for pull in &pulls {
        tx.hasten(&Job::RefreshChecks { pull: pull.id }).await?;
    }
    tx.commit_under(lease).await?;
    Ok((DeliveryState::Done, format!("Reading the checks of {} again.", head.short())))
}
