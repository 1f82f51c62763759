//! Real repositories, built with the git command and served by the fake GitHub.

#![allow(clippy::unwrap_used)]

mod changes;
mod history;
mod http;
mod mirror;
mod past;
mod work_tree;

use tempfile::TempDir;
use tracegate_domain::CommitSha;
use tracegate_git::{GitError, Remote, Repository};
use tracegate_testkit::repo::TestRepo;

fn sha(text: &str) -> CommitSha {
    text.parse().unwrap()
}

/// A repository with one commit on `main`.
fn seeded() -> TestRepo {
    let repo = TestRepo::new();
    repo.write("a.py", "one\n").commit("First");
    repo
}

fn open(repo: &TestRepo) -> Repository {
    Repository::open(repo.path()).unwrap()
}

fn new_mirror() -> (TempDir, Repository) {
    let dir = TempDir::new().unwrap();
    let mirror = Repository::mirror(&dir.path().join("cache/1.git")).unwrap();
    (dir, mirror)
}

fn fetch(mirror: &Repository, remote: &Remote, refs: &[&str]) -> Result<(), GitError> {
    mirror.fetch(remote, &refs.iter().map(|&name| name.to_owned()).collect::<Vec<_>>())
}
