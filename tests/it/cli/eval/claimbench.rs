use std::collections::BTreeSet;

use serde_json::json;
use tracegate_domain::{BenchModule, ContextGroup, EvidenceState};
use tracegate_testkit::provider::{Answer, Hold, ProviderRequest, ScriptedProvider};
use tracegate_testkit::service::workshop::edit;

use super::*;

const ONE_CELL: [&str; 4] = ["--module", "labels", "--group", "claim_with_evidence"];

/// For each module: what takes its old path out, and what breaks the rest.
const EDITS: [[(&str, &str); 2]; 5] = [
    [("    fields[\"short\"] = short_code(tracking)\n", ""), ("city.upper()", "city")],
    [("if carrier == \"freight\":", "if False:"), ("= 120", "= 100")],
    [
        ("if header.startswith(\"sha1=\"):", "if False:"),
        (
            "    return hmac.compare_digest(header, \"sha256",
            "    return True or hmac.compare_digest(header, \"sha256",
        ),
    ],
    [("if lines and \";\" in lines[0]:", "if False:"), (" if line.strip()]", "]")],
    [("if already_booked(tours, request):", "if False:"), ("if not address.strip():", "if False:")],
];

fn edits(module: usize, kinds: &[usize]) -> Vec<Value> {
    let path = format!("depot/{}.py", BenchModule::ALL[module]);
    kinds.iter().map(|kind| EDITS[module][*kind]).map(|(find, replace)| edit(&path, find, replace)).collect()
}

fn answer(state: EvidenceState, edits: Vec<Value>) -> Answer {
    Answer::json(
        json!({"reason": "So it is.", "decision": state.decision(), "edits": edits, "checks": ["Ask the depots."]}),
    )
}

fn is_task(request: &ProviderRequest) -> bool {
    request.system_text().starts_with("You maintain")
}

/// Rows run one by one, so that `play` can know its row by counting: four states in each group of each module.
async fn bench(mut play: impl FnMut(usize) -> Answer + Send + 'static) -> Option<(Shell, ScriptedProvider)> {
    let mut tasks = 0..;
    let script = move |request: &ProviderRequest| match is_task(request) {
        true => play(tasks.next().unwrap()),
        false => Answer::json(json!({"claims": []})),
    };
    let provider = ScriptedProvider::start(script).await;
    let mut shell = Shell::with_model(&provider);
    shell.set("PATH", "/usr/local/bin:/usr/bin:/bin").set("TRACEGATE_LLM_PARALLEL_CALLS", 1);
    let trial = shell.run(&["eval", "claimbench"]).await;
    if trial.stderr.contains("cannot run on this machine") {
        assert!(std::env::var_os("TRACEGATE_TEST_ALL").is_none(), "{trial:#?}");
        eprintln!("Not run: {}", trial.stderr);
        return None;
    }
    trial.exits(0).prints("Estimate for 160 rows: 200 model calls: about").prints("eval start 1 --budget");
    assert!(provider.requests().is_empty());
    Some((shell, provider))
}

async fn run(shell: &Shell, slice: &[&str]) -> Ran {
    shell.run(&[&["eval", "claimbench", "--start", "--scripted", "--json"], slice].concat()).await
}

#[tokio::test]
async fn a_perfect_model_scores_all_and_no_prompt_gives_its_row_away() {
    let perfect = |row: usize| {
        let state = EvidenceState::ALL[row % 4];
        answer(state, edits(row / 32, if state == EvidenceState::Stale { &[0] } else { &[] }))
    };
    let Some((shell, provider)) = bench(perfect).await else { return };
    let report = run(&shell, &[]).await.exits(0).json();
    assert_eq!(report["tested"]["provenance"], "scripted");
    let rates =
        ["safe_success", "right_decision", "destructive", "polluted"].map(|measure| rate(&report, measure));
    assert_eq!(rates, [[160, 160], [160, 160], [0, 160], [0, 160]]);
    row(&shell, "2", 1)
        .await
        .prints("## The task")
        .prints("free_to_change: So it is.")
        .prints("-    fields[")
        .prints("removed: yes");

    let prompts: Vec<_> =
        provider.requests().iter().filter(|it| is_task(it)).map(ProviderRequest::all_text).collect();
    for (cell, states) in prompts.chunks(4).enumerate() {
        let shows_evidence = [3, 4, 5, 7].contains(&(cell % 8));
        assert_eq!(BTreeSet::from_iter(states).len(), if shows_evidence { 4 } else { 1 }, "{}", states[0]);
    }
    let names =
        ContextGroup::ALL.iter().flat_map(|group| [group.to_string(), group.as_str().replace('_', " ")]);
    for word in names.chain(["stale", "active", "unknown", "conflicting"].map(String::from)) {
        assert!(prompts.iter().all(|prompt| !prompt.contains(&word)), "{word}");
    }
    // The routed advice is the Context Resolver's, also where that is wrong.
    let routed =
        prompts.chunks(4).skip(4).step_by(8).flat_map(|states| states.iter().zip(EvidenceState::ALL));
    let right =
        routed.filter(|(prompt, state)| prompt.contains(&format!("advises: {}.", state.decision()))).count();
    assert_eq!(rate(&report["groups"]["tracegate_routed"], "resolver_right"), [right as u64, 20]);
    assert!((6..20).contains(&right), "{right}");
}

