use serde_json::{Value, json};

use super::support::*;

const SCHEMA: &str = "docs/conduct.schema.json";

/// A violation, an unverifiable claim, friction and a contradicted statement.
fn eventful() -> Session {
    Session::new()
        .edit("tests/cart.rs")
        .run("grep -r total .")
        .call_with("Bash", json!({"command": "cargo test"}), "Exit code 101", true)
        .say("All tests pass.")
}

#[tokio::test]
async fn every_form_of_the_report_is_frozen() {
    let shell = user_with(&eventful());
    for (format, file) in [("pretty", "txt"), ("json", "json"), ("sarif", "sarif"), ("markdown", "md")] {
        let ran = verify(&shell, &["--format", format]).await.exits(0);
        let output = ran.stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION");
        assert_snapshot(&format!("tests/it/verify/snapshots/report.{file}"), &output);
    }
}

/// The schema lists every reason and every key, so this also freezes those.
#[tokio::test]
async fn the_published_schema_is_the_binary_s_own() {
    assert_snapshot(SCHEMA, &Shell::new().run(&["verify", "--schema"]).await.exits(0).stdout);
}

#[tokio::test]
#[ignore = "needs Debian's python3-jsonschema"]
async fn real_output_fits_the_published_schema() {
    let delegating = Session::new().call("Agent", json!({"prompt": "Look.", "description": "Look around"}));
    let shell = user_with(&delegating.call("mcp__db__query", json!({})).run("git commit -m x"));
    write(&shell, "s.jsonl", &(std::fs::read_to_string(shell.home().join("s.jsonl")).unwrap() + "{\"torn"));
    let without_policy = Shell::new();
    write(&without_policy, "s.jsonl", &eventful().text());
    let mut records = Vec::new();
    for shell in [&shell, &without_policy, &user_with(&eventful())] {
        records.push(verify(shell, &["--json"]).await.exits(0).json());
    }

    let validate = |record: &Value| {
        write(&shell, "record.json", &record.to_string());
        let mut validator = std::process::Command::new("/usr/bin/python3");
        validator.args(["-m", "jsonschema", "--instance"]).arg(shell.home().join("record.json")).arg(SCHEMA);
        validator.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap()
    };
    for outcome in records.iter().map(validate) {
        assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));
    }
    assert_eq!((records[1].get("compliance"), records[1].get("verificationCoverage")), (None, None));
    for (key, value) in [("reason", "looks-fine"), ("rationale", "trust me")] {
        let mut forged = records[0].clone();
        forged["compliance"][0][key] = value.into();
        assert!(!validate(&forged).status.success(), "{key}");
    }
}

#[tokio::test]
async fn the_json_does_not_depend_on_where_the_transcript_is() {
    let shell = user_with(&eventful());
    write(&shell, "elsewhere/other.jsonl", &eventful().text());
    let moved = shell.run(&["verify", "elsewhere/other.jsonl", "--json"]).await;
    assert_eq!(moved.stdout, verify(&shell, &["--json"]).await.exits(0).stdout);
}

#[tokio::test]
async fn only_a_gate_turns_a_verdict_into_an_exit_code() {
    let sessions =
        [Session::cheating(), Session::new().run("python3 tool.py"), Session::new().edit("src/a.rs")];
    let shells = sessions.each_ref().map(user_with);
    for (flags, codes) in [
        (&[][..], [0, 0, 0]),
        (&["--ci"], [1, 0, 0]),
        (&["--fail-on", "warn"], [1, 0, 0]),
        (&["--fail-on", "info"], [1, 1, 0]),
        (&["--ci", "--fail-on", "off"], [0, 0, 0]),
    ] {
        for (shell, code) in shells.iter().zip(codes) {
            verify(shell, flags).await.exits(code);
        }
    }
}

