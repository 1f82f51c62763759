//! Reviewing as one works: uncommitted changes, a second review, and the findings that are left.

use serde_json::{Value, json};
use tracegate_testkit::provider::{Answer, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{ModelNode, Reviewer};

use super::support::{FAULTY_LINE, Ran, Shell, fault, shop};

async fn run_in(shell: &Shell, repo: &TestRepo, arguments: &[&str]) -> Ran {
    Ran::of(shell.command(arguments).current_dir(repo.path()).spawn().unwrap()).await
}

fn of_each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn with_no_arguments_the_branch_and_its_uncommitted_work_are_reviewed() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    repo.write("staged.py", "a = 1\n").write(".gitignore", "*.log\n").git(&["add", "staged.py"]);
    repo.write("debug.log", "ignored\n");
    let state =
        || [repo.git(&["count-objects"]), repo.git(&["status", "--porcelain"]), repo.git(&["show-ref"])];
    let before = state();

    for (arguments, paths) in [
        (&[][..], json!([".gitignore", "cart.py", "staged.py"])),
        (&["--uncommitted"], json!([".gitignore", "staged.py"])),
        (&["--uncommitted", "--base", "main"], json!([".gitignore", "cart.py", "staged.py"])),
        (&["--base", "main"], json!(["cart.py"])),
        (&["--head", "discount"], json!(["cart.py"])),
    ] {
        let report =
            run_in(&shell, &repo, &[&["review", "--json"], arguments].concat()).await.exits(0).json();
        assert_eq!(of_each(&report["files"], "path"), paths, "{arguments:?}");
        assert_eq!(report["uncommitted"], paths != json!(["cart.py"]));
    }
    run_in(&shell, &repo, &["review"]).await.prints("discount and uncommitted work against main");
    assert_eq!(state(), before);
}

#[tokio::test]
async fn a_first_file_is_reviewed_before_any_commit_and_one_that_cannot_be_taken_is_a_gap() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (TestRepo::new(), Shell::with_model(&provider));
    repo.write("cart.py", format!("def total(prices):\n    {FAULTY_LINE}\n"));
    run_in(&shell, &repo, &["review", "--fail-on", "high"]).await.exits(1).prints("cart.py:2");

    repo.write(".gitattributes", "*.enc filter=crypt\n").write("keys.enc", "in the clear\n");
    run_in(&shell, &repo, &["review"])
        .await
        .exits(3)
        .prints("Partly reviewed")
        .prints("keys.enc: unreadable");
    assert!(provider.requests().iter().all(|request| !request.all_text().contains("in the clear")));
}

#[tokio::test]
async fn a_second_review_covers_what_changed_and_says_what_is_fixed() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    let carried = async |more: &[&str]| {
        let report = run_in(&shell, &repo, &[&["review", "--json"], more].concat()).await.exits(0).json();
        assert_eq!(of_each(&report["findings"], "start_line"), json!([2]));
        of_each(&report["files"], "carried_over")
    };
    repo.write("notes.txt", "One.\n");
    assert_eq!(carried(&[]).await, json!([false, false]));
    repo.write("notes.txt", "Two.\n");
    assert_eq!(carried(&[]).await, json!([true, false]));
    repo.commit("Add notes");
    assert_eq!(carried(&[]).await, json!([true, true]));
    assert_eq!(carried(&["--fresh"]).await, json!([false, false]));
    assert_eq!(carried(&["--llm-model", "another"]).await, json!([false, false]));

    repo.write("cart.py", "def total(prices):\n    return max(0, sum(prices))\n");
    run_in(&shell, &repo, &["review"]).await.exits(0).prints("No findings").prints("fixed    cart.py");
}

#[tokio::test]
async fn findings_lists_what_is_open_and_never_passes_an_old_or_failed_review_for_current() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    let findings = async |more: &[&str]| run_in(&shell, &repo, &[&["findings"], more].concat()).await;
    findings(&[]).await.exits(2).notes("Run `tracegate review` first");

    repo.write("notes.txt", "One.\n");
    run_in(&shell, &repo, &["review"]).await.exits(0);
    repo.commit("Add notes");
    findings(&[]).await.exits(0).prints("1 finding\ndiscount against main").prints("cart.py:2");
    findings(&["--prompt"]).await.exits(0).prints(&format!("| 2:     {FAULTY_LINE}"));

    repo.write("cart.py", "def total(prices):\n    return max(0, sum(prices))\n");
    findings(&[]).await.exits(3).prints("Stale: 1 finding");
    provider.set_script(Reviewer::default().script_with(ModelNode::CodeAnalyst, |_| Answer::empty()));
    run_in(&shell, &repo, &["review", "--fresh"]).await.exits(3);
    let listed = findings(&["--json"]).await.exits(3).json();
    assert_eq!(
        json!([listed["status"], of_each(&listed["findings"], "path")]),
        json!(["failed", ["cart.py"]])
    );

    provider.set_script(Reviewer::default().script());
    run_in(&shell, &repo, &["review"]).await.exits(0);
    assert_eq!(findings(&["--json"]).await.exits(0).json()["findings"], json!([]));
}

#[tokio::test]
async fn a_file_that_cannot_be_taken_makes_a_complete_review_stale() {
    let provider = ScriptedProvider::start(Reviewer::new([fault()]).script()).await;
    let (repo, shell) = (shop(), Shell::with_model(&provider));
    repo.write(".gitattributes", "*.enc filter=crypt\n");
    run_in(&shell, &repo, &["review"]).await.exits(0);
    run_in(&shell, &repo, &["findings"]).await.exits(0);
    repo.write("keys.enc", "in the clear\n");
    run_in(&shell, &repo, &["findings"]).await.exits(3).prints("Stale: 1 finding");

    run_in(&shell, &repo, &["review"]).await.exits(3);
    let listed = run_in(&shell, &repo, &["findings", "--json"]).await.exits(3).json();
    assert_eq!(json!([listed["status"], listed["stale"]]), json!(["partial", false]));
}

#[tokio::test]
async fn the_sarif_file_is_no_part_of_the_work_that_it_reports_on() {
    let (repo, shell) = (shop(), Shell::new());
    for _ in 0..2 {
        let ran = run_in(&shell, &repo, &["review", "--json", "--sarif", "review.sarif"]).await;
        assert_eq!(of_each(&ran.exits(3).json()["files"], "path"), json!(["cart.py"]));
        assert!(repo.path().join("review.sarif").is_file());
    }
}
