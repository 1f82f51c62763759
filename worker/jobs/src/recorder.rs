//! Carries trace events from an engine to the event log. Whatever piles up during one commit shares the next.

use std::sync::{Arc, LazyLock};

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracegate_domain::{RunId, ToolInfo, TraceEvent};
use tracegate_review::Recorder;
use tracegate_store::{Lease, Store};

use crate::JobError;

const EVENTS_PER_COMMIT: usize = 500;

/// `None` marks the end.
struct Queue(mpsc::UnboundedSender<Option<TraceEvent>>);

impl Recorder for Queue {
    fn record(&self, event: TraceEvent) {
        // If the writer has gone, its error is about to end the work.
        self.0.send(Some(event)).ok();
    }
}

/// Runs `work`, and returns once all that it recorded is stored, even if it failed.
pub async fn recording<T, Work: Future<Output = Result<T, JobError>>>(
    store: &Store,
    lease: &Lease,
    run: RunId,
    work: impl FnOnce(Arc<dyn Recorder>) -> Work,
) -> Result<T, JobError> {
    let (sender, events) = mpsc::unbounded_channel();
    let writer = AbortOnDropHandle::new(tokio::spawn(write(store.clone(), *lease, run, events)));
    let work = async {
        let outcome = work(Arc::new(Queue(sender.clone()))).await;
        sender.send(None).ok();
        Ok::<_, JobError>(outcome)
    };
    tokio::try_join!(work, async { writer.await.map_err(JobError::internal)? })?.0
}

async fn write(
    store: Store,
    lease: Lease,
    run: RunId,
    mut events: mpsc::UnboundedReceiver<Option<TraceEvent>>,
) -> Result<(), JobError> {
    loop {
        let mut batch = Vec::new();
        let ended = events.recv_many(&mut batch, EVENTS_PER_COMMIT).await == 0 || batch.contains(&None);
        let events: Vec<_> = batch.into_iter().flatten().collect();
        let (mut tx, calls) = (store.begin().await?, tool_calls(&events));
        tx.append_events(run, events).await?;
        tx.count_tool_calls(calls).await?;
        tx.commit_under(&lease).await?;
        if ended {
            return Ok(());
        }
    }
}

/// Each tool's name, and whether the call went well. A name that a model made up is not counted.
pub fn tool_calls(events: &[TraceEvent]) -> Vec<(String, bool)> {
    static TOOLS: LazyLock<Vec<ToolInfo>> = LazyLock::new(tracegate_review::tools);
    let call = |event: &TraceEvent| match event {
        TraceEvent::ToolCall { tool, ok, .. } if TOOLS.iter().any(|known| known.name == *tool) => {
            Some((tool.clone(), *ok))
        }
        _ => None,
    };
    events.iter().filter_map(call).collect()
}
