use tracegate_domain::{PullRequest, PullState, Severity};
use tracegate_store::{Error, Purse, ReplyOwner, Retention, now};

use crate::fixture::*;

async fn expire(fixture: &Fixture) {
    fixture.db().sweep().await.unwrap();
    fixture.store.expire_pulls().await.unwrap();
}

#[tokio::test]
async fn by_default_nothing_goes_and_with_a_period_only_what_is_closed_and_old() {
    let fixture = Fixture::new().await;
    for number in 1..=4 {
        let run = fixture.running(request(number)).await;
        commit!(fixture, save_model_reply(ReplyOwner::Run(run), Purse::Shared, "hash", b"{}", usage(10)));
        commit!(fixture, finish_run(run, &complete(&[Severity::High])));
    }
    let ended = |number, state, updated_at| PullRequest { state, updated_at, ..request(number) };
    let long_ago = now() - HOUR * 24 * 31;
    fixture.observe(ended(2, PullState::Merged, long_ago)).await;
    fixture.observe(ended(3, PullState::Closed, now())).await;
    fixture.observe(ended(4, PullState::Closed, long_ago)).await;
    fixture.database.sql("UPDATE runs SET created_at = 1 WHERE id < 4").await;
    fixture.database.sql("UPDATE spending SET at = 1 WHERE id < 4").await;

    expire(&fixture).await;
    assert_eq!([fixture.row_count("findings").await, fixture.row_count("spending").await], [4, 4]);

    let retention = Retention { closed_pull_days: Some(30), usage_days: Some(30), ..Retention::default() };
    commit!(fixture, save_retention(&retention));
    expire(&fixture).await;
    assert_eq!(fixture.database.sql("SELECT slug FROM pulls ORDER BY id").await.concat(), ["1", "3", "4"]);
    for (table, rows) in [("runs", 3), ("findings", 3), ("finding_history", 3), ("spending", 1)] {
        assert_eq!(fixture.row_count(table).await, rows, "{table}");
    }
}

#[tokio::test]
async fn a_period_that_would_delete_at_once_or_forget_a_repeat_is_refused() {
    let fixture = Fixture::new().await;
    let usual = Retention::default();
    for retention in [
        Retention { closed_pull_days: Some(0), ..usual },
        Retention { delivery_days: 7, ..usual },
        Retention { notice_days: u32::MAX, ..usual },
    ] {
        let saved = fixture.begin().await.unwrap().save_retention(&retention).await;
        assert!(matches!(saved, Err(Error::Refused(..))), "{retention:?}");
    }
}
