//! What a team made of its reviews in a period.

use std::collections::BTreeMap;

use sea_query::{Asterisk, Expr, ExprTrait, Func, Query};
use tracegate_domain::{FindingState, RepoId, Resolution, Timestamp, Usage};

use crate::repositories::visible_to;
use crate::spending::between;
use crate::sql::{Cell, is, is_any};
use crate::{Db, FindingEvent, Result, User};

const HISTORY: &str = "finding_history";

#[derive(Debug, PartialEq, Eq)]
pub struct Outcomes {
    /// The decisions of the period that still stand, and the findings that were fixed in it and still are.
    pub findings: BTreeMap<FindingEvent, usize>,
    /// Fix Sessions that were started in the period. One that has not come to a resolution has none.
    pub fixes: BTreeMap<Option<Resolution>, usize>,
    /// Without evaluations.
    pub usage: Usage,
}

impl Db {
    /// In `repo`, or in all that `reader` can read.
    pub async fn outcomes(
        &mut self,
        reader: &User,
        repo: Option<RepoId>,
        from: Timestamp,
        until: Timestamp,
    ) -> Result<Outcomes> {
        let scope = |table| {
            let readable = visible_to(reader, (table, "repo_id"));
            repo.iter().fold(readable, |scope, repo| scope.and(is((table, "repo_id"), repo)))
        };
        let decisions = [FindingEvent::Accepted, FindingEvent::Dismissed, FindingEvent::Undone];
        let mut later = Query::select();
        later.expr(1).from_as(HISTORY, "later").and_where(is_any(("later", "event"), &decisions));
        later.and_where(Expr::col(("later", "finding_id")).equals((HISTORY, "finding_id")));
        later.and_where(Expr::col(("later", "id")).gt(Expr::col((HISTORY, "id"))));
        let is_fixed = is("event", &FindingEvent::Fixed);
        let stands = is_fixed
            .clone()
            .and(is("state", &FindingState::Fixed))
            .or(is_fixed.not().and(Expr::exists(later).not()));
        let events = [FindingEvent::Accepted, FindingEvent::Dismissed, FindingEvent::Fixed];
        let mut findings = Query::select();
        findings
            .column("event")
            .expr(Func::count_distinct(Expr::col("finding_id")))
            .from(HISTORY)
            .group_by_col("event");
        findings.inner_join("findings", Expr::col(("findings", "id")).equals("finding_id"));
        findings
            .and_where(is_any("event", &events).and(between(from, until)).and(scope("findings")).and(stands));
        let mut fixes = Query::select();
        fixes.column("resolution").expr(Expr::col(Asterisk).count()).from("fixes").group_by_col("resolution");
        fixes.and_where(
            Expr::col("created_at").gte(from.0).and(Expr::col("created_at").lt(until.0)).and(scope("fixes")),
        );

        let by_repository = match repo {
            None if reader.least_role().is_some() => self.spent_in_each_repository(from, until).await?,
            _ => self.spent_by("repo_id", scope("spending").and(between(from, until)), None).await?,
        };
        let mut usage = Usage::default();
        by_repository
            .iter()
            .filter(|(id, _)| *id != RepoId::EVALUATIONS)
            .for_each(|(_, spent)| usage += *spent);
        Ok(Outcomes { findings: self.counted(&findings).await?, fixes: self.counted(&fixes).await?, usage })
    }

    async fn counted<Key: Cell + Ord>(
        &mut self,
        query: &sea_query::SelectStatement,
    ) -> Result<BTreeMap<Key, usize>> {
        self.rows(query)
            .await?
            .iter()
            .map(|row| Ok((Key::read(row, 0)?, i64::read(row, 1)? as usize)))
            .collect()
    }
}
