//! Every route that the service has, asked by those who have no business there.

use std::collections::{BTreeSet, HashSet};

use reqwest::Method;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{CART, FAULT_TITLE, Reply, id, workshop};
use tracegate_web::{Route, route_table};

use super::*;

const PUBLIC: &[&str] = &[
    "/api/v1/openapi.json",
    "/healthz",
    "/join/{link}",
    "/readyz",
    "/sign-in",
    "/sign-on/callback",
    "/static/{*file}",
    "/webhooks/github/{repo}",
    "/webhooks/github/app",
    "/webhooks/gitea/{repo}",
];
/// What only the shop's members may read.
const PRIVATE_WORDS: &[&str] = &["acme/shop", "Tidy the totals", FAULT_TITLE, "cart.py"];

#[derive(Clone, Copy)]
struct Ids {
    repo: i64,
    run: i64,
    user: i64,
}

async fn ask(person: &Person, route: &Route, Ids { repo, run, user }: Ids) -> Reply {
    let values =
        [("{repo}", repo), ("{run}", run), ("{pull}", 1), ("{id}", user), ("{finding}", 1), ("{fix}", 1)];
    let path = values.iter().fold(route.path.clone(), |path, (name, id)| path.replace(name, &id.to_string()));
    let path = path.replace("{tool}", "read_file").replace("{session}", "1");
    let path = path.replace("{number}", "1").replace("{other}", "1");
    let path = path.replace("{commit}", "main").replace("{*path}", "checkout.py");
    assert!(!path.contains('{'), "this test has no value for a parameter of {path}");
    let request = person.request(route.method.clone(), &path);
    // The payer's handler reads its body first, since a sponsor of any role may withdraw.
    let body = json!({"payer": "nobody"});
    person.send(if path.starts_with("/api/") { request.json(&body) } else { request.form(&body) }).await
}

#[track_caller]
fn assert_refused(route: &Route, reply: &Reply, status: u16) {
    assert_eq!(reply.status, status, "{route:?}: {:.500}", reply.text);
}

fn is_for_admins(route: &Route) -> bool {
    route.path.starts_with("/admin") || route.path.starts_with("/api/v1/admin") || route.path == "/metrics"
}

