use futures::future::join_all;
use tracegate_domain::{PullRequest, PullState, RunStatus, SkipCause, Timestamp};
use tracegate_store::Admission::{Covered, Outdated, Skipped, Started};
use tracegate_store::{Job, Lane, RunRequest, Sighting};

use crate::fixture::*;

fn old(request: PullRequest) -> PullRequest {
    PullRequest { created_at: Timestamp(0), ..request }
}

fn in_state(number: i64, state: PullState) -> PullRequest {
    PullRequest { state, ..request(number) }
}

#[tokio::test]
async fn the_backlog_is_reviewed_only_once_it_moves() {
    let fixture = Fixture::new().await;
    for _ in 0..2 {
        assert_eq!(fixture.observe(old(request(1))).await, Skipped(SkipCause::Backlog));
    }
    let retitled = PullRequest { title: "Round sums".into(), ..old(request(1)) };
    assert_eq!(fixture.observe(retitled).await, Skipped(SkipCause::Backlog));
    assert_eq!(fixture.pull(1).await.skip_cause, Some(SkipCause::Backlog));
    started(fixture.observe(old(pushed(1, 2))).await);
    assert_eq!(fixture.pull(1).await.skip_cause, None);
}

#[tokio::test]
async fn an_announced_push_is_reviewed_even_if_the_first_poll_overtakes_it() {
    let fixture = Fixture::new().await;
    let repository = fixture.repository().await;
    let polled = Sighting { asked_at: Timestamp(9), ..sighting(old(pushed(1, 3))) };
    assert_eq!(commit!(fixture, observe(&repository, &polled)).1, Skipped(SkipCause::Backlog));
    let announced = Sighting { announced: true, ..sighting(old(pushed(1, 2))) };
    let run = started(commit!(fixture, observe(&repository, &announced)).1);
    assert_eq!(fixture.run(run).await.head_sha, Some(sha(3)));
}

#[tokio::test]
async fn a_draft_is_reviewed_when_it_is_ready_even_from_the_backlog() {
    let fixture = Fixture::new().await;
    for ready in [request(1), old(request(2))] {
        let draft = PullRequest { draft: true, ..ready.clone() };
        assert_eq!(fixture.observe(draft).await, Skipped(SkipCause::Draft));
        started(fixture.observe(ready).await);
    }
}

#[tokio::test]
async fn an_outsider_waits_for_a_member() {
    let fixture = Fixture::new().await;
    let outsiders = |push| PullRequest { from_outsider: true, ..pushed(1, push) };
    assert_eq!(fixture.observe(outsiders(1)).await, Skipped(SkipCause::Outsider));
    assert_eq!(fixture.observe(outsiders(2)).await, Skipped(SkipCause::Outsider));
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, []);

    let (repository, id) = (fixture.repository().await, fixture.pull(1).await.id);
    commit!(fixture, allow_pull(id));
    let pull = fixture.pull(1).await;
    started(commit!(fixture, consider_review(&repository, &pull)));
    started(fixture.observe(outsiders(3)).await);
}

#[tokio::test]
async fn a_late_sighting_changes_nothing() {
    let fixture = Fixture::new().await;
    let repository = fixture.repository().await;
    let newest = Sighting { asked_at: Timestamp(9), ..sighting(pushed(1, 3)) };
    let run = started(commit!(fixture, observe(&repository, &newest)).1);

    let from_a_lagging_replica = Sighting { asked_at: Timestamp(10), ..sighting(pushed(1, 2)) };
    let within_the_same_second = sighting(PullRequest { head_sha: sha(2), ..pushed(1, 3) });
    for late in [from_a_lagging_replica, within_the_same_second] {
        assert_eq!(commit!(fixture, observe(&repository, &late)).1, Outdated);
    }
    assert_eq!(fixture.pull(1).await.head_sha, Some(sha(3)));
    assert_eq!(commit!(fixture, observe(&repository, &newest)).1, Covered(run));
}

