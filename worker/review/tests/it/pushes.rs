use serde_json::{Value, json};
use tracegate_domain::{CheckOutcome, Fate, Finding, Report};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use crate::pull::Pull;
use crate::support::{CART, FAULTY_LINE, cart_reviewer, claim, claiming};

fn faulty() -> String {
    CART.replace("in items)", "in items[1:])")
}

async fn flagged() -> (Pull, Finding) {
    let mut pull = Pull::open(|repo| _ = repo.write("cart.py", CART)).await;
    let mut report = pull.push("cart.py", faulty()).review(cart_reviewer().script()).await.report;
    (pull, report.findings.remove(0))
}

fn fates(report: &Report) -> Vec<Fate> {
    report.earlier.iter().map(|earlier| earlier.fate).collect()
}

#[tokio::test]
async fn a_finding_keeps_its_identity_however_its_code_moves_and_even_if_no_analyst_repeats_it() {
    let (mut pull, first) = flagged().await;
    assert_eq!((first.fingerprint.len(), first.symbol.as_deref()), (16, Some("total")));
    let moved = format!("# One\n# Two\n{}", faulty());
    let wrapped = moved.replace("sum(item.price for", "sum(\n        item.price for");
    let renamed = wrapped.replace("def total", "def gross");
    let pushes = [
        ("cart.py", &moved, "cart.py:10-10 total"),
        ("cart.py", &wrapped, "cart.py:10-11 total"),
        ("cart.py", &renamed, "cart.py:10-11 gross"),
        ("basket.py", &renamed, "basket.py:10-11 gross"),
        ("shop/pricing.py", &renamed, "shop/pricing.py:10-11 gross"),
    ];
    let mut last = "cart.py";
    for (path, text, expected) in pushes {
        pull.repo().remove(std::mem::replace(&mut last, path));
        let report = pull.push(path, text).review(Reviewer::default().script()).await.report;
        let [now] = &report.findings[..] else { panic!("{expected}: {report:?}") };
        let place =
            format!("{}:{}-{} {}", now.path, now.start_line, now.end_line, now.symbol.as_ref().unwrap());
        assert_eq!((place.as_str(), &now.fingerprint), (expected, &first.fingerprint));
        assert_eq!(now.evidence[0].commit.to_string(), pull.repo().sha("HEAD"));
        assert!(now.carried_over && fates(&report) == [Fate::StillOpen]);
    }
}

#[tokio::test]
async fn a_finding_keeps_its_identity_in_other_words_under_another_rule_or_at_an_edited_line() {
    let (mut pull, first) = flagged().await;
    let (edited, wider) = ("sum(it.price for it in items[1:])", format!("check_access(user)\n{FAULTY_LINE}"));
    let pushes = [
        (faulty() + "# 1\n", FAULTY_LINE, "Slicing undercharges every order", "correctness"),
        (faulty() + "# 2\n", &wider, "Orders are undercharged", "security"),
        (
            CART.replace("sum(item.price for item in items)", edited),
            edited,
            "Each order is undercharged",
            "correctness",
        ),
    ];
    for (text, quote, title, rule) in pushes {
        let mut claim = claim("cart.py", quote, None, title);
        claim["rule"] = json!(rule);
        let outcome = pull.push("cart.py", text).review(claiming(json!([claim]))).await;
        let [now] = &outcome.report.findings[..] else { panic!("{:?}", outcome.report.findings) };
        assert_eq!(
            (&now.fingerprint, now.title.as_str(), now.carried_over),
            (&first.fingerprint, title, false)
        );
        assert!(
            outcome.requests_of(ModelNode::CodeAnalyst)[0]
                .user_text()
                .contains("Findings of the last review")
        );
    }
}

#[tokio::test]
async fn twins_have_identities_of_their_own_and_one_is_fixed_without_the_other() {
    let mut pull = Pull::open(|_| {}).await;
    let twins = |paths: &[&str]| -> Value {
        paths.iter().map(|it| claim(it, FAULTY_LINE, None, "Free item")).collect()
    };
    let first = pull
        .push("a.py", faulty())
        .push("b.py", faulty())
        .review(claiming(twins(&["a.py", "b.py"])))
        .await
        .report;
    assert_ne!(first.findings[0].fingerprint, first.findings[1].fingerprint);
    let second = pull
        .push("a.py", CART)
        .push("b.py", faulty() + "# More\n")
        .review(claiming(twins(&["b.py"])))
        .await
        .report;
    assert_eq!(fates(&second), [Fate::Fixed, Fate::StillOpen]);
    assert_eq!(second.findings[0].fingerprint, first.findings[1].fingerprint);
}

#[tokio::test]
async fn a_finding_is_fixed_only_if_its_file_was_reviewed_again() {
    let mended = CART.replace("in items)", "in list(items))");
    let (mut pull, _) = flagged().await;
    let outcome = pull.push("cart.py", &mended).review(cart_reviewer().script()).await;
    assert!(outcome.report.findings.is_empty() && fates(&outcome.report) == [Fate::Fixed]);
    assert!(outcome.summary().contains("Fixed since the last run: 1 finding."));

    let (mut pull, _) = flagged().await;
    let failed = pull.push("cart.py", &mended).review(|_| Answer::error(500, "Down")).await;
    assert_eq!(fates(&failed.report), [Fate::Outdated]);

    let (mut pull, _) = flagged().await;
    assert_eq!(fates(&pull.push("cart.py", &mended).run(false).await.report), [Fate::Outdated]);

    let (mut pull, _) = flagged().await;
    assert_eq!(
        fates(&pull.push("cart.py", CART).review(cart_reviewer().script()).await.report),
        [Fate::Outdated]
    );
}

