//! Keeps the leases of all of a worker's jobs together, so that a hundred of them cost no more than one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracegate_store::{Error, Lease, Signal, Store};

#[derive(Clone, Default)]
pub struct Leases(Arc<Mutex<HashMap<Lease, CancellationToken>>>);

struct Held<'a>(&'a Leases, Lease);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.held().remove(&self.1);
    }
}

impl Leases {
    fn held(&self) -> MutexGuard<'_, HashMap<Lease, CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has `lease` renewed for as long as this is awaited, and returns when it is lost.
    pub async fn keep(&self, store: &Store, lease: Lease) {
        let (lost, _held) = (CancellationToken::new(), Held(self, lease));
        self.held().insert(lease, lost.clone());
        let mut cancellations = store.subscribe(Signal::JobCancelled(lease.job));
        let cancelled = async {
            loop {
                cancellations.next().await;
                if let Err(Error::LeaseLost) = store.db().check_lease(&lease).await {
                    return;
                }
            }
        };
        lost.run_until_cancelled(cancelled).await;
    }

    /// Never returns.
    pub async fn renew(self, store: Store, term: Duration) {
        loop {
            tokio::time::sleep(term / 4).await;
            let leases: Vec<Lease> = self.held().keys().copied().collect();
            match store.renew_all(&leases, term).await {
                Ok(lost) => {
                    let held = self.held();
                    lost.iter().filter_map(|lease| held.get(lease)).for_each(CancellationToken::cancel);
                }
                Err(error) => tracing::warn!(%error, "could not renew the leases"),
            }
        }
    }
}
