use serde_json::{Value, json};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use crate::support::{CART, Change, Outcome, Setup, functions};

/// What the model gets back for each call.
pub async fn results(change: &Change, calls: &[(&'static str, Value)]) -> (Vec<String>, Outcome) {
    let mut turns: Vec<_> =
        calls.chunks(8).rev().map(|calls| Answer::tool_calls(calls.iter().cloned())).collect();
    let script =
        Reviewer::default().script_with(ModelNode::CodeAnalyst, move |answer| turns.pop().unwrap_or(answer));
    let outcome = change.review_with(Setup::window(128_000), script).await;
    let last = outcome.requests_of(ModelNode::CodeAnalyst).pop().unwrap();
    let results: Vec<_> = last.tool_results().into_iter().map(str::to_owned).collect();
    assert_eq!(results.len(), calls.len());
    (results, outcome)
}

async fn expect(change: &Change, cases: &[(&'static str, Value, &str)]) -> Outcome {
    let calls: Vec<_> = cases.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect();
    let (results, outcome) = results(change, &calls).await;
    for ((tool, arguments, expected), result) in cases.iter().zip(results) {
        assert!(result.contains(expected), "{tool} {arguments} gave {result}");
    }
    outcome
}

fn shop() -> Change {
    Change::new(
        |repo| {
            _ = repo
                .write("src/cart.py", CART)
                .write("src/big/many.py", functions("f", 400))
                .write("logo.png", b"\0TAX")
        },
        |repo| _ = repo.write("src/cart.py", CART.replace("TAX = 20", "TAX = 25")),
    )
}

#[tokio::test]
async fn each_tool_reads_the_commit() {
    let cases = [
        (
            "read_file",
            json!({"path": "src/cart.py", "start_line": 3, "end_line": 3}),
            "(14 lines)\n3 | TAX = 25\n</",
        ),
        ("read_file", json!({"path": "./src/cart.py", "version": "base", "end_line": null}), "3 | TAX = 20"),
        ("list_directory", json!({}), "- README.md\n- logo.png\n- src/\n</"),
        ("read_file", json!({"path": "/home/user/shop/src/cart.py", "version": "base"}), "3 | TAX = 20"),
        ("list_directory", json!({"path": "./src/"}), "<untrusted>\n- big/\n- cart.py\n</"),
        ("search_code", json!({"query": "(100 + TAX)"}), "- src/cart.py:9| return math.ceil("),
        (
            "search_code",
            json!({"query": "^TAX = \\d+$", "regex": true, "glob": "*.py"}),
            "- src/cart.py:3| TAX = 25",
        ),
        ("search_code", json!({"query": "TAX", "glob": "src/big"}), "Nothing was found."),
        ("search_symbol", json!({"query": "refu"}), "function refund in src/cart.py:12-14"),
        ("get_symbol_definition", json!({"name": "refund"}), "13 |     check_access(user)\n14 |"),
        (
            "get_file_outline",
            json!({"path": "src/cart.py"}),
            "1 import math\n3-3 constant TAX\n6-9 function total",
        ),
        ("get_diff", json!({"path": "src/cart.py"}), "3-| TAX = 20\n3+| TAX = 25"),
    ];
    expect(&shop(), &cases).await;
}

#[tokio::test]
async fn mistakes_and_cuts_are_told_to_the_model_and_the_trace_stays_small() {
    let cases = [
        ("run_command", json!({}), "Error: There is no such tool. The tools are read_file"),
        ("read_file", json!({"path": "README.md", "lines": 3}), "unknown field `lines`"),
        ("read_file", json!({"path": "README.md", "start_line": -1}), "Invalid arguments: start_line"),
        ("read_file", json!({"path": "README.md", "start_line": 9000}), "The file has 1 line."),
        ("read_file", json!({"path": "logo.png"}), "binary"),
        ("search_code", json!({"query": "(", "regex": true}), "unclosed group"),
        ("search_code", json!({"query": "x", "glob": "*.rb"}), "No file matches"),
        ("get_diff", json!({"path": "README.md"}), "no part of this change"),
        ("read_file", json!({"path": "src/big/many.py"}), "</untrusted>\n(The output was cut here."),
        ("search_code", json!({"query": "offset"}), "There are more matches"),
        ("search_symbol", json!({"query": "f_"}), "There are more"),
    ];
    let outcome = expect(&shop(), &cases).await;
    assert!(outcome.events.iter().all(|event| json!(event).to_string().len() < 5_000));
}

#[tokio::test]
async fn nothing_outside_the_commit_can_be_read() {
    let elsewhere = tracegate_testkit::repo::TestRepo::new();
    let outside = elsewhere.write("outside.txt", "CONTENT FROM OUTSIDE").path().join("outside.txt");
    let relative = format!("../{}/outside.txt", elsewhere.path().file_name().unwrap().display());
    let change = Change::new(|_| {}, |repo| _ = repo.write("cart.py", CART).symlink("link", &relative));
    let cases = [
        ("read_file", json!({"path": relative}), "no such file"),
        ("read_file", json!({"path": outside}), "no such file"),
        ("read_file", json!({"path": ".git/config"}), "no such file"),
        ("read_file", json!({"path": "link"}), &format!("only its target follows)\n1 | {relative}\n")),
        ("list_directory", json!({"path": ".."}), "no such directory"),
        ("search_code", json!({"query": "FROM OUTSIDE"}), "Nothing was found."),
    ];
    assert!(!expect(&change, &cases).await.everything().contains("CONTENT FROM"));
}
