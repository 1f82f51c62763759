//! Follows a run or a fix for an event stream, on whichever server the reader reached.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tracegate_store::{Db, Fix, Run, Subscription, Topic, Watch};

use crate::App;
use crate::auth::Access;
use crate::error::{AppError, Result};
use crate::lookout::Watcher;

/// A stream that nothing wakes checks its reader this often all the same.
const LOOK_AGAIN: Duration = Duration::from_secs(300);
/// The least time between two pictures of a run. One that is slow to draw waits longer.
const FRAME_INTERVAL: Duration = Duration::from_millis(150);

/// The number of the last event that the reader has: from a reconnection, or else as it says.
pub fn last_seen(headers: &HeaderMap, asked: Option<i64>) -> i64 {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    resumed.or(asked).unwrap_or(0)
}

/// What has a numbered event log.
pub trait Followed: Clone + Send + Sync + 'static {
    fn topic(&self) -> Topic;
    fn reload(&self, db: &mut Db) -> impl Future<Output = tracegate_store::Result<Option<Self>>> + Send;
    fn last_event(&self) -> i64;
    /// Its status, once no worker has it any more.
    fn ending(&self) -> Option<&'static str>;
}

impl Followed for Run {
    fn topic(&self) -> Topic {
        Topic::Run(self.id)
    }

    async fn reload(&self, db: &mut Db) -> tracegate_store::Result<Option<Self>> {
        db.run(self.id).await
    }

    fn last_event(&self) -> i64 {
        self.last_event
    }

    fn ending(&self) -> Option<&'static str> {
        (!self.status.is_active()).then(|| self.status.as_str())
    }
}

impl Followed for Fix {
    fn topic(&self) -> Topic {
        Topic::Fix(self.id)
    }

    async fn reload(&self, db: &mut Db) -> tracegate_store::Result<Option<Self>> {
        db.fix(self.id).await
    }

    fn last_event(&self) -> i64 {
        self.last_event
    }

    fn ending(&self) -> Option<&'static str> {
        (!self.status.is_working()).then(|| self.status.as_str())
    }
}

struct Follower<T> {
    app: App,
    access: Access,
    subject: T,
    seen: i64,
    changes: Subscription,
    watcher: Watcher,
}

impl<T: Followed> Follower<T> {
    /// The subject once it has news or has ended. `None` if the reader may no longer see it.
    async fn next(&mut self) -> Result<Option<T>> {
        loop {
            let mut db = self.app.store.db();
            let Some(user) = self.access.caller.refresh(&mut db).await? else { return Ok(None) };
            let allowed = db.role(self.access.repository.id, &user).await?.is_some();
            match self.subject.reload(&mut db).await?.filter(|_| allowed) {
                Some(now) if now.last_event() <= self.seen && now.ending().is_none() => tokio::select! {
                    () = self.changes.wait(LOOK_AGAIN) => {}
                    () = self.watcher.changed() => {}
                },
                news => return Ok(news),
            }
        }
    }
}

/// One entry of a log, for programs.
pub fn entry(seq: i64, entry: impl serde::Serialize) -> Result<Event> {
    Event::default().id(seq.to_string()).json_data(entry).map_err(AppError::internal)
}

/// A page's whole picture, so a reader who reconnects needs only the newest. It holds the next one back.
pub async fn picture(
    subject: &impl Followed,
    html: impl Future<Output = Result<String>>,
) -> Result<Vec<Event>> {
    let started = Instant::now();
    let html = html.await?;
    if subject.ending().is_none() {
        tokio::time::sleep(FRAME_INTERVAL.max(started.elapsed() * 4)).await;
    }
    Ok(vec![Event::default().id(subject.last_event().to_string()).data(html)])
}

/// Streams what `render` makes of each change, given the subject and the last event seen, then an `end` event.
/// On a failure the stream just stops, and the reader reconnects where it was.
pub fn stream<T: Followed, Frames>(
    app: App,
    access: Access,
    subject: T,
    seen: i64,
    render: impl Fn(T, i64) -> Frames + Clone + Send + 'static,
) -> Response
where
    Frames: Future<Output = Result<Vec<Event>>> + Send + 'static,
{
    let shutdown = app.shutdown.clone().cancelled_owned();
    let changes = app.store.subscribe(subject.topic().signal());
    let watch = Watch { topic: subject.topic(), repo: access.repository.id, user: access.user().id };
    let watcher = app.lookout.watch(&app.store, watch);
    let follower = Follower { app, access, subject, seen, changes, watcher };
    let frames = stream::unfold(Some(follower), move |follower| {
        let render = render.clone();
        async move {
            let mut follower = follower?;
            let now = follower.next().await.ok()??;
            let (ending, seen) = (now.ending(), std::mem::replace(&mut follower.seen, now.last_event()));
            let mut frames = render(now, seen).await.ok()?;
            frames.extend(ending.map(|status| Event::default().event("end").data(status)));
            Some((stream::iter(frames), ending.is_none().then_some(follower)))
        }
    });
    let events = Sse::new(frames.flatten().map(Ok::<_, Infallible>).take_until(shutdown))
        .keep_alive(KeepAlive::default());
    // Asks nginx not to hold the stream back.
    ([("x-accel-buffering", "no")], events).into_response()
}
