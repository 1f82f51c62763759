//! What tokens and sessions reach, and when they end.

use reqwest::Method;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{PASSWORD, id};
use tracegate_web::route_table;

use super::*;

const TOKENS: &str = "/api/v1/me/api-tokens";
const SIGN_INS: &str = "/api/v1/me/sign-ins";

async fn token(person: &Person, mut wish: Value) -> String {
    wish["name"] = "ci".into();
    text(&person.post(TOKENS, wish).await.expect(201).json()["token"]).to_owned()
}

#[tokio::test]
async fn each_scope_is_refused_on_every_route_beyond_it() {
    let (team, _) = reviewed().await;
    let script = team.service.stranger();
    let is_refused = async |token: &str, method: &Method, path: &str| {
        let filled = path.split('/').map(|segment| if segment.starts_with('{') { "1" } else { segment });
        let request = script.request(method.clone(), &filled.collect::<Vec<_>>().join("/"));
        let reply = script.send(request.bearer_auth(token)).await;
        reply.status == 403 && reply.text.contains("token")
    };
    let mut routes = route_table();
    routes.retain(|route| route.path.starts_with("/api/v1/") && !route.path.ends_with("openapi.json"));
    let (upload, read) = (
        token(&team.admin, json!({"scope": "upload"})).await,
        token(&team.admin, json!({"scope": "read"})).await,
    );
    let write = token(&team.admin, json!({})).await;

    let mut uploads = Vec::new();
    for route in &routes {
        let (method, path) = (&route.method, route.path.trim_start_matches("/api/v1"));
        let is_own = path.starts_with("/admin") || (path.starts_with("/me/") && !path.contains("notices"));
        assert_eq!(
            is_refused(&read, method, &route.path).await,
            is_own || method != Method::GET,
            "{route:?}"
        );
        assert!(!is_own || is_refused(&write, method, &route.path).await, "{route:?}");
        if !is_refused(&upload, method, &route.path).await {
            uploads.push(format!("{method} {path}"));
        }
    }
    uploads.sort();
    let sessions = "/repositories/{repo}/sessions";
    assert_eq!(
        uploads,
        ["GET /me", "GET /repositories", &format!("GET {sessions}/{{session}}"), &format!("POST {sessions}")]
    );

    let enrol = |enrolment: Value| script.request(Method::POST, "/api/v1/repositories").json(&enrolment);
    let local = json!({"repository": team.source.path()});
    script.send(enrol(local.clone()).bearer_auth(&write)).await.expect(403).says("Only an administrator");
    script
        .send(enrol(local).bearer_auth(token(&team.admin, json!({"scope": "full"})).await))
        .await
        .expect(201);

    let narrow = token(&team.admin, json!({"repository": 2})).await;
    let get = async |path: &str| script.send(script.request(Method::GET, path).bearer_auth(&narrow)).await;
    assert_eq!(items(&get("/api/v1/repositories").await.json()).iter().map(id).collect::<Vec<_>>(), [2]);
    get("/api/v1/repositories/2").await.expect(200);
    for path in ["/api/v1/repositories/1", "/api/v1/pulls", "/api/v1/me/notices"] {
        get(path).await.expect(403);
    }
}

#[tokio::test]
async fn every_token_expires_and_none_outlives_the_one_that_made_it() {
    let service = setup().await.up().await;
    let (admin, script) = (service.first_administrator().await, service.stranger());
    for wish in [json!({"days": 0}), json!({"days": 367}), json!({"repository": 9}), json!({"name": " "})] {
        let mut named = json!({"name": "ci"});
        named.as_object_mut().unwrap().extend(wish.as_object().unwrap().clone());
        admin.post(TOKENS, named).await.expect(422);
    }
    let parent = token(&admin, json!({"scope": "full", "days": 2})).await;
    let child = script.request(Method::POST, TOKENS).json(&json!({"name": "child", "days": 366}));
    script.send(child.bearer_auth(parent)).await.expect(201);
    token(&admin, json!({})).await;
    let days = |it: &Value| {
        (it["expires_at"].as_i64().unwrap() - it["created_at"].as_i64().unwrap() + 3_600_000) / 86_400_000
    };
    assert_eq!(items(&admin.read(TOKENS).await).iter().map(days).collect::<Vec<_>>(), [90, 2, 2]);
}

#[tokio::test]
async fn a_person_sees_where_they_are_signed_in_and_ends_it() {
    let service = setup().await.up().await;
    let admin = service.first_administrator().await;
    let (colleague, others) =
        (admin.invite("colleague", None, "viewer").await, [(); 2].map(|()| service.stranger()));
    for (browser, agent) in others.iter().zip(["Phone", "Tablet"]) {
        let form = [("login", "admin"), ("password", PASSWORD)];
        browser
            .send(browser.request(Method::POST, "/sign-in").form(&form).header("user-agent", agent))
            .await
            .expect(303);
    }
    let all = admin.read(SIGN_INS).await;
    assert_eq!(items(&all).iter().filter(|it| it["current"] == true).count(), 1);
    let phone = items(&all).iter().find(|it| it["user_agent"] == "Phone").unwrap();
    assert_eq!((items(&all).len(), text(&phone["address"])), (3, "127.0.0.1"));

    colleague.delete(&format!("{SIGN_INS}/{}", id(phone))).await.expect(404);
    admin.delete(&format!("{SIGN_INS}/{}", id(phone))).await.expect(204);
    others[0].get(SIGN_INS).await.expect(401);
    others[1].read(SIGN_INS).await;
    admin.delete(SIGN_INS).await.expect(204);
    others[1].get(SIGN_INS).await.expect(401);
    assert_eq!(
        (items(&admin.read(SIGN_INS).await).len(), items(&colleague.read(SIGN_INS).await).len()),
        (1, 1)
    );
}

#[tokio::test]
async fn disabling_a_sponsor_ends_their_stream_their_tokens_and_the_review_on_their_key() {
    let team = team().await;
    let sponsor = team.admin.invite("sponsor", Some(team.repo), "maintainer").await;
    sponsor.use_model(&team.provider, "the-sponsors-key").await;
    sponsor.put(&team.api("/payer"), json!({"payer": "mine"})).await.expect(204);
    let (secret, hold) = (token(&sponsor, json!({})).await, team.hold(ModelNode::Planner));
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::Planner, 1).await;
    let stream = sponsor.listen(&team.run_api(&team.run(&pull, 1).await, "/stream"), None).await;

    let stand = async |disabled: bool| {
        team.admin
            .put("/api/v1/admin/users/2", json!({"is_admin": false, "disabled": disabled}))
            .await
            .expect(204)
    };
    stand(true).await;
    assert!(stream.rest().await.iter().all(|event| event.name.as_deref() != Some("end")));
    hold.release();
    assert_eq!(team.review_of(&pull, "waiting").await["cause"]["kind"], "key_missing");
    assert_eq!(team.provider.requests().len(), 1);

    stand(false).await;
    sponsor.get("/api/v1/me").await.expect(401);
    sponsor.send(sponsor.request(Method::GET, "/api/v1/me").bearer_auth(secret)).await.expect(401);
}
