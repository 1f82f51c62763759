//! The real program, in processes of its own on a database of its own, and the people who use it.
//!
//! ```text
//! let team = Team::around(Setup::new(binary).await.up().await).await;
//! let pull = team.open(NewPull::from_branch("faulty")).await;
//! let report = team.review_of(&pull, "complete").await;
//! ```

mod bookshop;
pub mod past;
mod person;
mod process;
mod publishing;
mod team;
pub mod workshop;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use url::Url;

pub use self::bookshop::bookshop;
pub use self::person::{EventStream, PASSWORD, Person, Reply, ServerEvent};
pub use self::process::Process;
pub use self::team::{
    CART, FAULT_TITLE, FAULTY_LINE, FORGE_TOKEN, MODEL_KEY, Team, faulty_cart, id, reviewer, shop,
};
use crate::database::TestDatabase;

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(90);
const READY: &str = "TraceGate is running at ";

/// Asks until `look` gives a value. Its error says what it saw instead, for the message if it never does.
pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match look().await {
            Ok(value) => return value,
            Err(seen) => assert!(started.elapsed() < PATIENCE, "waited in vain: {seen}"),
        }
        tokio::time::sleep(
            (started.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(250)),
        )
        .await;
    }
}

/// The sum of the series in Prometheus' `text` that have this name, or this name and these labels.
#[track_caller]
pub fn metric(text: &str, name: &str) -> f64 {
    let series =
        text.lines().filter_map(|line| line.strip_prefix(name)).filter(|rest| rest.starts_with([' ', '{']));
    let values = series.filter_map(|rest| rest.rsplit(' ').next()?.parse::<f64>().ok());
    values.reduce(|sum, value| sum + value).unwrap_or_else(|| panic!("no {name} in {text}"))
}

/// The address of a route, for the first of each thing that it names, and for a file of the shop.
pub fn first_of_each(route: &str) -> String {
    let fill = |part| match part {
        "{commit}" => "main",
        "{*path}" => "checkout.py",
        _ if str::starts_with(part, '{') => "1",
        _ => part,
    };
    route.split('/').map(fill).collect::<Vec<_>>().join("/")
}

/// What the processes of one installation share. They inherit nothing from the test's environment.
pub struct Setup {
    binary: PathBuf,
    variables: BTreeMap<String, OsString>,
    pub database: TestDatabase,
}

impl Setup {
    /// Repositories are polled once when they are enrolled, and then in effect never.
    pub async fn new(binary: impl Into<PathBuf>) -> Self {
        let database = TestDatabase::new().await;
        let url = database.url();
        Self { binary: binary.into(), variables: BTreeMap::new(), database }
            .with("TRACEGATE_DATABASE_URL", url)
            .with("TRACEGATE_LISTEN", "127.0.0.1:0")
            .with("TRACEGATE_MASTER_KEY", "5e".repeat(32))
            .with("TRACEGATE_POLL_SECONDS", "3600")
    }

    pub fn with(mut self, variable: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(variable.into(), value.into());
        self
    }

    /// Starts the program with an empty data directory.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let home = TempDir::new().expect("a temporary directory");
        let mut command = Command::new(&self.binary);
        command.args(arguments).env_clear().env("TRACEGATE_DATA_DIR", home.path().join("data"));
        command.envs(&self.variables);
        Process::spawn(command, home)
    }

    /// Web and worker in one process.
    pub async fn up(self) -> Service {
        self.serve(&["up"]).await
    }

    /// The web tier alone. See [`Service::worker`].
    pub async fn server(self) -> Service {
        let mut migration = self.spawn(&["migrate"]);
        assert!(migration.exit().await.success(), "{}", migration.output());
        self.serve(&["server"]).await
    }

    /// In place of all others.
    pub fn with_only(self, variables: impl IntoIterator<Item = (String, OsString)>) -> Self {
        Self { variables: variables.into_iter().collect(), ..self }
    }

    pub async fn serve(self, arguments: &[&str]) -> Service {
        let mut process = self.spawn(arguments);
        let ready = process.line_with(READY).await;
        let url = ready.split_once(READY).and_then(|(_, url)| url.trim().parse().ok()).expect("a URL");
        let has_administrator =
            self.variables.keys().any(|name| name.starts_with("TRACEGATE_ADMIN_PASSWORD"));
        let first_link = if has_administrator {
            String::new()
        } else {
            process.line_with("/join/").await.trim().to_owned()
        };
        Service { url, first_link, process, setup: self }
    }
}

pub struct Service {
    pub url: Url,
    /// Makes the first administrator. Empty if the settings do.
    pub first_link: String,
    pub process: Process,
    pub setup: Setup,
}

impl Service {
    pub async fn worker(&self) -> Process {
        let mut worker = self.setup.spawn(&["worker"]);
        worker.line_with("TraceGate worker is running").await;
        worker
    }

    pub fn stranger(&self) -> Person {
        Person::at(self.url.clone())
    }

    /// Uses up the first link, as `admin`. Without one, signs in as that with [`PASSWORD`].
    pub async fn first_administrator(&self) -> Person {
        if self.first_link.is_empty() {
            let admin = self.stranger();
            admin.sign_in("admin", PASSWORD).await.expect(303);
            return admin;
        }
        self.stranger().join(&self.first_link, "admin").await
    }
}
