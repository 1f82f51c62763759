use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tracegate_domain::StepOutcome::{Done, Skipped};
use tracegate_domain::{CauseKind, CoverageReason, RunStatus, Severity, ToolMode, TraceEvent, Usage};
use tracegate_llm::{Journal, JournalError};
use tracegate_review::review;
use tracegate_testkit::provider::{Hold, ScriptedProvider};
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};

use crate::support::{CART, Change, FAULTY_LINE, Log, Setup, cart_reviewer, functions};

#[tokio::test]
async fn a_planted_fault_passes_through_all_seven_nodes_in_any_window_and_tool_mode() {
    let change = Change::cart();
    for (window, tool_mode) in [
        (4_096, ToolMode::Native),
        (4_096, ToolMode::Json),
        (8_192, ToolMode::Json),
        (128_000, ToolMode::Native),
    ] {
        let outcome =
            change.review_with(Setup { tool_mode, ..Setup::window(window) }, cart_reviewer().script()).await;
        let report = &outcome.report;
        assert_eq!((report.status, &report.cause), (RunStatus::Complete, &None));
        let steps = [
            "planner",
            "repository_retriever",
            "context_resolver",
            "context_resolver-claims",
            "code_analyst-1",
            "risk_reviewer",
            "verifier-static",
            "verifier-1",
            "verifier",
            "report_composer",
        ];
        assert_eq!(outcome.steps(), steps.map(|step| (step, Done)));

        let [finding] = &report.findings[..] else { panic!("{report:?}") };
        assert_eq!((finding.path.as_str(), finding.start_line, finding.end_line), ("cart.py", 8, 8));
        assert_eq!((finding.severity, finding.evidence[0].commit), (Severity::High, change.input.head));
        assert_eq!(finding.evidence[0].quote, format!("    {FAULTY_LINE}"));
        assert_eq!(finding.steps, ["code_analyst-1", "risk_reviewer", "verifier", "verifier-1"]);
        assert_eq!((report.symbols[0].name.as_str(), report.usage.calls), ("total", 6));
        assert_eq!(
            outcome.summary(),
            format!("Reviewed 1 of 1 changed file. 1 finding: 1 high.\n\n{}", Reviewer::OVERVIEW)
        );

        let analyst = outcome.requests_of(ModelNode::CodeAnalyst);
        for expected in [
            "@@ in total\n",
            &format!("8+|     {FAULTY_LINE}\n"),
            "5 |     return charge(total(items, user))",
        ] {
            assert!(analyst[0].user_text().contains(expected), "{}", analyst[0].user_text());
        }
        assert!(analyst[1].all_text().contains("1 | import math"));
    }
}

#[tokio::test]
async fn no_call_is_paid_for_that_has_nothing_to_do() {
    let clean = Change::cart().review(Reviewer::default().script()).await;
    assert_eq!((clean.report.status, clean.requests.len()), (RunStatus::Complete, 3));
    assert!(clean.summary().contains("No defect was found"));

    let empty = Change::new(|_| {}, |_| {}).review(Reviewer::default().script()).await;
    assert_eq!((empty.report.status, empty.requests.len()), (RunStatus::Complete, 0));

    let locked = Change::new(|_| {}, |repo| _ = repo.write("Cargo.lock", "version = 4\n"));
    let locked = locked.review(Reviewer::default().script()).await;
    assert_eq!((locked.report.status, locked.requests.len()), (RunStatus::Complete, 0));
    assert_eq!(locked.summary(), "Reviewed 0 of 1 changed file. Skipped 1 by rule.");
}

#[tokio::test]
async fn without_a_model_ledger_and_symbols_are_still_filled() {
    let outcome = Change::new(|_| {}, |repo| _ = repo.write("cart.py", CART).write("logo.png", b"\x89PNG\0"))
        .run(None)
        .await;
    assert_eq!(outcome.report.status, RunStatus::NoModel);
    assert_eq!(outcome.report.cause.as_ref().unwrap().kind, CauseKind::NoModel);
    assert_eq!(outcome.file("cart.py").reason, Some(CoverageReason::NoModel));
    assert_eq!(outcome.file("logo.png").reason, Some(CoverageReason::Binary));
    assert!(outcome.report.symbols.iter().any(|symbol| symbol.name == "refund"));
    let outcomes: Vec<_> = outcome.steps().into_iter().map(|(_, outcome)| outcome).collect();
    assert_eq!(outcomes, [Skipped, Done, Done, Done, Skipped, Skipped, Done, Skipped, Skipped]);
}

