//! TraceGate on the pull request itself: publishing, commands, the App, roles and notices.

mod app;
mod checks;
mod commands;
mod failures;
mod gitea;
mod notices;
mod people;
mod publishing;

use tracegate_testkit::service::{eventually, id};

use super::*;

const CHECK: &str = "TraceGate: main";

async fn automatic() -> Team {
    let team = team().await;
    team.publish("automatic").await;
    team
}

/// A team whose pull request has one finding, with the id 1, in a thread on the forge.
async fn published() -> (Team, FakePull) {
    let team = automatic().await;
    let pull = team.open(faulty()).await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    (team, pull)
}

/// The bodies of those of our comments that stand for a `kind` of thing.
fn ours(comments: &[Value], kind: &str) -> Vec<String> {
    let bodies = comments.iter().map(|comment| text(&comment["body"]).to_owned());
    bodies.filter(|body| body.starts_with(&format!("<!-- tracegate:{kind}"))).collect()
}

#[track_caller]
fn summary(pull: &FakePull) -> String {
    let mut all = ours(&pull.comments(), "summary");
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(async || holds().then_some(()).ok_or_else(|| format!("never: {what}"))).await;
}

/// Our commit status on `commit`, once it has `state`.
async fn status(team: &Team, commit: &str, state: &str) -> Value {
    eventually(async || {
        let all = team.hosted.statuses(commit);
        all.iter()
            .find(|it| it["context"] == CHECK && it["state"] == state)
            .cloned()
            .ok_or(format!("{all:?}"))
    })
    .await
}

/// Someone who has proved their account on the forge, under another login here.
async fn connected(team: &Team, login: &str, role: Option<&str>) -> Person {
    let person =
        team.admin.invite(&format!("{login}-here"), role.map(|_| team.repo), role.unwrap_or("viewer")).await;
    team.github.add_token(&format!("token-of-{login}"), login);
    let token = json!({"host": team.github.url(), "token": format!("token-of-{login}")});
    person.put("/api/v1/me/forge-tokens", token).await.expect(204);
    person
}

/// A pull request that fails the gate, by a static finding with the id 1.
async fn breaking(team: &Team) -> FakePull {
    team.source.checkout("main").branch("breaking").write("cart.py", "TAX = 20\n").commit("Drop the total");
    team.hosted.open_pull(&team.source, NewPull::from_branch("breaking")).await
}
