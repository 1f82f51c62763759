use tracegate_claims::linked_issues;
use tracegate_domain::EvidenceState::{Active, Stale, Unknown};
use tracegate_domain::{
    Advisory, CommitSha, Discussion, IssueState, LineComment, LinkedIssue, Post, PullCommit, Timestamp,
};
use tracegate_git::Repository;

use crate::{advise_with, assert_state, remove_field, repository_with};

const LATER: Timestamp = Timestamp(1_800_000_000_000);

fn post(author: &str, text: &str) -> Post {
    let url = format!("https://example.com/{author}");
    Post {
        author: author.into(),
        by_bot: author == "bot",
        by_maintainer: author != "outsider",
        at: LATER,
        url,
        text: text.into(),
    }
}

fn with_issue(state: IssueState, closed_at: Timestamp, post: Post) -> Discussion {
    let issue = LinkedIssue {
        number: 12,
        title: "Upgrade".into(),
        is_pull_request: false,
        state,
        closed_at: Some(closed_at),
        post,
        comments: Vec::new(),
    };
    let commit = PullCommit { sha: CommitSha([0; 20]), post: self::post("author", "Tidy") };
    Discussion { issues: vec![issue], commits: vec![commit], ..Discussion::default() }
}

/// The field under `comment` is removed, with any discussion.
fn adviser(comment: &str) -> impl Fn(Discussion) -> Advisory {
    let repo = repository_with(comment);
    remove_field(&repo);
    move |discussion| advise_with(&Repository::open(repo.path()).unwrap(), &discussion, "")
}

#[test]
fn an_awaited_issue_decides_by_how_and_when_it_was_closed() {
    let advise = adviser("Workaround until #12 is fixed.");
    let issue = |state, closed_at| with_issue(state, closed_at, post("outsider", "It fails."));
    assert_state(&advise(issue(IssueState::Open, LATER)), Active, &["issue"]);
    assert_state(&advise(issue(IssueState::Done, LATER)), Stale, &["issue"]);
    assert_state(&advise(issue(IssueState::Done, Timestamp(0))), Unknown, &[]);
    assert_state(&advise(issue(IssueState::Dropped, LATER)), Unknown, &[]);
    let unread = advise(Discussion::unavailable("GitHub is failing."));
    assert!(assert_state(&unread, Unknown, &[]).missing[0].contains("#12"));
    assert_eq!(unread.missing, ["GitHub is failing."]);
}

#[test]
fn the_issues_to_fetch_are_the_repositorys_own() {
    let repo = repository_with("Workaround until https://example.com/acme/shop/issues/12 is fixed.");
    remove_field(&repo);
    let repository = Repository::open(repo.path()).unwrap();
    let [base, head] = ["HEAD~", "HEAD"].map(|revision| repository.resolve(revision).unwrap());
    let changes = repository.changes(base, head).unwrap();
    assert_eq!(
        linked_issues(&repository, "acme/shop", base, &changes, "Fixes #7, #12 and acme/lib#9."),
        [12, 7]
    );
}

#[test]
fn only_another_maintainer_in_an_issue_can_call_a_claim_lapsed() {
    let advise = adviser("Do not remove legacy_token.");
    let says = |author| post(author, "legacy_token is no longer needed.");
    assert_state(&advise(with_issue(IssueState::Open, LATER, says("maintainer"))), Stale, &["issue"]);
    for author in ["author", "outsider", "bot"] {
        assert_state(&advise(with_issue(IssueState::Open, LATER, says(author))), Unknown, &[]);
    }
    assert_state(
        &advise(Discussion { comments: vec![says("maintainer")], ..Discussion::default() }),
        Unknown,
        &[],
    );
    let objects = post("maintainer", "> legacy_token is obsolete\n\nThe kiosk still reads legacy_token.");
    assert_state(
        &advise(Discussion { comments: vec![objects], ..Discussion::default() }),
        Active,
        &["discussion"],
    );
}

#[test]
fn a_reviewers_order_on_the_line_is_a_claim() {
    let advise = adviser("The field.");
    let on_line = |text| {
        let comment =
            LineComment { path: "shop/session.py".into(), line: Some(2), post: post("maintainer", text) };
        advise(Discussion { line_comments: vec![comment], ..Discussion::default() })
    };
    let advisory = on_line("Please don't remove this.");
    assert_eq!(assert_state(&advisory, Unknown, &[]).statement.author.as_deref(), Some("maintainer"));
    assert_eq!(on_line("Nice.").claims, []);
}
