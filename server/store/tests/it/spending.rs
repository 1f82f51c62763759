use tracegate_store::{Spender, USUAL_PERIOD_DAYS, now};

use crate::fixture::*;

/// Calls of 60 runs, in 7 repositories, on 4 keys and the shared one. Some have no price.
async fn spend(fixture: &Fixture, numbers: std::ops::Range<i64>, millis_ago: impl Fn(i64) -> i64) {
    let call = |number: i64| {
        let (at, cost) = (now().0 - millis_ago(number), number * number % 101);
        let user = if number % 5 == 0 { "NULL".to_owned() } else { (number % 5).to_string() };
        let (run, repo, unpriced) = (number % 60, number % 7, i64::from(number % 50 == 0));
        format!(
            "({run}, {repo}, {user}, 'sponsor', 3, 2, 0, 0, {cost}, {unpriced}, 0, {}, {at})",
            at - at % DAY_MS
        )
    };
    let columns = "run_id, repo_id, user_id, purse, tokens, input_tokens, cache_read_tokens, cache_write_tokens, \
        known_cost_micros, unpriced, estimated, day, at";
    let calls: Vec<_> = numbers.map(call).collect();
    fixture.database.sql(&format!("INSERT INTO spending ({columns}) VALUES {}", calls.join(", "))).await;
}

#[tokio::test]
async fn usage_that_was_summed_ahead_is_what_summing_it_anew_gives() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    // Tomorrow's period, so that it is among the stored ones even if midnight passes meanwhile.
    let (from, until) = (now().start_of_day() - HOUR * 24 * (USUAL_PERIOD_DAYS - 2), now() + HOUR);
    spend(&fixture, 0..400, |number| number * DAY_MS / 10).await;
    db.sum_spending_ahead().await.unwrap();
    spend(&fixture, 400..440, |_| 0).await;
    let admin = fixture.user("admin", true).await;
    let mut summed = async || {
        let spending = db.spending(Spender::Everyone, from, until, 4).await.unwrap();
        (spending, db.outcomes(&admin, None, from, until).await.unwrap().usage)
    };
    let ahead = summed().await;

    fixture.database.sql("UPDATE spending SET tokens = 4 WHERE run_id = 30").await;
    assert_eq!(summed().await, ahead, "it was summed anew");
    fixture.database.sql("UPDATE spending SET tokens = 3; DELETE FROM spending_ahead").await;
    assert_eq!(summed().await, ahead);
    let (spending, _) = ahead;
    assert_eq!([spending.repositories.len(), spending.keys.len(), spending.runs.len()], [4; 3]);
}
