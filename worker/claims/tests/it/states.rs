use tempfile::TempDir;
use tracegate_domain::EvidenceState::{Active, Conflicting, Stale, Unknown};
use tracegate_domain::{Discussion, ModelPart, Severity, SourceKind};
use tracegate_git::Repository;
use tracegate_testkit::repo::TestRepo;

use crate::{PLAIN, advise, advise_with, assert_state, guarded, remove_field, repository_with};

const ORDER: &str = "Do not remove legacy_token: the old app reads it.";
const TEST: &str = "def test_login():\n    assert login(1)[\"legacy_token\"]\n";
const RETIRED: &str = "# Notes\n\nThe old app is gone, so `legacy_token` is no longer needed.\n";

#[test]
fn a_claim_without_evidence_is_unknown_and_says_whom_to_ask() {
    let advisory = remove_field(&repository_with(ORDER));
    let claim = assert_state(&advisory, Unknown, &[]);
    assert_eq!(
        (claim.statement.place(), &claim.statement.text),
        ("shop/session.py:3".into(), &ORDER.to_owned())
    );
    assert_eq!(claim.statement.day().unwrap(), "2023-11-14");
    assert!(
        claim.verify.as_ref().is_some_and(|it| it.contains("`legacy_token`") && it.contains("author wrote"))
    );
    assert_eq!(
        (advisory.risk, advisory.model, advisory.warns()),
        (Severity::Medium, ModelPart::NotAsked, false)
    );
}

#[test]
fn a_test_keeps_a_claim_active_even_if_the_change_deletes_it() {
    for deletes in [false, true] {
        let repo = repository_with(ORDER);
        repo.write("tests/test_login.py", TEST).commit("Test");
        if deletes {
            repo.remove("tests/test_login.py");
        }
        let advisory = remove_field(&repo);
        assert_state(&advisory, Active, &["tests/test_login.py:2"]);
        assert!(advisory.warns() && advisory.risk == Severity::High);
    }
}

#[test]
fn a_caller_keeps_a_claim_active() {
    let repo = TestRepo::new();
    repo.write("compat.py", "def other():\n    pass\n\n\ndef total(cart):\n    \"\"\"Kept for backwards compatibility.\"\"\"\n    return cart\n");
    repo.write("report.py", "import compat\n\n\ndef run():\n    return compat.total(1)\n").commit("Start");
    repo.write("compat.py", "def other():\n    pass\n").commit("Tidy");
    assert_state(&advise(&repo), Active, &["report.py:5"]);
}

#[test]
fn a_removal_that_was_reverted_is_a_claim_with_no_comment_at_all() {
    let repo = repository_with("The field.");
    repo.write("shop/session.py", PLAIN).commit("Drop the field");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    let advisory = remove_field(&repo);
    assert!(
        assert_state(&advisory, Active, &["commit"]).statement.text.starts_with("Revert \"Drop the field\"")
    );
}

#[test]
fn a_small_commit_speaks_for_its_lines_and_a_large_one_does_not() {
    for (other_files, claims) in [(0, 1), (20, 0)] {
        let repo = TestRepo::new();
        repo.write("shop/session.py", PLAIN).commit("Start");
        (0..other_files).for_each(|file| _ = repo.write(format!("{file}.py"), "x = 1\n"));
        repo.write("shop/session.py", guarded("The field."))
            .commit("Send two tokens\n\nThis is needed for the old app.");
        let found = remove_field(&repo).claims;
        assert_eq!(found.iter().filter(|claim| claim.statement.kind == SourceKind::Commit).count(), claims);
    }
}

#[test]
fn a_later_record_makes_a_claim_stale_and_an_earlier_one_does_not() {
    let repo = repository_with(ORDER);
    repo.write("docs/notes.md", RETIRED).write("tests/test_login.py", TEST).commit("Note");
    repo.remove("tests/test_login.py");
    assert!(assert_state(&remove_field(&repo), Stale, &["docs/notes.md:3"]).verify.is_none());

    repo.write("shop/session.py", guarded("Never delete legacy_token.")).commit("Send it again");
    let advisory = remove_field(&repo);
    assert_state(&advisory, Unknown, &[]);
    assert!(advisory.verifier_notes[0].contains("older than the claim"));
}

