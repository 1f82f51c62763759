use serde_json::{Value, json};
use tracegate_domain::{Rejection, RunStatus, Severity};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;

use crate::support::{CART, Change, FAULTY_LINE, cart_reviewer, claim, claiming};

#[tokio::test]
async fn lines_come_from_the_quote_and_not_from_the_model() {
    let mut supported = claim("b/cart.py", &format!("8+| {FAULTY_LINE}"), Some(9_000), "First");
    supported["support"] = json!([{"path": "./checkout.py", "quote": "charge(total(items"}, {"path": "checkout.py", "quote": "invented_call()"}]);
    let claims = json!([
        supported,
        claim("cart.py", "sum(item.price for item in", None, "In the old and the new line"),
        claim("`cart.py:13`", "check_access(user)", Some(12), "Hinted"),
    ]);
    let report = Change::cart().review(claiming(claims)).await.report;
    let places: Vec<_> =
        report.findings.iter().map(|finding| (finding.path.as_str(), finding.start_line)).collect();
    assert_eq!(places, [("cart.py", 8), ("cart.py", 8), ("cart.py", 13)]);
    let quotes: Vec<_> = report.findings[0].evidence.iter().map(|evidence| evidence.quote.trim()).collect();
    assert_eq!(quotes, [FAULTY_LINE, "return charge(total(items, user))"]);
    assert!(report.findings[0].explanation.contains("left out a supporting quote"));
}

#[tokio::test]
async fn what_cannot_be_anchored_is_kept_as_rejected_and_does_not_read_as_clean() {
    let claims = json!([
        claim("ghost.py", FAULTY_LINE, None, "No file"),
        claim("cart.py", "amount = sum(item.cost for item in items)", Some(8), "Other code"),
        claim("cart.py", "check_access(user)", None, "Twice"),
        claim("cart.py", "return", Some(9), "Short"),
    ]);
    let outcome = Change::cart().review(claiming(claims)).await;
    let reasons: Vec<_> = outcome.report.rejected.iter().map(|rejected| rejected.reason).collect();
    assert_eq!(
        reasons,
        [
            Rejection::UnknownFile,
            Rejection::QuoteNotFound,
            Rejection::QuoteAmbiguous,
            Rejection::QuoteAmbiguous
        ]
    );
    assert!(
        outcome.summary().contains("4 suspected defects, and none passed")
            && !outcome.summary().contains("No defect")
    );
    assert_eq!((outcome.report.status, outcome.requests.len()), (RunStatus::Complete, 2));
}

#[tokio::test]
async fn a_finding_about_removed_code_is_proved_at_the_merge_base() {
    let change = Change::new(
        |repo| _ = repo.write("cart.py", CART).write("guard.py", "# Limits\nMAX_ITEMS = 100\n"),
        |repo| {
            let unguarded = CART.replace("    check_access(user)\n    return order", "    return order");
            repo.remove("cart.py")
                .write("basket.py", format!("# One\n# Two\n{unguarded}"))
                .remove("guard.py");
        },
    );
    let claims = json!([
        claim("basket.py", "check_access(user)", None, "Anyone can refund"),
        claim("cart.py", "13-|     check_access(user)", Some(13), "Under its old name"),
        claim("guard.py", "MAX_ITEMS = 100", None, "The limit is gone"),
    ]);
    let findings = change.review(claiming(claims)).await.report.findings;
    let places = findings.iter().map(|finding| {
        assert_eq!(finding.evidence[0].commit, change.input.merge_base);
        format!(
            "{}:{} {}:{}",
            finding.path, finding.start_line, finding.evidence[0].path, finding.evidence[0].start_line
        )
    });
    assert_eq!(
        places.collect::<Vec<_>>(),
        ["basket.py:15 cart.py:13", "basket.py:15 cart.py:13", "guard.py:2 guard.py:2"]
    );
}

#[tokio::test]
async fn a_decomposed_path_is_found_by_its_composed_spelling() {
    let change = Change::new(|_| {}, |repo| _ = repo.write("re\u{301}sume\u{301}.py", "rate = cost / 0\n"));
    let report =
        change.review(claiming(json!([claim("résumé.py", "rate = cost / 0", None, "Zero")]))).await.report;
    assert_eq!(report.findings[0].path, change.input.changes[0].path());
}

