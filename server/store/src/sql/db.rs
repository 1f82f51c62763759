//! The functions that run a statement return boxed futures. Otherwise every crate that awaits a query would
//! compile the three drivers' code again.

use futures::TryStreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use sea_query::{
    Asterisk, Expr, ExprTrait, Func, InsertStatement, MysqlQueryBuilder, OnConflict, PostgresQueryBuilder,
    Query, SelectStatement, SqliteQueryBuilder,
};
use sea_query_sqlx::{SqlxBinder, SqlxValues};
use sqlx::{AssertSqlSafe, MySql, Pool, Postgres, Sqlite, Transaction};
use tracegate_telemetry::metrics::STATEMENTS;

use super::{Cell, Record, Row, Values, select};
use crate::vault::check_columns;
use crate::{Error, Result};

/// What fits MariaDB's 16 MiB packet. It holds on every database, so that they all store the same.
pub(crate) const MAX_VALUE_BYTES: usize = 15 << 20;
/// Well under every database's limit on bound values, and under that packet.
const ROWS_PER_INSERT: usize = 250;
const BYTES_PER_INSERT: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
    MySql,
}

#[derive(Clone)]
pub(crate) enum Pools {
    /// Writers queue for the one connection, which is quicker and fairer than SQLite's own sleeping.
    Sqlite {
        readers: Pool<Sqlite>,
        writer: Pool<Sqlite>,
    },
    Postgres(Pool<Postgres>),
    MySql(Pool<MySql>),
}

pub(crate) enum Handle {
    Pools(Pools),
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>),
    MySql(Transaction<'static, MySql>),
}

/// Runs single statements, each on its own or inside the [`Tx`](super::Tx) that it belongs to.
pub struct Db {
    pub(crate) handle: Handle,
}

/// Evaluates the arm of the handle's database, with `$executor` bound to its pool or transaction.
macro_rules! on_database {
    ($handle:expr, $sqlite_pool:ident, |$executor:ident| $sqlite:expr, $postgres:expr, $mysql:expr) => {
        match &mut $handle {
            Handle::Pools(Pools::Sqlite { $sqlite_pool, .. }) => {
                let $executor = &*$sqlite_pool;
                $sqlite
            }
            Handle::Sqlite(tx) => {
                let $executor = &mut **tx;
                $sqlite
            }
            Handle::Pools(Pools::Postgres(pool)) => {
                let $executor = &*pool;
                $postgres
            }
            Handle::Postgres(tx) => {
                let $executor = &mut **tx;
                $postgres
            }
            Handle::Pools(Pools::MySql(pool)) => {
                let $executor = &*pool;
                $mysql
            }
            Handle::MySql(tx) => {
                let $executor = &mut **tx;
                $mysql
            }
        }
    };
}

struct Written {
    matched: u64,
    /// Unset on PostgreSQL.
    last_id: i64,
}

impl Db {
    pub(crate) fn dialect(&self) -> Dialect {
        match self.handle {
            Handle::Pools(Pools::Sqlite { .. }) | Handle::Sqlite(_) => Dialect::Sqlite,
            Handle::Pools(Pools::Postgres(_)) | Handle::Postgres(_) => Dialect::Postgres,
            Handle::Pools(Pools::MySql(_)) | Handle::MySql(_) => Dialect::MySql,
        }
    }

    pub(super) fn build(&self, statement: &impl SqlxBinder) -> (String, SqlxValues) {
        match self.dialect() {
            Dialect::Sqlite => statement.build_sqlx(SqliteQueryBuilder),
            Dialect::Postgres => statement.build_sqlx(PostgresQueryBuilder),
            Dialect::MySql => statement.build_sqlx(MysqlQueryBuilder),
        }
    }

