//! What was said on a run's pull request. It is fetched once, so that a resumed run sends the same requests.

use tracegate_domain::Discussion;
use tracegate_git::GitError;
use tracegate_store::{Lease, Pull, Repository, Run};

use crate::pipeline::Diff;
use crate::{JobError, Worker, blocking};

const NO_PULL_REQUEST: &str =
    "A comparison of commits has no pull request, so no discussion or issue was read.";
/// A discussion takes at least six requests, and without a token GitHub allows sixty an hour.
const NO_TOKEN: &str = "The discussion and its issues were not read, since the repository has no token.";

pub fn of_comparison() -> Discussion {
    Discussion::unavailable(NO_PULL_REQUEST)
}

impl Worker {
    pub(crate) async fn discussion(
        &self,
        lease: &Lease,
        run: &Run,
        repository: &Repository,
        pull: &Pull,
        diff: &Diff,
    ) -> Result<Discussion, JobError> {
        let Some(request) = &pull.request else { return Ok(of_comparison()) };
        if let Some(saved) = self.store.db().discussion(run.id).await? {
            return Ok(saved);
        }
        let forge = self.forge(repository).await?;
        let discussion = if forge.api.has_token() {
            let (diff, name) = (diff.clone(), forge.full_name.clone());
            let (head, text) = (diff.head, format!("{}\n{}", request.title, request.description));
            let named = move || {
                Ok::<_, GitError>(tracegate_claims::linked_issues(
                    &diff.repository,
                    &name,
                    diff.merge_base,
                    &diff.changes,
                    &text,
                ))
            };
            let mut issues = blocking(named).await?;
            issues.retain(|number| *number != request.number);
            forge.api.discussion(&forge.full_name, request.number, head, &issues).await
        } else {
            Discussion::unavailable(NO_TOKEN)
        };
        let mut tx = self.store.begin().await?;
        tx.save_discussion(run.id, &discussion).await?;
        tx.commit_under(lease).await?;
        Ok(discussion)
    }
}
