//! Runs repository code off the async threads, and ends it with the job.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracegate_domain::{Cause, FixEvent};
use tracegate_fix::{Host, Progress, RUN_TESTS};

use crate::recorder::Queue;
use crate::{JobError, Worker, blocking};

struct Watch {
    log: Option<Arc<Queue<FixEvent>>>,
    dropped: CancellationToken,
}

impl Progress for Watch {
    fn record(&self, event: FixEvent) {
        if let Some(log) = &self.log {
            log.send(event);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.dropped.is_cancelled()
    }
}

impl Worker {
    pub(crate) async fn why_nothing_may_run(&self) -> Result<Option<&'static str>, JobError> {
        let is_off = self.store.db().disabled_tools().await?.contains(RUN_TESTS);
        Ok(is_off.then_some("No test ran, since an administrator has switched `run_tests` off."))
    }

    /// Removes those that a crash left.
    pub(crate) async fn sweep_worktrees(&self) -> Result<(), JobError> {
        let host = self.options.autofix.clone();
        blocking(move || host.sweep().map_err(JobError::internal)).await
    }

    /// Dropping the future ends the commands, and removes their worktree.
    pub(crate) async fn sandboxed<T: Send + 'static>(
        &self,
        log: Option<Arc<Queue<FixEvent>>>,
        work: impl FnOnce(&Host, &dyn Progress) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, JobError> {
        let (host, dropped) = (self.options.autofix.clone(), CancellationToken::new());
        let _guard = dropped.clone().drop_guard();
        blocking(move || work(&host, &Watch { log, dropped })).await
    }
}
