use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tracegate_store::{Database, Store};
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::Fault;

/// Has no shape that masking knows.
pub const MODEL_KEY: &str = "canary-of-the-command-line";
pub const FAULTY_LINE: &str = "return sum(prices) - 1";

/// A user with a home of their own, and no variable that the test did not set.
pub struct Shell {
    home: TempDir,
    variables: Vec<(String, String)>,
}

impl Shell {
    pub fn new() -> Self {
        Self { home: TempDir::new().expect("a temporary directory"), variables: Vec::new() }
    }

    pub fn with_model(provider: &ScriptedProvider) -> Self {
        let mut shell = Self::new();
        shell.set("TRACEGATE_LLM_BASE_URL", provider.base_url()).set("TRACEGATE_LLM_MODEL", "scripted");
        shell.set("TRACEGATE_LLM_API_KEY", MODEL_KEY);
        shell
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) -> &mut Self {
        self.variables.push((variable.to_owned(), value.to_string()));
        self
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn data(&self) -> PathBuf {
        self.home().join("data")
    }

    pub async fn store(&self) -> Store {
        Store::connect(&Database::SqliteFile(self.data().join("tracegate.db")))
            .await
            .expect("the database opens")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracegate"));
        command.args(arguments).current_dir(self.home()).env_clear().env("HOME", self.home());
        command
            .env("TRACEGATE_DATA_DIR", self.data())
            .env("TRACEGATE_LISTEN", "127.0.0.1:0")
            .envs(self.variables.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().expect("the binary starts")
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.spawn(arguments)).await
    }

    pub fn spawn_review(&self, repo: &TestRepo, more: &[&str]) -> Child {
        self.spawn(&[&["review", &repo.path().to_string_lossy(), "--base", "main"], more].concat())
    }

    pub async fn review(&self, repo: &TestRepo, more: &[&str]) -> Ran {
        Ran::of(self.spawn_review(repo, more)).await
    }

    /// Starts a tier, stops it once it is running, and returns all that it printed.
    pub async fn start_and_stop(&self, arguments: &[&str]) -> Ran {
        let mut child = self.spawn(arguments);
        let mut lines = BufReader::new(child.stdout.take().expect("a pipe")).lines();
        let mut stdout = String::new();
        while let Some(line) = lines.next_line().await.expect("text") {
            if line.contains(" is running") {
                signal(&child, "TERM").await;
            }
            stdout += &(line + "\n");
        }
        Ran { stdout, ..Ran::of(child).await }
    }
}

pub async fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id().expect("it still runs"));
    assert!(Command::new("sh").args(["-c", &kill]).status().await.expect("a shell").success());
}

#[derive(Debug)]
pub struct Ran {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().await.expect("the binary ends");
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).expect("UTF-8"));
        Self { code: status.code(), stdout, stderr }.never_says(MODEL_KEY)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn notes(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("standard output is JSON, and nothing else")
    }
}

/// On a branch off `main` that plants [`fault`].
pub fn shop() -> TestRepo {
    let repo = TestRepo::new();
    repo.write("cart.py", "def total(prices):\n    return sum(prices)\n").commit("Add the cart");
    repo.branch("discount").write("cart.py", format!("def total(prices):\n    {FAULTY_LINE}\n"));
    repo.commit("Give a discount\n\nOne off each order.");
    repo
}

pub fn fault() -> Fault {
    Fault::new("cart.py", FAULTY_LINE, "An empty cart has a negative total", "high")
}
