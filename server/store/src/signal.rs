//! Wake-ups. They carry no data and may be lost: whoever waits also looks again after a while.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::{broadcast, mpsc};
use tracegate_domain::{FixId, JobId, RunId};

use crate::Lane;

const CHANNEL: &str = "tracegate";
/// Keeps a notification under PostgreSQL's 8,000 bytes.
const SIGNALS_PER_NOTIFICATION: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    JobDue(Lane),
    JobCancelled(JobId),
    RunChanged(RunId),
    FixChanged(FixId),
}

#[derive(Clone)]
pub(crate) struct Signals {
    local: broadcast::Sender<Signal>,
    other_processes: Option<mpsc::UnboundedSender<Signal>>,
}

impl Signals {
    pub(crate) fn within_process() -> Self {
        Self { local: broadcast::channel(256).0, other_processes: None }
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
            // An error only says that nobody listens.
            self.local.send(signal).ok();
            if let Some(other_processes) = &self.other_processes {
                other_processes.send(signal).ok();
            }
        }
    }

    pub(crate) fn subscribe(&self, signal: Signal) -> Subscription {
        Subscription { signal, receiver: self.local.subscribe() }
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

async fn relay_in(mut listener: PgListener, local: broadcast::Sender<Signal>) {
    loop {
        match listener.recv().await {
            Ok(notification) => {
                for signal in serde_json::from_str::<Vec<Signal>>(notification.payload()).unwrap_or_default()
                {
                    local.send(signal).ok();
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
    signal: Signal,
    receiver: broadcast::Receiver<Signal>,
}

impl Subscription {
    /// Returns at the signal, or after `patience`.
    pub async fn wait(&mut self, patience: Duration) {
        let signalled =
            async { while self.receiver.recv().await.is_ok_and(|signal| signal != self.signal) {} };
        tokio::time::timeout(patience, signalled).await.ok();
        // One look serves every signal that has piled up.
        self.receiver = self.receiver.resubscribe();
    }
}
