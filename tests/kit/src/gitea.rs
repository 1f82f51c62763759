//! A real Gitea on loopback, from the program that `TRACEGATE_TEST_GITEA` names.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub use reqwest::Method;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

use crate::repo::TestRepo;

const ADMIN: &str = "site-admin";
const NOBODY: u32 = 65_534;
const PATIENCE: Duration = Duration::from_secs(120);
/// Another test may take a free port before Gitea binds it.
const ATTEMPTS: usize = 3;

/// Killed when dropped.
pub struct Gitea {
    child: Child,
    url: Url,
    client: Client,
    /// Of every account. No other instance has it, so a sign-in shows who holds the port.
    password: String,
    home: TempDir,
}

impl Gitea {
    pub async fn start() -> Self {
        let mut log = String::new();
        for _ in 0..ATTEMPTS {
            let mut gitea = tokio::task::spawn_blocking(Self::spawn).await.expect("Gitea is set up");
            if gitea.comes_up().await {
                return gitea;
            }
            log = gitea.log();
        }
        panic!("Gitea ended as it started:\n{log}");
    }

    /// The web address. An egress policy has to list it.
    pub fn url(&self) -> Url {
        self.url.clone()
    }

    /// Returns a token with every scope.
    pub async fn add_user(&self, login: &str) -> String {
        let user = json!({
            "username": login,
            "email": format!("{login}@example.com"),
            "password": self.password,
            "must_change_password": false,
        });
        send(self.signed_in(ADMIN, Method::POST, "/admin/users").json(&user)).await;
        self.token(login, &["all"]).await
    }

    /// With scopes such as `write:repository`.
    pub async fn token(&self, login: &str, scopes: &[&str]) -> String {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let name = format!("token-{}", SERIAL.fetch_add(1, Ordering::Relaxed));
        let request = self.signed_in(login, Method::POST, &format!("/users/{login}/tokens"));
        let token = send(request.json(&json!({"name": name, "scopes": scopes}))).await;
        token["sha1"].as_str().expect("a token").into()
    }

    /// A call under `/api/v1`, which must succeed. Null stands for no body, both ways.
    pub async fn call(&self, token: &str, method: Method, path: &str, body: Value) -> Value {
        let request = self.request(method, path).bearer_auth(token);
        send(if body.is_null() { request } else { request.json(&body) }).await
    }

    /// To a repository that exists. Gitea updates pull requests and calls hooks a moment later.
    pub fn push(&self, token: &str, source: &TestRepo, full_name: &str, refspec: &str) {
        let remote = format!("http://x-access-token:{token}@{}/{full_name}.git", self.url.authority());
        source.git(&["push", "--quiet", &remote, refspec]);
    }

    fn spawn() -> Self {
        let home = TempDir::new().expect("a temporary directory");
        let address =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port");
        let config = home.path().join("app.ini");
        fs::write(&config, settings(home.path(), address.port())).expect("the settings are written");
        File::create(home.path().join("output")).expect("a file for the output");
        // Gitea refuses to run as root.
        if owner(home.path()) == 0 {
            for path in [home.path(), &config] {
                chown(path, Some(NOBODY), Some(NOBODY)).expect("`nobody` gets the directory");
            }
        }
        let password = format!("password{}", home.path().file_name().expect("a name").display());
        let admin = format!("admin user create --admin --username {ADMIN} --email {ADMIN}@example.com");
        for step in ["migrate", &format!("{admin} --password {password} --must-change-password=false")] {
            let status = command(home.path()).args(step.split(' ')).status().expect("Gitea can be run");
            assert!(status.success(), "`gitea {step}` failed:\n{}", output(home.path()));
        }
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().expect("a client");
        let url = format!("http://{address}").parse().expect("a URL");
        Self {
            child: command(home.path()).arg("web").spawn().expect("Gitea starts"),
            url,
            client,
            password,
            home,
        }
    }

    async fn comes_up(&mut self) -> bool {
        let started = Instant::now();
        while self.child.try_wait().expect("a status").is_none() {
            let probe = self.signed_in(ADMIN, Method::GET, "/user").timeout(Duration::from_secs(5));
            if probe.send().await.is_ok_and(|answer| answer.status() == 200) {
                return true;
            }
            assert!(started.elapsed() < PATIENCE, "Gitea does not answer:\n{}", self.log());
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        false
    }

    fn log(&self) -> String {
        output(self.home.path())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}api/v1{path}", self.url))
    }

    fn signed_in(&self, login: &str, method: Method, path: &str) -> RequestBuilder {
        self.request(method, path).basic_auth(login, Some(&self.password))
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

async fn send(request: RequestBuilder) -> Value {
    let answer = request.send().await.expect("Gitea answers");
    let (status, url) = (answer.status(), answer.url().clone());
    let body = answer.text().await.expect("a body");
    assert!(status.is_success(), "Gitea answered {status} at {url}: {body}");
    if body.is_empty() { Value::Null } else { serde_json::from_str(&body).expect("JSON") }
}

fn owner(path: &Path) -> u32 {
    path.metadata().expect("an owner").uid()
}

fn output(home: &Path) -> String {
    fs::read_to_string(home.join("output")).unwrap_or_default()
}

fn command(home: &Path) -> Command {
    let program = std::env::var_os("TRACEGATE_TEST_GITEA").expect(
        "TRACEGATE_TEST_GITEA is not set: run `micromamba create -p DIR -c conda-forge gitea`, \
         and set it to DIR/bin/gitea",
    );
    let log = || File::options().append(true).open(home.join("output")).expect("the file for the output");
    let mut command = Command::new(program);
    command.arg("--config").arg(home.join("app.ini")).current_dir(home);
    command.env_clear().env("HOME", home).env("USER", "gitea").env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command.stdin(Stdio::null()).stdout(log()).stderr(log());
    if owner(home) == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn settings(home: &Path, port: u16) -> String {
    format!(
        "RUN_MODE = prod
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
",
        home = home.display()
    )
}
