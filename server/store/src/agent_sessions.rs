//! Coding agents' sessions. Beyond the harness and the counts of verdicts, all that comes from one is sealed.

use std::ops::Range;
use std::time::Duration;

use sea_query::{Expr, ExprTrait, Order};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracegate_domain::{
    AgentSessionId, Cause, CauseKind, ConductTally, RepoId, SessionFile, SessionStatus, SessionSummary,
    Timestamp, UserId, Verdict,
};
use utoipa::ToSchema;

use crate::sql::{Values, after, is, not_after, pack, select, unpack};
use crate::{Db, Error, Job, Linked, NoticeKind, Result, Store, TextId, Tx, User, Vault, now};

const TABLE: &str = "agent_sessions";
const MAX_BRANCHES: usize = 100;
const SETTINGS: &str = "agent_sessions";

/// What administrators decide for all agents' sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionSettings {
    /// In the form of `.anatrace.yaml`. It holds in every repository, beside that repository's own.
    pub policy: Option<String>,
    /// For how long after its last upload a transcript is kept. `None` keeps it until someone deletes it.
    pub retention_days: Option<u32>,
}

impl Default for SessionSettings {
    fn default() -> Self {
        Self { policy: None, retention_days: Some(90) }
    }
}

impl SessionSettings {
    pub fn retention(&self) -> Option<Duration> {
        self.retention_days.map(|days| Duration::from_secs(u64::from(days) * 24 * 60 * 60))
    }
}

/// What a verification wrote, and where in it the `SessionIndex` lies.
#[derive(Clone, Debug)]
pub struct VerifiedText {
    pub text: TextId,
    pub index: Range<u64>,
}

json_fields!(SessionSettings, ConductTally, Range<u64>, Vec<String>);
word_fields!(SessionStatus);

record!(
    "agent_sessions",
    #[derive(Clone, Debug)]
    pub struct AgentSession {
        pub id: AgentSessionId,
        pub repo_id: RepoId,
        identity: String,
        pub harness: String,
        /// `None` for one that the repository carries.
        pub uploader_id: Option<UserId>,
        pub uploader: Option<String>,
        /// The last one that was named, and all of them.
        pub branch: Option<String>,
        pub branches: Vec<String>,
        /// What the root agent is bound to.
        pub role: Option<String>,
        pub status: SessionStatus,
        pub cause: Option<Cause>,
        pub tally: ConductTally,
        files: Vec<u8>,
        summary: Option<Vec<u8>>,
        /// The files, one after another. `None` once they are deleted.
        pub files_text: Option<TextId>,
        verified_text: Option<TextId>,
        verified_index: Option<Range<u64>>,
        pub created_at: Timestamp,
        pub uploaded_at: Timestamp,
    }
);

fn context(repo: RepoId, identity: &str, part: &str) -> String {
    format!("repository {repo} agent session {identity} {part}")
}

impl AgentSession {
    pub fn verdict(&self) -> Verdict {
        Verdict::of_session(self.status, self.tally)
    }

    /// The transcript first.
    pub fn files(&self, vault: &Vault) -> Result<Vec<SessionFile>> {
        self.open(vault, &self.files, "files")
    }

    /// Of the last verification that ended.
    pub fn summary(&self, vault: &Vault) -> Result<Option<SessionSummary>> {
        self.summary.as_ref().map(|sealed| self.open(vault, sealed, "summary")).transpose()
    }

    pub fn verified_text(&self) -> Option<VerifiedText> {
        Some(VerifiedText { text: self.verified_text?, index: self.verified_index.clone()? })
    }

    fn open<T: DeserializeOwned>(&self, vault: &Vault, sealed: &[u8], part: &str) -> Result<T> {
        unpack(&vault.open_bytes(sealed, &context(self.repo_id, &self.identity, part))?)
    }
}

pub struct SessionUpload<'a> {
    pub repo: RepoId,
    /// A hash of what tells the session from all others.
    pub identity: String,
    pub harness: String,
    pub uploader: Option<&'a User>,
    pub branch: Option<String>,
    pub role: Option<String>,
    pub files: Vec<SessionFile>,
}

