use serde_json::json;
use tracegate_domain::ToolMode;
use tracegate_llm::{Message, Model, Request, Turn};
use tracegate_testkit::provider::Answer;

use crate::support::{Setup, ask_with_tools};

/// Answers each call with its own arguments, until the model is done.
async fn converse(model: &Model, mut request: Request) -> Turn {
    loop {
        let turn = model.chat(&request).await.expect("a reply").turn;
        if turn.tool_calls.is_empty() {
            return turn;
        }
        request.messages.push(Message::Assistant(turn.clone()));
        for call in turn.tool_calls {
            request.messages.push(Message::ToolResult {
                call_id: call.id,
                name: call.name,
                content: call.arguments,
            });
        }
    }
}

#[tokio::test]
async fn sloppy_native_calls_still_make_a_conversation_that_a_strict_server_takes() {
    let calls = json!([
        {"function": {"name": "read_file", "arguments": {"path": "a.py"}}},
        {"id": "same", "function": {"name": "read_file", "arguments": ""}},
        {"id": "same", "function": {"name": "read_file", "arguments": "{\"path\": "}},
    ]);
    let calling = json!({"content": null, "reasoning_content": "Look first.", "tool_calls": calls});
    let done = json!({"content": [{"type": "text", "text": "Done."}]});
    let setup = Setup::answering([Answer::message(calling, "stop"), Answer::message(done, "eos")]).await;
    assert_eq!(converse(&setup.model(), ask_with_tools()).await.text, "Done.");

    let request = setup.provider.requests().remove(1);
    assert_eq!(request.tool_results(), [r#"{"path":"a.py"}"#, "{}", "{\"path\": "]);
    assert!(request.offers_tools() && request.body.get("response_format").is_none());
    let sent_back = &request.messages()[1];
    assert_eq!(sent_back["reasoning_content"], "Look first.");
    assert_eq!(sent_back["tool_calls"][2]["function"]["arguments"], "{}");
    assert_ne!(sent_back["tool_calls"][1]["id"], sent_back["tool_calls"][2]["id"]);
}

#[tokio::test]
async fn the_signature_on_a_call_is_sent_back_unchanged() {
    let signed = json!({"google": {"thought_signature": format!("ghp_{}", "aB3x".repeat(9))}});
    let function = json!({"name": "read_file", "arguments": "{}"});
    let calls = json!([{"function": function, "extra_content": signed}, {"function": function}]);
    let setup =
        Setup::answering([Answer::message(json!({"tool_calls": calls}), "stop"), Answer::text("Done.")])
            .await;
    converse(&setup.model(), ask_with_tools()).await;

    let request = setup.provider.requests().remove(1);
    let sent_back = &request.messages()[1]["tool_calls"];
    assert_eq!((&sent_back[0]["extra_content"], sent_back[1].get("extra_content")), (&signed, None));
}

#[tokio::test]
async fn json_mode_gives_the_same_conversation_in_plain_turns() {
    let call = |path| json!({"name": "read_file", "arguments": {"path": path}});
    let mut setup = Setup::answering([
        Answer::text(format!(
            "Let me look.\n```json\n{}\n```",
            json!({"tool_calls": [call("a.py"), call("b.py")]})
        )),
        Answer::text(format!("<tool_call>{}</tool_call>", call("c.py"))),
        Answer::json(json!({"name": "an answer", "tool_calls": []})),
    ])
    .await;
    setup.profile.tool_mode = ToolMode::Json;
    assert!(converse(&setup.model(), ask_with_tools()).await.text.contains("an answer"));

    let request = setup.provider.requests().remove(2);
    let roles: Vec<_> = request.messages().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user", "assistant", "user"]);
    assert!(!request.offers_tools() && request.system_text().contains("read_file: Reads a file."));
    assert!(["a.py", "b.py", "c.py"].iter().all(|path| request.user_text().contains(path)));

    let schema = &request.body["response_format"]["json_schema"]["schema"];
    let call = &schema["anyOf"][0]["properties"]["tool_calls"]["items"]["anyOf"][0];
    assert_eq!(call["properties"]["name"]["const"], "read_file");
    let reference = schema["anyOf"][1]["properties"]["level"]["$ref"].as_str().unwrap();
    assert_eq!(schema.pointer(&reference[1..]), Some(&json!({"enum": ["low"]})));
}

#[tokio::test]
async fn the_provider_refuses_a_result_without_its_call() {
    let setup = Setup::answering([Answer::text("Fine.")]).await;
    let mut request = ask_with_tools();
    request.messages.push(Message::ToolResult {
        call_id: "x".into(),
        name: "read_file".into(),
        content: "".into(),
    });
    let error = setup.model().chat(&request).await.unwrap_err();
    assert!(error.to_string().contains("HTTP 400"), "{error}");
}

#[tokio::test]
async fn a_probe_says_whether_the_tool_was_called() {
    let in_json = Answer::json(json!({"tool_calls": [{"name": "ping"}]}));
    for (mode, answer, ending) in [
        (ToolMode::Native, Answer::tool_call("ping", json!({})), "and called a tool."),
        (ToolMode::Json, in_json.clone(), "and called a tool."),
        (ToolMode::Native, in_json, "Try JSON mode."),
    ] {
        let mut setup = Setup::answering([answer]).await;
        setup.profile.tool_mode = mode;
        let sentence = setup.model().probe().await.unwrap();
        assert!(sentence.starts_with("small answered") && sentence.ends_with(ending), "{sentence}");
    }
}

#[tokio::test]
async fn a_question_in_parts_is_one_chat_message() {
    let setup = Setup::answering([Answer::text("Fine.")]).await;
    let messages = ["Shared.", "Own."].map(|part| Message::User(part.to_owned())).into();
    setup.model().chat(&Request { messages, ..Request::default() }).await.unwrap();
    assert_eq!(setup.last_body()["messages"], json!([{"role": "user", "content": "Shared.\n\nOwn."}]));
}
