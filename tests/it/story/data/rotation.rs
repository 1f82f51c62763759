use std::collections::BTreeSet;
use std::fs;

use super::*;

/// With which keys the database's values are sealed, in whatever column.
async fn labels(team: &Team) -> BTreeSet<String> {
    let values = team.service.setup.database.contents().await.into_iter().flat_map(|(_, rows)| rows.concat());
    values.filter_map(|value| Some(value.split_once("\u{1}sealed:")?.1.chars().take(16).collect())).collect()
}

#[tokio::test]
async fn the_master_key_changes_under_a_server_and_a_worker_that_keep_running() {
    let (folder, [old, new]) = (tempfile::tempdir().unwrap(), ["0a", "1b"].map(|digits| digits.repeat(32)));
    let (file, stale) = (folder.path().join("master.key"), folder.path().join("stale.key"));
    for path in [&file, &stale] {
        fs::write(path, &old).unwrap();
    }
    let setup = setup().await.with("TRACEGATE_MASTER_KEY", "").with("TRACEGATE_MASTER_KEY_FILE", &file);
    let service = setup.server().await;
    let _worker = service.worker().await;
    let Installation { team, pull, slack: _slack, .. } = Installation::lived_in(service).await;
    let (setup, before) = (&team.service.setup, labels(&team).await);
    let signing_key = async || team.admin.get("/api/v1/attestation-key.pub").await.expect(200).text;
    let (readable_before, signing_before) = (readable(&team.admin).await, signing_key().await);
    assert!(ends_with(2, setup, &["admin", "rotate-key"]).await.contains("There is no new key"));

    let with_old_key = ["worker", "--master-key-file", stale.to_str().unwrap()];
    let mut forgotten = setup.spawn(&with_old_key);
    forgotten.line_with("is running").await;
    fs::write(&file, format!("{old}\n{new}\n")).unwrap();
    let refusal = ends_with(1, setup, &["admin", "rotate-key"]).await;
    assert!(refusal.contains(&format!(":{} lacks", forgotten.id())), "{refusal}");
    assert_eq!(labels(&team).await, before);
    forgotten.terminate().await;

    let reading = async {
        loop {
            team.admin.get(&team.api("/sessions/1/report.json")).await.expect(200);
            team.admin.use_model(&team.provider, tracegate_testkit::service::MODEL_KEY).await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    let said = tokio::select! {
        said = ends_with(0, setup, &["admin", "rotate-key"]) => said,
        never = reading => never,
    };
    assert!(said.contains("Take the old key out") && !said.contains(&old) && !said.contains(&new), "{said}");
    fs::write(&file, &new).unwrap();

    team.source.write("checkout.py", "print(1)\n");
    push(&team, &pull, "complete").await;
    let after = labels(&team).await;
    assert!(before.len() == 1 && after.len() == 1 && after != before, "{before:?} {after:?}");
    assert_eq!((readable(&team.admin).await, signing_key().await), (readable_before, signing_before));
    assert!(ends_with(1, setup, &with_old_key).await.contains("has replaced this master key"));
}

#[tokio::test]
async fn a_rotation_can_also_replace_the_signing_key() {
    let service =
        setup().await.with("TRACEGATE_MASTER_KEY", ["0a".repeat(32), "1b".repeat(32)].join(",")).up().await;
    let admin = service.first_administrator().await;
    let before = admin.get("/api/v1/attestation-key.pub").await.expect(200).text;
    ends_with(0, &service.setup, &["admin", "rotate-key", "--new-signing-key"]).await;
    assert_ne!(admin.get("/api/v1/attestation-key.pub").await.expect(200).text, before);
}
