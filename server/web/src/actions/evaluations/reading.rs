//! An evaluation's figures and rows, for those who may read it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracegate_domain::{EvaluationId, EvaluationRow, Measure};
use tracegate_scores::Paired;
use tracegate_store::{Evaluation, User};
use utoipa::{IntoParams, ToSchema};

use crate::App;
use crate::error::{AppError, Found, Result};
use crate::view::evaluation::{EvaluationReport, NumberedRow};

const EVALUATIONS_PER_PAGE: usize = 50;
const ROWS_PER_PAGE: usize = 200;

pub async fn load(app: &App, reader: &User, id: EvaluationId) -> Result<(Evaluation, Vec<EvaluationRow>)> {
    let mut db = app.store.db();
    Ok((db.evaluation_for(reader, id).await?.found()?, db.evaluation_rows(id).await?))
}

#[derive(Serialize, ToSchema)]
pub struct EvaluationList {
    /// The newest first.
    pub items: Vec<Evaluation>,
    pub next_page: Option<u32>,
}

pub async fn list(app: &App, reader: &User, page: Option<u32>) -> Result<EvaluationList> {
    let (page, size) = (page.unwrap_or(1).max(1), EVALUATIONS_PER_PAGE as u64);
    let mut items = app.store.db().evaluations(Some(reader), u64::from(page - 1) * size, size + 1).await?;
    let next_page = (items.len() > EVALUATIONS_PER_PAGE).then_some(page.saturating_add(1));
    items.truncate(EVALUATIONS_PER_PAGE);
    Ok(EvaluationList { items, next_page })
}

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RowQuery {
    pub group: Option<String>,
    /// The true one.
    pub state: Option<String>,
    /// `scored`, `error` or `pending`.
    pub outcome: Option<String>,
    /// From 1. A page has 200 rows.
    pub page: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct RowPage {
    pub items: Vec<NumberedRow>,
    pub next_page: Option<u32>,
}

impl RowQuery {
    pub fn pick(&self, rows: Vec<EvaluationRow>) -> RowPage {
        let is = |wanted: &Option<String>, word: &str| {
            wanted.as_ref().is_none_or(|it| it.is_empty() || it == word)
        };
        let fits = |it: &NumberedRow| {
            is(&self.group, &it.row.group)
                && is(&self.state, it.row.state.map_or("", |state| state.as_str()))
                && is(&self.outcome, it.outcome())
        };
        let page = self.page.unwrap_or(1).max(1);
        let numbered = (1..).zip(rows).map(|(number, row)| NumberedRow { number, row, detail: None });
        let mut rest = numbered.filter(fits).skip((page as usize - 1) * ROWS_PER_PAGE);
        RowPage {
            items: rest.by_ref().take(ROWS_PER_PAGE).collect(),
            next_page: rest.next().map(|_| page + 1),
        }
    }
}

pub async fn row(
    app: &App,
    reader: &User,
    id: EvaluationId,
    number: usize,
) -> Result<(Evaluation, NumberedRow)> {
    let (evaluation, rows) = load(app, reader, id).await?;
    let row = rows.into_iter().nth(number.wrapping_sub(1)).found()?;
    Ok((evaluation, NumberedRow { number, row, detail: app.store.db().row_detail(id, number).await? }))
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    pub first: EvaluationReport,
    pub second: EvaluationReport,
    /// On the rows that both have scored.
    pub paired: BTreeMap<Measure, Paired>,
}

pub async fn compare(
    app: &App,
    reader: &User,
    first: EvaluationId,
    second: EvaluationId,
) -> Result<Comparison> {
    let ((first, first_rows), (second, second_rows)) =
        (load(app, reader, first).await?, load(app, reader, second).await?);
    if first.setup.suite != second.setup.suite {
        return Err(AppError::invalid("Only two evaluations of one kind can be compared."));
    }
    Ok(Comparison {
        paired: tracegate_scores::pair(&first_rows, &second_rows),
        first: EvaluationReport::new(first, &first_rows),
        second: EvaluationReport::new(second, &second_rows),
    })
}
