//! The transactions of workers and people, all at once. A deadlock shows as an error.

use std::task::Poll;
use std::time::Duration;

use futures::future::{join_all, poll_fn};
use tracegate_domain::{Budget, CauseKind, Report, ReviewPolicy, RunStatus};
use tracegate_store::*;

use crate::fixture::*;

const ROUNDS: u8 = 30;
const PULLS: u8 = 2;

#[derive(Clone, Copy, Debug)]
enum Actor {
    Push,
    Rerun,
    Cancel,
    ChangeRules,
    Review,
    Refresh,
    Poll,
    Deliver,
}

impl Actor {
    const ALL: [Self; 10] = {
        use Actor::*;
        [Push, Push, Rerun, Cancel, ChangeRules, Review, Review, Refresh, Poll, Deliver]
    };

    async fn act(self, store: &Store, repository: &Repository, round: u8) -> Result<()> {
        let (repo, number) = (repository.id, i64::from(round % PULLS));
        let Some(pull) = store.db().pull_at(repo, &number.to_string()).await? else { return Ok(()) };
        let lease = match self {
            Self::Review => return review(store).await,
            Self::Deliver => return store.accept_delivery(&delivery(repo, &pull.slug)).await.map(drop),
            Self::Poll => store.db().claim(Lane::Upkeep, HOUR).await?.map(|claim| claim.lease),
            _ => None,
        };
        let mut tx = store.begin().await?;
        match self {
            Self::Push => drop(tx.observe(repository, &sighting(pushed(number, round + 2))).await?),
            Self::Rerun => {
                if let Some(pull) = tx.lock_pull(pull.id).await? {
                    tx.start_run(&pull, RunRequest::Automatic).await?;
                }
            }
            Self::Cancel => {
                tx.stop_runs(pull.id, RunStatus::Cancelled, cause(CauseKind::Cancelled)).await?;
            }
            Self::ChangeRules => {
                tx.set_review_rules(repo, &ReviewPolicy::default(), Budget::default()).await?;
                tx.retry_refused_runs(repo).await?;
                tx.wake_waiting_runs().await?;
            }
            _ => {
                let mut jobs = [Job::Sync { repo }, Job::RefreshChecks { pull: pull.id }];
                jobs.rotate_left(usize::from(lease.is_some()));
                for job in jobs {
                    tx.hasten(&job).await?;
                }
            }
        }
        let Some(lease) = lease else { return tx.commit().await };
        tx.commit_under(&lease).await?;
        store.db().finish_job(&lease).await
    }
}

async fn review(store: &Store) -> Result<()> {
    let Some(Claim { job: Job::Review { run: id }, lease, .. }) =
        store.db().claim(Lane::Reviews, HOUR).await?
    else {
        return Ok(());
    };
    let Some(run) = store.db().run(id).await? else { return Ok(()) };
    for stage in 0..5 {
        let mut tx = store.begin().await?;
        match (stage, id.0 % 2) {
            (0, _) => drop(tx.move_run(id, RunStatus::Running, None).await?),
            (1, _) => tx.pin_run(&run, sha(0), sha(1)).await?,
            (2, _) => tx.append_events(id, vec![step("planner")]).await?,
            (3, _) => {
                tx.save_model_reply(
                    tracegate_store::ReplyOwner::Run(id),
                    Purse::Shared,
                    "asked",
                    b"reply",
                    usage(1),
                )
                .await?
            }
            (_, 0) => drop(tx.move_run(id, RunStatus::Waiting, None).await?),
            _ => {
                let refused = Report::empty(RunStatus::Failed, Some(cause(CauseKind::KeyRefused)));
                tx.finish_run(id, &refused).await?;
            }
        }
        // A worker that has lost its lease learns of it only here, after it took its locks.
        match tx.commit_under(&lease).await {
            Err(Error::LeaseLost) => {}
            other => other?,
        }
    }
    store.db().repeat_job(&lease, Duration::from_secs(60)).await
}

