//! A finding's own page, with its history and its questions, and the buttons of a finding anywhere.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use tracegate_domain::{
    AttributedLines, DecisionKind, FindingState, FixMode, MAX_QUESTION_CHARACTERS, Role, RunId, TraceEvent,
};
use tracegate_store::{FindingEvent, Fix, Memory, MemoryState, Pull, QuestionStatus, Run, Slot};

use super::Page;
use super::chrome::Chrome;
use super::forms::local_path;
use super::review::finding::{Card, Setting, quoted_lines};
use crate::App;
use crate::actions::findings::{self, FindingRecord, NewDecision, NewQuestion};
use crate::actions::reviews::offers_repository_key;
use crate::auth::{Access, FindingAccess, Member};
use crate::error::Found;
use crate::routes::Routes;
use crate::view::gate::event_url;
use crate::view::markdown::to_html;
use crate::view::trace::Trace;
use crate::view::{Linked, When, counted, duration};

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/findings/{finding}", show)
        .post("/repos/{repo}/findings/{finding}/decide", decide)
        .post("/repos/{repo}/findings/{finding}/undo", undo)
        .post("/repos/{repo}/findings/{finding}/ask", ask)
}

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage<'a> {
    chrome: Chrome,
    access: &'a Access,
    pull: &'a Pull,
    /// The newest first.
    runs: &'a [Run],
    record: &'a FindingRecord,
    card: Card<'a>,
    /// What its dismissal proposed.
    memory: Option<Memory>,
    /// The newest first.
    fixes: Vec<Fix>,
    /// The edits behind its lines. Absent if no agent session is linked.
    origins: Option<Vec<AttributedLines>>,
    has_own_model: bool,
    drafts: Drafts,
}

/// What was typed into a form that was refused.
#[derive(Default)]
pub struct Drafts {
    pub question: String,
    pub patch: String,
}

impl FindingPage<'_> {
    fn run(&self, id: &RunId) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == *id)
    }

    fn is_answering(&self) -> bool {
        self.record.questions.iter().any(|question| question.status.is_active())
    }

    fn can_use_repository_key(&self) -> bool {
        offers_repository_key(&self.access.repository, self.access.role, self.access.user())
    }
}

async fn show(State(app): State<App>, chrome: Chrome, target: FindingAccess) -> Page {
    page(&app, chrome, target, Drafts::default()).await
}

pub async fn page(
    app: &App,
    chrome: Chrome,
    FindingAccess { access, finding }: FindingAccess,
    drafts: Drafts,
) -> Page {
    let mut db = app.store.db();
    let pull = &db.pull(finding.pull_id).await?.found()?;
    let (record, runs) = (&FindingRecord::load(&mut db, pull, finding).await?, &db.runs_of(pull.id).await?);
    let (row, memories) = (&record.row, db.memories(pull.repo_id).await?);
    let run = runs.iter().find(|run| run.id == row.last_run_id).found()?;
    let report = db.report(run).await?;
    let card = Card {
        run,
        trace: &Trace::of(&db.events(run.id, 0).await?, false),
        finding: &row.finding,
        row: Some(row),
        index: report.findings.iter().position(|finding| finding.fingerprint == row.finding.fingerprint),
        setting: Setting::OwnPage,
        file_is_changed: report.files.iter().any(|entry| entry.path == row.finding.path),
        can_act: access.role >= Role::Member,
        fix: None,
        back: row.url(),
    };
    let (attribution, at) = (db.attribution(run).await?.filter(|it| !it.sessions.is_empty()), &row.finding);
    respond!(FindingPage {
        origins: attribution.map(|it| it.behind(&at.path, at.start_line, at.end_line).to_vec()),
        memory: memories.into_iter().find(|memory| memory.finding_id == Some(row.id)),
        fixes: db.fixes_of(row.id).await?,
        has_own_model: db.credential(&Slot::Model(access.user().id)).await?.is_some(),
        access: &access,
        chrome,
        pull,
        runs,
        record,
        card,
        drafts,
    })
}

#[derive(Deserialize)]
struct DecisionForm {
    kind: DecisionKind,
    reason: Option<String>,
    back: String,
}

async fn decide(
    State(app): State<App>,
    chrome: Chrome,
    target: FindingAccess<Member>,
    Form(DecisionForm { kind, reason, back }): Form<DecisionForm>,
) -> Page {
    let decided = findings::decide(&app, &target, Some(NewDecision { kind, reason })).await;
    chrome.report(local_path(&back), decided.map(|_| format!("The finding is {kind}."))).await
}

#[derive(Deserialize)]
struct UndoForm {
    back: String,
}

async fn undo(
    State(app): State<App>,
    chrome: Chrome,
    target: FindingAccess<Member>,
    Form(form): Form<UndoForm>,
) -> Page {
    let undone = findings::decide(&app, &target, None).await;
    chrome.report(local_path(&form.back), undone.map(|_| "The decision is undone.")).await
}

async fn ask(
    State(app): State<App>,
    chrome: Chrome,
    target: FindingAccess<Member>,
    viewed: FindingAccess,
    Form(question): Form<NewQuestion>,
) -> Page {
    match findings::ask(&app, &target, &question).await {
        Ok(asked) => {
            Ok(Redirect::to(&format!("{}#question-{}", target.finding.url(), asked.id)).into_response())
        }
        Err(error) => {
            page(&app, chrome.failing(error), viewed, Drafts { question: question.text, ..Drafts::default() })
                .await
        }
    }
}