#[tokio::test]
async fn simultaneous_sightings_start_one_run() {
    let fixture = Fixture::new().await;
    let (repository, workers) = (fixture.repository().await, fixture.processes(6).await);
    for number in 1..=10 {
        let seen = sighting(request(number));
        let admissions =
            join_all(workers.iter().map(|store| async { commit!(store, observe(&repository, &seen)).1 }))
                .await;
        assert_eq!(admissions.iter().filter(|admission| matches!(admission, Started(_))).count(), 1);
    }
    assert_eq!((fixture.row_count("runs").await, fixture.row_count("jobs").await), (10, 10));
}

#[tokio::test]
async fn a_new_head_or_base_branch_supersedes_and_marks_stale() {
    let fixture = Fixture::new().await;
    let finished = fixture.finished(pushed(1, 1), complete(&[])).await;
    fixture.db().finish_job(&fixture.claim(Lane::Reviews).await.unwrap().lease).await.unwrap();
    let interrupted = fixture.running(pushed(1, 2)).await;
    let retargeted = fixture.queued(pushed(1, 3)).await;
    let current = fixture.queued(PullRequest { base_ref: "release".into(), ..pushed(1, 3) }).await;

    let runs = fixture.db().runs_of(fixture.pull(1).await.id).await.unwrap();
    assert_eq!(
        runs.iter().map(|run| (run.id, run.status, run.stale)).collect::<Vec<_>>(),
        [
            (current, RunStatus::Queued, false),
            (retargeted, RunStatus::Superseded, true),
            (interrupted, RunStatus::Superseded, true),
            (finished, RunStatus::Complete, true),
        ]
    );
    assert_eq!(runs[1].cause.as_ref().unwrap().message, "The base changed to release.");
    assert_eq!(runs[2].cause.as_ref().unwrap().message, "The head moved to 03030303.");
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, [Job::Review { run: current }]);
}

#[tokio::test]
async fn a_skipped_head_still_makes_the_last_review_stale() {
    let fixture = Fixture::new().await;
    let run = fixture.finished(request(1), complete(&[])).await;
    assert_eq!(fixture.observe(PullRequest { draft: true, ..pushed(1, 2) }).await, Skipped(SkipCause::Draft));
    assert!(fixture.run(run).await.stale);
}

#[tokio::test]
async fn a_base_that_moved_is_checked_even_if_it_moved_while_closed() {
    let fixture = Fixture::new().await;
    let run = fixture.finished(request(1), complete(&[])).await;
    let check = Job::CheckBase { pull: fixture.pull(1).await.id };
    for (base, state, expected) in [
        (0, PullState::Open, vec![]),
        (7, PullState::Open, vec![check]),
        (8, PullState::Closed, vec![]),
        (8, PullState::Open, vec![check]),
    ] {
        assert_eq!(
            fixture.observe(PullRequest { base_sha: sha(base), ..in_state(1, state) }).await,
            Covered(run)
        );
        assert_eq!(fixture.due_jobs(Lane::Upkeep).await, expected);
    }
}

#[tokio::test]
async fn closing_stops_an_automatic_review_and_reopening_starts_another() {
    let fixture = Fixture::new().await;
    let first = fixture.running(request(1)).await;
    assert_eq!(fixture.observe(in_state(1, PullState::Closed)).await, Skipped(SkipCause::Closed));
    assert_eq!(fixture.run(first).await.status, RunStatus::Superseded);
    let second = fixture.queued(request(1)).await;
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, [Job::Review { run: second }]);
}

#[tokio::test]
async fn a_review_goes_on_if_the_code_was_merged_or_a_person_asked() {
    let fixture = Fixture::new().await;
    let running = fixture.running(request(1)).await;
    assert_eq!(fixture.observe(in_state(1, PullState::Merged)).await, Covered(running));

    fixture.queued(request(2)).await;
    let (pull, user) = (fixture.pull(2).await, fixture.user("author", false).await.id);
    let asked = commit!(fixture, start_run(&pull, RunRequest::OwnKey { user }));
    assert_eq!(fixture.observe(in_state(2, PullState::Closed)).await, Covered(asked));
    assert_eq!(fixture.due_jobs(Lane::Reviews).await.len(), 2);
}
