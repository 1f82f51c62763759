use tracegate_domain::*;
use tracegate_store::*;

use crate::fixture::*;

fn actor() -> Actor {
    Actor { id: Some(UserId(1)), login: "member".into(), forge_login: None, role: Role::Member }
}

fn dismissal() -> Option<(DecisionKind, Option<String>)> {
    Some((DecisionKind::Dismissed, Some("On purpose.".into())))
}

async fn rows(fixture: &Fixture, number: i64) -> Vec<TrackedFinding> {
    fixture.db().findings_of(fixture.pull(number).await.id).await.unwrap()
}

fn fixing(finding: &Finding, status: RunStatus) -> Report {
    let earlier = EarlierFinding { finding: finding.clone(), fate: Fate::Fixed, detail: "Gone.".into() };
    Report { earlier: vec![earlier], ..Report::empty(status, None) }
}

#[tokio::test]
async fn findings_are_written_once_and_closed_only_by_a_run_that_ends_complete() {
    let fixture = Fixture::new().await;
    let report = complete(&[Severity::High, Severity::Low]);
    let first = fixture.finished(request(1), report.clone()).await;
    commit!(fixture, finish_run(first, &report));
    let states = async || rows(&fixture, 1).await.iter().map(|row| row.state).collect::<Vec<_>>();

    let superseded = fixture.running(pushed(1, 2)).await;
    fixture.finished(pushed(1, 3), fixing(&report.findings[0], RunStatus::Partial)).await;
    commit!(fixture, finish_run(superseded, &fixing(&report.findings[0], RunStatus::Complete)));
    assert_eq!(states().await, [FindingState::Open; 2]);

    let last = fixture.finished(pushed(1, 4), fixing(&report.findings[0], RunStatus::Complete)).await;
    // The report says nothing of the second.
    assert_eq!(states().await, [FindingState::Fixed, FindingState::Open]);
    let history = fixture.db().finding_history(rows(&fixture, 1).await[0].id).await.unwrap();
    let history: Vec<_> = history.iter().map(|entry| (entry.event, entry.run_id)).collect();
    assert_eq!(history, [(FindingEvent::Raised, Some(first)), (FindingEvent::Fixed, Some(last))]);
}

#[tokio::test]
async fn a_dismissal_that_races_the_end_of_a_run_is_in_its_tally() {
    let fixture = Fixture::new().await;
    let stores = fixture.processes(2).await;
    for number in 1..=8 {
        let report = complete(&[Severity::High, Severity::Low]);
        fixture.finished(request(number), report.clone()).await;
        let (run, row) = (fixture.running(pushed(number, 2)).await, rows(&fixture, number).await.remove(0));
        tokio::join!(async { commit!(stores[0], finish_run(run, &report)) }, async {
            commit!(stores[1], decide(&row, &actor(), dismissal()))
        });
        let tally = fixture.run(run).await.tally.unwrap();
        assert_eq!((tally.findings, tally.dismissed, tally.worst), (1, 1, Some(Severity::Low)));
    }
    assert_eq!(fixture.db().memories(fixture.repo).await.unwrap().len(), 1);
}

#[tokio::test]
async fn questions_and_all_else_about_findings_go_with_their_repository() {
    let fixture = Fixture::new().await;
    let run = fixture.finished(request(1), complete(&[Severity::High])).await;
    let row = rows(&fixture, 1).await.remove(0);
    commit!(fixture, decide(&row, &actor(), dismissal()));
    let id = commit!(fixture, ask(&row, &actor(), RunRequest::Automatic, "Why?".into()));
    commit!(
        fixture,
        save_model_reply(
            tracegate_store::ReplyOwner::Question(id),
            Purse::Shared,
            "asked",
            b"reply",
            usage(5)
        )
    );
    assert_eq!(
        fixture.db().model_reply(tracegate_store::ReplyOwner::Question(id), "asked").await.unwrap().unwrap(),
        b"reply"
    );
    assert_eq!(fixture.db().spent_today(fixture.repo).await.unwrap(), 5);
    assert_eq!(fixture.db().usage(run).await.unwrap().calls, 0);
    let spending = fixture.db().spending(Spender::Everyone, Timestamp(0), now() + HOUR, 20).await.unwrap();
    assert_eq!((spending.repositories.len(), spending.runs.len()), (1, 0));

    commit!(fixture, delete_repository(fixture.repo));
    for table in ["findings", "finding_history", "memories", "questions", "question_replies"] {
        assert_eq!(fixture.row_count(table).await, 0, "{table}");
    }
    assert_eq!(fixture.due_jobs(Lane::Questions).await, []);
}

#[tokio::test]
async fn workers_count_tool_calls_at_once_and_leave_the_switch_alone() {
    let fixture = Fixture::new().await;
    fixture.db().switch_tool("b", false).await.unwrap();
    let calls = || [("b", false), ("a", true), ("b", true)].map(|(name, ok)| (name.to_owned(), ok)).to_vec();
    let count = async |store: Store| commit!(store, count_tool_calls(calls()));
    futures::future::join_all(fixture.processes(4).await.into_iter().map(count)).await;
    let states = fixture.db().tool_states().await.unwrap();
    let mut states: Vec<_> = states.iter().map(|it| (&*it.name, it.enabled, it.calls, it.errors)).collect();
    states.sort();
    assert_eq!(states, [("a", true, 4, 0), ("b", false, 8, 4)]);
}

#[tokio::test]
async fn the_last_local_review_is_the_branchs_own_and_old_ones_make_room() {
    let (fixture, minute) = (Fixture::new().await, 60_000);
    let last = async |branch| fixture.db().last_local_review::<usize>(fixture.repo, branch).await.unwrap();
    assert_eq!(last("0").await, None);
    for number in 0..52 {
        fixture.db().save_local_review(fixture.repo, &number.to_string(), "main", &number).await.unwrap();
        fixture.age("local_reviews", "at", minute).await;
    }
    assert_eq!([last("7").await, last("1").await], [Some(7), Some(51)]);
    assert_eq!(fixture.row_count("local_reviews").await, 50);
}
