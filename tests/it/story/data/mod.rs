//! Backups, the master key, deletion and upgrades, on an installation that has been lived in.

mod backup;
mod canary;
mod deletion;
mod listing;
mod rotation;
mod schemas;

use reqwest::Method;
use tracegate_store::{Database, Store};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::service::{
    CART, PASSWORD, Process, Reply, Service, eventually, first_of_each, id, reviewer, workshop,
};
use tracegate_testkit::slack::FakeSlack;
use tracegate_web::route_table;

use super::sessions::Session;
use super::*;

const COLLEAGUE: &str = "colleague-one";
const OWN_MODEL_KEY: &str = "canary-of-the-colleagues-model";
const OWN_HEADER: &str = "canary-of-the-gateway";
const OWN_FORGE_TOKEN: &str = "canary-of-the-colleagues-forge";

/// Each kind of thing that it has has one with the id 1.
struct Installation {
    team: Team,
    pull: FakePull,
    /// A maintainer with the id 2, who has used everything.
    colleague: Person,
    api_token: String,
    slack: FakeSlack,
}

impl Installation {
    async fn lived_in(service: Service) -> Self {
        let (team, slack) = (Team::around(service).await, FakeSlack::start().await);
        team.create_app().await;
        team.publish("automatic").await;
        let hook = json!({"url": slack.url(), "kinds": ["findings"], "list_endpoint": true});
        team.admin.put(&team.api("/notice-hook"), hook).await.expect(204);
        let pull = team.open(faulty()).await;
        team.published(&pull, 1).await;

        let colleague = team.admin.invite(COLLEAGUE, Some(team.repo), "maintainer").await;
        let model = json!({
            "preset": "custom", "base_url": team.provider.base_url(), "model": "scripted",
            "api_key": OWN_MODEL_KEY, "headers": {"X-Gateway": OWN_HEADER},
        });
        colleague.put("/api/v1/me/model", model).await.expect(204);
        team.github.add_token(OWN_FORGE_TOKEN, "someone-else");
        let token = json!({"host": team.github.url(), "token": OWN_FORGE_TOKEN});
        colleague.put("/api/v1/me/forge-tokens", token).await.expect(204);
        let api_token =
            colleague.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.expect(201).json();
        colleague.report(&start_review(&team, &colleague, &pull).await, "complete").await;

        team.provider.set_script(|_| Answer::json(json!({"answer": "No.", "citations": []})));
        colleague
            .post(&team.api("/findings/1/questions"), json!({"text": "Is it meant so?"}))
            .await
            .expect(202);
        colleague.read_when(&team.api("/findings/1"), |it| it["questions"][0]["status"] == "answered").await;
        team.provider.set_script(reviewer().script());
        let patch = workshop::diff_of(&team.source, &[("cart.py", CART)]);
        let fix =
            colleague.request(Method::POST, &team.api("/findings/1/fixes")).header("Idempotency-Key", "once");
        colleague.send(fix.json(&json!({"patch": patch, "mode": "propose_only"}))).await.expect(202);
        team.fix_when(1, "proposed").await;
        dismiss(&team, &colleague, "The first item is a header.").await;
        colleague.put(&team.api("/gate"), json!({"report_only": true})).await.expect(204);

        let upload = colleague.request(Method::POST, &team.api("/sessions")).body(Session::cheating().text());
        colleague.send(upload).await.expect(201);
        colleague.read_when(&team.api("/sessions/1"), |session| session["status"] == "verified").await;
        colleague.post("/api/v1/me/api-tokens", json!({"name": "held", "repository": 1})).await.expect(201);
        let results = tracegate_testkit::service::past::RESULTS;
        colleague
            .send(colleague.request(Method::POST, "/api/v1/evaluations/import").body(results))
            .await
            .expect(201);
        let layout = json!({"name": "Core", "query": "", "positions": {}});
        colleague.post(&team.api("/layouts"), layout).await.expect(200);
        team.admin.get("/api/v1/attestation-key.pub").await.expect(200);

        let api_token = text(&api_token["token"]).to_owned();
        let installation = Self { team, pull, colleague, api_token, slack };
        installation.settle().await;
        installation
    }

    /// Returns when no job but those that recur is left.
    async fn settle(&self) {
        let others = "SELECT job FROM jobs WHERE state <> 'queued' OR \
            NOT (job LIKE '%\"sync\"%' OR job LIKE '%\"sweep\"%' OR job LIKE '%\"installations\"%')";
        eventually(async || {
            let jobs = self.team.service.setup.database.sql(others).await;
            jobs.is_empty().then_some(()).ok_or(format!("{jobs:?}"))
        })
        .await;
    }
}

/// Every address that can be read, with each id as 1.
fn addresses() -> Vec<String> {
    let routes = route_table().into_iter().filter(|route| route.method == Method::GET);
    let paths = routes.map(|route| first_of_each(&route.path));
    let tabs =
        ["diff", "files", "trace", "advisor", "map", "tour"].map(|tab| format!("/repos/1/runs/1?tab={tab}"));
    paths.chain(tabs).collect()
}

/// What answers with something to read. Nothing may fail.
async fn pages(person: &Person) -> Vec<(String, Reply)> {
    let mut pages = Vec::new();
    for address in addresses() {
        let reply = person.get(&address).await;
        assert!(reply.status < 500, "{address}: {}", reply.text);
        pages.extend((reply.status == 200).then_some((address, reply)));
    }
    pages
}

async fn readable(person: &Person) -> Vec<String> {
    pages(person).await.into_iter().map(|(address, _)| address).collect()
}

/// Returns all that the command printed.
async fn ends_with(code: i32, setup: &Setup, arguments: &[&str]) -> String {
    let mut process = setup.spawn(arguments);
    assert_eq!(process.exit().await.code(), Some(code), "{}", process.output());
    process.output()
}

/// Starts a tier on a database that has its administrator, and signs them in.
async fn resume(setup: Setup, command: &str) -> (Service, Person) {
    let mut process: Process = setup.spawn(&[command]);
    let ready = process.line_with("TraceGate is running at ").await;
    let url = ready.trim().rsplit(' ').next().unwrap().parse().unwrap();
    let service = Service { url, first_link: String::new(), process, setup };
    let admin = service.stranger();
    admin.sign_in("admin", PASSWORD).await.expect(303);
    (service, admin)
}

async fn store_of(setup: &Setup) -> Store {
    Store::connect(&Database::Url(setup.database.url().into())).await.unwrap()
}

/// The tables with a row that holds `wanted`.
async fn tables_with(team: &Team, wanted: &str) -> Vec<String> {
    let tables = team.service.setup.database.contents().await.into_iter();
    tables
        .filter(|(_, rows)| rows.iter().flatten().any(|it| it.contains(wanted)))
        .map(|(table, _)| table)
        .collect()
}
