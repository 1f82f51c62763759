//! Applies `migrations/`. Each statement is recorded by itself, since MySQL cannot roll one back.

use sea_query::{Expr, ExprTrait, Query};

use crate::schema::{self, Schema};
use crate::sql::{Dialect, is, is_any};
use crate::{Db, Error, Result, Store, Tx};

#[path = "../../../migrations/0001_initial/mod.rs"]
mod initial;

type Migration = (&'static str, fn(&mut Schema));

const MIGRATIONS: &[Migration] = &[("0001_initial", initial::apply)];
const STEPS: &str = "schema_steps";
const MYSQL_DUPLICATE_INDEX: u16 = 1061;

struct Step {
    name: String,
    sql: String,
}

impl Store {
    /// Safe to run from several processes at once. Returns how many statements it applied.
    pub async fn migrate(&self) -> Result<usize> {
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
        let applied = tx.apply_missing_steps().await;
        let unlocked = tx.run_raw(unlock.into()).await;
        let applied = applied?;
        unlocked?;
        tx.commit().await?;
        Ok(applied)
    }

    pub async fn check_schema(&self) -> Result<()> {
        if self.db().missing_steps().await?.is_empty() { Ok(()) } else { Err(Error::SchemaBehind) }
    }
}

impl Tx {
    async fn apply_missing_steps(&mut self) -> Result<usize> {
        let mut bookkeeping = self.new_schema().await?;
        bookkeeping.table(STEPS, [schema::key("name")]).primary_key(["name"]);
        for sql in bookkeeping.statements() {
            self.run_raw(sql).await?;
        }
        let steps = self.missing_steps().await?;
        for step in &steps {
            match self.run_raw(step.sql.clone()).await {
                // A crash came between the statement and its record.
                Err(Error::Database(error)) if is_duplicate_index(&error) => {}
                other => other?,
            }
            self.insert_missing(STEPS, &["name"], vec![values!["name" => step.name]]).await?;
        }
        Ok(steps.len())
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
        let mut steps = Vec::new();
        for (migration, apply) in MIGRATIONS {
            let mut schema = self.new_schema().await?;
            apply(&mut schema);
            let statements = schema.statements().into_iter().enumerate();
            steps.extend(
                statements.map(|(position, sql)| Step { name: format!("{migration}.{position}"), sql }),
            );
        }
        let applied = self.applied_steps().await?;
        if let Some(unknown) = applied.iter().find(|name| !steps.iter().any(|step| step.name == **name)) {
            return Err(Error::SchemaAhead(unknown.clone()));
        }
        steps.retain(|step| !applied.contains(&step.name));
        Ok(steps)
    }

    async fn applied_steps(&mut self) -> Result<Vec<String>> {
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
