use std::io::{Cursor, Write};

use serde_json::{Value, json};
use tracegate_domain::{RepoId, Severity};
use tracegate_store::{Backup, Error, Result, Slot, Store};
use tracegate_testkit::database::{Kind, TestDatabase};

use crate::fixture::*;

const TITLE: &[u8] = b"TraceGate backup, format 1\n";

async fn backup_of(store: &Store) -> Vec<u8> {
    let mut bytes = Vec::new();
    store.back_up(&mut bytes).await.unwrap();
    bytes
}

async fn restore(backup: &[u8], target: &TestDatabase) -> Result<Store> {
    let (backup, store) = (Backup::check(Cursor::new(backup))?, connect(target).await);
    store.restore(backup).await?;
    store.migrate().await.map(|_| store)
}

/// A sound file in which `change` has had its way with the header and the rows.
fn rewritten(backup: &[u8], change: impl FnOnce(&mut Value, &mut Vec<u8>)) -> Vec<u8> {
    let content = zstd::decode_all(&backup[TITLE.len()..]).unwrap();
    let (length, rest) = content.split_first_chunk().unwrap();
    let (header, rows) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let (mut header, mut rows) = (serde_json::from_slice(header).unwrap(), rows.to_vec());
    change(&mut header, &mut rows);
    let header = header.to_string();
    let content = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &rows].concat();
    [TITLE, &zstd::encode_all(&content[..], 1).unwrap()].concat()
}

async fn filled() -> Fixture {
    let fixture = Fixture::new().await;
    let (mut db, vault) = (fixture.db(), fixture.vault().await);
    db.save_model(&vault, &Slot::SharedModel, &profile("https://example.com"), &key("key")).await.unwrap();
    fixture.user("é 😀 'quoted' \\", true).await;
    fixture.finished(request(1), complete(&[Severity::High; 30])).await;
    fixture
}

#[tokio::test]
async fn a_database_moves_to_another_kind_and_back_and_no_id_is_used_twice() {
    let fixture = filled().await;
    let gone = fixture.db().create_repository(new_repository("gone")).await.unwrap();
    commit!(fixture.store, delete_repository(gone));
    // More than one batch.
    let rows: Vec<_> = (0..2_345).map(|number| format!("('name {number}', '')")).collect();
    fixture.database.sql(&format!("INSERT INTO settings (name, value) VALUES {}", rows.join(","))).await;
    let (contents, mut backup) = (fixture.database.contents().await, backup_of(&fixture.store).await);

    for target in [TestDatabase::sqlite().await, TestDatabase::new().await] {
        let store = restore(&backup, &target).await.unwrap();
        assert_eq!(target.contents().await, contents);
        backup = backup_of(&store).await;
        assert_eq!(store.db().create_repository(new_repository("next")).await.unwrap(), RepoId(gone.0 + 1));
        assert_eq!(store.db().create_user("next", String::new(), false).await.unwrap().0, 2);
    }
}

/// Runs its errand when the backup first writes, which is before any table is read.
struct Interrupted<F: FnOnce()>(Option<F>, Vec<u8>);

impl<F: FnOnce()> Write for Interrupted<F> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.take().into_iter().for_each(|errand| errand());
        self.1.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_is_of_one_moment_and_holds_up_no_writer() {
    let fixture = filled().await;
    let before = fixture.database.contents().await;
    let changes = async {
        fixture.user("latecomer", false).await;
        commit!(fixture.store, delete_repository(fixture.repo));
    };
    let errand = || tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(changes));
    let mut output = Interrupted(Some(errand), Vec::new());
    fixture.store.back_up(&mut output).await.unwrap();
    assert_eq!(fixture.row_count("findings").await, 0);

    let target = TestDatabase::new().await;
    restore(&output.1, &target).await.unwrap();
    assert_eq!(target.contents().await, before);
}

