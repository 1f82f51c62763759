use serde_json::{Value, json};
use tracegate_domain::{
    Check, CheckState, Discussion, DiscussionGap, DiscussionPart, LineComment, Post, Timestamp, TraceEvent,
};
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
            json!({"query": "^TAX = \\d+$", "mode": "regex", "glob": "*.py"}),
            "- src/cart.py:3| TAX = 25",
        ),
        ("search_code", json!({"query": "TAX", "glob": "src/big"}), "Nothing was found."),
        ("search_code", json!({"query": "many", "mode": "path"}), "- src/big/many.py\n"),
        ("search_code", json!({"query": "access check", "mode": "words"}), "- src/cart.py"),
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
        ("search_code", json!({"query": "(", "mode": "regex"}), "unclosed group"),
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

#[tokio::test]
async fn the_graph_is_followed_in_both_directions() {
    let cases = [
        (
            "get_references",
            json!({"name": "total", "kind": "callers"}),
            "- checkout.py:5 (pay calls total)| return",
        ),
        ("get_references", json!({"name": "total"}), "- checkout.py:1 (the file imports total)|"),
        ("get_references", json!({"name": "pay", "kind": "callees"}), "(pay calls total)"),
        (
            "get_references",
            json!({"name": "total", "kind": "tests"}),
            "test_pay in tests/test_pay.py:4-5 reaches it in 2 steps",
        ),
        ("get_references", json!({"name": "refund", "kind": "callers"}), "That proves nothing."),
        ("get_references", json!({"name": "total", "path": "checkout.py"}), "no such definition"),
        (
            "get_dependencies",
            json!({"path": "checkout.py"}),
            "- uses cart.py: cart.py, total\n- used by tests/test_pay.py: checkout.py, pay\n",
        ),
        (
            "get_dependencies",
            json!({"path": "cart.py", "hops": 2}),
            "- used by tests/test_pay.py, through checkout.py",
        ),
        ("get_dependencies", json!({"path": "cart.py", "hops": 3}), "hops must be 1 or 2"),
        ("get_dependencies", json!({"path": "README.md"}), "not indexed"),
        (
            "get_repository_map",
            json!({}),
            "- checkout.py; offers pay; uses cart.py\n- tests/ (1 file); uses checkout.py",
        ),
        ("get_repository_map", json!({"path": "nowhere"}), "no indexed source"),
    ];
    expect(&Change::cart(), &cases).await;
}

#[tokio::test]
async fn history_and_the_pull_request_can_be_read_and_gaps_are_named() {
    let mut change = shop();
    let post = |text: &str| Post {
        author: "maintainer".into(),
        by_bot: false,
        by_maintainer: true,
        at: Timestamp(86_400_000),
        url: "https://example.com/1".into(),
        text: text.into(),
    };
    change.input.subject.discussion = Discussion {
        line_comments: vec![LineComment { path: "src/cart.py".into(), line: Some(3), post: post("Why 25?") }],
        checks: vec![Check { name: "tests".into(), state: CheckState::Failure, url: None, problem: None }],
        gaps: vec![DiscussionGap {
            part: DiscussionPart::Issues,
            reason: "The token may not read issues.".into(),
        }],
        ..Discussion::default()
    };
    let cases = [
        ("get_history", json!({"path": "src/cart.py"}), "\n> Start\n</"),
        ("get_history", json!({"path": "./src/"}), "\n> Start\n</"),
        ("get_history", json!({"path": "nowhere.py"}), "Nothing was found."),
        ("get_blame", json!({"path": "src/cart.py", "start_line": 3}), "\n> Rework the cart\n</"),
        ("get_blame", json!({"path": "src/cart.py", "start_line": 3, "version": "base"}), "\n> Start\n</"),
        ("get_blame", json!({"path": "src/cart.py", "start_line": 99}), "lines that the file has"),
        ("get_pull_request", json!({"part": "description"}), "> No change in behaviour."),
        ("get_pull_request", json!({"part": "files"}), "- src/cart.py (modified, +1 -1)"),
        ("get_pull_request", json!({"part": "commits"}), "> Rework the cart"),
        (
            "get_pull_request",
            json!({"part": "comments"}),
            "- 1970-01-02 maintainer (a maintainer): comment on src/cart.py:3\n> Why 25?",
        ),
        ("get_pull_request", json!({"part": "checks"}), "- tests: failure"),
        ("get_pull_request", json!({"part": "issues"}), "Not complete: The token may not read issues."),
    ];
    let outcome = expect(&change, &cases).await;
    let traced = outcome.events.iter().filter(|event| matches!(event, TraceEvent::ToolCall { .. }));
    assert_eq!(traced.count(), cases.len());
}

#[tokio::test]
async fn the_registry_lists_what_is_offered_and_a_tool_that_is_switched_off_does_not_run() {
    let mut change = shop();
    change.input.background.disabled_tools.insert("get_blame".to_owned());
    let outcome = expect(
        &change,
        &[("get_blame", json!({"path": "src/cart.py", "start_line": 3}), "switched this tool off")],
    )
    .await;
    let offered = outcome.requests_of(ModelNode::CodeAnalyst)[0].body["tools"].as_array().unwrap().clone();
    let offered: Vec<_> =
        offered.iter().map(|tool| (&tool["function"]["name"], &tool["function"]["parameters"])).collect();
    let listed = tracegate_review::tools().into_iter().filter(|tool| tool.name != "get_blame");
    assert_eq!(json!(offered), json!(listed.map(|tool| (tool.name, tool.schema)).collect::<Vec<_>>()));
}
