//! From a confirmed patch to its resolution.

use std::sync::Arc;

use tracegate_domain::{
    Attempt, Cause, CauseKind, FindingSource, FixEvent, FixNode, Inspection, Opinion, Proof, ProofKind,
    ReReview, StepOutcome,
};
use tracegate_fix::{Candidate, Examined, RUN_TESTS};
use tracegate_review::Input;

use super::{Loaded, Outcome, Session};
use crate::jobs::removed;
use crate::{JobError, as_node, blocking};

impl Session<'_> {
    pub(super) async fn prove(&self) -> Result<Outcome, JobError> {
        let mut attempt = self.attempts.last().cloned().ok_or_else(removed)?;
        let apply = async {
            let applied = match self.load(self.fix.trusted_sha).await? {
                Ok(Loaded { input, target }) => {
                    Ok((input, as_confirmed(self.examine(&attempt, &target).await?.ok(), &attempt)?))
                }
                Err(head) => Err(head),
            };
            Ok((applied, "The patch and its commands are those that were confirmed.".to_owned()))
        };
        let (input, (candidate, inspection)) = match self.node(FixNode::ApplyPatch, apply).await? {
            Ok(applied) => applied,
            Err(head) => return Ok(Outcome::HeadMoved(head)),
        };

        self.log.send(FixEvent::NodeStarted { node: FixNode::RunValidation });
        let proof = as_node(FixNode::RunValidation.as_str(), self.run_tests(&candidate, &attempt)).await?;
        let outcome = if proof.proof == ProofKind::Proven { StepOutcome::Done } else { StepOutcome::Failed };
        self.end(FixNode::RunValidation, outcome, &proof.reason);

        let doubts = [("is removed", &inspection.lost_definitions), ("does not parse", &inspection.unparsed)];
        let doubts: Vec<_> = doubts
            .iter()
            .flat_map(|(what, names)| names.iter().map(move |name| format!("{name} {what}.")))
            .collect();
        if doubts.is_empty() {
            self.pass(
                FixNode::ReindexChanges,
                StepOutcome::Done,
                "No confirmed caller is broken, and no unrelated definition is lost.",
            );
        } else {
            self.pass(FixNode::ReindexChanges, StepOutcome::Failed, &doubts.join(" "));
        }
        attempt.inspection = Some(inspection);

        if matches!(proof.proof, ProofKind::Proven | ProofKind::TestsPass) {
            self.log.send(FixEvent::NodeStarted { node: FixNode::ReReview });
            let re_review =
                as_node(FixNode::ReReview.as_str(), self.re_review(input, candidate, &attempt, &proof))
                    .await?;
            let outcome =
                if re_review.opinion == Opinion::Fixed { StepOutcome::Done } else { StepOutcome::Failed };
            self.end(FixNode::ReReview, outcome, &re_review.reason);
            attempt.re_review = Some(re_review);
        } else {
            self.pass(FixNode::ReReview, StepOutcome::Skipped, "No opinion could change the result.");
        }
        Ok(self.finalize(attempt, proof))
    }

    async fn run_tests(&self, candidate: &Arc<Candidate>, attempt: &Attempt) -> Result<Proof, JobError> {
        if let Some(why) = self.worker.why_nothing_may_run().await? {
            return Ok(Proof::without_run(ProofKind::Unproven, why));
        }
        let fetch_changed = attempt.confirmation.as_ref().is_some_and(|it| it.fetch_changed_manifests);
        let (candidate, key) = (candidate.clone(), self.fix.repo_id.to_string());
        let prove = self.worker.sandboxed(Some(self.log.clone()), move |host, progress| {
            host.prove(&key, &candidate, fetch_changed, progress)
        });
        let proof = prove.await?;
        let mut tx = self.begin().await?;
        tx.count_tool_calls(vec![(RUN_TESTS.to_owned(), proof.isolation.is_some())]).await?;
        tx.commit_under(self.lease).await?;
        Ok(proof)
    }

    /// A model that cannot be asked, or fails, is unsure: the proof is kept, and nothing is resolved.
    async fn re_review(
        &self,
        input: Input,
        candidate: Arc<Candidate>,
        attempt: &Attempt,
        proof: &Proof,
    ) -> Result<ReReview, JobError> {
        let finding = self.fix.finding.clone();
        if finding.source == FindingSource::Static {
            return blocking(move || tracegate_fix::by_rule(input, &candidate, &finding)).await;
        }
        let judged = match self.model().await? {
            Ok(funded) => {
                let case = (&finding, attempt.diff.as_str(), proof);
                funded.journal.settle(
                    tracegate_fix::by_model(input, &candidate, case, &funded.model, self.log.clone()).await,
                )?
            }
            Err(cause) => Err(cause),
        };
        Ok(judged.unwrap_or_else(|cause| ReReview {
            source: FindingSource::Model,
            opinion: Opinion::Unsure,
            reason: cause.message,
            new_risks: Vec::new(),
        }))
    }
}

/// An upgrade or a new limit between the confirmation and now must not change what runs.
fn as_confirmed(
    examined: Option<(tracegate_fix::Patch, Examined)>,
    attempt: &Attempt,
) -> Result<(Arc<Candidate>, Inspection), Cause> {
    match examined {
        Some((patch, Examined { inspection, candidate: Ok(candidate) }))
            if attempt.confirmation.is_some()
                && Some(patch.sha256()) == attempt.patch_sha256
                && Some(candidate.validation()) == attempt.validation =>
        {
            Ok((Arc::new(candidate), inspection))
        }
        _ => Err(Cause::new(
            CauseKind::Patch,
            "The checks or the commands have changed since the confirmation. Submit the patch again.",
        )),
    }
}
