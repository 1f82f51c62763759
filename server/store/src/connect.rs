use std::path::PathBuf;
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use sqlx::mysql::MySqlPoolOptions;
use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Executor};

use crate::signal::{Signal, Signals, Subscription};
use crate::sql::{Dialect, Handle, Pools};
use crate::{Db, Error, Lane, Result, Tx};

const SERVER_CONNECTIONS: u32 = 16;
const SQLITE_READERS: u32 = 4;
const SQLITE_BUSY: &str = "5";
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Database {
    /// `sqlite:`, `postgres:` or `mysql:`.
    Url(SecretString),
    SqliteFile(PathBuf),
    /// An SQLite file whose contents can be made again, so a commit does not wait for the disk.
    Cache(PathBuf),
}

impl Database {
    /// `None` for a database server, and for a URL that cannot be read.
    pub fn sqlite_file(&self) -> Option<PathBuf> {
        match self {
            Self::SqliteFile(path) | Self::Cache(path) => Some(path.clone()),
            Self::Url(url) => {
                let url = Some(url.expose_secret().trim()).filter(|url| url.starts_with("sqlite:"))?;
                Some(url.parse::<SqliteConnectOptions>().ok()?.get_filename().to_owned())
            }
        }
    }
}

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    signals: Signals,
}

impl Store {
    pub async fn connect(database: &Database) -> Result<Self> {
        let file = |path| SqliteConnectOptions::new().filename(path);
        let url = match database {
            Database::SqliteFile(path) => return Self::sqlite(file(path)).await,
            Database::Cache(path) => {
                return Self::sqlite(file(path).synchronous(SqliteSynchronous::Normal)).await;
            }
            Database::Url(url) => url.expose_secret().trim(),
        };
        match url.split(':').next() {
            Some("sqlite") => Self::sqlite(url.parse()?).await,
            Some("postgres" | "postgresql") => Self::postgres(url).await,
            Some("mysql" | "mariadb") => Self::mysql(url).await,
            _ => Err(Error::UnknownDatabase),
        }
    }

    async fn sqlite(options: SqliteConnectOptions) -> Result<Self> {
        let options = options.create_if_missing(true).busy_timeout(PATIENCE).disable_statement_logging();
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let with_wal = options.clone().journal_mode(SqliteJournalMode::Wal);
        let deadline = Instant::now() + PATIENCE;
        let writer = loop {
            match pool(1).connect_with(with_wal.clone()).await {
                // Of two processes that switch a new file to WAL at once, SQLite fails one without waiting.
                Err(sqlx::Error::Database(error))
                    if error.code().as_deref() == Some(SQLITE_BUSY) && Instant::now() < deadline =>
                {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                connected => break connected?,
            }
        };
        let readers = pool(SQLITE_READERS).connect_lazy_with(options.pragma("query_only", "on"));
        Ok(Self { pools: Pools::Sqlite { readers, writer }, signals: Signals::within_process() })
    }

    async fn postgres(url: &str) -> Result<Self> {
        let options: sqlx::postgres::PgConnectOptions = url.parse()?;
        // A pool retries in silence and then reports a time-out; one plain connection names the cause.
        options.connect().await?;
        let pool = PgPoolOptions::new()
            .max_connections(SERVER_CONNECTIONS)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(false)
            .before_acquire(|connection, age| Box::pin(is_alive(connection, age.idle_for)))
            .connect_lazy_with(options.disable_statement_logging());
        Ok(Self { signals: Signals::through_postgres(&pool).await?, pools: Pools::Postgres(pool) })
    }

    async fn mysql(url: &str) -> Result<Self> {
        let options: sqlx::mysql::MySqlConnectOptions = url.parse()?;
        options.connect().await?;
        let pool = MySqlPoolOptions::new()
            .max_connections(SERVER_CONNECTIONS)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(false)
            .before_acquire(|connection, age| Box::pin(is_alive(connection, age.idle_for)))
            .after_connect(|connection, _| {
                let like_postgres = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
                Box::pin(async move { connection.execute(like_postgres).await.map(drop) })
            })
            .connect_lazy_with(options.disable_statement_logging());
        Ok(Self { pools: Pools::MySql(pool), signals: Signals::within_process() })
    }

    pub fn db(&self) -> Db {
        Db { handle: Handle::Pools(self.pools.clone()) }
    }

    pub async fn begin(&self) -> Result<Tx> {
        Tx::begin(&self.pools, self.signals.clone()).await
    }

    /// Reads the database as it is at the first read, whatever is written meanwhile, and holds up no writer.
    pub(crate) async fn frozen(&self) -> Result<Db> {
        let handle = match &self.pools {
            Pools::Sqlite { readers, .. } => Handle::Sqlite(readers.begin().await?),
            Pools::Postgres(pool) => {
                Handle::Postgres(pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
            Pools::MySql(pool) => {
                let begin = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY";
                Handle::MySql(pool.begin_with(begin).await?)
            }
        };
        Ok(Db { handle })
    }

    /// Signals reach this process from itself and, on PostgreSQL, from every other.
    pub fn subscribe(&self, signal: Signal) -> Subscription {
        self.signals.subscribe(signal)
    }

    /// A place is free in this process, which a job that a limit held back may take.
    pub fn wake_lane(&self, lane: Lane) {
        self.signals.send_within_process(Signal::JobDue(lane));
    }

    /// Lets SQLite fold its log into the database and delete it.
    pub async fn close(self) {
        match self.pools {
            Pools::Sqlite { readers, writer } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.close().await,
            Pools::MySql(pool) => pool.close().await,
        }
    }

    pub fn product(&self) -> &'static str {
        match self.db().dialect() {
            Dialect::Sqlite => "SQLite",
            Dialect::Postgres => "PostgreSQL",
            Dialect::MySql => "MySQL",
        }
    }
}

/// Spares a busy connection the round trip, and still finds those that a restart of the database broke.
async fn is_alive(connection: &mut impl sqlx::Connection, idle_for: Duration) -> sqlx::Result<bool> {
    Ok(idle_for < Duration::from_secs(1) || connection.ping().await.is_ok())
}