fn texts(files: Option<TextId>, verified: Option<VerifiedText>) -> Values {
    let (text, index) = verified.map(|verified| (verified.text, verified.index)).unzip();
    values!["files_text" => files, "verified_text" => text, "verified_index" => index]
}

fn standing(status: SessionStatus, cause: Option<Cause>) -> Values {
    values!["status" => status, "cause" => cause]
}

impl Db {
    pub async fn session_settings(&mut self) -> Result<SessionSettings> {
        Ok(self
            .column("settings", "value", is("name", &SETTINGS.to_owned()))
            .await?
            .pop()
            .unwrap_or_default())
    }

    pub async fn agent_session(&mut self, id: AgentSessionId) -> Result<Option<AgentSession>> {
        self.find(is("id", &id)).await
    }

    pub async fn agent_session_known_as(
        &mut self,
        repo: RepoId,
        identity: &str,
    ) -> Result<Option<AgentSession>> {
        self.find(is("repo_id", &repo).and(is("identity", &identity.to_owned()))).await
    }

    /// The newest first.
    pub async fn agent_sessions(
        &mut self,
        repo: RepoId,
        before: Option<AgentSessionId>,
        since: Timestamp,
        limit: u64,
    ) -> Result<Vec<AgentSession>> {
        let mut query = select::<AgentSession>();
        query
            .and_where(is("repo_id", &repo).and(after("created_at", &since)))
            .and_where_option(before.map(|id| Expr::col("id").lt(id.0)));
        self.all(query.order_by("id", Order::Desc).limit(limit)).await
    }
}

impl Tx {
    /// What has expired by the new settings is deleted at once.
    pub async fn save_session_settings(&mut self, settings: &SessionSettings) -> Result<()> {
        self.upsert("settings", &["name"], values!["name" => SETTINGS.to_owned(), "value" => *settings])
            .await?;
        self.check_policy(None).await?;
        self.hasten(&Job::Sweep).await
    }

    /// Stores an upload in place of `seen`, and has it verified. Fails with [`Error::Duplicate`] if another upload
    /// came between.
    pub async fn save_agent_session(
        &mut self,
        vault: &Vault,
        upload: &SessionUpload<'_>,
        seen: Option<&AgentSession>,
        text: TextId,
    ) -> Result<AgentSessionId> {
        self.keep_repository(upload.repo).await?;
        let files =
            vault.seal_bytes(&pack(&upload.files)?, &context(upload.repo, &upload.identity, "files"))?;
        let branch = upload.branch.clone().or_else(|| seen?.branch.clone());
        let mut branches = seen.map(|seen| seen.branches.clone()).unwrap_or_default();
        branches.extend(branch.clone().filter(|it| !branches.contains(it) && branches.len() < MAX_BRANCHES));
        // The first stays, or the uploader could step out from under a role's rules.
        let role = seen.and_then(|seen| seen.role.clone()).or_else(|| upload.role.clone());
        let mut row = values!["files" => files, "branch" => branch, "branches" => branches, "role" => role, "uploaded_at" => now()];
        row.extend([texts(Some(text), None), standing(SessionStatus::Verifying, None)].concat());
        let id = match seen {
            Some(seen) => {
                // Each sealing has a nonce of its own, so equal bytes are the same upload.
                if self.lock_agent_session(seen.id).await?.is_none_or(|now| now.files != seen.files) {
                    return Err(Error::Duplicate);
                }
                self.update(TABLE, is("id", &seen.id), row).await?;
                seen.id
            }
            None => {
                row.extend(values![
                    "repo_id" => upload.repo,
                    "identity" => upload.identity,
                    "harness" => upload.harness,
                    "uploader_id" => upload.uploader.map(|user| user.id),
                    "uploader" => upload.uploader.map(|user| user.login.clone()),
                    "tally" => ConductTally::default(),
                    "created_at" => now(),
                ]);
                self.insert(TABLE, row).await?
            }
        };
        self.keep_texts(id, &[text]).await?;
        self.hasten(&Job::VerifySession { session: id }).await?;
        Ok(id)
    }

