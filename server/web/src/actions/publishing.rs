//! Previewing what would go to the forge, and publishing exactly that.

use serde::{Deserialize, Serialize};
use tracegate_domain::{CommitSha, FixStatus, PublishFacts, Publishing, Resolution, Timestamp};
use tracegate_publish::{Approved, Draft, Note, suggestion_note};
use tracegate_store::{Deed, Fix, Job, Linked, Publication, Pull, Repository, Run, StoredCommand, digest};
use utoipa::ToSchema;

use crate::App;
use crate::auth::{Access, FixAccess, Member, PullAccess};
use crate::error::{AppError, Found, Result};

/// Their job runs at once, so more than this are waiting only if the forge is down.
const MAX_WAITING: usize = 20;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// Stands for all the text below. Send it back to publish.
    pub digest: String,
    pub head: CommitSha,
    /// The summary comment, as Markdown. Absent for a suggestion.
    pub summary: Option<String>,
    /// The threads that would be opened, or changed.
    pub threads: Vec<Note>,
    #[serde(skip)]
    content: Approved,
}

#[derive(Serialize, ToSchema)]
pub struct PublishState {
    pub settings: Publishing,
    /// Whether a worker has yet to bring the forge up to date.
    pub busy: bool,
    /// Why the forge is behind.
    pub problem: Option<String>,
    /// What was left out, and why.
    pub remarks: Vec<String>,
    /// The head that the summary on the forge speaks of, and since when.
    pub published_head: Option<CommitSha>,
    pub published_at: Option<Timestamp>,
    /// Absent until a review of the present head has ended.
    pub preview: Option<Preview>,
    /// The oldest first.
    pub commands: Vec<StoredCommand>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// The preview's.
    pub digest: String,
}

impl Preview {
    fn new(head: CommitSha, summary: Option<String>, threads: Vec<Note>, content: Approved) -> Self {
        Self {
            digest: digest(serde_json::json!((head, &content)).to_string()),
            head,
            summary,
            threads,
            content,
        }
    }
}

async fn facts(app: &App, repository: &Repository, pull: &Pull, run: Option<&Run>) -> Result<PublishFacts> {
    let elsewhere = || AppError::invalid("A comparison has no pull request to publish on.");
    app.store.db().publish_facts(&app.vault, repository, pull, run).await?.ok_or_else(elsewhere)
}

pub async fn state(app: &App, repository: &Repository, pull: &Pull) -> Result<PublishState> {
    let mut db = app.store.db();
    // A command commits with the job that answers it, so one read after the job could look answered already.
    let commands = db.commands(pull.id).await?;
    let busy = db.is_job_due(Job::Publish { pull: pull.id }).await?;
    let Publication { posted, problem, .. } = db.publication(pull.id).await?;
    let run = db.run_to_publish(pull, |_| true).await?.filter(|run| !run.status.is_active());
    let facts = facts(app, repository, pull, run.as_ref()).await?;
    let preview = run.map(|run| {
        let draft = Draft::of(&facts);
        let known = |note: &Note| posted.comments.get(&note.key);
        let changes = |note: &&Note| {
            known(note)
                .map_or(note.anchor.is_some(), |it| it.version.as_deref() != Some(note.standing.as_str()))
        };
        let summary = draft.summary(|note| note.anchor.is_some() || known(note).is_some());
        let threads = draft.notes.iter().filter(changes).cloned().collect();
        Preview::new(draft.head, Some(summary), threads, Approved::Review(run.id, draft))
    });
    let refused = posted.refused.filter(|(head, _)| pull.head_sha == Some(*head));
    let refused =
        refused.map(|(_, why)| format!("The findings are in the summary, and not on their lines. {why}"));
    Ok(PublishState {
        settings: repository.publishing,
        busy,
        problem,
        remarks: refused.into_iter().chain(posted.dropped).collect(),
        published_head: posted.summarised.map(|(head, _)| head),
        published_at: posted.summarised.map(|(_, at)| at),
        preview,
        commands,
    })
}

pub async fn publish(app: &App, PullAccess { access, pull }: &PullAccess<Member>, seen: Seen) -> Result<()> {
    let none = || AppError::conflict("No review of this head has ended.");
    approve(app, access, pull, state(app, &access.repository, pull).await?.preview.ok_or_else(none)?, seen)
        .await
}

pub async fn suggestion(app: &App, repository: &Repository, fix: &Fix) -> Result<(Pull, Preview)> {
    let mut db = app.store.db();
    let pull = db.pull(fix.pull_id).await?.found()?;
    if (fix.status, fix.resolution) != (FixStatus::Completed, Some(Resolution::Resolved))
        || fix.is_outdated(&pull)
    {
        return Err(AppError::conflict("Only a fix that is resolved at the present head can be suggested."));
    }
    let run = db.run(fix.run_id).await?.filter(|run| !run.stale);
    let facts = facts(app, repository, &pull, run.as_ref()).await?;
    let lines = db.last_attempt(fix.id).await?.and_then(|attempt| attempt.inspection?.suggestion);
    let note = suggestion_note(&facts, (fix.id, fix.finding_id, &fix.url()), lines.as_ref())
        .map_err(|why| AppError::conflict(format!("{why} Download the patch instead.")))?;
    Ok((pull, Preview::new(fix.head_sha, None, vec![note.clone()], Approved::Suggestion(note))))
}

pub async fn suggest(app: &App, FixAccess { access, fix }: &FixAccess<Member>, seen: Seen) -> Result<()> {
    let (pull, preview) = suggestion(app, &access.repository, fix).await?;
    approve(app, access, &pull, preview, seen).await
}

async fn approve(
    app: &App,
    access: &Access<Member>,
    pull: &Pull,
    preview: Preview,
    seen: Seen,
) -> Result<()> {
    if !access.repository.publishing.is_on() {
        return Err(AppError::conflict(
            "Publishing is off for this repository. A maintainer can switch it on.",
        ));
    } else if preview.digest != seen.digest {
        return Err(AppError::conflict("It has changed since your preview. Look again."));
    }
    let mut tx = app.store.begin().await?;
    tx.lock_pull(pull.id).await?.found()?;
    if tx.approvals(pull.id).await?.len() >= MAX_WAITING {
        return Err(AppError::conflict("Earlier publications are still waiting for the forge."));
    }
    tx.approve(pull.id, preview.head, &access.user().login, &preview.content).await?;
    let what = if preview.summary.is_some() { "the review" } else { "a suggestion" };
    access
        .commit(tx, Deed::PublicationApproved, &format!("#{} at {}: {what}", pull.slug, preview.head.short()))
        .await
}

/// From what is stored: no model is asked again.
pub async fn retry(app: &App, target: &PullAccess<Member>) -> Result<()> {
    let mut tx = app.store.begin().await?;
    tx.follow_on_forge(&target.access.repository, target.pull.id);
    Ok(tx.commit().await?)
}
