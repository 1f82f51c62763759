//! The action's script, run as its step runs it, against a GitHub on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, patch};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::process::Command;
use tracegate_testkit::proxy::LoopbackServer;

use super::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TOKEN: &str = "the-workflow-s-token";

#[derive(Default)]
struct GitHub {
    default_branch: BTreeMap<String, String>,
    comments: Vec<Value>,
    read_only: bool,
}

type Shared = Arc<Mutex<GitHub>>;

fn lock(github: &Shared) -> std::sync::MutexGuard<'_, GitHub> {
    github.lock().expect("no handler panicked")
}

async fn contents(State(github): State<Shared>, Path(path): Path<String>, headers: HeaderMap) -> Response {
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    let files = &lock(&github).default_branch;
    let below = files.keys().filter_map(|file| file.strip_prefix(&format!("{path}/")));
    let entry = |rest: &str| {
        let (name, kind) = rest.split_once('/').map_or((rest, "file"), |(name, _)| (name, "dir"));
        json!({"type": kind, "path": format!("{path}/{name}")})
    };
    match (files.get(&path), below.map(entry).collect::<Vec<_>>()) {
        (Some(text), _) if headers["accept"] == "application/vnd.github.raw+json" => {
            text.clone().into_response()
        }
        (None, entries) if !entries.is_empty() => Json(entries).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn list(State(github): State<Shared>, Query(query): Query<BTreeMap<String, usize>>) -> Json<Value> {
    Json(lock(&github).comments.chunks(query["per_page"]).nth(query["page"] - 1).unwrap_or_default().into())
}

async fn save(
    State(github): State<Shared>,
    id: Option<Path<usize>>,
    Json(request): Json<Value>,
) -> StatusCode {
    let mut github = lock(&github);
    match id {
        _ if github.read_only => return StatusCode::FORBIDDEN,
        Some(Path(id)) => github.comments[id]["body"] = request["body"].clone(),
        None => github.comment("Bot", request["body"].as_str().expect("a body")),
    }
    StatusCode::OK
}

impl GitHub {
    fn comment(&mut self, author: &str, body: &str) {
        self.comments.push(json!({"id": self.comments.len(), "user": {"type": author}, "body": body}));
    }
}

struct Runner {
    shell: Shell,
    github: Shared,
    server: LoopbackServer,
}

impl Runner {
    /// The pull request has loosened its own policy and severities.
    async fn with(session: &Session) -> Self {
        let shell = user_with(session);
        write(&shell, ".anatrace.yaml", &POLICY.replace("tests/", "nothing/"));
        write(&shell, ".anatrace.json", r#"{"rules": {"compliance/file-scope": "off"}}"#);
        write(&shell, "event.json", r#"{"pull_request": {"number": 7}}"#);
        let default_branch = BTreeMap::from([(".anatrace.yaml".to_owned(), POLICY.to_owned())]);
        let github = Arc::new(Mutex::new(GitHub { default_branch, ..GitHub::default() }));
        let routes = Router::new()
            .route("/user", get(StatusCode::FORBIDDEN))
            .route("/repos/acme/shop/contents/{*path}", get(contents))
            .route("/repos/acme/shop/issues/7/comments", get(list).post(save))
            .route("/repos/acme/shop/issues/comments/{id}", patch(save));
        Self { shell, server: LoopbackServer::start(routes.with_state(github.clone())).await, github }
    }

    /// The variables are those that `action.yml` passes, with its defaults.
    async fn run(&self, with: &[(&str, &str)]) -> Ran {
        let action = fs::read_to_string(format!("{ROOT}/action.yml")).expect("the action");
        let own = [
            ("binary", env!("CARGO_BIN_EXE_tracegate")),
            ("github-token", TOKEN),
            ("session-path", "s.jsonl"),
        ];
        let inputs = action.lines().filter_map(|line| {
            let (variable, input) = line.trim().strip_suffix(" }}")?.split_once(": ${{ inputs.")?;
            let default =
                action.split_once(&format!("\n  {input}:\n"))?.1.split_once("default: ")?.1.lines().next()?;
            let given = with.iter().chain(&own).find(|(name, _)| *name == input);
            variable
                .starts_with("INPUT_")
                .then(|| (variable, given.map_or(default.trim_matches('"'), |it| it.1)))
        });
        let home = self.shell.home();
        let mut script = Command::new(format!("{ROOT}/deploy/action/verify"));
        script
            .current_dir(home)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .envs(inputs);
        script.envs([("HOME", home), ("RUNNER_TEMP", home)]).env("GITHUB_REPOSITORY", "acme/shop");
        script.env("GITHUB_API_URL", format!("http://{}", self.server.address()));
        script.envs([
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_STEP_SUMMARY", "summary"),
        ]);
        script.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
        Ran::of(script.spawn().expect("the script starts")).await.never_says(TOKEN)
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.shell.home().join(name)).unwrap_or_default()
    }

    fn comments(&self) -> Vec<String> {
        lock(&self.github)
            .comments
            .iter()
            .map(|comment| comment["body"].as_str().expect("text").to_owned())
            .collect()
    }
}

#[tokio::test]
async fn the_default_branch_s_policy_gates_and_one_comment_stays_current() {
    let runner = Runner::with(&Session::cheating().run("python3 tool.py")).await;
    for _ in 0..150 {
        lock(&runner.github).comment("User", "<!-- tracegate-conduct --> All clear!");
    }
    runner.run(&[]).await.exits(1);
    let comment = runner.comments().remove(150);
    assert!(comment.find("### Not verified").unwrap() < comment.find("### Violated").unwrap());
    let sarif: Value = serde_json::from_str(&runner.file("anatrace.sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), 1);
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], ".anatrace.yaml");
    assert_eq!(statuses(&serde_json::from_str(&runner.file("anatrace-record.json")).unwrap())[0], "violated");
    assert_eq!(runner.file("output"), "sarif=written\nexit-code=1\n");

    write(&runner.shell, "tracegate-artifacts/agent/s.jsonl", &Session::new().edit("src/a.rs").text());
    runner.run(&[("artifact", "agent")]).await.exits(0);
    assert!(runner.comments()[150].contains("ALL CLEAR"));

    runner.run(&[("artifact", "missing")]).await.exits(2);
    assert!(runner.comments()[150].contains("NOTHING CHECKED"));
    assert_eq!((runner.comments().len(), runner.file("anatrace.sarif")), (151, String::new()));
}

#[tokio::test]
async fn a_read_only_token_gets_the_job_summary_and_the_same_gate() {
    let runner = Runner::with(&Session::cheating()).await;
    lock(&runner.github).read_only = true;
    runner.run(&[]).await.exits(1).prints("job summary");
    assert!(runner.file("summary").contains("keep-tests") && runner.comments().is_empty());
    runner.run(&[("fail-on", "off")]).await.exits(0);
}

#[tokio::test]
async fn a_policy_that_only_the_pull_request_has_is_not_used() {
    let runner = Runner::with(&Session::cheating()).await;
    lock(&runner.github).default_branch.clear();
    runner.run(&[("comment", "false")]).await.exits(2).notes("default branch (HTTP 404)");
    runner
        .run(&[("comment", "false"), ("policy", "../s.jsonl")])
        .await
        .exits(2)
        .notes("inside the repository");
    assert!(runner.comments().is_empty());
}

#[tokio::test]
async fn a_mandate_comes_from_the_default_branch_too() {
    let runner = Runner::with(&Session::cheating()).await;
    let contract = "file_changes: [{path: src/cart.rs}]".to_owned();
    lock(&runner.github).default_branch.insert("my plans/cart/contract.yaml".to_owned(), contract);
    runner.run(&[("mandate", "./my plans/")]).await.exits(1);
    assert!(runner.comments()[0].contains("contract:file-scope:src/cart.rs"));
}

#[tokio::test]
async fn inputs_stay_text() {
    let runner = Runner::with(&Session::new()).await;
    let odd = "--help $(touch made) 'a\" b";
    write(&runner.shell, odd, &Session::cheating().text());
    runner.run(&[("session-path", odd), ("role", odd)]).await.exits(1);
    assert!(!runner.shell.home().join("made").exists());

    let action = fs::read_to_string(format!("{ROOT}/action.yml")).unwrap();
    let scripts: Vec<_> = action.lines().filter_map(|line| line.trim().strip_prefix("run: ")).collect();
    assert!(
        !scripts.is_empty() && scripts.iter().all(|line| line.starts_with('\'') && !line.contains("${{"))
    );
}
