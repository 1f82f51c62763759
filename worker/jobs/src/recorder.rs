//! Carries events from an engine to an event log. Whatever piles up during one commit shares the next.

use std::sync::{Arc, LazyLock};

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracegate_domain::{FixEvent, FixId, RunId, ToolInfo, TraceEvent};
use tracegate_review::Recorder;
use tracegate_store::{Lease, Store, Tx};

use crate::JobError;

const EVENTS_PER_COMMIT: usize = 500;

/// What has an event log.
pub trait Logbook: Copy + Send + 'static {
    type Event: Send + 'static;

    fn append(
        self,
        tx: &mut Tx,
        events: Vec<Self::Event>,
    ) -> impl Future<Output = tracegate_store::Result<()>> + Send;
}

impl Logbook for RunId {
    type Event = TraceEvent;

    async fn append(self, tx: &mut Tx, events: Vec<TraceEvent>) -> tracegate_store::Result<()> {
        let calls = tool_calls(&events);
        tx.append_events(self, events).await?;
        tx.count_tool_calls(calls).await
    }
}

impl Logbook for FixId {
    type Event = FixEvent;

    async fn append(self, tx: &mut Tx, events: Vec<FixEvent>) -> tracegate_store::Result<()> {
        let (mut joined, mut calls) = (Vec::new(), Vec::new());
        for event in events {
            if let FixEvent::Call { call } = &event {
                calls.extend(tool_calls(std::slice::from_ref(call)));
            }
            match (joined.last_mut(), event) {
                (Some(FixEvent::Output { text }), FixEvent::Output { text: more }) => text.push_str(&more),
                (_, event) => joined.push(event),
            }
        }
        tx.append_fix_events(self, joined).await?;
        tx.count_tool_calls(calls).await
    }
}

/// `None` marks the end.
pub struct Queue<Event>(mpsc::UnboundedSender<Option<Event>>);

impl<Event> Queue<Event> {
    pub fn send(&self, event: Event) {
        // If the writer has gone, its error is about to end the work.
        self.0.send(Some(event)).ok();
    }
}

impl Recorder for Queue<TraceEvent> {
    fn record(&self, event: TraceEvent) {
        self.send(event);
    }
}

/// A Fix Session has nodes of its own, so it keeps only the calls.
impl Recorder for Queue<FixEvent> {
    fn record(&self, call: TraceEvent) {
        if matches!(call, TraceEvent::ModelCall { .. } | TraceEvent::ToolCall { .. }) {
            self.send(FixEvent::Call { call });
        }
    }
}

/// Runs `work`, and returns once all that it recorded is stored, even if it failed.
pub async fn recording<T, Log: Logbook, Work: Future<Output = Result<T, JobError>>>(
    store: &Store,
    lease: &Lease,
    log: Log,
    work: impl FnOnce(Arc<Queue<Log::Event>>) -> Work,
) -> Result<T, JobError> {
    let (sender, events) = mpsc::unbounded_channel();
    let writer = AbortOnDropHandle::new(tokio::spawn(write(store.clone(), *lease, log, events)));
    let work = async {
        let outcome = work(Arc::new(Queue(sender.clone()))).await;
        sender.send(None).ok();
        Ok::<_, JobError>(outcome)
    };
    tokio::try_join!(work, async { writer.await.map_err(JobError::internal)? })?.0
}

async fn write<Log: Logbook>(
    store: Store,
    lease: Lease,
    log: Log,
    mut events: mpsc::UnboundedReceiver<Option<Log::Event>>,
) -> Result<(), JobError> {
    loop {
        let mut batch = Vec::new();
        let ended =
            events.recv_many(&mut batch, EVENTS_PER_COMMIT).await == 0 || batch.iter().any(Option::is_none);
        let (events, mut tx) = (batch.into_iter().flatten().collect(), store.begin().await?);
        log.append(&mut tx, events).await?;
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
