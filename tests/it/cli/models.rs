use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use super::support::{MODEL_KEY, Shell, fault, shop};

#[tokio::test]
async fn anthropic_a_light_model_and_headers_are_set_like_any_setting() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    provider.require_key(MODEL_KEY);
    let (repo, mut shell) = (shop(), Shell::with_model(&provider));
    let file = "llm_preset = 'anthropic'\nllm_headers = ['X-One: canary-one', 'X-Two: canary-two']\n\
                llm_input_price = 3\nllm_output_price = 15\nllm_cache_read_price = 0.3\nllm_cache_write_price = 3.75";
    std::fs::write(shell.home().join("settings.toml"), file).unwrap();
    shell.set("TRACEGATE_CONFIG", "settings.toml").set("TRACEGATE_LOG", "trace");

    let report = shell.review(&repo, &["--json"]).await.exits(0).never_says("canary-").json();
    assert!(
        report["usage"]["cache_read_tokens"].as_u64() > Some(0) && report["usage"]["cost_micros"].is_u64()
    );
    assert_eq!(provider.requests()[0].header("x-two"), Some("canary-two"));
    let analyst = provider
        .requests()
        .into_iter()
        .find(|request| ModelNode::of(request) == Some(ModelNode::CodeAnalyst));
    let shared = analyst.unwrap().body["messages"][0]["content"][0].to_string();
    assert!(
        shared.contains("cache_control")
            && shared.contains("Give a discount")
            && !shared.contains("sum(prices)")
    );
    shell.review(&repo, &["--llm-light-model", "mini"]).await.exits(0).prints("at least $");
    shell.review(&repo, &["--llm-light-input-price", "1"]).await.exits(2).notes("TRACEGATE_LLM_LIGHT_MODEL");
    shell.set("TRACEGATE_LLM_HEADERS", "canary-without-a-name");
    shell.review(&repo, &[]).await.exits(2).notes("Header 1 is not of the form").never_says("canary-");
}
