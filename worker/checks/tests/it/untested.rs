use tracegate_domain::Fold;

use crate::support::{NOTHING, Pull, told};

const CART: &str =
    "def total():\n    return tax()\n\ndef tax():\n    return 1\n\ndef refund():\n    return 2\n";

fn shop() -> Pull {
    Pull::on(&[
        ("cart.py", CART),
        ("test_cart.py", "import cart\n\ndef test_total():\n    assert cart.total()\n"),
    ])
}

#[test]
fn one_folded_note_lists_the_changed_functions_that_no_test_reaches() {
    let findings = shop().replace("cart.py", "return ", "return -").outcome().findings;
    assert_eq!(findings[0].folded, Some(Fold::Note));
    assert!(findings[0].explanation.contains("`refund`. This is incomplete context, not proof"));
    assert_eq!(told(findings), ["info: No test was found that reaches 1 changed function: cart.py:7"]);
}

#[test]
fn a_comment_is_no_changed_code() {
    assert_eq!(
        told(shop().replace("cart.py", "refund():\n", "refund():\n    # Rare.\n").outcome().findings),
        NOTHING
    );
}

#[test]
fn a_repository_without_tests_gets_one_sentence() {
    let outcome = Pull::on(&[("cart.py", CART)]).replace("cart.py", "2", "3").outcome();
    assert_eq!(outcome.remarks, ["No tests were found in the repository, so none reaches the changed code."]);
    assert_eq!(told(outcome.findings), NOTHING);
}
