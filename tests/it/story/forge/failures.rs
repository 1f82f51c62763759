//! The forge refuses, fails or forgets. Each ends in a visible state, with no review lost and no comment doubled.

use tracegate_testkit::github::Outage;
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN};

use super::*;

fn assert_written_once(pull: &FakePull) {
    assert_eq!(
        (pull.reviews().len(), pull.line_comments().len(), ours(&pull.comments(), "summary").len()),
        (1, 1, 1)
    );
}

#[tokio::test]
async fn a_write_that_was_stored_before_a_502_is_not_repeated() {
    let team = automatic().await;
    team.github.lose_answer("/reviews");
    team.github.lose_answer("/issues/1/comments");
    let pull = team.open(faulty()).await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert_written_once(&pull);
    assert_eq!(team.github.writes().iter().filter(|write| write.status == 502).count(), 2);
    assert_eq!(team.provider.requests().len(), CALLS_PER_REVIEW);
}

#[tokio::test]
async fn a_worker_killed_in_a_write_is_followed_by_one_that_finds_it() {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "3").server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    team.publish("automatic").await;
    team.github.stall_answer("/reviews");
    let pull = team.open(faulty()).await;
    until("the review is stored", || !pull.reviews().is_empty()).await;
    worker.kill();
    let _next = team.service.worker().await;
    team.published(&pull, 1).await;
    assert_written_once(&pull);
    status(&team, &pull.head(), "success").await;
}

#[tokio::test]
async fn a_refused_review_leaves_its_findings_in_the_summary_and_is_not_sent_again() {
    let team = automatic().await;
    team.github.fail_write("/reviews", Outage::Status(422));
    let pull = team.open(faulty()).await;
    assert_says(&team.published(&pull, 1).await["remarks"][0], "status 422");
    pull.retitle("Another title").await;
    team.at_rest().await;
    assert!(pull.reviews().is_empty() && summary(&pull).contains("Restore the earlier behaviour."));
}

#[tokio::test]
async fn a_rate_limit_shows_and_is_waited_out() {
    let team = automatic().await;
    team.github.fail_write("/reviews", Outage::SecondaryRateLimit { seconds: 3 });
    let pull = team.open(faulty()).await;
    team.admin
        .read_when(&team.pull_api(&pull, "/publication"), |it| {
            it["problem"].to_string().contains("rate limit")
        })
        .await;
    dismiss(&team, &team.admin, "No.").await;
    team.admin.delete(&team.api("/findings/1/decision")).await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert_written_once(&pull);
    let writes = team.github.writes();
    let limited = writes.iter().position(|write| write.status == 429).unwrap();
    assert!((writes[limited + 1].answered - writes[limited].answered).as_secs() >= 3);
}

#[tokio::test]
async fn a_missing_permission_is_named_and_publishing_goes_on_from_stored_results() {
    let team = automatic().await;
    team.github.add_read_only_token(FORGE_TOKEN, "maintainer");
    let pull = team.open(faulty()).await;
    assert_says(&team.published(&pull, 1).await["problem"], "\"Commit statuses: read and write\"");
    team.page("/pulls/1").await.says("GitHub is behind.").says(FAULT_TITLE);
    team.page("/connections").await.says("lacks a permission");
    assert_eq!(each(&team.admin.read("/api/v1/me/notices").await, "kind"), ["problem"]);

    team.github.add_token(FORGE_TOKEN, "maintainer");
    team.admin.post(&team.pull_api(&pull, "/publication/retry"), json!({})).await.expect(202);
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert_written_once(&pull);
    assert_eq!(team.provider.requests().len(), CALLS_PER_REVIEW);
}

#[tokio::test]
async fn what_came_while_the_token_was_revoked_is_reviewed_and_published_with_the_next() {
    let (team, first) = published().await;
    team.github.revoke_token(FORGE_TOKEN);
    let second = breaking(&team).await;
    team.admin.read_when(&team.api(""), |it| it["problem"].to_string().contains("revoked")).await;
    dismiss(&team, &team.admin, "On purpose.").await;
    assert_says(&team.published(&first, 1).await["problem"], "revoked");

    // Of another account, which cannot edit the earlier comments.
    team.hosted.set_permission("successor", "write").await;
    team.github.add_token("next", "successor");
    team.admin.use_token(&team.github, "next").await;
    status(&team, &second.head(), "failure").await;
    team.admin.read_when(&team.pull_api(&first, "/publication"), |it| it["problem"].is_null()).await;
    assert!(ours(&first.comments(), "summary").last().unwrap().contains("1 dismissed"));
    assert_eq!(first.line_comments().len(), 1);
}

