use std::time::Duration;

use serde_json::{Value, json};
use tracegate_domain::CauseKind::{
    self, BadAnswer, ContextWindow, KeyRefused, NoCredit, Provider, RateLimited,
};
use tracegate_domain::EgressPolicy;
use tracegate_llm::LlmError;
use tracegate_testkit::provider::{Answer, Hold};

use crate::support::{Setup, ask, ask_with_tools, network};

#[track_caller]
fn assert_cause(error: &LlmError, kind: CauseKind, phrase: &str) {
    let cause = error.cause();
    assert!(
        cause.kind == kind && cause.message.contains(phrase),
        "expected {kind} with `{phrase}`: {cause:?}"
    );
}

async fn assert_fails(answer: Answer, kind: CauseKind, phrase: &str, requests: usize) -> LlmError {
    let setup = Setup::answering([answer]).await;
    let error = setup.model().chat(&ask_with_tools()).await.expect_err(phrase);
    assert_cause(&error, kind, phrase);
    assert_eq!(setup.request_count(), requests, "{error}");
    error
}

fn error_body(status: u16, error: Value) -> Answer {
    Answer::status(status, json!({"error": error}))
}

#[tokio::test]
async fn what_no_retry_can_mend_ends_the_run() {
    for (answer, kind, phrase) in [
        (Answer::error(403, "Forbidden"), KeyRefused, "403"),
        (Answer::status(400, json!([{"error": {"message": "API key not valid."}}])), KeyRefused, "key"),
        (
            error_body(429, json!({"type": "insufficient_quota", "message": "Check your plan."})),
            NoCredit,
            "plan",
        ),
        (Answer::error(402, "Insufficient Balance"), NoCredit, "credit"),
        (error_body(200, json!({"code": 402, "message": "Pay up."})), NoCredit, "Pay up."),
        (Answer::error(404, "model 'small' not found"), Provider, "model's name"),
        (Answer::error(400, "Model Not Exist"), Provider, "model's name"),
        (Answer::raw("<!doctype html><title>Chat</title>"), Provider, "web page"),
        (Answer::error(400, "library/small does not support tools"), Provider, "JSON mode"),
        (Answer::error(500, "tools param requires --jinja flag"), Provider, "JSON mode"),
        (
            Answer::error(400, "\"auto\" tool choice requires --enable-auto-tool-choice"),
            Provider,
            "JSON mode",
        ),
        (Answer::error(404, "No endpoints found that support tool use."), Provider, "JSON mode"),
    ] {
        assert!(assert_fails(answer, kind, phrase, 1).await.ends_run(), "{phrase}");
    }
}