#[test]
fn evidence_both_ways_is_a_conflict() {
    let repo = repository_with(ORDER);
    repo.write("docs/notes.md", RETIRED).write("tests/test_login.py", TEST).commit("Note");
    assert_state(&remove_field(&repo), Conflicting, &["tests/test_login.py:2", "docs/notes.md:3"]);
}

#[test]
fn an_old_incident_gives_way_to_a_later_record_but_a_newer_one_conflicts_with_it() {
    let incident = "Clients still read legacy_token on every login.\n";
    for (first, second, state, places) in [
        (("docs/incident.md", incident), ("docs/notes.md", RETIRED), Stale, &["docs/notes.md:3"][..]),
        (
            ("docs/notes.md", RETIRED),
            ("docs/incident.md", incident),
            Conflicting,
            &["docs/incident.md:1", "docs/notes.md:3"],
        ),
    ] {
        let repo = repository_with(ORDER);
        repo.write(first.0, first.1).commit("One");
        repo.write(second.0, second.1).commit("Two");
        assert_state(&remove_field(&repo), state, places);
    }
}

#[test]
fn a_decision_record_is_a_claim_that_holds_until_it_is_superseded() {
    for (status, state) in [("Accepted", Active), ("Superseded by ADR-9", Stale)] {
        let repo = repository_with("The field.");
        let record = format!(
            "# Tokens\n\n## Status\n\n{status}\n\n## Decision\n\n`legacy_token` must not be removed.\n"
        );
        repo.write("docs/adr/0003-tokens.md", &record).commit("Decide");
        let advisory = remove_field(&repo);
        assert_eq!(assert_state(&advisory, state, &["docs/adr/0003-tokens.md:5"]).statement.line, Some(9));

        let repo = repository_with("Do not remove, see ADR-3.");
        repo.write("docs/adr/0003-tokens.md", record.replace("`legacy_token`", "It")).commit("Decide");
        assert_state(&remove_field(&repo), state, &["docs/adr/0003-tokens.md:5"]);
    }
}

#[test]
fn a_version_or_date_decides_whether_it_has_come_or_not() {
    let python = "[project]\nname = \"shop\"\nversion = \"3.1.0\"\nrequires-python = \">=3.9\"\ndependencies = [\"urllib3<3,>=2.1\"]\n";
    for (comment, manifest, text, state, line) in [
        ("Deprecated, remove after 3.0.", "pyproject.toml", python, Stale, 3),
        ("Will be removed in Shop 4.0.", "pyproject.toml", python, Active, 3),
        ("Remove when we drop Python 3.8.", "pyproject.toml", python, Stale, 4),
        ("Needed for Python 3.9.", "pyproject.toml", python, Active, 4),
        ("Workaround for urllib3 < 2", "pyproject.toml", python, Stale, 5),
        ("Needed for Node 16", "package.json", "{\n\"engines\": {\"node\": \">= 18\"}}", Stale, 2),
        (
            "Remove this in v2",
            "Cargo.toml",
            "[dependencies.a]\nversion = \"9.0\"\n[package]\nversion = \"1.4.0\"",
            Active,
            4,
        ),
        ("Remove after 1.2", "CHANGELOG.md", "# Changes\n\n## [1.3.0]\n\n## [1.2.0]\n", Stale, 3),
        ("Workaround for Go 1.20", "go.mod", "module example.com/shop\n\ngo 1.22\n", Stale, 3),
        ("Needed for Java 8", "pom.xml", "<maven.compiler.source>1.8</maven.compiler.source>", Active, 1),
    ] {
        let repo = repository_with(comment);
        repo.write(manifest, text).commit("Release");
        assert_state(&remove_field(&repo), state, &[&format!("{manifest}:{line}")]);
    }
    assert_state(&remove_field(&repository_with("Keep until 2023-10-31.")), Stale, &["commit"]);
    assert_state(&remove_field(&repository_with("Keep until 2023-11-14.")), Active, &["commit"]);
    let unstated = remove_field(&repository_with("Remove after 3.0."));
    assert!(assert_state(&unstated, Unknown, &[]).missing[0].contains("in no manifest"));
}

