use std::sync::Arc;

use serde_json::json;
use tracegate_domain::{CauseKind, TraceEvent};
use tracegate_review::{MAX_QUESTION_BYTES, Question, ask};
use tracegate_testkit::provider::{Answer, ScriptedProvider};

use crate::support::{Change, FAULTY_LINE, Log, Setup, cart_reviewer};

#[tokio::test]
async fn a_question_is_answered_with_tools_and_only_real_citations_are_kept() {
    let change = Change::cart();
    let finding = change.review(cart_reviewer().script()).await.report.findings.remove(0);
    let citations = json!([{"path": "checkout.py", "quote": "charge(total("}, {"path": "cart.py", "quote": "invented_call()"}]);
    let mut turns = vec![
        Answer::json(json!({"answer": "`pay` does.", "citations": citations})),
        Answer::tool_call("read_file", json!({"path": "checkout.py"})),
    ];
    let provider = ScriptedProvider::start(move |_| turns.pop().unwrap_or(Answer::error(500, "Down"))).await;
    let (model, log) = (Setup::window(4_096).model(&provider), Arc::new(Log::default()));
    let mut question = Question { finding, thread: Vec::new(), text: "Who calls it?".into() };

    let answer = ask(change.input.clone(), &question, &model, log.clone()).await.unwrap();
    let [cited] = &answer.citations[..] else { panic!("{answer:?}") };
    assert_eq!((cited.start_line, cited.quote.trim()), (5, "return charge(total(items, user))"));
    assert_eq!((answer.text.as_str(), answer.unfounded_citations), ("`pay` does.", 1));
    assert!(provider.requests()[0].user_text().contains(FAULTY_LINE));
    assert!(log.0.lock().unwrap().iter().any(|event| matches!(event, TraceEvent::ToolCall { ok: true, .. })));

    question.thread.push((std::mem::replace(&mut question.text, "And then?".into()), answer));
    let failed = ask(change.input.clone(), &question, &model, log.clone()).await.unwrap_err();
    assert_eq!(failed.kind, CauseKind::Provider);
    assert!(provider.requests()[2].user_text().contains("> Q: Who calls it?\n> A: `pay` does."));

    for text in [" ".to_owned(), "?".repeat(MAX_QUESTION_BYTES + 1)] {
        let question = Question { text, ..question.clone() };
        assert_eq!(
            ask(change.input.clone(), &question, &model, log.clone()).await.unwrap_err().kind,
            CauseKind::Usage
        );
    }
    assert_eq!(provider.requests().len(), 3);
}
