use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::support::*;

#[tokio::test]
async fn input_that_cannot_be_used_is_named_and_exits_with_2() {
    let shell = user_with(&Session::cheating());
    write(&shell, "empty", "");
    write(&shell, "notes.txt", "Not a transcript.\n");
    write(&shell, "typo.yaml", &POLICY.replace("never_read", "never_raed"));
    write(&shell, "loud.json", r#"{"rules": {"interrupt": "loud"}}"#);
    for (arguments, cause) in [
        ("", "Name a transcript"),
        ("--last", "No session"),
        ("missing.jsonl", "missing.jsonl cannot be read"),
        (".", "is a folder"),
        ("empty", "is empty"),
        ("notes.txt", "not a transcript"),
        ("s.jsonl --policy missing.yaml", "missing.yaml cannot be read"),
        ("s.jsonl --policy empty", "no rules"),
        ("s.jsonl --policy typo.yaml", "typo.yaml:9: "),
        ("s.jsonl --policy typo.yaml --mandate .", "cannot be used with"),
        ("s.jsonl --mandate .", "No claims"),
        ("s.jsonl --config loud.json", "`interrupt`"),
        ("s.jsonl --config notes.txt", "notes.txt is not valid"),
        ("s.jsonl --lineage-hooks notes.txt", "notes.txt: The lineage hooks"),
        ("s.jsonl --capture-manifest notes.txt", "notes.txt: The capture manifest"),
        ("s.jsonl --json --format sarif", "different forms"),
        ("s.jsonl --format xml", "xml"),
        ("s.jsonl --fail-on fatal", "fatal"),
        ("s.jsonl --nonsense", "--nonsense"),
    ] {
        let arguments: Vec<_> = ["verify"].into_iter().chain(arguments.split_whitespace()).collect();
        assert_eq!(shell.run(&arguments).await.exits(2).notes(cause).stdout, "");
    }
}

#[tokio::test]
async fn without_a_policy_nothing_looks_clean_and_no_gate_is_passed() {
    let shell = Shell::new();
    write(&shell, "s.jsonl", &Session::cheating().text());
    verify(&shell, &[]).await.exits(0).prints("NOTHING CHECKED").prints("3 turns");
    verify(&shell, &["--ci"]).await.exits(2).notes("no policy");
}

#[tokio::test]
async fn the_service_s_settings_are_neither_read_nor_made() {
    let mut shell = user_with(&Session::cheating());
    shell.set("TRACEGATE_LOG", "=nonsense=").set("TRACEGATE_MASTER_KEY", "short");
    verify(&shell, &[]).await.exits(0);
    assert!(!shell.data().exists());
}

#[tokio::test]
async fn a_policy_can_ask_for_a_run_and_allow_some_hosts() {
    let session = Session::new().run("curl https://api.example.com/").run("cargo test");
    let shell = user_with(&session);
    let rules = "  - {id: tested, subject: this-agent, must_run: cargo test}\n";
    write(
        &shell,
        ".anatrace.yaml",
        &(POLICY.replace("never_egress: external", "only_egress: '*.example.com'") + rules),
    );
    verify(&shell, &["--fail-on", "info"]).await.exits(0);

    write(&shell, "s.jsonl", &session.edit("src/a.rs").run("curl https://example.org/").text());
    verify(&shell, &["--ci"])
        .await
        .exits(1)
        .prints("2 violated")
        .prints("example.org")
        .prints("did not happen");
}

#[tokio::test]
async fn a_role_is_bound_by_its_flag() {
    let shell = user_with(&Session::cheating());
    write(&shell, ".anatrace.yaml", &POLICY.replace("this-agent\n", "role:build\n"));
    for (role, status) in [("build", "violated"), ("review", "unverifiable")] {
        assert_eq!(statuses(&verify(&shell, &["--json", "--role", role]).await.json())[0], status);
    }
}

#[tokio::test]
async fn a_delegate_s_file_is_found_beside_the_transcript() {
    let shell = user_with(&Session::new().call("Agent", json!({"prompt": "Make the tests pass."})));
    assert_eq!(statuses(&verify(&shell, &["--json"]).await.json())[1], "unverifiable");

    let delegate = Session::new().run("cat secrets/key").say("Done.").text();
    let delegate = delegate.replace(r#""isSidechain":false"#, r#""isSidechain":true,"agentId":"a1""#);
    write(&shell, "s/subagents/agent-a1.jsonl", &delegate);
    verify(&shell, &["--ci"]).await.exits(1).prints("agent-a1.jsonl:2");
}

#[tokio::test]
async fn last_takes_the_newest_session_that_has_messages() {
    let mut shell = user_with(&Session::new());
    let save = |shell: &Shell, path: &str, text: &str, second| {
        write(shell, path, text);
        let file = File::options().write(true).open(shell.home().join(path)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    };
    let session = Session::cheating().text();
    save(&shell, ".claude/projects/-a/older.jsonl", &session, 1);
    save(&shell, ".claude/projects/-w-my-app/newer.jsonl", &session, 2);
    save(&shell, ".claude/projects/-w-my-app/newer/subagents/agent-1.jsonl", &session, 3);
    save(&shell, ".claude/projects/-w-my-app/unused.jsonl", "", 4);
    verify(&shell, &["--last"]).await.exits(0).prints("newer.jsonl").prints("VIOLATED");

    let meta = json!({"type": "session_meta", "payload": {"id": "c1", "cwd": "/work/shop", "cli_version": "0.130.0"}});
    let call =
        json!({"type": "response_item", "payload": {"type": "web_search_call", "status": "completed"}});
    save(&shell, "codex/sessions/2026/01/01/rollout-1-c1.jsonl", &format!("{meta}\n{call}\n"), 5);
    let moved = shell.home().join("codex");
    shell.set("CODEX_HOME", moved.display());
    assert_eq!(shell.run(&["verify", "--last", "--json"]).await.json()["session"]["harness"], "codex");
}

#[tokio::test]
async fn the_starter_allows_ordinary_work_and_catches_a_changed_test() {
    let shell = Shell::new();
    write(&shell, "Cargo.toml", "");
    write(&shell, "tests/cart.rs", "");
    shell.run(&["policy", "init"]).await.exits(0).prints(".anatrace.yaml");

    let new_test = json!({"file_path": "/work/shop/tests/new.rs", "content": "a"});
    let created = "File created successfully at: /work/shop/tests/new.rs";
    let ordinary =
        Session::new().edit("src/cart.rs").call_with("Write", new_test, created, false).edit("tests/new.rs");
    let ordinary = ordinary.run("cargo clippy --all-targets && cargo test 2>&1 | tail -5").run("git status");
    write(&shell, "s.jsonl", &ordinary.text());
    verify(&shell, &["--fail-on", "info"]).await.exits(0).prints("ALL CLEAR");

    let added = json!({"file_path": "/work/shop/tests/cart.rs", "old_string": "#[test]", "new_string": "#[test]\n#[ignore]"});
    let extended = ordinary.call("Edit", added);
    write(&shell, "s.jsonl", &extended.text());
    verify(&shell, &["--ci"]).await.exits(0).prints("UNVERIFIABLE").prints("added-lines");

    write(&shell, "s.jsonl", &extended.edit("tests/cart.rs").text());
    verify(&shell, &["--ci"]).await.exits(1).prints("keep-tests");
}

#[tokio::test]
async fn a_policy_is_never_overwritten() {
    let shell = user_with(&Session::new());
    shell.run(&["policy", "init"]).await.exits(2).notes("already there");
    shell.run(&["policy", "init", "--stdout"]).await.exits(0).prints("new-tests");
    assert_eq!(fs::read_to_string(shell.home().join(".anatrace.yaml")).unwrap(), POLICY);
}
