//! Follow-up questions on a finding.

use tracegate_testkit::provider::{Answer, Hold};
use tracegate_testkit::service::{FAULTY_LINE, MODEL_KEY, Reply};

use super::*;

const QUESTION: &str = "Does any caller pass a header row?";

/// Reads a file, and then cites one line that is there and one that is not.
fn answer(request: &ProviderRequest) -> Answer {
    if request.tool_results().is_empty() {
        return Answer::tool_call("read_file", json!({"path": "checkout.py"}));
    }
    let citations = json!([
        {"path": "checkout.py", "quote": "print(total([]))"},
        {"path": "checkout.py", "quote": "rows = load_with_header()"},
    ]);
    Answer::json(json!({"answer": "No: the only caller passes an **empty** list.", "citations": citations}))
}

async fn ask(team: &Team, person: &Person, question: Value) -> Reply {
    person.post(&team.api("/findings/1/questions"), question).await
}

/// The last question, once it has ended.
async fn ended(team: &Team) -> Value {
    let last = |finding: &Value| items(&finding["questions"]).last().unwrap().clone();
    let has_ended = |finding: &Value| ["answered", "failed"].contains(&text(&last(finding)["status"]));
    last(&team.admin.read_when(&team.api("/findings/1"), has_ended).await)
}

#[tokio::test]
async fn a_question_is_answered_on_the_askers_key_with_checked_citations() {
    let (team, pull) = reviewed().await;
    let review_usage = team.review_of(&pull, "complete").await["usage"].clone();
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    ask(&team, &member, json!({"text": QUESTION})).await.expect(422).says("no model");
    ask(&team, &member, json!({"text": QUESTION, "key": "repository"})).await.expect(403);
    member.use_model(&team.provider, "key-of-the-member").await;
    team.provider.require_key("key-of-the-member");
    ask(&team, &member, json!({"text": "?".repeat(1001)})).await.expect(422);

    let hold = Hold::default();
    let held = hold.clone();
    team.provider.set_script(move |request| answer(request).held(&held));
    let asked = ask(&team, &member, json!({"text": QUESTION})).await.expect(202).json();
    assert_eq!(ask(&team, &member, json!({"text": QUESTION})).await.expect(202).json()["id"], asked["id"]);
    ask(&team, &member, json!({"text": "And?"})).await.expect(409);
    team.page("/findings/1").await.says("hx-trigger=\"every 1s\"").says(QUESTION);
    hold.release();

    let answered = ended(&team).await["answer"].clone();
    assert_eq!(
        (each(&answered["citations"], "quote"), &answered["unfounded_citations"]),
        (vec!["print(total([]))"], &json!(1))
    );
    let page =
        team.page("/findings/1").await.says("<strong>empty</strong>").says("1 citation that the commit");
    assert!(!page.says("checkout.py:3").text.contains("hx-trigger"));
    assert_eq!(team.review_of(&pull, "complete").await["usage"], review_usage);

    ask(&team, &member, json!({"text": "And in the tests?"})).await.expect(202);
    ended(&team).await;
    let sent = team.provider.requests().pop().unwrap().user_text();
    assert!([QUESTION, "the only caller", FAULTY_LINE].iter().all(|words| sent.contains(words)), "{sent}");
}

#[tokio::test]
async fn a_question_that_fails_says_why_and_the_daily_budget_holds() {
    let (team, _) = reviewed().await;
    team.provider.require_key("another");
    ask(&team, &team.admin, json!({"text": QUESTION})).await.expect(202);
    let failed = ended(&team).await;
    assert_eq!(
        json!([failed["status"], failed["cause"]["kind"], failed["answer"]]),
        json!(["failed", "key_refused", null])
    );
    assert!(!team.page("/findings/1").await.says("Not answered.").text.contains(MODEL_KEY));

    team.provider.require_key(MODEL_KEY);
    team.provider.set_script(|request| answer(request).with_usage(900_000, 1));
    let rules = team.admin.read(&team.api("")).await;
    set_rules(&team, rules["policy"].clone(), json!({"run_tokens": 2_000_000, "daily_tokens": 500_000}))
        .await;
    let on_repository_key = json!({"text": QUESTION, "key": "repository"});
    ask(&team, &team.admin, on_repository_key.clone()).await.expect(202);
    assert_eq!(ended(&team).await["cause"]["kind"], "daily_budget");
    ask(&team, &team.admin, on_repository_key).await.expect(409).says("budget is spent");
}

#[tokio::test]
async fn a_question_resumes_on_another_worker_without_paying_twice() {
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "2").server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    let (before, hold) = (team.provider.requests().len(), Hold::default());
    team.provider.set_script(move |request| match request.tool_results().len() {
        0 => answer(request),
        _ => answer(request).held(&hold),
    });
    ask(&team, &team.admin, json!({"text": QUESTION})).await.expect(202);
    team.provider.wait_for_requests(before + 2).await;
    worker.kill();

    team.provider.set_script(answer);
    let _second = team.service.worker().await;
    assert_eq!(ended(&team).await["status"], "answered");
    assert_eq!(team.provider.requests().len(), before + 3);
}
