//! Coding agents' sessions. All of a repository read the verdicts; the uploader and maintainers read the text.

mod archive;
mod bundle;
pub mod trends;
pub mod upload;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use tracegate_conduct::policy::Policy;
use tracegate_domain::{
    AgentSessionId, Cause, ConductTally, RepoId, Role, SessionEvent, SessionEvidence, SessionFile,
    SessionIndex, SessionStatus, SessionSummary, StoredEvent, Timestamp, Verdict,
};
use tracegate_store::{AgentSession, Deed, SessionSettings, TextReader, now};
use utoipa::{IntoParams, ToSchema};

use crate::App;
use crate::auth::{Access, Admin, Member, SessionAccess};
use crate::error::{AppError, Found, Result};
use crate::view::Linked;

const PAGE_SESSIONS: usize = 50;
const MAX_RETENTION_DAYS: u32 = 36_500;

#[derive(Serialize, ToSchema)]
pub struct SessionRow {
    pub id: AgentSessionId,
    pub repo_id: RepoId,
    /// Of its page.
    pub url: String,
    pub harness: String,
    /// `None` if it was picked up from the repository's checkpoints.
    pub uploader: Option<String>,
    pub branch: Option<String>,
    pub role: Option<String>,
    pub status: SessionStatus,
    pub verdict: Verdict,
    /// Why it is not verified, or why it waits for another try.
    pub cause: Option<Cause>,
    /// Of the last verification that ended.
    pub tally: ConductTally,
    /// False once the transcript is deleted, or has expired.
    pub transcript_kept: bool,
    pub expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub uploaded_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct SessionRecord {
    #[serde(flatten)]
    pub row: SessionRow,
    /// The transcript first.
    pub files: Vec<SessionFile>,
    /// Of the last verification that ended. It is of these files only while `status` is `verified`.
    pub summary: Option<SessionSummary>,
}

#[derive(Serialize, ToSchema)]
pub struct SessionList {
    pub items: Vec<SessionRow>,
    /// Pass it as `before` for the next page.
    pub next: Option<AgentSessionId>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    pub before: Option<i64>,
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TimelineQuery {
    /// From 0, which is the root agent's.
    #[serde(default)]
    pub lane: usize,
    /// From 1.
    pub page: Option<usize>,
    /// The number of an event on that page.
    pub event: Option<u64>,
}

impl TimelineQuery {
    pub fn page(&self) -> usize {
        self.page.unwrap_or(1)
    }
}

fn expiry(session: &AgentSession, settings: &SessionSettings) -> Option<Timestamp> {
    session.files_text.and(settings.retention()).map(|retention| session.uploaded_at + retention)
}

fn is_kept(session: &AgentSession, settings: &SessionSettings) -> bool {
    session.files_text.is_some() && expiry(session, settings).is_none_or(|expiry| expiry > now())
}

fn row(app: &App, session: &AgentSession, settings: &SessionSettings) -> SessionRow {
    SessionRow {
        id: session.id,
        repo_id: session.repo_id,
        url: format!("{}{}", app.public_url.as_str().trim_end_matches('/'), session.url()),
        harness: session.harness.clone(),
        uploader: session.uploader.clone(),
        branch: session.branch.clone(),
        role: session.role.clone(),
        status: session.status,
        verdict: session.verdict(),
        cause: session.cause.clone(),
        tally: session.tally,
        transcript_kept: is_kept(session, settings),
        expires_at: expiry(session, settings),
        created_at: session.created_at,
        uploaded_at: session.uploaded_at,
    }
}

pub async fn record(app: &App, session: &AgentSession) -> Result<SessionRecord> {
    let row = row(app, session, &app.store.db().session_settings().await?);
    Ok(SessionRecord { row, files: session.files(&app.vault)?, summary: session.summary(&app.vault)? })
}

pub async fn list(app: &App, access: &Access, query: &ListQuery) -> Result<SessionList> {
    let (mut db, before) = (app.store.db(), query.before.map(AgentSessionId));
    let found =
        db.agent_sessions(access.repository.id, before, Timestamp(0), PAGE_SESSIONS as u64 + 1).await?;
    let settings = db.session_settings().await?;
    let items: Vec<_> =
        found.iter().take(PAGE_SESSIONS).map(|session| row(app, session, &settings)).collect();
    Ok(SessionList { next: items.last().map(|last| last.id).filter(|_| found.len() > PAGE_SESSIONS), items })
}

pub fn may_read_text(SessionAccess { access, session }: &SessionAccess) -> bool {
    access.role == Role::Maintainer || session.uploader_id == Some(access.user().id)
}

fn check_reader(access: &SessionAccess) -> Result<()> {
    let message = "A transcript is for the person who uploaded it, and for the repository's maintainers.";
    may_read_text(access).then_some(()).ok_or_else(|| AppError::forbidden(message))
}

fn gone() -> AppError {
    AppError::new(StatusCode::GONE, "The transcript was deleted, or has expired. Its verdicts stay.")
}

async fn check_kept(app: &App, session: &AgentSession) -> Result<()> {
    is_kept(session, &app.store.db().session_settings().await?).then_some(()).ok_or_else(gone)
}

pub async fn verify_again(app: &App, access: &SessionAccess<Member>) -> Result<()> {
    check_kept(app, &access.session).await?;
    let mut tx = app.store.begin().await?;
    tx.verify_agent_session_again(access.session.id).await?.then_some(()).ok_or_else(gone)?;
    Ok(tx.commit().await?)
}

pub async fn delete_transcript(app: &App, access: &SessionAccess) -> Result<()> {
    check_reader(access)?;
    let mut tx = app.store.begin().await?;
    tx.delete_transcript(access.session.id, Timestamp(i64::MAX)).await?;
    access.access.commit(tx, Deed::TranscriptDeleted, &format!("Of session {}", access.session.id)).await
}

pub async fn save_settings(app: &App, admin: &Admin, mut settings: SessionSettings) -> Result<()> {
    settings.policy = settings.policy.filter(|policy| !policy.trim().is_empty());
    if let Some(Err(error)) = settings.policy.as_ref().map(|policy| Policy::parse("", policy.as_bytes())) {
        return Err(AppError::invalid(format!(
            "The policy cannot be used. Line {}: {}",
            error.line, error.message
        )));
    }
    if settings.retention_days.is_some_and(|days| !(1..=MAX_RETENTION_DAYS).contains(&days)) {
        return Err(AppError::invalid(format!(
            "Transcripts can be kept for 1 to {MAX_RETENTION_DAYS} days."
        )));
    }
    let mut tx = app.store.begin().await?;
    tx.save_session_settings(&settings).await?;
    admin.caller().commit(tx, Deed::SettingsSaved, &super::described("Agent sessions", &settings)).await
}

/// All that quotes a transcript. Only those who may read it get one.
pub struct Text {
    reader: TextReader,
    index: SessionIndex,
}

impl Text {
    pub async fn open(app: &App, access: &SessionAccess) -> Result<Self> {
        check_reader(access)?;
        let session = &access.session;
        check_kept(app, session).await?;
        let verified = session.verified_text().filter(|_| session.status == SessionStatus::Verified);
        let verified = verified
            .ok_or_else(|| AppError::conflict("The session is not verified. Its status says why."))?;
        let mut reader = app.store.read_text(&app.vault, verified.text);
        Ok(Self { index: reader.read_json(verified.index).await?, reader })
    }

