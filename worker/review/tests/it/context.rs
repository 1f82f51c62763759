use tracegate_llm::estimate_tokens;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use crate::support::{Change, Setup, functions};

const PRICES: &str = "\
from rates import rate


def net(item):
    return item.price * rate(item.country)


def legacy(item):
    return item.cost
";

async fn related(change: &Change, window: u32) -> String {
    let outcome = change.review_with(Setup::window(window), Reviewer::default().script()).await;
    let text = outcome.requests_of(ModelNode::CodeAnalyst)[0].user_text();
    text.split_once("## Related code").unwrap().1.split_once("## The diff").unwrap().0.to_owned()
}

#[tokio::test]
async fn an_analyst_starts_with_callers_callees_and_tests_and_not_with_mere_mentions() {
    let change = Change::new(
        |repo| {
            repo.write("prices.py", PRICES)
                .write("rates.py", "def rate(country):\n    return TABLE.get(country)\n");
            repo.write(
                "bill.py",
                "from prices import net as amount\n\n\ndef bill(item):\n    return amount(item) + 1\n",
            );
            repo.write("old.py", "import prices\n\n\ndef cost(item):\n    return prices.legacy(item)\n");
            repo.write(
                "test_prices.py",
                "from prices import net\n\n\ndef test_net():\n    assert net(ITEM) == 3\n",
            );
            repo.write("fishing.py", "def net(size):\n    return size\n\n\ndef cast():\n    return net(2)\n");
        },
        |repo| {
            _ = repo.write(
                "prices.py",
                PRICES.split("\n\ndef legacy").next().unwrap().replace("item.price *", "item.price /"),
            )
        },
    );
    let shown = related(&change, 32_000).await;
    for expected in [
        "FILE bill.py\n@@ `bill` calls `net`\n4 | def bill(item):\n5 |     return amount(item) + 1\n",
        "FILE rates.py\n@@ `rate`, which `net` calls\n1 | def rate(country):\n2 |     return TABLE.get(country)\n",
        "@@ the test code `test_net` calls `net`\n",
        "still uses the removed `legacy`\n4 | def cost(item):\n",
    ] {
        assert!(shown.contains(expected), "{expected} is not in {shown}");
    }
    assert!(!shown.contains("fishing") && !shown.contains("FILE prices.py"), "{shown}");
}

#[tokio::test]
async fn a_small_window_gets_callers_in_brief_and_a_large_one_gets_them_whole() {
    let steps: String = (0..40).map(|n| format!("    prepare_step(item, {n})\n")).collect();
    let caller = format!("from prices import net\n\n\ndef bill(item):\n{steps}    return net(item)\n");
    let change = Change::new(
        |repo| {
            (0..20).for_each(|n| _ = repo.write("prices.py", PRICES).write(format!("bill{n}.py"), &caller))
        },
        |repo| _ = repo.write("prices.py", PRICES.replace("item.price *", "item.price /")),
    );
    let (small, large) = (related(&change, 4_096).await, related(&change, 128_000).await);
    assert!(
        small.contains("one of 20 callers\n4 | def bill(item):\n@@\n43 |") && estimate_tokens(&small) < 1_000,
        "{small}"
    );
    assert!(small.matches("return net(item)").count() > 1 && !small.contains("(item, 5)"));
    assert_eq!((large.matches("return net(item)").count(), large.matches("(item, 5)").count()), (8, 8));
}

#[tokio::test]
async fn batches_share_a_prefix_up_to_their_own_files() {
    let change = Change::new(
        |repo| _ = repo.write("AGENTS.md", "Money is in cents.\n"),
        |repo| (0..30).for_each(|n| _ = repo.write(format!("part{n}.py"), functions(&format!("f{n}"), 1))),
    );
    let outcome = change.review(Reviewer::default().script()).await;
    let requests = outcome.requests_of(ModelNode::CodeAnalyst);
    let prefix = |at: usize| {
        let shared = requests[at].user_text().split("## The diff").next().unwrap().to_owned();
        (&requests[at].body["tools"], requests[at].system_text(), shared)
    };
    assert!(requests.len() == 4 && (1..4).all(|at| prefix(at) == prefix(0)));
    assert!(prefix(0).1.contains("Money is in cents.") && prefix(0).2.contains("- part29.py"));
}
