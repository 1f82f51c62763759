//! The one function that says whether a finding is fixed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{FindingSource, FixStatus, Inspection, Proof, ProofKind, Tone, Verdict};

keywords! {
    pub enum Resolution { Resolved, PartiallyResolved, NotResolved, VerificationFailed, NeedsHumanReview }
}

keywords! {
    /// What a second look at the patched code says of the finding. `unsure` is also for one that was not had.
    pub enum Opinion { Fixed, PartlyFixed, NotFixed, Unsure }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReReview {
    /// A static finding is looked for again by its rule.
    pub source: FindingSource,
    pub opinion: Opinion,
    /// It may hold a model's words, as may the risks: untrusted.
    pub reason: String,
    pub new_risks: Vec<String>,
}

impl Resolution {
    /// The first rule that fits, with its reason.
    pub fn of(proof: &Proof, inspection: &Inspection, re_review: Option<&ReReview>) -> (Self, String) {
        let opinion = re_review.map_or(Opinion::Unsure, |it| it.opinion);
        let said = re_review.map_or("", |it| &it.reason);
        let (resolution, reason) = match (proof.proof, opinion) {
            (ProofKind::Rejected | ProofKind::Failed, _) => (Self::VerificationFailed, proof.reason.clone()),
            (ProofKind::Unproven, _) => (Self::NeedsHumanReview, proof.reason.clone()),
            (_, Opinion::NotFixed) => (Self::NotResolved, format!("The finding still holds. {said}")),
            (ProofKind::TestsPass, _) => (Self::NeedsHumanReview, proof.reason.clone()),
            _ if proof.has_gaps => (
                Self::NeedsHumanReview,
                "Some tests could not run, or none covers a part of the patch.".to_owned(),
            ),
            _ if inspection.misses_finding => (
                Self::NeedsHumanReview,
                "The patch changes none of the files that the finding cites.".to_owned(),
            ),
            _ if !inspection.unparsed.is_empty() => {
                let files = inspection.unparsed.join(", ");
                (
                    Self::NeedsHumanReview,
                    format!("Callers could not be checked, since this does not parse: {files}."),
                )
            }
            _ if !inspection.lost_definitions.is_empty() => {
                let lost = inspection.lost_definitions.join(", ");
                (Self::NeedsHumanReview, format!("The patch removes what the finding is not about: {lost}."))
            }
            (_, Opinion::Unsure) => {
                (Self::NeedsHumanReview, format!("A test proves the patch, but no re-review agrees. {said}"))
            }
            (_, Opinion::PartlyFixed) => {
                (Self::PartiallyResolved, format!("Part of the finding remains. {said}"))
            }
            _ if re_review.is_some_and(|it| !it.new_risks.is_empty()) => (
                Self::PartiallyResolved,
                "The finding is fixed, but the re-review sees a new risk.".to_owned(),
            ),
            _ if proof.breaks_lint => (
                Self::PartiallyResolved,
                "The finding is fixed, but the patch fails the project's lint.".to_owned(),
            ),
            (ProofKind::Proven, Opinion::Fixed) => {
                (Self::Resolved, format!("{} No caller is broken, and the re-review agrees.", proof.reason))
            }
        };
        (resolution, reason.trim_end().to_owned())
    }

    pub fn verdict(self) -> Verdict {
        let (tone, text) = match self {
            Self::Resolved => (Tone::Clean, "Resolved by this patch"),
            Self::PartiallyResolved => (Tone::Incomplete, "Partly resolved"),
            Self::NotResolved => (Tone::Findings, "Not resolved"),
            Self::VerificationFailed => (Tone::Failed, "Verification failed"),
            Self::NeedsHumanReview => (Tone::Incomplete, "Needs human review"),
        };
        Verdict { tone, text: text.to_owned() }
    }
}

impl Verdict {
    /// `outdated`: the pull request has a newer head than the session.
    pub fn of_fix(status: FixStatus, resolution: Option<Resolution>, outdated: bool) -> Self {
        let plain = |tone, text: &str| Self { tone, text: text.to_owned() };
        let verdict = match (status, resolution) {
            (FixStatus::Completed, Some(resolution)) => resolution.verdict(),
            (FixStatus::Completed | FixStatus::Failed, _) => plain(Tone::Failed, "Fix failed"),
            (FixStatus::Proposing, _) => plain(Tone::Busy, "Preparing a patch"),
            (FixStatus::Proving, _) => plain(Tone::Busy, "Testing the patch"),
            (FixStatus::AwaitingConfirmation, _) => plain(Tone::Incomplete, "Waiting for confirmation"),
            (FixStatus::Proposed, _) => plain(Tone::Incomplete, "Proposed, not tested"),
            (FixStatus::Cancelled, _) => return plain(Tone::Neutral, "Cancelled"),
            (FixStatus::RolledBack, _) => return plain(Tone::Neutral, "Rolled back"),
            (FixStatus::Stale, _) => return plain(Tone::Neutral, "Stale"),
        };
        if outdated {
            plain(Tone::Neutral, &format!("Stale: {}", verdict.text.to_lowercase()))
        } else {
            verdict
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `flaws` may hold: gap, elsewhere, unparsed, lost, risk, lint.
    fn resolve(proof: ProofKind, opinion: Option<Opinion>, flaws: &str) -> Resolution {
        let one_if = |flaw| Vec::from_iter(flaws.contains(flaw).then(|| "x".to_owned()));
        let proof = Proof {
            breaks_lint: flaws.contains("lint"),
            has_gaps: flaws.contains("gap"),
            ..Proof::without_run(proof, "")
        };
        let inspection = Inspection {
            misses_finding: flaws.contains("elsewhere"),
            unparsed: one_if("unparsed"),
            lost_definitions: one_if("lost"),
            ..Inspection::default()
        };
        let (source, reason, new_risks) = (FindingSource::Model, String::new(), one_if("risk"));
        let re_review = opinion.map(|opinion| ReReview { source, opinion, reason, new_risks });
        Resolution::of(&proof, &inspection, re_review.as_ref()).0
    }

    #[test]
    fn each_resolution_follows_its_rule() {
        use {Opinion::*, ProofKind::*, Resolution::*};
        for (proof, opinion, flaws, expected) in [
            (Proven, Some(Fixed), "", Resolved),
            (Rejected, Some(Fixed), "", VerificationFailed),
            (Failed, Some(Fixed), "", VerificationFailed),
            (Unproven, Some(Fixed), "", NeedsHumanReview),
            (Unproven, Some(NotFixed), "", NeedsHumanReview),
            (TestsPass, Some(Fixed), "", NeedsHumanReview),
            (TestsPass, Some(NotFixed), "", NotResolved),
            (Proven, Some(NotFixed), "lost", NotResolved),
            (Proven, Some(Fixed), "lost", NeedsHumanReview),
            (Proven, Some(Fixed), "unparsed", NeedsHumanReview),
            (Proven, Some(Fixed), "gap", NeedsHumanReview),
            (Proven, Some(Fixed), "elsewhere", NeedsHumanReview),
            (Proven, Some(Unsure), "", NeedsHumanReview),
            (Proven, None, "", NeedsHumanReview),
            (Proven, Some(PartlyFixed), "", PartiallyResolved),
            (Proven, Some(Fixed), "risk", PartiallyResolved),
            (Proven, Some(Fixed), "lint", PartiallyResolved),
        ] {
            assert_eq!(resolve(proof, opinion, flaws), expected, "{proof} {opinion:?} {flaws}");
        }
    }

    #[test]
    fn only_a_proven_patch_that_a_re_review_accepts_on_the_current_head_looks_clean() {
        let mut clean = Vec::new();
        for &proof in ProofKind::ALL {
            for opinion in Opinion::ALL.iter().copied().map(Some).chain([None]) {
                for flaws in ["", "gap", "elsewhere", "unparsed", "lost", "risk", "lint"] {
                    let resolution = Some(resolve(proof, opinion, flaws));
                    let states = FixStatus::ALL.iter().flat_map(|status| [(*status, false), (*status, true)]);
                    let green = states.filter(|(status, old)| {
                        Verdict::of_fix(*status, resolution, *old).tone == Tone::Clean
                    });
                    clean.extend(green.map(|state| (proof, opinion, flaws, state)));
                }
            }
        }
        assert_eq!(clean, [(ProofKind::Proven, Some(Opinion::Fixed), "", (FixStatus::Completed, false))]);
    }
}
