//! A webhook is only a hint of where to look: the forge is asked what is true now.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tracegate_domain::{CHECK_PREFIX, Cause, CauseKind, CommitSha};
use tracegate_forge::QueuedCommit;
use tracegate_git::CHECKPOINT_REFS;
use tracegate_publish::Command;
use tracegate_store::{Admission, DeliveryState, Job, Lane, Lease, Repository, RunRequest};

use super::index::follow_default_branch;
use super::{Next, refs, removed};
use crate::{JobError, Worker};

/// The actions that can change what is reviewed, or what is shown of a pull request.
const ACTIONS: &[&str] = &[
    "edited",
    "closed",
    "deleted",
    "converted_to_draft",
    "labeled",
    "unlabeled",
    "label_updated",
    "label_cleared",
];
const ANNOUNCING_ACTIONS: &[&str] =
    &["opened", "reopened", "synchronize", "synchronized", "ready_for_review"];
/// The last three are Gitea's reviews, whose payloads leave their comments out.
const COMMENT_EVENTS: &[&str] = &[
    "issue_comment",
    "pull_request_review_comment",
    "pull_request_comment",
    "pull_request_approved",
    "pull_request_rejected",
];

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    repository: Option<Identified>,
    pull_request: Option<Numbered>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    #[serde(alias = "check_suite")]
    check_run: Option<Checked>,
    /// Of a commit status.
    sha: Option<CommitSha>,
    context: Option<String>,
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
    name: Option<String>,
}

