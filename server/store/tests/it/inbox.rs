use tracegate_domain::*;
use tracegate_store::{InboxFilter, ReviewFilter, User};

use crate::fixture::*;

async fn numbers(fixture: &Fixture, user: &User, filter: InboxFilter) -> Vec<i64> {
    let rows = fixture.db().inbox(user, &filter, 0, 100).await.unwrap();
    let mut numbers: Vec<_> = rows.into_iter().map(|row| row.pull.request.unwrap().number).collect();
    numbers.sort_unstable();
    numbers
}

#[tokio::test]
async fn only_a_current_complete_review_is_listed_as_complete() {
    let fixture = Fixture::new().await;
    let admin = fixture.user("maintainer", true).await;
    fixture.finished(request(1), complete(&[Severity::High, Severity::Info])).await;
    fixture.finished(request(2), complete(&[Severity::Low])).await;
    for (number, status) in
        (3..).zip([RunStatus::Partial, RunStatus::Failed, RunStatus::NoModel, RunStatus::Cancelled])
    {
        fixture.finished(request(number), Report::empty(status, None)).await;
    }
    fixture.queued(request(7)).await;
    fixture.running(request(8)).await;
    fixture.observe(PullRequest { state: PullState::Merged, ..request(9) }).await;
    fixture.finished(request(10), complete(&[])).await;
    fixture.observe(PullRequest { draft: true, ..pushed(10, 2) }).await;
    fixture.finished(request(11), Report::empty(RunStatus::Skipped, None)).await;
    let failing = vec![Check { name: "ci".into(), state: CheckState::Failure, url: None, problem: None }];
    fixture.db().save_checks(fixture.pull(2).await.id, sha(1), failing).await.unwrap();

    let all = InboxFilter::default;
    let review = |review| InboxFilter { review: Some(review), ..all() };
    for (filter, expected) in [
        (review(ReviewFilter::Complete), vec![1, 2]),
        (review(ReviewFilter::Incomplete), vec![3, 4, 5, 6]),
        (review(ReviewFilter::InProgress), vec![7, 8]),
        (review(ReviewFilter::NotReviewed), vec![9, 10, 11]),
        (InboxFilter { state: Some(PullState::Open), ..review(ReviewFilter::NotReviewed) }, vec![10, 11]),
        (InboxFilter { severity: Some(Severity::Low), ..all() }, vec![1, 2]),
        (InboxFilter { severity: Some(Severity::Medium), ..all() }, vec![1]),
        (InboxFilter { checks: Some(CheckState::Failure), ..all() }, vec![2]),
    ] {
        assert_eq!(numbers(&fixture, &admin, filter.clone()).await, expected, "{filter:?}");
    }
}

#[tokio::test]
async fn a_search_takes_every_character_literally_and_ignores_case() {
    let fixture = Fixture::new().await;
    let admin = fixture.user("maintainer", true).await;
    for (number, title) in (1..).zip(["100% Done!", "snake_case", "snakeXcase 1000", "C:\\ÉTÉ [a] 😀", "ete"])
    {
        fixture
            .observe(PullRequest {
                title: title.into(),
                labels: vec![format!("L{number}")],
                ..request(number)
            })
            .await;
    }
    for (text, expected) in [
        ("%", vec![1]),
        ("!", vec![1]),
        ("done 100", vec![1]),
        ("E_C", vec![2]),
        ("snake\0case", vec![2, 3]),
        ("\\", vec![4]),
        ("été", vec![4]),
        ("[a] 😀", vec![4]),
        ("😁", vec![]),
        ("'", vec![]),
        ("#3 @author l3", vec![3]),
        ("  ", vec![1, 2, 3, 4, 5]),
    ] {
        let filter = InboxFilter { text: text.into(), ..InboxFilter::default() };
        assert_eq!(numbers(&fixture, &admin, filter).await, expected, "{text:?}");
    }
    let endless = InboxFilter { text: "x".repeat(60_000), ..InboxFilter::default() };
    assert_eq!(numbers(&fixture, &admin, endless).await, [0; 0]);
}

#[tokio::test]
async fn a_search_follows_a_new_title_and_finds_common_words_too() {
    let fixture = Fixture::new().await;
    let admin = fixture.user("maintainer", true).await;
    let found = async |text: &str| {
        numbers(&fixture, &admin, InboxFilter { text: text.into(), ..InboxFilter::default() }).await
    };
    fixture.observe(request(1)).await;
    fixture.observe(PullRequest { title: "Cheaper shipping".into(), ..pushed(1, 2) }).await;
    assert_eq!([found("hippin").await, found("totals").await], [vec![1], vec![]]);

    let repository = fixture.repository().await;
    let mut tx = fixture.begin().await.unwrap();
    for number in 2..=520 {
        tx.lock_comparison(repository.id, "main", &format!("topic{number}")).await.unwrap();
    }
    tx.commit().await.unwrap();
    for (text, count) in [("topic", 519), ("topic 520", 1), ("topic52", 2), ("maintop", 0)] {
        let filter = InboxFilter { text: text.into(), ..InboxFilter::default() };
        assert_eq!(fixture.db().inbox(&admin, &filter, 0, 600).await.unwrap().len(), count, "{text}");
    }
}

#[tokio::test]
async fn people_see_only_their_repositories() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let (admin, viewer) = (fixture.user("maintainer", true).await, fixture.user("viewer", false).await);
    let other = db.create_repository(new_repository("other")).await.unwrap();
    db.set_member(other, viewer.id, Role::Viewer).await.unwrap();
    let repository = db.repository(other).await.unwrap().unwrap();
    fixture.observe(request(1)).await;
    commit!(fixture, observe(&repository, &sighting(request(2))));

    for (user, repository, expected) in [
        (&admin, None, vec![1, 2]),
        (&admin, Some(fixture.repo), vec![1]),
        (&viewer, None, vec![2]),
        (&viewer, Some(fixture.repo), vec![]),
    ] {
        assert_eq!(
            numbers(&fixture, user, InboxFilter { repository, ..InboxFilter::default() }).await,
            expected
        );
    }
}

#[tokio::test]
async fn pages_run_from_the_newest_change_and_carry_the_newest_run() {
    let fixture = Fixture::new().await;
    let admin = fixture.user("maintainer", true).await;
    let mut runs = Vec::new();
    for request in [request(1), request(2), request(3), pushed(1, 2)] {
        runs.push(fixture.queued(request).await);
    }
    for (offset, expected) in [(0, vec![runs[3], runs[2]]), (2, vec![runs[1]]), (u64::MAX, vec![])] {
        let page = fixture.db().inbox(&admin, &InboxFilter::default(), offset, 2).await.unwrap();
        assert_eq!(page.into_iter().map(|row| row.latest_run.unwrap().id).collect::<Vec<_>>(), expected);
    }
}