#[tokio::test]
async fn duplicates_are_merged_but_two_faults_on_one_line_are_not() {
    let titles = ["The first item is free", "First item is free.", "A missing price crashes"];
    let claims = titles.map(|title| claim("cart.py", FAULTY_LINE, None, title));
    let report = Change::cart().review(claiming(json!(claims))).await.report;
    assert_eq!(
        report.findings.iter().map(|finding| &finding.title).collect::<Vec<_>>(),
        [titles[0], titles[2]]
    );
    assert_eq!(
        (report.rejected[0].reason, report.rejected[0].title.as_str()),
        (Rejection::Duplicate, titles[1])
    );
}

#[tokio::test]
async fn a_doubted_finding_stays_and_says_what_was_changed() {
    let verdict = json!({"verdicts": [{"draft": 1, "reason": "It is a header row.", "severity": "info", "doubted": true}]});
    let script = cart_reviewer().script_with(ModelNode::RiskReviewer, move |_| Answer::json(verdict.clone()));
    let finding = &Change::cart().review(script).await.report.findings[0];
    assert_eq!(finding.severity, Severity::Info);
    assert!(
        finding
            .explanation
            .ends_with("doubts this finding and changed the severity from high to info. It is a header row.")
    );
}

const SHOP: &str = "\
import math
from money import cents as to_cents
if TYPE_CHECKING:
    from typing import Late
LIMIT = 5
class Shop:
    fee = 2
    def other(self):
        private = 1
    def price(self, flag):
        base = 1
        if flag:
            bonus = 1
        return math.ceil(to_cents(base + LIMIT + helper() + fee + private + bonus + Late + elsewhere() + os.sep))
def helper():
    return 1
";

#[tokio::test]
async fn a_claim_that_a_name_is_missing_is_refuted_only_by_a_binding_in_scope() {
    let change = Change::new(
        |_| {},
        |repo| {
            repo.write("shop.py", SHOP).write("far.py", "def elsewhere():\n    pass\n");
            repo.write(
                "p/a.go",
                "package p\n\nimport (\n\t\"fmt\"\n)\n\nfunc A() {\n\tfmt.Println(Sibling())\n}\n",
            );
            repo.write("p/b.go", "package p\n\nfunc Sibling() int { return 1 }\n");
            repo.write("ui.ts", "import { draw } from './draw';\nlet user = find();\ndraw(user.name);\n");
        },
    );
    let (python, go, script) = (
        ("shop.py", "return math.ceil(to_cents("),
        ("p/a.go", "fmt.Println(Sibling())"),
        ("ui.ts", "draw(user.name);"),
    );
    let cases = [
        (python, "Undefined name `LIMIT`", true),
        (python, "helper is not defined", true),
        (python, "`base` is never defined", true),
        (python, "Missing import of math", true),
        (python, "`to_cents` is not imported", true),
        (go, "`Sibling` is undefined", true),
        (go, "fmt is not imported", true),
        (script, "`draw` is not defined", true),
        (python, "`fee` is not defined", false),
        (python, "`private` is not defined", false),
        (python, "`bonus` is undefined", false),
        (python, "`Late` is not defined", false),
        (python, "`elsewhere` is not imported", false),
        (python, "`math` and `os` are not imported", false),
        (python, "`helper` is not defined before the class is used", false),
        (script, "`user` is undefined", false),
    ];
    let claims: Value =
        cases.iter().map(|((path, quote), title, _)| claim(path, quote, None, title)).collect();
    let report = change.review(claiming(claims)).await.report;
    for (_, title, expected) in cases {
        let refuted = report
            .rejected
            .iter()
            .any(|rejected| rejected.title == title && rejected.reason == Rejection::Refuted);
        assert_eq!(refuted, expected, "{title}");
        assert!(refuted || report.findings.iter().any(|finding| finding.title == title), "{title}");
    }
}