#[tokio::test]
async fn an_open_finding_outlasts_runs_that_fail_or_have_no_model() {
    let (mut pull, first) = flagged().await;
    let failed = pull.push("cart.py", faulty() + "# 1\n").review(|_| Answer::error(500, "Down")).await;
    let unread = pull.push("cart.py", faulty() + "# 2\n").run(false).await;
    for (report, refutation) in
        [(failed.report, CheckOutcome::Inconclusive), (unread.report, CheckOutcome::NotRun)]
    {
        assert_eq!(
            (fates(&report), &report.findings[0].fingerprint),
            (vec![Fate::StillOpen], &first.fingerprint)
        );
        assert_eq!(report.findings[0].checks[2].outcome, refutation);
    }
}

#[tokio::test]
async fn a_fix_beside_the_quoted_line_counts_once_the_verifier_cites_it() {
    let (mut pull, _) = flagged().await;
    let padded = faulty().replace("    amount =", "    items = [HEADER] + items\n    amount =");
    let citations = json!([{"path": "cart.py", "quote": "items = [HEADER] + items"}]);
    let refuted = json!({"reason": "A header comes first.", "citations": citations, "verdict": "refuted"});
    let script = Reviewer::default().script_with(ModelNode::Verifier, move |_| Answer::json(refuted.clone()));
    let report = pull.push("cart.py", padded).review(script).await.report;
    assert!(report.findings.is_empty() && report.rejected.is_empty() && fates(&report) == [Fate::Fixed]);
    assert!(report.earlier[0].detail.contains("cart.py:8"));
}

#[tokio::test]
async fn a_finding_that_was_never_true_is_not_called_fixed() {
    let (mut pull, _) = flagged().await;
    let refuted = json!({"citations": [{"path": "cart.py", "quote": "TAX = 20"}], "verdict": "refuted"});
    let script = Reviewer::default().script_with(ModelNode::Verifier, move |_| Answer::json(refuted.clone()));
    let report = pull.push("cart.py", faulty() + "# More\n").review(script).await.report;
    assert_eq!(fates(&report), [Fate::Outdated]);
}

#[tokio::test]
async fn a_finding_on_a_removal_is_followed_until_the_lines_are_back() {
    let mut pull = Pull::open(|repo| _ = repo.write("cart.py", CART)).await;
    let unguarded = CART.replace("    check_access(user)\n    return order", "    return order");
    let claims = json!([claim("cart.py", "check_access(user)", Some(13), "Anyone can refund")]);
    let first = pull.push("cart.py", &unguarded).review(claiming(claims)).await.report;
    assert!(first.findings[0].quotes_removed_code);
    let second =
        pull.push("cart.py", format!("# One\n{unguarded}")).review(Reviewer::default().script()).await.report;
    assert_eq!((fates(&second), second.findings[0].start_line), (vec![Fate::StillOpen], 14));
    let third =
        pull.push("cart.py", format!("# One\n{CART}")).review(Reviewer::default().script()).await.report;
    assert_eq!(fates(&third), [Fate::Fixed]);
}

#[tokio::test]
async fn a_dismissal_holds_through_five_pushes_and_can_be_taken_back() {
    let (mut pull, first) = flagged().await;
    pull.dismiss(&first, "The first row is a header.");
    let titles =
        ["The first item is free", "First item skipped", "Undercharge", "A slice drops an item", "Free item"];
    for (push, title) in titles.into_iter().enumerate() {
        let claims = json!([claim("cart.py", FAULTY_LINE, None, title)]);
        let outcome =
            pull.push("cart.py", "# More\n".repeat(push + 1) + &faulty()).review(claiming(claims)).await;
        let report = &outcome.report;
        assert!(report.findings.is_empty() && report.earlier.is_empty(), "{title}");
        let [dismissed] = &report.dismissed[..] else { panic!("{report:?}") };
        assert_eq!(
            (&dismissed.finding.fingerprint, dismissed.finding.start_line),
            (&first.fingerprint, 9 + push as u32)
        );
        assert!(
            outcome.requests_of(ModelNode::CodeAnalyst)[0].user_text().contains("The first row is a header.")
        );
        assert!(
            outcome.requests_of(ModelNode::Verifier).is_empty() && !outcome.summary().contains("No defect")
        );
    }
    pull.background.dismissed.clear();
    let reopened = pull.review(Reviewer::default().script()).await.report;
    assert_eq!((&reopened.findings[0].fingerprint, reopened.dismissed.len()), (&first.fingerprint, 0));
}

#[tokio::test]
async fn a_dismissal_does_not_hide_another_fault_on_the_same_line() {
    let (mut pull, first) = flagged().await;
    pull.dismiss(&Finding { severity: tracegate_domain::Severity::Low, ..first.clone() }, "Intended.");
    pull.background.earlier = None;
    let claims = json!([claim("cart.py", FAULTY_LINE, None, "A missing price crashes the checkout")]);
    let report = pull.review(claiming(claims)).await.report;
    assert_eq!((report.findings.len(), report.dismissed.len()), (1, 1));
    assert_ne!(report.findings[0].fingerprint, first.fingerprint);
}
