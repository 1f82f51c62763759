use tracegate_domain::{DiscussionPart, IssueState, ReviewStance};

use crate::{NAME, Scene};

#[tokio::test]
async fn a_discussion_is_read_page_by_page_with_its_issues() {
    let scene = Scene::start().await;
    let (pull, hosted) = (scene.open(|pull| pull).await, &scene.hosted);
    scene.fake.limit_page_size(2);
    ["maintainer", "outsider", "updater[bot]"].iter().for_each(|author| hosted.comment(1, author, "Why?"));
    hosted.review(&pull, "maintainer", "CHANGES_REQUESTED", "No.");
    hosted.review(&pull, "maintainer", "PENDING", "Not sent yet.");
    hosted.comment_on_line(&pull, "maintainer", ("a.py", 1), &"long ".repeat(9000));
    [7, 8, 9].into_iter().for_each(|number| hosted.open_issue(number, "outsider", "Broken", "It fails."));
    hosted.comment(7, "maintainer", "Mended.");
    hosted.close_issue(7, "completed");
    hosted.close_issue(8, "not_planned");
    pull.set_check("build", Some("success")).await;

    let read = scene.github.discussion(NAME, 1, pull.head().parse().unwrap(), &[7, 8, 9]).await;
    assert_eq!(read.gaps, []);
    assert_eq!(
        (read.commits[0].post.text.as_str(), read.commits[0].sha.to_string()),
        ("Second", pull.head())
    );
    let roles: Vec<_> = read.comments.iter().map(|post| (post.by_maintainer, post.by_bot)).collect();
    assert_eq!(roles, [(true, false), (false, false), (false, true)]);
    assert_eq!(read.reviews.iter().map(|it| it.stance).collect::<Vec<_>>(), [ReviewStance::ChangesRequested]);
    assert!(read.line_comments[0].post.text.ends_with("long […]") && read.line_comments[0].line == Some(1));
    let states: Vec<_> = read.issues.iter().map(|issue| (issue.state, issue.comments.len())).collect();
    assert_eq!(states, [(IssueState::Done, 1), (IssueState::Dropped, 0), (IssueState::Open, 0)]);
    assert_eq!(read.checks[0].name, "build");
}

#[tokio::test]
async fn what_is_cut_short_or_cannot_be_read_is_a_gap_and_not_silence() {
    let scene = Scene::start().await;
    let head = scene.open(|pull| pull).await.head().parse().unwrap();
    (0..260).for_each(|_| scene.hosted.comment(1, "outsider", "+1"));
    let read = scene.github.discussion(NAME, 1, head, &[99]).await;
    assert_eq!(read.comments.len(), 250);
    assert!(read.gaps_in(DiscussionPart::Comments).any(|reason| reason.contains("only the first 250")));
    assert!(read.gaps_in(DiscussionPart::Issues).any(|reason| reason.contains("#99 could not be read")));
    assert_eq!(read.gaps.len(), 2);

    scene.fake.revoke_token(crate::TOKEN);
    let refused = scene.github.discussion(NAME, 1, head, &[99]).await;
    assert!(
        DiscussionPart::ALL.iter().all(|part| refused.gaps_in(*part).any(|reason| reason.contains("token")))
    );
}
