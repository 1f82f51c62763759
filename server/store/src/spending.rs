//! What each model call took and cost, and the sums of it. Rows outlive their run and repository.

use sea_query::{Asterisk, Expr, ExprTrait, NullOrdering, Order, Query};
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, RunId, Timestamp, Usage, UserId};

use crate::sql::{Cell, Row, is};
use crate::{Db, Purse, Result, now};

const TABLE: &str = "spending";
const SUMMED: [&str; 7] = [
    "tokens",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "known_cost_micros",
    "unpriced",
    "estimated",
];

/// Which calls to sum.
#[derive(Clone, Copy, Debug)]
pub enum Spender {
    Repository(RepoId),
    /// Those made with this person's key.
    User(UserId),
    Everyone,
}

/// The same calls, summed in four ways.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spending {
    /// By midnight UTC, the newest first.
    pub days: Vec<(Timestamp, Usage)>,
    /// This list and the next two have the costliest first, and no more than were asked for.
    pub repositories: Vec<(RepoId, Usage)>,
    /// By the key's owner. The shared key has none.
    pub keys: Vec<(Option<UserId>, Usage)>,
    pub runs: Vec<(RunId, Usage)>,
}

pub(crate) fn between(from: Timestamp, until: Timestamp) -> Expr {
    Expr::col("at").gte(from.0).and(Expr::col("at").lt(until.0))
}

impl Db {
    /// The calls of a follow-up question or a fix belong to no run.
    pub(crate) async fn note_spending(
        &mut self,
        run: Option<RunId>,
        repo: RepoId,
        purse: Purse,
        usage: Usage,
    ) -> Result<()> {
        // No real call comes near this bound, which keeps a provider's nonsense from overflowing a sum.
        let bounded = |number: u64| Ord::min(number, 1 << 40).cast_signed();
        let at = now();
        let spent = values![
            "run_id" => run,
            "repo_id" => repo,
            "purse" => purse.kind(),
            "user_id" => purse.owner(),
            "tokens" => bounded(usage.tokens()),
            "input_tokens" => bounded(usage.input_tokens),
            "cache_read_tokens" => bounded(usage.cache_read_tokens),
            "cache_write_tokens" => bounded(usage.cache_write_tokens),
            "known_cost_micros" => bounded(usage.known_cost_micros),
            "unpriced" => usage.cost_micros.is_none(),
            "estimated" => usage.estimated,
            "day" => at.start_of_day(),
            "at" => at,
        ];
        self.insert::<i64>(TABLE, spent).await.map(drop)
    }

    /// Every call that was paid for, over all attempts.
    pub async fn usage(&mut self, run: RunId) -> Result<Usage> {
        let mut sums = self.spent_by::<RunId>("run_id", is("run_id", &run), None).await?;
        Ok(sums.pop().map(|(_, usage)| usage).unwrap_or_default())
    }

    /// The calls from `from` up to, but without, `until`.
    pub async fn spending(
        &mut self,
        spender: Spender,
        from: Timestamp,
        until: Timestamp,
        costliest: u64,
    ) -> Result<Spending> {
        if matches!(spender, Spender::Everyone)
            && let Some(spending) = self.spending_from_ahead(from, until, costliest).await?
        {
            return Ok(spending);
        }
        let period = between(from, until);
        let calls = match spender {
            Spender::Repository(repo) => is("repo_id", &repo).and(period),
            Spender::User(user) => is("user_id", &user).and(period),
            Spender::Everyone => period,
        };
        self.summed_four_ways(calls, Some(costliest), Some(costliest)).await
    }

    /// With no more than the costliest `spenders` and `runs`.
    pub(crate) async fn summed_four_ways(
        &mut self,
        calls: Expr,
        spenders: Option<u64>,
        runs: Option<u64>,
    ) -> Result<Spending> {
        Ok(Spending {
            days: self.spent_by("day", calls.clone(), None).await?,
            repositories: self.spent_by("repo_id", calls.clone(), spenders).await?,
            keys: self.spent_by("user_id", calls.clone(), spenders).await?,
            runs: self.spent_by("run_id", calls.and(Expr::col("run_id").is_not_null()), runs).await?,
        })
    }

    pub(crate) async fn spent_by<Key: Cell>(
        &mut self,
        key: &'static str,
        calls: Expr,
        costliest: Option<u64>,
    ) -> Result<Vec<(Key, Usage)>> {
        let mut query = Query::select();
        query.column(key).expr(Expr::col(Asterisk).count()).exprs(SUMMED.map(|column| self.total_of(column)));
        query.from(TABLE).and_where(calls).group_by_col(key);
        if let Some(limit) = costliest {
            for column in ["known_cost_micros", "tokens"] {
                query.order_by_expr(Expr::col((TABLE, column)).sum(), Order::Desc);
            }
            query.limit(limit);
        }
        query.order_by_with_nulls(key, Order::Desc, NullOrdering::Last);
        self.rows(&query).await?.iter().map(|row| Ok((Key::read(row, 0)?, summed(row)?))).collect()
    }
}

fn summed(row: &Row) -> Result<Usage> {
    let mut numbers = [0; 1 + SUMMED.len()];
    for (index, number) in (1..).zip(&mut numbers) {
        *number = i64::read(row, index)?.unsigned_abs();
    }
    let [calls, tokens, input_tokens, cache_read_tokens, cache_write_tokens, known, unpriced, estimated] =
        numbers;
    Ok(Usage {
        calls: calls.try_into().unwrap_or(u32::MAX),
        input_tokens,
        output_tokens: tokens.saturating_sub(input_tokens),
        cache_read_tokens,
        cache_write_tokens,
        cost_micros: (unpriced == 0).then_some(known),
        known_cost_micros: known,
        estimated: estimated > 0,
    })
}
