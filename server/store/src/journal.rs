//! A run's model replies, saved before they are used.

use sea_query::ExprTrait;
use tracegate_domain::{RunId, Usage};

use crate::sql::{compress, decompress, is};
use crate::{Db, Purse, Result, Tx};

impl Db {
    pub async fn model_reply(&mut self, run: RunId, request_hash: &str) -> Result<Option<Vec<u8>>> {
        let asked = is("run_id", &run).and(is("request_hash", &request_hash.to_owned()));
        self.column::<Vec<u8>>("model_replies", "reply", asked)
            .await?
            .pop()
            .as_deref()
            .map(decompress)
            .transpose()
    }
}

impl Tx {
    pub async fn save_model_reply(
        &mut self,
        run: RunId,
        purse: Purse,
        request_hash: &str,
        reply: &[u8],
        usage: Usage,
    ) -> Result<()> {
        let repo = self.lock_run(run).await?.repo_id;
        let reply =
            values!["run_id" => run, "request_hash" => request_hash.to_owned(), "reply" => compress(reply)?];
        self.insert_missing("model_replies", &["run_id", "request_hash"], vec![reply]).await?;
        self.note_spending(Some(run), repo, purse, usage).await
    }
}
