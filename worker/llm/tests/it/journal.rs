use std::sync::Arc;

use serde_json::json;
use tracegate_domain::CauseKind;
use tracegate_llm::Reply;
use tracegate_testkit::provider::Answer;

use crate::support::{MemoryJournal, Setup, ask, ask_with_tools, random};

#[tokio::test]
async fn a_resumed_run_replays_every_finished_reply_whatever_its_budget() {
    let answers = [Answer::cut_off("{\"find"), Answer::tool_call("read_file", json!({"path": "a.py"}))];
    let mut setup = Setup::answering(answers).await;
    let (first_run, request) = (setup.model(), ask_with_tools());
    let cut_off = first_run.chat(&request).await.unwrap_err();
    let reply = first_run.chat(&request).await.unwrap();
    assert!(!reply.replayed);

    setup.options.token_budget = Some(1);
    let resumed = setup.model();
    assert_eq!(resumed.chat(&ask("New")).await.unwrap_err().cause().kind, CauseKind::RunBudget);
    assert_eq!(resumed.chat(&request).await, Err(cut_off));
    assert_eq!(resumed.chat(&request).await, Ok(Reply { replayed: true, ..reply }));
    assert_eq!(resumed.usage(), first_run.usage());
    assert_eq!((resumed.usage().calls, setup.request_count()), (2, 2));
}

#[tokio::test]
async fn neither_a_failed_call_nor_another_models_reply_is_replayed() {
    let mut setup = Setup::answering([Answer::error(400, "No."), Answer::text("Fine.")]).await;
    setup.model().chat(&ask("Hello")).await.unwrap_err();
    assert!(!setup.model().chat(&ask("Hello")).await.unwrap().replayed);
    setup.profile.model = "large".to_owned();
    assert!(!setup.model().chat(&ask("Hello")).await.unwrap().replayed);
}

#[tokio::test]
async fn a_reply_that_cannot_be_saved_is_not_used() {
    let mut setup = Setup::answering([Answer::text("Fine.")]).await;
    setup.journal = Arc::new(MemoryJournal { is_full: true, ..MemoryJournal::default() });
    let model = setup.model();
    let error = model.chat(&ask("One")).await.unwrap_err();
    assert!(error.ends_run() && error.to_string().contains("disk is full"));
    assert_eq!(model.chat(&ask("Two")).await, Err(error));
    assert_eq!((model.usage().calls, setup.request_count()), (1, 1));
}

#[tokio::test]
async fn secrets_reach_neither_the_provider_nor_the_journal_nor_the_caller() {
    let secret = format!("ghp_{}", random(36));
    let call = json!({"function": {"name": "read_file", "arguments": {"path": secret}}});
    let message = json!({"content": secret, "reasoning_content": secret, "tool_calls": [call]});
    let setup = Setup::answering([Answer::message(message, "tool_calls")]).await;
    let reply = setup.model().chat(&ask(&format!("Review {secret}"))).await.unwrap();

    let journaled = String::from_utf8(setup.journal.replies.lock().await.pop_first().unwrap().1).unwrap();
    for text in [setup.last_body().to_string(), journaled, format!("{reply:?}")] {
        assert!(text.contains("[REDACTED]") && !text.contains(&secret[4..]), "{text}");
    }
}
