//! A run's change: one file's diff, the Review Map and the Change Tour.

use axum::Json;
use axum::extract::{Query, State};
use axum_extra::extract::Form;
use serde::{Deserialize, Serialize};
use tracegate_domain::{FileChange, LedgerEntry};
use tracegate_maps::{Citation, Map, ReviewMapQuery, Tour, TourStep};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::auth::RunAccess;
use crate::changes::{self, Indexed};
use crate::error::{AppError, Result};
use crate::view::diff::{CONTEXT_LINES, LineKind, ROWS_ON_REQUEST, Sheet};

const STEPS_PER_PAGE: usize = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(file_diff)).routes(routes!(review_map)).routes(routes!(change_tour))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DiffQuery {
    /// A changed file: its path at the head or, if it was deleted, the one that it had.
    path: String,
    /// Unchanged lines around each change. 3 unless given.
    context: Option<usize>,
    /// From the page before.
    cursor: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct FileDiff {
    change: FileChange,
    ledger: Option<LedgerEntry>,
    /// Why there are no lines to show, such as that the file is binary or may hold secrets.
    no_text: Option<String>,
    /// Runs of lines that follow one another.
    hunks: Vec<Vec<DiffLine>>,
    /// The findings and evidence in this file.
    citations: Vec<Citation>,
    /// Send it as `cursor` for the lines after these.
    cursor: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct DiffLine {
    kind: LineKind,
    old: Option<u32>,
    new: Option<u32>,
    /// With its ending, and with secrets masked.
    text: String,
    /// What its counterpart on the other side lacks: from a start up to an end, in Unicode code points.
    words: Vec<[usize; 2]>,
}

/// The diff of one changed file, up to 10,000 lines at a time. 409 until the run has fetched its commits.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/diff", params(DiffQuery), responses((status = OK, body = FileDiff)))]
async fn file_diff(
    State(app): State<App>,
    RunAccess { run, .. }: RunAccess,
    Query(query): Query<DiffQuery>,
) -> Result<Json<FileDiff>> {
    changes::require_commits(&run)?;
    let set = changes::of(&app, &run).await?;
    let change = &set.files[changes::position(&set, &query.path)?];
    let mut diff = FileDiff {
        change: change.clone(),
        ledger: set.entry(&query.path).cloned(),
        no_text: None,
        hunks: Vec::new(),
        citations: set.citations(&query.path).to_vec(),
        cursor: None,
    };
    let texts = changes::texts(&app, &run, &set, change).await?;
    let fill = move || {
        match texts {
            Ok(_) if diff.change.edits.is_empty() => {
                diff.no_text = Some(changes::unedited(&diff.change).into())
            }
            Ok([old, new]) => {
                (diff.hunks, diff.cursor) = hunks(&Sheet::new(&diff.change.edits, &old, &new), &query)
            }
            Err(cause) => diff.no_text = Some(cause),
        }
        Json(diff)
    };
    tokio::task::spawn_blocking(fill).await.map_err(AppError::internal)
}

fn hunks(sheet: &Sheet<'_>, query: &DiffQuery) -> (Vec<Vec<DiffLine>>, Option<usize>) {
    let rows = sheet.near_changes(query.context.unwrap_or(CONTEXT_LINES));
    let mut rows = rows.skip_while(|row| Some(*row) < query.cursor);
    let page: Vec<_> = rows.by_ref().take(ROWS_ON_REQUEST).collect();
    let hunk = |rows: &[usize]| {
        let partners = sheet.partners(rows[0]..rows[0] + rows.len());
        let line = |at: &usize| {
            let (row, (text, ending)) = (sheet.rows[*at], sheet.text(*at));
            let words = partners.get(at).into_iter().flat_map(|partner| &partner.words);
            let words = words.map(|word| [word.start, word.end]).collect();
            DiffLine {
                kind: row.into(),
                old: row.old_line(),
                new: row.new_line(),
                text: [text, ending].concat(),
                words,
            }
        };
        rows.iter().map(line).collect()
    };
    (page.chunk_by(|a, b| a + 1 == *b).map(hunk).collect(), rows.next())
}

/// The Review Map: changed symbols with their callers, tests, findings and evidence, the worst findings first.
///
/// A missing edge is incomplete context, not proof. `notes` says what else is not known.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/map", params(ReviewMapQuery), responses((status = OK, body = Map)))]
async fn review_map(
    State(app): State<App>,
    RunAccess { run, .. }: RunAccess,
    Form(query): Form<ReviewMapQuery>,
) -> Result<Json<Map>> {
    changes::require_commits(&run)?;
    Ok(Json(Indexed::load(&app, &run).await?.review_map(&run, query).await?.into_map()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TourQuery {
    /// From the page before.
    cursor: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct TourPage {
    steps: Vec<TourStep>,
    total_steps: usize,
    /// Send it as `cursor` for the next steps.
    cursor: Option<usize>,
    /// What the tour cannot know, in whole sentences.
    notes: Vec<String>,
}

/// The Change Tour: the changed files in an order that reads well, 100 at a time. No model is asked.
#[utoipa::path(get, path = "/repositories/{repo}/runs/{run}/tour", params(TourQuery), responses((status = OK, body = TourPage)))]
async fn change_tour(
    State(app): State<App>,
    RunAccess { run, .. }: RunAccess,
    Query(query): Query<TourQuery>,
) -> Result<Json<TourPage>> {
    changes::require_commits(&run)?;
    let page = move |change: &Indexed| {
        let (change, first) = (change.view(), query.cursor.unwrap_or(0));
        let tour = Tour::of(&change);
        let steps: Vec<_> =
            tour.files().iter().skip(first).take(STEPS_PER_PAGE).map(|file| tour.step(*file)).collect();
        let total_steps = tour.files().len();
        let cursor = Some(first + steps.len()).filter(|next| *next < total_steps);
        Json(TourPage { steps, total_steps, cursor, notes: change.notes() })
    };
    Indexed::load(&app, &run).await?.study(page).await
}
