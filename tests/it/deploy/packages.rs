//! The release archive, and a copy of the program that has left the checkout.

use std::path::Path;

use serde_json::Value;
use tracegate_testkit::github::NewPull;
use tracegate_testkit::service::{FAULT_TITLE, Setup, Team};

use super::{BINARY, ROOT, output_of};

async fn serves_and_reviews(binary: &Path) {
    let team = Team::around(Setup::new(binary).await.up().await).await;
    let report = team.review_of(&team.open(NewPull::from_branch("faulty")).await, "complete").await;
    assert_eq!(report["findings"][0]["title"], Value::from(FAULT_TITLE));
    let page = team.page("/pulls/1").await.text;
    let asset = page.split('"').find(|text| text.starts_with("/static/")).unwrap();
    team.admin.get(asset).await.expect(200);
}

#[tokio::test]
#[ignore = "needs half a minute to pack a debug build; TRACEGATE_TEST_INSTALLED names a binary to try instead"]
async fn an_installed_copy_reviews() {
    if let Some(binary) = std::env::var_os("TRACEGATE_TEST_INSTALLED") {
        return serves_and_reviews(binary.as_ref()).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let place = folder.path().to_str().unwrap();
    let archive = output_of(&format!("{ROOT}/deploy/release/archive"), &[BINARY, "test", place]);
    output_of("sh", &["-c", r#"cd "$0" && sha256sum --check ./*.sha256"#, place]);
    output_of(&format!("{ROOT}/deploy/release/try"), &["archive", archive.trim()]);
    output_of("tar", &["-C", place, "--strip-components=1", "-xzf", archive.trim()]);
    serves_and_reviews(&folder.path().join("tracegate")).await;
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let script = r#"
        source <("$0" completions bash)
        complete_after() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _tracegate "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
        complete_after tracegate rev
        complete_after tracegate review --bas
        complete_after tracegate fix che"#;
    assert_eq!(output_of("bash", &["-c", script, BINARY]), "review\n--base\ncheck\n");
}
