//! Where the service may connect. Every address here is a server of the test's own.

use tracegate_testkit::github::FakeGitHub;
use tracegate_testkit::provider::{Answer, ScriptedProvider};
use tracegate_testkit::proxy::{RecordingProxy, TlsFront};
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, MODEL_KEY, id, reviewer, shop};

use super::*;

const SETTINGS: &str = "/api/v1/admin/settings";

fn model_at(base_url: impl ToString, list_endpoint: bool) -> Value {
    json!({"preset": "custom", "base_url": base_url.to_string(), "model": "scripted", "api_key": MODEL_KEY, "list_endpoint": list_endpoint})
}

#[tokio::test]
async fn a_member_reaches_no_unlisted_address_and_no_local_path() {
    let service = setup().await.up().await;
    let member = service.first_administrator().await.invite("member", None, "member").await;
    let (provider, github, source) =
        (ScriptedProvider::start(reviewer().script()).await, FakeGitHub::start().await, shop());
    let url = github.add_repository("acme/shop", &source).clone_url();

    for (list_endpoint, status, why) in [(false, 422, "may not contact"), (true, 403, "administrator")] {
        let token = json!({"host": github.url(), "token": FORGE_TOKEN, "list_endpoint": list_endpoint});
        member.put("/api/v1/me/forge-tokens", token).await.expect(status).says(why);
        member
            .put("/api/v1/me/model", model_at(provider.base_url(), list_endpoint))
            .await
            .expect(status)
            .says(why);
        for kind in ["git", "github"] {
            let enrolment = json!({"repository": url, "kind": kind, "list_endpoint": list_endpoint});
            member.post("/api/v1/repositories", enrolment).await.expect(status).says(why);
        }
    }
    for path in [json!(source.path()), json!(format!("file://{}", source.path().display()))] {
        member.post("/api/v1/repositories", json!({"repository": path})).await.expect(403);
    }
    assert!(provider.requests().is_empty() && github.requests().is_empty());
}

#[tokio::test]
async fn code_goes_only_to_listed_endpoints_redirects_included() {
    let team = team().await;
    let elsewhere = ScriptedProvider::start(reviewer().script()).await;
    let target = format!("{}/chat/completions", elsewhere.base_url());
    team.provider.set_script(move |_| Answer::status(307, "").with_header("location", &target));
    let pull = team.open(faulty()).await;
    assert_eq!(team.review_of(&pull, "failed").await["cause"]["kind"], "egress");
    assert!(elsewhere.requests().is_empty());

    let mut settings = team.admin.read(SETTINGS).await;
    settings["egress"] = json!({"listed": [team.github.url()], "listed_only": true});
    team.admin.put(SETTINGS, settings).await.expect(204);
    let calls = team.provider.requests().len();
    let report = team.admin.report(&start_review(&team, &team.admin, &pull).await, "failed").await;
    assert_says(&report["cause"]["message"], "only listed endpoints");
    assert_eq!(team.provider.requests().len(), calls);
}

#[tokio::test]
async fn a_stored_key_is_not_sent_to_a_new_address() {
    let team = Team::before_enrolment(setup().await.up().await, shop()).await;
    let elsewhere = ScriptedProvider::start(reviewer().script()).await;
    let mut moved = model_at(elsewhere.base_url(), true);
    moved["api_key"] = Value::Null;
    team.admin.put("/api/v1/me/model", moved).await.expect(422).says("enter the key again");
    team.admin.post("/api/v1/me/model/test", json!({})).await.expect(200);
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn the_whole_story_works_through_proxies_and_private_authorities() {
    let (github, provider, source) =
        (FakeGitHub::start().await, ScriptedProvider::start(reviewer().script()).await, shop());
    github.add_token(FORGE_TOKEN, "maintainer");
    let hosted = github.add_repository("acme/shop", &source);
    hosted.make_private(&["maintainer"]);
    let forge_front = TlsFront::start(github.address(), &[]).await;
    let model_front =
        TlsFront::start(provider.base_url().socket_addrs(|| None).unwrap()[0], &["localhost"]).await;
    let proxy = RecordingProxy::start(forge_front.address()).await;
    // This server speaks no TLS, so its address can only work as a name that the proxy is asked for.
    let forge_host = format!("https://{}", github.address());

    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, [forge_front.ca_pem(), model_front.ca_pem()].concat()).unwrap();
    let setup = setup().await.with("TRACEGATE_CA_BUNDLE", bundle.path()).with("HTTPS_PROXY", proxy.url());
    let service = setup.with("NO_PROXY", "localhost").up().await;

    let admin = service.first_administrator().await;
    admin
        .put(
            "/api/v1/me/model",
            model_at(format!("https://localhost:{}/v1", model_front.address().port()), true),
        )
        .await
        .expect(204);
    admin
        .put(
            "/api/v1/me/forge-tokens",
            json!({"host": forge_host, "token": FORGE_TOKEN, "list_endpoint": true}),
        )
        .await
        .expect(204);
    let repo =
        id(&admin.enrol(json!({"repository": format!("{forge_host}/acme/shop"), "payer": "mine"})).await);
    let team = Team { service, admin, github, provider, source, hosted, repo };

    assert_eq!(
        each(&team.review_of(&team.open(faulty()).await, "complete").await["findings"], "title"),
        [FAULT_TITLE]
    );
    let targets = proxy.targets();
    assert!(
        !targets.is_empty() && targets.iter().all(|target| *target == team.github.address().to_string()),
        "{targets:?}"
    );
}
