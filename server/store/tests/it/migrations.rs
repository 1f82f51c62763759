use std::time::Duration;

use futures::future::join_all;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tracegate_store::{Database, Error, Store};
use tracegate_testkit::database::{Kind, TestDatabase};

use crate::fixture::{Fixture, connect};

#[tokio::test]
async fn a_second_migration_does_nothing() {
    let database = TestDatabase::new().await;
    let store = connect(&database).await;
    assert!(matches!(store.check_schema().await, Err(Error::SchemaBehind)));
    assert!(store.migrate().await.unwrap() > 0);
    assert_eq!(store.migrate().await.unwrap(), 0);
    store.check_schema().await.unwrap();
    let product = match database.kind() {
        Kind::Sqlite => "SQLite",
        Kind::Postgres => "PostgreSQL",
        Kind::MySql => "MySQL",
    };
    assert_eq!(store.product(), product);
}

#[tokio::test]
async fn processes_that_start_together_apply_each_step_once() {
    let database = TestDatabase::new().await;
    let applied = join_all((0..6).map(|_| async { connect(&database).await.migrate().await.unwrap() })).await;
    assert_eq!(applied.iter().sum::<usize>(), database.sql("SELECT name FROM schema_steps").await.len());
}

#[tokio::test]
async fn mysql_resumes_after_any_statement_that_ran_but_was_not_recorded() {
    let fixture = Fixture::new().await;
    if fixture.database.kind() != Kind::MySql {
        // The others record a statement in its own transaction.
        return;
    }
    let steps = fixture.row_count("schema_steps").await;
    fixture.database.sql("DELETE FROM schema_steps").await;
    assert_eq!(fixture.store.migrate().await.unwrap(), steps);
    assert_eq!(fixture.repository().await.name, "shop");
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let fixture = Fixture::new().await;
    fixture.database.sql("INSERT INTO schema_steps (name) VALUES ('9999_later.0')").await;
    for refusal in [fixture.store.migrate().await.map(drop), fixture.store.check_schema().await] {
        assert!(matches!(refusal, Err(Error::SchemaAhead(step)) if step == "9999_later.0"));
    }
}

#[tokio::test]
async fn an_unknown_database_is_refused_without_showing_its_url() {
    let url = Database::Url("oracle://account:canary@example.com/tracegate".into());
    let error = Store::connect(&url).await.err().unwrap();
    assert!(matches!(error, Error::UnknownDatabase));
    assert!(!format!("{error} {url:?}").contains("canary"));
}

#[tokio::test]
async fn an_sqlite_file_may_have_any_name() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("données 100%25 #1?.db");
    Store::connect(&Database::SqliteFile(path.clone())).await.unwrap().migrate().await.unwrap();
    assert!(path.exists());
    Store::connect(&Database::Cache(path)).await.unwrap().check_schema().await.unwrap();
}

#[tokio::test]
async fn a_new_sqlite_file_opens_once_another_process_lets_go_of_it() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new.db");
    let mut other =
        SqliteConnectOptions::new().filename(&path).create_if_missing(true).connect().await.unwrap();
    let writing = other.begin_with("BEGIN IMMEDIATE").await.unwrap();
    let letting_go = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        writing.commit().await.unwrap();
    };
    let file = Database::SqliteFile(path);
    let (opened, ()) = futures::join!(Store::connect(&file), letting_go);
    opened.unwrap().migrate().await.unwrap();
}
