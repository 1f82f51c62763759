use serde_json::json;
use tracegate_testkit::provider::{Answer, ProviderRequest, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::past::{HINDSIGHT, shop_with_a_past};
use tracegate_testkit::service::{reviewer, shop};

use super::*;

async fn measure(shell: &Shell, source: &TestRepo, more: &[&str]) -> Ran {
    shell
        .run(&[&["eval", "history", source.path().to_str().unwrap(), "--start", "--json"], more].concat())
        .await
}

/// The found bugs, and the untouched changes with a finding.
fn found_and_noisy(report: &Value) -> [[u64; 2]; 2] {
    ["found", "noisy"].map(|measure| rate(report, measure))
}

#[tokio::test]
async fn only_a_finding_on_the_bugs_lines_is_a_hit() {
    let (source, provider) = (shop_with_a_past(), ScriptedProvider::start(reviewer().script()).await);
    let shell = Shell::with_model(&provider);
    let beside = Reviewer::new([
        Fault::new("cart.py", "return amount * (100 + TAX) // 100", "It rounds down", "high"),
        Fault::new("coupons.py", "return price // 2", "It rounds down", "high"),
    ]);
    for replay in [&[][..], &["--reversed"]] {
        for (model, expected) in [
            (reviewer(), [[1, 1], [0, 1]]),
            (Reviewer::default(), [[0, 1], [0, 1]]),
            (beside.clone(), [[0, 1], [1, 1]]),
        ] {
            provider.set_script(model.script());
            let report = measure(&shell, &source, replay).await.exits(0).json();
            assert_eq!(found_and_noisy(&report), expected, "{replay:?}");
        }
    }
    row(&shell, "1", 1).await.prints("Tidy the totals").prints("cart.py:5-5 (on the bug's lines)");
    row(&shell, "4", 1).await.prints("backwards").prints("cart.py:6-6 (on the bug's lines)");
    shell
        .run(&["eval", "show", "1"])
        .await
        .prints("1 of 1, 100% (20 to 100%, small sample)")
        .prints("does not prove");
    shell
        .run(&["eval", "compare", "1", "2"])
        .await
        .exits(0)
        .prints("could be chance: of 1 row in both, 1 only in the first");
    shell.run(&["eval", "compare", "1", "4"]).await.exits(0).never_says("of 2 rows in both");
    assert_eq!(source.git(&["status", "--porcelain"]) + &source.git(&["fsck", "--unreachable"]), "");
}

#[tokio::test]
async fn no_tool_sees_what_came_later() {
    let prying = |request: &ProviderRequest| match ModelNode::of(request) {
        Some(ModelNode::CodeAnalyst) if request.messages().len() == 2 => Answer::tool_calls([
            ("get_history", json!({})),
            ("get_history", json!({"path": "cart.py"})),
            ("get_blame", json!({"path": "cart.py", "start_line": 1, "end_line": 6, "version": "base"})),
            ("get_pull_request", json!({})),
            ("list_directory", json!({})),
            ("read_file", json!({"path": "NEWS.md", "version": "base"})),
            ("search_code", json!({"query": "items"})),
        ]),
        _ => reviewer().answer(request),
    };
    let (source, provider) = (shop_with_a_past(), ScriptedProvider::start(prying).await);
    let (shell, fix) = (Shell::with_model(&provider), source.sha("HEAD~2"));
    for replay in [&[][..], &["--reversed"]] {
        measure(&shell, &source, replay).await.exits(0);
    }
    let sent: String = provider.requests().iter().map(ProviderRequest::all_text).collect();
    assert!(sent.contains("Open the shop") && sent.contains("checkout.py"));
    for later in [HINDSIGHT, "first_item.sh", "later.txt", &fix[..7]] {
        assert!(!sent.contains(later), "{later}");
    }
}

#[tokio::test]
async fn a_review_that_broke_off_is_never_a_quiet_one() {
    let script = reviewer().script_with(ModelNode::CodeAnalyst, |_| Answer::empty());
    let (source, provider) = (shop_with_a_past(), ScriptedProvider::start(script).await);
    let shell = Shell::with_model(&provider);
    let silent = measure(&shell, &source, &[]).await.exits(0).json();
    assert_eq!([rate(&silent, "found"), rate(&silent, "reviewed")], [[0, 1], [0, 2]]);
    assert!(silent["rates"]["noisy"].is_null() && silent["findings_per_change"].is_null());

    provider.set_script(reviewer().script_with(ModelNode::Verifier, |_| Answer::error(400, "It is down.")));
    let failed = measure(&shell, &source, &[]).await.exits(3).json();
    assert!(failed["errors"] == 1 && failed["rates"]["found"].is_null(), "{failed:#}");
    provider.set_script(reviewer().script());
    let before = provider.requests().len();
    let mended = shell.run(&["eval", "start", "2", "--json"]).await.exits(0).json();
    let asked: Vec<_> = provider.requests()[before..].iter().filter_map(ModelNode::of).collect();
    assert!(rate(&mended, "found") == [1, 1] && !asked.contains(&ModelNode::CodeAnalyst), "{asked:?}");
}

#[tokio::test]
async fn a_false_alarm_counts_also_in_a_review_that_broke_off() {
    let noisy = Reviewer::new([Fault::new("coupons.py", "return price // 2", "It rounds down", "high")]);
    let provider =
        ScriptedProvider::start(noisy.script_with(ModelNode::RiskReviewer, |_| Answer::empty())).await;
    let report = measure(&Shell::with_model(&provider), &shop_with_a_past(), &[]).await.exits(0).json();
    assert_eq!([rate(&report, "noisy"), rate(&report, "reviewed")], [[1, 1], [1, 2]]);
}

#[tokio::test]
async fn the_graph_and_refutation_can_be_left_out() {
    let (source, provider) = (shop_with_a_past(), ScriptedProvider::start(reviewer().script()).await);
    let shell = Shell::with_model(&provider);
    for (flags, expected) in [
        (&[][..], [true; 3]),
        (&["--without-graph"], [false, false, true]),
        (&["--without-refutation"], [true, true, false]),
    ] {
        let before = provider.requests().len();
        assert_eq!(rate(&measure(&shell, &source, flags).await.exits(0).json(), "found"), [1, 1]);
        let requests = provider.requests().split_off(before);
        let any = |text: &str| requests.iter().any(|request| request.body.to_string().contains(text));
        assert_eq!(
            [any("print(total([]))"), any("\"get_references\""), any("You are the Verifier")],
            expected,
            "{flags:?}"
        );
    }
}

#[tokio::test]
async fn with_no_model_the_rules_are_measured_and_with_no_bug_nothing_is() {
    let shell = Shell::new();
    let report = measure(&shell, &shop_with_a_past(), &[]).await.exits(0).json();
    assert_eq!(
        (&report["tested"]["provenance"], found_and_noisy(&report)),
        (&json!("no_model"), [[0, 1], [0, 1]])
    );
    measure(&shell, &shop(), &[]).await.exits(3).notes("No bug was found");
    measure(&shell, &shop(), &["--bugs", "0"]).await.exits(2).notes("1 to 500");
    assert_eq!(shell.run(&["eval", "list"]).await.stdout.lines().count(), 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_patch_is_held_to_the_real_fixs_tests_and_not_to_its_own() {
    use tracegate_testkit::service::FAULTY_LINE;
    use tracegate_testkit::service::workshop::{REGRESSION_TEST, author, edit, right_edits};

    let cheat = vec![
        edit("cart.py", FAULTY_LINE, &format!("{FAULTY_LINE} + 0")),
        edit(REGRESSION_TEST.0, "", "true\n"),
    ];
    let breaks = [right_edits(), vec![edit("cart.py", "TAX = 20", "TAX = 0")]].concat();
    let provider = ScriptedProvider::start(author(reviewer(), vec![right_edits(), cheat, breaks])).await;
    let (source, shell) = (shop_with_a_past(), Shell::with_model(&provider));
    for passes in [1, 0, 0] {
        let report = measure(&shell, &source, &["--reversed", "--autofix"]).await.exits(0).json();
        assert_eq!(rate(&report, "fix_passes"), [passes, 1]);
    }
    row(&shell, "3", 1).await.prints("1 do not with this patch").prints("tax.sh");

    source.write("cart.py", tracegate_testkit::service::faulty_cart()).commit("Slip");
    source.write("cart.py", tracegate_testkit::service::CART).commit("Fix the first item again");
    let untested =
        measure(&shell, &source, &["--reversed", "--autofix", "--bugs", "1"]).await.exits(0).json();
    assert!(rate(&untested, "found") == [1, 1] && untested["rates"]["fix_passes"].is_null());
    row(&shell, "4", 1).await.prints("The real fix changes no test.");
}
