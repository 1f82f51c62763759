//! Model replies, saved before they are used.

use sea_query::{Expr, ExprTrait};
use tracegate_domain::{EvaluationId, FixId, QuestionId, RepoId, RunId, Usage};

use crate::sql::{Cell, Hold, compress, decompress, is};
use crate::{Db, Error, Purse, Result, Tx};

/// What a reply was paid for.
#[derive(Clone, Copy, Debug)]
pub enum ReplyOwner {
    Run(RunId),
    Question(QuestionId),
    Fix(FixId),
    Evaluation(EvaluationId),
}

impl ReplyOwner {
    /// Its own table and id, and the table of its replies with the column that names it.
    fn parts(self) -> (&'static str, i64, &'static str, &'static str) {
        match self {
            Self::Run(id) => ("runs", id.0, "model_replies", "run_id"),
            Self::Question(id) => ("questions", id.0, "question_replies", "question_id"),
            Self::Fix(id) => ("fixes", id.0, "fix_replies", "fix_id"),
            Self::Evaluation(id) => ("evaluations", id.0, "evaluation_replies", "evaluation_id"),
        }
    }

    fn replies(self) -> (&'static str, Expr) {
        let (_, id, table, column) = self.parts();
        (table, is(column, &id))
    }
}

impl Db {
    pub async fn model_reply(&mut self, owner: ReplyOwner, request_hash: &str) -> Result<Option<Vec<u8>>> {
        let (table, owned) = owner.replies();
        let asked = owned.and(is("request_hash", &request_hash.to_owned()));
        self.column::<Vec<u8>>(table, "reply", asked).await?.pop().as_deref().map(decompress).transpose()
    }

    pub(crate) async fn forget_replies(&mut self, owner: ReplyOwner) -> Result<()> {
        let (table, owned) = owner.replies();
        self.delete(table, owned).await.map(drop)
    }
}

impl Tx {
    pub async fn save_model_reply(
        &mut self,
        owner: ReplyOwner,
        purse: Purse,
        request_hash: &str,
        reply: &[u8],
        usage: Usage,
    ) -> Result<()> {
        let (owners, id, table, column) = owner.parts();
        self.hold(owners, is("id", &id), Hold::Exclusive).await?;
        let repo = match owner {
            ReplyOwner::Evaluation(id) => {
                self.charge_evaluation(id, usage).await.map(|()| RepoId::EVALUATIONS)?
            }
            _ => self.column(owners, "repo_id", is("id", &id)).await?.pop().ok_or(Error::LeaseLost)?,
        };
        let mut row = values!["request_hash" => request_hash.to_owned(), "reply" => compress(reply)?];
        row.push((column, id.value()));
        self.insert_missing(table, &[column, "request_hash"], vec![row]).await?;
        let run = if let ReplyOwner::Run(run) = owner { Some(run) } else { None };
        self.note_spending(run, repo, purse, usage).await
    }
}
