//! Other providers, gateways and the light model, from the form to the report.

use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, MODEL_KEY};

use super::*;

const PASS: &str = "canary-of-the-gateway";

#[tokio::test]
async fn each_provider_is_set_up_tested_and_reviews_with_its_light_model_through_a_gateway() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    team.provider.require_key(MODEL_KEY);
    let (origin, headers) = (team.provider.origin(), format!("X-Gateway: {PASS}\r\n"));
    for (preset, address) in
        [("anthropic", format!("{origin}v1")), ("azure", format!("{origin}?api-version=2024-10-21"))]
    {
        let form = [("preset", preset), ("base_url", &address), ("model", "large"), ("light_model", "mini")];
        let secrets = [("api_key", MODEL_KEY), ("headers", &headers)];
        team.admin.form("/settings/model", &[&form[..], &secrets].concat()).await.expect(303);
        team.admin.form("/settings/model", &form).await.expect(303);
        let earlier = team.provider.requests().len();
        team.admin
            .post("/api/v1/me/model/test", json!({}))
            .await
            .expect(200)
            .says("called a tool")
            .says("mini, answered");

        let report = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
        assert_eq!(each(&report["findings"], "title"), [FAULT_TITLE]);
        assert_eq!(
            [&report["run"]["model"]["name"], &report["run"]["model"]["light_name"]],
            ["large", "mini"]
        );
        let requests = team.provider.requests().split_off(earlier);
        assert!(requests.iter().any(|request| ModelNode::of(request) == Some(ModelNode::Planner)));
        for request in &requests[2..] {
            let is_light =
                matches!(ModelNode::of(request), Some(ModelNode::Planner | ModelNode::ReportComposer));
            assert_eq!(request.body["model"], if is_light { "mini" } else { "large" });
            assert_eq!(request.header("x-gateway"), Some(PASS));
            assert_eq!(request.body.get("output_config").is_some(), preset == "anthropic");
        }
    }
    for path in ["/settings", "/api/v1/me/model"] {
        assert!(!team.admin.get(path).await.says("x-gateway").text.contains(PASS));
    }
}

#[tokio::test]
async fn headers_are_checked_and_stay_with_their_address() {
    let team = team().await;
    let save = async |address: reqwest::Url, headers: Value| {
        let model = json!({"preset": "custom", "base_url": address, "model": "m", "api_key": "key", "headers": headers});
        team.admin.put("/api/v1/me/model", model).await
    };
    let (first, second) = (|| team.provider.base_url(), || team.provider.origin());
    save(first(), json!({"Transfer-Encoding": "chunked"})).await.expect(422).says("hop-by-hop");
    let refusal =
        save(first(), json!({"X-Gateway": format!("{PASS}\r\nHost: example.com")})).await.expect(422);
    assert!(!refusal.says("one line").text.contains(PASS));

    save(first(), json!({"X-Gateway": PASS})).await.expect(204);
    save(second(), Value::Null).await.expect(422).says("enter the headers again");
    save(second(), json!({})).await.expect(204);
    assert_eq!(team.admin.read("/api/v1/me/model").await["headers"], json!([]));
}
