use std::fs;

use tracegate_testkit::database::TestDatabase;

use super::*;
use crate::cli::support::{Ran, Shell};

#[tokio::test]
async fn a_running_installation_moves_through_sqlite_into_a_new_database_and_goes_on() {
    let Installation { mut team, pull, slack: _slack, .. } =
        Installation::lived_in(setup().await.up().await).await;
    let (folder, between) = (tempfile::tempdir().unwrap(), TestDatabase::sqlite().await);
    let file = folder.path().join("tracegate.backup").display().to_string();
    let (readable_before, key) =
        (readable(&team.admin).await, team.admin.get("/api/v1/attestation-key.pub").await.text);

    let (source, target) = (&team.service.setup, setup().await);
    ends_with(0, source, &["admin", "backup", &file]).await;
    assert!(ends_with(1, source, &["admin", "restore", &file]).await.contains("is not empty"));
    for task in ["restore", "backup"] {
        ends_with(0, source, &["admin", task, &file, "--database-url", &between.url()]).await;
    }
    ends_with(0, &target, &["migrate"]).await;
    assert!(ends_with(0, &target, &["admin", "restore", &file]).await.starts_with("Restored "));
    assert_eq!(target.database.contents().await, between.contents().await);

    (team.service, team.admin) = resume(target, "up").await;
    assert_eq!(readable(&team.admin).await, readable_before);
    assert_eq!(team.admin.get("/api/v1/attestation-key.pub").await.text, key);
    let run = start_review(&team, &team.admin, &pull).await;
    assert_eq!(id(&team.admin.report(&run, "complete").await["run"]), 3);
}

#[tokio::test]
async fn a_backup_is_private_and_whole_and_replaces_only_a_backup() {
    let (shell, other) = (Shell::new(), Shell::new());
    shell.run(&["admin", "backup", "nightly"]).await.exits(1).notes("There is no database");
    shell.start_and_stop(&["up"]).await.exits(0);
    for _ in 0..2 {
        shell.run(&["admin", "backup", "nightly"]).await.exits(0).notes("master key is not among them");
    }
    let file = shell.home().join("nightly");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    for precious in ["data/master.key", "data/tracegate.db", "data"] {
        shell.run(&["admin", "backup", precious]).await.exits(2).notes("is no backup");
    }
    shell.run(&["admin", "backup", "absent/nightly"]).await.exits(1).notes("No backup was written");
    assert_eq!(fs::read_dir(shell.home()).unwrap().count(), 2);
    shell.run(&["admin", "restore", "--check", "nightly"]).await.exits(0).prints("is whole");

    let whole = fs::read(&file).unwrap();
    fs::write(other.home().join("cut"), &whole[..whole.len() - 1]).unwrap();
    other.run(&["admin", "restore", "cut"]).await.exits(1).notes("cut short or damaged");
    assert!(!other.data().exists());

    let piped = shell.command(&["admin", "backup", "-"]).output().await.unwrap().stdout;
    fs::write(&file, piped).unwrap();
    let restoring = other.command(&["admin", "restore", "-"]).stdin(fs::File::open(file).unwrap()).spawn();
    Ran::of(restoring.unwrap()).await.exits(0).notes("only with the key that the backup was made under");
    other.run(&["up"]).await.exits(1).notes("The master key is missing");
    assert!(!other.data().join("master.key").exists());
}
