use tempfile::TempDir;
use tracegate_git::{GitError, Remote, Repository};

use crate::{open, seeded, sha};

#[test]
fn a_branch_shows_only_its_own_work_whether_or_not_it_merged_its_base() {
    let repo = seeded();
    repo.branch("feature").write("a.py", "two\n").commit("Edit a");
    let main = sha(&repo.checkout("main").write("b.py", "other\n").commit("Add b"));
    let repository = open(&repo);
    let changed = || {
        let head = repository.resolve("feature").unwrap();
        let changes = repository.changes(repository.merge_base(main, head).unwrap(), head).unwrap();
        changes.iter().map(|change| change.path().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(changed(), ["a.py"]);

    let merged = sha(&repo.checkout("feature").merge("main"));
    assert_eq!(changed(), ["a.py"]);
    let messages = |limit| {
        let commits = repository.commits(main, merged, limit).unwrap();
        commits.into_iter().map(|commit| commit.message).collect::<Vec<_>>()
    };
    assert_eq!(messages(10), ["Merge branch 'main' into feature", "Edit a"]);
    assert_eq!(messages(1).len(), 1);
}

#[test]
fn revisions_resolve_to_commits_and_nothing_else() {
    let repo = seeded();
    let first = sha(&repo.tag("v1").sha("HEAD"));
    repo.commit("Second");
    let repository = open(&repo);
    for revision in ["v1", "main~1", "HEAD^", &first.short(), &first.to_string()] {
        assert_eq!(repository.resolve(revision).unwrap(), first, "{revision}");
    }
    for revision in ["", "nope", "HEAD~9", "HEAD:a.py", "a\0b", &"f".repeat(40)] {
        assert!(matches!(repository.resolve(revision), Err(GitError::UnknownRevision(_))), "{revision}");
    }
    repo.git(&["update-ref", "refs/remotes/origin/release", "HEAD"]);
    for (revision, remedy) in [("v1..main", "the base and the head apart"), ("release", "`origin/release`")] {
        let error = repository.resolve(revision).unwrap_err();
        assert!(error.names_nothing() && error.to_string().contains(remedy), "{error}");
    }
    assert!(repository.has_commit(first));
    assert!(!repository.has_commit(sha(&repo.git(&["rev-parse", "HEAD:a.py"]))));
}

#[test]
fn folders_worktrees_and_bare_repositories_all_open() {
    let (repo, dir) = (seeded(), TempDir::new().unwrap());
    let head = sha(&repo.write("src/b.py", "b\n").commit("Second"));
    let [linked, bare] = ["linked", "bare"].map(|name| dir.path().join(name));
    repo.git(&["worktree", "add", "--detach", linked.to_str().unwrap(), "HEAD~"]);
    repo.git(&["clone", "--bare", ".", bare.to_str().unwrap()]);

    let inner = Repository::open(&repo.path().join("src")).unwrap();
    assert_eq!(inner.location(), repo.path().join(".git").canonicalize().unwrap());
    assert_eq!(Repository::open(&bare).unwrap().resolve("HEAD").unwrap(), head);
    assert_eq!(Repository::open(&linked).unwrap().resolve("HEAD").unwrap(), sha(&repo.sha("HEAD~")));
    assert!(matches!(Repository::open(&dir.path().join("absent")), Err(GitError::NotARepository { .. })));
}

#[test]
fn unrelated_histories_and_shallow_clones_are_told_apart() {
    let (repo, dir) = (seeded(), TempDir::new().unwrap());
    let feature = sha(&repo.branch("feature").commit("Feature"));
    let main = sha(&repo.checkout("main").commit("Main"));
    repo.git(&["checkout", "--orphan", "pages"]);
    let pages = sha(&repo.commit("Pages"));
    assert!(matches!(open(&repo).merge_base(main, pages), Err(GitError::Unrelated(..))));

    repo.git(&["clone", "--no-local", "--depth=1", "--no-single-branch", ".", dir.path().to_str().unwrap()]);
    assert!(matches!(
        Repository::open(dir.path()).unwrap().merge_base(main, feature),
        Err(GitError::Shallow)
    ));
    assert!(matches!(Remote::Local(dir.path().into()).refs(), Err(GitError::Shallow)));
}

#[test]
fn a_sha256_repository_is_refused_by_name() {
    let dir = TempDir::new().unwrap();
    seeded().git(&["init", "--object-format=sha256", dir.path().to_str().unwrap()]);
    assert!(matches!(Repository::open(dir.path()), Err(GitError::Sha256)));
}
