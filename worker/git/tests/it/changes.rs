use tracegate_domain::{ChangeKind, Content, Edit, FileChange, FileMode};
use tracegate_git::{GitError, MAX_TEXT_BYTES};
use tracegate_testkit::repo::TestRepo;

use crate::{open, seeded, sha};

const SUBMODULE: &str = "1111111111111111111111111111111111111111";

/// Commits the work tree, and returns what that changed.
fn commit_changes(repo: &TestRepo) -> Vec<FileChange> {
    let (before, after) = (repo.sha("HEAD"), repo.commit("Change"));
    open(repo).changes(sha(&before), sha(&after)).unwrap()
}

fn summary(changes: &[FileChange]) -> Vec<String> {
    let line = |change: &FileChange| {
        let from = change.renamed_from().map(|old| format!(" from {old}")).unwrap_or_default();
        let (added, removed) = (change.additions(), change.deletions());
        format!("{}: {}{from}, {} +{added} -{removed}", change.path(), change.kind, change.content)
    };
    changes.iter().map(line).collect()
}

fn lines(name: &str, count: usize) -> String {
    (0..count).map(|line| format!("{name} says {line}\n")).collect()
}

/// A commit of one tree, whose entries are given as `git mktree -z` reads them.
fn commit_tree(repo: &TestRepo, entries: &[u8]) -> String {
    repo.git(&["commit-tree", &repo.git_with_input(&["mktree", "-z"], entries), "-m", "Tree"])
}

#[test]
fn every_kind_of_change_is_one_entry() {
    let repo = TestRepo::new();
    repo.write("gone.py", "gone\n").write("old.py", lines("moved", 10)).write("run.sh", "run\n");
    repo.write("both.sh", "a\n")
        .write("link", "text\n")
        .write("crlf.txt", "a\r\nb\r\n")
        .write("dir", "file\n");
    repo.write("was_binary", b"\0\n").submodule("lib", SUBMODULE).submodule("vendored", &"3".repeat(40));
    repo.commit("First");

    repo.remove("gone.py")
        .remove("old.py")
        .write("new/name.py", lines("moved", 11))
        .make_executable("run.sh");
    repo.write("both.sh", "b\n")
        .make_executable("both.sh")
        .symlink("link", "a")
        .write("crlf.txt", "a\r\nb\n");
    repo.remove("dir").write("dir/inner", "folder\n").write("empty", "").write("was_binary", "code\n");
    repo.submodule("lib", &"2".repeat(40)).write("vendored", "one\ntwo");
    assert_eq!(
        summary(&commit_changes(&repo)),
        [
            "both.sh: modified, text +1 -1",
            "crlf.txt: modified, text +1 -1",
            "dir: deleted, text +0 -1",
            "dir/inner: added, text +1 -0",
            "empty: added, text +0 -0",
            "gone.py: deleted, text +0 -1",
            "lib: modified, submodule +0 -0",
            "link: type_changed, text +1 -1",
            "new/name.py: renamed from old.py, text +1 -0",
            "run.sh: mode_changed, text +0 -0",
            "vendored: type_changed, text +2 -0",
            "was_binary: modified, text +1 -1",
        ]
    );
}

#[test]
fn an_edit_without_lines_on_one_side_starts_at_the_line_that_follows() {
    let repo = TestRepo::new();
    repo.write("a.py", "a\nb\nc\nd\n").commit("First");
    repo.write("a.py", "new\na\nb\nd\n");
    assert_eq!(
        commit_changes(&repo)[0].edits,
        [
            Edit { old_start: 1, removed: 0, new_start: 1, added: 1 },
            Edit { old_start: 3, removed: 1, new_start: 4, added: 0 }
        ]
    );
}

