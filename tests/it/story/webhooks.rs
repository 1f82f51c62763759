use tracegate_testkit::github::{Delivery, Hook};
use tracegate_testkit::service::{FORGE_TOKEN, shop};

use super::*;

fn delivery(id: &str, event: &str, payload: Value) -> Delivery {
    Delivery { id: id.into(), event: event.into(), payload }
}

#[tokio::test]
async fn a_token_that_may_not_create_hooks_is_named_and_a_hook_made_by_hand_works() {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    team.github.add_read_only_token("reads-only", "maintainer");
    team.admin.use_token(&team.github, "reads-only").await;

    let webhook = team.enrol().await["webhook"].clone();
    assert_says(&webhook["by_hand"]["reason"], "Webhooks: read and write");
    team.hosted.add_hook(Hook {
        json: false,
        ..Hook::new(text(&webhook["url"]), text(&webhook["by_hand"]["secret"]))
    });

    team.review_of(&team.open(faulty().titled("100% + a=b & café")).await, "complete").await;
    assert_says(&team.outcome(&team.github.receipts()[0].delivery).await["outcome"], "started review");
    assert!(!team.page("/connections").await.text.contains(text(&webhook["by_hand"]["secret"])));
}

#[tokio::test]
async fn a_wrong_signature_is_refused_and_a_redelivery_counts_once() {
    let team = team().await;
    team.github.pause_deliveries();
    let pull = team.open(faulty()).await;
    let (opened, hook) = (pull.delivery("opened"), team.hosted.hooks().remove(0));

    for secret in [Some("a guess".to_owned()), Some(String::new()), None] {
        assert_eq!(opened.send_to(&Hook { secret, ..hook.clone() }).await.status, Some(401));
    }
    assert_eq!(team.admin.read(&team.api("/deliveries")).await, json!([]));

    let (first, second, third) =
        tokio::join!(opened.send_to(&hook), opened.send_to(&hook), opened.send_to(&hook));
    assert_eq!([first.status, second.status, third.status], [Some(202); 3]);
    team.review_of(&pull, "complete").await;
    assert_eq!(team.outcome(&opened).await["times"], 3);

    let under_another_id = pull.delivery("opened");
    under_another_id.send_to(&hook).await;
    assert_says(&team.outcome(&under_another_id).await["outcome"], "already covers");
    assert_eq!((team.run_count(&pull).await, team.provider.requests().len()), (1, CALLS_PER_REVIEW));
}

#[tokio::test]
async fn a_delivery_that_starts_nothing_says_why() {
    let team = team().await;
    team.github.pause_deliveries();
    let (pull, hook) = (team.open(faulty()).await, team.hosted.hooks().remove(0));
    let other = team.github.add_repository("acme/other", &team.source);
    let ours = json!({"id": team.hosted.id()});

    for (delivery, state, why) in [
        (delivery("a", "sponsorship", json!({})), "ignored", "no use for this event"),
        (pull.delivery("stacked"), "ignored", "nothing that a review depends on"),
        (other.open_pull(&team.source, faulty()).await.delivery("opened"), "ignored", "another repository"),
        (delivery("b", "pull_request", json!("text")), "failed", "not as the forge describes it"),
        (
            delivery("c", "pull_request", json!({"action": "opened", "repository": ours})),
            "failed",
            "names no pull request",
        ),
        (
            delivery(
                "d",
                "pull_request",
                json!({"action": "opened", "repository": ours, "pull_request": {"number": 99}}),
            ),
            "failed",
            "cannot find",
        ),
        (
            delivery(
                "e",
                "pull_request",
                json!({"action": "a\0b", "repository": ours, "pull_request": {"number": 1}}),
            ),
            "ignored",
            "nothing that",
        ),
    ] {
        assert_eq!(delivery.send_to(&hook).await.status, Some(202));
        let outcome = team.outcome(&delivery).await;
        assert_eq!(outcome["state"], state, "{outcome}");
        assert_says(&outcome["outcome"], why);
    }
    team.page("/deliveries").await.says("another repository");
    // What a failed delivery may have been about is found by a poll.
    team.review_of(&pull, "complete").await;
    assert_eq!(items(&team.admin.read("/api/v1/pulls").await["items"]).len(), 1);
}

#[tokio::test]
async fn a_late_delivery_about_an_old_head_reviews_the_current_one() {
    let team = team().await;
    team.github.pause_deliveries();
    let pull = team.open(faulty()).await;
    let late = pull.delivery("opened");
    team.source.write("notes.txt", "More.\n").commit("Add notes");
    pull.push(&team.source).await;

    team.github.redeliver(&late).await;
    assert_eq!(team.review_of(&pull, "complete").await["run"]["head_sha"], pull.head());
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_recorded_payload_has_its_outcome() {
    const RECORDED_REPOSITORY: usize = 186_853_002;
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    team.hosted.set_id(RECORDED_REPOSITORY);
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    team.github.pause_deliveries();
    team.open(NewPull::from_branch("first")).await;
    let (second, hook) = (team.open(faulty()).await, team.hosted.hooks().remove(0));

    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/webhooks");
    let names =
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut started = 0;
    for name in names.filter(|name| name.ends_with(".json")) {
        let payload: Value = serde_json::from_slice(&std::fs::read(folder.join(&name)).unwrap()).unwrap();
        let event = name.split('.').next().unwrap();
        let (state, why) = match event {
            "ping" => ("done", "works".to_owned()),
            "pull_request" => ("done", format!("#2 {}: ", text(&payload["action"]))),
            "check_run" => ("ignored", "another repository".to_owned()),
            "push" => ("ignored", "not to the default branch".to_owned()),
            "issue_comment" => ("ignored", "not on a pull request".to_owned()),
            "pull_request_review_comment" => ("ignored", "no command".to_owned()),
            _ => ("ignored", "no use".to_owned()),
        };
        for json in [true, false] {
            let delivery = delivery(&format!("{name} {json}"), event, payload.clone());
            assert_eq!(delivery.send_to(&Hook { json, ..hook.clone() }).await.status, Some(202), "{name}");
            let outcome = team.outcome(&delivery).await;
            assert_eq!(outcome["state"], state, "{outcome}");
            assert_says(&outcome["outcome"], &why);
            started += usize::from(text(&outcome["outcome"]).contains("started review"));
        }
    }
    team.review_of(&second, "complete").await;
    assert_eq!((started, team.run_count(&second).await), (1, 1));
}
