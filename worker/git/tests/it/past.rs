use tempfile::TempDir;
use tracegate_domain::CommitSha;
use tracegate_git::{Blame, GitError, Log, Repository, Stop};
use tracegate_testkit::repo::TestRepo;

use crate::{open, sha};

/// A file that is edited on two branches, moved with an edit, and indented.
fn storied() -> (TestRepo, CommitSha) {
    let repo = TestRepo::new();
    repo.write("lib/a.py", "one\ntwo\nthree\nfour\nfive\nsix\n").write("lib.py", "x\n").commit("Create");
    repo.branch("side").write("lib/a.py", "zero\none\ntwo\nthree\nfour\nfive\nsix\n").commit("Side");
    repo.checkout("main").write("lib/a.py", "one\ntwo\nthree\nfour\nFIVE\nsix\n").commit("Main");
    repo.write("lib.py", "y\n").commit("Other");
    repo.merge("side");
    repo.remove("lib/a.py").write("src/b.py", "zero\none\nthree\nfour\nFIVE\nsix\nseven\n").commit("Move");
    let head = repo.write("src/b.py", "zero\n  one\nthree\nfour\nFIVE\nsix\nseven\n").commit("Indent");
    (repo, sha(&head))
}

fn subjects(log: &Log) -> Vec<&str> {
    log.commits.iter().map(|commit| commit.message.split(' ').next().unwrap()).collect()
}

fn writers(blame: &Blame) -> Vec<(u32, u32, &str)> {
    let runs = blame.lines.iter();
    runs.map(|run| (run.start_line, run.end_line, run.commit.as_ref().map_or("?", |commit| &commit.message)))
        .collect()
}

#[test]
fn a_log_follows_a_file_through_merges_and_renames_and_says_when_there_is_more() {
    let (repo, head) = storied();
    let log = |path, limit| open(&repo).log(head, path, limit).unwrap();
    let whole = log(Some("src/b.py"), 6);
    assert_eq!(
        (subjects(&whole), whole.stop),
        (vec!["Indent", "Move", "Merge", "Main", "Side", "Create"], None)
    );
    assert_eq!((whole.commits[5].author.as_str(), whole.commits[5].at.0), ("author", 1_700_000_060_000));
    assert_eq!(log(Some("src/b.py"), 5).stop, Some(Stop::Limit));
    assert_eq!(subjects(&log(Some("lib.py"), 9)), ["Other", "Create"]);
    assert_eq!(subjects(&log(Some("src/"), 9)), ["Indent", "Move"]);
    assert_eq!(subjects(&log(Some("lib/a.py"), 2)), ["Move", "Merge"]);
    assert_eq!(log(Some("never\0"), 9), Log { commits: Vec::new(), stop: None });
    assert_eq!(subjects(&log(None, 9)), ["Indent", "Move", "Merge", "Other", "Main", "Side", "Create"]);
    assert_eq!(log(None, 2).stop, Some(Stop::Limit));
}

#[test]
fn blame_sees_through_merges_renames_and_white_space() {
    let (repo, head) = storied();
    let repository = open(&repo);
    let blame = repository.blame(head, "src/b.py", 0..=u32::MAX).unwrap();
    assert_eq!(
        writers(&blame),
        [(1, 1, "Side"), (2, 4, "Create"), (5, 5, "Main"), (6, 6, "Create"), (7, 7, "Move")]
    );
    assert_eq!(blame.stop, None);
    assert_eq!(writers(&repository.blame(head, "src/b.py", 5..=5).unwrap()), [(5, 5, "Main")]);
    assert_eq!(repository.blame(head, "src/b.py", 8..=9).unwrap().lines, []);
    for path in ["src", "lib/a.py", "", "src/b.py/c"] {
        assert!(matches!(repository.blame(head, path, 1..=1), Err(GitError::UnknownFile { .. })), "{path}");
    }
}

#[test]
fn lines_beyond_the_effort_or_a_shallow_clone_are_blamed_on_nobody() {
    let (repo, head) = storied();
    let files = [("src/b.py", vec![2, 7]), ("lib.py", vec![1])];
    let hurried = open(&repo).blame_files(head, &files, 2).unwrap();
    assert_eq!(
        (writers(&hurried[0]), hurried[0].stop),
        (vec![(2, 2, "?"), (7, 7, "Move")], Some(Stop::Effort))
    );
    assert_eq!(writers(&open(&repo).blame_files(head, &files, 99).unwrap()[1]), [(1, 1, "Other")]);

    let dir = TempDir::new().unwrap();
    repo.git(&["clone", "--no-local", "--depth=3", ".", dir.path().to_str().unwrap()]);
    let shallow = Repository::open(dir.path()).unwrap();
    let blame = shallow.blame(head, "src/b.py", 6..=7).unwrap();
    assert_eq!((writers(&blame), blame.stop), (vec![(6, 6, "?"), (7, 7, "Move")], Some(Stop::Shallow)));
    for path in [None, Some("src/b.py")] {
        assert_eq!(shallow.log(head, path, 9).unwrap().stop, Some(Stop::Shallow));
    }
}
