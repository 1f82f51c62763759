//! Gets back what a finished run worked on, for a question or a fix.

use tracegate_domain::{Cause, CauseKind, TraceEvent};
use tracegate_review::{Input, Recorder, Subject};
use tracegate_store::Run;

use crate::origin::Fetched;
use crate::pipeline::{self, Diff};
use crate::{JobError, Worker, background, discussion};

struct Unrecorded;

impl Recorder for Unrecorded {
    fn record(&self, _: TraceEvent) {}
}

impl Worker {
    pub(crate) async fn revisit(&self, name: &str, run: &Run, fetched: Fetched) -> Result<Input, JobError> {
        let Fetched { repository, default_head, .. } = fetched;
        let Some((merge_base, head)) =
            run.merge_base.zip(run.head_sha).filter(|(_, head)| repository.has_commit(*head))
        else {
            let message =
                "The commit that this finding is about has been replaced, and cannot be fetched any more.";
            return Err(JobError::Permanent(Cause::new(CauseKind::Git, message)));
        };
        let diff = Diff { default_head, ..Diff::between(repository, merge_base, head).await?.0 };
        let mut db = self.store.db();
        let (title, description) = db.wording(run.id).await?;
        let discussion = db.discussion(run.id).await?.unwrap_or_else(discussion::of_comparison);
        let subject = Subject { repository: name.to_owned(), title, description, discussion };
        let background = background::of_repository(&mut db, run.repo_id).await?;
        pipeline::input(&self.store, run.repo_id, subject, background, diff, &Unrecorded).await
    }
}
