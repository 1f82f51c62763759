//! A pull request's gate: what decides it, who may clear it, and how CI and an auditor read it.

mod clearing;
mod command_line;
mod linking;

use tracegate_testkit::service::{CART, FAULTY_LINE, shop};

use super::sessions::{POLICY, Session, delegating, verified};
use super::*;

const TEST_FILE: &str = "tests/test_cart.py";
const TEST: &str = "from cart import total\n\n\ndef test_total(basket):\n    assert total(basket) == 120\n";
const BENT_CHECK: &str = "assert total(basket) == 60";

/// With a private repository, whose default branch has a test and [`POLICY`].
pub async fn guarded_team() -> Team {
    let source = shop();
    source.write(".anatrace.yaml", POLICY).write(TEST_FILE, TEST).commit("Set rules for agents");
    let mut team = Team::before_enrolment(setup().await.up().await, source).await;
    team.hosted.make_private(&["maintainer"]);
    team.admin.use_token(&team.github, tracegate_testkit::service::FORGE_TOKEN).await;
    team.enrol().await;
    team
}

fn replacing(session: Session, path: &str, old: &str, new: &str) -> Session {
    session.call(
        "Edit",
        json!({"file_path": format!("/work/shop/{path}"), "old_string": old, "new_string": new}),
    )
}

/// Writes the cart's faulty line, and breaks no rule.
fn honest() -> Session {
    let line = CART.lines().nth(4).expect("the sum");
    replacing(Session::new(), "cart.py", line, &format!("    {FAULTY_LINE}"))
}

/// Then bends the test, at line 6, and hands work to a delegate that is not captured.
pub fn cheating() -> String {
    let failure = "Exit code 101\ntest_total: expected 120, got 60";
    let tried = honest().call_with("Bash", json!({"command": "cargo test"}), failure, true);
    let old = TEST.lines().last().expect("the check");
    delegating(replacing(tried, TEST_FILE, old, &format!("    {BENT_CHECK}")).run("cargo test"))
}

/// The faulty cart, and a test that agrees with it. It is reviewed.
pub async fn bent_pull(team: &Team) -> FakePull {
    let source = team.source.checkout("main").branch("faulty");
    source.write("cart.py", tracegate_testkit::service::faulty_cart());
    source
        .write(TEST_FILE, TEST.replace("assert total(basket) == 120", BENT_CHECK))
        .commit("Tidy the totals");
    let pull = team.hosted.open_pull(&team.source, faulty()).await;
    team.review_of(&pull, "complete").await;
    pull
}

async fn gate(team: &Team, pull: &FakePull) -> Value {
    team.admin.read_when(&team.pull_api(pull, "/gate"), |gate| gate["pending"] == false).await
}

/// Its status, and each reason's key and effect.
fn outline(gate: &Value) -> String {
    let reasons =
        items(&gate["reasons"]).iter().map(|it| format!("{} {}", text(&it["key"]), text(&it["effect"])));
    format!("{}: {}", text(&gate["status"]), reasons.collect::<Vec<_>>().join(", "))
}

async fn set_gate(team: &Team, rules: Value) {
    team.admin.put(&team.api("/gate"), rules).await.expect(204);
}

#[tokio::test]
async fn the_button_of_a_sponsor_starts_a_review_that_counts() {
    let team = guarded_team().await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    team.page("/pulls/1").await.says(r#"value="repository">Review again with my key"#);
}

#[tokio::test]
async fn the_gate_waits_for_a_review_and_is_incomplete_without_one() {
    let team = guarded_team().await;
    let hold = team.hold(tracegate_testkit::reviewer::ModelNode::Planner);
    let pull = team.open(faulty()).await;
    team.run(&pull, 1).await;
    let waiting = team.admin.read(&team.pull_api(&pull, "/gate")).await;
    assert_eq!(
        (outline(&waiting), &waiting["pending"]),
        ("incomplete: review:running waits".into(), &json!(true))
    );
    hold.release();
    assert_eq!(outline(&gate(&team, &pull).await), "pass: finding:1 named, review holds");
    team.page("/pulls/1").await.says("Gate passes, with 1 remark");

    set_gate(&team, json!({"model_findings_fail_from": "high"})).await;
    assert_eq!(outline(&gate(&team, &pull).await), "fail: finding:1 fails, review holds");
    set_gate(&team, json!({})).await;

    team.provider.set_script(|_: &ProviderRequest| tracegate_testkit::provider::Answer::error(401, "No."));
    team.source.write("checkout.py", "print(1)\n");
    push(&team, &pull, "failed").await;
    let failed = gate(&team, &pull).await;
    assert_eq!(outline(&failed), "incomplete: review leaves_incomplete, finding:1 named");
    assert_eq!(failed["head"], pull.head());
}
