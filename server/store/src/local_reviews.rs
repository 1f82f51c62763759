//! The command line's last review of each branch, in its cache.

use sea_query::{ExprTrait, Order, Query};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracegate_domain::{RepoId, Timestamp};

use crate::sql::{is, not_after, pack, unpack};
use crate::{Db, Result, digest, now};

const TABLE: &str = "local_reviews";
/// For each repository. The oldest make room.
const KEPT: usize = 50;

fn scope(branch: &str, base: &str) -> String {
    digest(format!("{branch}\n{base}"))
}

impl Db {
    pub async fn local_review<T: DeserializeOwned>(
        &mut self,
        repo: RepoId,
        branch: &str,
        base: &str,
    ) -> Result<Option<T>> {
        let wanted = is("repo_id", &repo).and(is("scope", &scope(branch, base)));
        self.column::<Vec<u8>>(TABLE, "data", wanted).await?.pop().as_deref().map(unpack).transpose()
    }

    /// Of `branch` against any base, or else of any branch.
    pub async fn last_local_review<T: DeserializeOwned>(
        &mut self,
        repo: RepoId,
        branch: &str,
    ) -> Result<Option<T>> {
        let mut newest = Query::select();
        newest.column("data").from(TABLE).and_where(is("repo_id", &repo)).limit(1);
        newest.order_by_expr(is("branch", &digest(branch)), Order::Desc).order_by("at", Order::Desc);
        self.scalars::<Vec<u8>>(&newest).await?.pop().as_deref().map(unpack).transpose()
    }

    pub async fn save_local_review(
        &mut self,
        repo: RepoId,
        branch: &str,
        base: &str,
        review: &impl Serialize,
    ) -> Result<()> {
        let row = values![
            "repo_id" => repo,
            "scope" => scope(branch, base),
            "branch" => digest(branch),
            "data" => pack(review)?,
            "at" => now(),
        ];
        self.upsert(TABLE, &["repo_id", "scope"], row).await?;
        let mut times: Vec<Timestamp> = self.column(TABLE, "at", is("repo_id", &repo)).await?;
        times.sort_unstable();
        if let Some(too_old) = times.iter().rev().nth(KEPT) {
            self.delete(TABLE, is("repo_id", &repo).and(not_after("at", too_old))).await?;
        }
        Ok(())
    }
}
