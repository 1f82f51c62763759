//! Repositories by name, a few at a time: no page reads them all.

use std::collections::HashMap;

use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement, UnionType};
use tracegate_domain::{Cause, RepoId, Role, RunId, RunStatus};

use crate::repositories::visible_to;
use crate::sql::{Cell, Record, Row, holds, is, is_any, search_words, select, signed};
use crate::{Db, Repository, Result, User};

const TABLE: &str = "repositories";
/// What a column that can be indexed holds.
const SORT_NAME_CHARACTERS: usize = 128;

record!(
    "repositories",
    pub struct RepositoryName {
        pub id: RepoId,
        pub name: String,
    }
);

pub(crate) fn sort_name(name: &str) -> String {
    name.to_lowercase().chars().take(SORT_NAME_CHARACTERS).collect()
}

fn by_name<R: Record>(user: &User, limit: u64) -> SelectStatement {
    let mut query = select::<R>();
    query
        .and_where(visible_to(user, (TABLE, "id")))
        .order_by("sort_name", Order::Asc)
        .order_by("id", Order::Asc);
    query.limit(limit).take()
}

fn waiting() -> Expr {
    is("status", &RunStatus::Waiting)
}

impl Db {
    /// Those whose name has each word of `search`.
    pub async fn repositories_with_roles(
        &mut self,
        user: &User,
        only: Option<RepoId>,
        search: &str,
        offset: u64,
        limit: u64,
    ) -> Result<Vec<(Repository, Role)>> {
        let mut query = by_name::<Repository>(user, limit);
        query.and_where_option(only.map(|id| is("id", &id)));
        for word in search_words(search) {
            query.and_where(holds("sort_name", &word));
        }
        let repositories = self.all(query.offset(signed(offset))).await?;
        self.with_roles(user, repositories).await
    }

    pub async fn repository_names(&mut self, user: &User, limit: u64) -> Result<Vec<RepositoryName>> {
        self.all(&by_name::<RepositoryName>(user, limit)).await
    }

    /// Of those among them that the user may read.
    pub async fn names_of<'a>(
        &mut self,
        user: &User,
        ids: impl IntoIterator<Item = &'a RepoId>,
    ) -> Result<HashMap<RepoId, String>> {
        let readable = is_any("id", ids).and(visible_to(user, (TABLE, "id")));
        let names: Vec<RepositoryName> = self.all(select::<RepositoryName>().and_where(readable)).await?;
        Ok(names.into_iter().map(|it| (it.id, it.name)).collect())
    }

    /// The repository and the title of each of these runs that the user may read.
    pub async fn subjects_of<'a>(
        &mut self,
        user: &User,
        runs: impl IntoIterator<Item = &'a RunId>,
    ) -> Result<HashMap<RunId, (RepoId, String)>> {
        let mut query = Query::select();
        query.columns([("runs", "id"), ("runs", "repo_id"), ("pulls", "title")]).from("runs");
        query.inner_join("pulls", Expr::col(("pulls", "id")).equals("pull_id"));
        query.and_where(is_any(("runs", "id"), runs).and(visible_to(user, ("runs", "repo_id"))));
        let subject = |row: &Row| Ok((Cell::read(row, 0)?, (Cell::read(row, 1)?, Cell::read(row, 2)?)));
        self.rows(&query).await?.iter().map(subject).collect()
    }

    /// Those that cannot be read, or whose reviews wait.
    pub async fn troubled_repositories(
        &mut self,
        user: &User,
        limit: u64,
    ) -> Result<Vec<(Repository, Role)>> {
        let mut troubled = Query::select();
        troubled.column("id").from(TABLE).and_where(Expr::col("problem").is_not_null());
        troubled.union(
            UnionType::Distinct,
            Query::select().column("repo_id").from("runs").and_where(waiting()).take(),
        );
        let ids: Vec<RepoId> = self.scalars(&troubled).await?;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let repositories = self.all(by_name::<Repository>(user, limit).and_where(is_any("id", &ids))).await?;
        self.with_roles(user, repositories).await
    }

    /// How many of a repository's reviews wait, and why the newest does.
    pub async fn waiting_in(&mut self, repo: RepoId) -> Result<Option<(usize, Cause)>> {
        let held = is("repo_id", &repo).and(waiting());
        let mut newest = Query::select();
        newest.column("cause").from("runs").and_where(held.clone()).order_by("id", Order::Desc).limit(1);
        let Some(cause) = self.scalars::<Option<Cause>>(&newest).await?.pop().flatten() else {
            return Ok(None);
        };
        Ok(Some((self.count("runs", held).await? as usize, cause)))
    }
}
