use std::collections::BTreeSet;

use serde_json::json;
use tracegate_domain::{CauseKind, Coverage, CoverageReason, RunStatus, ToolMode};
use tracegate_llm::estimate_tokens;
use tracegate_testkit::provider::{Answer, ProviderRequest};
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer, batch};

use crate::support::{Change, Outcome, Setup, functions};

fn one_long_file() -> Change {
    Change::new(|_| {}, |repo| _ = repo.write("long.py", functions("f", 150)).write("short.py", "x = 1\n"))
}

/// The numbers of the added lines of `long.py` in the requests that `counts`.
fn lines_shown(outcome: &Outcome, counts: impl Fn(&ProviderRequest) -> bool) -> BTreeSet<u32> {
    let requests = outcome.requests.iter().filter(|request| counts(request));
    let files: Vec<_> = requests.flat_map(batch).filter(|file| file.path == "long.py").collect();
    files
        .iter()
        .flat_map(|file| file.diff.lines())
        .filter_map(|row| row.split_once("+|")?.0.parse().ok())
        .collect()
}

fn prompt_tokens(request: &ProviderRequest) -> usize {
    estimate_tokens(&request.all_text()) + estimate_tokens(&request.body["tools"].to_string())
}

#[tokio::test]
async fn hundreds_of_files_are_covered_whole_or_the_ledger_lists_what_the_budget_left_out() {
    let change = Change::new(
        |_| {},
        |repo| {
            (0..301).for_each(|n| {
                _ = repo.write(format!("part{}/file{n}.txt", n % 7), format!("setting_{n} = on\n"))
            });
        },
    );
    let reviewer = Reviewer::new([Fault::new("part6/file97.txt", "setting_97 = on", "Wrong setting", "low")]);
    let whole = change.review(reviewer.clone().script()).await;
    assert_eq!((whole.report.status, whole.report.coverage().reviewed), (RunStatus::Complete, 301));
    assert_eq!(whole.report.findings.len(), 1);

    let budget = Some(whole.report.usage.tokens() * 2 / 3);
    let short = change.review_with(Setup { budget, ..Setup::default() }, reviewer.script()).await;
    assert_eq!(short.report.status, RunStatus::Partial);
    assert_eq!(short.report.cause.unwrap().kind, CauseKind::RunBudget);
    let mut gaps = short.report.files.iter().filter(|file| file.is_gap()).peekable();
    assert!(gaps.peek().is_some() && gaps.all(|file| file.reason == Some(CoverageReason::Budget)));
}

#[tokio::test]
async fn a_change_of_over_20_000_lines_is_covered_whole() {
    let change = Change::new(|_| {}, |repo| _ = repo.write("long.py", "step()\n".repeat(20_001)));
    let script =
        Reviewer::default().script_with(ModelNode::CodeAnalyst, |_| Answer::json(json!({"findings": []})));
    let outcome = change.review(script).await;
    assert_eq!((outcome.report.status, lines_shown(&outcome, |_| true).len()), (RunStatus::Complete, 20_001));
}

#[tokio::test]
async fn a_long_file_is_split_to_fit_a_small_window_and_no_line_is_lost() {
    let mut change = one_long_file();
    change.input.subject.description = "A very long description. ".repeat(2_000);
    for (window, tool_mode) in [(4_096, ToolMode::Native), (4_096, ToolMode::Json), (8_192, ToolMode::Native)]
    {
        let reviewer = Reviewer::new([Fault::new("long.py", "def f_149(value):", "Wrong factor", "low")]);
        let outcome =
            change.review_with(Setup { tool_mode, ..Setup::window(window) }, reviewer.script()).await;
        assert_eq!(
            (outcome.report.status, outcome.report.findings[0].start_line),
            (RunStatus::Complete, 299)
        );
        assert_eq!(lines_shown(&outcome, |_| true), (1..=300).collect());
        assert!(outcome.requests.iter().all(|request| prompt_tokens(request) <= window as usize * 3 / 4));
    }
}

