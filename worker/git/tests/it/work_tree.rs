use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tracegate_git::WorkTree;
use tracegate_testkit::repo::TestRepo;

use crate::{open, seeded, sha};

fn files_below(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_below(&path));
        } else {
            let state = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
            files.insert(path, state);
        }
    }
    files
}

/// Also shows that the git directory is left as it was, to the times of its files.
fn take(repo: &TestRepo) -> WorkTree {
    let git_dir = repo.path().join(".git");
    let before = files_below(&git_dir);
    let taken = open(repo).work_tree().unwrap().unwrap();
    let after = files_below(&git_dir);
    let written: Vec<_> = after.keys().filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(written.is_empty() && before.len() == after.len(), "{written:?}");
    taken
}

fn changed(taken: &WorkTree) -> Vec<String> {
    let changes = taken.repository.changes(taken.parent, taken.commit).unwrap();
    changes.iter().map(|change| format!("{} {}", change.kind, change.path())).collect()
}

#[track_caller]
fn assert_same_as_git(repo: &TestRepo, taken: &WorkTree) {
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "--quiet", "--allow-empty", "--message", "All"]);
    assert_eq!(
        taken.repository.tree(taken.commit).unwrap(),
        open(repo).tree(sha(&repo.sha("HEAD"))).unwrap()
    );
}

/// Makes git look at the content.
fn touch(repo: &TestRepo, path: &str) {
    let file = fs::File::options().write(true).open(repo.path().join(path)).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
}

#[test]
fn every_kind_of_uncommitted_change_is_taken_as_git_would_commit_it() {
    let repo = seeded();
    for name in ["staged", "both", "gone", "undone", "run.sh", "moves", "becomes-link", "becomes-folder"] {
        repo.write(name, format!("{name}\n"));
    }
    repo.write("a/b/kept", "kept\n").write("a.b", "beside a folder\n").write("a/folder/inner", "inner\n");
    repo.write(".gitignore", "build/\n*.log\n").write("tracked.log", "old\n").commit("Prepare");
    repo.write("staged", "new\n").write("both", "staged\n").write("undone", "staged\n").write("new", "n\n");
    repo.git(&["add", "--all"]);
    repo.write("both", "unstaged\n").write("undone", "undone\n").remove("gone").make_executable("run.sh");
    repo.rename("moves", "a/é moved").symlink("becomes-link", "a.py").write("a/folder", "a file\n");
    repo.remove("becomes-folder").write("becomes-folder/inner", "x\n").write("copy.py", "one\n");
    repo.write("build/out", "ignored\n").write("x.log", "ignored\n").write("tracked.log", "new\n");
    repo.write("intended", "soon\n").git(&["add", "--intent-to-add", "intended"]);

    let taken = take(&repo);
    let changes = changed(&taken);
    for expected in ["modified both", "deleted gone", "renamed a/é moved", "modified tracked.log"] {
        assert!(changes.iter().any(|change| change == expected), "{expected} in {changes:?}");
    }
    assert!(!changes.iter().any(|change| change.contains("undone") || change.contains("build")));
    assert_eq!(take(&repo).commit, taken.commit);
    assert!(!open(&repo).has_commit(taken.commit));
    assert_same_as_git(&repo, &taken);
}

#[test]
fn converted_line_endings_are_no_change() {
    let repo = seeded();
    repo.write("legacy.bat", "stored\r\nwith returns\r\n").commit("Before the attributes");
    repo.write(".gitattributes", "* text=auto eol=crlf\n").write("b.py", "one\r\ntwo\r\n").commit("Convert");
    repo.write("a.py", "one\r\n");
    ["a.py", "b.py", "legacy.bat"].into_iter().for_each(|path| touch(&repo, path));
    let clean = take(&repo);
    assert_eq!(clean.commit, clean.parent);

    repo.write("b.py", "one\r\n2\r\n").write("legacy.bat", "stored\r\nwith more\r\n");
    let taken = take(&repo);
    let changes = taken.repository.changes(taken.parent, taken.commit).unwrap();
    assert_eq!(changes.iter().map(|change| change.additions()).collect::<Vec<_>>(), [1, 1]);
    assert_same_as_git(&repo, &taken);
}

#[test]
fn a_file_that_only_a_filter_may_store_is_named_and_not_read() {
    let repo = seeded();
    repo.write(".gitattributes", "*.enc filter=crypt\n").write("keys.enc", "sealed\n").commit("Seal");
    repo.write("keys.enc", "in the clear\n");
    let taken = take(&repo);
    assert_eq!(taken.commit, taken.parent);
    assert!(matches!(&taken.left_out[..], [(path, why)] if path == "keys.enc" && why.contains("Stage it")));
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    let repo = seeded();
    repo.git(&["update-index", "--skip-worktree", "a.py"]);
    repo.remove("a.py").write("b.py", "two\n");
    assert_eq!(changed(&take(&repo)), ["added b.py"]);
}

#[test]
fn a_repository_without_commits_is_compared_with_nothing() {
    let repo = TestRepo::new();
    repo.write("a.py", "one\n");
    assert_eq!(changed(&take(&repo)), ["added a.py"]);
    assert_eq!(open(&repo).current_branch().unwrap().as_deref(), Some("main"));
    assert_eq!(open(&repo).default_branch().unwrap(), None);
}

#[test]
fn a_merge_under_way_has_both_parents() {
    let repo = seeded();
    repo.branch("topic").write("topic.py", "t\n").commit("Topic");
    let main = repo.checkout("main").write("main.py", "m\n").commit("Main");
    repo.checkout("topic").git(&["merge", "--quiet", "--no-commit", "main"]);
    let taken = take(&repo);
    assert_eq!(taken.repository.merge_base(sha(&main), taken.commit).unwrap(), sha(&main));
}

#[test]
fn an_inner_repository_is_a_submodule() {
    let repo = seeded();
    repo.write("inner/file", "x\n");
    for command in [&["init", "--quiet"][..], &["add", "file"], &["commit", "--quiet", "--message", "Inner"]]
    {
        repo.git(&[&["-C", "inner"], command].concat());
    }
    let taken = take(&repo);
    assert_eq!(changed(&taken), ["added inner"]);
    assert_same_as_git(&repo, &taken);
}

#[test]
fn the_default_branch_is_the_origins_before_a_usual_name() {
    let repo = seeded();
    repo.branch("topic");
    let default = || open(&repo).default_branch().unwrap().unwrap();
    assert_eq!(default(), "refs/heads/main");
    repo.git(&["update-ref", "refs/remotes/origin/master", "HEAD"]);
    assert_eq!(default(), "refs/remotes/origin/master");
    repo.git(&["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
    repo.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]);
    assert_eq!(default(), "refs/remotes/origin/trunk");
}
