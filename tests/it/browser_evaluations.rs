//! The Eval Center in Chromium. `tests/browser/evaluations.js` is the person.

use serde_json::json;
use tracegate_testkit::provider::{Answer, ProviderRequest, ScriptedProvider};
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::past::{RESULTS, shop_with_a_past};
use tracegate_testkit::service::{MODEL_KEY, reviewer};

use crate::browser::act;
use crate::story::setup;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_member_imports_results_runs_two_benchmarks_and_compares() {
    let script = |request: &ProviderRequest| match ModelNode::of(request) {
        Some(_) => reviewer().answer(request),
        None => {
            Answer::json(json!({"reason": "<img src=x> It is old.", "decision": "preserve", "claims": []}))
        }
    };
    let (service, provider, source) =
        (setup().await.up().await, ScriptedProvider::start(script).await, shop_with_a_past());
    let admin = service.first_administrator().await;
    admin.use_model(&provider, MODEL_KEY).await;
    admin.enrol(json!({"repository": source.path()})).await;
    act("evaluations.js", json!({"site": service.url, "results": RESULTS})).await;
}