#[tokio::test]
async fn a_file_that_is_cut_damaged_or_newer_is_refused() {
    let backup = backup_of(&filled().await.store).await;
    let refusal = |bytes: &[u8]| Backup::check(Cursor::new(bytes)).err();
    assert!(refusal(&backup).is_none());
    for length in (0..backup.len()).step_by(7).chain(backup.len() - 8..backup.len()) {
        assert!(
            matches!(refusal(&backup[..length]), Some(Error::DamagedBackup(_) | Error::NoBackup)),
            "{length}"
        );
    }
    // Some bytes change nothing: spare bits, or the choice between two copies of the same text.
    let content = |bytes: &[u8]| zstd::decode_all(&bytes[TITLE.len()..]).unwrap();
    for position in (TITLE.len()..backup.len()).step_by(7) {
        let mut damaged = backup.clone();
        damaged[position] ^= 0xff;
        match refusal(&damaged) {
            None => assert_eq!(content(&damaged), content(&backup), "{position}"),
            Some(error) => assert!(matches!(error, Error::DamagedBackup(_)), "{position}: {error}"),
        }
    }
    assert!(matches!(refusal(&[&backup, &b"more"[..]].concat()), Some(Error::DamagedBackup(_))));
    assert!(matches!(refusal(b"SQLite format 3\0"), Some(Error::NoBackup)));

    assert!(matches!(refusal(b"TraceGate backup, format 2\n"), Some(Error::NewerBackup(_))));
    let later = rewritten(&backup, |header, _| header["steps"][0] = json!("9999_later.0"));
    assert!(matches!(refusal(&later), Some(Error::NewerBackup(_))));
    let other = rewritten(&backup, |header, _| header["tables"][0]["columns"][1][0] = json!("nickname"));
    assert!(matches!(refusal(&other), Some(Error::ForeignBackup(table)) if table == "users"));
}

#[tokio::test]
async fn a_restore_that_fails_leaves_no_row_and_can_be_tried_again() {
    let (fixture, target) = (filled().await, TestDatabase::new().await);
    let backup = backup_of(&fixture.store).await;
    let unfinished = rewritten(&backup, |_, rows| rows.truncate(rows.len() - 1));
    assert!(matches!(restore(&unfinished, &target).await, Err(Error::DamagedBackup(_))));
    assert!(target.contents().await.iter().all(|(table, rows)| table == "schema_steps" || rows.is_empty()));

    restore(&backup, &target).await.unwrap();
    assert!(matches!(restore(&backup, &target).await, Err(Error::NotEmpty("users"))));
    assert_eq!(target.contents().await, fixture.database.contents().await);
}

#[tokio::test]
async fn a_backup_of_an_older_schema_is_restored_and_migrated() {
    let fixture = filled().await;
    // The first migration, up to the statement that makes this table.
    let older = TestDatabase::sqlite().await;
    let store = restore(&backup_of(&fixture.store).await, &older).await.unwrap();
    let made = "SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' \
        AND name <> 'schema_steps' ORDER BY rowid";
    let made = older.sql(made).await;
    let kept = made.iter().position(|row| row[1] == "fixes").unwrap();
    let mut steps = older.sql("SELECT name FROM schema_steps ORDER BY rowid").await.concat();
    for (row, step) in made.iter().zip(steps.drain(..)).skip(kept).rev() {
        older
            .sql(&format!("DROP {} {}; DELETE FROM schema_steps WHERE name = '{step}'", row[0], row[1]))
            .await;
    }
    assert!(matches!(store.check_schema().await, Err(Error::SchemaBehind)));
    let backup = backup_of(&store).await;

    for is_migrated in [false, true] {
        let target = TestDatabase::new().await;
        if is_migrated {
            connect(&target).await.migrate().await.unwrap();
        }
        let restored = restore(&backup, &target).await.unwrap();
        restored.check_schema().await.unwrap();
        assert_eq!(restored.db().findings_of(fixture.pull(1).await.id).await.unwrap().len(), 30);
        assert_eq!(target.sql("SELECT 1 FROM fixes").await.len(), 0);
    }
}

#[tokio::test]
async fn a_value_that_only_sqlite_takes_is_refused_by_the_name_of_its_table() {
    let (source, target) = (TestDatabase::sqlite().await, TestDatabase::new().await);
    let store = connect(&source).await;
    store.migrate().await.unwrap();
    store.db().create_user(&"long".repeat(40), String::new(), true).await.unwrap();
    let restored = restore(&backup_of(&store).await, &target).await;
    assert_eq!(matches!(restored, Err(Error::Unrestorable("users", _))), target.kind() != Kind::Sqlite);
}