#[tokio::test]
async fn a_passing_failure_is_retried_a_bounded_number_of_times() {
    for (answer, kind, phrase) in [
        (Answer::error(429, "Slow down."), RateLimited, "429"),
        (Answer::error(500, "Oops."), Provider, "500"),
        (Answer::status(502, "<html>Bad gateway</html>"), Provider, "502"),
        (error_body(200, json!({"code": 503, "message": "No route."})), Provider, "No route."),
        (Answer::message(json!({"content": "{}"}), "error"), Provider, "502"),
        (Answer::raw(r#"{"choices": [{"mess"#), BadAnswer, "not a model's answer"),
        (Answer::raw(r#"{"choices": []}"#), BadAnswer, "not a model's answer"),
        (Answer::raw(""), BadAnswer, "not a model's answer"),
    ] {
        assert!(!assert_fails(answer.clone(), kind, phrase, 4).await.ends_run());
        let setup = Setup::answering([answer, Answer::text("Fine.")]).await;
        assert_eq!(setup.model().chat(&ask("Hello")).await.unwrap().turn.text, "Fine.");
    }
}

#[tokio::test]
async fn a_reply_that_is_no_answer_is_an_error() {
    let ending = |reason| Answer::message(json!({"content": "{\"findings\": []}"}), reason);
    for (answer, phrase) in [
        (Answer::empty(), "empty"),
        (Answer::text("<think>Only thoughts.</think>\n"), "empty"),
        (Answer::message(json!({"content": null, "reasoning": "Hmm."}), "tool_calls"), "empty"),
        (ending("length"), "cut off"),
        (ending("content_filter"), "filter"),
        (ending("insufficient_system_resource"), "broke"),
        (Answer::message(json!({"content": null, "refusal": "I cannot."}), "stop"), "I cannot."),
        (error_body(400, json!({"code": "content_filter", "message": "No."})), "filter"),
        (Answer::error(403, "Your input was flagged by moderation."), "filter"),
    ] {
        assert!(!assert_fails(answer, BadAnswer, phrase, 1).await.ends_run());
    }
}

#[tokio::test]
async fn overflow_names_the_window_when_the_server_does() {
    let stated = "This model's maximum context length is 8192 tokens. However, max_tokens asks for more.";
    for (answer, phrase) in [
        (Answer::error(400, stated), "has 8192 tokens"),
        (Answer::status(400, json!({"object": "error", "message": stated, "code": 400})), "has 8192 tokens"),
        (
            error_body(400, json!({"type": "exceed_context_size_error", "message": "", "n_ctx": 4096})),
            "has 4096",
        ),
        (Answer::error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "has 200000"),
        (error_body(400, json!({"code": "context_length_exceeded", "message": "No."})), "Lower the context"),
        (Answer::status(413, "<html></html>"), "Lower the context"),
    ] {
        assert_fails(answer, ContextWindow, phrase, 1).await;
    }
}

#[tokio::test]
async fn a_base_url_without_v1_fails_with_a_hint() {
    let mut setup = Setup::answering([Answer::text("Fine.")]).await;
    setup.profile.base_url.set_path("/");
    setup.profile.base_url.set_query(Some("key=hidden"));
    let error = setup.model().chat(&ask("Hello")).await.unwrap_err();
    assert_cause(&error, Provider, "ends in /v1");
    assert!(error.ends_run() && !error.to_string().contains("hidden"));
}

#[tokio::test]
async fn a_wrong_key_is_tried_once_and_shown_nowhere() {
    let mut setup = Setup::answering([Answer::text("Fine.")]).await;
    setup.provider.require_key("right");
    setup.key = Some("plain-words".to_owned());
    setup.options.parallel_calls = Some(1);
    let model = setup.model();
    let (first, second) = (ask("One"), ask("Two"));
    let (first, second) = tokio::join!(model.chat(&first), model.chat(&second));
    assert_eq!(first, second);
    let error = first.unwrap_err();
    assert_cause(&error, KeyRefused, "Incorrect API key");
    assert!(!format!("{error} {error:?} {:?}", model.profile()).contains("plain-words"));
    assert_eq!(setup.request_count(), 1);

    setup.key = Some("two\nlines".to_owned());
    assert_eq!(setup.model().chat(&ask("Hello")).await, Err(LlmError::KeyMalformed));
    setup.key = Some(" right\r\n".to_owned());
    assert_eq!(setup.model().chat(&ask("Hello")).await.unwrap().turn.text, "Fine.");
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_replaces_the_backoff_unless_it_is_too_long() {
    let limited = |seconds| Answer::error(429, "Slow down.").with_header("retry-after", seconds);
    let mut setup = Setup::answering([limited("0"), Answer::text("Fine.")]).await;
    setup.options.first_backoff = Duration::MAX;
    assert_eq!(setup.model().chat(&ask("Hello")).await.unwrap().turn.text, "Fine.");
    assert_fails(limited("3600"), RateLimited, "a wait of 3600 s", 1).await;
}

#[tokio::test]
async fn a_call_that_uses_up_its_time_is_a_timeout() {
    let mut setup = Setup::answering([Answer::text("Late.").held(&Hold::default())]).await;
    setup.options.timeout = Duration::from_millis(50);
    assert_cause(&setup.model().chat(&ask("Hello")).await.unwrap_err(), CauseKind::Timeout, "timed out");
    assert!(setup.request_count() <= 1);
}

#[tokio::test]
async fn an_endpoint_that_is_not_listed_gets_no_request() {
    let setup = Setup::answering([Answer::text("Fine.")]).await;
    let client = network().client(&EgressPolicy::default()).unwrap();
    let error = setup.model_through(client).chat(&ask("Hello")).await.unwrap_err();
    assert_cause(&error, CauseKind::Egress, "administrator");
    assert!(error.ends_run());
    assert_eq!(setup.request_count(), 0);
}
