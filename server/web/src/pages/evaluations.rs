//! The Eval Center's list, its imports, and the team's own use.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use askama::Template;
use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect};
use multer::{Constraints, Multipart, SizeLimit};
use serde::Deserialize;
use tracegate_domain::{RepoId, Suite};
use tracegate_scores::{MAX_IMPORT_BYTES, Rate};

use super::Page;
use super::chrome::Chrome;
use super::forms::filled;
use super::sessions::paced;
use crate::App;
use crate::actions::directory::Choices;
use crate::actions::evaluations::reading::{self, EvaluationList};
use crate::actions::evaluations::{self, EvaluationRequest};
use crate::actions::usage::{self, Period, TeamUse};
use crate::error::{AppError, Result};
use crate::routes::Routes;
use crate::view::{When, grouped};

const PUBLISHER: &str = "https://github.com/Chloiris/TraceGate-Eval";
const FILES: &str = "https://raw.githubusercontent.com/Chloiris/TraceGate-Eval";
/// Each at a commit, so that it is the same for everybody.
const PUBLISHED: [(Suite, &str, &str); 2] = [
    (
        Suite::Claimbench,
        "Published ClaimBench results",
        "7ee081466c271d73ee2dfa70060974c7e9880d2f/reports_claim/claim_stage_results.csv",
    ),
    (Suite::PullRequests, "Published labelled pull requests", "b214f1947ef6/datasets/real_min/cases.jsonl"),
];

pub fn routes(routes: Routes) -> Routes {
    routes.get("/evaluations", list).post("/evaluations/import", import).get("/evaluations/use", team_use)
}

#[derive(Template)]
#[template(path = "evaluations/list.html")]
struct List {
    chrome: Chrome,
    list: EvaluationList,
    may_evaluate: bool,
}

#[derive(Deserialize)]
struct Paging {
    page: Option<u32>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(paging): Query<Paging>) -> Page {
    let may_evaluate = evaluations::may_evaluate(&app, &chrome.user, None).await?;
    respond!(List { list: reading::list(&app, &chrome.user, paging.page).await?, may_evaluate, chrome })
}

async fn import(State(app): State<App>, chrome: Chrome, headers: HeaderMap, body: Body) -> Page {
    evaluations::admit_import(&app, &chrome.caller).await?;
    let imported = async {
        let (title, file) = only_file(&headers, body).await?;
        evaluations::import(
            &app,
            &chrome.caller,
            file,
            EvaluationRequest { title, ..EvaluationRequest::default() },
        )
        .await
    };
    match imported.await {
        Ok(id) => Ok(Redirect::to(&format!("/evaluations/{id}")).into_response()),
        Err(error) => chrome.report("/evaluations", Err::<String, _>(error)).await,
    }
}

/// With its name.
async fn only_file(headers: &HeaderMap, body: Body) -> Result<(Option<String>, Bytes)> {
    let refusal = |error| match error {
        multer::Error::StreamSizeExceeded { .. } => {
            AppError::invalid(format!("The file is over the limit of {} MiB.", MAX_IMPORT_BYTES >> 20))
        }
        other => AppError::invalid(format!("The form cannot be read: {other}.")),
    };
    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let limits = Constraints::new().size_limit(SizeLimit::new().whole_stream(MAX_IMPORT_BYTES as u64));
    let (unread, mut file) = (Arc::new(AtomicUsize::new(0)), Vec::new());
    let mut form = Multipart::with_constraints(
        paced(body, unread.clone()),
        multer::parse_boundary(kind).map_err(refusal)?,
        limits,
    );
    let mut field =
        form.next_field().await.map_err(refusal)?.ok_or_else(|| AppError::invalid("Choose a file."))?;
    while let Some(piece) = field.chunk().await.map_err(refusal)? {
        unread.fetch_sub(piece.len(), Relaxed);
        file.extend(piece);
    }
    Ok((field.file_name().and_then(|name| filled(&format!("{name:.100}"))), file.into()))
}

#[derive(Template)]
#[template(path = "evaluations/use.html")]
struct UsePage {
    chrome: Chrome,
    choices: Choices,
    repository: Option<RepoId>,
    /// Absent if the period cannot be read.
    report: Option<TeamUse>,
}

impl TeamUse {
    fn rates(&self) -> Vec<(&'static str, Option<Rate>)> {
        vec![
            (
                "Accepted, of the findings that people decided on",
                Rate::new(self.accepted, self.accepted + self.dismissed),
            ),
            ("Proven, of the fixes that were started", Rate::new(self.fixes_proven, self.fixes)),
        ]
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope {
    repository: String,
}

async fn team_use(
    State(app): State<App>,
    chrome: Chrome,
    Query(scope): Query<Scope>,
    Query(period): Query<Period>,
) -> Page {
    let repository = scope.repository.parse().ok().map(RepoId);
    let choices = Choices::load(&app, &chrome.user, repository).await?;
    let (chrome, report) = match usage::team_use(&app, &chrome.user, repository, &period).await {
        Ok(report) => (chrome, Some(report)),
        Err(error) if error.status == StatusCode::UNPROCESSABLE_ENTITY => (chrome.failing(error), None),
        Err(error) => return Err(error),
    };
    respond!(UsePage { chrome, choices, repository, report })
}
