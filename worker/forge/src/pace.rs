//! GitHub asks for a second between one account's writes, and may ban those who ignore it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

const BETWEEN_WRITES: Duration = Duration::from_secs(1);

/// When each writer, by a hash of its token, may write next. It is shared since each job has a client of its own.
type Turn = Arc<tokio::sync::Mutex<Instant>>;
static TURNS: Mutex<BTreeMap<u64, Turn>> = Mutex::new(BTreeMap::new());

pub async fn in_turn<T>(writer: u64, write: impl Future<Output = T>) -> T {
    let turn = {
        let mut turns = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| {
            Arc::strong_count(turn) > 1 || turn.try_lock().is_ok_and(|next| *next > Instant::now())
        });
        turns.entry(writer).or_insert_with(|| Turn::new(Instant::now().into())).clone()
    };
    let mut next = turn.lock().await;
    sleep_until(*next).await;
    let written = write.await;
    *next = Instant::now() + BETWEEN_WRITES;
    written
}
