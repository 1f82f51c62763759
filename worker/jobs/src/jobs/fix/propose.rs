//! From a finding to a patch that waits for a person.

use tracegate_domain::{
    Attempt, FixEvent, FixMode, FixNode, FixPlan, FixStatus, Proof, ProofKind, StepOutcome, counted,
};
use tracegate_fix::{Counts, Examined, Patch, PatchError, Target, check_eligibility, examine};
use tracegate_store::StoredPatch;

use super::{Loaded, Outcome, Session};
use crate::funded::Funded;
use crate::jobs::removed;
use crate::{JobError, as_node, blocking};

impl Session<'_> {
    pub(super) async fn propose(&self) -> Result<Outcome, JobError> {
        let finding = &self.fix.finding;
        let load = async {
            let summary =
                format!("{}:{} at {}.", finding.path, finding.start_line, self.fix.head_sha.short());
            Ok((self.load(None).await?, summary))
        };
        let loaded = match self.node(FixNode::LoadFinding, load).await? {
            Ok(loaded) => loaded,
            Err(head) => return Ok(Outcome::HeadMoved(head)),
        };
        let (head, subject) = (loaded.target.head.clone(), finding.clone());
        let eligibility = async {
            blocking(move || check_eligibility(&head, &subject)).await?;
            let insisted = finding
                .doubt()
                .map(|doubt| format!("{doubt} {} asked all the same.", self.fix.started_by.login));
            Ok((
                (),
                insisted.unwrap_or_else(|| {
                    "The finding is open at this head, in a file that a patch may change.".to_owned()
                }),
            ))
        };
        self.node(FixNode::CheckFixEligibility, eligibility).await?;

        let is_unchecked = |attempt: &&Attempt| attempt.patch_sha256.is_none() && attempt.reason.is_empty();
        let attempt = match self.attempts.last().filter(is_unchecked) {
            Some(brought) => {
                let why = brought.author.as_ref().map_or("It was written before.".to_owned(), |it| {
                    format!("{} brought the patch.", it.login)
                });
                [FixNode::PlanFix, FixNode::GeneratePatch]
                    .into_iter()
                    .for_each(|node| self.pass(node, StepOutcome::Skipped, &why));
                brought.clone()
            }
            None => self.generate(&loaded).await?,
        };
        self.validate(attempt, loaded.target).await
    }

    async fn generate(&self, loaded: &Loaded) -> Result<Attempt, JobError> {
        let (Loaded { input, target }, fix, limits) = (loaded, &self.fix, self.worker.options.autofix.limits);
        let plan = async {
            let funded = self.model().await??;
            let plan = self.plan(loaded, &funded).await?;
            let summary = plan.cause.clone();
            Ok(((funded, plan), summary))
        };
        let (funded, plan) = self.node(FixNode::PlanFix, plan).await?;
        let write = async {
            let case = (&fix.finding, &plan, &self.attempts[..]);
            let written = tracegate_fix::write(
                input.clone(),
                &target.head,
                case,
                limits,
                &funded.model,
                self.log.clone(),
            );
            let written = funded.journal.settle(written.await)??;
            let attempt = Attempt {
                number: self.attempts.len() as i64 + 1,
                rationale: written.rationale,
                ..Attempt::default()
            };
            self.save(&attempt, &written.patch, target).await?;
            let summary = attempt.rationale.clone();
            Ok((attempt, summary))
        };
        self.node(FixNode::GeneratePatch, write).await
    }

    async fn plan(&self, Loaded { input, target }: &Loaded, funded: &Funded) -> Result<FixPlan, JobError> {
        if let Some(plan) = &self.fix.plan {
            return Ok(plan.clone());
        }
        let (finding, limits) = (&self.fix.finding, self.worker.options.autofix.limits);
        let plan = tracegate_fix::plan(
            input.clone(),
            &target.head,
            finding,
            limits,
            &funded.model,
            self.log.clone(),
        );
        let plan = funded.journal.settle(plan.await)??;
        let mut tx = self.begin().await?;
        tx.save_fix_plan(self.fix.id, plan.clone()).await?;
        tx.commit_under(self.lease).await?;
        Ok(plan)
    }

    async fn save(&self, attempt: &Attempt, patch: &Patch, target: &Target) -> Result<(), JobError> {
        let (mut tx, patch) =
            (self.begin().await?, StoredPatch { bytes: patch.diff().to_vec(), is_hand_edited: false });
        tx.save_attempt(&self.worker.vault, self.fix.id, attempt, &patch).await?;
        tx.trust_for_fix(self.fix.id, target.trusted).await?;
        Ok(tx.commit_under(self.lease).await?)
    }

    /// The attempt's patch, with what the static checks make of it. The inner error says why it is refused.
    pub(super) async fn examine(
        &self,
        attempt: &Attempt,
        target: &Target,
    ) -> Result<Result<(Patch, Examined), String>, JobError> {
        let stored = self.worker.store.db().patch(&self.worker.vault, self.fix.id, attempt.number).await?;
        let (stored, target, host) =
            (stored.ok_or_else(removed)?, target.clone(), self.worker.options.autofix.clone());
        let counts = if stored.is_hand_edited { Counts::Ignored } else { Counts::Checked };
        blocking(move || match Patch::from_diff(&target.head, &stored.bytes, counts, host.limits) {
            Ok(patch) => Ok(examine(&host, &target, &patch).map(|examined| Ok((patch, examined)))?),
            Err(PatchError::Git(error)) => Err(JobError::from(error)),
            Err(refusal) => Ok(Err(refusal.cause().message)),
        })
        .await
    }

    async fn validate(&self, mut attempt: Attempt, target: Target) -> Result<Outcome, JobError> {
        self.log.send(FixEvent::NodeStarted { node: FixNode::ValidatePatch });
        let candidate =
            match as_node(FixNode::ValidatePatch.as_str(), self.examine(&attempt, &target)).await? {
                Ok((patch, Examined { inspection, candidate })) => {
                    // Saved without its hash, so that a job which is resumed from here checks it again.
                    self.save(&attempt, &patch, &target).await?;
                    attempt.diff = patch.shown();
                    (attempt.patch_sha256, attempt.inspection) = (Some(patch.sha256()), Some(inspection));
                    candidate
                }
                // Its text is not shown, as it may be that of a secret file.
                Err(why) => Err(Box::new(Proof::without_run(ProofKind::Rejected, why))),
            };
        let candidate = match candidate {
            Ok(candidate) => candidate,
            Err(rejection) => {
                self.end(FixNode::ValidatePatch, StepOutcome::Failed, &rejection.reason);
                return Ok(self.finalize(attempt, *rejection));
            }
        };
        attempt.validation = Some(candidate.validation());
        let files = counted(attempt.inspection.iter().flat_map(|it| &it.files).count(), "file");
        self.end(
            FixNode::ValidatePatch,
            StepOutcome::Done,
            &format!("It applies to {files}, keeps the limits and breaks no confirmed caller."),
        );
        let status = if self.fix.mode == FixMode::ProposeOnly {
            self.pass(
                FixNode::AwaitUserConfirmation,
                StepOutcome::Skipped,
                "The session only proposes, so nothing runs.",
            );
            FixStatus::Proposed
        } else {
            self.log.send(FixEvent::NodeStarted { node: FixNode::AwaitUserConfirmation });
            FixStatus::AwaitingConfirmation
        };
        Ok(Outcome::Reached(status, Box::new(attempt)))
    }
}
