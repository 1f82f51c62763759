//! The Eval Center.

use reqwest::Method;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::past::{RESULTS, labelled_pulls, shop_with_a_past};
use tracegate_testkit::service::{FORGE_TOKEN, Reply, Service, id, reviewer};

use super::*;

const API: &str = "/api/v1/evaluations";

async fn team_with_a_past(service: Service) -> Team {
    let mut team = Team::before_enrolment(service, shop_with_a_past()).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    team
}

/// Once no worker has it. Fails unless it then has `status`.
async fn when(person: &Person, evaluation: i64, status: &str) -> Value {
    let is_at_rest = |it: &Value| it["status"] != "planning" && it["status"] != "running";
    let report = person.read_when(&format!("{API}/{evaluation}"), is_at_rest).await;
    assert_eq!(report["status"], status, "{report:#}");
    report
}

async fn ready(person: &Person, request: Value) -> i64 {
    id(&when(person, id(&person.post(API, request).await.expect(201).json()), "ready").await)
}

async fn start(person: &Person, evaluation: i64, request: Value) -> Reply {
    person.post(&format!("{API}/{evaluation}/start"), request).await
}

async fn upload(person: &Person, text: &str) -> Reply {
    person.send(person.request(Method::POST, &format!("{API}/import")).body(text.to_owned())).await
}

#[tokio::test]
async fn a_killed_worker_pays_for_no_reply_twice_and_a_second_run_stands_beside_the_first() {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "2").server().await;
    let mut worker = service.worker().await;
    let team = team_with_a_past(service).await;
    let first = ready(&team.admin, json!({"repository": team.repo})).await;
    team.admin.get("/evaluations/1").await.says("Estimate for 2 rows").says("$0.").says("Budget in tokens");
    assert!(team.provider.requests().is_empty());

    let hold = team.hold(ModelNode::Verifier);
    start(&team.admin, first, json!({})).await.expect(204);
    team.asked(ModelNode::Verifier, 1).await;
    team.admin.read_when(&format!("{API}/1"), |it| it["scored"] == 1).await;
    team.admin.get("/evaluations/1").await.says("Running: 1 of 2 rows").says("on 1 of 2 rows");
    worker.kill();
    hold.release();
    let _worker = team.service.worker().await;
    let report = when(&team.admin, first, "finished").await;
    assert_eq!(
        [&report["found"], &report["noisy"], &report["tested"]["provenance"]],
        [&json!(1), &json!(0), &json!("real_model")]
    );
    assert_eq!(
        [ModelNode::Planner, ModelNode::CodeAnalyst, ModelNode::Verifier].map(|node| team.calls_of(node)),
        [2, 4, 2]
    );
    assert_eq!(report["paid"]["calls"], team.provider.requests().len() - 1);
    team.admin.get("/evaluations/1/rows/1").await.says("on the bug&#39;s lines").says("read_file");

    team.provider.set_script(tracegate_testkit::reviewer::Reviewer::default().script());
    let second =
        ready(&team.admin, json!({"like": first, "setup": {"model": "cheaper", "without_graph": true}}))
            .await;
    start(&team.admin, second, json!({})).await.expect(204);
    assert!(when(&team.admin, second, "finished").await["paid"]["cost_micros"].is_null());
    assert_eq!(team.provider.requests().pop().unwrap().body["model"], "cheaper");
    let comparison = team.admin.read(&format!("{API}/1/against/2")).await;
    assert_eq!(
        comparison["paired"]["found"],
        json!({"rows": 1, "only_first": 1, "only_second": 0, "p_value": 1.0})
    );
    team.admin
        .get("/evaluations/1/against?other=2")
        .await
        .says("without the graph")
        .says("could be chance")
        .says("small sample");

    team.admin.get("/usage").await.says(">Evaluations</a>");
    assert_eq!(team.admin.read(&format!("{API}/use")).await["usage"]["calls"], 0);
    assert!(items(&team.admin.read("/api/v1/pulls?state=all").await["items"]).is_empty());
}

#[tokio::test]
async fn an_evaluation_is_its_repositorys_to_read_and_its_authors_to_pay_for() {
    let team = team_with_a_past(setup().await.up().await).await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    let neighbour = team.admin.invite("neighbour", None, "viewer").await;
    let history = json!({"repository": team.repo});
    member.use_model(&team.provider, "the-members-key").await;
    ready(&member, history.clone()).await;

    viewer.post(API, history.clone()).await.expect(403);
    viewer.post(API, json!({"setup": {"suite": "claimbench"}})).await.expect(403);
    upload(&viewer, RESULTS).await.expect(403);
    member.post(API, json!({"repository": team.repo, "key": "shared"})).await.expect(422);
    for request in [history, json!({"like": 1})] {
        neighbour.post(API, request).await.expect(404);
    }
    for rest in
        ["/1", "/1/rows", "/1/rows/1", "/1/against/1", "/1/export.csv", "/1/export.json", "/use?repository=1"]
    {
        viewer.get(&format!("{API}{rest}")).await.expect(200);
        neighbour.get(&format!("{API}{rest}")).await.expect(404);
    }
    assert!(!neighbour.get("/evaluations").await.text.contains("acme/shop"));
    start(&team.admin, 1, json!({})).await.expect(403);
    viewer.delete(&format!("{API}/1")).await.expect(403);

    let hold = team.hold(ModelNode::Planner);
    start(&member, 1, json!({})).await.expect(204);
    team.asked(ModelNode::Planner, 2).await;
    team.admin.post(&format!("{API}/1/stop"), json!({})).await.expect(204);
    assert_says(&when(&member, 1, "stopped").await["cause"]["message"], "admin stopped it");
    start(&member, 1, json!({})).await.expect(204);
    team.asked(ModelNode::Planner, 4).await;
    team.admin
        .delete(&team.api(&format!("/members/{}", id(&member.read("/api/v1/me").await))))
        .await
        .expect(204);
    hold.release();
    assert_says(&when(&team.admin, 1, "stopped").await["cause"]["message"], "lost the right");
    assert_eq!(team.calls_of(ModelNode::CodeAnalyst), 0);

    team.admin.delete(&team.api("")).await.expect(204);
    team.admin.get(&format!("{API}/1")).await.expect(404);
}

