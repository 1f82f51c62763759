use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use tracegate_domain::{CauseKind, PullId, RunStatus};
use tracegate_store::{Error, Job, JobState, Lane, Signal};
use tracegate_testkit::database::Kind;

use crate::fixture::*;

#[tokio::test]
async fn a_rollback_leaves_no_job_and_sends_no_signal() {
    let fixture = Fixture::new().await;
    let mut wake_ups = fixture.store.subscribe(Signal::JobDue(Lane::Reviews));
    let repository = fixture.repository().await;
    let mut tx = fixture.begin().await.unwrap();
    started(tx.observe(&repository, &sighting(request(1))).await.unwrap().1);
    drop(tx);
    assert!(fixture.claim(Lane::Reviews).await.is_none());
    assert!(wake_ups.wait(HOUR).now_or_never().is_none());

    let run = fixture.queued(request(1)).await;
    assert!(is_signalled(&mut wake_ups).await);
    assert!(fixture.claim(Lane::Upkeep).await.is_none());
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, [Job::Review { run }]);
}

#[tokio::test]
async fn several_workers_run_each_job_once() {
    let fixture = Fixture::new().await;
    let mut tx = fixture.begin().await.unwrap();
    for pull in 1..=100 {
        tx.hasten(&Job::CheckBase { pull: PullId(pull) }).await.unwrap();
    }
    tx.commit().await.unwrap();

    let workers = fixture.processes(4).await.into_iter().map(|store| async move {
        let mut done = Vec::new();
        while let Some(claim) = store.db().claim(Lane::Upkeep, HOUR).await.unwrap() {
            store.db().finish_job(&claim.lease).await.unwrap();
            let Job::CheckBase { pull } = claim.job else { panic!("{claim:?}") };
            done.push(pull.0);
        }
        done
    });
    let mut done = join_all(workers).await.concat();
    done.sort_unstable();
    assert_eq!(done, (1..=100).collect::<Vec<_>>());
    assert_eq!(fixture.row_count("jobs").await, 0);
}

#[tokio::test]
async fn an_expired_lease_is_taken_over_and_its_former_holder_changes_nothing() {
    let fixture = Fixture::new().await;
    let run = fixture.queued(request(1)).await;
    let mut db = fixture.db();
    let former = db.claim(Lane::Reviews, Duration::ZERO).await.unwrap().unwrap().lease;
    let current = fixture.claim(Lane::Reviews).await.unwrap();
    assert_eq!((current.lease.job, current.tries), (former.job, 2));

    let mut tx = fixture.begin().await.unwrap();
    tx.move_run(run, RunStatus::Failed, None).await.unwrap();
    tx.hasten(&Job::Sweep).await.unwrap();
    for refusal in [
        tx.commit_under(&former).await,
        db.check_lease(&former).await,
        db.renew(&former).await,
        db.finish_job(&former).await,
        db.repeat_job(&former, HOUR).await,
        db.retry_job(&former, HOUR, "late".into()).await,
        db.bury_job(&former, "late".into()).await,
    ] {
        assert!(matches!(refusal, Err(Error::LeaseLost)));
    }
    assert_eq!(fixture.run(run).await.status, RunStatus::Queued);
    assert_eq!(fixture.row_count("jobs").await, 1);
    db.check_lease(&current.lease).await.unwrap();
}

#[tokio::test]
async fn a_renewed_lease_is_not_taken_over() {
    let fixture = Fixture::new().await;
    commit!(fixture, hasten(&Job::Sweep));
    let lease = fixture.claim(Lane::Upkeep).await.unwrap().lease;
    fixture.age("jobs", "due", DAY_MS).await;
    assert_eq!(fixture.db().overdue_job_count(HOUR).await.unwrap(), 1);
    fixture.db().renew(&lease).await.unwrap();
    fixture.db().renew(&lease).await.unwrap();
    assert_eq!(fixture.db().overdue_job_count(HOUR).await.unwrap(), 0);
    assert!(fixture.claim(Lane::Upkeep).await.is_none());
}

#[tokio::test]
async fn a_retry_waits_and_counts_but_a_repeat_starts_clean() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    commit!(fixture, hasten(&Job::Sweep));
    let first = fixture.claim(Lane::Upkeep).await.unwrap();
    db.retry_job(&first.lease, HOUR, "The disk is full.".into()).await.unwrap();
    assert!(fixture.claim(Lane::Upkeep).await.is_none());
    assert_eq!(db.troubled_jobs(10).await.unwrap()[0].last_error.as_deref(), Some("The disk is full."));
    assert!(!db.dismiss_dead_job(first.lease.job).await.unwrap());

    fixture.age("jobs", "due", DAY_MS).await;
    let second = fixture.claim(Lane::Upkeep).await.unwrap();
    assert_eq!(second.tries, 2);
    db.repeat_job(&second.lease, Duration::ZERO).await.unwrap();
    assert!(db.troubled_jobs(10).await.unwrap().is_empty());
    assert_eq!(fixture.claim(Lane::Upkeep).await.unwrap().tries, 1);
}

