//! The GitHub App: its making, its installations, and its check runs.

use tracegate_testkit::github::Installation;
use tracegate_testkit::service::shop;

use super::*;

pub async fn installed() -> (Team, Installation) {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    team.hosted.make_private(&["maintainer"]);
    team.create_app().await;
    let installation = team.install_app().await;
    (team, installation)
}

async fn concluded(team: &Team, commit: &str, conclusion: &str) -> Value {
    eventually(async || {
        let runs = team.hosted.check_runs(commit);
        runs.iter()
            .find(|it| it["name"] == CHECK && it["conclusion"] == conclusion)
            .cloned()
            .ok_or(format!("{runs:?}"))
    })
    .await
}

fn has_shop_and_stall(repositories: &Value) -> bool {
    each(repositories, "name") == ["acme/shop", "acme/stall"]
}

async fn names(team: &Team) -> Vec<String> {
    each(&team.admin.read("/api/v1/repositories").await, "name").into_iter().map(Into::into).collect()
}

#[tokio::test]
async fn the_app_reviews_a_private_repository_with_nobodys_token_and_reports_check_runs() {
    let (team, _) = installed().await;
    team.publish("automatic").await;
    let pull = breaking(&team).await;
    assert_says(
        &concluded(&team, &pull.head(), "failure").await["output"]["summary"],
        "into `main`, from the merge base",
    );
    team.published(&pull, 1).await;
    assert_eq!(pull.comments()[0]["user"]["type"], "Bot");

    team.hosted.rerequest(&pull.head(), CHECK).await;
    assert_eq!(team.run(&pull, 2).await["request"]["kind"], "command");
    let draft = team.open(faulty().draft()).await;
    concluded(&team, &draft.head(), "action_required").await;
    concluded(&team, &draft.enqueue().await, "action_required").await;
    team.admin.put(&team.api("/gate"), json!({"report_only": true})).await.expect(204);
    concluded(&team, &pull.head(), "neutral").await;

    let minted = team.github.requests().iter().filter(|it| it.path.ends_with("/access_tokens")).count();
    let shown = team.admin.get("/api/v1/admin/github-apps").await.text
        + &team.admin.get("/admin/github-app").await.text;
    let stored = team.service.process.output() + &shown;
    assert!(minted == 1 && !stored.contains("PRIVATE KEY") && !stored.contains("ghs_"), "{minted}");
}

#[tokio::test]
async fn repositories_follow_the_installation_and_keep_their_reviews() {
    let (team, installation) = installed().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    let [stall, foreign] =
        ["acme/stall", "other/tent"].map(|name| team.github.add_repository(name, &team.source));
    team.github.install("other", &[&foreign]).await;
    installation.add(&stall).await;
    let both = team.admin.read_when("/api/v1/repositories", has_shop_and_stall).await;
    // An enrolment that was rolled back leaves a gap in the ids.
    team.admin.delete(&format!("/api/v1/repositories/{}", both[1]["id"])).await.expect(204);

    let has_problem = async |wanted: bool| {
        team.admin.read_when(&team.api(""), |it| it["problem"].is_string() == wanted).await
    };
    installation.suspend().await;
    assert_says(&has_problem(true).await["problem"], "has lost this repository");
    let missed = breaking(&team).await;
    installation.unsuspend().await;
    has_problem(false).await;
    team.review_of(&missed, "complete").await;
    assert_eq!(names(&team).await, ["acme/shop"]);

    installation.remove(&team.hosted).await;
    has_problem(true).await;
    team.review_of(&pull, "complete").await;
    team.admin.use_token(&team.github, tracegate_testkit::service::FORGE_TOKEN).await;
    team.admin.put(&team.api("/token"), json!({})).await.expect(204);
    has_problem(false).await;
    team.admin.get("/admin/deliveries").await.says("Following the installations.");
}

#[tokio::test]
async fn an_installation_that_cannot_be_read_keeps_its_repositories_and_holds_up_no_other() {
    let (team, installation) = installed().await;
    installation.refuse_tokens();
    let stall = team.github.add_repository("acme/stall", &team.source);
    team.github.install("acme", &[&stall]).await;
    team.admin.read_when("/api/v1/repositories", has_shop_and_stall).await;
    team.admin.get("/admin/github-app").await.says("The installation on acme: ");
    let query = format!("SELECT installation FROM repositories WHERE id = {}", team.repo);
    let kept = team.service.setup.database.sql(&query).await;
    assert!(kept[0][0].contains(&installation.id().to_string()), "{kept:?}");
}

#[tokio::test]
async fn an_app_that_this_browser_did_not_ask_for_is_not_taken() {
    let team = Team::before_enrolment(setup().await.up().await, shop()).await;
    let page = team.admin.get("/admin/github-app").await.says("gets no webhook");
    assert!(page.header("content-security-policy").contains("form-action 'self' https://github.com;"));
    team.admin.get("/admin/github-app/created?code=stolen&state=other").await.expect(303);
    team.admin.get("/admin").await.says("did not ask for that App");
    team.service.stranger().post("/webhooks/github/app", json!({})).await.expect(401);
}
