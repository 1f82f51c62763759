//! A model that somebody's key pays for, behind its journal.

use std::sync::Arc;

use tracegate_domain::{ModelProfile, ModelSecrets};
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

impl Worker {
    pub(crate) async fn funded(
        &self,
        lease: &Lease,
        repository: &Repository,
        owner: ReplyOwner,
        purse: Purse,
        profile: ModelProfile,
        secrets: ModelSecrets,
    ) -> Result<Funded, JobError> {
        let token_budget = repository.budget.run_tokens;
        let used = RunModel {
            // Every viewer sees this, and a query may hold a key.
            endpoint: profile.base_url[..url::Position::AfterPath].to_owned(),
            name: profile.model.clone(),
            light_name: profile.light.as_ref().map(|light| light.model.clone()),
            settings_hash: digest(serde_json::json!([profile, token_budget, PROMPT_VERSION]).to_string()),
        };
        let journal = Arc::new(RunJournal::new(self.store.clone(), *lease, owner, repository.id, purse));
        let options = ModelOptions {
            token_budget: Some(token_budget),
            timeout: self.options.model_timeout,
            ..ModelOptions::default()
        };
        let model = Model::new(self.client().await?, profile, secrets, Some(journal.clone()), options);
        Ok(Funded { model, journal, used })
    }
}