#[tokio::test]
async fn a_file_is_reviewed_only_if_all_its_parts_were_and_keeps_the_findings_of_the_rest() {
    let reviewer = Reviewer::new([Fault::new("long.py", "def f_149(value):", "Wrong factor", "low")]);
    let change = one_long_file();
    let outcome = change.review_with(Setup::window(8_192), move |request| {
        let is_unlucky = batch(request).iter().any(|file| file.diff.contains("def f_0("));
        if is_unlucky { Answer::error(500, "Out of memory") } else { reviewer.answer(request) }
    });
    let outcome = outcome.await;
    assert_eq!((outcome.report.status, outcome.report.findings.len()), (RunStatus::Partial, 1));
    assert_eq!(
        (outcome.file("long.py").coverage, outcome.file("short.py").coverage),
        (Coverage::Failed, Coverage::Reviewed)
    );
    assert!(outcome.file("long.py").detail.as_ref().unwrap().contains("500"));
}

#[tokio::test]
async fn a_batch_that_overflows_is_cut_off_or_is_silently_cut_is_split_and_retried() {
    let overflow = json!({"error": {"code": "context_length_exceeded", "message": "Too long."}});
    let silent_cut = Answer::json(json!({"findings": []})).with_usage(1_000, 5);
    let fits = |request: &ProviderRequest| prompt_tokens(request) < 6_000;
    let change = one_long_file();
    for refusal in [Answer::status(400, overflow), Answer::cut_off("{\"findings\": [{"), silent_cut] {
        let script = move |request: &ProviderRequest| {
            if fits(request) { Reviewer::default().answer(request) } else { refusal.clone() }
        };
        let outcome = change.review(script).await;
        assert!(!outcome.requests.iter().all(fits));
        assert_eq!((outcome.report.status, &outcome.report.cause), (RunStatus::Complete, &None));
        assert_eq!(
            lines_shown(&outcome, |request| fits(request) && request.messages().len() > 2),
            (1..=300).collect()
        );
    }
}

#[tokio::test]
async fn an_answer_to_a_fragment_never_passes_and_the_cause_names_the_setting() {
    let script = Reviewer::default().script_with(ModelNode::CodeAnalyst, |answer| answer.with_usage(100, 5));
    let outcome = one_long_file().review(script).await;
    let cause = outcome.report.cause.as_ref().unwrap();
    assert_eq!((outcome.file("long.py").coverage, cause.kind), (Coverage::Failed, CauseKind::ContextWindow));
    assert!(cause.message.contains("OLLAMA_CONTEXT_LENGTH") && outcome.requests.len() < 70);
}

#[tokio::test]
async fn a_long_exploration_drops_old_results_but_never_the_diff_and_then_must_answer() {
    let change = Change::new(
        |repo| _ = repo.write("long.py", functions("f", 400)),
        |repo| _ = repo.write("short.py", "x = 1\n"),
    );
    let outcome = change.review_with(Setup::window(8_192), |request| match request.offers_tools() {
        true => {
            Answer::tool_call("read_file", json!({"path": "long.py", "start_line": request.messages().len()}))
        }
        false => Reviewer::default().answer(request),
    });
    let outcome = outcome.await;
    assert_eq!(outcome.report.status, RunStatus::Complete);
    let requests = outcome.requests_of(ModelNode::CodeAnalyst);
    assert!(
        requests
            .iter()
            .all(|request| request.user_text().contains("1+| x = 1") && prompt_tokens(request) <= 6_144)
    );
    assert!(
        requests[2].tool_results()[0].contains("Left out")
            && requests[2].tool_results()[1].contains("was cut")
    );
    let last = requests[requests.len() - 1];
    assert!(
        requests.len() == 9 && !last.offers_tools() && last.user_text().contains("## Result of read_file")
    );
}
