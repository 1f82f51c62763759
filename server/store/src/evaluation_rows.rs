//! An evaluation's rows. They are written once, in large parts. What a run makes of each is written beside them.

use sea_query::{ExprTrait, Order, Query};
use tracegate_domain::{EvaluationId, EvaluationProgress, EvaluationRow, RowDetail, RowResult};

use crate::evaluations::TABLE;
use crate::sql::{blocking, is, is_any, pack, select, unpack};
use crate::{Db, Result, Tx};

const ROWS: &str = "evaluation_rows";
const RESULTS: &str = "evaluation_results";
const ROWS_PER_PART: usize = 1_000;

json_fields!(RowResult);

record!(
    "evaluation_results",
    struct Tried {
        number: i64,
        result: RowResult,
    }
);

impl Db {
    /// A row's number is its place here, from 1.
    pub async fn evaluation_rows(&mut self, id: EvaluationId) -> Result<Vec<EvaluationRow>> {
        let mut query = Query::select();
        query.column("data").from(ROWS).and_where(is("evaluation_id", &id)).order_by("part", Order::Asc);
        let (parts, tried) = (self.scalars::<Vec<u8>>(&query).await?, self.tried(id).await?);
        blocking(move || {
            let mut rows = Vec::<EvaluationRow>::new();
            for part in parts {
                rows.extend(unpack::<Vec<_>>(&part)?);
            }
            for Tried { number, result } in tried {
                if let Some(row) = rows.get_mut(number as usize - 1) {
                    row.result = Some(result);
                }
            }
            Ok(rows)
        })
        .await
    }

    async fn tried(&mut self, id: EvaluationId) -> Result<Vec<Tried>> {
        self.all(select::<Tried>().and_where(is("evaluation_id", &id))).await
    }

    /// Only a row that was run here has any.
    pub async fn row_detail(&mut self, id: EvaluationId, number: usize) -> Result<Option<RowDetail>> {
        let row = is("evaluation_id", &id).and(is("number", &(number as i64)));
        self.column::<Vec<u8>>(RESULTS, "detail", row).await?.pop().as_deref().map(unpack).transpose()
    }
}

impl Tx {
    pub async fn save_evaluation_rows(
        &mut self,
        id: EvaluationId,
        rows: Vec<EvaluationRow>,
        notes: Vec<String>,
    ) -> Result<()> {
        self.update(
            TABLE,
            is("id", &id),
            values!["progress" => EvaluationProgress::of(&rows), "notes" => notes],
        )
        .await?;
        self.delete(ROWS, is("evaluation_id", &id)).await?;
        let parts =
            blocking(move || rows.chunks(ROWS_PER_PART).map(pack).collect::<Result<Vec<_>>>()).await?;
        let parts = (0i64..)
            .zip(parts)
            .map(|(part, data)| values!["evaluation_id" => id, "part" => part, "data" => data]);
        self.insert_all(ROWS, parts.collect()).await
    }

    /// Returns how far the evaluation has come with it.
    pub async fn save_row_result(
        &mut self,
        id: EvaluationId,
        number: usize,
        result: RowResult,
        detail: &RowDetail,
    ) -> Result<EvaluationProgress> {
        let mut progress = self.lock_evaluation(id).await?.progress;
        *if result.error.is_some() { &mut progress.errors } else { &mut progress.scored } += 1;
        let tried = values!["evaluation_id" => id, "number" => number as i64, "result" => result, "detail" => pack(detail)?];
        self.insert_all(RESULTS, vec![tried]).await?;
        self.update(TABLE, is("id", &id), values!["progress" => progress]).await?;
        Ok(progress)
    }

    pub(crate) async fn forget_error_rows(&mut self, id: EvaluationId) -> Result<()> {
        let tried = self.tried(id).await?;
        let errors = tried.iter().filter(|it| it.result.error.is_some()).map(|it| &it.number);
        self.delete(RESULTS, is("evaluation_id", &id).and(is_any("number", errors))).await.map(drop)
    }
}
