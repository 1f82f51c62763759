//! How long things are kept. By default nothing goes that a person wrote or decided.

use std::time::Duration;

use sea_query::{Expr, ExprTrait, Query};
use serde::{Deserialize, Serialize};
use tracegate_domain::{FindingId, PullId, PullState, Timestamp};
use utoipa::ToSchema;

use crate::sql::{Hold, after, is, is_any, not_after};
use crate::{Db, Job, Refusal, Result, SNAPSHOT_LIFETIME, Store, Tx, now};

const NAME: &str = "retention";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_DAYS: u32 = 36_500;
/// GitHub can send a delivery again for seven days, and only a stored one is known to be a repeat.
const MIN_DELIVERY_DAYS: u32 = 8;
/// So that no deletion holds up other writers for long.
const ROWS_PER_DELETION: u64 = 500;

/// In days. What is `null` is kept until someone deletes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// A closed or merged pull request, with its reviews, findings and fixes: from its last change or review.
    pub closed_pull_days: Option<u32>,
    /// The tokens and cost of each model call.
    pub usage_days: Option<u32>,
    pub delivery_days: u32,
    pub notice_days: u32,
    /// The index of a commit that no review cites: from its last use.
    pub index_days: u32,
}

json_fields!(Retention);

impl Default for Retention {
    fn default() -> Self {
        let index_days = (SNAPSHOT_LIFETIME.as_secs() / DAY.as_secs()) as u32;
        Self { closed_pull_days: None, usage_days: None, delivery_days: 14, notice_days: 90, index_days }
    }
}

fn days_ago(days: u32) -> Timestamp {
    now() - DAY * days
}

impl Retention {
    pub fn indexes_unused_since(&self) -> Timestamp {
        days_ago(self.index_days)
    }

    fn check(&self) -> Result<()> {
        let periods = [
            ("Closed pull requests", self.closed_pull_days, 1),
            ("Usage records", self.usage_days, 1),
            ("Webhook deliveries", Some(self.delivery_days), MIN_DELIVERY_DAYS),
            ("Notices", Some(self.notice_days), 1),
            ("Unused indexes", Some(self.index_days), 1),
        ];
        for (what, days, least) in periods {
            if days.is_some_and(|days| !(least..=MAX_DAYS).contains(&days)) {
                return Refusal::Invalid
                    .because(format!("{what} can be kept for {least} to {MAX_DAYS} days."));
            }
        }
        Ok(())
    }
}

fn closed_before(cutoff: Timestamp) -> Expr {
    let mut reviewed_since = Query::select();
    reviewed_since.column("id").from("runs").and_where(Expr::col("pull_id").equals(("pulls", "id")));
    reviewed_since.and_where(after("created_at", &cutoff));
    is_any("state", PullState::ALL.iter().filter(|state| **state != PullState::Open))
        .and(not_after("updated_at", &cutoff))
        .and(Expr::exists(reviewed_since).not())
}

impl Db {
    pub async fn retention(&mut self) -> Result<Retention> {
        Ok(self.column("settings", "value", is("name", &NAME.to_owned())).await?.pop().unwrap_or_default())
    }

    pub(crate) async fn expire_records(&mut self) -> Result<()> {
        let retention = self.retention().await?;
        let periods = [
            ("deliveries", "received_at", Some(retention.delivery_days)),
            ("notices", "created_at", Some(retention.notice_days)),
            ("spending", "at", retention.usage_days),
        ];
        for (table, time, days) in periods {
            let Some(cutoff) = days.map(days_ago) else { continue };
            loop {
                let ids: Vec<i64> = self.some_ids(table, not_after(time, &cutoff)).await?;
                if ids.is_empty() {
                    break;
                }
                self.delete(table, is_any("id", &ids)).await?;
            }
        }
        Ok(())
    }

    async fn some_ids(&mut self, table: &'static str, condition: Expr) -> Result<Vec<i64>> {
        self.scalars(Query::select().column("id").from(table).and_where(condition).limit(ROWS_PER_DELETION))
            .await
    }
}

impl Tx {
    /// What has expired by the new periods is deleted at once.
    pub async fn save_retention(&mut self, retention: &Retention) -> Result<()> {
        retention.check()?;
        self.upsert("settings", &["name"], values!["name" => NAME.to_owned(), "value" => *retention]).await?;
        self.hasten(&Job::Sweep).await
    }

    /// Unless it was opened or reviewed again while this waited for its lock.
    async fn delete_pull(&mut self, id: PullId, cutoff: Timestamp) -> Result<()> {
        self.lock_pull(id).await?;
        if self.count("pulls", is("id", &id).and(closed_before(cutoff))).await? == 0 {
            return Ok(());
        }
        self.hold("runs", is("pull_id", &id), Hold::Exclusive).await?;
        let pull = self.pull(id).await?;
        let findings = Query::select().column("id").from("findings").and_where(is("pull_id", &id)).take();
        let proposed =
            is("repo_id", &pull.map(|it| it.repo_id)).and(Expr::col("finding_id").in_subquery(findings));
        self.update("memories", proposed, values!["finding_id" => None::<FindingId>]).await?;
        self.delete("reported_checks", is("pull_id", &id)).await?;
        self.delete("pulls", is("id", &id)).await.map(drop)
    }
}

impl Store {
    pub async fn expire_pulls(&self) -> Result<()> {
        // The period is read for each batch, so that taking back a mistake stops the deletion.
        while let Some(cutoff) = self.db().retention().await?.closed_pull_days.map(days_ago) {
            let expired = self.db().some_ids("pulls", closed_before(cutoff)).await?;
            if expired.is_empty() {
                break;
            }
            for id in expired {
                let mut tx = self.begin().await?;
                tx.delete_pull(PullId(id), cutoff).await?;
                tx.commit().await?;
            }
            let mut tx = self.begin().await?;
            tx.cancel_orphaned_jobs().await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