#[tokio::test]
async fn published_data_comes_from_a_file_or_an_address_and_a_bad_one_leaves_no_row() {
    let team = team().await;
    team.admin
        .get("/evaluations")
        .await
        .says("No evaluation yet")
        .says("github.com/Chloiris/TraceGate-Eval")
        .says("claim_stage_results.csv");
    upload(&team.admin, &RESULTS.replace("T3,plain_claim", "T3,plain"))
        .await
        .expect(422)
        .says("line 5, field `context_group`");
    assert!(items(&team.admin.read(API).await["items"]).is_empty());

    assert_eq!(upload(&team.admin, RESULTS).await.expect(201).json()["safe_success"], 2);
    let page = team.admin.get("/evaluations/1?measure=destructive&group=plain_claim&state=unknown").await;
    let page = page.says("imported").says("Destructive change, by group").says("/rows/4").text;
    assert!(!page.contains("<b>small") && !page.contains("/rows/3"));
    team.admin.get(&format!("{API}/1/export.csv")).await.says("\"'=1+1\"");
    assert_eq!(items(&team.admin.read(&format!("{API}/1/export.json")).await["results"]).len(), 4);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    let files = axum::Router::new()
        .route("/results", axum::routing::get(RESULTS))
        .route("/cases", axum::routing::get(labelled_pulls()));
    let _publisher =
        tokio_util::task::AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, files).into_future()));
    let download = async |file: &str, status: &str| {
        let fields = [("suite", "pull_requests"), ("source", &format!("{site}/{file}"))];
        let location =
            team.admin.form("/evaluations", &fields).await.expect(303).header("location").to_owned();
        when(&team.admin, location.rsplit('/').next().unwrap().parse().unwrap(), status).await
    };
    assert_eq!(download("results", "failed").await["cause"]["kind"], "egress");
    let mut settings = team.admin.read("/api/v1/admin/settings").await;
    settings["egress"]["listed"].as_array_mut().unwrap().push(site.clone().into());
    team.admin.put("/api/v1/admin/settings", settings).await.expect(204);
    assert_says(&download("absent", "failed").await["cause"]["message"], "HTTP 404");
    let results = download("results", "finished").await;
    assert_eq!([&results["setup"]["suite"], &results["tested"]["provenance"]], ["claimbench", "imported"]);

    let cases = id(&download("cases", "ready").await);
    team.provider.set_script(|_| tracegate_testkit::provider::Answer::json(json!({"claims": []})));
    start(&team.admin, cases, json!({"budget_tokens": 10})).await.expect(204);
    assert_eq!(when(&team.admin, cases, "stopped").await["cause"]["kind"], "run_budget");
    start(&team.admin, cases, json!({})).await.expect(204);
    assert_eq!(
        when(&team.admin, cases, "finished").await["confusion"]["stale"]["answers"],
        json!({"unknown": 1})
    );
    team.admin
        .get(&format!("/evaluations/{cases}"))
        .await
        .says("Confusion matrix")
        .says("2 by `manual_verified`");
    team.admin.get(&format!("{API}/1/against/{cases}")).await.expect(422);
}

#[tokio::test]
async fn the_teams_use_counts_the_decisions_that_stand() {
    let (team, pull) = reviewed().await;
    let neighbour = team.admin.invite("neighbour", None, "viewer").await;
    let counts = async |person: &Person, query: &str| {
        let report = person.read(&format!("{API}/use{query}")).await;
        ["/accepted", "/dismissed", "/fixed"].map(|field| report.pointer(field).unwrap().as_u64().unwrap())
    };
    dismiss(&team, &team.admin, "It is a header.").await;
    assert_eq!(counts(&team.admin, "").await, [0, 1, 0]);
    team.admin.put(&team.api("/findings/1/decision"), json!({"kind": "accepted"})).await.expect(200);
    team.provider.set_script(reviewer().script());
    team.source.write("cart.py", format!("{}# Mended.\n", tracegate_testkit::service::CART));
    push(&team, &pull, "complete").await;
    assert_eq!(counts(&team.admin, "?repository=1").await, [1, 0, 1]);
    assert_eq!([counts(&neighbour, "").await, counts(&team.admin, "?to=2020-01-01").await], [[0; 3]; 2]);
    assert_eq!(
        team.admin.read(&format!("{API}/use")).await["usage"]["calls"],
        team.provider.requests().len()
    );
    assert_eq!(neighbour.read(&format!("{API}/use")).await["usage"]["calls"], 0);
    team.admin.get("/evaluations/use").await.says("1 of 1").says("no benchmark");
}