    /// Returns whether the transcript is still there to be verified.
    pub async fn verify_agent_session_again(&mut self, id: AgentSessionId) -> Result<bool> {
        let stored = is("id", &id).and(Expr::col("files_text").is_not_null());
        let is_there = self.update(TABLE, stored, standing(SessionStatus::Verifying, None)).await?;
        if is_there {
            self.hasten(&Job::VerifySession { session: id }).await?;
        }
        Ok(is_there)
    }

    /// Commit it under the job's lease, which any change of the session ends.
    pub async fn finish_agent_session(
        &mut self,
        vault: &Vault,
        session: &AgentSession,
        (tally, summary): (ConductTally, &SessionSummary),
        verified: VerifiedText,
    ) -> Result<()> {
        let summary =
            vault.seal_bytes(&pack(summary)?, &context(session.repo_id, &session.identity, "summary"))?;
        let kept: Vec<_> = session.files_text.into_iter().chain([verified.text]).collect();
        let row = [
            values!["tally" => tally, "summary" => summary],
            standing(SessionStatus::Verified, None),
            texts(session.files_text, Some(verified)),
        ];
        self.keep_repository(session.repo_id).await?;
        self.update(TABLE, is("id", &session.id), row.concat()).await?;
        self.hasten(&Job::PlaceSession { repo: session.repo_id, session: session.id }).await?;
        if tally.violated > session.tally.violated {
            let text = format!(
                "Session {}: {}.",
                session.id,
                Verdict::of_session(SessionStatus::Verified, tally).text
            );
            let readers =
                session.uploader_id.into_iter().chain(self.maintainers(session.repo_id).await?).collect();
            self.notify(session.repo_id, NoticeKind::Violation, text, session.url(), readers).await?;
        }
        self.keep_texts(session.id, &kept).await
    }

    pub async fn fail_agent_session(
        &mut self,
        id: AgentSessionId,
        cause: Cause,
        retried: bool,
    ) -> Result<()> {
        let status = if retried { SessionStatus::Verifying } else { SessionStatus::Failed };
        self.update(TABLE, is("id", &id), standing(status, Some(cause))).await?;
        match self.agent_session(id).await?.filter(|_| !retried) {
            Some(session) => self.hasten(&Job::PlaceSession { repo: session.repo_id, session: id }).await,
            None => Ok(()),
        }
    }

    /// Deletes the transcript and all that quotes it, unless it was uploaded after `until`. Verdicts and hashes stay.
    pub async fn delete_transcript(&mut self, id: AgentSessionId, until: Timestamp) -> Result<()> {
        let session = self.lock_agent_session(id).await?;
        let Some(session) = session.filter(|session| session.uploaded_at <= until) else { return Ok(()) };
        if session.status == SessionStatus::Verifying {
            let cause =
                Cause::new(CauseKind::Cancelled, "The transcript was deleted before it was verified.");
            self.fail_agent_session(id, cause, false).await?;
        }
        self.update(TABLE, is("id", &id), texts(None, None)).await?;
        self.cancel_job(Job::VerifySession { session: id });
        self.keep_texts(id, &[]).await
    }

    async fn lock_agent_session(&mut self, id: AgentSessionId) -> Result<Option<AgentSession>> {
        Ok(self.lock(is("id", &id)).await?.pop())
    }
}

impl Store {
    pub async fn expire_transcripts(&self) -> Result<()> {
        let mut db = self.db();
        db.sweep_texts().await?;
        let Some(retention) = db.session_settings().await?.retention() else { return Ok(()) };
        let until = now() - retention;
        let expired = not_after("uploaded_at", &until).and(Expr::col("files_text").is_not_null());
        for id in db.column(TABLE, "id", expired).await? {
            let mut tx = self.begin().await?;
            tx.delete_transcript(id, until).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