#[test]
fn nothing_that_the_change_itself_writes_makes_a_claim_stale() {
    let repo = repository_with("Keep legacy_token until 3.0, see ADR-1.");
    repo.write("package.json", "{\n\"version\": \"2.0.0\"\n}").commit("Release");
    repo.write("package.json", "{\n\"version\": \"3.1.0\"\n}").write("docs/notes.md", RETIRED);
    repo.write("docs/adr/1.md", "Status: superseded\n");
    repo.write("shop/session.py", format!("# legacy_token is safe to remove.\n{PLAIN}"))
        .commit("legacy_token is obsolete");
    let advisory = advise_with(&Repository::open(repo.path()).unwrap(), &Discussion::default(), RETIRED);
    assert_state(&advisory, Unknown, &[]);
    assert_eq!(advisory.verifier_notes.iter().filter(|note| note.contains("could have written")).count(), 2);
}

#[test]
fn a_claim_is_stale_once_what_it_serves_is_deleted_but_not_if_that_was_renamed_or_never_here() {
    let exporter = "class LegacyExporter:\n    rows = 1\n    columns = 2\n    sheets = 3\n";
    let story = |comment: &str, later: &dyn Fn(&TestRepo)| {
        let repo = TestRepo::new();
        repo.write("shop/session.py", guarded(comment)).write("shop/export.py", exporter).commit("Start");
        later(&repo);
        repo.commit("Later");
        remove_field(&repo)
    };
    let delete = |repo: &TestRepo| _ = repo.remove("shop/export.py");
    assert_state(&story("Needed for LegacyExporter.", &|_| ()), Active, &["shop/export.py:1"]);
    assert_state(&story("Needed for LegacyExporter.", &delete), Stale, &["shop/export.py:1"]);
    assert_state(&story("Needed by shop/export.py.", &delete), Stale, &["shop/export.py"]);
    assert_state(&story("Needed for PartnerGateway.", &delete), Unknown, &[]);
    let rename = |repo: &TestRepo| _ = repo.write("shop/export.py", exporter.replace("Legacy", "Csv"));
    assert_state(&story("Needed for LegacyExporter.", &rename), Unknown, &[]);
    assert_state(
        &story("Needed by shop/export.py.", &|repo| _ = repo.rename("shop/export.py", "shop/csv.py")),
        Unknown,
        &[],
    );
}

#[test]
fn a_list_that_must_stay_in_sync_warns_only_when_it_changes_alone() {
    let roles = |extra: &str| {
        format!("// Keep in sync with api/roles.go.\nexport const ROLES = [\n  'admin',\n{extra}];\n")
    };
    let repo = TestRepo::new();
    repo.write("web/roles.ts", roles("")).write("api/roles.go", "package api\n").commit("Start");
    repo.write("web/roles.ts", roles("  'guest',\n")).commit("Alone");
    assert!(!assert_state(&advise(&repo), Active, &["api/roles.go"]).site.removed);
    repo.write("web/roles.ts", roles("  'owner',\n"))
        .write("api/roles.go", "package api\nvar A = 1\n")
        .commit("Both");
    assert_eq!(advise(&repo).claims, []);
}

#[test]
fn a_shallow_clone_cannot_tell_which_word_is_later_and_says_so() {
    let (repo, dir) = (repository_with(ORDER), TempDir::new().unwrap());
    repo.write("docs/notes.md", RETIRED).commit("Note");
    remove_field(&repo);
    repo.git(&["clone", "--no-local", "--depth=2", ".", dir.path().to_str().unwrap()]);
    let advisory = advise_with(&Repository::open(dir.path()).unwrap(), &Discussion::default(), "");
    let claim = assert_state(&advisory, Conflicting, &["shop/session.py:3", "docs/notes.md:3"]);
    assert!(claim.missing[0].contains("shallow") && advisory.missing[0].contains("shallow"));
}

#[test]
fn a_claim_on_the_first_line_is_read_behind_a_byte_order_mark() {
    let (repo, rest) = (TestRepo::new(), "def other():\r\n    return 1\r\n");
    repo.write("a.py", format!("\u{feff}# Do not remove.\r\ndef old():\r\n    pass\r\n\r\n{rest}"))
        .commit("Start");
    repo.write("a.py", rest).commit("Tidy up");
    assert_eq!(assert_state(&advise(&repo), Unknown, &[]).statement.text, "Do not remove.");
}
