//! Reading a pull request's findings, deciding on one, and asking about one.

use serde::{Deserialize, Serialize};
use tracegate_domain::{
    DecisionKind, MAX_QUESTION_CHARACTERS, MAX_REASON_CHARACTERS, Tone, Verdict, agent_prompt,
};
use tracegate_store::{Db, Deed, HistoryEntry, Pull, Question, Run, TrackedFinding};
use utoipa::ToSchema;

use super::reviews::KeyChoice;
use super::some_lines;
use crate::App;
use crate::auth::{FindingAccess, Member};
use crate::error::{AppError, Found, Result};

#[derive(Serialize, ToSchema)]
pub struct FindingList {
    /// The pull request's.
    pub title: String,
    /// The newest run. Unless it is complete and not stale, a short list says nothing.
    pub run: Option<Run>,
    pub verdict: Verdict,
    /// The most severe first.
    pub findings: Vec<TrackedFinding>,
}

impl FindingList {
    pub async fn load(db: &mut Db, pull: Pull) -> Result<Self> {
        let run = db.latest_run(&pull).await?;
        let unreviewed = || Verdict { tone: Tone::Neutral, text: "Not reviewed".to_owned() };
        Ok(Self {
            verdict: run.as_ref().map_or_else(unreviewed, Run::verdict),
            findings: db.findings_of(pull.id).await?,
            title: pull.title,
            run,
        })
    }

    pub fn prompt(&self, wanted: impl Fn(&TrackedFinding) -> bool) -> String {
        agent_prompt(&self.verdict, self.findings.iter().filter(|row| wanted(row)).map(|row| &row.finding))
    }
}

#[derive(Serialize, ToSchema)]
pub struct FindingRecord {
    #[serde(flatten)]
    pub row: TrackedFinding,
    /// The pull request's number, or the comparison's slug.
    pub pull: String,
    /// The oldest first, as are the questions.
    pub history: Vec<HistoryEntry>,
    pub questions: Vec<Question>,
}

impl FindingRecord {
    pub async fn load(db: &mut Db, pull: &Pull, row: TrackedFinding) -> Result<Self> {
        let (history, questions) = (db.finding_history(row.id).await?, db.questions_on(row.id).await?);
        Ok(Self { row, pull: pull.slug.clone(), history, questions })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    pub kind: DecisionKind,
    /// Required for a dismissal, and then proposed as a memory. At most 500 characters.
    pub reason: Option<String>,
}

/// `None` undoes the decision that stands.
pub async fn decide(
    app: &App,
    FindingAccess { access, finding }: &FindingAccess<Member>,
    decision: Option<NewDecision>,
) -> Result<TrackedFinding> {
    let checked = |NewDecision { kind, reason }| {
        let reason = reason.unwrap_or_default();
        let has_none = kind == DecisionKind::Accepted && reason.trim().is_empty();
        let reason = (!has_none).then(|| some_lines("The reason", &reason, MAX_REASON_CHARACTERS));
        Ok::<_, AppError>((kind, reason.transpose()?))
    };
    let decision = decision.map(checked).transpose()?;
    let mut tx = app.store.begin().await?;
    let what = decision.as_ref().map_or("undone".to_owned(), |(kind, reason)| {
        format!("{kind}. {}", reason.as_deref().unwrap_or_default())
    });
    let decided = tx.decide(finding, &access.actor(), decision).await?.found()?;
    let pull = tx.pull(finding.pull_id).await?.found()?;
    access.commit(tx, Deed::FindingDecided, &format!("F{} of #{}: {what}", finding.id, pull.slug)).await?;
    Ok(decided)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewQuestion {
    /// At most 1,000 characters.
    pub text: String,
    #[serde(default)]
    pub key: KeyChoice,
}

/// Asking twice, as a double click does, gives the same question.
pub async fn ask(
    app: &App,
    FindingAccess { access, finding }: &FindingAccess<Member>,
    question: &NewQuestion,
) -> Result<Question> {
    let text = some_lines("The question", &question.text, MAX_QUESTION_CHARACTERS)?;
    let request = question.key.request(access)?;
    let missing = "You have no model to ask. Add one under Settings.";
    app.store.db().require_model(&app.vault, &access.repository, request, missing).await?;
    let mut tx = app.store.begin().await?;
    tx.lock_pull(finding.pull_id).await?.found()?;
    let id = tx.ask(finding, &access.actor(), request, text).await?;
    let asked = tx.question(id).await?.found()?;
    tx.commit().await?;
    Ok(asked)
}
