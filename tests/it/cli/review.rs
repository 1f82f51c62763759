use serde_json::{Value, json};
use tracegate_testkit::provider::{Answer, Hold, ScriptedProvider};
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};

use super::support::{FAULTY_LINE, MODEL_KEY, Ran, Shell, fault, shop, signal};

fn ledger(report: &Value) -> Value {
    let files = report["files"].as_array().expect("a list of files");
    files.iter().map(|file| json!([file["path"], file["coverage"], file["reason"]])).collect()
}

#[tokio::test]
async fn a_review_starts_at_the_merge_base_and_prints_only_its_json() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    provider.require_key(MODEL_KEY);
    let (repo, mut shell) = (shop(), Shell::with_model(&provider));
    let fork = repo.sha("main");
    repo.checkout("main").write("later.py", "x = 1\n").commit("Move the base");
    repo.checkout("discount").write("uncommitted.py", "y = 2\n");

    shell.set("TRACEGATE_LOG", "trace");
    let ran = shell.review(&repo, &["--json", "--trace", "trace.jsonl"]).await.exits(0).notes("Verifier");
    let report = ran.json();
    assert_eq!(
        json!([report["status"], report["merge_base"], report["head"]]),
        json!(["complete", fork, repo.sha("HEAD")])
    );
    assert_eq!(ledger(&report), json!([["cart.py", "reviewed", null]]));
    let finding = &report["findings"][0];
    let shape: Value = ["source", "rule", "severity", "path", "start_line", "end_line"]
        .map(|key| finding[key].clone())
        .into();
    assert_eq!(shape, json!(["model", "correctness", "high", "cart.py", 2, 2]));
    assert_eq!(finding["evidence"][0]["quote"].as_str().unwrap().trim(), FAULTY_LINE);
    assert!(provider.requests()[0].user_text().contains("One off each order."));

    let trace = std::fs::read_to_string(shell.home().join("trace.jsonl")).unwrap();
    let events: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().any(|event| event["tool"] == "read_file") && !trace.contains(MODEL_KEY));
    assert_eq!(events.last().unwrap()["status"], "complete");
    assert!(!shell.data().join("tracegate.db").exists());
}

#[tokio::test]
async fn the_readable_report_leads_with_the_verdict_and_hides_nothing() {
    let invented = Fault::new("cart.py", "eval(prices)", "Input is evaluated", "critical").invented();
    let provider = ScriptedProvider::start(Reviewer::new([fault(), invented]).script()).await;
    let repo = shop();
    repo.write("logo.png", b"\x89PNG\0").commit("Add a logo");

    let priced = ["--quiet", "--llm-input-price", "2", "--llm-output-price", "8"];
    let ran = Shell::with_model(&provider).review(&repo, &priced).await.exits(0).never_says("\x1b");
    assert_eq!((ran.stdout.lines().next(), ran.stderr.as_str()), (Some("1 finding"), ""));
    let ran =
        ran.prints(&format!("  cart.py:2\n  2 |     {FAULTY_LINE}\n")).prints("critical: Input is evaluated");
    ran.prints("skipped logo.png: binary").prints(" out, $0.0");
}

#[tokio::test]
async fn fail_on_trips_from_its_severity_up_and_wins_over_incomplete() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    for (least, code) in [("low", 1), ("HIGH", 1), ("critical", 0)] {
        shell.review(&repo, &["--fail-on", least]).await.exits(code);
    }

    provider.set_script(Reviewer::new([fault()]).script_with(ModelNode::Planner, |_| Answer::empty()));
    shell
        .review(&repo, &["--fail-on", "high", "--fresh"])
        .await
        .exits(1)
        .prints("Partly reviewed, 1 finding");
    shell.review(&repo, &["--fail-on", "critical", "--fresh"]).await.exits(3);
}

