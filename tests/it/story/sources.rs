//! Repositories without a webhook: polled, at a plain git address, or on the worker's disk.

use std::time::{Duration, Instant};

use tracegate_testkit::github::Outage;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, eventually, faulty_cart, id, shop};

use super::*;

#[tokio::test]
async fn a_public_repository_is_polled_without_a_token() {
    let mut team =
        Team::before_enrolment(setup().await.with("TRACEGATE_POLL_SECONDS", "1").up().await, shop()).await;
    team.github.limit_page_size(2);
    for branch in ["one", "two", "three"] {
        team.open(NewPull::from_branch(branch).opened_ago(Duration::from_secs(86_400))).await;
    }
    assert_eq!(team.enrol().await["webhook"], Value::Null);
    assert_eq!(items(&team.admin.read("/api/v1/pulls").await["items"]).len(), 3);

    let pull = team.open(faulty()).await;
    assert_eq!(each(&team.review_of(&pull, "complete").await["findings"], "title"), [FAULT_TITLE]);
    assert_eq!(team.provider.requests().len(), CALLS_PER_REVIEW);

    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    let unchanged = || team.github.requests().iter().any(|request| request.status == 304);
    eventually(async || unchanged().then_some(()).ok_or("no poll was answered with 304".to_owned())).await;
    assert!(team.github.requests().iter().all(|request| request.token.is_none()));
    assert!(team.hosted.hooks().is_empty());
}

#[tokio::test]
async fn a_rate_limit_is_shown_and_waited_out() {
    let wait = Duration::from_secs(3);
    let team = team().await;
    team.at_rest().await;
    team.github.pause_deliveries();
    let pull = team.open(faulty()).await;

    let limited_at = Instant::now();
    team.github.fail(Outage::SecondaryRateLimit { seconds: wait.as_secs() as i64 });
    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    let repository = team.admin.read_when(&team.api(""), |repository| !repository["problem"].is_null()).await;
    assert_says(&repository["problem"], "rate limit");
    team.page("").await.says("rate limit");

    team.github.recover();
    team.review_of(&pull, "complete").await;
    assert!(limited_at.elapsed() >= wait);
    team.admin.read_when(&team.api(""), |repository| repository["problem"].is_null()).await;
}

#[tokio::test]
async fn a_revoked_token_is_shown_and_a_new_one_catches_up() {
    let team = team().await;
    team.github.revoke_token(FORGE_TOKEN);
    let pull = team.open(faulty()).await;
    let delivery = team.outcome(&team.github.receipts()[0].delivery).await;
    assert_eq!(delivery["state"], "failed");
    assert_says(&delivery["outcome"], "does not accept the token");

    team.github.add_token("renewed", "maintainer");
    team.admin.use_token(&team.github, "renewed").await;
    team.review_of(&pull, "complete").await;
}

#[tokio::test]
async fn two_refs_are_reviewed_at_a_plain_git_address_and_at_a_local_path() {
    let source = shop();
    source.tag("v1").branch("next").write("cart.py", faulty_cart()).commit("Tidy the totals");
    let team = Team::before_enrolment(setup().await.up().await, source).await;

    for origin in [json!(team.hosted.clone_url()), json!(team.source.path())] {
        let enrolled =
            team.admin.enrol(json!({"repository": origin, "kind": "git", "list_endpoint": true})).await;
        let comparisons = format!("/api/v1/repositories/{}/comparisons", id(&enrolled));
        let compare = async |head| {
            team.admin.post(&comparisons, json!({"base": "v1", "head": head})).await.expect(202).json()
        };

        let report = team.admin.report(&compare("next").await, "complete").await;
        assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
        assert_eq!(report["run"]["head_sha"], team.source.sha("next"));
        let page = format!("/repos/{}/pulls/{}", id(&enrolled), text(&report["pull"]));
        team.admin.get(&page).await.expect(200).says(FAULT_TITLE);

        let mistyped = team.admin.report(&compare("nxet").await, "failed").await;
        assert_says(&mistyped["cause"]["message"], "`nxet`");
        let page = format!("/repos/{}/pulls/{}", id(&enrolled), text(&mistyped["pull"]));
        team.admin.get(&page).await.expect(200).says("Name other refs");

        let open = format!("/api/v1/pulls?repository={}", id(&enrolled));
        let open_count = async || team.admin.read(&open).await["items"].as_array().map(Vec::len);
        team.admin.form(&format!("{page}/close"), &[]).await.expect(303);
        assert_eq!(open_count().await, Some(1));
        compare("nxet").await;
        assert_eq!(open_count().await, Some(2));
    }
    assert!(team.github.requests().iter().all(|request| !request.path.starts_with("/api/")));
    assert_eq!(team.source.git(&["status", "--porcelain"]), "");
}

