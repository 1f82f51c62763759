//! Pull requests across repositories, each with its newest run.

use std::collections::HashMap;

use sea_query::{Expr, ExprTrait, Order, Query};
use serde::Serialize;
use tracegate_domain::{CheckState, PullState, RepoId, RunStatus, Severity, keywords};
use utoipa::ToSchema;

use crate::repositories::visible_to;
use crate::sql::{has_words, is, is_any, select, signed};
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
            Self::Complete => Expr::exists(current(&[Complete])),
            Self::Incomplete => Expr::exists(current(INCOMPLETE)),
            Self::InProgress => Expr::exists(current(RunStatus::ACTIVE)),
            // Not `NOT EXISTS`, for which PostgreSQL reads every run before it gives the first row.
            Self::NotReviewed => {
                Expr::from(current(&[&[Complete][..], INCOMPLETE, RunStatus::ACTIVE].concat())).is_null()
            }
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
            .order_by(("pulls", "id"), Order::Desc)
            .limit(limit)
            .offset(signed(offset));
        for word in has_words("search_text", &filter.text) {
            query.and_where(word);
        }
        let pulls: Vec<Pull> = self.all(&query).await?;

        let newest = is_any("id", pulls.iter().filter_map(|pull| pull.latest_run_id.as_ref()));
        let runs: Vec<Run> = self.all(select::<Run>().and_where(newest)).await?;
        let mut runs: HashMap<_, _> = runs.into_iter().map(|run| (run.pull_id, run)).collect();
        Ok(pulls.into_iter().map(|pull| InboxRow { latest_run: runs.remove(&pull.id), pull }).collect())
    }
}
