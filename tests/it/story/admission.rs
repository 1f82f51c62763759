//! Which pull requests are reviewed unasked, and what the others say.

use std::time::Duration;

use tracegate_domain::SkipCause;
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, shop};

use super::*;

async fn assert_skipped(team: &Team, pull: &FakePull, cause: SkipCause) {
    let found = team.admin.read_when(&team.pull_api(pull, ""), |_| true).await;
    assert_eq!((text(&found["pull"]["skip_cause"]), &found["runs"]), (cause.as_str(), &json!([])));
    let before_any_escaping = cause.explanation().split('\'').next().unwrap();
    team.page(&format!("/pulls/{}", pull.number())).await.says(before_any_escaping);
}

#[tokio::test]
async fn drafts_and_bots_are_skipped_until_they_are_ready_or_asked_for() {
    let team = team().await;
    let (draft, bots) =
        (team.open(faulty().draft()).await, team.open(NewPull::from_branch("bump").by_bot()).await);
    assert_skipped(&team, &draft, SkipCause::Draft).await;
    assert_skipped(&team, &bots, SkipCause::Bot).await;
    assert!(team.provider.requests().is_empty());

    draft.mark_ready().await;
    team.review_of(&draft, "complete").await;
    team.admin.report(&start_review(&team, &team.admin, &bots).await, "complete").await;
}

#[tokio::test]
async fn the_backlog_is_listed_and_reviewed_only_after_a_push() {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    let old = team.open(faulty().opened_ago(Duration::from_secs(3600))).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    assert_skipped(&team, &old, SkipCause::Backlog).await;

    team.outcome(&old.label("backend").await).await;
    assert_skipped(&team, &old, SkipCause::Backlog).await;

    team.source.write("notes.txt", "More.\n").commit("Add notes");
    old.push(&team.source).await;
    team.review_of(&old, "complete").await;
}

#[tokio::test]
async fn an_outsiders_fork_is_reviewed_once_a_member_allows_it_even_if_the_fork_is_gone() {
    let team = team().await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let pull = team.open(faulty().by_outsider()).await;
    assert_skipped(&team, &pull, SkipCause::Outsider).await;

    pull.delete_fork();
    member.post(&team.pull_api(&pull, "/allow"), json!({})).await.expect(204);
    assert_eq!(each(&team.review_of(&pull, "complete").await["findings"], "title"), [FAULT_TITLE]);

    team.source.write("notes.txt", "More.\n").commit("Add notes");
    pull.push(&team.source).await;
    team.admin.report(&team.run(&pull, 2).await, "complete").await;
}

#[tokio::test]
async fn each_filter_says_what_it_kept_out() {
    let team = team().await;
    team.source.branch("experiments");
    team.hosted.push(&team.source, "experiments");
    let policy = json!({"only_labels": ["review"], "skip_authors": ["@Importer"], "only_branches": ["main"], "skip_paths": ["docs"]});
    set_rules(&team, policy, json!({})).await;
    let wanted = |branch| NewPull::from_branch(branch).labelled("review");

    let unlabelled = team.open(faulty()).await;
    assert_skipped(&team, &unlabelled, SkipCause::Label).await;
    assert_skipped(&team, &team.open(wanted("import").by("importer")).await, SkipCause::Author).await;
    assert_skipped(&team, &team.open(wanted("try").into_branch("experiments")).await, SkipCause::Branch)
        .await;

    team.source.checkout("main").branch("docs").write("docs/guide.md", "Pay.\n").commit("Write a guide");
    let docs = team.hosted.open_pull(&team.source, wanted("docs")).await;
    let report = team.review_of(&docs, "skipped").await;
    assert_eq!(report["cause"]["message"], SkipCause::Paths.explanation());
    assert!(team.provider.requests().is_empty());

    unlabelled.label("review").await;
    team.review_of(&unlabelled, "complete").await;
    team.admin.report(&start_review(&team, &team.admin, &docs).await, "complete").await;
}
