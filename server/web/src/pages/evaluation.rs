//! One evaluation, one of its rows, and two side by side.

use std::collections::BTreeSet;

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use tracegate_domain::{EvaluationId, EvaluationStatus, EvidenceState, Measure, RowCase, Suite, TraceEvent};
use tracegate_scores::{Rate, Scores};
use tracegate_store::Evaluation;

use super::Page;
use super::chrome::Chrome;
use super::forms::{filled, whole_number};
use crate::App;
use crate::actions::evaluations::reading::{self, Comparison, RowPage, RowQuery};
use crate::actions::evaluations::{self, is_author};
use crate::error::Result;
use crate::routes::Routes;
use crate::view::evaluation::{EvaluationReport, NumberedRow};
use crate::view::{When, counted, duration, grouped, web_link, words};

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/evaluations/{id}", show)
        .post("/evaluations/{id}/start", start)
        .post("/evaluations/{id}/stop", stop)
        .post("/evaluations/{id}/delete", delete)
        .get("/evaluations/{id}/rows/{number}", row)
        .get("/evaluations/{id}/against", compare)
}

fn rate(scores: Option<&Scores>, measure: &Measure) -> Option<Rate> {
    scores?.rates.get(measure).copied()
}

/// From 0 to 5, for a colour.
fn heat(rate: &Rate) -> u32 {
    rate.percent().div_ceil(20)
}

#[derive(Template)]
#[template(path = "evaluations/show.html")]
struct Show {
    chrome: Chrome,
    report: EvaluationReport,
    measure: Measure,
    query: RowQuery,
    rows: RowPage,
    /// Those that it can be compared with.
    others: Vec<Evaluation>,
}

impl Show {
    fn url(&self, query: RowQuery) -> String {
        let query = serde_urlencoded::to_string(query).unwrap_or_default();
        format!("/evaluations/{}?measure={}&{query}", self.report.evaluation.id, self.measure)
    }

    fn cell_url(&self, group: &str, state: &EvidenceState) -> String {
        self.url(RowQuery {
            group: Some(group.to_owned()),
            state: Some(state.to_string()),
            ..RowQuery::default()
        })
    }

    fn page_url(&self, page: Option<u32>) -> String {
        self.url(RowQuery { page, ..self.query.clone() })
    }

    /// By the chosen measure. An untouched change has one of its own.
    fn verdict_of(&self, row: &NumberedRow) -> Option<(&'static str, bool, bool)> {
        let measure =
            [self.measure, Measure::Noisy].into_iter().find(|measure| row.row.mark(*measure).is_some())?;
        row.marks().into_iter().find(|(label, ..)| *label == measure.label())
    }
}

#[derive(Deserialize)]
struct Chosen {
    measure: Option<Measure>,
}

async fn show(
    State(app): State<App>,
    chrome: Chrome,
    Path(id): Path<EvaluationId>,
    Query(chosen): Query<Chosen>,
    Query(query): Query<RowQuery>,
) -> Page {
    let (evaluation, rows) = reading::load(&app, &chrome.user, id).await?;
    let (suite, mut others) = (evaluation.setup.suite, reading::list(&app, &chrome.user, None).await?.items);
    others.retain(|other| other.id != id && other.setup.suite == suite && other.progress.scored > 0);
    let (report, measure) =
        (EvaluationReport::new(evaluation, &rows), chosen.measure.unwrap_or(suite.headline()));
    respond!(Show { chrome, report, measure, rows: query.pick(rows), query, others })
}

async fn back(chrome: &Chrome, id: EvaluationId, outcome: Result<()>) -> Page {
    let url = format!("/evaluations/{id}");
    match outcome {
        Ok(()) => Ok(Redirect::to(&url).into_response()),
        Err(error) => chrome.report(&url, Err::<String, _>(error)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StartForm {
    budget: String,
}

async fn start(
    State(app): State<App>,
    chrome: Chrome,
    Path(id): Path<EvaluationId>,
    Form(form): Form<StartForm>,
) -> Page {
    let budget = filled(&form.budget).map(|budget| whole_number("The budget", &budget)).transpose();
    back(&chrome, id, async { evaluations::start(&app, &chrome.caller, id, budget?).await }.await).await
}

async fn stop(State(app): State<App>, chrome: Chrome, Path(id): Path<EvaluationId>) -> Page {
    back(&chrome, id, evaluations::stop(&app, &chrome.caller, id).await).await
}

async fn delete(State(app): State<App>, chrome: Chrome, Path(id): Path<EvaluationId>) -> Page {
    let deleted = evaluations::delete(&app, &chrome.caller, id).await;
    chrome.report("/evaluations", deleted.map(|()| format!("Deleted evaluation {id}."))).await
}

#[derive(Template)]
#[template(path = "evaluations/row.html")]
struct RowView {
    chrome: Chrome,
    evaluation: Evaluation,
    row: NumberedRow,
}

async fn row(
    State(app): State<App>,
    chrome: Chrome,
    Path((id, number)): Path<(EvaluationId, usize)>,
) -> Page {
    let (evaluation, row) = reading::row(&app, &chrome.user, id, number).await?;
    respond!(RowView { chrome, evaluation, row })
}

#[derive(Template)]
#[template(path = "evaluations/compare.html")]
struct Compare {
    chrome: Chrome,
    comparison: Comparison,
}

impl Compare {
    fn both(&self) -> [&EvaluationReport; 2] {
        [&self.comparison.first, &self.comparison.second]
    }

    fn measures(&self) -> BTreeSet<&Measure> {
        self.both().into_iter().flat_map(|report| report.summary.all.rates.keys()).collect()
    }

    /// Those with the suite's main measure.
    fn groups(&self) -> BTreeSet<&str> {
        let headline = self.comparison.first.evaluation.setup.suite.headline();
        let groups = self.both().into_iter().flat_map(|report| &report.summary.groups);
        groups
            .filter(|(_, scores)| scores.rates.contains_key(&headline))
            .map(|(name, _)| name.as_str())
            .collect()
    }
}

#[derive(Deserialize)]
struct Other {
    other: Option<EvaluationId>,
}

async fn compare(
    State(app): State<App>,
    chrome: Chrome,
    Path(id): Path<EvaluationId>,
    Query(query): Query<Other>,
) -> Page {
    respond!(Compare {
        comparison: reading::compare(&app, &chrome.user, id, query.other.unwrap_or(id)).await?,
        chrome
    })
}
