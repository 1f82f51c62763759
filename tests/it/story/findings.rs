//! A finding is one thing through all the pushes of its pull request.

use tracegate_testkit::provider::{Answer, ScriptedProvider};
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::{CART, FAULT_TITLE, faulty_cart, id, reviewer};

use super::*;

/// The id, state and line of each.
async fn rows(team: &Team, pull: &FakePull) -> Value {
    let list = team.admin.read(&team.pull_api(pull, "/findings")).await;
    items(&list["findings"]).iter().map(|row| json!([row["id"], row["state"], row["start_line"]])).collect()
}

async fn history(team: &Team) -> String {
    each(&team.admin.read(&team.api("/findings/1")).await["history"], "event").join(" ")
}

/// Has no fault, and still changes the line that had it.
fn mended_cart() -> String {
    CART.replace("in items)", "in list(items))")
}

#[tokio::test]
async fn five_pushes_never_bring_a_dismissed_finding_back() {
    let (team, pull) = reviewed().await;
    dismiss(&team, &team.admin, "The first item is a header row.").await;
    for number in 1..=5 {
        team.source.write("cart.py", "# A remark.\n".repeat(number) + &faulty_cart());
        let report = push(&team, &pull, "complete").await;
        assert_eq!((&report["findings"], items(&report["dismissed"]).len()), (&json!([]), 1));
        assert_eq!(report["verdict"], json!({"tone": "neutral", "text": "No open findings, 1 dismissed"}));
    }
    assert_eq!(rows(&team, &pull).await, json!([[1, "open", 10]]));
    assert_eq!(history(&team).await, "raised dismissed");

    team.admin.delete(&team.api("/findings/1/decision")).await.expect(200);
    team.source.write("notes.txt", "More.\n");
    assert_eq!(each(&push(&team, &pull, "complete").await["findings"], "title"), [FAULT_TITLE]);
}

#[tokio::test]
async fn a_finding_keeps_its_id_through_a_rebase_a_merge_of_the_base_and_a_rename() {
    let (team, pull) = reviewed().await;
    let advance_main = |header: &str, file: &str| {
        team.source.checkout("main").write("cart.py", format!("{header}{CART}")).write(file, "other = 1\n");
        team.source.commit("Other work");
        team.hosted.push(&team.source, "main");
        team.source.checkout("faulty")
    };
    advance_main("import os\n", "one.py").git(&["rebase", "--quiet", "main"]);
    push(&team, &pull, "complete").await;
    assert_eq!(rows(&team, &pull).await, json!([[1, "open", 6]]));

    advance_main("import os\nimport re\n", "two.py").merge("main");
    let merged = push(&team, &pull, "complete").await;
    assert_eq!(
        (each(&merged["files"], "path"), each(&merged["earlier"], "fate")),
        (vec!["cart.py"], vec!["still_open"])
    );
    assert_eq!(rows(&team, &pull).await, json!([[1, "open", 7]]));

    team.source.rename("cart.py", "basket.py");
    let faults = [Fault::new("basket.py", "in items[1:])", "Reworded", "high")];
    team.provider.set_script(Reviewer::new(faults).script());
    push(&team, &pull, "complete").await;
    assert_eq!(team.admin.read(&team.api("/findings/1")).await["path"], "basket.py");
    assert_eq!(history(&team).await, "raised");
    team.page("/pulls/1").await.says("still open");
}

#[tokio::test]
async fn only_a_complete_review_marks_a_finding_fixed_and_a_relapse_reopens_it() {
    let (team, pull) = reviewed().await;
    team.source.write("cart.py", mended_cart());
    for (node, status) in [(ModelNode::CodeAnalyst, "failed"), (ModelNode::Planner, "partial")] {
        team.provider.set_script(reviewer().script_with(node, |_| Answer::empty()));
        let report = push(&team, &pull, status).await;
        assert!(!each(&report["earlier"], "fate").contains(&"fixed"));
        assert_eq!(rows(&team, &pull).await, json!([[1, "open", 5]]));
        team.page("/pulls/1").await.says("Open from earlier reviews").says(FAULT_TITLE);
    }
    team.provider.set_script(reviewer().script());
    assert_eq!(push(&team, &pull, "complete").await["verdict"]["tone"], "clean");
    assert_eq!(rows(&team, &pull).await, json!([[1, "fixed", 5]]));
    team.page("/pulls/1").await.says("1 fixed, 0 outdated");
    let decision = json!({"kind": "accepted"});
    team.admin.put(&team.api("/findings/1/decision"), decision).await.expect(409).says("is fixed");

    team.source.write("cart.py", faulty_cart());
    push(&team, &pull, "complete").await;
    assert_eq!(
        (rows(&team, &pull).await, &*history(&team).await),
        (json!([[1, "open", 5]]), "raised fixed reopened")
    );
}

#[tokio::test]
async fn a_push_reviews_what_changed_and_a_person_gets_a_fresh_review() {
    let (team, pull) = reviewed().await;
    let carried = |report: &Value| -> Value {
        items(&report["files"]).iter().map(|file| json!([file["path"], file["carried_over"]])).collect()
    };
    team.source.write("notes.txt", "More.\n");
    let pushed = push(&team, &pull, "complete").await;
    assert_eq!(carried(&pushed), json!([["cart.py", true], ["notes.txt", false]]));
    assert_eq!(pushed["findings"][0]["carried_over"], true);

    let again = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(carried(&again), json!([["cart.py", false], ["notes.txt", false]]));
    assert_eq!(rows(&team, &pull).await, json!([[1, "open", 5]]));
    assert_eq!(team.admin.read(&team.api("/findings/1")).await["last_run_id"], id(&again["run"]));
}

#[tokio::test]
async fn what_a_members_own_model_passed_is_not_built_on() {
    let (team, pull) = reviewed().await;
    let lenient = ScriptedProvider::start(Reviewer::default().script()).await;
    let mut settings = team.admin.read("/api/v1/admin/settings").await;
    settings["egress"]["listed"].as_array_mut().unwrap().push(json!(lenient.base_url().join("/").unwrap()));
    team.admin.put("/api/v1/admin/settings", settings).await.expect(204);
    let author = team.admin.invite("author", Some(team.repo), "member").await;
    author.use_model(&lenient, "any").await;
    author.report(&start_review(&team, &author, &pull).await, "complete").await;
    assert_eq!(history(&team).await, "raised");

    team.source.write("notes.txt", "More.\n");
    assert_eq!(each(&push(&team, &pull, "complete").await["findings"], "title"), [FAULT_TITLE]);
    assert_eq!(rows(&team, &pull).await, json!([[1, "open", 5]]));
}

#[tokio::test]
async fn settings_come_from_the_default_branch_and_not_from_the_base_or_the_head() {
    let team = team().await;
    let guide = |words: &str| team.source.write("AGENTS.md", format!("{words}\n")).commit("Guide");
    team.source.branch("release");
    guide("Words of the base.");
    team.hosted.push(&team.source, "release");
    team.source.checkout("main");
    guide("Words of the default branch.");
    team.hosted.push(&team.source, "main");
    team.source.checkout("release").branch("faulty").write("cart.py", faulty_cart()).commit("Tidy");
    let pull = team.hosted.open_pull(&team.source, faulty().into_branch("release")).await;
    team.review_of(&pull, "complete").await;

    let sent: String = team.provider.requests().iter().map(ProviderRequest::all_text).collect();
    assert!(sent.contains("Words of the default branch.") && !sent.contains("Words of the base."));
}
