use std::time::Duration;

use futures::future::join_all;
use tracegate_domain::{Endpoint, RepoId};
use tracegate_store::*;

use crate::fixture::*;

const PLENTY: usize = 1_000;

fn claimant(worker: i64, places: usize, per_repository: usize, per_provider: usize) -> Claimant {
    let per_provider = ProviderLimits { usual: per_provider, exceptions: Vec::new() };
    Claimant::new(Lane::Reviews, HOUR, Some(worker), places, Concurrency { per_repository, per_provider })
}

/// Queues reviews, and makes all that is queued older than what follows.
async fn queue(fixture: &Fixture, repo: RepoId, count: i64) {
    let repository = fixture.db().repository(repo).await.unwrap().unwrap();
    for number in 1..=count {
        started(commit!(fixture, observe(&repository, &sighting(request(number)))).1);
    }
    fixture.age("jobs", "due", 1_000).await;
}

async fn claim_all(store: &Store, claimant: &mut Claimant) -> Vec<Claim> {
    let mut claims = Vec::new();
    while let Some(claim) = claimant.claim(&mut store.db()).await.unwrap() {
        claims.push(claim);
    }
    claims
}

async fn another_repository(fixture: &Fixture) -> RepoId {
    fixture.db().create_repository(new_repository("stall")).await.unwrap()
}

#[tokio::test]
async fn a_repository_with_a_backlog_takes_turns_with_one_that_came_later() {
    let fixture = Fixture::new().await;
    let (busy, quiet) = (fixture.repo, another_repository(&fixture).await);
    queue(&fixture, busy, 5).await;
    queue(&fixture, quiet, 2).await;

    let (mut worker, mut order) = (claimant(1, 1, PLENTY, PLENTY), Vec::new());
    while let Some(claim) = worker.claim(&mut fixture.db()).await.unwrap() {
        order.extend(claim.repo);
        fixture.db().finish_job(&claim.lease).await.unwrap();
    }
    assert_eq!(order, [busy, quiet, busy, quiet, busy, busy, busy]);
}

#[tokio::test]
async fn a_repository_fills_a_worker_only_if_there_is_no_other() {
    let fixture = Fixture::new().await;
    queue(&fixture, fixture.repo, 20).await;
    let mut alone = claimant(1, 8, PLENTY, PLENTY);
    for _ in 0..8 {
        assert!(alone.claim(&mut fixture.db()).await.unwrap().is_some());
    }

    let (quiet, mut worker) = (another_repository(&fixture).await, claimant(2, 8, PLENTY, PLENTY));
    assert_eq!(claim_all(&fixture.store, &mut worker).await.len(), 6);
    queue(&fixture, quiet, 1).await;
    assert_eq!(worker.claim(&mut fixture.db()).await.unwrap().unwrap().repo, Some(quiet));
}

#[tokio::test]
async fn workers_that_race_keep_a_repositorys_limit_together() {
    let fixture = Fixture::new().await;
    queue(&fixture, fixture.repo, 12).await;
    let (stores, mut done) = (fixture.processes(4).await, 0);
    while done < 12 {
        let racing = stores
            .iter()
            .zip(1..)
            .map(async |(store, id)| claim_all(store, &mut claimant(id, 8, 3, PLENTY)).await);
        let mut claims = join_all(racing).await.concat();
        // Racers may all step back.
        claims.extend(claim_all(&fixture.store, &mut claimant(9, 8, 3, PLENTY)).await);
        assert_eq!(claims.iter().map(|claim| claim.tries).collect::<Vec<_>>(), [1; 3]);
        for claim in claims {
            fixture.db().finish_job(&claim.lease).await.unwrap();
            done += 1;
        }
    }
}

#[tokio::test]
async fn jobs_for_a_full_provider_wait_and_hold_up_no_other() {
    let fixture = Fixture::new().await;
    queue(&fixture, fixture.repo, 3).await;
    let (mut db, mut worker) = (fixture.db(), claimant(1, 8, PLENTY, 1));
    let [slow, other]: [Endpoint; 2] =
        ["https://slow.test", "https://other.test"].map(|url| url.parse().unwrap());
    let [first, second, third] = &claim_all(&fixture.store, &mut worker).await[..] else {
        panic!("three jobs")
    };
    assert!(db.take_provider(&first.lease, &slow, 1).await.unwrap());
    assert!(!db.take_provider(&second.lease, &slow, 1).await.unwrap());
    assert!(db.take_provider(&first.lease, &slow, 1).await.unwrap(), "it has its place");
    assert!(db.take_provider(&third.lease, &other, 1).await.unwrap());
    for claim in [second, third] {
        db.repeat_job(&claim.lease, Duration::ZERO).await.unwrap();
    }

    let jobs = |claims: Vec<Claim>| claims.iter().map(|claim| claim.job).collect::<Vec<_>>();
    assert_eq!(jobs(claim_all(&fixture.store, &mut worker).await), [third.job]);
    db.finish_job(&first.lease).await.unwrap();
    assert_eq!(jobs(claim_all(&fixture.store, &mut worker).await), [second.job]);
}

#[tokio::test]
async fn leases_are_renewed_together_and_a_worker_that_signs_off_frees_its_jobs() {
    let fixture = Fixture::new().await;
    queue(&fixture, fixture.repo, 3).await;
    let (mut db, me) = (fixture.db(), WorkerRow::new("host:1".into(), 8).unwrap());
    db.note_worker(&me).await.unwrap();
    let claims = claim_all(&fixture.store, &mut claimant(me.id, 8, PLENTY, PLENTY)).await;
    let leases: Vec<_> = claims.iter().map(|claim| claim.lease).collect();
    fixture.age("jobs", "due", DAY_MS).await;
    let taken_over = fixture.claim(Lane::Reviews).await.unwrap().lease.job;

    let lost = fixture.store.renew_all(&leases, HOUR).await.unwrap();
    assert_eq!(lost.iter().map(|lease| lease.job).collect::<Vec<_>>(), [taken_over]);
    assert_eq!(fixture.store.renew_all(&lost, HOUR).await.unwrap(), lost);
    assert_eq!(db.jobs_by_worker().await.unwrap()[&me.id], 2);
    assert!(db.workers().await.unwrap()[0].is_alive());
    fixture.age("workers", "seen_at", 60_000).await;
    assert!(!db.workers().await.unwrap()[0].is_alive());

    db.retire_worker(me.id).await.unwrap();
    let load = db.lane_loads().await.unwrap().into_iter().find(|load| load.lane == Lane::Reviews).unwrap();
    assert_eq!((load.running, load.waiting, db.workers().await.unwrap().len()), (1, 2, 0));
}
