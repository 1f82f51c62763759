use futures::future::join_all;
use tracegate_store::{DeliveryState, Job, Lane, NewDelivery, Receipt};

use crate::fixture::*;

async fn send_at_once(fixture: &Fixture) -> Vec<Receipt> {
    let (servers, new) = (fixture.processes(3).await, delivery(fixture.repo, "guid"));
    let sent =
        servers.iter().cycle().take(9).map(|store| async { store.accept_delivery(&new).await.unwrap() });
    join_all(sent).await.into_iter().filter(|receipt| *receipt != Receipt::Duplicate).collect()
}

#[tokio::test]
async fn a_delivery_counts_once_and_starts_again_only_after_a_failure() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    assert_eq!(send_at_once(&fixture).await, [Receipt::Accepted]);
    let id = db.deliveries(Some(fixture.repo), None, 10).await.unwrap()[0].id;
    let claim = fixture.claim(Lane::Deliveries).await.unwrap();
    assert_eq!(claim.job, Job::Delivery { delivery: id });

    db.settle_delivery(id, DeliveryState::Failed, "GitHub is down.".into()).await.unwrap();
    db.bury_job(&claim.lease, "GitHub is down.".into()).await.unwrap();
    assert_eq!(send_at_once(&fixture).await, [Receipt::Restarted]);
    assert_eq!(fixture.due_jobs(Lane::Deliveries).await, [claim.job]);

    db.settle_delivery(id, DeliveryState::Done, "Started a review.".into()).await.unwrap();
    assert_eq!(send_at_once(&fixture).await, []);
    assert_eq!(fixture.due_jobs(Lane::Deliveries).await, []);
    let (stored, _) = db.delivery(id).await.unwrap().unwrap();
    assert_eq!((stored.times, stored.state), (27, DeliveryState::Done));
}

#[tokio::test]
async fn deliveries_keep_their_payload_and_are_listed_by_repository_until_they_expire() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let other = db.create_repository(new_repository("other")).await.unwrap();
    // GitHub's largest.
    let payload = b"[0,\"\xff\"]\n".repeat((25 << 20) / 8);
    let large = NewDelivery { payload: &payload, ..delivery(fixture.repo, "second") };
    for new in [delivery(fixture.repo, "first"), large, delivery(other, "first")] {
        assert_eq!(fixture.store.accept_delivery(&new).await.unwrap(), Receipt::Accepted);
    }
    let listed = db.deliveries(Some(fixture.repo), None, 10).await.unwrap();
    assert_eq!(listed.iter().map(|delivery| &delivery.guid).collect::<Vec<_>>(), ["second", "first"]);
    assert!(db.delivery(listed[0].id).await.unwrap().unwrap().1 == payload);

    for left in [3, 0] {
        fixture.age("deliveries", "received_at", 8 * DAY_MS).await;
        db.sweep().await.unwrap();
        assert_eq!(fixture.row_count("deliveries").await, left);
    }
    assert!(db.delivery(listed[0].id).await.unwrap().is_none());
}
