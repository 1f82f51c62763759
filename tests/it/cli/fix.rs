//! `fix check` on a crate, whose tests stand beside its code.

use serde_json::Value;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::workshop::diff_of;

use super::support::{Ran, Shell};

const LIBRARY: &str = "\
pub fn half(number: i32) -> i32 {
    number >> 1
}

pub fn quarter(number: i32) -> i32 {
    half(half(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves() {
        assert_eq!(half(8), 4);
    }
}
";
const NEW_TEST: &str =
    "    use super::*;\n\n    #[test]\n    fn rounds_to_zero() {\n        assert_eq!(half(-3), -1);\n    }\n";

fn library() -> TestRepo {
    let source = TestRepo::new();
    source.write("Cargo.toml", "[package]\nname = \"parts\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    source.write("src/lib.rs", LIBRARY).commit("Divide");
    source
}

/// With the Rust toolchain that runs these tests.
fn rustacean() -> Shell {
    let mut shell = Shell::new();
    for name in ["PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        if let Ok(value) = std::env::var(name) {
            shell.set(name, value);
        }
    }
    shell
}

async fn check(shell: &Shell, source: &TestRepo, patch: &str, more: &[&str]) -> Ran {
    std::fs::write(shell.home().join("fix.patch"), patch).unwrap();
    shell
        .run(&[&["fix", "check", &source.path().to_string_lossy(), "--patch", "fix.patch"], more].concat())
        .await
}

#[tokio::test]
async fn each_kind_of_patch_gets_its_proof_and_only_a_proven_one_exits_with_zero() {
    let (shell, source) = (rustacean(), library());
    let (fix, test) = (("number >> 1", "number / 2"), ("    use super::*;\n", NEW_TEST));
    for (edits, proof, reason) in [
        (vec![fix, test], "proven", "rounds_to_zero"),
        (vec![fix], "tests_pass", "no test fails without the fix"),
        (vec![("number >> 1", "number >> 1 // Mended."), test], "failed", "a new test fails"),
        (vec![("number >> 1", "number / 3"), test], "failed", "halves"),
        (vec![("number >> 1", "number / 3"), test, ("(8), 4", "(8), 2")], "unproven", "edits the tests"),
        (vec![fix, test, ("    fn halves", "    #[ignore]\n    fn halves")], "unproven", "skipped"),
        (vec![("pub fn half(", "pub fn halve(")], "rejected", "breaks a caller"),
    ] {
        let patched = edits.iter().fold(LIBRARY.to_owned(), |text, (old, new)| text.replace(old, new));
        let ran = check(&shell, &source, &diff_of(&source, &[("src/lib.rs", &patched)]), &["--json"]).await;
        let result: Value = ran.json();
        assert!(
            result["proof"] == proof && result["reason"].as_str().unwrap().contains(reason),
            "{edits:?}: {result:#}"
        );
        ran.exits(i32::from(proof != "proven"));
    }
    assert_eq!(source.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(std::fs::read_dir(shell.data().join("cache/autofix/worktrees")).unwrap().count(), 0);
}

#[tokio::test]
async fn what_cannot_be_checked_is_never_proven_and_says_why() {
    let (shell, source) = (Shell::new(), library());
    let patch = diff_of(&source, &[("src/lib.rs", &LIBRARY.replace(">> 1", "/ 2"))]);
    check(&shell, &source, "Not a patch.\n", &[])
        .await
        .exits(1)
        .prints("rejected: The patch is not a unified diff");
    let missing =
        shell.run(&["fix", "check", &source.path().to_string_lossy(), "--patch", "none", "--json"]).await;
    assert_eq!(missing.exits(2).notes("none cannot be read").json()["proof"], "unproven");

    source.write(".tracegate.yaml", "validation:\n  - test: no-such-runner\n").commit("Name a runner");
    check(&shell, &source, &patch, &[]).await.exits(1).prints("unproven: ").prints("no-such-runner");
    shell.run(&["fix", "setup", &source.path().to_string_lossy()]).await.exits(1).prints("no-such-runner");
}