    pub(super) fn fetch(&mut self, (sql, values): (String, SqlxValues)) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            check_sizes(&values)?;
            STATEMENTS.add(1, &[]);
            let sql = AssertSqlSafe(sql);
            Ok(on_database!(
                self.handle,
                readers,
                |on| sqlx::query_with(sql, values)
                    .fetch_all(on)
                    .await?
                    .into_iter()
                    .map(Row::Sqlite)
                    .collect(),
                sqlx::query_with(sql, values).fetch_all(on).await?.into_iter().map(Row::Postgres).collect(),
                sqlx::query_with(sql, values).fetch_all(on).await?.into_iter().map(Row::MySql).collect()
            ))
        })
    }

    /// Hands over each row as it arrives, so that a table of any size takes little memory.
    pub(crate) async fn each_row(
        &mut self,
        query: &SelectStatement,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let (sql, values) = self.build(query);
        let sql = AssertSqlSafe(sql);
        let mut rows: BoxStream<'_, sqlx::Result<Row>> = on_database!(
            self.handle,
            readers,
            |on| Box::pin(sqlx::query_with(sql, values).fetch(on).map_ok(Row::Sqlite)),
            Box::pin(sqlx::query_with(sql, values).fetch(on).map_ok(Row::Postgres)),
            Box::pin(sqlx::query_with(sql, values).fetch(on).map_ok(Row::MySql))
        );
        while let Some(row) = rows.try_next().await? {
            visit(row)?;
        }
        Ok(())
    }

    fn write(&mut self, (sql, values): (String, SqlxValues)) -> BoxFuture<'_, Result<Written>> {
        Box::pin(async move {
            check_sizes(&values)?;
            STATEMENTS.add(1, &[]);
            let sql = AssertSqlSafe(sql);
            let (matched, last_id) = on_database!(
                self.handle,
                writer,
                |on| sqlx::query_with(sql, values)
                    .execute(on)
                    .await
                    .map(|done| (done.rows_affected(), done.last_insert_rowid())),
                sqlx::query_with(sql, values).execute(on).await.map(|done| (done.rows_affected(), 0)),
                sqlx::query_with(sql, values)
                    .execute(on)
                    .await
                    .map(|done| (done.rows_affected(), done.last_insert_id().cast_signed()))
            )?;
            Ok(Written { matched, last_id })
        })
    }

    /// For the few statements that have no portable form. `sql` never holds outside text.
    pub(crate) async fn run_raw(&mut self, sql: String) -> Result<()> {
        self.write((sql, SqlxValues(sea_query::Values(Vec::new())))).await.map(drop)
    }

    pub(crate) async fn raw_rows(&mut self, sql: String) -> Result<Vec<Row>> {
        self.fetch((sql, SqlxValues(sea_query::Values(Vec::new())))).await
    }

    /// A name of the schema's, for a raw statement.
    pub(crate) fn quoted(&self, name: &'static str) -> String {
        if self.dialect() == Dialect::MySql { format!("`{name}`") } else { format!("\"{name}\"") }
    }

    pub(crate) async fn rows(&mut self, query: &SelectStatement) -> Result<Vec<Row>> {
        self.fetch(self.build(query)).await
    }

    pub(crate) async fn all<R: Record>(&mut self, query: &SelectStatement) -> Result<Vec<R>> {
        self.rows(query).await?.iter().map(R::read).collect()
    }

    pub(crate) async fn find<R: Record>(&mut self, condition: Expr) -> Result<Option<R>> {
        Ok(self.all(select::<R>().and_where(condition)).await?.pop())
    }

    /// The first column of each row.
    pub(crate) async fn scalars<T: Cell>(&mut self, query: &SelectStatement) -> Result<Vec<T>> {
        self.rows(query).await?.iter().map(|row| T::read(row, 0)).collect()
    }

    pub(crate) async fn column<T: Cell>(
        &mut self,
        table: &'static str,
        column: &'static str,
        condition: Expr,
    ) -> Result<Vec<T>> {
        self.scalars(Query::select().column(column).from(table).and_where(condition)).await
    }

    pub(crate) fn count(&mut self, table: &'static str, condition: Expr) -> BoxFuture<'_, Result<i64>> {
        Box::pin(async move {
            let query =
                Query::select().expr(Expr::col(Asterisk).count()).from(table).and_where(condition).take();
            Ok(self.scalars(&query).await?.pop().unwrap_or_default())
        })
    }

    /// A sum as an integer: PostgreSQL and MySQL would give a decimal.
    pub(crate) fn total_of(&self, column: &'static str) -> Expr {
        let integer = if self.dialect() == Dialect::MySql { "signed" } else { "bigint" };
        Func::cast_as(Expr::col(column).sum(), integer).into()
    }

    pub(crate) async fn sum(
        &mut self,
        table: &'static str,
        column: &'static str,
        condition: Expr,
    ) -> Result<i64> {
        let query = Query::select().expr(self.total_of(column)).from(table).and_where(condition).take();
        Ok(self.scalars::<Option<i64>>(&query).await?.pop().flatten().unwrap_or_default())
    }

    /// Returns how many rows matched.
    pub(crate) async fn execute(&mut self, statement: &impl SqlxBinder) -> Result<u64> {
        Ok(self.write(self.build(statement)).await?.matched)
    }

    /// Returns the new row's `id`.
    pub(crate) async fn insert<Id: From<i64>>(&mut self, table: &'static str, values: Values) -> Result<Id> {
        let mut statement = insertion(table, vec![values]);
        if self.dialect() != Dialect::Postgres {
            return Ok(self.write(self.build(&statement)).await?.last_id.into());
        }
        let rows = self.fetch(self.build(statement.returning_col("id"))).await?;
        let row = rows.first().ok_or_else(|| Error::corrupt("an insert returned no id"))?;
        Ok(i64::read(row, 0)?.into())
    }

    pub(crate) fn insert_all(&mut self, table: &'static str, rows: Vec<Values>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for batch in batches(rows) {
                self.execute(&insertion(table, batch)).await?;
            }
            Ok(())
        })
    }

    /// Leaves alone the rows whose `key` is already there.
    pub(crate) async fn insert_missing(
        &mut self,
        table: &'static str,
        key: &[&'static str],
        rows: Vec<Values>,
    ) -> Result<()> {
        let conflict = OnConflict::columns(key.iter().copied()).do_nothing_on(key.iter().copied()).to_owned();
        for batch in batches(rows) {
            self.execute(insertion(table, batch).on_conflict(conflict.clone())).await?;
        }
        Ok(())
    }

    /// `key` must be the table's only unique key: MySQL overwrites on a clash with any of them.
    pub(crate) async fn upsert(
        &mut self,
        table: &'static str,
        key: &[&'static str],
        values: Values,
    ) -> Result<()> {
        let others: Vec<_> =
            values.iter().map(|(column, _)| *column).filter(|column| !key.contains(column)).collect();
        self.upsert_only(table, key, values, others).await
    }

    /// Of a row that is there, only the columns `changing` are written.
    pub(crate) async fn upsert_only(
        &mut self,
        table: &'static str,
        key: &[&'static str],
        values: Values,
        changing: Vec<&'static str>,
    ) -> Result<()> {
        let conflict = OnConflict::columns(key.iter().copied()).update_columns(changing).to_owned();
        self.execute(insertion(table, vec![values]).on_conflict(conflict)).await.map(drop)
    }

    /// Returns whether any row matched.
    pub(crate) fn update(
        &mut self,
        table: &'static str,
        condition: Expr,
        values: Values,
    ) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            check_columns(table, &values);
            let values = values.into_iter().map(|(column, value)| (column, Expr::from(value)));
            Ok(self.execute(Query::update().table(table).values(values).and_where(condition)).await? > 0)
        })
    }

    /// Returns whether any row matched.
    pub(crate) fn delete(&mut self, table: &'static str, condition: Expr) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            Ok(self.execute(Query::delete().from_table(table).and_where(condition)).await? > 0)
        })
    }
}