#[tokio::test]
async fn a_provider_that_fails_is_named_and_never_looks_clean() {
    let provider = ScriptedProvider::start(Reviewer::default().script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    for (answer, kind) in [
        (Answer::error(429, "Slow down."), "rate_limited"),
        (Answer::error(500, "It broke."), "provider"),
        (Answer::empty(), "bad_answer"),
        (Answer::text("Looks good to me!"), "bad_answer"),
        (Answer::raw("not JSON"), "bad_answer"),
    ] {
        provider.set_script(move |_| answer.clone().with_header("retry-after", "0"));
        let report = shell.review(&repo, &["--json"]).await.exits(3).json();
        assert_eq!([&report["status"], &report["cause"]["kind"]], ["failed", kind]);
        assert_eq!(ledger(&report), json!([["cart.py", "failed", "model_error"]]));
    }

    provider.require_key("another key");
    shell
        .review(&repo, &[])
        .await
        .exits(3)
        .prints("refused the key")
        .prints("failed  cart.py")
        .never_says("No findings");
}

#[tokio::test]
async fn without_a_model_every_kind_of_file_is_still_in_the_ledger() {
    let repo = shop();
    repo.write("old.txt", "moves\n").write("gone.txt", "goes\n").write("run.sh", "true\n").commit("Prepare");
    repo.git(&["branch", "--force", "main"]);
    repo.rename("old.txt", "café menu.txt")
        .remove("gone.txt")
        .make_executable("run.sh")
        .write("logo.png", b"\x89PNG\0");
    repo.write("latin.txt", b"caf\xe9\r\n")
        .write(".env", "A=b\n")
        .symlink("link", "cart.py")
        .submodule("vendor", &"1".repeat(40));
    repo.commit("Change all kinds");

    let report = Shell::new().review(&repo, &["--json"]).await.exits(3).json();
    assert_eq!(report["status"], "no_model");
    let expected = [
        (".env", "secret_file"),
        ("café menu.txt", "no_model"),
        ("gone.txt", "no_model"),
        ("latin.txt", "no_model"),
        ("link", "symlink"),
        ("logo.png", "binary"),
        ("run.sh", "no_model"),
        ("vendor", "submodule"),
    ];
    assert_eq!(ledger(&report), json!(expected.map(|(path, reason)| [path, "skipped", reason])));
    assert_eq!(report["files"][1]["old_path"], "old.txt");
}

#[tokio::test]
async fn a_usage_error_exits_with_two_and_still_prints_json() {
    let (repo, shell) = (shop(), Shell::new());
    let path = repo.path().to_str().unwrap();
    for (arguments, cause) in [
        (&[path, "--base", "nowhere"][..], "`nowhere` is not a branch"),
        (&["absent", "--base", "main"], "No git repository"),
        (&[path, "--uncommitted", "--head", "main"], "--head"),
        (&[path, "--base", "main", "--fail-on", "dire"], "dire"),
        (&[path, "--base", "main", "--trace", "absent/trace"], "The trace cannot be written"),
        (&[path, "--base", "main", "--llm-model", "m"], "Also set TRACEGATE_LLM_BASE_URL."),
        (&[path, "--base", "main", "--llm-preset", "ollama"], "Also set TRACEGATE_LLM_MODEL."),
    ] {
        let report =
            shell.run(&[&["review", "--json"], arguments].concat()).await.exits(2).notes(cause).json();
        assert_eq!(json!([report["status"], report["files"], report["findings"]]), json!(["failed", [], []]));
        assert!(report["cause"]["message"].as_str().unwrap().contains(cause), "{report}");
    }
}

#[tokio::test]
async fn text_from_the_repository_and_the_model_cannot_drive_the_terminal() {
    let fault = Fault::new("notes.txt", "wipe the screen", "Wipes \u{202e}it", "low");
    let provider = ScriptedProvider::start(Reviewer::new([fault]).script()).await;
    let repo = shop();
    repo.write("notes.txt", "\x1b[2J wipe the screen\n")
        .write("a\nNo findings\x1b]0;.png", b"\0")
        .commit("Add notes");

    let ran = Shell::with_model(&provider).review(&repo, &[]).await.exits(0);
    let ran = ran.prints(r"\u{1b}[2J wipe the screen").prints(r"a\nNo findings\u{1b}]0;.png");
    ran.never_says("\x1b").never_says("\u{202e}").never_says("\nNo findings");
}

#[tokio::test]
async fn an_interrupted_review_says_so_and_a_closed_pipe_keeps_the_exit_code() {
    let hold = Hold::default();
    let held = hold.clone();
    let script = Reviewer::new([fault()]).script_with(ModelNode::Planner, move |answer| answer.held(&held));
    let provider = ScriptedProvider::start(script).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));

    let interrupted = shell.spawn_review(&repo, &["--json"]);
    let mut unread = shell.spawn_review(&repo, &["--fail-on", "low"]);
    provider.wait_for_requests(2).await;
    signal(&interrupted, "INT").await;
    let report = Ran::of(interrupted).await.exits(3).json();
    assert_eq!(ledger(&report), json!([["cart.py", "failed", "interrupted"]]));

    drop((unread.stdout.take(), unread.stderr.take()));
    hold.release();
    Ran::of(unread).await.exits(1);
}