#[test]
fn binaries_odd_bytes_and_odd_names_leave_the_other_files_alone() {
    let repo = TestRepo::new();
    repo.write("logo.png", b"\x89PNG\0\0").write("latin.py", b"a = '\xff'\n").write("good.py", "a\n");
    repo.commit("First");
    repo.remove("logo.png").write("logo.webp", b"RIFF\0WEBP").write("latin.py", b"b = '\xff'\n");
    repo.write("good.py", "b\n").write("résumé/pay.py", "pay\n").write("x b/y.py", "y\n");
    assert_eq!(
        summary(&commit_changes(&repo)),
        [
            "good.py: modified, text +1 -1",
            "latin.py: modified, text +1 -1",
            "logo.png: deleted, binary +0 -0",
            "logo.webp: added, binary +0 -0",
            "résumé/pay.py: added, text +1 -0",
            "x b/y.py: added, text +1 -0",
        ]
    );
}

#[test]
fn attributes_and_settings_hide_nothing() {
    let repo = seeded();
    repo.write(".gitattributes", "* -diff\n*.bin diff\n").write("old.py", lines("moved", 4)).commit("Hide");
    repo.write("a.py", "two\n").write("b.bin", b"\0").rename("old.py", "new.py").submodule("lib", SUBMODULE);
    let (before, after) = (repo.sha("HEAD"), repo.commit("Change"));
    for (name, value) in
        [("diff.renames", "false"), ("diff.ignoreSubmodules", "all"), ("core.bigFileThreshold", "1")]
    {
        repo.git(&["config", name, value]);
    }
    assert_eq!(
        summary(&open(&repo).changes(sha(&before), sha(&after)).unwrap()),
        [
            "a.py: modified, text +1 -1",
            "b.bin: added, binary +0 -0",
            "lib: added, submodule +0 -0",
            "new.py: renamed from old.py, text +0 -0",
        ]
    );
}

#[test]
fn a_file_past_the_limit_is_listed_but_not_compared() {
    let (repo, limit) = (seeded(), MAX_TEXT_BYTES as usize);
    repo.write("at.txt", "x".repeat(limit)).write("over.txt", "x".repeat(limit + 1));
    let changes = commit_changes(&repo);
    assert_eq!(summary(&changes), ["at.txt: added, text +1 -0", "over.txt: added, too_large +0 -0"]);
    assert_eq!(open(&repo).blob_size(changes[1].new.as_ref().unwrap().blob).unwrap(), MAX_TEXT_BYTES + 1);
}

#[test]
fn a_binary_is_one_at_any_size_whether_loose_or_packed() {
    let (repo, text) = (seeded(), "x".repeat(MAX_TEXT_BYTES as usize + 1));
    let video = |name: &str| format!("{name}\0{text}");
    for name in ["deleted", "edited", "moved", "shrunk", "transcribed"] {
        repo.write(name, video(name));
    }
    let before = sha(&repo.commit("Add videos"));
    repo.remove("deleted").rename("moved", "renamed").write("edited", video("cut")).write("shrunk", "\0");
    let after = sha(&repo.write("added", video("added")).write("transcribed", &text).commit("Edit videos"));

    let expected = [
        "added: added, binary +0 -0",
        "deleted: deleted, binary +0 -0",
        "edited: modified, binary +0 -0",
        "renamed: renamed from moved, binary +0 -0",
        "shrunk: modified, binary +0 -0",
        "transcribed: modified, too_large +0 -0",
    ];
    assert_eq!(summary(&open(&repo).changes(before, after).unwrap()), expected);
    repo.git(&["repack", "-adq"]);
    assert_eq!(summary(&open(&repo).changes(before, after).unwrap()), expected);
}

