//! Stops asking a provider that keeps failing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tracegate_domain::{Cause, CauseKind};

/// After this many conversations in a row that the provider failed, the rest are not begun.
const MAX_OUTAGES: usize = 8;

#[derive(Default)]
pub struct Outages(Mutex<Vec<Cause>>);

impl Outages {
    /// Why no further conversation should begin.
    pub fn lasting(&self) -> Option<Cause> {
        self.causes().get(MAX_OUTAGES - 1).cloned()
    }

    /// Takes the end of a conversation: its failure, or none.
    pub fn note(&self, failure: Option<&Cause>) {
        match failure {
            None => self.causes().clear(),
            Some(
                cause @ Cause {
                    kind: CauseKind::Provider | CauseKind::Timeout | CauseKind::RateLimited, ..
                },
            ) => {
                self.causes().push(cause.clone());
            }
            Some(_) => {}
        }
    }

    fn causes(&self) -> MutexGuard<'_, Vec<Cause>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
