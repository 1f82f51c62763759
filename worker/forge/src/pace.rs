//! GitHub asks for a second between one account's writes and for silence under a rate limit, and may ban those
//! who ignore it.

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

/// Until when each caller is rate limited.
static LIMITED: Mutex<BTreeMap<u64, Instant>> = Mutex::new(BTreeMap::new());

pub fn note_limit(caller: u64, wait: Duration) {
    LIMITED.lock().unwrap_or_else(PoisonError::into_inner).insert(caller, Instant::now() + wait);
}

pub fn limited_for(caller: u64) -> Option<Duration> {
    let (mut limited, now) = (LIMITED.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
    limited.retain(|_, until| *until > now);
    limited.get(&caller).map(|until| *until - now)
}
