use std::fs;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};
use tracegate_testkit::repo::TestRepo;

use super::support::{Ran, Shell, shop};

/// Four commands at once, of which at least one must parse the one file.
async fn index_at_once(shell: &Shell, repo: &TestRepo) {
    let mut parsed = Vec::new();
    for child in [(); 4].map(|()| shell.spawn(&["index", &repo.path().to_string_lossy(), "--json"])) {
        let counts = Ran::of(child).await.exits(0).json();
        assert_eq!(counts["definitions"], 1);
        parsed.push(counts["parsed"].clone());
    }
    assert!(parsed.contains(&json!(1)));
    assert_eq!(index(shell, repo, "HEAD").await["parsed"], 0);
}

async fn index(shell: &Shell, repo: &TestRepo, revision: &str) -> Value {
    shell.run(&["index", &repo.path().to_string_lossy(), "--rev", revision, "--json"]).await.exits(0).json()
}

#[tokio::test]
async fn an_index_parses_only_what_is_new_and_names_what_it_skips() {
    let (repo, shell) = (shop(), Shell::new());
    assert_eq!(index(&shell, &repo, "HEAD").await["parsed"], 1);
    let head =
        repo.write("tax.py", "import cart\ndef tax(): pass\n").write("blob.py", b"\0\x01").commit("Add tax");

    let expected = json!({
        "commit": head, "files": 3, "definitions": 2, "imports": 1, "parsed": 2,
        "files_with_syntax_errors": 0, "skipped": [{"path": "blob.py", "reason": "binary"}],
        "text_files": 2, "without_text": [{"path": "blob.py", "reason": "binary"}],
    });
    let mut counts = index(&shell, &repo, "discount").await;
    assert_eq!(counts.as_object_mut().unwrap().remove("edges").unwrap()["inherit"]["confirmed"], 0);
    assert_eq!(counts, expected);
    let path = repo.path().to_str().unwrap();
    shell.run(&["index", path]).await.exits(0).prints("Parsed 0 files").prints("Skipped blob.py: binary");
    shell.run(&["index", path, "--rev", "nowhere"]).await.exits(2);
}

#[tokio::test]
async fn commands_share_a_cache_that_is_new_damaged_or_from_another_schema() {
    let (repo, shell) = (shop(), Shell::new());
    let folder = |generation: u32| shell.data().join(format!("cache/{generation}"));
    index_at_once(&shell, &repo).await;

    for file in fs::read_dir(folder(0)).unwrap() {
        fs::write(file.unwrap().path(), [b'x'; 8192]).unwrap();
    }
    index_at_once(&shell, &repo).await;

    for (generation, damage) in
        [(1, "INSERT INTO schema_steps (name) VALUES ('9999_later.0')"), (2, "DROP TABLE file_facts")]
    {
        let url = format!("sqlite:{}/cache.db", folder(generation).display());
        let mut connection = SqliteConnection::connect(&url).await.unwrap();
        sqlx::query(damage).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        index_at_once(&shell, &repo).await;
        assert!(!folder(generation).exists());
    }
}

#[tokio::test]
async fn a_command_runs_where_no_cache_can_be_kept() {
    let (repo, shell) = (shop(), Shell::new());
    fs::create_dir_all(shell.data().join("cache/current")).unwrap();
    for _ in 0..2 {
        let ran = shell.run(&["index", &repo.path().to_string_lossy(), "--json"]).await;
        assert!(ran.stderr.contains("is not kept"), "{}", ran.stderr);
        assert_eq!(ran.exits(0).json()["parsed"], 1);
    }
}