/// The errors that were not a lost lease.
async fn bustle(stores: &[Store], repository: &Repository, rounds: u8) -> Vec<String> {
    let actors = Actor::ALL.into_iter().zip(stores.iter().cycle()).map(|(actor, store)| async move {
        let mut errors = Vec::new();
        for round in 0..rounds {
            match actor.act(store, repository, round).await {
                Ok(()) | Err(Error::LeaseLost) => {}
                Err(error) => errors.push(format!("{actor:?}: {error}")),
            }
        }
        errors
    });
    join_all(actors).await.concat()
}

async fn open_pulls(fixture: &Fixture, repository: &Repository) {
    for number in 0..PULLS {
        commit!(fixture, observe(repository, &sighting(request(number.into()))));
    }
}

#[tokio::test]
async fn pushing_cancelling_and_reviewing_at_once_leaves_each_pull_one_run_at_most() {
    let fixture = Fixture::new().await;
    let (mut db, repository) = (fixture.db(), fixture.repository().await);
    open_pulls(&fixture, &repository).await;
    assert_eq!(bustle(&fixture.processes(2).await, &repository, ROUNDS).await, [""; 0]);

    for number in 0..PULLS {
        let pull = fixture.pull(number.into()).await;
        let runs = db.runs_of(pull.id).await.unwrap();
        assert_eq!(pull.latest_run_id, Some(runs[0].id));
        assert!(runs[1..].iter().all(|run| !run.status.is_active()));
        for run in runs {
            let numbers = db.events(run.id, 0).await.unwrap().into_iter().map(|event| event.seq);
            assert!(numbers.eq(1..=run.last_event));
        }
    }
}

#[tokio::test]
async fn a_repository_can_be_deleted_in_the_midst_of_its_work() {
    let fixture = Fixture::new().await;
    let (mut db, stores) = (fixture.db(), fixture.processes(2).await);
    for delay in 0..10 {
        let id = db.create_repository(new_repository("doomed")).await.unwrap();
        let repository = db.repository(id).await.unwrap().unwrap();
        open_pulls(&fixture, &repository).await;
        let deletion = async {
            for _ in 0..delay * 8 {
                db.user_count().await.unwrap();
            }
            commit!(fixture, delete_repository(id));
        };
        let (mut errors, ()) = futures::join!(bustle(&stores, &repository, 4), deletion);
        // What comes too late finds no repository to belong to.
        errors.retain(|error| !error.to_lowercase().contains("foreign key"));
        assert_eq!(errors, [""; 0]);
        assert_eq!(fixture.row_count("pulls").await + fixture.row_count("runs").await, 0);
    }
}

#[tokio::test]
async fn workers_can_save_the_same_facts_in_any_order() {
    let fixture = Fixture::new().await;
    let workers = fixture.processes(4).await;
    for round in 0..5 {
        let facts: Vec<_> = (0..240).map(|n| (format!("{round} {n}"), vec![1; 100])).collect();
        let saving = workers.iter().enumerate().map(|(n, store)| {
            let mut facts = facts.clone();
            facts.rotate_left(n * 60);
            async move { store.db().save_file_facts(fixture.repo, facts).await.unwrap() }
        });
        join_all(saving).await;
    }
    assert_eq!(fixture.row_count("file_facts").await, 1200);
}

/// A closed browser tab or a lost lease drops a future wherever it stands.
#[tokio::test]
async fn a_transaction_dropped_at_any_point_spoils_no_later_write() {
    let fixture = Fixture::new().await;
    let observer = connect(&fixture.database).await;
    for (round, patience) in (1..12).cycle().take(44).enumerate() {
        let mut work = Box::pin(async { commit!(fixture, note_hook_created(fixture.repo)) });
        let mut polls = 0..patience;
        poll_fn(|context| if polls.next().is_some() { work.as_mut().poll(context) } else { Poll::Ready(()) })
            .await;
        drop(work);

        let problem = format!("Round {round}.");
        fixture.db().note_problem(fixture.repo, problem.clone()).await.unwrap();
        assert_eq!(observer.db().repository(fixture.repo).await.unwrap().unwrap().problem, Some(problem));
    }
}
