use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use tracegate_forge::ForgeError;
use tracegate_testkit::github::Hook;
use tracegate_testkit::proxy::LoopbackServer;

use crate::{NAME, Scene, client};

const URL: &str = "https://tracegate.example.com/webhooks/github";

#[tokio::test]
async fn a_created_hook_gets_signed_json_for_pull_requests_and_checks() {
    let (scene, received) = (Scene::start().await, Arc::new(Mutex::new(Vec::new())));
    let log = received.clone();
    let receiver =
        LoopbackServer::start(Router::new().fallback(async move |headers: HeaderMap, body: String| {
            log.lock().unwrap().push((headers, body));
            StatusCode::ACCEPTED
        }))
        .await;
    scene.github.ensure_webhook(NAME, receiver.url().as_str(), &"secret".into()).await.unwrap();

    let pull = scene.open(|pull| pull).await;
    let (check, status) =
        (pull.set_check("tests", None).await, pull.set_status("lint", "success", None).await);
    scene.fake.pause_deliveries();
    let missed = pull.close().await;
    assert_eq!(received.lock().unwrap().len(), 3);
    assert_eq!(scene.fake.redeliver(&missed).await[0].status, Some(202));

    for (delivery, (headers, body)) in [check, status, missed].iter().zip(&received.lock().unwrap()[1..]) {
        let (expected_headers, expected_body) = delivery.request(&Hook::new(URL, "secret"));
        assert_eq!(*body, expected_body);
        assert!(expected_headers.iter().all(|(name, value)| headers[*name] == value));
    }
}

#[tokio::test]
async fn an_existing_hook_is_mended_and_others_are_left_alone() {
    let scene = Scene::start().await;
    scene.fake.limit_page_size(1);
    let other = Hook::new("https://ci.example.com/", "theirs");
    scene.hosted.add_hook(other.clone());
    scene.hosted.add_hook(Hook { json: false, active: false, ..Hook::new(URL, "old") });
    scene.hosted.rename("acme/store");

    scene.github.ensure_webhook(NAME, URL, &"new".into()).await.unwrap();
    let events = "pull_request push check_run check_suite status issue_comment pull_request_review_comment member \
        team_add repository";
    let events = events.split(' ').map(String::from).collect();
    assert_eq!(scene.hosted.hooks(), [other, Hook { events, ..Hook::new(URL, "new") }]);
}

#[tokio::test]
async fn a_token_that_may_not_create_hooks_is_told_which_permission_it_lacks() {
    let scene = Scene::start().await;
    for token in ["ghp_classic", "github_pat_fine_grained"] {
        scene.fake.add_read_only_token(token, "maintainer");
        let github = client(&scene.fake.url(), Some(token));
        let error = github.ensure_webhook(NAME, URL, &"secret".into()).await.unwrap_err();
        assert!(error.to_string().contains("Webhooks: read and write") && !error.is_transient(), "{error}");
    }
    let absent = scene.github.ensure_webhook("acme/absent", URL, &"secret".into()).await;
    assert!(matches!(absent, Err(ForgeError::NotFound { .. })));
}
