//! Looks for the finding again, in the patched code.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Cause, Finding, FindingSource, Opinion, Proof, ReReview};
use tracegate_llm::Model;
use tracegate_review::{Consultation, Input, Note, Recorder, check_statically, consult};

use crate::Candidate;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["reason", "new_risks", "verdict"]))]
struct Reply {
    #[serde(default)]
    reason: String,
    #[serde(default)]
    new_risks: Vec<String>,
    verdict: Verdict,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Fixed,
    PartlyFixed,
    NotFixed,
    Unsure,
}

/// In a conversation that knows nothing of the one that wrote the patch. `reviewed` is the run's input.
pub async fn by_model(
    reviewed: Input,
    candidate: &Candidate,
    (finding, diff, proof): (&Finding, &str, &Proof),
    model: &Model,
    recorder: Arc<dyn Recorder>,
) -> Result<ReReview, Cause> {
    let mut finding = finding.clone();
    finding.evidence.retain(|cited| cited.commit == reviewed.head);
    let Input { subject, background, default_head, .. } = reviewed;
    let input = Input { subject, background, default_head, ..candidate.change.clone() };
    let consultation = Consultation {
        role: include_str!("../prompts/re_reviewer.md"),
        finding,
        files: Vec::new(),
        notes: vec![Note::new("The whole patch", diff), Note::new("What the tests showed", &proof.reason)],
        task: "Judge the patch",
    };
    let Reply { reason, mut new_risks, verdict } =
        consult(input, consultation, model, recorder, &|_| None).await?;
    new_risks.retain(|risk| !risk.trim().is_empty());
    let opinion = match verdict {
        Verdict::Fixed => Opinion::Fixed,
        Verdict::PartlyFixed => Opinion::PartlyFixed,
        Verdict::NotFixed => Opinion::NotFixed,
        Verdict::Unsure => Opinion::Unsure,
    };
    Ok(ReReview { source: FindingSource::Model, opinion, reason, new_risks })
}

/// Runs a static finding's rule on the pull request with the patch on top. It blocks.
pub fn by_rule(reviewed: Input, candidate: &Candidate, finding: &Finding) -> Result<ReReview, Cause> {
    let Input { repository, head, head_index, .. } = candidate.change.clone();
    let changes = repository.changes(reviewed.merge_base, head).map_err(|error| error.cause())?;
    let found =
        check_statically(Input { repository, head, head_index, changes, ..reviewed.clone() })?.findings;
    let before = check_statically(reviewed)?.findings;
    if before.iter().all(|old| (&old.rule, &old.title) != (&finding.rule, &finding.title)) {
        let reason = format!(
            "The rule `{}` does not find it without the patch either. Review the change again.",
            finding.rule
        );
        return Ok(ReReview {
            source: FindingSource::Static,
            opinion: Opinion::Unsure,
            reason,
            new_risks: Vec::new(),
        });
    }
    // Its title and place may have changed, so whatever is not another finding of the review counts as this one.
    let is_another =
        |now: &&Finding| now.title != finding.title && before.iter().any(|old| old.title == now.title);
    let (opinion, reason) =
        match found.iter().filter(|now| now.rule == finding.rule).find(|now| !is_another(now)) {
            None => (Opinion::Fixed, format!("The rule `{}` no longer finds it.", finding.rule)),
            Some(left) if left.evidence.len() < finding.evidence.len() => {
                (Opinion::PartlyFixed, format!("{}.", left.title))
            }
            Some(left) => (Opinion::NotFixed, format!("{}.", left.title)),
        };
    Ok(ReReview { source: FindingSource::Static, opinion, reason, new_risks: Vec::new() })
}
