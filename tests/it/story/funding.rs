//! Whose key pays, and what happens when it cannot.

use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, MODEL_KEY, id};

use super::*;

#[tokio::test]
async fn a_member_cancels_a_review_and_runs_it_again_on_their_own_key() {
    let team = team().await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    member.use_model(&team.provider, "the-members-key").await;
    let hold = team.hold(ModelNode::Planner);
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::Planner, 1).await;

    member.post(&team.pull_api(&pull, "/cancel"), json!({})).await.expect(204);
    assert_says(&team.review_of(&pull, "cancelled").await["cause"]["message"], "member cancelled");
    member.post(&team.pull_api(&pull, "/cancel"), json!({})).await.expect(409);
    member.post(&team.pull_api(&pull, "/runs"), json!({"key": "repository"})).await.expect(403);

    let run = start_review(&team, &member, &pull).await;
    assert_eq!(id(&start_review(&team, &member, &pull).await), id(&run), "a double click");
    hold.release();
    member.report(&run, "complete").await;
    let keys: Vec<_> = team.provider.requests().into_iter().map(|request| request.key.unwrap()).collect();
    assert_eq!(keys, [&[MODEL_KEY][..], &["the-members-key"; CALLS_PER_REVIEW]].concat());
}

#[tokio::test]
async fn without_a_model_the_run_says_so_and_still_has_its_diff_and_ledger() {
    let team = team().await;
    team.admin.put(&team.api("/payer"), json!({"payer": "nobody"})).await.expect(204);
    let pull = team.open(faulty()).await;

    let report = team.review_of(&pull, "no_model").await;
    assert_eq!(
        (each(&report["files"], "reason"), each(&report["symbols"], "name")),
        (vec!["no_model"], vec!["total"])
    );
    assert_eq!(report["verdict"]["tone"], "incomplete");
    assert_eq!(
        team.admin.read(&team.run_api(&report["run"], "/changes")).await[0]["edits"][0]["new_start"],
        5
    );
    team.page(&format!("/runs/{}?tab=diff", id(&report["run"]))).await.says("price");

    let keyless = team.admin.invite("member", Some(team.repo), "member").await;
    keyless.report(&start_review(&team, &keyless, &pull).await, "no_model").await;
    assert!(team.provider.requests().is_empty());
}

#[tokio::test]
async fn a_spent_daily_budget_holds_the_review_until_it_is_raised_and_nothing_is_paid_twice() {
    let team = team().await;
    set_rules(&team, json!({}), json!({"daily_tokens": 1})).await;
    let pull = team.open(faulty()).await;
    assert_eq!(team.review_of(&pull, "waiting").await["cause"]["kind"], "daily_budget");
    assert_eq!(team.provider.requests().len(), 1);
    team.page("/pulls/1").await.says("daily budget is spent");
    team.admin.get("/").await.says("daily budget is spent");

    set_rules(&team, json!({}), json!({})).await;
    let report = team.review_of(&pull, "complete").await;
    assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
    assert_eq!(
        (team.provider.requests().len(), &report["usage"]["calls"]),
        (CALLS_PER_REVIEW, &json!(CALLS_PER_REVIEW))
    );
}

#[tokio::test]
async fn a_lost_key_holds_the_review_until_it_is_back() {
    let team = team().await;
    team.admin.delete("/api/v1/me/model").await.expect(204);
    let pull = team.open(faulty()).await;
    assert_eq!(team.review_of(&pull, "waiting").await["cause"]["kind"], "key_missing");
    team.admin.get("/").await.says("model key is gone");

    team.admin.use_model(&team.provider, MODEL_KEY).await;
    team.review_of(&pull, "complete").await;
    assert_eq!((team.run_count(&pull).await, team.provider.requests().len()), (1, CALLS_PER_REVIEW));
}

#[tokio::test]
async fn a_sponsor_who_left_pays_no_more_and_the_shared_key_takes_over() {
    let team = team().await;
    let sponsor = team.admin.invite("sponsor", Some(team.repo), "maintainer").await;
    sponsor.use_model(&team.provider, "the-sponsors-key").await;
    sponsor.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    team.admin
        .delete(&team.api(&format!("/members/{}", id(&sponsor.read("/api/v1/me").await))))
        .await
        .expect(204);
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "waiting").await;

    let shared = json!({"preset": "custom", "base_url": team.provider.base_url(), "model": "shared", "api_key": "shared-key"});
    team.admin.put("/api/v1/admin/model", shared).await.expect(204);
    team.admin.put(&team.api("/payer"), json!({"payer": "shared"})).await.expect(204);
    assert_eq!(team.review_of(&pull, "complete").await["run"]["model"]["name"], "shared");
    assert!(team.provider.requests().iter().all(|request| request.key.as_deref() == Some("shared-key")));
}

#[tokio::test]
async fn a_refused_key_fails_the_review_and_a_new_key_starts_it_again() {
    let team = team().await;
    team.provider.require_key("the-right-key");
    let pull = team.open(faulty()).await;
    assert_eq!(team.review_of(&pull, "failed").await["cause"]["kind"], "key_refused");

    team.admin.use_model(&team.provider, "the-right-key").await;
    team.admin.report(&team.run(&pull, 2).await, "complete").await;
}

#[tokio::test]
async fn a_maintainer_can_lower_but_not_raise_what_another_persons_key_pays() {
    let team = team().await;
    let maintainer = team.admin.invite("colleague", Some(team.repo), "maintainer").await;
    let set = async |budget: Value| {
        maintainer.put(&team.api("/rules"), json!({"policy": {}, "budget": budget})).await
    };
    set(json!({"run_tokens": 2_000_001})).await.expect(403);
    set(json!({"daily_tokens": 5})).await.expect(204);
    set(json!({"daily_tokens": 6})).await.expect(403);

    maintainer.use_model(&team.provider, "the-colleagues-key").await;
    maintainer.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    set(json!({"daily_tokens": 6})).await.expect(204);
}

#[tokio::test]
async fn a_key_in_the_models_address_is_not_shown_with_the_run() {
    let team = team().await;
    let base_url = format!("{}?key=in-the-query", team.provider.base_url());
    let model = json!({"preset": "custom", "base_url": base_url, "model": "scripted", "api_key": MODEL_KEY});
    team.admin.put("/api/v1/me/model", model).await.expect(204);
    let report = team.review_of(&team.open(faulty()).await, "complete").await;
    assert_eq!(report["run"]["model"]["endpoint"], team.provider.base_url().as_str());
}

#[tokio::test]
async fn a_maintainer_cannot_renew_a_loan_by_adding_the_sponsor_back() {
    let team = team().await;
    let sponsor = team.admin.invite("sponsor", Some(team.repo), "maintainer").await;
    let maintainer = team.admin.invite("colleague", Some(team.repo), "maintainer").await;
    sponsor.use_model(&team.provider, "the-sponsors-key").await;
    sponsor.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    let membership = team.api(&format!("/members/{}", id(&sponsor.read("/api/v1/me").await)));
    sponsor.delete(&membership).await.expect(204);

    let add =
        async || maintainer.put(&team.api("/members"), json!({"login": "sponsor", "role": "viewer"})).await;
    add().await.expect(409);
    maintainer.put(&team.api("/payer"), json!({"payer": "nobody"})).await.expect(204);
    add().await.expect(204);
}
