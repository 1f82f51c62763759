//! A worker's disk stays within its cap, and no job suffers for it.

use std::fs;
use std::path::Path;

use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, eventually};

use super::*;

fn bloat(entry: &Path) {
    fs::create_dir_all(entry).unwrap();
    fs::write(entry.join("ballast"), vec![0; 2 << 20]).unwrap();
}

async fn gone(entry: &Path) {
    eventually(async || (!entry.exists()).then_some(()).ok_or_else(|| format!("{entry:?} stays"))).await;
}

#[tokio::test]
async fn a_mirror_is_evicted_only_while_no_job_reads_it_and_then_fetched_again() {
    let data = tempfile::tempdir().unwrap();
    let setup = setup().await.with("TRACEGATE_DATA_DIR", data.path()).with("TRACEGATE_CACHE_MB", "1");
    let team = Team::around(setup.up().await).await;
    let hold = team.hold(ModelNode::Planner);
    let pull = team.open(faulty()).await;
    team.asked(ModelNode::Planner, 1).await;
    let entries = fs::read_dir(data.path().join("mirrors/1")).unwrap().map(|entry| entry.unwrap().path());
    let mirror = entries.into_iter().find(|path| path.is_dir()).unwrap();
    // Newer than the mirror, so that it is the second in line.
    let idle = data.path().join("autofix/dependencies/1/idle");
    bloat(&mirror);
    bloat(&idle);

    // A worker trims when it starts, and this one shares the folder.
    let _second = team.service.worker().await;
    gone(&idle).await;
    assert!(mirror.join("ballast").exists());
    hold.release();
    assert_eq!(each(&team.review_of(&pull, "complete").await["findings"], "title"), [FAULT_TITLE]);

    team.at_rest().await;
    let _third = team.service.worker().await;
    gone(&mirror).await;
    let again = team.admin.report(&start_review(&team, &team.admin, &pull).await, "complete").await;
    assert_eq!(each(&again["findings"], "title"), [FAULT_TITLE]);
}
