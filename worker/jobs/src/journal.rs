//! Saves the model replies of a run, a question, a fix or an evaluation, and stands guard over the daily budgets.

use std::sync::OnceLock;

use async_trait::async_trait;
use tracegate_domain::{Cause, RepoId, Usage};
use tracegate_llm::{Journal, JournalError};
use tracegate_store::{Lease, Purse, ReplyOwner, Store, Tx};

use crate::JobError;

/// A spent daily budget or a withdrawn key, or a failure of ours.
type Interruption = Result<Cause, JobError>;

pub struct RunJournal {
    store: Store,
    /// The command line has none.
    lease: Option<Lease>,
    owner: ReplyOwner,
    repo: RepoId,
    purse: Purse,
    interruption: OnceLock<Interruption>,
}

pub async fn commit(tx: Tx, lease: Option<&Lease>) -> tracegate_store::Result<()> {
    match lease {
        Some(lease) => tx.commit_under(lease).await,
        None => tx.commit().await,
    }
}

impl RunJournal {
    pub fn new(store: Store, lease: Option<Lease>, owner: ReplyOwner, repo: RepoId, purse: Purse) -> Self {
        Self { store, lease, owner, repo, purse, interruption: OnceLock::new() }
    }

    /// Set if the engine was stopped for a reason that is not the model's. Its report is then void.
    pub fn interruption(&self) -> Option<Interruption> {
        self.interruption.get().cloned()
    }

    /// What an engine gave, unless it was interrupted. A spent budget then takes its place.
    pub fn settle<T>(&self, given: Result<T, Cause>) -> Result<Result<T, Cause>, JobError> {
        self.interruption().map_or(Ok(given), |interruption| interruption.map(Err))
    }

    fn interrupt(&self, why: Interruption) -> JournalError {
        JournalError(match self.interruption.get_or_init(|| why) {
            Ok(cause) => cause.to_string(),
            Err(error) => error.to_string(),
        })
    }

    /// Asked before each call that will cost money, so parallel runs overshoot only by the calls in flight.
    async fn hindrance(&self) -> tracegate_store::Result<Option<Cause>> {
        let mut db = self.store.db();
        if let Some(lease) = &self.lease {
            db.check_lease(lease).await?;
        }
        if let ReplyOwner::Evaluation(id) = self.owner {
            return db.evaluation_hindrance(id).await;
        }
        let repository = db.repository(self.repo).await?.ok_or(tracegate_store::Error::LeaseLost)?;
        db.hindrance(&repository, self.purse).await
    }
}

#[async_trait]
impl Journal for RunJournal {
    async fn recall(&self, key: &str) -> Result<Option<Vec<u8>>, JournalError> {
        let failed = |error: tracegate_store::Error| self.interrupt(Err(error.into()));
        let saved = self.store.db().model_reply(self.owner, key).await;
        if let Some(reply) = saved.map_err(failed)? {
            return Ok(Some(reply));
        }
        match self.hindrance().await.map_err(failed)? {
            Some(cause) => Err(self.interrupt(Ok(cause))),
            None => Ok(None),
        }
    }

    async fn save(&self, key: &str, reply: &[u8], usage: Usage) -> Result<(), JournalError> {
        let saved = async {
            let mut tx = self.store.begin().await?;
            tx.save_model_reply(self.owner, self.purse, key, reply, usage).await?;
            commit(tx, self.lease.as_ref()).await
        };
        saved.await.map_err(|error| self.interrupt(Err(error.into())))
    }
}
