//! Plans an evaluation and runs its rows: the part that the service and the command line share.

use std::sync::Arc;

use futures::{StreamExt, stream};
use tracegate_domain::{
    Cause, CauseKind, CommitSha, EvaluationProgress, EvaluationRow, ModelProfile, ModelSecrets, Provenance,
    RepoId, Suite, Tested,
};
use tracegate_eval::{Lab, Mined};
use tracegate_llm::{Model, ModelOptions};
use tracegate_net::Client;
use tracegate_store::{Evaluation, EvaluationPlan, Lease, Purse, ReplyOwner, Store};

use crate::JobError;
use crate::funded::shown_endpoint;
use crate::journal::{RunJournal, commit};

/// After so many error rows in a row, the rest would only wait for the same.
const MAX_ERRORS_IN_A_ROW: usize = 8;
/// Each holds two indexes, and makes several calls at once.
const PARALLEL_REVIEWS: usize = 2;

/// The model that is measured, and how to reach it.
pub struct Subject {
    pub client: Client,
    pub profile: ModelProfile,
    pub secrets: ModelSecrets,
    pub options: ModelOptions,
}

pub struct Evaluator<'a> {
    pub store: &'a Store,
    /// The command line has none.
    pub lease: Option<&'a Lease>,
    pub evaluation: &'a Evaluation,
    pub lab: Lab,
    pub subject: Option<Subject>,
}

impl Evaluator<'_> {
    fn tested(&self, suite: Suite) -> Tested {
        let profile = self.subject.as_ref().map(|subject| &subject.profile);
        Tested {
            provenance: match profile {
                None => Provenance::NoModel,
                Some(_) if self.evaluation.setup.scripted => Provenance::Scripted,
                Some(_) => Provenance::RealModel,
            },
            model: profile.map(|profile| profile.model.clone()),
            endpoint: profile.map(shown_endpoint),
            prompt_version: profile.map(|_| tracegate_eval::prompt_version(suite)),
            settings: profile.map(|it| {
                let light = it
                    .light
                    .as_ref()
                    .map(|light| format!(", light model {}", light.model))
                    .unwrap_or_default();
                format!("window {}, {} tools{light}", it.context_window, it.tool_mode)
            }),
        }
    }

    /// Refuses any other model than the one that it was set up with.
    pub fn check_model(&self) -> Result<(), Cause> {
        let now = self.tested(self.evaluation.setup.suite);
        let Some(then) = self.evaluation.tested.as_ref().filter(|then| **then != now) else { return Ok(()) };
        let message = format!(
            "It was set up with ({then}), and this is ({now}). The two are never pooled: change it back, or set up a new evaluation."
        );
        Err(Cause::new(CauseKind::Settings, message))
    }

    /// Finds the rows, unless it came with some, and estimates their cost. `tip` ends the history to mine.
    pub async fn plan(&self, tip: Option<CommitSha>) -> Result<(), JobError> {
        let Evaluation { id, setup, notes, .. } = self.evaluation;
        let given = self.store.db().evaluation_rows(*id).await?;
        let (rows, notes) = match (setup.suite, self.lab.history.as_ref().zip(tip)) {
            (Suite::Claimbench, _) => (tracegate_eval::claimbench_rows(&self.lab.host, setup)?, Vec::new()),
            _ if !given.is_empty() => (given, notes.clone()),
            (Suite::History, Some((history, tip))) => {
                let Mined { rows, note } = history.mine(tip, setup).await?;
                (rows, vec![note])
            }
            _ => {
                return Err(
                    Cause::new(CauseKind::Git, "The repository has no default branch to look at.").into()
                );
            }
        };
        self.plan_rows(setup.suite, rows, notes).await
    }

    pub async fn plan_rows(
        &self,
        suite: Suite,
        rows: Vec<EvaluationRow>,
        notes: Vec<String>,
    ) -> Result<(), JobError> {
        let estimate = self
            .subject
            .as_ref()
            .map(|it| tracegate_eval::estimate(&self.evaluation.setup, &rows, it.profile.prices));
        let mut tx = self.store.begin().await?;
        tx.plan_evaluation(
            self.evaluation.id,
            EvaluationPlan { suite, tested: self.tested(suite), rows, notes, estimate },
        )
        .await?;
        Ok(commit(tx, self.lease).await?)
    }

    /// Runs the rows that have no result. Each is saved as it ends, and each reply before that.
    pub async fn run(mut self, on_progress: impl Fn(EvaluationProgress)) -> Result<(), JobError> {
        let Evaluation { id, paid, budget_tokens, .. } = self.evaluation;
        self.check_model()?;
        let purse = self.evaluation.key().map_or(Purse::Shared, |(purse, _)| purse);
        let owner = ReplyOwner::Evaluation(*id);
        let journal = Arc::new(RunJournal::new(
            self.store.clone(),
            self.lease.copied(),
            owner,
            RepoId::EVALUATIONS,
            purse,
        ));
        let token_budget = budget_tokens.map(|budget| budget.unsigned_abs().saturating_sub(paid.tokens()));
        let model = self.subject.take().map(|Subject { client, profile, secrets, options }| {
            Model::new(
                client,
                profile,
                secrets,
                Some(journal.clone()),
                ModelOptions { token_budget, ..options },
            )
        });
        let stop = self.run_rows(model.as_ref(), on_progress).await?;
        let stop = journal.settle(stop.map_or(Ok(()), Err))?.err();
        let mut tx = self.store.begin().await?;
        tx.end_evaluation(*id, stop).await?;
        Ok(commit(tx, self.lease).await?)
    }

    /// Returns why it stopped short. Rows that have begun are seen through, so that no call is paid for in vain.
    async fn run_rows(
        &self,
        model: Option<&Model>,
        on_progress: impl Fn(EvaluationProgress),
    ) -> Result<Option<Cause>, JobError> {
        let (id, stop) = (self.evaluation.id, std::sync::OnceLock::new());
        let rows =
            (1..).zip(self.store.db().evaluation_rows(id).await?).filter(|(_, row)| row.result.is_none());
        let most = if self.lab.history.is_some() { PARALLEL_REVIEWS } else { usize::MAX };
        let try_row = |(number, row): (usize, EvaluationRow)| async move {
            let (result, detail) = match self.lab.run(number, &row, model).await {
                Ok(tried) => tried,
                Err(cause) => return Ok::<_, JobError>(Err(cause)),
            };
            let (error, mut tx) = (result.error.clone(), self.store.begin().await?);
            let progress = tx.save_row_result(id, number, result, &detail).await?;
            commit(tx, self.lease).await?;
            Ok(Ok((progress, error)))
        };
        let mut tried = stream::iter(rows.take_while(|_| stop.get().is_none()).map(try_row))
            .buffer_unordered(model.map_or(PARALLEL_REVIEWS, Model::parallel_calls).min(most));
        let mut errors = 0;
        while let Some(outcome) = tried.next().await {
            let reason = match outcome? {
                Err(cause) => Some(cause),
                Ok((progress, error)) => {
                    on_progress(progress);
                    errors = if error.is_some() { errors + 1 } else { 0 };
                    let lasting = error.filter(|_| errors >= MAX_ERRORS_IN_A_ROW && progress.pending() > 0);
                    lasting.map(|cause| {
                        Cause::new(cause.kind, format!("{errors} rows in a row were errors. {cause}"))
                    })
                }
            };
            if let Some(reason) = reason {
                stop.get_or_init(|| reason);
            }
        }
        Ok(stop.get().cloned())
    }
}