#[test]
fn three_thousand_files_that_were_moved_and_edited_all_find_their_source() {
    let (repo, mut stream) = (TestRepo::new(), String::new());
    for (folder, own_lines) in [("old", 10), ("new", 11)] {
        stream +=
            "commit refs/heads/main\ncommitter author <author@example.com> 0 +0000\ndata 0\ndeleteall\n";
        for file in 0..3000 {
            let text = lines("licence", 5) + &lines(&format!("file {file}"), own_lines);
            stream += &format!("M 100644 inline {folder}/{folder}{file}.py\ndata {}\n{text}\n", text.len());
        }
    }
    repo.git_with_input(&["fast-import", "--quiet"], stream.as_bytes());

    let changes = open(&repo).changes(sha(&repo.sha("main~")), sha(&repo.sha("main"))).unwrap();
    assert_eq!(changes.len(), 3000);
    for change in changes {
        assert_eq!(change.renamed_from(), Some(change.path().replace("new", "old").as_str()));
        assert_eq!(
            (change.kind, change.content, change.additions()),
            (ChangeKind::Renamed, Content::Text, 1)
        );
    }
}

#[test]
fn a_rename_needs_half_the_content_and_prefers_the_same_name() {
    let repo = TestRepo::new();
    repo.write("a/one.py", "same\n").write("a/two.py", "same\n").write("a/rewritten.py", lines("x", 4));
    repo.commit("First");
    repo.remove("a")
        .write("b/two.py", "same\n")
        .write("c/one.py", "same\n")
        .write("b/rewritten.py", lines("x", 9));
    assert_eq!(
        summary(&commit_changes(&repo)),
        [
            "a/rewritten.py: deleted, text +0 -4",
            "b/rewritten.py: added, text +9 -0",
            "b/two.py: renamed from a/two.py, text +0 -0",
            "c/one.py: renamed from a/one.py, text +0 -0",
        ]
    );
}

#[test]
fn a_link_is_only_the_text_of_its_target() {
    let (repo, outside) = (seeded(), seeded());
    let target = outside.path().join("a.py");
    let head = repo.symlink("a/link", &target).submodule("a-lib", SUBMODULE).commit("Link");
    let repository = open(&repo);
    let tree = repository.tree(sha(&head)).unwrap();
    assert_eq!(
        tree.iter().map(|file| (file.path.as_str(), file.mode)).collect::<Vec<_>>(),
        [("a-lib", FileMode::Submodule), ("a.py", FileMode::Regular), ("a/link", FileMode::Symlink)]
    );
    assert_eq!(repository.blob(tree[2].blob).unwrap(), target.to_str().unwrap().as_bytes());
    assert!(matches!(repository.blob(tree[0].blob), Err(GitError::UnknownBlob(_))));
}

#[test]
fn names_that_are_not_utf8_stay_apart_and_a_repeated_name_is_refused() {
    let repo = seeded();
    let head = format!("100644 blob {}\t", repo.git(&["rev-parse", "HEAD:a.py"]));
    let tree_of = |names: &[&[u8]]| {
        let entries: Vec<_> = names.iter().flat_map(|name| [head.as_bytes(), name, b"\0"].concat()).collect();
        open(&repo).tree(sha(&commit_tree(&repo, &entries)))
    };
    let paths: Vec<_> =
        tree_of(&[b"\xe8", b"\xe9", b"\\xe9"]).unwrap().into_iter().map(|file| file.path).collect();
    assert_eq!(paths, ["\\x5cxe9", "\\xe8", "\\xe9"]);
    assert!(tree_of(&[b"a", b"a"]).unwrap_err().to_string().contains("duplicate"));
}

#[test]
fn a_few_trees_that_unfold_without_bound_are_refused() {
    let repo = seeded();
    let (mut tree, name) = (repo.git(&["rev-parse", "HEAD^{tree}"]), "x".repeat(4000));
    for _ in 0..20 {
        let entries: String = (0..10).map(|copy| format!("040000 tree {tree}\t{name}{copy}\n")).collect();
        tree = repo.git_with_input(&["mktree"], entries.as_bytes());
    }
    let commit = repo.git(&["commit-tree", &tree, "-m", "Deep"]);
    assert!(matches!(open(&repo).tree(sha(&commit)), Err(GitError::TooLarge { .. })));
}
