//! Everyone's usage in the usual period, summed ahead by upkeep. A reader adds the calls since then, so it is exact.

use std::cmp::Reverse;
use std::time::Duration;

use sea_query::{Expr, ExprTrait, Query};
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, RunId, Timestamp, Usage};

use crate::blobs::KEYS_PER_QUERY;
use crate::spending::between;
use crate::sql::{is, is_any};
use crate::{Db, Error, Result, Spending, now};

/// Up to and with today.
pub const USUAL_PERIOD_DAYS: u32 = 30;
const TABLE: &str = "spending_ahead";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A call that is older has been committed, also by a worker whose clock is behind.
const SETTLED_AFTER: Duration = Duration::from_secs(10 * 60);
/// Whoever asks for more has them summed anew.
const RUNS_KEPT: u64 = 25;

#[derive(Serialize, Deserialize)]
struct Ahead {
    until: Timestamp,
    /// With every repository and key.
    spending: Spending,
}

fn add<Key: PartialEq>(sums: &mut Vec<(Key, Usage)>, more: Vec<(Key, Usage)>) {
    for (key, usage) in more {
        match sums.iter_mut().find(|(known, _)| *known == key) {
            Some((_, sum)) => *sum += usage,
            None => sums.push((key, usage)),
        }
    }
}

fn keep_costliest<Key: Ord + Copy>(sums: &mut Vec<(Key, Usage)>, count: u64) {
    sums.sort_by_key(|(key, usage)| Reverse((usage.known_cost_micros, usage.tokens(), *key)));
    sums.truncate(count as usize);
}

impl Db {
    /// Also for tomorrow's period, which would otherwise be slow from midnight until the next upkeep.
    pub async fn sum_spending_ahead(&mut self) -> Result<()> {
        let (until, today) = (now() - SETTLED_AFTER, now().start_of_day());
        let starts = [1, 2].map(|days| today - DAY * (USUAL_PERIOD_DAYS - days));
        for since in starts {
            let spending = self
                .summed_four_ways(between(since, until), Some(i64::MAX.unsigned_abs()), Some(RUNS_KEPT))
                .await?;
            let data = postcard::to_stdvec(&Ahead { until, spending }).map_err(Error::corrupt)?;
            self.upsert(TABLE, &["since"], values!["since" => since, "data" => data]).await?;
        }
        self.delete(TABLE, is_any("since", &starts).not()).await.map(drop)
    }

    async fn ahead(&mut self, from: Timestamp, until: Timestamp) -> Result<Option<Ahead>> {
        let stored = self.column::<Vec<u8>>(TABLE, "data", is("since", &from)).await?.pop();
        // What another version stored may not read, and is then not needed.
        let ahead = stored.and_then(|data| postcard::from_bytes::<Ahead>(&data).ok());
        Ok(ahead.filter(|ahead| ahead.until <= until))
    }

    pub(crate) async fn spent_in_each_repository(
        &mut self,
        from: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<(RepoId, Usage)>> {
        let ahead = self.ahead(from, until).await?;
        let (mut sums, since) = ahead.map_or((Vec::new(), from), |it| (it.spending.repositories, it.until));
        add(&mut sums, self.spent_by("repo_id", between(since, until), None).await?);
        Ok(sums)
    }

    pub(crate) async fn spending_from_ahead(
        &mut self,
        from: Timestamp,
        until: Timestamp,
        costliest: u64,
    ) -> Result<Option<Spending>> {
        if costliest > RUNS_KEPT {
            return Ok(None);
        }
        let Some(Ahead { until: summed_until, mut spending }) = self.ahead(from, until).await? else {
            return Ok(None);
        };
        let since = self.summed_four_ways(between(summed_until, until), None, Some(0)).await?;
        add(&mut spending.days, since.days);
        add(&mut spending.repositories, since.repositories);
        add(&mut spending.keys, since.keys);

        // A run that went on may have had calls before, and not been among the costliest.
        let mut went_on = Query::select();
        went_on.distinct().column("run_id").from("spending").and_where(between(summed_until, until));
        let went_on = self.scalars::<RunId>(went_on.and_where(Expr::col("run_id").is_not_null())).await?;
        spending.runs.retain(|(run, _)| !went_on.contains(run));
        for runs in went_on.chunks(KEYS_PER_QUERY) {
            let calls = is_any("run_id", runs).and(between(from, until));
            spending.runs.extend(self.spent_by("run_id", calls, Some(costliest)).await?);
        }

        spending.days.sort_by_key(|(day, _)| Reverse(*day));
        keep_costliest(&mut spending.repositories, costliest);
        keep_costliest(&mut spending.keys, costliest);
        keep_costliest(&mut spending.runs, costliest);
        Ok(Some(spending))
    }
}
