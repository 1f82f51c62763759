use serde_json::{Value, json};
use tracegate_domain::{CauseKind, Preset, Prices, ToolMode};
use tracegate_llm::{Message, Request, Turn};
use tracegate_testkit::provider::Answer;

use crate::support::{Setup, ask, ask_for_json, ask_with_tools, random};

async fn anthropic<const N: usize>(answers: [Answer; N]) -> Setup {
    Setup::answering(answers).await.of(Preset::Anthropic)
}

fn read_files() -> Answer {
    Answer::tool_calls(["a.py", "b.py"].map(|path| ("read_file", json!({"path": path}))))
}

fn with_results(mut request: Request, turn: Turn) -> Request {
    let result = |call: &tracegate_llm::ToolCall| Message::ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: "x = 1".to_owned(),
    };
    let results: Vec<_> = turn.tool_calls.iter().map(result).collect();
    request.messages.push(Message::Assistant(turn));
    request.messages.extend(results);
    request
}

fn block_types(message: &Value) -> Vec<&str> {
    message["content"].as_array().into_iter().flatten().filter_map(|block| block["type"].as_str()).collect()
}

#[tokio::test]
async fn calls_and_thinking_go_back_with_their_results_also_after_a_replay() {
    let mut setup = anthropic([read_files().after_thinking("Both matter."), Answer::text("Done.")]).await;
    setup.key = Some("canary".to_owned());
    setup.provider.require_key("canary");
    let mut request = ask_with_tools();
    request.messages.insert(0, Message::System("Review.".to_owned()));
    setup.model().chat(&request).await.unwrap();

    let replayed = setup.model().chat(&request).await.unwrap();
    assert!(replayed.replayed);
    assert_eq!(replayed.turn.tool_calls[1].arguments, r#"{"path":"b.py"}"#);
    let answer = setup.model().chat(&with_results(request.clone(), replayed.turn.clone())).await.unwrap();
    assert_eq!(answer.turn.text, "Done.");
    let body = setup.last_body();
    assert_eq!(
        (&body["system"][0]["text"], &body["tools"][0]["name"]),
        (&json!("Review."), &json!("read_file"))
    );
    assert_eq!(block_types(&body["messages"][1]), ["thinking", "tool_use", "tool_use"]);
    assert_eq!(block_types(&body["messages"][2]), ["tool_result", "tool_result"]);
    assert_eq!(setup.provider.requests()[0].header("authorization"), None);

    let mut shortened = replayed.turn;
    shortened.tool_calls.truncate(1);
    setup.model().chat(&with_results(request, shortened)).await.unwrap();
    assert_eq!(block_types(&setup.last_body()["messages"][1]), ["thinking", "tool_use"]);
}

#[tokio::test]
async fn thinking_that_holds_a_secret_is_left_out_since_masking_would_break_its_signature() {
    let thought = format!("The key is ghp_{}", random(36));
    let setup = anthropic([read_files().after_thinking(&thought), Answer::text("Done.")]).await;
    let turn = setup.model().chat(&ask_with_tools()).await.unwrap().turn;
    setup.model().chat(&with_results(ask_with_tools(), turn)).await.unwrap();
    assert_eq!(block_types(&setup.last_body()["messages"][1]), ["tool_use", "tool_use"]);
}

#[tokio::test]
async fn what_requests_share_is_written_to_the_cache_once_and_then_read_at_its_own_price() {
    let mut setup = anthropic([Answer::text("One."), read_files()]).await;
    let [input_price, output_price, cache_read_price, cache_write_price] = [10.0, 0.0, 1.0, 12.0].map(Some);
    setup.profile.prices = Prices { input_price, output_price, cache_read_price, cache_write_price };
    let batch = |name: &str| {
        let [instructions, shared, own] = ["rule ", "fact ", name].map(|word| word.repeat(1_500));
        Request {
            messages: vec![Message::System(instructions), Message::User(shared), Message::User(own)],
            ..ask_with_tools()
        }
    };
    let model = setup.model();
    let first = model.chat(&batch("left ")).await.unwrap().usage;
    assert_eq!((first.cache_read_tokens, first.cache_write_tokens), (0, first.input_tokens));

    let (mut request, mut earlier) = (batch("next "), None);
    for _ in 0..3 {
        let reply = model.chat(&request).await.unwrap();
        let (read, written) = (reply.usage.cache_read_tokens, reply.usage.cache_write_tokens);
        assert!(earlier.map_or(read > 3_500 && written > 1_500, |whole| read == whole), "{:?}", reply.usage);
        assert_eq!(reply.usage.cost_micros, Some(read + 12 * written));
        (request, earlier) = (with_results(request, reply.turn), Some(reply.usage.input_tokens));
    }
    let once = model.chat(&ask(&"once ".repeat(1_500))).await.unwrap().usage;
    assert_eq!((once.cache_write_tokens, once.estimated), (0, false));
}

#[tokio::test]
async fn a_schema_is_cut_down_to_what_can_be_enforced() {
    let setup = anthropic([Answer::text("{}")]).await;
    let item = json!({"type": "object", "properties": {"maximum": {"type": "string", "maxLength": 9, "description": "Short."}}});
    let schema =
        json!({"type": "object", "properties": {"all": {"type": "array", "maxItems": 3, "items": item}}});
    setup.model().chat(&Request { answer_schema: Some(schema), ..ask("List.") }).await.unwrap();
    let sent = &setup.last_body()["output_config"]["format"]["schema"]["properties"]["all"]["items"];
    assert_eq!(
        sent["properties"]["maximum"],
        json!({"type": "string", "description": "Short. (maxLength: 9)"})
    );
    assert_eq!(setup.request_count(), 1);
}

#[tokio::test]
async fn a_refused_format_or_breakpoint_is_dropped_for_the_rest_of_the_run() {
    let refusals =
        ["'small' does not support output format.", "cache_control: Extra inputs are not permitted"];
    let [format, breakpoint] = refusals.map(|message| Answer::error(400, message));
    let setup = anthropic([format, breakpoint, Answer::text("{}")]).await;
    let model = setup.model();
    model.chat(&ask_with_tools()).await.unwrap();
    model.chat(&ask_for_json()).await.unwrap();
    let has = |body: &Value| ["output_config", "cache_control"].map(|name| body.to_string().contains(name));
    let sent: Vec<_> = setup.provider.requests().iter().map(|request| has(&request.body)).collect();
    assert_eq!(sent, [[true, true], [false, true], [false, false], [false, false]]);
}

#[tokio::test]
async fn a_model_with_a_lower_limit_on_its_answers_is_asked_for_less() {
    let setup = anthropic([Answer::error(400, "max_tokens: 16384 > 8192"), Answer::text("Fine.")]).await;
    setup.model().chat(&ask("Hello")).await.unwrap();
    assert_eq!(setup.last_body()["max_tokens"], 8_192);
}

#[tokio::test]
async fn tools_work_in_json_mode_too() {
    let mut setup =
        anthropic([Answer::json(json!({"tool_calls": [{"name": "read_file", "arguments": {}}]}))]).await;
    setup.profile.tool_mode = ToolMode::Json;
    let turn = setup.model().chat(&ask_with_tools()).await.unwrap().turn;
    setup.model().chat(&with_results(ask_with_tools(), turn)).await.unwrap();
    let body = setup.last_body();
    assert_eq!((body.get("tools"), body.get("output_config")), (None, None));
    assert_eq!(block_types(&body["messages"][1]), ["text"]);
}

#[tokio::test]
async fn every_bad_ending_and_error_has_its_cause() {
    use CauseKind::*;
    let ending = |reason| Answer::message(json!({"content": "{\"findings\": []}"}), reason);
    let refusal = json!({"content": [], "stop_reason": "refusal", "stop_details": {"category": "cyber"}});
    for (answer, kind, words, requests) in [
        (ending("max_tokens"), BadAnswer, "cut off", 1),
        (ending("model_context_window_exceeded"), ContextWindow, "filled the model's context window", 1),
        (ending("pause_turn"), BadAnswer, "pause_turn", 1),
        (Answer::raw(refusal), BadAnswer, "refused to answer. It said: cyber", 1),
        (Answer::empty().after_thinking("Hmm."), BadAnswer, "empty", 1),
        (
            Answer::error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
            ContextWindow,
            "has 200000",
            1,
        ),
        (
            Answer::error(400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
            ContextWindow,
            "has 200000",
            1,
        ),
        (
            Answer::error(400, "Your credit balance is too low to access the Anthropic API."),
            NoCredit,
            "credit",
            1,
        ),
        (Answer::error(401, "invalid x-api-key"), KeyRefused, "refused the key", 1),
        (Answer::error(404, "model: small"), Provider, "does not offer this model", 1),
        (Answer::error(429, "Slow down.").with_header("retry-after", "0"), RateLimited, "Slow down.", 4),
        (Answer::error(429, "Slow down.").with_header("retry-after", "900"), RateLimited, "900 s", 1),
        (Answer::error(529, "Overloaded"), Provider, "529. It said: Overloaded", 4),
    ] {
        let setup = anthropic([answer]).await;
        let cause = setup.model().chat(&ask("Hello")).await.unwrap_err().cause();
        assert!(cause.message.contains(words), "{cause}");
        assert_eq!((cause.kind, setup.request_count()), (kind, requests), "{cause}");
    }
}
