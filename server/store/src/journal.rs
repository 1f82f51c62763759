//! A run's model replies, saved before they are used, and what they cost.

use sea_query::ExprTrait;
use tracegate_domain::{RunId, Usage};

use crate::sql::{compress, decompress, is};
use crate::{Db, Purse, Result, Tx, now};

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

    /// Every call that was paid for, over all attempts.
    pub async fn usage(&mut self, run: RunId) -> Result<Usage> {
        let mut total = Usage::default();
        for usage in self.column("spending", "usage", is("run_id", &run)).await? {
            total += usage;
        }
        Ok(total)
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
        let spent = values![
            "run_id" => run,
            "repo_id" => repo,
            "purse" => purse,
            "tokens" => i64::from(u32::try_from(usage.tokens()).unwrap_or(u32::MAX)),
            "usage" => usage,
            "at" => now(),
        ];
        self.insert::<i64>("spending", spent).await.map(drop)
    }
}
