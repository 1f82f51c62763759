//! Reading a pull request's findings, deciding on one, and asking about one.

use serde::{Deserialize, Serialize};
use tracegate_domain::{DecisionKind, FindingState, Tone, Verdict, agent_prompt};
use tracegate_store::{Db, Funding, HistoryEntry, Pull, Question, Run, TrackedFinding};
use utoipa::ToSchema;

use super::memories::MAX_MEMORY_CHARACTERS;
use super::reviews::KeyChoice;
use super::some_lines;
use crate::App;
use crate::auth::{FindingAccess, Member};
use crate::error::{AppError, Found, Result};

/// A reason may become a memory as it is.
pub const MAX_REASON_CHARACTERS: usize = MAX_MEMORY_CHARACTERS;
/// In any script, this fits the 4,000 bytes that a review takes.
pub const MAX_QUESTION_CHARACTERS: usize = 1_000;
const MAX_QUESTIONS: usize = 50;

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
    if decision.is_some() && finding.state != FindingState::Open {
        return Err(AppError::conflict(format!(
            "The finding is {}, so there is nothing to decide.",
            finding.state
        )));
    }
    if matches!(decision, Some((DecisionKind::Dismissed, _))) {
        let mut db = app.store.db();
        let pull = db.pull(finding.pull_id).await?.found()?;
        if db.gate_rules_for(&pull).await?.fails_on(&finding.finding) {
            super::gate::check_may_clear(access, &pull, "This finding fails the gate, so dismissing it")?;
        }
    }
    let mut tx = app.store.begin().await?;
    let decided = tx.decide(finding, &access.actor(), decision).await?.found()?;
    tx.commit().await?;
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
    match app.store.db().funding(&app.vault, &access.repository, request).await? {
        Funding::Ready { .. } => {}
        Funding::Blocked(cause) => return Err(AppError::conflict(cause)),
        Funding::NoModel => {
            return Err(AppError::invalid("You have no model to ask. Add one under Settings."));
        }
    }
    let mut tx = app.store.begin().await?;
    tx.lock_pull(finding.pull_id).await?.found()?;
    let mut thread = tx.questions_on(finding.id).await?;
    if let Some(waiting) = thread.pop_if(|last| last.status.is_active()) {
        let is_same = (&waiting.text, waiting.request) == (&text, request);
        let busy = || AppError::conflict("A question on this finding is being answered. Ask yours after it.");
        return is_same.then_some(waiting).ok_or_else(busy);
    }
    if thread.len() >= MAX_QUESTIONS {
        return Err(AppError::conflict(format!("A finding takes at most {MAX_QUESTIONS} questions.")));
    }
    let id = tx.ask(finding, &access.actor(), request, text).await?;
    let asked = tx.question(id).await?.found()?;
    tx.commit().await?;
    Ok(asked)
}