#[derive(Deserialize)]
struct Issue {
    number: i64,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

type Outcome = (DeliveryState, String);

fn ignored(why: &str) -> Result<Outcome, JobError> {
    Ok((DeliveryState::Ignored, why.to_owned()))
}

pub async fn perform(worker: &Worker, lease: &Lease, id: i64) -> Result<Next, JobError> {
    let mut db = worker.store.db();
    let Some((delivery, payload)) = db.delivery(id).await? else { return Ok(Next::Done) };
    let repository = match delivery.repo_id {
        Some(repo) => Some(worker.repository(repo).await?),
        None => None,
    };
    if let Some(it) = repository
        .as_ref()
        .filter(|it| it.hook_accepted_at.is_none() || it.hook_accepted_at < it.hook_refused_at)
    {
        db.note_hook_accepted(it.id).await?;
    }
    let (state, outcome) = match (delivery.event.as_str(), repository, delivery.app_id) {
        ("ping", ..) => (DeliveryState::Done, "The webhook works.".to_owned()),
        ("installation" | "installation_repositories", _, Some(app)) => {
            start(worker, lease, &[Job::Installations { app }], "Following the installations.").await?
        }
        ("membership" | "organization" | "team", None, Some(_)) => {
            let jobs: Vec<_> = db
                .repositories_following_roles()
                .await?
                .into_iter()
                .map(|repo| Job::Roles { repo })
                .collect();
            start(worker, lease, &jobs, "Reading the permissions again.").await?
        }
        (event, Some(repository), _) => act(worker, lease, &repository, event, &payload).await?,
        (_, None, _) => ignored("It is about no enrolled repository.")?,
    };
    let mut tx = worker.store.begin().await?;
    tx.settle_delivery(id, state, outcome).await?;
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

async fn start(worker: &Worker, lease: &Lease, jobs: &[Job], outcome: &str) -> Result<Outcome, JobError> {
    let mut tx = worker.store.begin().await?;
    for &job in jobs {
        if job.lane() == Lane::Publishing { tx.follow(job) } else { tx.hasten(&job).await? }
    }
    tx.commit_under(lease).await?;
    Ok((DeliveryState::Done, outcome.to_owned()))
}

async fn act(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    event: &str,
    payload: &[u8],
) -> Result<Outcome, JobError> {
    let repo = repository.id;
    let read = || {
        let payload: Payload = serde_json::from_slice(payload).map_err(malformed)?;
        let sender = payload.repository.as_ref().map(|repository| repository.id);
        Ok::<_, JobError>((repository.hosted().map(|it| it.forge_id) == sender).then_some(payload))
    };
    let payload = match event {
        "repository" => {
            return start(worker, lease, &[Job::Sync { repo }], "Looking at the repository again.").await;
        }
        "member" | "team" | "team_add" if repository.follows_roles => {
            return start(worker, lease, &[Job::Roles { repo }], "Reading the permissions again.").await;
        }
        "merge_group" => return look_at_queue(worker, lease, repository).await,
        "pull_request" | "push" | "check_run" | "check_suite" | "status" => read()?,
        _ if COMMENT_EVENTS.contains(&event) => read()?,
        _ => return ignored("TraceGate has no use for this event."),
    };
    let Some(payload) = payload else { return ignored("It is about another repository.") };
    if COMMENT_EVENTS.contains(&event) {
        return look_at_comment(worker, lease, repository, payload).await;
    } else if let Some(pushed) = payload.pushed {
        return look_at_push(worker, lease, repository, &pushed).await;
    }
    let name = payload.check_run.as_ref().and_then(|check| check.name.clone()).or(payload.context);
    match (payload.pull_request, payload.check_run.map(|check| check.head_sha).or(payload.sha)) {
        (Some(pull), _) => look_at_pull(worker, lease, repository, pull.number, &payload.action).await,
        (None, Some(head)) if name.is_some_and(|name| name.starts_with(CHECK_PREFIX)) => {
            match payload.action.as_str() {
                "rerequested" => review_again(worker, lease, repository, head).await,
                _ => ignored("It is about TraceGate's own check."),
            }
        }
        // A suite has no name, and only its own App hears that it is asked for again.
        (None, Some(head)) if event == "check_suite" && payload.action == "rerequested" => {
            review_again(worker, lease, repository, head).await
        }
        (None, Some(head)) => refresh_checks(worker, lease, repository, head).await,
        (None, None) => Err(malformed("it names no pull request and no commit")),
    }
}

async fn look_at_queue(worker: &Worker, lease: &Lease, repository: &Repository) -> Result<Outcome, JobError> {
    if !repository.publishing.reports_check() {
        return ignored("The gate is not reported as a check.");
    }
    start(worker, lease, &[Job::MergeQueue { repo: repository.id }], "Reporting on the merge queue.").await
}

async fn look_at_comment(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    payload: Payload,
) -> Result<Outcome, JobError> {
    let on_issue = payload.issue.filter(|issue| issue.pull_request.is_some()).map(|issue| issue.number);
    let Some(number) = payload.pull_request.map(|pull| pull.number).or(on_issue) else {
        return ignored("The comment is not on a pull request.");
    };
    if payload.comment.is_some_and(|it| Command::parse(&it.body.unwrap_or_default(), None).is_none()) {
        return ignored("The comment is no command.");
    } else if !repository.publishing.takes_commands() {
        return ignored("Commands are switched off.");
    }
    worker.observe(lease, repository, &worker.sighting(repository, number, false).await?).await?;
    let pull = worker.store.db().pull_at(repository.id, &number.to_string()).await?.ok_or_else(removed)?;
    start(worker, lease, &[Job::Commands { pull: pull.id }], &format!("Reading the commands on #{number}."))
        .await
}

/// GitHub shows the button to those with write access alone.
async fn review_again(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    head: CommitSha,
) -> Result<Outcome, JobError> {
    if !repository.publishing.takes_commands() {
        return ignored("Commands are switched off.");
    }
    let mut tx = worker.store.begin().await?;
    for pull in tx.open_pulls_with_head(repository.id, head).await? {
        if let Some(pull) = tx.lock_pull(pull.id).await? {
            tx.request_run(&pull, RunRequest::Command).await?;
        }
    }
    tx.commit_under(lease).await?;
    Ok((DeliveryState::Done, format!("Reviewing {} again, if it is still a head.", head.short())))
}

fn malformed(problem: impl std::fmt::Display) -> JobError {
    JobError::Permanent(Cause::new(
        CauseKind::Forge,
        format!("The payload is not as the forge describes it: {problem}."),
    ))
}

async fn look_at_push(
    worker: &Worker,
    lease: &Lease,
    repository: &Repository,
    pushed: &str,
) -> Result<Outcome, JobError> {
    if CHECKPOINT_REFS.iter().any(|refs| pushed.starts_with(refs.trim_end_matches('*'))) {
        return start(
            worker,
            lease,
            &[Job::Checkpoints { repo: repository.id }],
            "Picking up the checkpoints.",
        )
        .await;
    } else if pushed.starts_with(QueuedCommit::BRANCHES) {
        return look_at_queue(worker, lease, repository).await;
    }
    let branch = pushed.strip_prefix("refs/heads/");
    if refs::reviewed_pulls(worker, repository).await?.iter().any(|pull| Some(&*pull.base_ref) == branch) {
        refs::follow(worker, lease, repository).await?;
        return Ok((DeliveryState::Done, "Following a base branch of open pull requests.".to_owned()));
    }
    let default = worker.store.db().refs(repository.id).await?.default_branch;
    if default.is_none_or(|default| branch != Some(&default)) {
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
    let jobs: Vec<_> = pulls.iter().map(|pull| Job::RefreshChecks { pull: pull.id }).collect();
    start(worker, lease, &jobs, &format!("Reading the checks of {} again.", head.short())).await
}
