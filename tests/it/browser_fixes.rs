//! A Fix Session in Chromium. `tests/browser/fixes.js` is the person, and a scripted provider writes the patches.

use serde_json::json;
use tracegate_testkit::service::workshop::{author, edit, right_edits, tested_shop};
use tracegate_testkit::service::{Setup, Team, reviewer};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_member_takes_a_finding_to_a_proven_patch_in_a_browser() {
    let source = tested_shop();
    source
        .write("tests/cases/slow.sh", "echo '<img src=x onerror=alert(1)> takes a while'; sleep 2\n")
        .commit("Wait");
    let (team, _) =
        Team::with_finding(Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.up().await, source).await;
    let breaking = [right_edits(), vec![edit("cart.py", "TAX = 20", "TAX = 25")]].concat();
    team.provider.set_script(author(reviewer(), vec![breaking, right_edits()]));

    let mut person = tokio::process::Command::new("node");
    person.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/fixes.js"));
    person.arg(json!({"site": team.service.url, "repo": team.repo}).to_string());
    assert!(person.kill_on_drop(true).status().await.expect("Node.js is installed").success());
}
