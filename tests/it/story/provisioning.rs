//! An installation whose administrator and GitHub App come from its settings.

use tracegate_testkit::github::FakeGitHub;
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::service::{MODEL_KEY, PASSWORD, Service, reviewer, shop};

use super::*;

const ADMIN_PASSWORD: &str = "TRACEGATE_ADMIN_PASSWORD";

async fn refusal(setup: &Setup) -> String {
    let mut process = setup.spawn(&["up"]);
    assert!(!process.exit().await.success());
    process.output()
}

/// Returns its setup, with the port that it had.
async fn stopped(mut service: Service) -> Setup {
    service.process.terminate().await;
    service.setup.with("TRACEGATE_LISTEN", service.url.authority())
}

#[tokio::test]
async fn the_first_administrator_is_made_once_however_many_servers_start() {
    let setup = setup().await.with(ADMIN_PASSWORD, "too short").with("TRACEGATE_ADMIN_LOGIN", "root");
    let said = refusal(&setup).await;
    assert!(said.contains("12 to 1000 characters") && !said.contains("too short"), "{said}");

    let setup = setup.with(ADMIN_PASSWORD, PASSWORD);
    for mut server in [(); 3].map(|()| setup.spawn(&["server"])) {
        server.line_with("is running").await;
        assert!(!server.output().contains("/join/"));
    }
    let service = setup.with(ADMIN_PASSWORD, "a later password changes nothing").up().await;
    let root = service.stranger();
    root.sign_in("root", PASSWORD).await.expect(303);
    assert_eq!(each(&root.read("/api/v1/admin/users").await, "login"), ["root"]);
}

#[tokio::test]
async fn an_app_from_the_settings_reviews_and_its_secrets_can_be_replaced() {
    let service = setup().await.with(ADMIN_PASSWORD, PASSWORD).up().await;
    let (github, source) = (FakeGitHub::start().await, shop());
    let manifest = json!({
        "url": service.url,
        "redirect_url": service.url,
        "hook_attributes": {"url": format!("{}webhooks/github/app", service.url)},
        "default_permissions": {"contents": "read", "issues": "read", "statuses": "read", "members": "read",
            "pull_requests": "write", "checks": "write"},
        "default_events": ["pull_request"],
    });
    let app = github.register_app(manifest).await;
    let setup = stopped(service).await.with("TRACEGATE_GITHUB_APP_HOST", github.url().as_str());
    let setup =
        setup.with("TRACEGATE_GITHUB_APP_ID", "1").with("TRACEGATE_GITHUB_APP_KEY", text(&app["pem"]));
    assert!(refusal(&setup).await.contains("only partly configured"));
    let setup = setup.with("TRACEGATE_GITHUB_APP_CLIENT_SECRET", text(&app["client_secret"]));
    let said = refusal(&setup).await;
    assert!(said.contains("TRACEGATE_GITHUB_APP_ID names") && !said.contains("PRIVATE KEY"), "{said}");

    let setup = setup.with("TRACEGATE_GITHUB_APP_ID", app["id"].to_string());
    let setup = stopped(setup.with("TRACEGATE_GITHUB_APP_WEBHOOK_SECRET", "an earlier one").up().await).await;
    let asked = || github.requests().iter().filter(|request| request.path == "/api/v3/app").count();
    let before = asked();
    let service = setup.with("TRACEGATE_GITHUB_APP_WEBHOOK_SECRET", text(&app["webhook_secret"])).up().await;
    assert_eq!(asked(), before);

    let (admin, provider) =
        (service.first_administrator().await, ScriptedProvider::start(reviewer().script()).await);
    admin.use_model(&provider, MODEL_KEY).await;
    let hosted = github.add_repository("acme/shop", &source);
    hosted.make_private(&["maintainer"]);
    let mut team = Team { service, admin, github, provider, source, hosted, repo: 0 };
    team.install_app().await;
    team.review_of(&team.open(faulty()).await, "complete").await;

    let setup = stopped(team.service).await.with("TRACEGATE_GITHUB_APP_KEY", "no key");
    assert!(refusal(&setup).await.contains("cannot sign"));
    assert!(refusal(&setup.with("TRACEGATE_GITHUB_APP_ID", "1")).await.contains("has the App 4001 already"));
}
