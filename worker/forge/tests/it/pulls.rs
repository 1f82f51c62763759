use std::time::Duration;

use tracegate_domain::{CheckState, PullRequest, PullState, Timestamp};
use tracegate_forge::Poll;
use tracegate_testkit::github::NewPull;

use crate::{NAME, Scene};

fn numbers(pulls: &[PullRequest]) -> Vec<i64> {
    pulls.iter().map(|pull| pull.number).collect()
}

#[tokio::test]
async fn a_pull_request_is_followed_from_draft_to_merge() {
    let scene = Scene::start().await;
    let pull = scene.open(|pull| pull.titled("Pay").described("Why").labelled("ready").draft()).await;
    let read = async || scene.github.pull(NAME, 1).await.unwrap();
    let opened = read().await;
    let expected = PullRequest {
        number: 1,
        title: "Pay".into(),
        description: "Why".into(),
        author: "author".into(),
        author_is_bot: false,
        from_outsider: false,
        state: PullState::Open,
        draft: true,
        labels: vec!["ready".into()],
        base_ref: "main".into(),
        base_sha: scene.repo.sha("main").parse().unwrap(),
        head_ref: "feature".into(),
        head_sha: scene.repo.sha("feature").parse().unwrap(),
        url: format!("{}acme/shop/pull/1", scene.fake.url()),
        created_at: opened.updated_at,
        updated_at: opened.created_at,
    };
    assert_eq!(opened, expected);

    scene.hosted.git(&["branch", "release", "main"]);
    pull.retarget("release").await;
    pull.mark_ready().await;
    pull.close().await;
    let closed = read().await;
    assert_eq!((closed.state, closed.draft, closed.base_ref.as_str()), (PullState::Closed, false, "release"));

    pull.reopen().await;
    pull.merge().await;
    assert_eq!(read().await.state, PullState::Merged);
    assert_eq!(scene.hosted.git(&["rev-parse", "release^2"]), pull.head());
}

#[tokio::test]
async fn bots_outsiders_and_the_deleted_are_recognised_on_every_page() {
    let scene = Scene::start().await;
    scene.fake.limit_page_size(2);
    scene.open(NewPull::by_bot).await;
    scene.open(NewPull::by_outsider).await;
    scene.open(|pull| NewPull { from_fork: true, ..pull }).await;
    scene.open(|pull| pull).await.close().await;
    let abandoned = scene.open(NewPull::by_outsider).await;
    abandoned.delete_fork();
    abandoned.delete_author();

    let pulls = scene.github.open_pulls(NAME).await.unwrap();
    assert_eq!(
        pulls
            .iter()
            .map(|pull| (pull.author.as_str(), pull.author_is_bot, pull.from_outsider))
            .collect::<Vec<_>>(),
        [
            ("ghost", false, true),
            ("author", false, false),
            ("outsider", false, true),
            ("updater[bot]", true, false)
        ]
    );
    assert!(pulls.iter().all(|pull| pull.description.is_empty()));
}

#[tokio::test]
async fn polling_reads_only_as_far_back_as_asked_and_is_free_while_nothing_changes() {
    let scene = Scene::start().await;
    scene.fake.limit_page_size(2);
    let mut opened = Vec::new();
    for days in (1..=7).rev() {
        opened.push(scene.open(|pull| pull.opened_ago(Duration::from_secs(days * 86_400))).await);
    }
    let since = Timestamp(scene.github.pull(NAME, 5).await.unwrap().updated_at.0 + 999);
    let poll = async |etag: Option<&str>| scene.github.pulls_updated_since(NAME, since, etag).await.unwrap();

    let Poll::Changed { pulls, etag } = poll(None).await else { panic!("nothing was listed") };
    assert_eq!(numbers(&pulls), [7, 6, 5]);
    assert_eq!(poll(etag.as_deref()).await, Poll::Unchanged);
    assert_eq!(scene.statuses(), [200, 200, 200, 304]);

    opened[0].close().await;
    let Poll::Changed { pulls, .. } = poll(etag.as_deref()).await else { panic!("the change was missed") };
    assert_eq!((numbers(&pulls), pulls[0].state), (vec![1, 7, 6, 5], PullState::Closed));
}

#[tokio::test]
async fn checks_join_runs_and_statuses_and_an_unknown_outcome_is_no_pass() {
    let scene = Scene::start().await;
    scene.fake.limit_page_size(2);
    let pull = scene.open(|pull| pull).await;
    for (name, conclusion) in
        [("a", Some("success")), ("b", None), ("c", Some("skipped")), ("d", Some("novel"))]
    {
        pull.set_check(name, conclusion).await;
    }
    pull.set_status("e", "error", Some("https://ci.example.com/1")).await;
    pull.set_status("f", "pending", Some("javascript:void(0)")).await;
    pull.set_status("g", "success", None).await;

    let checks = scene.github.checks(NAME, pull.head().parse().unwrap()).await.unwrap();
    use CheckState::{Failure, Neutral, Pending, Success};
    let states: Vec<_> = checks.iter().map(|check| check.state).collect();
    assert_eq!(states, [Success, Pending, Neutral, Failure, Failure, Pending, Success]);
    assert_eq!(
        (checks[4].url.as_deref(), checks[5].url.as_deref()),
        (Some("https://ci.example.com/1"), None)
    );
}
