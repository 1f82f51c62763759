use serde_json::json;
use tracegate_review::is_secret_change;
use tracegate_testkit::provider::Answer;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use crate::support::Change;
use crate::tools::results;

const CANARY: &str = "Zq8Xw3Vb7Nk2Jh5Gf9Ds4Lp6Mt1Rc0Ye8Ua3";

/// Put together here, so that no scanner takes this file for a leak.
fn key() -> String {
    ["ghp", CANARY].join("_")
}

fn leaky_change() -> Change {
    let repo = TestRepo::new();
    repo.write(".env", "OLD=plain-canary-one\nMODE=test\n").write("notes.txt", "NEW=plain-canary-two\n");
    repo.write("deploy/.env", "KEPT=plain-canary-three\n").commit("Start");
    repo.rename(".env", "settings.py").rename("notes.txt", ".env.local");
    repo.write("client.py", format!("def {0}():\n    return connect('{0}')\n", key()));
    repo.symlink("link", key()).commit(&format!("Use {}", key()));
    let mut change = Change::of(repo);
    change.input.subject.title = format!("Add {}", key());
    change.input.subject.description = format!("{}{}", "word ".repeat(96), key());
    change
}

#[tokio::test]
async fn key_shaped_strings_reach_neither_provider_nor_trace_nor_report() {
    let change = leaky_change();
    let outcome = change.review(|request| {
        let key = key();
        let finding = |path: &str| json!({"path": path, "quote": format!("connect('{key}')"), "title": key, "explanation": key, "suggestion": key, "rule": key});
        match ModelNode::of(request).unwrap() {
            ModelNode::Planner => Answer::json(json!({"focus": [key], "searches": [key, "plain-"]})),
            ModelNode::CodeAnalyst if request.messages().len() == 2 => Answer::tool_calls([
                ("search_code", json!({"query": key})),
                ("search_symbol", json!({"query": "ghp"})),
                ("get_file_outline", json!({"path": "client.py"})),
                ("get_blame", json!({"path": "client.py", "start_line": 1})),
                ("get_pull_request", json!({"part": "commits"})),
                ("get_pull_request", json!({"part": "description"})),
                ("get_repository_map", json!({})),
                (key.as_str(), json!({})),
            ]),
            ModelNode::CodeAnalyst => Answer::json(json!({"summary": key, "findings": [finding("client.py"), finding(&key)]})),
            ModelNode::RiskReviewer => Reviewer::default().answer(request),
            ModelNode::Verifier => Answer::json(json!({"reason": key, "verdict": "stands"})),
            _ => Answer::json(json!({"summary": key})),
        }
    });
    let outcome = outcome.await;
    let raised = outcome.report.findings.iter().find(|finding| finding.rule != "secret-added").unwrap();
    assert_eq!(raised.evidence[0].quote, "    return connect('[REDACTED]')");
    let everything = outcome.everything();
    assert!(!everything.contains(&CANARY[..8]) && !everything.contains("canary"), "{everything}");
}

#[tokio::test]
async fn secret_files_cannot_be_read_under_any_of_their_names() {
    let names = [
        ("deploy/.env", "head"),
        (".env", "base"),
        ("settings.py", "head"),
        ("settings.py", "base"),
        ("notes.txt", "base"),
        (".env.local", "head"),
    ];
    let mut calls =
        names.map(|(path, version)| ("read_file", json!({"path": path, "version": version}))).to_vec();
    calls.extend(["get_diff", "get_file_outline"].map(|tool| (tool, json!({"path": "settings.py"}))));
    calls.extend([("search_code", json!({"query": "plain-"})), ("search_symbol", json!({"query": "OLD"}))]);
    let (results, outcome) = results(&leaky_change(), &calls).await;
    assert!(results[..8].iter().all(|result| result.contains("may hold secrets")), "{results:?}");
    assert_eq!(results[8..], ["Nothing was found."; 2]);
    assert!(!outcome.everything().contains("canary"));
}

#[tokio::test]
async fn a_search_cannot_tell_a_right_guess_at_a_secret_from_a_wrong_one() {
    let guesses = |guess: &str| {
        [
            ("search_code", json!({"query": guess})),
            ("search_code", json!({"query": format!("{guess}|REDACTED"), "mode": "regex"})),
            ("search_symbol", json!({"query": guess})),
        ]
    };
    let (results, _) = results(&leaky_change(), &[guesses("Zq8X"), guesses("Zq8Y")].concat()).await;
    assert_eq!(results[..3], results[3..]);
    assert!(results[1].contains("client.py:2|"));
}

#[test]
fn a_change_is_secret_under_either_of_its_names() {
    let changes = leaky_change().input.changes;
    let change = |path| changes.iter().find(|change| change.path() == path).unwrap();
    assert!(is_secret_change(change("settings.py")) && !is_secret_change(change("client.py")));
}
