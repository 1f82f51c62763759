use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracegate_testkit::service::workshop::diff_of;

use super::*;

const TEXT: &str = "one\ntwo\n\nthree\nfour\nfive\n";

/// What `git apply` makes of the file, given the patch as we write it.
fn applied(source: &TestRepo, patch: &Patch, path: &str) -> Vec<u8> {
    source.git_with_input(&["apply", "--whitespace=nowarn"], patch.diff());
    let bytes = std::fs::read(source.path().join(path)).expect("the file is there");
    source.git(&["add", "--all"]);
    source.git(&["reset", "--hard"]);
    bytes
}

fn adding(path: &str, lines: usize) -> String {
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n{}", "+x\n".repeat(lines))
}

#[test]
fn a_patch_as_people_save_and_send_it_is_the_same_patch() {
    let source = with_files(&[("src/a é.txt", TEXT)]);
    let clean = diff_of(&source, &[("src/a é.txt", &TEXT.replace("three", "3")), ("new.txt", "new\n")]);
    let expected = read(&source, &clean).unwrap().sha256();
    let body = "@@ -1,6 +1,6 @@\n one\n two\n \n-three\n+3\n four\n five\n";
    let new = adding("new.txt", 1).replace("+x", "+new");
    for variant in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        format!("{clean}\n\n"),
        clean.replace("\n \n", "\n\n"),
        format!("From: author\nSubject: Mend\n\n- a list\n---\n a | 2 +-\n\n{clean}-- \n2.47.3\n"),
        format!("Here it is:\n```diff\n{clean}```\n"),
        clean.replace("@@ -1,6 +1,6", "@@ -9,6 +9,6"),
        format!("--- src/a é.txt.orig\t2027-01-01 10:00\n+++ src/a é.txt\t2027-01-01 10:01\n{body}{new}"),
        format!("diff -ru old/x new/x\n--- old/src/a é.txt\n+++ new/src/a é.txt\n{body}\n{new}"),
        format!("--- src/a é.txt\n+++ src/a é.txt\n{body}{new}"),
        format!("--- src/a é.txt\n+++ src/a é.txt.new\n{body}{new}"),
        format!(
            "--- old/src/a é.txt\n+++ new/src/a é.txt\n{body}--- old/new.txt\t1970-01-01 00:00\n+++ new/new.txt\t2027-01-01\n@@ -0,0 +1 @@\n+new\n"
        ),
        clean.replace("a/", "i/").replace("b/", "w/"),
    ] {
        assert_eq!(read(&source, &variant).map(|patch| patch.sha256()), Ok(expected.clone()), "{variant}");
    }
}

#[test]
fn line_ends_encoding_and_modes_are_kept() {
    let source = TestRepo::new();
    source.write("run.sh", b"caf\xe9\r\nold\r\nunix\nlast").make_executable("run.sh").commit("Start");
    for diff in [
        &b"--- a/run.sh\n+++ b/run.sh\n@@ -1,3 +1,3 @@\n caf\xe9\r\n-old\r\n+new\r\n unix\n"[..],
        b"--- a/run.sh\n+++ b/run.sh\n@@ -1,3 +1,3 @@\n caf\xe9\n-old\n+new\n unix\n",
        b"--- a/run.sh\r\n+++ b/run.sh\r\n@@ -1,3 +1,3 @@\r\n caf\xe9\r\n-old\r\n+new\r\n unix\r\n",
    ] {
        let patch = read(&source, diff).unwrap();
        assert_eq!(applied(&source, &patch, "run.sh"), b"caf\xe9\r\nnew\r\nunix\nlast");
        assert!(!String::from_utf8_lossy(patch.diff()).contains("mode"));
    }
}