#[tokio::test]
async fn a_dead_job_shows_until_it_is_dismissed_or_wanted_again() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    for _ in 0..2 {
        commit!(fixture, hasten(&Job::Sweep));
        assert!(db.troubled_jobs(10).await.unwrap().is_empty());
        let lease = fixture.claim(Lane::Upkeep).await.unwrap().lease;
        db.bury_job(&lease, "It keeps failing.".into()).await.unwrap();
        assert!(fixture.claim(Lane::Upkeep).await.is_none());
        assert_eq!(db.job_count(JobState::Dead).await.unwrap(), 1);
    }
    let dead = db.troubled_jobs(10).await.unwrap().remove(0);
    assert_eq!((dead.job, dead.state), (Job::Sweep, JobState::Dead));
    assert!(db.dismiss_dead_job(dead.id).await.unwrap());
    assert_eq!(fixture.row_count("jobs").await, 0);
}

#[tokio::test]
async fn cancelling_a_run_ends_its_lease_and_tells_the_holder() {
    let fixture = Fixture::new().await;
    fixture.running(request(1)).await;
    let pull = fixture.pull(1).await.id;
    let lease = fixture.claim(Lane::Reviews).await.unwrap().lease;
    let mut cancellations = fixture.store.subscribe(Signal::JobCancelled(lease.job));

    assert!(commit!(fixture, stop_runs(pull, RunStatus::Cancelled, cause(CauseKind::Cancelled))));
    assert!(is_signalled(&mut cancellations).await);
    assert!(matches!(fixture.db().renew(&lease).await, Err(Error::LeaseLost)));
    assert!(!commit!(fixture, stop_runs(pull, RunStatus::Cancelled, cause(CauseKind::Cancelled))));
}

#[tokio::test]
async fn hastening_keeps_one_job_and_shuts_out_every_earlier_holder() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let job = Job::Sync { repo: fixture.repo };
    commit!(fixture, hasten(&job));
    commit!(fixture, hasten(&job));
    let first = fixture.claim(Lane::Upkeep).await.unwrap().lease;
    assert!(fixture.claim(Lane::Upkeep).await.is_none());

    commit!(fixture, hasten(&job));
    assert!(matches!(db.finish_job(&first).await, Err(Error::LeaseLost)));
    db.finish_job(&fixture.claim(Lane::Upkeep).await.unwrap().lease).await.unwrap();

    commit!(fixture, hasten(&job));
    let third = fixture.claim(Lane::Upkeep).await.unwrap().lease;
    assert!(matches!(db.finish_job(&first).await, Err(Error::LeaseLost)));
    db.repeat_job(&third, HOUR).await.unwrap();
    commit!(fixture, hasten(&job));
    assert_eq!(fixture.due_jobs(Lane::Upkeep).await, [job]);
}

#[tokio::test]
async fn a_waiting_run_is_woken_even_before_its_worker_has_let_go() {
    let fixture = Fixture::new().await;
    let run = fixture.running(request(1)).await;
    let lease = fixture.claim(Lane::Reviews).await.unwrap().lease;
    commit!(fixture, wake_waiting_runs());
    fixture.db().check_lease(&lease).await.unwrap();

    commit!(fixture, move_run(run, RunStatus::Waiting, Some(cause(CauseKind::DailyBudget))));
    commit!(fixture, wake_waiting_runs());
    assert!(matches!(fixture.db().repeat_job(&lease, HOUR).await, Err(Error::LeaseLost)));
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, [Job::Review { run }]);
}

#[tokio::test]
async fn on_postgres_signals_reach_other_processes() {
    let fixture = Fixture::new().await;
    if fixture.database.kind() != Kind::Postgres {
        return;
    }
    let other = connect(&fixture.database).await;
    let mut wake_ups = other.subscribe(Signal::JobDue(Lane::Reviews));
    let run = fixture.queued(request(1)).await;
    assert!(is_signalled(&mut wake_ups).await);
    let mut changes = other.subscribe(Signal::RunChanged(run));
    commit!(fixture, append_events(run, vec![step("planner")]));
    assert!(is_signalled(&mut changes).await);
}