#[tokio::test]
async fn a_comparison_whose_ref_has_moved_marks_its_earlier_review_stale() {
    let team = team().await;
    team.source.branch("next").write("cart.py", faulty_cart()).commit("Tidy the totals");
    let mut runs = Vec::new();
    for note in ["one", "two"] {
        team.source.write("notes.txt", note).commit(note);
        team.hosted.push(&team.source, "next");
        let run = team.admin.post(&team.api("/comparisons"), json!({"base": "main", "head": "next"})).await;
        runs.push(team.admin.report(&run.expect(202).json(), "complete").await["run"].clone());
    }
    assert_eq!((&runs[1]["stale"], text(&runs[1]["head_sha"])), (&json!(false), &*team.source.sha("next")));
    assert_eq!(team.admin.report(&runs[0], "complete").await["run"]["stale"], true);
}

#[tokio::test]
async fn removing_a_repository_stops_its_review_and_leaves_none_of_its_code() {
    let team = team().await;
    let _hold = team.hold(ModelNode::Planner);
    team.open(faulty()).await;
    team.provider.wait_for_requests(1).await;
    let mirror = team.service.process.data_dir().join("mirrors").join(team.repo.to_string());
    assert!(mirror.exists());

    team.admin.delete(&team.api("")).await.expect(204);
    eventually(async || (!mirror.exists()).then_some(()).ok_or("the mirror is still there".to_owned())).await;
    team.admin.read_when("/api/v1/admin/jobs", |jobs| jobs["queued"] == 1 && jobs["running"] == 0).await;
    assert_eq!(team.admin.read("/api/v1/pulls").await["items"], json!([]));
}

#[tokio::test]
async fn a_repository_that_was_renamed_is_still_reviewed() {
    let team = team().await;
    team.hosted.rename("acme/store");
    team.review_of(&team.open(faulty()).await, "complete").await;
    let repository = team.admin.read(&team.api("")).await;
    assert_eq!([&repository["name"], &repository["origin"]["full_name"]], ["acme/store"; 2]);
}

#[tokio::test]
async fn another_repository_that_took_the_name_is_never_read() {
    let team = team().await;
    team.at_rest().await;
    team.hosted.rename("acme/store");
    let other = team.github.add_repository("acme/shop", &team.source);
    team.source.branch("faulty").write("cart.py", faulty_cart()).commit("Tidy the totals");
    other.open_pull(&team.source, faulty()).await;

    team.admin.post(&team.api("/sync"), json!({})).await.expect(204);
    let repository = team.admin.read_when(&team.api(""), |repository| !repository["problem"].is_null()).await;
    assert_says(&repository["problem"], "now belongs to another repository");
    assert_eq!(team.admin.read("/api/v1/pulls").await["items"], json!([]));

    let run = team.admin.post(&team.api("/comparisons"), json!({"base": "main", "head": "faulty"})).await;
    let report = team.admin.report(&run.expect(202).json(), "failed").await;
    assert_says(&report["cause"]["message"], "now belongs to another repository");
}

#[tokio::test]
async fn the_refs_of_a_github_repository_are_suggested() {
    team().await.page("").await.says(r#"<option value="main">"#);
}
