//! Follows a run for an event stream, on whichever server the reader reached.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tracegate_store::{Run, Signal, Subscription};

use crate::App;
use crate::auth::{Caller, RunAccess};
use crate::error::Result;

/// How soon a change is seen that sends no signal to this process.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// The number of the last event that the reader has: from a reconnection, or else as it says.
pub fn last_seen(headers: &HeaderMap, asked: Option<i64>) -> i64 {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    resumed.or(asked).unwrap_or(0)
}

struct Follower {
    app: App,
    caller: Caller,
    run: Run,
    seen: i64,
    changes: Subscription,
}

impl Follower {
    /// The run once it has news or has ended. `None` if the reader may no longer see it.
    async fn next(&mut self) -> Result<Option<Run>> {
        loop {
            let mut db = self.app.store.db();
            let Some(user) = self.caller.refresh(&mut db).await? else { return Ok(None) };
            let allowed = db.role(self.run.repo_id, &user).await?.is_some();
            match db.run(self.run.id).await?.filter(|_| allowed) {
                Some(run) if run.last_event <= self.seen && run.status.is_active() => {
                    self.changes.wait(LOOK_AGAIN).await
                }
                news => return Ok(news),
            }
        }
    }
}

/// Streams what `render` makes of each change, given the run and the last event seen, then an `end` event.
/// On a failure the stream just stops, and the reader reconnects where it was.
pub fn stream<Frames>(
    app: App,
    access: RunAccess,
    seen: i64,
    render: impl Fn(Run, i64) -> Frames + Clone + Send + 'static,
) -> Response
where
    Frames: Future<Output = Result<Vec<Event>>> + Send + 'static,
{
    let shutdown = app.shutdown.clone().cancelled_owned();
    let changes = app.store.subscribe(Signal::RunChanged(access.run.id));
    let follower = Follower { app, caller: access.access.caller, run: access.run, seen, changes };
    let frames = stream::unfold(Some(follower), move |follower| {
        let render = render.clone();
        async move {
            let mut follower = follower?;
            let run = follower.next().await.ok()??;
            let (status, seen) = (run.status, std::mem::replace(&mut follower.seen, run.last_event));
            let mut frames = render(run, seen).await.ok()?;
            if !status.is_active() {
                frames.push(Event::default().event("end").data(status.as_str()));
            }
            Some((stream::iter(frames), status.is_active().then_some(follower)))
        }
    });
    let events = Sse::new(frames.flatten().map(Ok::<_, Infallible>).take_until(shutdown))
        .keep_alive(KeepAlive::default());
    // Asks nginx not to hold the stream back.
    ([("x-accel-buffering", "no")], events).into_response()
}
