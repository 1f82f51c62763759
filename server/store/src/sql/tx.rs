use std::ops::{Deref, DerefMut};

use futures::future::BoxFuture;
use sea_query::{Expr, Order, Query, SelectStatement};

use super::{Db, Dialect, Handle, Pools, Record, Row, select};
use crate::Result;
use crate::queue::JobChange;
use crate::signal::{Signal, Signals};

/// A transaction. Dropping it rolls it back. While it is open, use it for reads too.
pub struct Tx {
    db: Db,
    signals: Signals,
    pending: Vec<Signal>,
    /// Written at the commit, so that jobs are locked last and in one order.
    pub(crate) job_changes: Vec<JobChange>,
}

#[derive(Clone, Copy)]
pub(crate) enum Hold {
    /// Others may hold the rows too, but nobody can change them.
    Shared,
    Exclusive,
}

impl Tx {
    pub(crate) fn begin(pools: &Pools, signals: Signals) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let handle = match pools {
                // A deferred transaction that reads and then writes fails at once under contention.
                Pools::Sqlite { writer, .. } => Handle::Sqlite(writer.begin_with("BEGIN IMMEDIATE").await?),
                Pools::Postgres(pool) => Handle::Postgres(pool.begin().await?),
                Pools::MySql(pool) => {
                    // Dropped halfway, sqlx's `begin` would return the connection with its transaction open,
                    // and the next borrower's writes would never commit.
                    let pool = pool.clone();
                    let begun = tokio::spawn(async move { pool.begin().await }).await;
                    Handle::MySql(begun.unwrap_or(Err(sqlx::Error::WorkerCrashed))?)
                }
            };
            Ok(Self { db: Db { handle }, signals, pending: Vec::new(), job_changes: Vec::new() })
        })
    }

    /// Reads rows, and keeps other writers from them until this transaction ends.
    pub(crate) async fn lock<R: Record>(&mut self, condition: Expr) -> Result<Vec<R>> {
        let rows = self.locked_rows(select::<R>().and_where(condition), Hold::Exclusive).await?;
        rows.iter().map(R::read).collect()
    }

    /// Locks rows without reading them.
    pub(crate) async fn hold(&mut self, table: &'static str, condition: Expr, hold: Hold) -> Result<()> {
        if self.dialect() != Dialect::Sqlite {
            self.locked_rows(Query::select().column("id").from(table).and_where(condition), hold).await?;
        }
        Ok(())
    }

    async fn locked_rows(&mut self, query: &mut SelectStatement, hold: Hold) -> Result<Vec<Row>> {
        let clause = match (self.dialect(), hold) {
            // Its one writer holds everything.
            (Dialect::Sqlite, _) => "",
            (Dialect::Postgres, Hold::Shared) => " FOR SHARE",
            // `FOR UPDATE` would also stop the checks of foreign keys, which come in no order of ours.
            (Dialect::Postgres, Hold::Exclusive) => " FOR NO KEY UPDATE",
            (Dialect::MySql, Hold::Shared) => " LOCK IN SHARE MODE",
            (Dialect::MySql, Hold::Exclusive) => " FOR UPDATE",
        };
        let (sql, values) = self.build(query.order_by("id", Order::Asc));
        self.fetch((sql + clause, values)).await
    }

    /// Wakes those who wait for `signal`, if and when this transaction commits.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if !self.pending.contains(&signal) {
            self.pending.push(signal);
        }
    }

    pub fn commit(mut self) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            self.write_job_changes().await?;
            match self.db.handle {
                Handle::Sqlite(tx) => tx.commit().await?,
                Handle::Postgres(tx) => tx.commit().await?,
                Handle::MySql(tx) => tx.commit().await?,
                Handle::Pools(_) => {}
            }
            self.signals.send(self.pending);
            Ok(())
        })
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.db
    }
}
