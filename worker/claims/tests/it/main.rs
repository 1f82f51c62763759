//! Small repositories with a history, from the change to the advisory.

#![allow(clippy::unwrap_used)]

mod judging;
mod quiet;
mod states;
mod talk;

use std::sync::Arc;

use tracegate_claims::{Sources, gather, judge};
use tracegate_domain::{Advisory, Bearing, Claim, CommitSha, Discussion, EvidenceState};
use tracegate_git::Repository;
use tracegate_index::{Format, IndexedFile, Snapshot, parse};
use tracegate_testkit::repo::TestRepo;

const PLAIN: &str = "def login(user):\n    reply = {\"token\": sign(user)}\n    return reply\n";

/// `PLAIN` with one more field, under a comment.
fn guarded(comment: &str) -> String {
    PLAIN.replace(
        "    return",
        &format!("    # {comment}\n    reply[\"legacy_token\"] = old(user)\n    return"),
    )
}

fn repository_with(comment: &str) -> TestRepo {
    let repo = TestRepo::new();
    repo.write("shop/session.py", guarded(comment)).commit("Start");
    repo
}

/// Takes the field out, together with whatever was written since the last commit.
fn remove_field(repo: &TestRepo) -> Advisory {
    repo.write("shop/session.py", PLAIN).commit("Tidy");
    advise(repo)
}

/// On the last commit.
fn advise(repo: &TestRepo) -> Advisory {
    advise_with(&Repository::open(repo.path()).unwrap(), &Discussion::default(), "")
}

fn advise_with(repository: &Repository, discussion: &Discussion, description: &str) -> Advisory {
    let [merge_base, head] = ["HEAD~", "HEAD"].map(|revision| repository.resolve(revision).unwrap());
    let [base_index, head_index] = &[merge_base, head].map(|commit| index(repository, commit));
    let changes = &repository.changes(merge_base, head).unwrap();
    let name = "acme/shop";
    judge(
        &gather(Sources {
            repository,
            name,
            merge_base,
            head,
            changes,
            base_index,
            head_index,
            description,
            discussion,
        }),
        None,
    )
}

fn index(repository: &Repository, commit: CommitSha) -> Snapshot {
    let files = repository.tree(commit).unwrap().into_iter().filter_map(|file| {
        let format = Format::of_path(&file.path)?;
        Some(IndexedFile {
            facts: Arc::new(parse(format, &repository.blob(file.blob).unwrap())),
            path: file.path,
        })
    });
    Snapshot::new(commit, files.collect())
}

/// The only claim has this state, and the evidence that counts stands in these places.
#[track_caller]
fn assert_state<'a>(advisory: &'a Advisory, state: EvidenceState, places: &[&str]) -> &'a Claim {
    let [claim] = &advisory.claims[..] else { panic!("{advisory:#?}") };
    let counted = claim.reasons.iter().filter(|reason| reason.bearing != Bearing::Context);
    let cited: Vec<_> = counted
        .map(|it| if it.evidence.path.is_some() { it.evidence.place() } else { it.evidence.kind.to_string() })
        .collect();
    assert_eq!(
        (claim.state, cited.iter().map(String::as_str).collect::<Vec<_>>()),
        (state, places.to_vec()),
        "{advisory:#?}"
    );
    assert_eq!((advisory.state, advisory.decision), (Some(state), Some(state.decision())));
    claim
}