#[tokio::test]
async fn a_rename_is_followed_a_deleted_summary_returns_and_a_deleted_repository_keeps_its_reviews() {
    let (team, pull) = published().await;
    team.hosted.rename("acme/store");
    pull.delete_comment(id(&pull.comments()[0]));
    dismiss(&team, &team.admin, "On purpose.").await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert!(summary(&pull).contains("1 dismissed"));

    team.hosted.delete().await;
    team.admin.read_when(&team.api(""), |it| it["problem"].to_string().contains("cannot find")).await;
    team.page("/findings/1").await.says(FAULT_TITLE);
}

#[tokio::test]
async fn nothing_is_written_to_a_repository_that_took_over_the_name() {
    let (team, pull) = published().await;
    team.hosted.rename("acme/store");
    let other = team.github.add_repository("acme/shop", &team.source);
    other.open_pull(&team.source, faulty()).await;
    let before = team.github.writes().len();
    dismiss(&team, &team.admin, "On purpose.").await;
    assert_says(&team.published(&pull, 1).await["problem"], "belongs to another repository");
    assert_eq!(team.github.writes().len(), before);
}

#[tokio::test]
async fn deliveries_twice_late_or_replayed_write_nothing_more() {
    let (team, pull) = published().await;
    team.at_rest().await;
    let before = team.github.writes().len();
    let late = pull.delivery("closed");
    for delivery in [&late, &late, &pull.delivery("opened")] {
        team.github.redeliver(delivery).await;
    }
    let stored = team.outcome(&late).await;
    team.admin.form(&format!("/repos/1/deliveries/{}/replay", id(&stored)), &[]).await.expect(303);
    team.at_rest().await;
    team.page("/deliveries").await.says("×2").says("already covers");
    assert_eq!((team.github.writes().len(), team.run_count(&pull).await), (before, 1));
}

#[tokio::test]
async fn a_server_that_starts_catches_up_on_what_it_missed() {
    let (team, _) = published().await;
    team.github.pause_deliveries();
    let missed = breaking(&team).await;
    let _second_server = team.service.setup.spawn(&["server"]);
    status(&team, &missed.head(), "failure").await;
}

#[tokio::test]
async fn polling_an_idle_repository_sends_only_conditional_requests() {
    let team = automatic().await;
    team.admin.put(&team.api("/roles"), json!({"follow_forge": true})).await.expect(204);
    let poll = async || {
        let synced = team.admin.read(&team.api("")).await["synced_at"].clone();
        team.admin.put(&team.api("/roles"), json!({"follow_forge": true})).await.expect(204);
        team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
        team.admin.read_when(&team.api(""), |it| it["synced_at"] != synced).await;
        team.admin.read_when("/api/v1/admin/jobs", |jobs| jobs["queued"] == 3 && jobs["running"] == 0).await;
    };
    poll().await;
    poll().await;
    let before = team.github.requests().len();
    poll().await;
    let requests = team.github.requests().split_off(before);
    assert!(
        requests.len() >= 3 && requests.iter().all(|it| it.conditional && it.status == 304),
        "{requests:#?}"
    );
}

#[tokio::test]
async fn a_refused_summary_shows_its_cause_and_is_sent_again_without_a_model() {
    let team = automatic().await;
    // Each piece of news about the pull request brings another try.
    (0..20).for_each(|_| team.github.fail_write("/issues/1/comments", Outage::Status(422)));
    let pull = team.open(faulty()).await;
    assert_says(&team.published(&pull, 1).await["problem"], "status 422");
    team.github.recover();
    team.admin.post(&team.pull_api(&pull, "/publication/retry"), json!({})).await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert_written_once(&pull);
    assert_eq!(team.provider.requests().len(), CALLS_PER_REVIEW);
}

#[tokio::test]
async fn a_webhook_that_fell_silent_no_longer_counts_as_working() {
    let (team, _) = reviewed().await;
    team.page("/connections").await.says("The webhook works.");
    team.github.pause_deliveries();
    team.service.setup.database.sql("UPDATE repositories SET poll_cursor = NULL, created_at = 0").await;
    let missed =
        team.open(NewPull::from_branch("missed").opened_ago(std::time::Duration::from_secs(300))).await;
    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    team.review_of(&missed, "complete").await;
    team.page("/connections").await.says("since one was missed");
}
