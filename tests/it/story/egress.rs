//! Where the service may connect. Every address here is a server of the test's own.

use std::collections::{BTreeMap, BTreeSet};

use tracegate_testkit::github::FakeGitHub;
use tracegate_testkit::provider::{Answer, ScriptedProvider};
use tracegate_testkit::proxy::{RecordingProxy, TlsFront};
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, MODEL_KEY, eventually, id, reviewer, shop};
use tracegate_testkit::slack::FakeSlack;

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
async fn no_administrator_opens_more_than_the_settings_allow() {
    let allowed = ScriptedProvider::start(reviewer().script()).await;
    let other = ScriptedProvider::start(reviewer().script()).await;
    let service = setup().await.with("TRACEGATE_ALLOWED_ENDPOINTS", allowed.base_url().as_str()).up().await;
    let admin = service.first_administrator().await;
    admin.use_model(&allowed, MODEL_KEY).await;
    admin.post("/api/v1/me/model/test", json!({})).await.expect(200);

    let mut settings = admin.read(SETTINGS).await;
    settings["egress"] = json!({"listed": [other.base_url()], "listed_only": false});
    admin.put(SETTINGS, settings).await.expect(204);
    for list_endpoint in [false, true] {
        let refusal =
            admin.put("/api/v1/me/model", model_at(other.base_url(), list_endpoint)).await.expect(422);
        assert!(!refusal.says("TRACEGATE_ALLOWED_ENDPOINTS").text.contains("tick the box"));
    }
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn the_whole_story_works_through_a_proxy_and_private_authorities() {
    let (github, provider, source) =
        (FakeGitHub::start().await, ScriptedProvider::start(reviewer().script()).await, shop());
    let slack = FakeSlack::start().await;
    github.add_token(FORGE_TOKEN, "maintainer");
    let hosted = github.add_repository("acme/shop", &source);
    hosted.make_private(&["maintainer"]);

    // None of these servers speaks TLS, so its https address works only as a name that the proxy is asked for.
    let plain = [github.url(), provider.base_url(), slack.url()];
    let [forge_url, model_url, slack_url] =
        plain.each_ref().map(|url| url.as_str().replace("http:", "https:"));
    let (mut fronts, mut routes) = (Vec::new(), BTreeMap::new());
    for url in &plain {
        let address = url.socket_addrs(|| None).unwrap()[0];
        let front = TlsFront::start(address, &[]).await;
        routes.insert(address.to_string(), front.address());
        fronts.push(front);
    }
    let expected: BTreeSet<_> = routes.keys().cloned().collect();
    let proxy = RecordingProxy::choosing(move |target| routes.get(target).copied()).await;
    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, fronts.iter().map(TlsFront::ca_pem).collect::<Vec<_>>().concat()).unwrap();
    let service =
        setup().await.with("TRACEGATE_CA_BUNDLE", bundle.path()).with("HTTPS_PROXY", proxy.url()).up().await;

    let admin = service.first_administrator().await;
    admin.put("/api/v1/me/model", model_at(model_url, true)).await.expect(204);
    let token = json!({"host": forge_url, "token": FORGE_TOKEN, "list_endpoint": true});
    admin.put("/api/v1/me/forge-tokens", token).await.expect(204);
    let repo =
        id(&admin.enrol(json!({"repository": format!("{forge_url}acme/shop"), "payer": "mine"})).await);
    let team = Team { service, admin, github, provider, source, hosted, repo };
    team.publish("automatic").await;
    let hook = json!({"url": slack_url, "kinds": ["findings"], "list_endpoint": true});
    team.admin.put(&team.api("/notice-hook"), hook).await.expect(204);

    let pull = team.open(faulty()).await;
    assert_eq!(each(&team.review_of(&pull, "complete").await["findings"], "title"), [FAULT_TITLE]);
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    assert_says(&pull.comments()[0]["body"], "tracegate:summary");
    assert!(!team.hosted.statuses(&pull.head()).is_empty());
    eventually(async || {
        let said = Value::from(slack.messages()).to_string();
        said.contains("Tidy the totals: 1 finding.").then_some(()).ok_or(said)
    })
    .await;
    assert!(team.github.requests().iter().any(|request| request.path.ends_with("/git-upload-pack")));
    assert_eq!(BTreeSet::from_iter(proxy.targets()), expected);
}
