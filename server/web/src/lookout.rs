//! Polls the database once a second for all of a server's event streams, and wakes those that have news.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tracegate_store::{Store, Watch};
use tracegate_telemetry::metrics::STREAMS;

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Lookout(Arc<Mutex<Posts>>);

#[derive(Default)]
struct Posts {
    by_number: HashMap<u64, Post>,
    numbered: u64,
    is_polling: bool,
}

struct Post {
    watch: Watch,
    /// Unknown at first, so the first poll wakes the stream: something may have changed since it looked.
    mark: Option<u64>,
    bell: Arc<Notify>,
}

/// One stream's place, until it is dropped.
pub struct Watcher {
    lookout: Lookout,
    number: u64,
    bell: Arc<Notify>,
}

impl Lookout {
    fn posts(&self) -> MutexGuard<'_, Posts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn watch(&self, store: &Store, watch: Watch) -> Watcher {
        let (mut posts, bell) = (self.posts(), Arc::new(Notify::new()));
        posts.numbered += 1;
        let number = posts.numbered;
        posts.by_number.insert(number, Post { watch, mark: None, bell: bell.clone() });
        STREAMS.record(posts.by_number.len() as u64, &[]);
        if !std::mem::replace(&mut posts.is_polling, true) {
            tokio::spawn(self.clone().poll(store.clone()));
        }
        Watcher { lookout: self.clone(), number, bell }
    }

    /// Ends when no stream is left.
    async fn poll(self, store: Store) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let (numbers, watches): (Vec<u64>, Vec<Watch>) = {
                let mut posts = self.posts();
                posts.is_polling = !posts.by_number.is_empty();
                posts.by_number.iter().map(|(number, post)| (*number, post.watch)).unzip()
            };
            if watches.is_empty() {
                return;
            }
            match store.db().marks(&watches).await {
                Ok(marks) => self.ring(numbers.into_iter().zip(marks)),
                // The streams can wait: none sends anything before it has checked its reader.
                Err(error) => tracing::warn!(%error, "could not look for news for the event streams"),
            }
        }
    }

    fn ring(&self, marks: impl Iterator<Item = (u64, u64)>) {
        let mut posts = self.posts();
        for (number, mark) in marks {
            if let Some(post) = posts.by_number.get_mut(&number)
                && post.mark.replace(mark) != Some(mark)
            {
                post.bell.notify_one();
            }
        }
    }
}

impl Watcher {
    /// Returns when the topic, or the reader's access to it, may have changed.
    pub async fn changed(&self) {
        self.bell.notified().await;
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let mut posts = self.lookout.posts();
        posts.by_number.remove(&self.number);
        STREAMS.record(posts.by_number.len() as u64, &[]);
    }
}
