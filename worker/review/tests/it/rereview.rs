use std::collections::BTreeSet;

use serde_json::json;
use tracegate_domain::{Coverage, RunStatus};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer, batch};

use crate::pull::Pull;
use crate::support::{CART, Outcome, cart_reviewer, claim, claiming, functions};

/// The files that analysts were shown, which must be those that the ledger does not call carried over.
fn read(outcome: &Outcome) -> Vec<String> {
    let shown: BTreeSet<_> = outcome.requests.iter().flat_map(batch).map(|file| file.path).collect();
    let fresh =
        outcome.report.files.iter().filter(|it| it.coverage == Coverage::Reviewed && !it.carried_over);
    assert_eq!(shown, fresh.map(|file| file.path.clone()).collect());
    shown.into_iter().collect()
}

async fn quiet(pull: &mut Pull) -> Vec<String> {
    let outcome = pull.review(Reviewer::default().script()).await;
    assert_eq!(outcome.report.status, RunStatus::Complete);
    read(&outcome)
}

#[tokio::test]
async fn a_one_line_push_after_300_files_sends_under_a_tenth_of_the_tokens() {
    let mut pull = Pull::open(|_| {}).await;
    let source = |n: usize| format!("from shared import offset\n\n{}", functions(&format!("part{n}"), 2));
    (0..299).for_each(|n| _ = pull.repo().write(format!("group{}/part{n}.py", n % 7), source(n)));
    let shared = "def offset(name):\n    return len(name)\n\n\ndef other():\n    return 1\n";
    let reviewer =
        Reviewer::new([Fault::new("group0/part7.py", "def part7_1(value):", "Wrong factor", "high")]);
    let first = pull.push("shared.py", shared).review(reviewer.clone().script()).await;
    assert_eq!((first.report.status, read(&first).len()), (RunStatus::Complete, 300));

    // Every other file imports this one, but none uses the function that changes.
    let second =
        pull.push("shared.py", shared.replace("return 1", "return 2")).review(reviewer.script()).await;
    assert_eq!((second.report.status, second.report.coverage().reviewed), (RunStatus::Complete, 300));
    assert_eq!(read(&second), ["shared.py"]);
    let (before, after) = (first.report.usage.input_tokens, second.report.usage.input_tokens);
    assert!(after * 10 < before, "{after} after {before}");
    assert!(second.summary().contains("Carried over the review of 299 unchanged files"));
    assert!(second.file("group0/part7.py").detail.as_ref().unwrap().contains("earlier run"));
    let [finding] = &second.report.findings[..] else { panic!("{:?}", second.report.findings) };
    assert!(finding.carried_over && finding.checks == first.report.findings[0].checks);
    assert!(second.requests_of(ModelNode::Verifier).is_empty());
}

const PRICES: &str = "def net(item):\n    return item.price\n\n\ndef label(item):\n    return item.name\n";
const BILL: &str = "from prices import net\n\n\ndef bill(item):\n    return net(item)\n";

async fn billing() -> Pull {
    let mut pull = Pull::open(|repo| _ = repo.write("prices.py", PRICES).write("bill.py", BILL)).await;
    pull.push("bill.py", BILL.replace("net(item)\n", "net(item) * 2\n")).push("notes.txt", "Doubled.\n");
    assert_eq!(quiet(&mut pull).await, ["bill.py", "notes.txt"]);
    pull
}

#[tokio::test]
async fn a_file_is_read_again_when_a_definition_that_it_uses_changes() {
    let mut pull = billing().await;
    let relabelled = format!("# Prices.\n{}", PRICES.replace("item.name", "item.title"));
    assert_eq!(quiet(pull.push("prices.py", &relabelled)).await, ["prices.py"]);
    assert_eq!(
        quiet(pull.push("prices.py", relabelled.replace("item.price", "None"))).await,
        ["bill.py", "prices.py"]
    );
    assert_eq!(
        quiet(pull.push("prices.py", relabelled.replace("def net", "def gross"))).await,
        ["bill.py", "prices.py"]
    );
}

#[tokio::test]
async fn work_that_lands_on_the_base_is_never_reviewed_whether_merged_or_rebased_on_or_neither() {
    let mut pull = billing().await;
    pull.land("other.py", "x = 1\n");
    for way in [&["status"][..], &["merge", "-q", "--no-edit", "main"], &["rebase", "-q", "main"]] {
        pull.repo().git(way);
        let outcome = pull.review(Reviewer::default().script()).await;
        let paths: Vec<_> = outcome.report.files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!((paths, outcome.report.status), (vec!["bill.py", "notes.txt"], RunStatus::Complete));
        assert!(outcome.requests.is_empty(), "{way:?}");
    }
}

#[tokio::test]
async fn a_callee_or_a_caller_that_the_base_brings_in_has_the_file_read_again() {
    let mut pull = billing().await;
    let caller = "from bill import bill\n\n\ndef send(item):\n    return bill(item) / 2\n";
    for (path, text) in [("prices.py", PRICES.replace("item.price", "None")), ("mail.py", caller.to_owned())]
    {
        pull.land(path, text).repo().git(&["rebase", "-q", "main"]);
        assert_eq!(quiet(&mut pull).await, ["bill.py"], "{path}");
    }
}

#[tokio::test]
async fn nothing_is_carried_over_to_another_model_other_settings_or_other_tools() {
    let mut pull = billing().await;
    let changes: [fn(&mut Pull); 6] = [
        |pull| pull.setup.window = Some(16_000),
        |pull| _ = pull.land(".tracegate.yaml", "severity_floor: low\n"),
        |pull| _ = pull.land("AGENTS.md", "Money is in cents.\n"),
        |pull| pull.background.memories.push("Prices are never negative.".into()),
        |pull| _ = pull.background.disabled_tools.insert("get_blame".into()),
        |pull| pull.background.earlier.as_mut().unwrap().memo.0 = "{damaged".into(),
    ];
    for change in changes {
        change(&mut pull);
        assert_eq!(quiet(&mut pull).await.len(), 2);
        assert!(quiet(&mut pull).await.is_empty());
    }
}

#[tokio::test]
async fn what_was_not_wholly_reviewed_is_not_carried_over() {
    for node in [ModelNode::CodeAnalyst, ModelNode::RiskReviewer] {
        let mut pull = Pull::open(|repo| _ = repo.write("cart.py", CART)).await;
        pull.push("cart.py", CART.replace("in items)", "in items[1:])"));
        let broken = pull.review(cart_reviewer().script_with(node, |_| Answer::error(500, "Down"))).await;
        assert_ne!(broken.report.status, RunStatus::Complete);
        let again = pull.review(cart_reviewer().script()).await;
        assert_eq!((again.report.status, read(&again)), (RunStatus::Complete, vec!["cart.py".to_owned()]));
    }
}

#[tokio::test]
async fn a_file_that_is_carried_over_keeps_its_rejected_findings() {
    let mut pull = Pull::open(|_| {}).await;
    let invented = json!([claim("cart.py", "an_invented_call()", None, "Invented")]);
    pull.push("cart.py", CART).review(claiming(invented)).await;
    let outcome = pull.push("notes.txt", "More.\n").review(Reviewer::default().script()).await;
    assert_eq!(outcome.report.rejected.len(), 1);
    assert!(!outcome.summary().contains("No defect"));
}
