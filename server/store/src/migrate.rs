//! Applies `migrations/`. Each statement is recorded by itself, since MySQL cannot roll one back.

use std::sync::LazyLock;

use sea_query::{Expr, ExprTrait, Query};

use crate::schema::{self, Schema, Shape, Statement};
use crate::sql::{Dialect, is, is_any};
use crate::{Db, Error, Result, Store, Tx};

#[path = "../../../migrations/0001_initial/mod.rs"]
mod initial;

type Migration = (&'static str, fn(&mut Schema));

const MIGRATIONS: &[Migration] = &[("0001_initial", initial::apply)];
const STEPS: &str = "schema_steps";
const MYSQL_DUPLICATE_INDEX: u16 = 1061;

/// The names of the steps, and the tables that they make. Both are the same on every database.
static OUTLINE: LazyLock<Vec<Step>> = LazyLock::new(|| steps(&Schema::new(Dialect::Sqlite, None)));

struct Step {
    name: String,
    statement: Statement,
}

fn steps(blank: &Schema) -> Vec<Step> {
    let of_migration = |(migration, apply): &Migration| {
        let (mut schema, migration) = (blank.clone(), *migration);
        apply(&mut schema);
        let statements = schema.statements().into_iter().enumerate();
        statements
            .map(move |(position, statement)| Step { name: format!("{migration}.{position}"), statement })
    };
    MIGRATIONS.iter().flat_map(of_migration).collect()
}

/// Today's, each after those that it belongs to.
pub(crate) fn tables() -> impl Iterator<Item = &'static Shape> {
    OUTLINE.iter().filter_map(|step| step.statement.creates.as_ref())
}

/// Those of a database that has had these steps, in the same order.
pub(crate) fn tables_after(applied: &[String]) -> Result<Vec<&'static Shape>> {
    refuse_unknown(applied)?;
    let steps = OUTLINE.iter().filter(|step| applied.contains(&step.name));
    Ok(steps.filter_map(|step| step.statement.creates.as_ref()).collect())
}

fn refuse_unknown(applied: &[String]) -> Result<()> {
    match applied.iter().find(|name| !OUTLINE.iter().any(|step| step.name == **name)) {
        Some(unknown) => Err(Error::SchemaAhead(unknown.clone())),
        None => Ok(()),
    }
}

impl Store {
    /// Safe to run from several processes at once. Returns how many statements it applied.
    pub async fn migrate(&self) -> Result<usize> {
        self.apply_steps(None).await
    }

    /// All that are missing, or `only` these.
    pub(crate) async fn apply_steps(&self, only: Option<&[String]>) -> Result<usize> {
        if self.db().missing_steps().await?.is_empty() {
            return Ok(0);
        }
        let mut tx = self.begin().await?;
        let (lock, unlock) = match tx.dialect() {
            Dialect::Sqlite => ("SELECT 1", "SELECT 1"),
            Dialect::Postgres => ("SELECT pg_advisory_xact_lock(hashtext('tracegate schema'))", "SELECT 1"),
            // A lock's name holds for the whole server, and has at most 64 characters.
            Dialect::MySql => (
                "SELECT GET_LOCK(LEFT(CONCAT('tracegate ', DATABASE()), 64), 600)",
                "SELECT RELEASE_LOCK(LEFT(CONCAT('tracegate ', DATABASE()), 64))",
            ),
        };
        tx.run_raw(lock.into()).await?;
        let applied = tx.apply_missing_steps(only).await;
        let unlocked = tx.run_raw(unlock.into()).await;
        let applied = applied?;
        unlocked?;
        tx.commit().await?;
        Ok(applied)
    }

    pub async fn check_schema(&self) -> Result<()> {
        if self.db().missing_steps().await?.is_empty() { Ok(()) } else { Err(Error::SchemaBehind) }
    }

    /// For a running process: one small query, unless the schema has changed under it.
    pub async fn check_schema_again(&self) -> Result<()> {
        let applied = self.db().count(STEPS, Expr::col("name").is_not_null()).await?;
        if applied as usize == OUTLINE.len() { Ok(()) } else { self.check_schema().await }
    }
}

impl Tx {
    async fn apply_missing_steps(&mut self, only: Option<&[String]>) -> Result<usize> {
        let mut bookkeeping = self.new_schema().await?;
        bookkeeping.table(STEPS, [schema::key("name")]).primary_key(["name"]);
        for statement in bookkeeping.statements() {
            self.run_raw(statement.sql).await?;
        }
        let mut steps = self.missing_steps().await?;
        steps.retain(|step| only.is_none_or(|only| only.contains(&step.name)));
        for step in &steps {
            match self.run_raw(step.statement.sql.clone()).await {
                // A crash came between the statement and its record.
                Err(Error::Database(error)) if is_duplicate_index(&error) => {}
                other => other?,
            }
            self.insert_missing(STEPS, &["name"], vec![values!["name" => step.name]]).await?;
        }
        Ok(steps.len())
    }

    /// The steps go first: where tables cannot be rolled back, a crash then leaves what a migration completes.
    pub(crate) async fn drop_schema(&mut self, tables: &[&Shape]) -> Result<()> {
        self.delete(STEPS, Expr::col("name").is_not_null()).await?;
        for table in tables.iter().rev() {
            let statement = format!("DROP TABLE {}", self.quoted(table.name));
            self.run_raw(statement).await?;
        }
        Ok(())
    }
}

fn is_duplicate_index(error: &sqlx::Error) -> bool {
    let mysql = error
        .as_database_error()
        .and_then(|error| error.try_downcast_ref::<sqlx::mysql::MySqlDatabaseError>());
    mysql.is_some_and(|error| error.number() == MYSQL_DUPLICATE_INDEX)
}

impl Db {
    async fn missing_steps(&mut self) -> Result<Vec<Step>> {
        let (mut steps, applied) = (steps(&self.new_schema().await?), self.applied_steps().await?);
        refuse_unknown(&applied)?;
        steps.retain(|step| !applied.contains(&step.name));
        Ok(steps)
    }

    pub(crate) async fn applied_steps(&mut self) -> Result<Vec<String>> {
        let mut lookup = Query::select();
        lookup.expr(Expr::val(1i64));
        let in_catalogue = |schema: &'static str| {
            is("table_name", &STEPS.to_owned()).and(Expr::col("table_schema").eq(Expr::cust(schema)))
        };
        match self.dialect() {
            Dialect::Sqlite => lookup.from("sqlite_master").and_where(is("name", &STEPS.to_owned())),
            Dialect::Postgres => {
                lookup.from(("information_schema", "tables")).and_where(in_catalogue("current_schema()"))
            }
            Dialect::MySql => {
                lookup.from(("information_schema", "tables")).and_where(in_catalogue("DATABASE()"))
            }
        };
        if self.rows(&lookup).await?.is_empty() {
            return Ok(Vec::new());
        }
        self.scalars(Query::select().column("name").from(STEPS)).await
    }

    async fn new_schema(&mut self) -> Result<Schema> {
        if self.dialect() != Dialect::MySql {
            return Ok(Schema::new(self.dialect(), None));
        }
        // MySQL's and MariaDB's names for the same thing.
        let names = ["utf8mb4_0900_bin".to_owned(), "utf8mb4_nopad_bin".to_owned()];
        let mut query = Query::select();
        query.column("collation_name").from(("information_schema", "collations"));
        let collation = self.scalars(query.and_where(is_any("collation_name", &names))).await?.pop();
        Ok(Schema::new(Dialect::MySql, Some(collation.ok_or(Error::ServerTooOld)?)))
    }
}
