use futures::future::join_all;
use serde_json::{Value, json};
use tracegate_domain::{CauseKind, Preset, Usage};
use tracegate_llm::{LlmError, estimate_tokens};
use tracegate_testkit::provider::{Answer, Hold};

use crate::support::{Setup, ask, ask_for_json};

/// About 20,000 tokens.
fn long_prompt() -> String {
    "    total = price * quantity + shipping(order)\n".repeat(1_700)
}

#[tokio::test]
async fn an_answer_to_a_prompt_that_the_server_cut_does_not_count() {
    for read in [300, 2_050, 4_096, 8_192] {
        let setup = Setup::answering([Answer::text("No findings.").with_usage(read, 5)]).await;
        let cause = setup.model().chat(&ask(&long_prompt())).await.unwrap_err().cause();
        assert_eq!(cause.kind, CauseKind::ContextWindow);
        assert!(cause.message.contains("OLLAMA_CONTEXT_LENGTH"), "{cause}");
    }
}

#[tokio::test]
async fn cached_tokens_and_text_that_packs_well_raise_no_alarm() {
    let rulers = format!("# {}\n{}pass\n", "=".repeat(78), " ".repeat(32)).repeat(500);
    for (prompt, usage) in [
        (long_prompt(), json!({"prompt_tokens": 40, "prompt_tokens_details": {"cached_tokens": 18_000}})),
        (long_prompt(), json!({"prompt_tokens": 40, "cache_read_input_tokens": 18_000})),
        (long_prompt(), json!({"prompt_tokens": 0})),
        (rulers, json!({"prompt_tokens": 3_000})),
    ] {
        let setup = Setup::answering([Answer::text("Fine.").with_raw_usage(usage)]).await;
        assert!(setup.model().chat(&ask(&prompt)).await.unwrap().usage.input_tokens >= 3_000);
    }
}

#[tokio::test]
async fn a_prompt_beyond_the_configured_window_is_not_sent() {
    let mut setup = Setup::answering([Answer::text("Fine.")]).await;
    setup.profile.context_window = 4_096;
    let model = setup.model();
    assert_eq!(model.prompt_room(), 3_072);
    assert_eq!(model.chat(&ask(&long_prompt())).await.unwrap_err().cause().kind, CauseKind::ContextWindow);
    assert_eq!(setup.request_count(), 0);
}

#[tokio::test]
async fn usage_is_priced_and_an_estimate_says_so() {
    let answers =
        [Answer::text("One.").with_usage(100, 10), Answer::text("Two.").with_raw_usage(Value::Null)];
    let mut setup = Setup::answering(answers).await;
    (setup.profile.prices.input_price, setup.profile.prices.output_price) = (Some(2.0), Some(8.0));
    let model = setup.model();
    let counted = Usage {
        calls: 1,
        input_tokens: 100,
        output_tokens: 10,
        cost_micros: Some(280),
        known_cost_micros: 280,
        ..Usage::default()
    };
    assert_eq!(model.chat(&ask("One")).await.unwrap().usage, counted);
    let guessed = model.chat(&ask("Two")).await.unwrap().usage;
    assert!(guessed.estimated && guessed.input_tokens > 0 && guessed.output_tokens > 0);
    assert_eq!(model.usage().tokens(), 110 + guessed.tokens());
}

#[tokio::test]
async fn parallel_calls_cannot_overshoot_the_budget() {
    let mut setup = Setup::answering([Answer::text("Long.").with_usage(5, 8_000)]).await;
    setup.options.token_budget = Some(20_000);
    let model = setup.model();
    let requests: Vec<_> = (0..8).map(|number| ask(&format!("Part {number}"))).collect();
    let results = join_all(requests.iter().map(|request| model.chat(request))).await;
    assert_eq!((model.usage().tokens(), setup.request_count()), (16_010, 2));
    let refusals = results.iter().filter(|result| matches!(result, Err(LlmError::Budget { .. })));
    assert_eq!(refusals.count(), 6);
}

#[tokio::test]
async fn a_cancelled_call_gives_back_its_slot_and_its_reservation() {
    let mut setup =
        Setup::answering([Answer::text("Late.").held(&Hold::default()), Answer::text("Fine.")]).await;
    (setup.options.token_budget, setup.options.parallel_calls) = (Some(10_000), Some(1));
    let (model, request) = (setup.model(), ask("One"));
    tokio::select! {
        result = model.chat(&request) => panic!("a held call ended with {result:?}"),
        () = setup.provider.wait_for_requests(1) => {}
    }
    assert_eq!(model.chat(&ask("Two")).await.unwrap().turn.text, "Fine.");
}

#[tokio::test]
async fn each_preset_gets_the_limit_and_format_that_it_reads() {
    let mut setup = Setup::answering([Answer::text("{}")]).await;
    for (preset, limit, format) in [
        (Preset::Openai, "max_completion_tokens", "json_schema"),
        (Preset::Deepseek, "max_tokens", "json_object"),
        (Preset::Ollama, "max_tokens", "json_schema"),
    ] {
        (setup.profile.preset, setup.profile.model) = (preset, preset.to_string());
        setup.model().chat(&ask_for_json()).await.unwrap();
        let body = setup.last_body();
        let names: Vec<_> = body.as_object().unwrap().keys().collect();
        assert_eq!(names, ["model", "messages", limit, "response_format"]);
        assert_eq!(body["response_format"]["type"], format);
    }
}

#[tokio::test]
async fn a_refused_parameter_is_dropped_once_for_the_whole_run() {
    let mut setup = Setup::answering([Answer::empty()]).await;
    setup.options.retries = 0;
    setup.provider.set_script(|request| {
        let refused = ["response_format", "max_tokens", "max_completion_tokens"];
        match refused.into_iter().find(|name| request.body.get(name).is_some()) {
            Some(name) => Answer::error(400, &format!("Unsupported parameter: '{name}'.")),
            None => Answer::text("{}"),
        }
    });
    let (model, mut request) = (setup.model(), ask_for_json());
    model.chat(&request).await.unwrap();
    assert_eq!(setup.request_count(), 5);
    request.messages.extend(ask("Again").messages);
    model.chat(&request).await.unwrap();
    assert_eq!(setup.request_count(), 6);

    setup.provider.set_script(|_| Answer::error(400, "Neither response_format nor max_tokens is at fault."));
    request.messages.extend(ask("And again").messages);
    assert_eq!(setup.model().chat(&request).await.unwrap_err().cause().kind, CauseKind::Provider);
}

#[test]
fn dense_text_counts_for_more_than_a_quarter_of_its_characters() {
    assert_eq!(estimate_tokens(""), 0);
    assert!(estimate_tokens("合计金额不能为负数") >= 9);
    assert!(estimate_tokens("[10, 20, 30, 40]") >= 15);
    assert!((9..=18).contains(&estimate_tokens("The total of a cart is never below zero")));
}

#[tokio::test]
async fn ollama_gets_one_call_at_a_time_unless_told_otherwise() {
    let mut setup = Setup::answering([Answer::text("Fine.")]).await;
    assert_eq!(setup.model().parallel_calls(), 4);
    setup.profile.preset = tracegate_domain::Preset::Ollama;
    assert_eq!(setup.model().parallel_calls(), 1);
    setup.options.parallel_calls = Some(2);
    assert_eq!(setup.model().parallel_calls(), 2);
}
