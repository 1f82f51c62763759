//! Pull requests across repositories, each with its newest run.

use std::collections::HashMap;

use sea_query::{Expr, ExprTrait, Func, Order, Query};
use serde::Serialize;
use tracegate_domain::{CheckState, PullState, RepoId, RunStatus, Severity, Verdict, keywords};
use utoipa::ToSchema;

use crate::repositories::visible_to;
use crate::sql::{holds, is, is_any, search_words, select, signed};
use crate::{Db, Pull, Result, Run, User};

keywords! {
    /// Where the review of the current head stands. Every pull request is in exactly one of these.
    pub enum ReviewFilter { Complete, Incomplete, InProgress, NotReviewed }
}

#[derive(Clone, Debug, Default)]
pub struct InboxFilter {
    pub repository: Option<RepoId>,
    pub state: Option<PullState>,
    pub review: Option<ReviewFilter>,
    /// At least one finding this severe.
    pub severity: Option<Severity>,
    pub checks: Option<CheckState>,
    /// Words to find in the number, title, author, branch or labels.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct InboxRow {
    pub pull: Pull,
    pub latest_run: Option<Run>,
    /// The worst among its linked agent sessions.
    pub conduct: Option<Verdict>,
}

impl ReviewFilter {
    fn condition(self) -> Expr {
        use RunStatus::{Cancelled, Complete, Failed, NoModel, Partial};
        const INCOMPLETE: &[RunStatus] = &[Partial, Failed, NoModel, Cancelled];
        let current = |statuses: &[RunStatus]| {
            let mut run = Query::select();
            run.column(("runs", "id"))
                .from("runs")
                .and_where(Expr::col(("runs", "id")).equals(("pulls", "latest_run_id")));
            run.and_where(is_any("status", statuses).and(is("stale", &false))).take()
        };
        match self {
            // Not `EXISTS`, for which a database may read every run before it gives the first row.
            Self::Complete => Expr::from(current(&[Complete])).is_not_null(),
            Self::Incomplete => Expr::from(current(INCOMPLETE)).is_not_null(),
            // Not `IS NULL`, which PostgreSQL takes to be so rare that it reads them all and then sorts.
            Self::NotReviewed => {
                let any = current(&[&[Complete][..], INCOMPLETE, RunStatus::ACTIVE].concat());
                Func::coalesce([Expr::from(any), Expr::val(0_i64)]).lt(1_i64)
            }
            // These are few, so they are the place to start.
            Self::InProgress => Expr::exists(current(RunStatus::ACTIVE)),
        }
    }
}

impl Db {
    /// The most recently changed first.
    pub async fn inbox(
        &mut self,
        user: &User,
        filter: &InboxFilter,
        offset: u64,
        limit: u64,
    ) -> Result<Vec<InboxRow>> {
        let at_least = |floor| is_any("worst", Severity::ALL.iter().filter(|severity| **severity >= floor));
        let mut query = select::<Pull>();
        query
            .and_where(visible_to(user, ("pulls", "repo_id")))
            .and_where_option(filter.repository.map(|repo| is(("pulls", "repo_id"), &repo)))
            .and_where_option(filter.state.map(|state| is(("pulls", "state"), &state)))
            .and_where_option(filter.checks.map(|checks| is(("pulls", "checks_state"), &checks)))
            .and_where_option(filter.review.map(ReviewFilter::condition))
            .and_where_option(filter.severity.map(at_least))
            .order_by(("pulls", "updated_at"), Order::Desc)
            // Sets the index for all states apart. MySQL would take it for one state too, and read them all.
            .order_by_columns(filter.state.is_none().then_some((("pulls", "repo_id"), Order::Desc)))
            .order_by(("pulls", "id"), Order::Desc)
            .limit(limit)
            .offset(signed(offset));
        let words = search_words(&filter.text);
        query.and_where_option(
            self.pulls_that_may_hold(&words).await?.map(|ids| is_any(("pulls", "id"), &ids)),
        );
        for word in &words {
            query.and_where(holds("search_text", word));
        }
        let pulls: Vec<Pull> = self.all(&query).await?;

        let newest = is_any("id", pulls.iter().filter_map(|pull| pull.latest_run_id.as_ref()));
        let runs: Vec<Run> = self.all(select::<Run>().and_where(newest)).await?;
        let mut runs: HashMap<_, _> = runs.into_iter().map(|run| (run.pull_id, run)).collect();
        let mut conduct = self.conduct_in(pulls.iter().map(|pull| &pull.id)).await?;
        let row = |pull: Pull| InboxRow {
            latest_run: runs.remove(&pull.id),
            conduct: conduct.remove(&pull.id),
            pull,
        };
        Ok(pulls.into_iter().map(row).collect())
    }
}
