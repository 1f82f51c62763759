use tracegate_testkit::repo::TestRepo;

use crate::{PLAIN, advise, guarded, remove_field, repository_with};

#[test]
fn moving_reformatting_or_editing_beside_guarded_code_raises_nothing() {
    let before = guarded("Do not remove legacy_token.");
    for (path, after) in [
        ("shop/session.py", before.replace('"', "'").replace("old(user)", "old(\n        user,\n    )")),
        ("shop/session.py", before.replace("sign(user)", "sign(user, 60)")),
        ("shop/session.py", before.replace("old(user)", "old(user.name)")),
        ("shop/session.py", before.replace("Do not", "Never")),
        ("shop/other.py", format!("{}{before}", "import os\n".repeat(30))),
    ] {
        let repo = repository_with("Do not remove legacy_token.");
        repo.remove("shop/session.py").write(path, &after).commit("Edit");
        let advisory = advise(&repo);
        assert_eq!((advisory.claims, advisory.state), (Vec::new(), None), "{after}");
    }
    assert_eq!(remove_field(&repository_with("Add the second token.")).claims, []);
}

#[test]
fn secrets_are_masked_and_secret_files_are_not_read() {
    let key = ["ghp_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].concat();
    let repo = TestRepo::new();
    repo.write("shop/session.py", guarded(&format!("Do not remove, {key} needs it.")));
    repo.write(".env", "# Do not remove.\nA_KEY=hidden\n")
        .write("notes.md", format!("legacy_token is {key}\n"));
    repo.commit(&format!("Start with {key}"));
    repo.remove(".env");
    let advisory = remove_field(&repo);
    let all = format!("{advisory:?}");
    assert_eq!((advisory.claims.len(), all.matches("[REDACTED]").count()), (1, 3));
    assert!(!all.contains("ghp_") && !all.contains("hidden"));
}

#[test]
fn what_a_limit_leaves_out_is_said() {
    let repo = TestRepo::new();
    let many: String = (0..14).map(|number| format!("# Do not remove.\nvalue{number} = 1\n\n")).collect();
    repo.write("many.py", many).write("big.py", "x = 1\n".repeat(200_000)).commit("Start");
    repo.write("many.py", PLAIN).remove("big.py").commit("Tidy");
    let advisory = advise(&repo);
    assert_eq!(advisory.claims.len(), 10);
    let missing = advisory.missing.join(" ");
    assert!(missing.contains("1 changed file, too large") && missing.contains("4 more claims"), "{missing}");
}
