//! An evaluation as the pages, the API and the command line give it.

use std::collections::BTreeSet;

use serde::Serialize;
use tracegate_domain::{EvaluationRow, Measure, RowDetail, Usage};
use tracegate_scores::Summary;
use tracegate_store::Evaluation;
use utoipa::ToSchema;

use super::spreadsheet;

#[derive(Serialize, ToSchema)]
pub struct EvaluationReport {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    #[serde(flatten)]
    pub summary: Summary,
    /// What these figures do not show.
    pub caveat: &'static str,
    /// Only in an export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Vec<EvaluationRow>>,
}

impl EvaluationReport {
    pub fn new(evaluation: Evaluation, rows: &[EvaluationRow]) -> Self {
        Self {
            caveat: evaluation.setup.suite.caveat(),
            summary: Summary::of(rows),
            evaluation,
            results: None,
        }
    }

    pub fn with_rows(evaluation: Evaluation, rows: Vec<EvaluationRow>) -> Self {
        let report = Self::new(evaluation, &rows);
        Self { results: Some(rows), ..report }
    }
}

#[derive(Serialize, ToSchema)]
pub struct NumberedRow {
    /// From 1.
    pub number: usize,
    #[serde(flatten)]
    pub row: EvaluationRow,
    /// Only where one row is asked for, and it was run here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<RowDetail>,
}

impl NumberedRow {
    pub fn outcome(&self) -> &'static str {
        outcome(&self.row)
    }

    pub fn usage(&self) -> Option<Usage> {
        self.row.result.as_ref()?.usage.as_deref().copied()
    }

    /// Each with whether that is the good answer.
    pub fn marks(&self) -> Vec<(&'static str, bool, bool)> {
        let marks = self.row.scored().into_iter().flat_map(|result| &result.marks);
        marks.map(|(measure, holds)| (measure.label(), *holds, *holds != measure.is_harm())).collect()
    }
}

fn outcome(row: &EvaluationRow) -> &'static str {
    match (row.scored(), row.error()) {
        (Some(_), _) => "scored",
        (_, Some(_)) => "error",
        _ => "pending",
    }
}

/// Every row says where it came from, so that a sheet of several exports can still tell them apart.
pub fn rows_as_csv(evaluation: &Evaluation, rows: &[EvaluationRow]) -> csv::Result<Vec<u8>> {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let measures: BTreeSet<&Measure> =
        rows.iter().filter_map(EvaluationRow::scored).flat_map(|it| it.marks.keys()).collect();
    let names = "evaluation provenance model row name group state outcome error concluded findings tokens cost_micros duration_ms";
    let header =
        names.split(' ').map(str::to_owned).chain(measures.iter().map(ToString::to_string)).collect();
    let tested = evaluation.tested.as_ref();
    let line = |(number, row): (usize, &EvaluationRow)| {
        let (result, usage) =
            (row.result.as_ref(), row.result.as_ref().and_then(|result| result.usage.as_deref()));
        let cells = [
            evaluation.id.to_string(),
            cell(tested.map(|tested| tested.provenance)),
            cell(tested.and_then(|tested| tested.model.as_ref())),
            number.to_string(),
            row.name.clone(),
            row.group.clone(),
            cell(row.state),
            outcome(row).to_owned(),
            cell(row.error()),
            cell(result.and_then(|result| result.concluded)),
            cell(result.and_then(|result| result.findings)),
            cell(usage.map(Usage::tokens)),
            cell(usage.and_then(|usage| usage.cost_micros)),
            cell(result.and_then(|result| result.duration_ms)),
        ];
        cells.into_iter().chain(measures.iter().map(|measure| cell(row.mark(**measure)))).collect::<Vec<_>>()
    };
    spreadsheet::rows(std::iter::once(header).chain((1..).zip(rows).map(line)))
}
