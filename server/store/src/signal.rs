//! Wake-ups. They carry no data and may be lost: whoever waits also looks again after a while.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::{mpsc, watch};
use tracegate_domain::{FixId, JobId, RunId};

use crate::Lane;

const CHANNEL: &str = "tracegate";
/// Keeps a notification under PostgreSQL's 8,000 bytes.
const SIGNALS_PER_NOTIFICATION: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal {
    JobDue(Lane),
    JobCancelled(JobId),
    RunChanged(RunId),
    FixChanged(FixId),
}

/// Those who wait in this process, by signal, so that a signal wakes nobody else.
#[derive(Clone, Default)]
struct Waiters(Arc<Mutex<HashMap<Signal, watch::Sender<()>>>>);

impl Waiters {
    fn all(&self) -> MutexGuard<'_, HashMap<Signal, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, signal: Signal) {
        self.all().get(&signal).inspect(|waiters| waiters.send_replace(()));
    }
}

#[derive(Clone)]
pub(crate) struct Signals {
    local: Waiters,
    other_processes: Option<mpsc::UnboundedSender<Signal>>,
}

impl Signals {
    pub(crate) fn within_process() -> Self {
        Self { local: Waiters::default(), other_processes: None }
    }

    /// Notifies after the commit, not inside it, where PostgreSQL would make all commits take turns.
    pub(crate) async fn through_postgres(pool: &PgPool) -> sqlx::Result<Self> {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let signals = Self { other_processes: Some(outgoing), ..Self::within_process() };
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        tokio::spawn(relay_in(listener, signals.local.clone()));
        tokio::spawn(relay_out(queue, pool.clone()));
        Ok(signals)
    }

    pub(crate) fn send(&self, signals: Vec<Signal>) {
        for signal in signals {
            self.local.wake(signal);
            if let Some(other_processes) = &self.other_processes {
                other_processes.send(signal).ok();
            }
        }
    }

    pub(crate) fn send_within_process(&self, signal: Signal) {
        self.local.wake(signal);
    }

    pub(crate) fn subscribe(&self, signal: Signal) -> Subscription {
        let receiver = self.local.all().entry(signal).or_default().subscribe();
        Subscription { receiver, _entry: Entry(self.local.clone(), signal) }
    }
}

async fn relay_out(mut queue: mpsc::UnboundedReceiver<Signal>, pool: PgPool) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, SIGNALS_PER_NOTIFICATION).await > 0 {
        batch.dedup();
        let payload = serde_json::json!(batch).to_string();
        // A wake-up is not worth a flush to disk.
        let notify = sqlx::query("SELECT pg_notify($1, $2), set_config('synchronous_commit', 'off', true)");
        if let Err(error) = notify.bind(CHANNEL).bind(payload).execute(&pool).await {
            tracing::debug!(%error, "could not wake other processes");
        }
        batch.clear();
    }
}

async fn relay_in(mut listener: PgListener, local: Waiters) {
    loop {
        match listener.recv().await {
            Ok(notification) => {
                for signal in serde_json::from_str::<Vec<Signal>>(notification.payload()).unwrap_or_default()
                {
                    local.wake(signal);
                }
            }
            Err(sqlx::Error::PoolClosed) => return,
            Err(error) => {
                tracing::warn!(%error, "lost the database's notifications; trying again");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// Subscribe first and look second, so that no change falls between the two.
pub struct Subscription {
    receiver: watch::Receiver<()>,
    /// Dropped after the receiver.
    _entry: Entry,
}

struct Entry(Waiters, Signal);

impl Drop for Entry {
    fn drop(&mut self) {
        let mut all = self.0.all();
        if all.get(&self.1).is_some_and(watch::Sender::is_closed) {
            all.remove(&self.1);
        }
    }
}

impl Subscription {
    /// Returns at the signal. One look serves all that have piled up.
    pub async fn next(&mut self) {
        // The sender stays for as long as it has a receiver.
        self.receiver.changed().await.ok();
    }

    /// Returns at the signal, or after `patience`.
    pub async fn wait(&mut self, patience: Duration) {
        tokio::time::timeout(patience, self.next()).await.ok();
    }
}
