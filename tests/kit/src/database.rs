//! An empty database for each test, and a view of it from outside the product.

use sqlx::mysql::MySqlConnection;
use sqlx::postgres::PgConnection;
use sqlx::sqlite::SqliteConnection;
use sqlx::{AssertSqlSafe, Connection, Row};
use tempfile::TempDir;
use url::Url;

/// Names an account that may create databases. `tests/databases` sets it.
const SERVER_VARIABLE: &str = "TRACEGATE_TEST_DATABASE_URL";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Sqlite,
    Postgres,
    /// Or MariaDB.
    MySql,
}

/// An SQLite file that goes with this value or, on the server that `TRACEGATE_TEST_DATABASE_URL` names,
/// a database that stays there.
pub struct TestDatabase {
    url: Url,
    _directory: TempDir,
}

/// One row, each value as text. NULL is empty.
pub type Texts = Vec<String>;

impl TestDatabase {
    pub async fn new() -> Self {
        Self::on(std::env::var(SERVER_VARIABLE).ok()).await
    }

    /// Whatever the other tests run on.
    pub async fn sqlite() -> Self {
        Self::on(None).await
    }

    async fn on(server: Option<String>) -> Self {
        let directory = tempfile::Builder::new()
            .prefix("tracegate_")
            .rand_bytes(16)
            .tempdir()
            .expect("a temporary directory");
        let url = match server {
            Some(server) if !server.is_empty() => {
                let mut url = Url::parse(&server).expect("TRACEGATE_TEST_DATABASE_URL is a URL");
                let name = directory.path().file_name().expect("a name").to_string_lossy().to_lowercase();
                query(&url, format!("CREATE DATABASE {name}")).await;
                url.set_path(&name);
                url
            }
            _ => {
                let file = Url::from_file_path(directory.path().join("test.db")).expect("an absolute path");
                Url::parse(&format!("sqlite://{}", file.path())).expect("a URL")
            }
        };
        Self { url, _directory: directory }
    }

    pub fn url(&self) -> String {
        self.url.to_string()
    }

    pub fn kind(&self) -> Kind {
        kind_of(&self.url)
    }

    /// Runs a statement on a connection of its own.
    pub async fn sql(&self, statement: &str) -> Vec<Texts> {
        query(&self.url, statement.to_owned()).await
    }

    /// Has `tests/databases` crash its server and start it again, which it does once. It returns at once, and
    /// false if the server is not that script's.
    pub fn restart_server(&self) -> bool {
        let pipe = std::env::var_os("TRACEGATE_TEST_DATABASE_RESTART");
        pipe.map(|pipe| std::fs::write(pipe, "\n").expect("the script listens")).is_some()
    }

    pub async fn tables(&self) -> Texts {
        let tables = match self.kind() {
            Kind::Sqlite => "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
            Kind::Postgres => "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
            Kind::MySql => "SHOW TABLES",
        };
        self.sql(tables).await.concat()
    }

    pub async fn columns(&self, table: &str) -> Texts {
        let columns = match self.kind() {
            Kind::Sqlite => format!("SELECT name FROM pragma_table_info('{table}')"),
            Kind::Postgres => {
                format!("SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'")
            }
            Kind::MySql => format!("SHOW COLUMNS FROM {table}"),
        };
        self.sql(&columns).await.into_iter().map(|mut row| row.swap_remove(0)).collect()
    }

    /// Every table, with its rows. Both are sorted.
    pub async fn contents(&self) -> Vec<(String, Vec<Texts>)> {
        let mut contents = Vec::new();
        for table in self.tables().await {
            let mut rows = self.sql(&format!("SELECT * FROM {table}")).await;
            rows.sort();
            contents.push((table, rows));
        }
        contents.sort();
        contents
    }
}

fn kind_of(url: &Url) -> Kind {
    match url.scheme() {
        "sqlite" => Kind::Sqlite,
        "postgres" | "postgresql" => Kind::Postgres,
        _ => Kind::MySql,
    }
}

async fn query(url: &Url, statement: String) -> Vec<Texts> {
    macro_rules! on {
        ($connection:ty) => {{
            let mut connection =
                <$connection>::connect(url.as_str()).await.expect("the test database answers");
            let rows = sqlx::raw_sql(AssertSqlSafe(statement)).fetch_all(&mut connection).await;
            connection.close().await.expect("the connection closes");
            let texts = |row: <<$connection as Connection>::Database as sqlx::Database>::Row| {
                let text = |index| match row.try_get::<Vec<u8>, _>(index) {
                    Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                    Err(_) => row.get_unchecked::<Option<String>, _>(index).unwrap_or_default(),
                };
                (0..row.len()).map(text).collect()
            };
            rows.expect("the statement runs").into_iter().map(texts).collect()
        }};
    }
    match kind_of(url) {
        Kind::Sqlite => on!(SqliteConnection),
        Kind::Postgres => on!(PgConnection),
        Kind::MySql => on!(MySqlConnection),
    }
}
