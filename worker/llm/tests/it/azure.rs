use serde_json::json;
use tracegate_domain::Preset;
use tracegate_testkit::provider::Answer;

use crate::support::{Setup, ask};

#[tokio::test]
async fn both_addresses_get_the_key_in_its_own_header() {
    let usage =
        json!({"prompt_tokens": 50, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 30}});
    let mut setup = Setup::answering([Answer::text("Fine.").with_raw_usage(usage)]).await.of(Preset::Azure);
    setup.key = Some("canary".to_owned());
    setup.provider.require_key("canary");
    for (query, called) in [
        (None, "/openai/v1/chat/completions"),
        (Some("api-version=2024-10-21"), "/openai/deployments/small/chat/completions?api-version=2024-10-21"),
    ] {
        setup.profile.base_url.set_query(query);
        let usage = setup.model().chat(&ask("Hello")).await.unwrap().usage;
        assert_eq!((usage.input_tokens, usage.cache_read_tokens), (50, 30));
        let request = setup.provider.requests().pop().unwrap();
        assert_eq!((request.uri.to_string().as_str(), request.header("authorization")), (called, None));
        assert!(request.body["max_completion_tokens"].is_u64());
    }
}

#[tokio::test]
async fn the_content_filter_and_a_missing_deployment_are_failures_with_their_cause() {
    let results = json!({
        "hate": {"filtered": false, "severity": "safe"},
        "violence": {"filtered": true, "severity": "high"},
        "jailbreak": {"filtered": true, "detected": true},
    });
    let inner = json!({"code": "ResponsibleAIPolicyViolation", "content_filter_result": results});
    let prompt = json!({"error": {"code": "content_filter", "message": "Filtered.", "innererror": inner}});
    let answer = json!({"choices": [{"finish_reason": "content_filter", "content_filter_results": results}]});
    let missing = json!({"error": {"code": "DeploymentNotFound", "message": "It does not exist."}});
    for (answer, words) in [
        (Answer::status(400, prompt), "refused the prompt over violence (high), jailbreak."),
        (Answer::raw(answer), "stopped the answer over violence (high), jailbreak."),
        (Answer::status(404, missing), "does not offer this model"),
    ] {
        let setup = Setup::answering([answer]).await.of(Preset::Azure);
        let error = setup.model().chat(&ask("Hello")).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(setup.request_count(), 1);
    }
}