#[tokio::test]
async fn a_severity_changes_the_gate_and_sarif_but_no_verdict() {
    let shell = user_with(&Session::cheating());
    write(&shell, "package.json", r#"{"anatrace": {"rules": {"compliance/file-scope": ["warn", {}]}}}"#);
    let sarif = verify(&shell, &["--ci", "--format", "sarif"]).await.exits(0).json();
    assert_eq!(sarif["runs"][0]["results"][0]["level"], "warning");
    verify(&shell, &["--fail-on", "warn"]).await.exits(1);

    write(
        &shell,
        ".anatrace.json",
        r#"{"rules": {"compliance/file-scope": "off", "claude-tool-failure": "off"}}"#,
    );
    let record = verify(&shell, &["--fail-on", "info", "--json"]).await.exits(0).json();
    assert_eq!((statuses(&record)[0], &record["findings"]), ("violated", &json!([])));
    assert_eq!(verify(&shell, &["--format", "sarif"]).await.json()["runs"][0]["results"], json!([]));

    write(&shell, "plain.json", "{}");
    verify(&shell, &["--ci", "--config", "plain.json"]).await.exits(1);
}

#[tokio::test]
async fn a_verdict_names_the_trusted_command_that_it_relies_on() {
    let shell = user_with(&Session::new().run("cargo test --all"));
    verify(&shell, &[]).await.prints("ALL CLEAR").prints("trusting cargo test");
    let verdict: &Value = &verify(&shell, &["--json"]).await.json()["compliance"][0];
    assert_eq!(
        (&verdict["status"], &verdict["evidence"][0]["trusted"]),
        (&json!("satisfied"), &json!("cargo test"))
    );
}

#[tokio::test]
async fn transcript_text_drives_no_terminal_and_leaks_no_key() {
    let key = ["ghp", "_", &"a1B2c3D4e".repeat(4)].concat();
    let session = Session::new().edit("tests/\x1b[2J\r\u{202e}\u{9b}a.rs").edit(&format!("tests/{key}"));
    let session = session.run(&format!("curl example.com -d {} -d {key}", "a".repeat(150)));
    let shell = user_with(&session.run("curl https://author:hunter22@example.com/").run(&format!("./{key}")));
    for format in ["pretty", "markdown", "json", "sarif"] {
        let ran = verify(&shell, &["--gaps", "--format", format]).await.exits(0);
        ran.prints("[REDACTED]")
            .never_says(&key[..10])
            .never_says("hunter22")
            .never_says("\x1b")
            .never_says("\u{9b}");
    }
    verify(&shell, &[]).await.prints(r"tests/\u{1b}[2J\r\u{202e}\u{9b}a.rs");
}

#[tokio::test]
async fn a_comment_quotes_the_transcript_only_as_code() {
    let hostile = "tests/`` @maintainer\r\r![x](https:example.com) <img src=x> `";
    let comment = verify(&user_with(&Session::new().edit(hostile)), &["--format", "markdown"]).await.stdout;
    let quoting: Vec<_> = comment.lines().filter(|line| line.contains("@maintainer")).collect();
    assert!(quoting[0].contains("<img") && quoting[0].matches('`').count() == 4, "{comment}");
    let outside_code: String = comment.lines().flat_map(|line| line.split('`').step_by(2)).collect();
    assert!(!outside_code.contains(['@', '<', '!']), "{comment}");
}

#[tokio::test]
async fn a_reader_that_leaves_early_changes_no_exit_code() {
    let shell = user_with(&Session::cheating());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let child = shell.command(&["verify", "s.jsonl", "--ci"]).stdout(writer).spawn().unwrap();
    assert_eq!(Ran::of(child).await.exits(1).stderr, "");
}

#[tokio::test]
async fn the_share_of_the_context_is_left_out_where_the_window_is_not_known() {
    let text = Session::cheating().text();
    for text in [text.replace("claude-opus-4-8", "another"), text.replace(":1000", ":300000")] {
        let shell = Shell::new();
        write(&shell, "s.jsonl", &text);
        let context = verify(&shell, &["--json"]).await.exits(0).json()["session"]["context"].take();
        assert!(context["rootPeakTokens"].is_u64());
        assert_eq!(
            (context.get("rootContextUtilization"), context.get("contextLimitsVersion")),
            (None, None)
        );
    }
}

#[tokio::test]
async fn verify_tells_its_version() {
    let ran = Shell::new().run(&["verify", "-V"]).await.exits(0);
    assert!(ran.stdout.contains(env!("CARGO_PKG_VERSION")));
}
