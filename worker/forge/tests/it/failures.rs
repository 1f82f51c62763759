use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::routing::get;
use tracegate_domain::{CauseKind, EgressPolicy, ForgeKind};
use tracegate_forge::{ForgeError, connect};
use tracegate_net::{Network, ProxySettings};
use tracegate_testkit::github::Outage;
use tracegate_testkit::proxy::{LoopbackServer, RecordingProxy, TlsFront};

use crate::{NAME, Scene, TOKEN, client, direct};

#[tokio::test]
async fn tokens_decide_what_is_seen() {
    let scene = Scene::start().await;
    let anonymous = client(&scene.fake.url(), None);
    assert_eq!(scene.github.viewer().await.unwrap().login, "maintainer");
    assert!(matches!(anonymous.viewer().await, Err(ForgeError::TokenNeeded { .. })));
    assert!(!anonymous.repository(NAME).await.unwrap().private);

    scene.hosted.make_private(&["maintainer"]);
    scene.hosted.rename("acme/store");
    assert!(matches!(anonymous.repository(NAME).await, Err(ForgeError::NotFound { .. })));
    let found = scene.github.repository(NAME).await.unwrap();
    assert_eq!(
        (found.id, &*found.full_name, found.private, found.may_write()),
        (scene.hosted.id(), "acme/store", true, true)
    );

    scene.fake.revoke_token(TOKEN);
    assert!(matches!(scene.github.repository(NAME).await, Err(ForgeError::BadToken { .. })));
    assert!(matches!(scene.github.repository("../user").await, Err(ForgeError::InvalidName(_))));
}

#[tokio::test]
async fn a_rate_limit_is_reported_at_once_and_a_server_error_is_retried_twice() {
    let scene = Scene::start().await;
    let [first, second] = ["first", "second"].map(|token| client(&scene.fake.url(), Some(token)));
    scene.fake.fail_next(1, Outage::SecondaryRateLimit { seconds: 90 });
    assert_eq!(first.viewer().await.unwrap_err().retry_after(), Some(Duration::from_secs(90)));
    let unsent = client(&scene.fake.url(), Some("first")).viewer().await;
    assert!(unsent.unwrap_err().retry_after() > Some(Duration::from_secs(1)));
    scene.fake.fail_next(1, Outage::RateLimit { seconds: 1800 });
    assert!(second.viewer().await.unwrap_err().retry_after() > Some(Duration::from_secs(1000)));

    scene.fake.fail_next(1, Outage::Status(502));
    scene.github.viewer().await.unwrap();
    scene.fake.fail(Outage::Status(503));
    assert!(scene.github.viewer().await.unwrap_err().is_transient());
    assert_eq!(scene.statuses(), [429, 403, 502, 200, 503, 503, 503]);
}

#[tokio::test]
async fn an_answer_of_null_is_a_failure_that_passes() {
    let server = LoopbackServer::start(Router::new().fallback(async || "null\n")).await;
    let gitea = connect(direct().unrestricted().unwrap(), ForgeKind::Gitea, &server.url(), None).unwrap();
    let error = gitea.pull(NAME, 2).await.unwrap_err();
    assert!(error.is_transient());
    assert_eq!(error.to_string(), "Gitea could not describe pull request #2 of acme/shop. Try again later.");
}

#[tokio::test]
async fn a_server_that_knows_no_user_is_a_wrong_address() {
    let scene = Scene::start().await;
    scene.fake.fail_next(1, Outage::Status(404));
    assert!(scene.github.viewer().await.unwrap_err().to_string().contains("Check its address"));
}

#[tokio::test]
async fn a_write_is_never_repeated() {
    let posts = Arc::new(AtomicU32::new(0));
    let counter = posts.clone();
    let hooks = get(async || "[]").post(async move || {
        counter.fetch_add(1, Ordering::Relaxed);
        StatusCode::BAD_GATEWAY
    });
    let server = LoopbackServer::start(Router::new().fallback_service(hooks)).await;
    let outcome =
        client(&server.url(), Some(TOKEN)).ensure_webhook(NAME, "https://example.com", &"s".into()).await;
    assert!(matches!(outcome, Err(ForgeError::Unavailable { status: 502, .. })));
    assert_eq!(posts.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_link_to_another_origin_is_not_followed_there() {
    let elsewhere = Scene::start().await;
    let link = format!("<{}api/v3/repos/{NAME}/pulls?page=2>; rel=\"next\"", elsewhere.fake.url());
    let pages = async move |RawQuery(query): RawQuery| match query.as_deref() {
        Some("page=2") => ([("link", String::new())], "<html>"),
        _ => ([("link", link)], "[]"),
    };
    let server = LoopbackServer::start(Router::new().fallback(pages)).await;
    let outcome = client(&server.url(), Some(TOKEN)).open_pulls(NAME).await;
    assert!(matches!(outcome, Err(ForgeError::Malformed { .. })), "the second page was not asked for");
    assert!(elsewhere.fake.requests().is_empty());
}

#[tokio::test]
async fn the_api_obeys_the_policy_the_proxy_and_the_ca_bundle() {
    let scene = Scene::start().await;
    let front = TlsFront::start(scene.fake.address(), &[]).await;
    let proxy = RecordingProxy::start(front.address()).await;
    let viewer =
        async |client| connect(client, ForgeKind::Github, &front.url(), Some(TOKEN.into()))?.viewer().await;
    let refused = viewer(direct().client(&EgressPolicy::default()).unwrap()).await;
    assert_eq!(refused.unwrap_err().cause().kind, CauseKind::Egress);

    let settings = ProxySettings { https: Some(proxy.url()), ..Default::default() };
    let proxied = |bundle| Network::with_proxies(bundle, &settings).unwrap().unrestricted().unwrap();
    assert_eq!(viewer(proxied(Some(front.ca_pem()))).await.unwrap().login, "maintainer");
    assert_eq!(proxy.targets(), [front.address().to_string()]);
    assert!(viewer(proxied(None)).await.unwrap_err().to_string().contains("CA bundle"));
}
