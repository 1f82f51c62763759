use std::sync::Arc;

use futures::TryFutureExt;
use tracegate_domain::{Cause, CauseKind};

use crate::prompt::{prose, section};
use crate::trace::Trace;
use crate::view::View;

/// What all nodes of one review share. Dropping it stops their blocking work.
pub struct Session {
    pub view: Arc<View>,
    pub trace: Trace,
    /// Repository, title and description, as rows of a prompt.
    subject: Vec<String>,
}

impl Session {
    pub fn new(view: View, trace: Trace) -> Self {
        let subject = &view.input.subject;
        let subject = [
            ("Repository", &subject.repository),
            ("Title", &subject.title),
            ("Description", &subject.description),
        ]
        .into_iter()
        .flat_map(|(label, text)| {
            let mut rows = prose(text);
            rows.iter_mut().take(1).for_each(|first| first.replace_range(..1, &format!("{label}:")));
            rows
        })
        .collect();
        Self { view: Arc::new(view), trace, subject }
    }

    pub fn subject_section(&self, room: usize) -> String {
        section("The pull request", self.subject.iter().cloned(), room)
    }

    pub fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&View) -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, Cause>> {
        let view = Arc::clone(&self.view);
        // A panic's own message is left out, as it may quote the code.
        tokio::task::spawn_blocking(move || work(&view)).map_err(|_| {
            Cause::new(CauseKind::Internal, "A part of the review stopped on a fault in TraceGate.")
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.view.close();
    }
}
