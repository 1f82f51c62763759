use serde_json::Value;
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::reviewer::Reviewer;

use super::support::{Shell, fault, shop};

const TO_FILE: &[&str] = &["--sarif", "review.sarif"];

fn written(shell: &Shell) -> Value {
    let log = std::fs::read(shell.home().join("review.sarif")).expect("a file");
    serde_json::from_slice::<Value>(&log).expect("JSON")["runs"][0].take()
}

#[tokio::test]
async fn findings_are_written_and_a_later_failure_takes_their_place() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, mut shell) = (shop(), Shell::with_model(&provider));
    shell.review(&repo, &["--sarif", "missing/review.sarif"]).await.exits(2).notes("cannot be written");
    assert!(provider.requests().is_empty());

    shell.review(&repo, TO_FILE).await.exits(0).prints("1 finding");
    let run = written(&shell);
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    assert_eq!([&run["results"][0]["ruleId"], &run["results"][0]["level"]], ["model/correctness", "error"]);
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 2);

    shell.set("TRACEGATE_LLM_PRESET", "unknown").review(&repo, TO_FILE).await.exits(2);
    assert_eq!(written(&shell)["invocations"][0]["executionSuccessful"], false);
}

#[tokio::test]
async fn a_file_that_was_not_reviewed_is_named() {
    let shell = Shell::new();
    shell.review(&shop(), TO_FILE).await.exits(3);
    let invocation = written(&shell)["invocations"][0].take();
    let last = invocation["toolExecutionNotifications"].as_array().unwrap().last().unwrap();
    assert_eq!([&invocation["executionSuccessful"], &last["level"]], [&Value::from(false), &"error".into()]);
    assert_eq!(last["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "cart.py");
}
