use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use apalis::prelude::{Backend, Identity, Task, TaskBuilder, WorkerContext};
use apalis_core::backend::BackendConfig;
use apalis_core::backend::finalize::Ephemeral;
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::Mutex;
use tracegate_store::{Claim, Claimant, Lane, Signal, Store, Subscription};

/// How soon a job is seen that sends no signal: a retry, or one from another process without PostgreSQL.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// Claims the jobs of one lane, one at a time, as apalis has room for them.
pub struct StoreBackend {
    claims: BoxStream<'static, Claim>,
}

impl StoreBackend {
    pub fn new(store: Store, lane: Lane, claimant: Claimant) -> Self {
        let wake_ups = store.subscribe(Signal::JobDue(lane));
        let state = (store, Arc::new(Mutex::new(claimant)), wake_ups);
        let claims = futures::stream::unfold(state, move |(store, claimant, mut wake_ups)| async move {
            Some((next_claim(&store, &claimant, &mut wake_ups, lane).await, (store, claimant, wake_ups)))
        });
        Self { claims: claims.boxed() }
    }
}

/// Never fails, since an error from a backend would end the apalis worker.
async fn next_claim(
    store: &Store,
    claimant: &Arc<Mutex<Claimant>>,
    wake_ups: &mut Subscription,
    lane: Lane,
) -> Claim {
    loop {
        // Spawned, so that it gives its connection back even if apalis stops polling.
        let (mut db, claimant) = (store.db(), claimant.clone());
        match tokio::spawn(async move { claimant.lock().await.claim(&mut db).await }).await {
            Ok(Ok(Some(claim))) => return claim,
            Ok(Err(error)) => tracing::warn!(%error, %lane, "could not look for jobs"),
            Ok(Ok(None)) | Err(_) => {}
        }
        wake_ups.wait(LOOK_AGAIN).await;
    }
}

impl Backend for StoreBackend {
    type Task = Task<Claim>;
    type Error = Infallible;

    fn poll_ready(&mut self, _: &mut Context<'_>, _: &WorkerContext) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn poll_next(
        &mut self,
        cx: &mut Context<'_>,
        _: &WorkerContext,
    ) -> Poll<Option<Result<Task<Claim>, Infallible>>> {
        self.claims.poll_next_unpin(cx).map(|claim| claim.map(|claim| Ok(TaskBuilder::new(claim).build())))
    }

    fn poll_close(&mut self, _: &mut Context<'_>, _: &WorkerContext) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }
}

impl BackendConfig for StoreBackend {
    type Args = Claim;
    type Id = i64;
    type Kind = Ephemeral;
    type Config = ();
    type Layer = Identity;

    fn config(&self) -> &() {
        &()
    }

    fn middleware(&mut self, _: &mut WorkerContext) -> Identity {
        Identity::new()
    }
}