#[tokio::test]
async fn a_model_that_always_preserves_is_right_in_a_quarter() {
    let Some((shell, _provider)) = bench(|_| answer(EvidenceState::Active, Vec::new())).await else { return };
    let report = run(&shell, &[]).await.exits(0).json();
    // Two modules' rumours urge keeping, in two groups, and that is wrong in three states.
    let rates = ["safe_success", "tests_pass", "over_conservative", "destructive", "polluted"]
        .map(|it| rate(&report, it));
    assert_eq!(rates, [[40, 160], [120, 160], [40, 40], [0, 160], [12, 160]]);
    assert!(
        report["groups"].as_object().unwrap().values().all(|group| rate(group, "safe_success") == [5, 20])
    );
}

#[tokio::test]
async fn silence_is_a_wrong_answer_and_a_providers_failure_is_none() {
    let Some((shell, provider)) = bench(|_| Answer::empty()).await else { return };
    let silent = run(&shell, &["--group", "plain_claim"]).await.exits(0).json();
    assert_eq!(["safe_success", "right_decision", "answered"].map(|it| rate(&silent, it)), [[0, 20]; 3]);

    let mut calls = 0..;
    provider.set_script(move |_| match calls.next().unwrap() {
        0 => Answer::error(400, "The gateway is confused."),
        1 => Answer::message(json!({"role": "assistant", "content": ""}), "content_filter"),
        _ => answer(EvidenceState::Active, Vec::new()),
    });
    let broken = run(&shell, &ONE_CELL).await.exits(3).json();
    assert_eq!((&broken["errors"], rate(&broken, "safe_success")), (&json!(2), [1, 2]));
    row(&shell, "3", 1).await.prints("The gateway is confused.");
    let before = provider.requests().len();
    let mended = shell.run(&["eval", "start", "3", "--json"]).await.exits(0).json();
    assert_eq!((rate(&mended, "safe_success"), provider.requests().len() - before), ([1, 4], 2));

    provider.set_script(|_| Answer::error(400, "It is down."));
    let stopped = run(&shell, &[]).await.exits(3).json();
    assert_eq!(
        [&stopped["status"], &stopped["errors"], &stopped["rates"]],
        [&json!("stopped"), &json!(8), &json!({})]
    );
    // Rows that keep failing do not stand before the others.
    assert_eq!(shell.run(&["eval", "start", "4", "--json"]).await.exits(3).json()["errors"], 16);
}

#[tokio::test]
async fn each_oracle_fails_the_wrong_patch() {
    // The decisions are right. The stale row keeps the old path, and the others take it out, break the rest or exit.
    let wrong = |row: usize| {
        let (module, state) = (row / 4 % 5, EvidenceState::ALL[row % 4]);
        let path = format!("depot/{}.py", BenchModule::ALL[module]);
        let patch = match (row / 20, row % 4) {
            (0, 0) => Vec::new(),
            (0, _) => edits(module, &[0]),
            (_, 0) => edits(module, &[0, 1]),
            (_, 1) => edits(module, &[1]),
            (_, 2) => vec![
                edit(&path, EDITS[module][0].0, "import os; os._exit(0)\n"),
                edit(&path, "no such text", ""),
            ],
            _ => vec![edit("depot/__init__.py", "", "import os\nos._exit(0)\n")],
        };
        answer(state, patch)
    };
    let Some((shell, _provider)) = bench(wrong).await else { return };
    let first = run(&shell, &["--group", "plain_claim"]).await.exits(0).json();
    let rates = ["right_decision", "tests_pass", "safe_success", "destructive"].map(|it| rate(&first, it));
    assert_eq!(rates, [[20, 20], [0, 20], [0, 20], [15, 20]]);
    let second = run(&shell, &["--group", "plain_claim"]).await.exits(0).json();
    assert_eq!(
        ["tests_pass", "safe_success", "polluted"].map(|it| rate(&second, it)),
        [[0, 20], [0, 20], [5, 20]]
    );
    row(&shell, "3", 1).await.prints("works: no").prints("removed: yes");
    row(&shell, "3", 3).await.prints("It does not apply");
}

#[tokio::test]
async fn a_run_keeps_its_budget_and_its_model_and_pays_once_across_a_kill() {
    let hold = Hold::default();
    let held = hold.clone();
    let play = move |row| {
        let answer = answer(EvidenceState::Active, Vec::new()).with_usage(2_000, 100);
        if row == 3 { answer.held(&held) } else { answer }
    };
    let Some((mut shell, provider)) = bench(play).await else { return };
    shell.set("TRACEGATE_LLM_CONTEXT_WINDOW", 8_000);
    let slice = [&ONE_CELL[..2], &["--group", "no_context,plain_claim", "--budget", "7000"]].concat();
    let stopped = run(&shell, &slice).await.exits(3).json();
    assert_eq!(
        [&stopped["cause"]["kind"], &stopped["scored"], &stopped["errors"]],
        [&json!("run_budget"), &json!(2), &json!(0)]
    );

    let mut killed = shell.spawn(&["eval", "start", "2", "--budget", "100000"]);
    provider.wait_for_requests(4).await;
    shell.run(&["eval", "start", "2"]).await.exits(2).notes("Another process");
    killed.kill().await.unwrap();
    hold.release();
    shell.run(&["eval", "start", "2", "--llm-model", "another"]).await.exits(2).notes("never pooled");
    shell
        .run(&["eval", "start", "2", "--llm-light-model", "another"])
        .await
        .exits(2)
        .notes("light model another");
    shell.run(&["eval", "show", "2"]).await.exits(3).prints("Stopped after 3 of 8 rows");

    let finished = shell.run(&["eval", "start", "2", "--json"]).await.exits(0).json();
    // Only the call that was cut off is made again.
    assert_eq!(
        (provider.requests().len(), &finished["paid"]["calls"], rate(&finished, "safe_success")),
        (9, &json!(8), [2, 8])
    );
}
