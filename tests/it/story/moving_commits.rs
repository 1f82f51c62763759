//! A review is about one head and one merge base, and both move.

use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{CART, FAULT_TITLE};

use super::*;

fn advance_main(team: &Team) {
    team.source.checkout("main").write("others.py", "other = 1\n").commit("Other work");
    team.hosted.push(&team.source, "main");
}

#[tokio::test]
async fn a_force_push_makes_the_review_stale_and_the_new_head_is_reviewed() {
    let (team, pull) = reviewed().await;
    team.source.git(&["reset", "--hard", "main"]);
    team.source.write("cart.py", CART.replace("20", "21")).commit("Raise the tax");
    pull.push(&team.source).await;

    let fresh = team.admin.report(&team.run(&pull, 2).await, "complete").await;
    assert_eq!((text(&fresh["run"]["head_sha"]), text(&fresh["verdict"]["tone"])), (&*pull.head(), "clean"));
    let old = team.review_of(&pull, "complete").await;
    assert_eq!(
        (text(&old["verdict"]["text"]), each(&old["findings"], "title")),
        ("Stale: 1 finding", vec![FAULT_TITLE])
    );
}

#[tokio::test]
async fn a_push_while_the_model_answers_supersedes_the_review_and_the_new_head_is_reviewed_once() {
    let team = team().await;
    let hold = team.hold(ModelNode::CodeAnalyst);
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::CodeAnalyst, 1).await;

    team.source.write("notes.txt", "More.\n").commit("Add notes");
    pull.push(&team.source).await;
    let outdated = team.review_of(&pull, "superseded").await;
    assert_says(&outdated["cause"]["message"], &pull.head()[..8]);
    assert_eq!(
        (&outdated["run"]["stale"], each(&outdated["files"], "reason")),
        (&json!(true), vec!["interrupted"])
    );

    hold.release();
    assert_eq!(
        team.admin.report(&team.run(&pull, 2).await, "complete").await["run"]["head_sha"],
        pull.head()
    );
    team.at_rest().await;
    assert_eq!((team.run_count(&pull).await, team.provider.requests().len()), (2, 2 + CALLS_PER_REVIEW));
}

#[tokio::test]
async fn a_review_asked_for_after_an_unannounced_push_follows_the_head() {
    let team = team().await;
    let pull = team.open(faulty().draft()).await;
    team.admin.read_when(&team.pull_api(&pull, ""), |_| true).await;
    team.github.pause_deliveries();
    team.source.write("notes.txt", "More.\n").commit("Add notes");
    pull.push(&team.source).await;

    team.admin.report(&start_review(&team, &team.admin, &pull).await, "superseded").await;
    let run = team.admin.report(&team.run(&pull, 2).await, "complete").await["run"].clone();
    assert_eq!((text(&run["head_sha"]), text(&run["request"]["kind"])), (&*pull.head(), "own_key"));
}

#[tokio::test]
async fn a_base_that_only_grows_changes_nothing_and_merging_it_brings_no_foreign_code() {
    let (team, pull) = reviewed().await;
    advance_main(&team);
    team.outcome(&pull.push(&team.source).await).await;
    team.at_rest().await;
    assert_eq!((team.run_count(&pull).await, &team.run(&pull, 1).await["stale"]), (1, &json!(false)));

    let again = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(each(&again["files"], "path"), ["cart.py"]);

    team.source.checkout("faulty").merge("main");
    pull.push(&team.source).await;
    let merged = team.admin.report(&team.run(&pull, 3).await, "complete").await;
    assert_eq!(
        (each(&merged["files"], "path"), text(&merged["run"]["merge_base"])),
        (vec!["cart.py"], &*team.source.sha("main"))
    );
}

#[tokio::test]
async fn a_new_base_or_a_moved_merge_base_is_a_new_review() {
    let team = team().await;
    team.source.branch("groundwork").write("prices.py", "PRICES = {}\n").commit("Add prices");
    team.hosted.push(&team.source, "groundwork");
    team.source.branch("faulty").write("notes.txt", "More.\n").commit("Add notes");
    let pull = team.hosted.open_pull(&team.source, faulty().into_branch("groundwork")).await;
    let files_of = async |number| {
        let report = team.admin.report(&team.run(&pull, number).await, "complete").await;
        each(&report["files"], "path").join(" ")
    };
    assert_eq!(files_of(1).await, "notes.txt");

    pull.retarget("main").await;
    assert_eq!(files_of(2).await, "notes.txt prices.py");

    let first = team.source.sha("main");
    team.source.checkout("main").merge("groundwork");
    team.hosted.push_and_tell(&team.source, "main").await;
    assert_eq!(files_of(3).await, "notes.txt");
    assert_eq!(team.run(&pull, 2).await["stale"], true);

    // The base is rewritten, and only a poll can tell.
    team.source.git(&["reset", "--hard", &first]);
    team.hosted.push(&team.source, "main");
    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    assert_eq!(files_of(4).await, "notes.txt prices.py");
}

#[tokio::test]
async fn a_merged_pull_request_reviewed_by_hand_is_not_an_empty_diff() {
    let team = team().await;
    let pull = team.open(faulty().draft()).await;
    team.outcome(&pull.merge().await).await;
    team.hosted.git(&["branch", "-D", "faulty"]);

    let report = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
}

#[tokio::test]
async fn a_merge_that_is_seen_before_it_is_announced_keeps_the_review() {
    let (team, pull) = reviewed().await;
    team.source.checkout("main").merge("faulty");
    team.outcome(&team.hosted.push_and_tell(&team.source, "main").await).await;
    team.at_rest().await;
    assert_eq!((team.run_count(&pull).await, &team.run(&pull, 1).await["stale"]), (1, &json!(false)));

    let report = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
}

#[tokio::test]
async fn closing_stops_the_review_and_reopening_starts_one() {
    let team = team().await;
    let hold = team.hold(ModelNode::Planner);
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::Planner, 1).await;
    pull.close().await;
    assert_says(&team.review_of(&pull, "superseded").await["cause"]["message"], "closed");

    hold.release();
    pull.reopen().await;
    team.admin.report(&team.run(&pull, 2).await, "complete").await;
}
