//! The counters behind `id` columns, which each database keeps in a way of its own.

use crate::schema::Shape;
use crate::sql::{Cell, Dialect};
use crate::{Db, Result};

const MYSQL_COUNTER: &str = " AUTO_INCREMENT=";

impl Db {
    /// Zero if no id was given out.
    pub(super) async fn last_id(&mut self, table: &Shape) -> Result<i64> {
        if !table.counts_ids() {
            return Ok(0);
        }
        let name = table.name;
        let query = match self.dialect() {
            Dialect::Sqlite => format!("SELECT seq FROM sqlite_sequence WHERE name = '{name}'"),
            Dialect::Postgres => {
                format!("SELECT pg_sequence_last_value(pg_get_serial_sequence('{name}', 'id')::regclass)")
            }
            // MySQL answers `information_schema` from a cache that may be a day old.
            Dialect::MySql => format!("SHOW CREATE TABLE `{name}`"),
        };
        let Some(row) = self.raw_rows(query).await?.pop() else { return Ok(0) };
        if self.dialect() != Dialect::MySql {
            return Ok(Option::<i64>::read(&row, 0)?.unwrap_or_default());
        }
        let definition = String::read(&row, 1)?;
        let next =
            definition.split_once(MYSQL_COUNTER).and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        Ok(next.unwrap_or(1) - 1)
    }

    /// The table is empty. On MySQL this would end a transaction.
    pub(super) async fn count_ids_from(&mut self, table: &Shape, last: i64) -> Result<()> {
        let name = table.name;
        let statement = match self.dialect() {
            Dialect::Sqlite => {
                self.run_raw(format!("DELETE FROM sqlite_sequence WHERE name = '{name}'")).await?;
                format!("INSERT INTO sqlite_sequence (name, seq) VALUES ('{name}', {last})")
            }
            Dialect::Postgres => format!("SELECT setval(pg_get_serial_sequence('{name}', 'id'), {last})"),
            Dialect::MySql => format!("ALTER TABLE `{name}`{MYSQL_COUNTER}{}", last.saturating_add(1)),
        };
        self.run_raw(statement).await
    }
}
