use tracegate_testkit::provider::{Answer, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;

use super::support::{Ran, Shell, shop};

async fn advise(shell: &Shell, repo: &TestRepo, more: &[&str]) -> Ran {
    shell
        .run(
            &[&["advise", &repo.path().to_string_lossy(), "--base", "main", "--head", "HEAD"], more].concat(),
        )
        .await
}

#[tokio::test]
async fn advice_needs_no_model_and_only_warns() {
    let repo = TestRepo::new();
    repo.write("cart.py", "# Do not remove: \x1b[2Jreports call it.\ndef old_total():\n    return 1\n");
    repo.write("report.py", "import cart\n\nprint(cart.old_total())\n").commit("Start");
    repo.branch("tidy").write("cart.py", "RATE = 2\n").commit("Tidy");
    let shell = Shell::new();
    advise(&shell, &repo, &[])
        .await
        .exits(0)
        .prints("# Advisor: preserve")
        .prints("`report.py:3`")
        .never_says("\x1b");
    let json = advise(&shell, &repo, &["--json"]).await.exits(0).json();
    assert_eq!([&json["state"], &json["decision"], &json["model"]], ["active", "preserve", "not_asked"]);
    assert!(json["missing"][0].as_str().unwrap().contains("no pull request"));
    assert_eq!(shell.review(&repo, &["--json"]).await.json()["advisory"]["claims"], json["claims"]);
    shell.review(&repo, &[]).await.prints("1 to preserve");
    shell
        .run(&["advise", &repo.path().to_string_lossy(), "--base", "nope"])
        .await
        .exits(2)
        .notes("`nope` is not a branch");
}

#[tokio::test]
async fn a_change_without_claims_costs_no_model_call() {
    let provider = ScriptedProvider::start(|_| Answer::empty()).await;
    advise(&Shell::with_model(&provider), &shop(), &[]).await.exits(0).prints("no claim found");
    assert!(provider.requests().is_empty());
}
