//! A model that somebody's key pays for, behind its journal.

use std::sync::Arc;
use std::time::Duration;

use tracegate_domain::{Cause, CauseKind, Endpoint, ModelProfile, ModelSecrets};
use tracegate_llm::{Model, ModelOptions};
use tracegate_review::PROMPT_VERSION;
use tracegate_store::{Lease, Purse, ReplyOwner, Repository, RunModel, digest};

use crate::journal::RunJournal;
use crate::{JobError, Worker};

pub struct Funded {
    pub model: Model,
    pub journal: Arc<RunJournal>,
    pub used: RunModel,
}

/// Every viewer sees this, and a query may hold a key.
pub fn shown_endpoint(profile: &ModelProfile) -> String {
    profile.base_url[..url::Position::AfterPath].to_owned()
}

impl Worker {
    /// Puts the job off while its provider is full.
    pub(crate) async fn take_provider(&self, lease: &Lease, profile: &ModelProfile) -> Result<(), JobError> {
        let provider = Endpoint::of(&profile.base_url);
        let limit = self.options.concurrency.per_provider.of(&provider);
        if !self.store.db().take_provider(lease, &provider, limit).await? {
            let message = format!("It waits its turn at {provider}, whose limit of jobs at once is {limit}.");
            return Err(JobError::Postponed(Cause::new(CauseKind::RateLimited, message), Duration::ZERO));
        }
        Ok(())
    }

    pub(crate) async fn funded(
        &self,
        lease: &Lease,
        repository: &Repository,
        owner: ReplyOwner,
        purse: Purse,
        profile: ModelProfile,
        secrets: ModelSecrets,
    ) -> Result<Funded, JobError> {
        self.take_provider(lease, &profile).await?;
        let token_budget = repository.budget.run_tokens;
        let used = RunModel {
            endpoint: shown_endpoint(&profile),
            name: profile.model.clone(),
            light_name: profile.light.as_ref().map(|light| light.model.clone()),
            settings_hash: digest(serde_json::json!([profile, token_budget, PROMPT_VERSION]).to_string()),
        };
        let journal =
            Arc::new(RunJournal::new(self.store.clone(), Some(*lease), owner, repository.id, purse));
        let options = ModelOptions {
            token_budget: Some(token_budget),
            timeout: self.options.model_timeout,
            ..ModelOptions::default()
        };
        let model = Model::new(self.client().await?, profile, secrets, Some(journal.clone()), options);
        Ok(Funded { model, journal, used })
    }
}