#[tokio::test]
async fn every_route_denies_strangers_neighbours_and_viewers_what_is_not_theirs() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    let run = id(&team.review_of(&pull, "complete").await["run"]);
    let patch = workshop::diff_of(&team.source, &[("cart.py", CART)]);
    team.admin
        .post(&team.api("/findings/1/fixes"), json!({"patch": patch, "mode": "propose_only"}))
        .await
        .expect(202);
    team.admin.post(&team.api("/setup-check"), json!({})).await.expect(202);
    team.fix_when(1, "proposed").await;
    sessions::verified(&team, sessions::Session::cheating().text()).await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let neighbour = team.admin.invite("neighbour", None, "viewer").await;
    let wares = TestRepo::new();
    wares.write("wares.py", "").commit("Open the stall");
    let stall = team.github.add_repository("other/stall", &wares);
    let own_repo = id(&neighbour.enrol(json!({"repository": stall.clone_url(), "kind": "github"})).await);
    team.admin.post("/api/v1/admin/teams", json!({"name": "Payments"})).await.expect(201);
    let ids = Ids { repo: team.repo, run, user: id(&viewer.read("/api/v1/me").await) };

    let state = async || {
        let paths = [
            team.api(""),
            team.api("/sessions"),
            team.api("/fixes/1"),
            team.api("/members"),
            team.run_api(&json!({"id": run}), ""),
        ];
        let mut state = Vec::new();
        for path in paths.iter().map(String::as_str).chain([
            "/api/v1/admin/tools",
            "/api/v1/admin/sessions",
            "/api/v1/admin/users",
            "/api/v1/admin/settings",
            "/api/v1/admin/invitations",
        ]) {
            state.push(team.admin.get(path).await.text);
        }
        (state, team.run_count(&pull).await, team.hosted.hooks())
    };
    let before = state().await;

    let (public, closed): (Vec<_>, Vec<_>) =
        route_table().into_iter().partition(|route| PUBLIC.contains(&&*route.path));
    assert_eq!(
        public.iter().map(|route| &*route.path).collect::<BTreeSet<_>>(),
        PUBLIC.iter().copied().collect()
    );
    for route in &closed {
        let (reads, in_repository) = (route.method == Method::GET, route.path.contains("{repo}"));
        let stranger = ask(&team.service.stranger(), route, ids).await;
        let is_for_programs = route.path.starts_with("/api/") || route.path == "/metrics";
        assert_refused(route, &stranger, if is_for_programs { 401 } else { 303 });
        assert!(stranger.status == 401 || stranger.header("location").starts_with("/sign-in"), "{route:?}");

        if in_repository {
            assert_refused(route, &ask(&neighbour, route, ids).await, 404);
        }
        if ["{run}", "{pull}", "{finding}", "{fix}", "{session}"].iter().any(|name| route.path.contains(name))
        {
            assert_refused(route, &ask(&neighbour, route, Ids { repo: own_repo, ..ids }).await, 404);
        }
        let is_personal = route.path.contains("/layouts");
        if is_for_admins(route) || (in_repository && !reads && !is_personal) {
            assert_refused(route, &ask(&viewer, route, ids).await, 403);
        }
        if reads {
            let seen = ask(&neighbour, route, Ids { repo: own_repo, ..ids }).await.text;
            assert!(PRIVATE_WORDS.iter().all(|word| !seen.contains(word)), "{route:?}: {seen}");
        }
        if reads && in_repository {
            // The ids are real, so the refusals above are not for want of anything to show.
            let status = ask(&team.admin, route, ids).await.status;
            assert!(
                ![403, 404].contains(&status) && status < 500,
                "{route:?} answers its maintainer {status}"
            );
        }
    }
    for person in [&neighbour, &viewer] {
        for action in ["review", "review_on_repository_key"] {
            person
                .form("/pulls/bulk", &[("action", action), ("pull", &format!("{}/1", team.repo))])
                .await
                .expect(303);
        }
    }
    let filtered = neighbour.read(&format!("/api/v1/pulls?repository={}&state=all", team.repo)).await;
    assert_eq!(filtered["items"], json!([]));
    assert_eq!(state().await, before);

    let document = team.service.stranger().read("/api/v1/openapi.json").await;
    assert_references_resolve(&document, &document);
    assert_describes_every_operation(&document);
}

fn assert_references_resolve(document: &Value, part: &Value) {
    if let Some(reference) = part["$ref"].as_str() {
        assert!(document.pointer(reference.trim_start_matches('#')).is_some(), "{reference} leads nowhere");
    }
    let children = part
        .as_array()
        .into_iter()
        .flatten()
        .chain(part.as_object().into_iter().flat_map(|object| object.values()));
    children.for_each(|child| assert_references_resolve(document, child));
}

fn assert_describes_every_operation(document: &Value) {
    let mut operation_ids = HashSet::new();
    let is_for_programs = |route: &Route| {
        ["/api/", "/webhooks/", "/healthz", "/readyz", "/metrics"]
            .iter()
            .any(|start| route.path.starts_with(start))
    };
    for Route { method, path } in route_table().into_iter().filter(is_for_programs) {
        let operation = &document["paths"][&path][method.as_str().to_lowercase()];
        assert!(operation_ids.insert(text(&operation["operationId"])), "{method} {path} repeats an id");
        assert_eq!(items(&operation["security"]).is_empty(), PUBLIC.contains(&&*path), "{method} {path}");

        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let declared: Vec<_> = parameters
            .filter(|one| one["in"] == "path")
            .map(|one| format!("{{{}}}", text(&one["name"])))
            .collect();
        assert_eq!(
            declared,
            path.split('/').filter(|segment| segment.starts_with('{')).collect::<Vec<_>>(),
            "{method} {path}"
        );
    }
}
