//! The event log of a run. Numbers come from the locked run row, so they have no gaps and commit in order.

use sea_query::{ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{RunId, RunStatus, Timestamp, TraceEvent};
use utoipa::ToSchema;

use crate::sql::{after, is, select};
use crate::{Db, Result, Signal, Tx, now};

record!(
    "run_events",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct Event {
        pub seq: i64,
        pub at: Timestamp,
        pub event: TraceEvent,
    }
);

/// The events since the run last started. What came before belongs to a worker that did not finish.
pub fn current_attempt(events: &[Event]) -> &[Event] {
    let started =
        |entry: &Event| matches!(entry.event, TraceEvent::Status { status: RunStatus::Running, .. });
    &events[events.iter().rposition(started).unwrap_or(0)..]
}

impl Db {
    /// In order, from the one after `seen`.
    pub async fn events(&mut self, run: RunId, seen: i64) -> Result<Vec<Event>> {
        self.all(
            select::<Event>()
                .and_where(is("run_id", &run).and(after("seq", &seen)))
                .order_by("seq", Order::Asc),
        )
        .await
    }
}

impl Tx {
    pub async fn append_events(&mut self, run: RunId, events: Vec<TraceEvent>) -> Result<()> {
        let before = self.lock_run(run).await?.last_event;
        let rows: Vec<_> = (before + 1..)
            .zip(events)
            .map(|(seq, event)| values!["run_id" => run, "seq" => seq, "at" => now(), "event" => event])
            .collect();
        let last = before + rows.len() as i64;
        self.insert_missing("run_events", &["run_id", "seq"], rows).await?;
        self.update("runs", is("id", &run), values!["last_event" => last]).await?;
        self.signal(Signal::RunChanged(run));
        Ok(())
    }
}
