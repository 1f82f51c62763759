use std::fs;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};
use tracegate_testkit::repo::TestRepo;

use super::support::Shell;

fn project() -> TestRepo {
    let repo = TestRepo::new();
    repo.write("cart.py", "class Cart:\n    @staticmethod\n    def total():\n        return 0\n");
    repo.write("pay.py", "from cart import Cart\n\ndef pay():\n    return Cart.total()\n");
    repo.write("notes.txt", format!("total \x1b[2J\ntoken = 'ghp_{}'\n", "a1B2".repeat(9)));
    repo.write(".env", "total=hidden\n")
        .write("total.png", b"total\0")
        .write("huge.txt", "total\n".repeat(1 << 20));
    repo.submodule("vendor", &"1".repeat(40)).commit("Start");
    repo
}

#[tokio::test]
async fn edges_are_written_with_the_line_of_their_targets_name() {
    let (repo, shell) = (project(), Shell::new());
    let path = repo.path().to_str().unwrap();
    let counts = shell.run(&["index", path, "--edges", "edges.jsonl", "--json"]).await.exits(0).json();
    let written = fs::read_to_string(shell.home().join("edges.jsonl")).unwrap();
    let edges: Vec<Value> = written.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let call = json!({
        "kind": "call", "status": "confirmed", "path": "pay.py", "line": 4, "name": "total", "source_name": "pay",
        "target": "inside", "target_path": "cart.py", "target_line": 3, "target_name": "Cart.total",
    });
    assert!(edges.contains(&call), "{written}");
    let imports = edges.iter().filter(|edge| edge["kind"] == "import" && edge["status"] == "confirmed");
    assert_eq!(counts["edges"]["import"]["confirmed"], imports.count());
    let reasons =
        [(".env", "secret"), ("huge.txt", "too_large"), ("total.png", "binary"), ("vendor", "submodule")];
    assert_eq!(
        counts["without_text"],
        json!(reasons.map(|(path, reason)| json!({"path": path, "reason": reason})))
    );
    shell.run(&["index", path, "--edges", "no/folder"]).await.exits(1).notes("cannot be written");
}

#[tokio::test]
async fn a_search_says_how_it_found_each_hit_and_shows_no_secret() {
    let (repo, shell) = (project(), Shell::new());
    let search = async |more: &[&str]| {
        shell.run(&[&["search", more[0], &repo.path().to_string_lossy()], &more[1..]].concat()).await
    };
    let ran = search(&["total"]).await.exits(0).never_says("hidden").never_says("\x1b");
    let ran = ran.prints("symbol    cart.py:3: Cart.total").prints("path      total.png");
    ran.prints("literal   pay.py:4: return Cart.total()")
        .notes("5 hits in 7 files. Not searched for text: 4");
    search(&["total", "--limit", "2"]).await.notes("--offset 2 shows more");

    let found = search(&["^token.*", "--kind", "regex", "--glob", "*.txt", "--json"]).await.exits(0).json();
    assert_eq!((&found["total"], &found["hits"][0]["snippet"]), (&json!(1), &json!("token = '[REDACTED]'")));
    assert_eq!(search(&["a1B2", "--json"]).await.exits(0).json()["total"], 0);
    search(&["(", "--kind", "regex"]).await.exits(2).notes("unclosed group");
}

#[tokio::test]
async fn the_cache_forgets_a_commit_that_was_not_used_for_weeks() {
    let (repo, shell) = (TestRepo::new(), Shell::new());
    let parsed = async |revision| {
        let arguments = ["index", repo.path().to_str().unwrap(), "--rev", revision, "--json"];
        shell.run(&arguments).await.exits(0).json()["parsed"].clone()
    };
    repo.write("same.py", "x = 0\n").write("a.py", "x = 1\n").commit("One");
    repo.write("a.py", "x = 2\n").commit("Two");
    assert_eq!([parsed("HEAD~").await, parsed("HEAD").await, parsed("HEAD~").await], [2, 1, 0]);

    let url = format!("sqlite:{}/cache/0/cache.db", shell.data().display());
    let mut connection = SqliteConnection::connect(&url).await.unwrap();
    sqlx::query("UPDATE snapshots SET used_at = 0").execute(&mut connection).await.unwrap();
    assert_eq!([parsed("HEAD").await, parsed("HEAD~").await], [0, 1]);
}