fn insertion(table: &'static str, rows: Vec<Values>) -> InsertStatement {
    let mut statement = Query::insert();
    statement.into_table(table).columns(rows.iter().take(1).flatten().map(|(column, _)| *column));
    for row in rows {
        check_columns(table, &row);
        statement.values_panic(row.into_iter().map(|(_, value)| Expr::from(value)));
    }
    statement
}

pub(crate) fn size(value: &sea_query::Value) -> usize {
    match value {
        sea_query::Value::Bytes(Some(bytes)) => bytes.len(),
        sea_query::Value::String(Some(text)) => text.len(),
        _ => 8,
    }
}

fn check_sizes(values: &SqlxValues) -> Result<()> {
    match values.0.iter().map(size).max() {
        Some(bytes) if bytes > MAX_VALUE_BYTES => Err(Error::TooLarge(bytes)),
        _ => Ok(()),
    }
}

fn batches(rows: Vec<Values>) -> Vec<Vec<Values>> {
    let mut batches: Vec<Vec<Values>> = Vec::new();
    let mut filled = 0;
    for row in rows {
        let row_bytes: usize = row.iter().map(|(_, value)| size(value)).sum();
        filled += row_bytes;
        match batches.last_mut() {
            Some(batch) if batch.len() < ROWS_PER_INSERT && filled <= BYTES_PER_INSERT => batch.push(row),
            _ => {
                batches.push(vec![row]);
                filled = row_bytes;
            }
        }
    }
    batches
}