    pub fn into_evidence(self) -> SessionEvidence {
        self.index.evidence
    }

    pub async fn report(&mut self) -> Result<Vec<u8>> {
        Ok(self.reader.read(self.index.report.clone()).await?)
    }

    pub async fn events(&mut self, query: TimelineQuery) -> Result<Vec<SessionEvent>> {
        Ok(self.page(query).await?.into_iter().map(|(event, _)| event).collect())
    }

    /// Of the page's first event, if none is named.
    pub async fn whole_event(&mut self, query: TimelineQuery) -> Result<Vec<u8>> {
        let mut page = self.page(query).await?.into_iter();
        match page.find(|(event, _)| query.event.is_none_or(|number| number == event.number)).found()? {
            (_, Some(whole)) => Ok(self.reader.read(whole).await?),
            (event, None) => Ok(event.plain_text().into_bytes()),
        }
    }

    async fn page(&mut self, query: TimelineQuery) -> Result<Vec<StoredEvent>> {
        let pages = self.index.pages.get(query.lane).found()?;
        if pages.is_empty() && query.page() == 1 {
            return Ok(Vec::new());
        }
        let page = query.page().checked_sub(1).and_then(|index| pages.get(index)).found()?;
        Ok(self.reader.read_json(page.clone()).await?)
    }
}
