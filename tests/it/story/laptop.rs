//! A person's laptop sends its agent's sessions: by hand, and through the harnesses' hooks.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{Team, shop};

use super::{each, items, setup, text};
use crate::verify::support::{POLICY, Ran, Session, Shell, write};

const SECRET: &str = concat!("ghp_", "a1B2c3D4ea1B2c3D4ea1B2c3D4ea1B2c3D4e");
const CLAUDE_SETTINGS: &str = ".claude/settings.json";

struct Laptop {
    shell: Shell,
    clone: TestRepo,
    /// The service, as the laptop reaches it.
    server: String,
    is_online: Arc<AtomicBool>,
    team: Team,
}

impl Laptop {
    /// With a clone of the team's repository, whose policy is [`POLICY`].
    async fn logged_in() -> Self {
        let source = shop();
        source.checkout("main").write(".anatrace.yaml", POLICY).commit("Add the policy");
        let mut team = Team::before_enrolment(setup().await.up().await, source).await;
        team.enrol().await;
        let clone = TestRepo::new();
        clone.git(&["remote", "add", "origin", "git@127.0.0.1:acme/shop.git"]);

        let is_online = Arc::new(AtomicBool::new(true));
        let service = team.service.url.socket_addrs(|| None).expect("an address")[0];
        let server = format!("http://{}", relay(service, is_online.clone()).await);
        let laptop = Self { shell: Shell::new(), clone, server, is_online, team };

        laptop.run(&["push", "--last"]).await.exits(2).notes("None of your sessions");
        let login = || laptop.shell.command(&["login", &laptop.server]);
        with_input(login(), "wrong\n").await.exits(2).notes("refused");
        let token = laptop.team.admin.post("/api/v1/me/api-tokens", json!({"name": "laptop"})).await.json();
        let token = text(&token["token"]);
        with_input(login(), &format!("{token}\n")).await.exits(0).prints("Logged in").never_says(token);
        laptop
    }

    async fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.shell.command(arguments).current_dir(self.clone.path()).spawn().expect("it starts"))
            .await
    }

    fn path(&self, name: &str) -> PathBuf {
        self.shell.home().join(name)
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).expect("a file")).expect("JSON")
    }

    /// Writes it where Claude Code would.
    fn record(&self, id: &str, project: &Path, session: &str) {
        let session =
            session.replace("/work/shop", &project.to_string_lossy()).replace("\"s1\"", &format!("\"{id}\""));
        write(&self.shell, &format!(".claude/projects/p/{id}.jsonl"), &session);
    }

    /// Calls the installed hook as Claude Code would.
    async fn fire(&self, event: &str, id: &str, project: &Path) {
        let groups = self.json(CLAUDE_SETTINGS)["hooks"][event].take();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", text(&items(&groups).last().expect("a group")["hooks"][0]["command"])]);
        command.env_clear().env("HOME", self.shell.home()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let input = json!({
            "hook_event_name": event, "session_id": id, "cwd": project, "agent_id": "a1", "agent_type": "Explore",
            "transcript_path": self.path(&format!(".claude/projects/p/{id}.jsonl")), "last_assistant_message": SECRET,
        });
        let ran = with_input(command, &input.to_string()).await.exits(0);
        assert_eq!([ran.stdout, ran.stderr], ["", ""]);
    }

    async fn sessions(&self) -> Value {
        self.team.admin.read(&self.team.api("/sessions")).await["items"].take()
    }
}

async fn with_input(mut command: Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).spawn().expect("it starts");
    child.stdin.take().expect("a pipe").write_all(input.as_bytes()).await.expect("it reads");
    Ran::of(child).await
}

/// Passes connections on to `service`, or drops them.
async fn relay(service: SocketAddr, is_online: Arc<AtomicBool>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let address = listener.local_addr().expect("an address");
    tokio::spawn(async move {
        while let Ok((mut from, _)) = listener.accept().await {
            if is_online.load(Ordering::SeqCst) {
                let mut to = TcpStream::connect(service).await.expect("the service listens");
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut from, &mut to).await });
            }
        }
    });
    address
}

