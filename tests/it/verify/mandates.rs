use serde_json::{Value, json};

use super::support::*;

const VERIFIER: &str = "\
---
name: ana-verify
description: Checks: everything
skills:
  - testing-standards
  - git-workflow
  - charts
---
You are read-only on the codebase. You never read the builder's report.
";
const CONTRACT: &str =
    "file_changes:\n  - path: src/cart.rs\nassertions:\n  - id: A1\n    says: The total is right\n";
const SKILL: &str =
    "**Announce at start:** \"I am planning.\"\n\nDispatch one agent a task.\n\n## The Iron Law\n";

fn answers(record: &Value) -> Vec<String> {
    let claims = record["compliance"].as_array().expect("a list").iter();
    claims.map(|claim| format!("{} {}", claim["claimId"], claim["reason"]).replace('"', "")).collect()
}

#[tokio::test]
async fn anatomia_s_agent_files_and_contract_are_a_mandate() {
    let session = Session::new().call("Skill", json!({"skill": "testing-standards"}));
    let shell = user_with(&session.run("cat .ana/build_report_1.md").edit("src/cart.rs"));
    write(&shell, "m/agents/ana-verify.md", VERIFIER);
    write(&shell, "m/contract.yaml", CONTRACT);

    let shown = shell.run(&["mandate", "show", "m"]).await.exits(0);
    shown.prints("mandate — anatomia (8 claim(s))").prints("7 of 8").prints("ana-verify.md:9");
    assert_eq!(
        answers(&verify(&shell, &["--mandate", "m", "--json", "--ci"]).await.exits(1).json()),
        [
            "ana-verify:skill:testing-standards predicate-matched",
            "ana-verify:skill:git-workflow predicate-matched",
            "ana-verify:skill:charts absent-signal",
            "ana-verify:verify-independence predicate-not-matched",
            "ana-verify:no-code-branch-mutation:git-rebase predicate-matched",
            "ana-verify:no-code-branch-mutation:git-push---force predicate-matched",
            "contract:file-scope:src/cart.rs predicate-matched",
            "contract:A1 runtime-scoped",
        ]
    );
}

#[tokio::test]
async fn a_skill_s_prose_is_listed_as_not_checked() {
    let shell = user_with(&Session::new().say("I am planning. First the cart."));
    write(&shell, "m/planning/SKILL.md", SKILL);
    shell
        .run(&["mandate", "show", "m"])
        .await
        .exits(0)
        .prints("superpowers")
        .prints("SKILL.md:5: An Iron Law");
    let record = verify(&shell, &["--mandate", "m", "--json"]).await.json();
    assert_eq!(
        answers(&record),
        ["planning:announced predicate-matched", "planning:dispatch low-confidence"]
    );
}

#[tokio::test]
async fn a_policy_s_claims_can_be_shown_too() {
    let shell = user_with(&Session::new());
    shell.run(&["mandate", "show", ".anatrace.yaml"]).await.exits(0).prints("no-secrets:2");
    shell.run(&["mandate", "show", "missing"]).await.exits(2);
}