#[test]
fn a_patch_that_breaks_a_rule_is_refused_whole_with_the_rule() {
    let source =
        with_files(&[("a.txt", TEXT), ("twice.txt", "x\ny\nx\ny\n"), ("logo.png", "\0"), (".env", "A=1\n")]);
    source.symlink("link", "a.txt").symlink("out", "..").commit("Link");
    let change = |path: &str, old: &str| format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+new\n");
    let git = |header: &str| format!("diff --git a/a.txt b/a.txt\n{header}\n");
    for (diff, why) in [
        (String::new(), "not a unified diff"),
        (adding("../outside", 1), "leads out"),
        (adding("x", 1).replace("b/x", "/etc/x"), "leads out"),
        (adding(".git/hooks/pre-commit", 1), "git itself"),
        (adding("sub/.GIT./config", 1), "git itself"),
        (adding("out/x", 1), "inside a link"),
        (adding("a\\b", 1), "not a plain one"),
        (adding("deploy/ID_RSA", 1), "sensitive"),
        (adding(".ssh/config", 1), "sensitive"),
        (change(".env", "A=1"), "sensitive"),
        (change("link", "a.txt"), "symlink"),
        (change("logo.png", "\0"), "binary"),
        (adding("x", 1).replace("+x\n", "+\0\n"), "binary"),
        (git("new file mode 120000"), "symlink"),
        (git("old mode 100644\nnew mode 100755"), "mode"),
        (git("similarity index 100%\nrename from a.txt\nrename to b.txt"), "rename"),
        (git("index 1..2\nGIT binary patch"), "binary"),
        (adding("a.txt", 1), "exists already"),
        (change("none.txt", "x"), "does not have"),
        (change("a.txt", "zero"), "does not match"),
        (change("twice.txt", "y"), "several other places"),
        (adding("x", 3).replace("+x\n+x\n", ""), "cut short"),
        (adding("x", 1) + "+y\n", "edited by hand"),
        (adding("x", 401), "limit for one file"),
        (["x", "y", "z"].map(|path| adding(path, 300)).concat(), "the limit is 800"),
        ((0..9).map(|number| adding(&number.to_string(), 1)).collect(), "limit of 8 files"),
        (adding("x", 1) + &adding("x/y", 1), "a file and a folder"),
    ] {
        let whole = if diff.is_empty() { "Text.".to_owned() } else { adding("fine.txt", 1) + &diff };
        let refusal = read(&source, &whole).unwrap_err();
        assert!(refusal.contains(why), "{diff}: {refusal}");
    }
    assert!(
        read(&source, change("a.txt", "one").replace("new", "one")).unwrap_err().contains("changes nothing")
    );
}

#[test]
fn a_hunk_that_an_edit_has_torn_is_refused_and_a_key_in_its_context_is_not_shown() {
    let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n";
    let text = format!("-----BEGIN {0}-----\n{1}-----END {0}-----\n{TEXT}", "PRIVATE KEY", key.repeat(5));
    let source = with_files(&[("a.txt", &text)]);
    let diff = diff_of(&source, &[("a.txt", &text.replace("one", "1").replace("four", "4"))]);
    let torn = diff.replace(" three", "three");
    assert!(
        Patch::from_diff(&head_of(&source), torn.as_bytes(), Counts::Ignored, LIMITS)
            .unwrap_err()
            .to_string()
            .contains("in no hunk")
    );
    let shown = read(&source, &diff).unwrap().shown();
    assert!(diff.contains(key) && !shown.contains(key) && shown.contains("\n+4\n"), "{shown}");
}

#[test]
fn gits_diff_gives_the_new_file_and_so_does_ours() {
    let config = ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Default::default()
    };
    let text = "((a|b|-- x|\\+\\+ y|@@ z| |)(\n|\n|\r\n)){0,14}(end)?";
    proptest!(config, |(old in text, new in text)| {
        prop_assume!(old != new);
        let source = with_files(&[("f", &old)]);
        let patch = read(&source, diff_of(&source, &[("f", &new)])).unwrap();
        prop_assert_eq!(String::from_utf8(applied(&source, &patch, "f")).unwrap(), new);
        prop_assert_eq!(read(&source, patch.diff()).unwrap().sha256(), patch.sha256());
    });
}

#[test]
fn no_text_makes_the_reader_panic() {
    let config = ProptestConfig {
        cases: 3_000,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Default::default()
    };
    let head = head_of(&with_files(&[("f", TEXT)]));
    let line = r#"diff --git (a/f b/f|é|"\\3|)|--- a/f\n\+\+\+ b/f\n@@ -[0-9],[0-3] \+1,[0-3] @@|@@ -[0-9] \+0,0 @@|[ +\\-](one|two|)|deleted file mode|"#;
    proptest!(config, |(lines in proptest::collection::vec(line, 0..10), is_checked: bool)| {
        let counts = if is_checked { Counts::Checked } else { Counts::Ignored };
        if let Ok(patch) = Patch::from_diff(&head, lines.join("\n").as_bytes(), counts, LIMITS) {
            prop_assert!(Patch::from_diff(&head, patch.diff(), Counts::Checked, LIMITS).is_ok());
        }
    });
}