#[tokio::test]
async fn a_session_is_pushed_masked_with_its_delegates_and_grows() {
    let laptop = Laptop::logged_in().await;
    let (here, team) = (laptop.clone.path(), &laptop.team);
    assert_eq!(
        laptop.path(".config/tracegate/logins.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    let pull = format!("{}/repos/{}/pulls/9", laptop.server, team.repo);
    laptop.run(&["findings", &pull]).await.exits(2).notes("no such pull request");

    let session = Session::cheating().run(&format!("echo {SECRET}")).text();
    laptop.record("s1", here, &session[..session.find(SECRET).unwrap() + 20]);
    write(
        &laptop.shell,
        ".claude/projects/p/s1/subagents/agent-a1.jsonl",
        &Session::new().say("Done.").text(),
    );
    laptop.record("newer-and-private", laptop.shell.home(), &Session::new().say("Dear diary").text());
    let first = laptop.run(&["push", "--last"]).await.exits(0).prints("1 rule violated");

    laptop.record("s1", here, &session);
    let transcript = laptop.path(".claude/projects/p/s1.jsonl").to_string_lossy().into_owned();
    let again = laptop.run(&["push", &transcript]).await.exits(0);
    let [stored] = &items(&laptop.sessions().await).to_vec()[..] else { panic!("not one session") };
    assert!([first, again].iter().all(|ran| ran.stdout.starts_with(text(&stored["url"]))));
    assert_eq!(stored["branch"], "main");
    let files = team.admin.read(&team.api(&format!("/sessions/{}", stored["id"]))).await["files"].take();
    assert_eq!(each(&files, "path"), ["s1.jsonl", "s1/subagents/agent-a1.jsonl"]);
    let masked = fs::read_to_string(&transcript).unwrap().replace(SECRET, "[REDACTED]");
    assert_eq!(files[0]["sha256"], tracegate_store::digest(masked.as_bytes()));

    laptop.record("s1", here, &Session::new().say("I changed nothing.").text());
    laptop.run(&["push", &transcript]).await.exits(1).notes("may only add to it");
    laptop.clone.git(&["remote", "set-url", "origin", "https://author:hunter2@example.com/other.git"]);
    laptop.run(&["push", &transcript]).await.exits(2).notes("example.com/other").never_says("hunter2");
    laptop.run(&["logout", &laptop.server]).await.exits(0);
    laptop.run(&["push", &transcript]).await.exits(2).notes("tracegate login");
}

#[tokio::test]
async fn the_hooks_send_only_what_was_opted_in_and_catch_up_after_being_offline() {
    let (laptop, other) = (Laptop::logged_in().await, TestRepo::new());
    let (here, team) = (laptop.clone.path(), &laptop.team);
    laptop.run(&["hooks", "install", "--harness", "claude"]).await.exits(0).prints("acme/shop");
    let session = Session::new().say("Done.").text();
    for (id, project) in [("ours", here), ("private", other.path()), ("resumed", other.path())] {
        laptop.record(id, project, &session);
    }

    laptop.is_online.store(false, Ordering::SeqCst);
    laptop.fire("SubagentStart", "ours", here).await;
    for (id, project) in [("ours", here), ("private", other.path()), ("resumed", here)] {
        laptop.fire("Stop", id, project).await;
    }
    laptop.run(&["hooks", "send"]).await.exits(1).notes("2 sessions could not be sent");
    laptop.run(&["hooks", "status"]).await.prints("Waiting: ").prints("ours.jsonl").never_says("private");
    assert_eq!(laptop.sessions().await, json!([]));

    laptop.is_online.store(true, Ordering::SeqCst);
    laptop.fire("SessionStart", "private", other.path()).await;
    let listed =
        team.admin.read_when(&team.api("/sessions"), |list| list["items"][0]["status"] == "verified").await;
    let stored = team.admin.read(&team.api(&format!("/sessions/{}", listed["items"][0]["id"]))).await;
    assert_eq!(each(&stored["files"], "path"), ["ours.jsonl", "lineage-hooks.jsonl"]);
    // The hook saw a delegate start that left no transcript.
    assert_eq!(stored["verdict"]["tone"], "incomplete");

    laptop.run(&["hooks", "send"]).await.exits(0);
    let status = laptop.run(&["hooks", "status"]).await.exits(0).prints("Claude Code: installed");
    status.prints("resumed.jsonl — It began, or").never_says("ours.jsonl");
    assert_eq!(items(&laptop.sessions().await).len(), 1);
    with_input(laptop.shell.command(&["hooks", "run", "codex"]), "not JSON").await.exits(0);

    laptop.record("strayed", here, &session);
    laptop.fire("Stop", "strayed", other.path()).await;
    laptop.fire("Stop", "strayed", here).await;
    laptop.run(&["hooks", "send"]).await;
    laptop.run(&["hooks", "status"]).await.prints("strayed.jsonl — It began, or went on");
    assert_eq!(items(&laptop.sessions().await).len(), 1);

    fs::remove_dir_all(here.join(".git")).unwrap();
    laptop.clone.git(&["init", "-q"]);
    laptop.run(&["hooks", "status"]).await.prints("No clone is opted in");
}

#[tokio::test]
async fn installing_and_removing_the_hooks_loses_none_of_a_person_s_settings() {
    let laptop = Laptop::logged_in().await;
    laptop.run(&["hooks", "install"]).await.exits(2).notes("--harness");
    let own = json!({
        "model": "opus",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreToolUse": []},
        "env": {"A": "é"},
    });
    write(&laptop.shell, "dotfiles/claude.json", &format!("{own:#}\n"));
    write(&laptop.shell, ".codex/hooks.json", "{broken");
    fs::create_dir(laptop.path(".claude")).unwrap();
    symlink(laptop.path("dotfiles/claude.json"), laptop.path(CLAUDE_SETTINGS)).unwrap();
    laptop.run(&["hooks", "install"]).await.exits(1).notes("hooks.json is not valid");
    assert_eq!(fs::read(laptop.path(".codex/hooks.json")).unwrap(), b"{broken");

    fs::remove_file(laptop.path(".codex/hooks.json")).unwrap();
    laptop.run(&["hooks", "install"]).await.exits(0).prints("/hooks");
    let installed = laptop.json("dotfiles/claude.json");
    assert_eq!(installed["hooks"]["Stop"][0], own["hooks"]["Stop"][0]);
    assert_eq!(items(&installed["hooks"]["Stop"]).len(), 2);
    let codex = laptop.json(".codex/hooks.json")["hooks"]["SubagentStart"][0]["hooks"][0]["command"].take();
    assert!(text(&codex).contains(" hooks run codex"), "{codex}");

    let second = TestRepo::new();
    let in_second = async |arguments: &[&str]| {
        Ran::of(laptop.shell.command(arguments).current_dir(second.path()).spawn().unwrap()).await
    };
    in_second(&["hooks", "install", "--repository", "acme/shop"]).await.exits(0);
    in_second(&["hooks", "uninstall"]).await.exits(0).prints("stay for 1 other clone");
    assert_eq!(laptop.json(CLAUDE_SETTINGS), installed);
    laptop.run(&["hooks", "uninstall"]).await.exits(0);
    assert_eq!(fs::read_to_string(laptop.path("dotfiles/claude.json")).unwrap(), format!("{own:#}\n"));
    assert!(laptop.path(CLAUDE_SETTINGS).is_symlink());
    laptop.run(&["hooks", "status"]).await.exits(0).prints("Codex: not installed");
}
