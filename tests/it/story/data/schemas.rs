//! What each release stored must open in this version. `tests/schemas` has a backup of each, and a list of what was in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use tracegate_store::{MasterKey, MasterKeys};

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Set it to store this version's fixture.
const RECORDING: &str = "TRACEGATE_RECORD_SCHEMA";

#[derive(Serialize, Deserialize)]
struct Inventory {
    master_key: String,
    rows: BTreeMap<String, usize>,
    addresses: Vec<String>,
}

fn stored() -> PathBuf {
    Path::new(ROOT).join("tests/schemas")
}

async fn record(folder: &Path) {
    let master_key = "5e".repeat(32);
    let service = setup().await.with("TRACEGATE_MASTER_KEY", &master_key).up().await;
    let installation = Installation::lived_in(service).await;
    let Team { admin, service, .. } = &installation.team;
    // It must read the same in ten years, when its fakes' ports are someone else's.
    admin.put("/api/v1/admin/sessions", json!({"policy": null, "retention_days": null})).await.expect(204);
    let mut settings = admin.read("/api/v1/admin/settings").await;
    settings["egress"] = json!({"listed": [], "listed_only": true});
    admin.put("/api/v1/admin/settings", settings).await.expect(204);
    installation.settle().await;
    let addresses = readable(admin).await;

    fs::create_dir_all(folder).unwrap();
    let backup = folder.join("backup").display().to_string();
    ends_with(0, &service.setup, &["admin", "backup", &backup]).await;
    let copy = setup().await;
    ends_with(0, &copy, &["admin", "restore", &backup]).await;
    let rows = copy.database.contents().await.into_iter().map(|(table, rows)| (table, rows.len())).collect();
    let inventory = serde_json::to_string_pretty(&Inventory { master_key, rows, addresses }).unwrap();
    fs::write(folder.join("inventory.json"), inventory + "\n").unwrap();
}

/// Its rows are there, its pages read, and each of its sealed values opens.
async fn assert_opens_whole(folder: &Path) {
    let inventory: Inventory =
        serde_json::from_slice(&fs::read(folder.join("inventory.json")).unwrap()).unwrap();
    let setup = setup().await.with("TRACEGATE_MASTER_KEY", &inventory.master_key);
    ends_with(0, &setup, &["admin", "restore", folder.join("backup").to_str().unwrap()]).await;
    let tables: BTreeMap<_, _> = setup.database.contents().await.into_iter().collect();
    for (table, rows) in &inventory.rows {
        assert!(tables.get(table).map_or(0, Vec::len) >= *rows, "{folder:?} has lost rows of {table}");
    }

    let (mut service, admin) = resume(setup, "server").await;
    let readable = readable(&admin).await;
    let lost: Vec<_> = inventory.addresses.iter().filter(|address| !readable.contains(address)).collect();
    assert!(lost.is_empty() && inventory.addresses.len() > 50, "{folder:?} has lost {lost:?}");
    service.process.terminate().await;

    let store = store_of(&service.setup).await;
    let new = MasterKey::generate().unwrap().to_hex();
    let keys: MasterKeys = format!("{},{}", inventory.master_key, new.expose_secret()).parse().unwrap();
    store.switch_key(store.offer_key(&keys).await.unwrap().unwrap()).await.unwrap();
    let opened = store.db().reseal(&store.db().open_vault(&keys).await.unwrap()).await.unwrap();
    assert!(opened.resealed > 10 && opened.unreadable.is_empty(), "{folder:?}: {opened:?}");
}

#[tokio::test]
async fn this_versions_fixture_and_that_of_every_release_open_whole() {
    let scratch = tempfile::tempdir().unwrap();
    let is_recording = std::env::var_os(RECORDING).is_some();
    let own = if is_recording { stored().join(env!("CARGO_PKG_VERSION")) } else { scratch.path().to_owned() };
    record(&own).await;
    assert_opens_whole(&own).await;

    let changelog = fs::read_to_string(Path::new(ROOT).join("CHANGELOG.md")).unwrap();
    let headings = changelog.lines().filter_map(|line| line.strip_prefix("## ")?.split(' ').next());
    for release in headings.filter(|heading| *heading != "Unreleased") {
        let folder = stored().join(release);
        assert!(
            folder.exists(),
            "{release} has no fixture. Run this test on that release, with {RECORDING}=1."
        );
        assert_opens_whole(&folder).await;
    }
}

#[tokio::test]
async fn running_processes_stop_when_a_newer_version_migrates_their_database() {
    let mut service = setup().await.server().await;
    let mut worker = service.worker().await;
    service.setup.database.sql("INSERT INTO schema_steps (name) VALUES ('9999_later.0')").await;
    for process in [&mut service.process, &mut worker] {
        assert_eq!(process.exit().await.code(), Some(1));
        assert!(process.output().contains("written by a newer TraceGate"), "{}", process.output());
    }
    for command in [&["up"][..], &["worker"], &["migrate"], &["admin", "backup", "copy"]] {
        assert!(ends_with(1, &service.setup, command).await.contains("written by a newer TraceGate"));
    }
}