#[tokio::test]
async fn a_small_changed_definition_is_shown_whole() {
    let body: String = (0..30).map(|n| format!("    step_{n}()\n")).collect();
    let source = format!("{}def long():\n{body}{}", functions("early", 9), functions("late", 9));
    let change = Change::new(
        |repo| _ = repo.write("a.py", &source),
        |repo| _ = repo.write("a.py", source.replace("step_15", "leap")),
    );
    let outcome = change.review(Reviewer::default().script()).await;
    let shown = outcome.requests_of(ModelNode::CodeAnalyst)[0].user_text();
    assert!(
        shown.contains("@@ in long\n19 | def long():\n")
            && shown.contains("49 |     step_29()\n</untrusted>\n"),
        "{shown}"
    );
    assert_eq!(shown.matches("@@").count(), 1);
}

#[derive(Default)]
struct MemoryJournal(Mutex<HashMap<String, Vec<u8>>>);

#[async_trait]
impl Journal for MemoryJournal {
    async fn recall(&self, key: &str) -> Result<Option<Vec<u8>>, JournalError> {
        Ok(self.0.lock().unwrap().get(key).cloned())
    }

    async fn save(&self, key: &str, reply: &[u8], _: Usage) -> Result<(), JournalError> {
        self.0.lock().unwrap().insert(key.to_owned(), reply.to_vec());
        Ok(())
    }
}

fn spread_change() -> (Change, Reviewer) {
    let names = ["a", "b", "c", "d"];
    let write = |repo: &tracegate_testkit::repo::TestRepo, factor| {
        for name in names {
            repo.write(format!("{name}.py"), functions(name, 10).replace('*', factor));
            repo.write(format!("use_{name}.py"), format!("print({name}_1(2), {name}_2(3))\n"));
        }
    };
    let faults = names.map(|name| {
        Fault::new(
            &format!("{name}.py"),
            &format!("value / 0 + offset('{name}')"),
            "Division by zero",
            "high",
        )
    });
    (Change::new(|repo| write(repo, "*"), |repo| write(repo, "/")), Reviewer::new(faults))
}

#[tokio::test]
async fn requests_and_report_are_the_same_whichever_batch_finishes_first() {
    let (change, reviewer) = spread_change();
    let mut seen = Vec::new();
    for slow in ["FILE a.py (modified)", "FILE d.py (modified)"] {
        let reviewer = reviewer.clone();
        let outcome =
            change.review_with(Setup::window(4_096), move |request| {
                reviewer
                    .answer(request)
                    .delayed(Duration::from_millis(if request.user_text().contains(slow) { 60 } else { 0 }))
            });
        let outcome = outcome.await;
        let mut bodies: Vec<_> = outcome.requests.iter().map(|request| request.body.to_string()).collect();
        bodies.sort();
        assert_eq!(outcome.report.findings.len(), 4);
        assert!(outcome.steps().contains(&("code_analyst-4", Done)));
        seen.push((bodies, json!(outcome.report)));
    }
    assert_eq!(seen[0], seen[1]);
}

#[tokio::test]
async fn a_dropped_review_resumes_from_its_journal_and_repeats_no_finished_call() {
    let (change, reviewer) = spread_change();
    let whole = change.review_with(Setup::window(4_096), reviewer.clone().script()).await;
    let (hold, setup) = (
        Hold::default(),
        Setup { journal: Some(Arc::new(MemoryJournal::default())), ..Setup::window(4_096) },
    );
    let held = reviewer.clone().script_with(ModelNode::ReportComposer, move |answer| answer.held(&hold));
    let provider = ScriptedProvider::start(held).await;
    tokio::select! {
        _ = review(change.input.clone(), Some(setup.clone().model(&provider)), Arc::new(Log::default())) => panic!("the composer is held"),
        () = provider.wait_for_requests(whole.requests.len()) => {}
    }

    provider.set_script(reviewer.script());
    let resumed = change.run(Some(setup.model(&provider))).await;
    assert_eq!(json!(resumed.report), json!(whole.report));
    assert_eq!(provider.requests().len(), whole.requests.len() + 1);
    let replayed =
        resumed.events.iter().filter(|event| matches!(event, TraceEvent::ModelCall { replayed: true, .. }));
    assert_eq!(replayed.count(), whole.requests.len() - 1);
}
