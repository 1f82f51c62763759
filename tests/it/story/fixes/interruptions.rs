//! Cancelling and crashing leave a true state, no worktree and no process.

use std::path::Path;

use tracegate_domain::FixNode;
use tracegate_testkit::service::eventually;

use super::*;

fn worktrees(data: &Path) -> usize {
    std::fs::read_dir(data.join("autofix/worktrees")).unwrap().count()
}

/// Whether any process has `word` among its arguments.
fn is_running(word: &str) -> bool {
    let arguments = |process: std::fs::DirEntry| std::fs::read(process.path().join("cmdline")).ok();
    let mut all = std::fs::read_dir("/proc").unwrap().flatten().filter_map(arguments);
    all.any(|line| line.split(|byte| *byte == 0).any(|argument| argument == word.as_bytes()))
}

#[tokio::test]
async fn cancelling_ends_the_tests_whose_output_was_live() {
    let (team, _) = workshop().await;
    let seconds = format!("600.{}", team.service.process.id());
    let endless = ("tests/cases/wait.sh", &*format!("echo now waiting; sleep {seconds}\n"));
    let fix = team.proposal(json!({"patch": diff_of(&team.source, &[("cart.py", CART), endless])})).await;
    team.confirm(&team.admin, &fix).await.expect(202);
    let mut page = team.admin.listen(&format!("/repos/{}/fixes/1/live", team.repo), None).await;
    page.until("now waiting\n").await;
    let data = team.service.process.data_dir();
    eventually(async || {
        (is_running(&seconds) && worktrees(&data) == 1).then_some(()).ok_or("no test runs".into())
    })
    .await;

    team.admin.post(&team.api("/fixes/1/cancel"), json!({})).await.expect(202);
    assert_eq!(page.rest().await.pop().unwrap().data.trim(), "cancelled");
    eventually(async || {
        (!is_running(&seconds) && worktrees(&data) == 0).then_some(()).ok_or("it still runs".into())
    })
    .await;
    assert_eq!(team.fix_when(1, "cancelled").await["allowed_actions"], json!([]));
}

/// A node that takes no time may have ended when the signal lands. The slow ones cannot have.
#[tokio::test]
async fn a_worker_that_is_killed_at_any_node_leaves_a_session_that_resumes_and_no_worktree() {
    let data = tempfile::tempdir().unwrap();
    let service = setup()
        .await
        .with("TRACEGATE_LEASE_SECONDS", "2")
        .with("TRACEGATE_DATA_DIR", data.path())
        .server()
        .await;
    let mut worker = service.worker().await;
    let source = tested_shop();
    source.write("tests/cases/slow.sh", "sleep 0.3\n").commit("Take some time");
    let (team, _) = Team::with_finding(service, source).await;
    let mut script = author(reviewer(), vec![right_edits()]);
    team.provider.set_script(move |request| script(request).delayed(std::time::Duration::from_millis(300)));

    for (node, fix) in FixNode::ALL.iter().zip(1..) {
        team.admin.post(&team.api("/findings/1/fixes"), json!({})).await.expect(202);
        let is_after_confirmation = *node > FixNode::AwaitUserConfirmation;
        if is_after_confirmation {
            team.confirm(&team.admin, &team.fix_when(fix, "awaiting_confirmation").await).await.expect(202);
        }
        let mut log = team.admin.listen(&team.api(&format!("/fixes/{fix}/stream")), None).await;
        log.until(&if *node == FixNode::RunValidation {
            "command_started".to_owned()
        } else {
            format!("\"node\":\"{node}\"")
        })
        .await;
        worker.kill();
        if *node == FixNode::RunValidation {
            assert_eq!(worktrees(data.path()), 1);
            assert_eq!(team.admin.read(&team.api(&format!("/fixes/{fix}"))).await["resolution"], Value::Null);
        }
        worker = team.service.worker().await;
        if !is_after_confirmation {
            team.confirm(&team.admin, &team.fix_when(fix, "awaiting_confirmation").await).await.expect(202);
        }
        let done = team.fix_when(fix, "completed").await;
        assert_eq!((&done["resolution"], items(&done["attempts"]).len()), (&json!("resolved"), 1), "{node}");
        assert_eq!(worktrees(data.path()), 0, "{node}");
    }
}
