use crate::sql::MAX_VALUE_BYTES;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[source] sqlx::Error),
    #[error("a row with that key already exists")]
    Duplicate,
    #[error("a stored value cannot be read: {0}")]
    Corrupt(String),
    #[error("the database URL must start with sqlite:, postgres: or mysql:")]
    UnknownDatabase,
    #[error("the database server is too old; MySQL 8.0.17 or MariaDB 10.5 is the least")]
    ServerTooOld,
    #[error("a value of {0} bytes is too large to store; the limit is {MAX_VALUE_BYTES}")]
    TooLarge(usize),
    #[error("the database schema is not up to date; run `tracegate migrate`")]
    SchemaBehind,
    #[error("the database was written by a newer TraceGate (schema step {0}); upgrade this one")]
    SchemaAhead(String),
    #[error("the master key is not 64 hexadecimal digits; `tracegate admin keygen` prints a new one")]
    MalformedMasterKey,
    #[error("this is not the master key that the database's secrets are sealed with")]
    WrongMasterKey,
    #[error("`tracegate admin rotate-key` has replaced this master key; give the one that took its place")]
    RetiredMasterKey,
    #[error("the file cannot be read or written: {0}")]
    File(#[source] std::io::Error),
    #[error("it is not a backup that `tracegate admin backup` wrote")]
    NoBackup,
    #[error("it is cut short or damaged ({0})")]
    DamagedBackup(String),
    #[error("a newer TraceGate wrote it ({0}); restore it with that one")]
    NewerBackup(String),
    #[error("its table `{0}` is not as any release made it; restore it with the build that wrote it")]
    ForeignBackup(String),
    #[error(
        "the database is not empty: its table `{0}` has rows. Name a new one, on which no server has run"
    )]
    NotEmpty(&'static str),
    #[error("the table `{0}` cannot be filled: {1}")]
    Unrestorable(&'static str, Box<Self>),
    #[error("a stored secret does not open; enter it again")]
    Unsealable,
    #[error("the system has no random source: {0}")]
    Random(getrandom::Error),
    #[error("the job was cancelled, or another worker took it over")]
    LeaseLost,
    #[error("the index was silent for so long that upkeep took it for abandoned")]
    SnapshotExpired,
    #[error("a sealed text was deleted while it was in use")]
    TextGone,
    /// What a person asked for breaks a rule. The text is for them.
    #[error("{1}")]
    Refused(Refusal, String),
    #[error("a task failed: {0}")]
    Task(tokio::task::JoinError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Invalid,
    Conflict,
    Forbidden,
}

impl Refusal {
    pub(crate) fn because<T>(self, why: impl ToString) -> Result<T> {
        Err(Error::Refused(self, why.to_string()))
    }
}

impl Error {
    pub(crate) fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error.as_database_error() {
            Some(cause) if cause.is_unique_violation() => Self::Duplicate,
            _ => Self::Database(error),
        }
    }
}
