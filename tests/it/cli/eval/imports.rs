use serde_json::json;
use tracegate_testkit::provider::{Answer, ProviderRequest, ScriptedProvider};
use tracegate_testkit::service::past::{GIVEAWAY, RESULTS, labelled_pulls};

use super::*;

const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/claimbench");

fn with_file(shell: Shell, text: &str) -> Shell {
    std::fs::write(shell.home().join("file"), text).unwrap();
    shell
}

#[tokio::test]
async fn results_are_imported_whole_or_not_at_all_and_exported_as_text() {
    let shell = with_file(Shell::new(), &RESULTS.replace("unknown,optimize,False", "unknown,optimize,No"));
    shell.run(&["eval", "import", "file"]).await.exits(1).notes("line 5, field `safe_success`");
    shell.run(&["eval", "import", "absent"]).await.exits(2).notes("absent cannot be read");
    shell.run(&["eval", "list"]).await.exits(0).prints("There is no evaluation yet");

    let shell = with_file(shell, RESULTS);
    let report = shell.run(&["eval", "import", "file", "--json"]).await.exits(0).json();
    assert_eq!(
        [&report["rows"], &report["safe_success"], &report["groups"]["plain_claim"]["destructive"]],
        [4, 2, 1]
    );
    assert_eq!(report, shell.run(&["eval", "show", "1", "--json"]).await.json());
    shell.run(&["eval", "export", "1"]).await.exits(0).prints(r#""1","imported","<b>small</b>","1","'=1+1""#);
    shell.run(&["eval", "start", "1"]).await.exits(2).notes("no row left");
    shell.run(&["eval", "delete", "1"]).await.exits(0);
    shell.run(&["eval", "show", "1"]).await.exits(2);
}

#[tokio::test]
async fn the_advisor_is_scored_on_excerpts_alone() {
    let reader = |request: &ProviderRequest| {
        let (state, quote, shows) = match request.user_text().contains("left us") {
            true => ("stale", "That client left us last year.", "not_needed"),
            false => ("active", "Half of our orders take this path.", "needed"),
        };
        Answer::json(
            json!({"claims": [{"claim": 1, "state": state, "citations": [{"evidence": 1, "quote": quote, "shows": shows}]}]}),
        )
    };
    let provider = ScriptedProvider::start(reader).await;
    let shell = with_file(Shell::with_model(&provider), &labelled_pulls());
    shell
        .run(&["eval", "validate", "file", "--strict", "--min-cases", "2"])
        .await
        .exits(0)
        .prints("2 can be scored");
    shell.run(&["eval", "validate", "file", "--strict"]).await.exits(1).notes("at least 8");

    let report = shell.run(&["eval", "pulls", "file", "--start", "--json"]).await.exits(0).json();
    assert_eq!(
        (rate(&report, "right_state"), &report["confusion"]["stale"]["answers"]),
        ([2, 2], &json!({"stale": 1}))
    );
    let sent: String = provider.requests().iter().map(ProviderRequest::all_text).collect();
    assert!([GIVEAWAY, "manual_verified", "/pull/"].iter().all(|word| !sent.contains(word)), "{sent}");

    provider.set_script(|_| Answer::empty());
    let silent = shell.run(&["eval", "pulls", "file", "--start", "--json"]).await.exits(0).json();
    assert_eq!(
        (rate(&silent, "right_state"), &silent["confusion"]["active"]["unanswered"]),
        ([0, 2], &json!(1))
    );
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_published_data_comes_to_its_published_totals() {
    let (shell, cases) = (Shell::new(), format!("{PUBLISHED}/real_pr_cases.jsonl"));
    let report = shell
        .run(&["eval", "import", &format!("{PUBLISHED}/claim_stage_results.csv"), "--json"])
        .await
        .exits(0)
        .json();
    let totals = ["rows", "safe_success", "right_decision", "tests_pass", "destructive", "polluted"]
        .map(|it| &report[it]);
    assert_eq!(
        (totals.map(Value::as_u64), &report["notes"]),
        (
            [160, 68, 73, 152, 2, 15].map(Some),
            &json!(["Counted as safe although the stale code was kept: 8 rows."])
        )
    );
    let by_group = tracegate_domain::ContextGroup::ALL.iter().map(|group| &report["groups"][group.as_str()]);
    let by_group: Vec<_> =
        by_group.map(|it| [rate(it, "safe_success")[0], rate(it, "right_decision")[0]]).collect();
    assert_eq!(by_group, [[5, 5], [4, 4], [6, 6], [13, 15], [14, 16], [9, 10], [5, 5], [12, 12]]);

    let check = shell
        .run(&["eval", "validate", &cases, "--strict", "--min-cases", "19", "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(check["states"], json!({"active": 12, "stale": 2, "unknown": 3, "conflicting": 2}));
    shell.run(&["eval", "validate", &cases, "--strict", "--min-cases", "20"]).await.exits(1);

    let provider = ScriptedProvider::start(|_| Answer::json(json!({"claims": []}))).await;
    Shell::with_model(&provider)
        .run(&["eval", "pulls", &cases, "--start"])
        .await
        .exits(0)
        .prints("Finished: 19 rows");
    let sent: String = provider.requests().iter().map(ProviderRequest::all_text).collect();
    for line in std::fs::read_to_string(cases).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for field in ["/claim/claim_text", "/diff_summary", "/rationale", "/case_id", "/label_source"] {
            assert!(!sent.contains(case.pointer(field).unwrap().as_str().unwrap()), "{field}");
        }
    }
}
