//! Gathers what the comments on a pull request are written from, for the preview and the worker alike.

use tracegate_domain::{PublishFacts, PublishedFinding, PublishedReview, RunStatus};

use crate::{Audience, Db, GateState, Linked, Pull, Repository, Result, Run, TrackedFinding, Vault};

impl Db {
    /// The newest at the present head among those that are `allowed`.
    pub async fn run_to_publish(
        &mut self,
        pull: &Pull,
        allowed: impl Fn(&Run) -> bool,
    ) -> Result<Option<Run>> {
        Ok(self
            .current_runs(pull)
            .await?
            .into_iter()
            .find(|run| run.status != RunStatus::Superseded && allowed(run)))
    }

    /// `None` for a comparison, which has no page on a forge.
    pub async fn publish_facts(
        &mut self,
        vault: &Vault,
        repository: &Repository,
        pull: &Pull,
        run: Option<&Run>,
    ) -> Result<Option<PublishFacts>> {
        let (Some(hosted), Some(request)) = (repository.hosted(), pull.request.clone()) else {
            return Ok(None);
        };
        let GateState { gate, findings, .. } = GateState::load(self, vault, pull, Audience::Forge).await?;
        let review = match run {
            Some(run) => Some(PublishedReview {
                run: run.id,
                url: run.url(),
                verdict: run.verdict(),
                is_private: run.is_private(),
                report: self.report(run).await?,
                changes: self.changes(run.id).await?.unwrap_or_default(),
            }),
            None => None,
        };
        let finding = |row: TrackedFinding| PublishedFinding {
            id: row.id,
            url: row.url(),
            state: row.state,
            decision: row.decision,
            finding: row.finding,
        };
        Ok(Some(PublishFacts {
            service: self.service_url().await?,
            forge: hosted.forge,
            repository_url: repository.origin.location(),
            url: pull.url(),
            request,
            publishing: repository.publishing,
            gate,
            review,
            findings: findings.into_iter().map(finding).collect(),
        }))
    }
}
