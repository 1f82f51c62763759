//! Works on a Fix Session until it needs a person, or has a result. A resumed job starts its half from the top.

mod propose;
mod prove;

use std::sync::Arc;

use tracegate_domain::{
    AUTOMATIC_ATTEMPTS, Attempt, Cause, CauseKind, CommitSha, FixEvent, FixId, FixNode, FixStatus, Proof,
    Resolution, StepOutcome,
};
use tracegate_fix::{Checkout, Target};
use tracegate_review::Input;
use tracegate_store::{Fix, Funding, Lease, ReplyOwner, Repository, Tx};
use tracegate_telemetry::{KeyValue, Span};

use super::{Next, removed};
use crate::funded::Funded;
use crate::recorder::{Queue, recording};
use crate::{JobError, Worker, as_node, blocking};

/// How a job leaves its session.
enum Outcome {
    /// In this status, with this as its last attempt.
    Reached(FixStatus, Box<Attempt>),
    HeadMoved(CommitSha),
}

struct Session<'a> {
    worker: &'a Worker,
    lease: &'a Lease,
    fix: Fix,
    repository: Repository,
    log: Arc<Queue<FixEvent>>,
    /// The oldest first.
    attempts: Vec<Attempt>,
}

/// What the finding's run worked on, and the same as a patch's target.
struct Loaded {
    input: Input,
    target: Target,
}

pub async fn perform(worker: &Worker, lease: &Lease, id: FixId) -> Result<Next, JobError> {
    let mut db = worker.store.db();
    let Some(fix) = db.fix(id).await?.filter(|fix| fix.status.is_working()) else { return Ok(Next::Done) };
    let (repository, attempts) = (worker.repository(fix.repo_id).await?, db.attempts(id).await?);
    let outcome = recording(&worker.store, lease, id, |log| async move {
        let session = Session { worker, lease, fix, repository, log, attempts };
        if session.fix.status == FixStatus::Proposing {
            session.propose().await
        } else {
            session.prove().await
        }
    });
    let outcome = outcome.await?;

    let mut tx = worker.store.begin().await?;
    tx.lock_fix(id).await?;
    match outcome {
        Outcome::HeadMoved(head) => tx.outdate_fix(id, head).await?,
        Outcome::Reached(status, attempt) => {
            tx.update_attempt(id, &attempt).await?;
            // A session that is proposing already goes on to the next patch.
            if !tx.move_fix(id, status, None, None).await? {
                tx.commit_under(lease).await?;
                return Ok(Next::Again(std::time::Duration::ZERO));
            }
        }
    }
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

impl Session<'_> {
    /// Records `work` as a node. It returns its value and a summary.
    async fn node<T>(
        &self,
        node: FixNode,
        work: impl Future<Output = Result<(T, String), JobError>>,
    ) -> Result<T, JobError> {
        self.log.send(FixEvent::NodeStarted { node });
        let result = as_node(node.as_str(), work).await;
        match &result {
            Ok((_, summary)) => self.end(node, StepOutcome::Done, summary),
            Err(error) => self.end(node, StepOutcome::Failed, &error.to_string()),
        }
        result.map(|(value, _)| value)
    }

    fn end(&self, node: FixNode, outcome: StepOutcome, summary: &str) {
        self.log.send(FixEvent::NodeEnded {
            node,
            outcome,
            summary: tracegate_llm::mask(summary).into_owned(),
        });
    }

    /// For a node that takes no time.
    fn pass(&self, node: FixNode, outcome: StepOutcome, summary: &str) {
        self.log.send(FixEvent::NodeStarted { node });
        Span::node(node.as_str()).set([KeyValue::new("tracegate.outcome", outcome.as_str())]);
        self.end(node, outcome, summary);
    }

    /// A transaction that holds the session's row.
    async fn begin(&self) -> Result<Tx, JobError> {
        let mut tx = self.worker.store.begin().await?;
        tx.lock_fix(self.fix.id).await?;
        Ok(tx)
    }

    /// Asks the origin for the head, since a webhook may be on its way. The inner error is a newer one.
    async fn load(&self, trusted: Option<CommitSha>) -> Result<Result<Loaded, CommitSha>, JobError> {
        let (worker, fix) = (self.worker, &self.fix);
        let run = worker.store.db().run(fix.run_id).await?.ok_or_else(removed)?;
        let fetched = worker.fetch(&self.repository, &worker.pull(fix.pull_id).await?.1).await?;
        if fetched.head != fix.head_sha {
            return Ok(Err(fetched.head));
        }
        let trusted = trusted.or(fetched.default_head).unwrap_or(fetched.merge_base);
        let input = worker.revisit(&self.repository.name, &run, fetched).await?;
        let (repository, head) = (input.repository.clone(), input.head);
        let head = Arc::new(blocking(move || Checkout::of(&repository, head)).await?);
        let target =
            Target { head, index: input.head_index.clone(), trusted, finding: Some(fix.finding.clone()) };
        Ok(Ok(Loaded { input, target }))
    }

    /// The inner error says why there is no model.
    async fn model(&self) -> Result<Result<Funded, Cause>, JobError> {
        let (worker, id) = (self.worker, self.fix.id);
        let (purse, profile, secrets) =
            match worker.store.db().funding(&worker.vault, &self.repository, self.fix.request).await? {
                Funding::Ready { purse, profile, secrets } => (purse, profile, secrets),
                Funding::Blocked(cause) => return Ok(Err(cause)),
                Funding::NoModel => {
                    return Ok(Err(Cause::new(
                        CauseKind::NoModel,
                        "There is no model to ask. Add one under Settings.",
                    )));
                }
            };
        let funded = worker
            .funded(self.lease, &self.repository, ReplyOwner::Fix(id), purse, *profile, secrets)
            .await?;
        let mut tx = self.begin().await?;
        tx.save_fix_model(id, funded.used.clone()).await?;
        tx.commit_under(self.lease).await?;
        Ok(Ok(funded))
    }

    /// Gives the attempt its resolution. A model whose patch fell short gets another try, a few times.
    fn finalize(&self, mut attempt: Attempt, proof: Proof) -> Outcome {
        let inspection = attempt.inspection.clone().unwrap_or_default();
        let (resolution, reason) = Resolution::of(&proof, &inspection, attempt.re_review.as_ref());
        let by_model =
            1 + self.attempts.iter().filter(|it| it.author.is_none() && it.number < attempt.number).count();
        let falls_short = proof.blames_patch || resolution == Resolution::NotResolved;
        let has_room =
            by_model < AUTOMATIC_ATTEMPTS && (attempt.number as usize) < tracegate_domain::MAX_ATTEMPTS;
        let goes_on = falls_short && attempt.author.is_none() && has_room;
        self.pass(
            FixNode::Finalize,
            if resolution == Resolution::Resolved { StepOutcome::Done } else { StepOutcome::Failed },
            &reason,
        );
        (attempt.proof, attempt.resolution, attempt.reason) = (Some(proof), Some(resolution), reason);
        Outcome::Reached(if goes_on { FixStatus::Proposing } else { FixStatus::Completed }, Box::new(attempt))
    }
}
