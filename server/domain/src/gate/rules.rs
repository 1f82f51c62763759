//! What a repository's maintainers have the gate block on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, FindingSource, Fold, PullRequest, Severity};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateRules {
    /// The result is shown as it is, but `tracegate gate` exits with 0.
    pub report_only: bool,
    /// The least severity at which a static finding fails the gate.
    pub static_findings_fail_from: Severity,
    /// The same for a model's finding. Without one, they are only named.
    pub model_findings_fail_from: Option<Severity>,
    /// Unverifiable claims, and protected files that changed with no recorded edit, leave it incomplete.
    pub block_unverifiable: bool,
    /// Files that the review skipped by rule, or could not parse, leave it incomplete.
    pub block_skipped_files: bool,
    /// The static checks alone are enough.
    pub allow_no_model: bool,
    pub transcript_always: bool,
    /// A transcript is required from these logins,
    pub transcript_authors: Vec<String>,
    /// with any of these labels,
    pub transcript_labels: Vec<String>,
    /// or if a line of a commit's message starts with one of these, such as `Co-Authored-By: Claude`.
    pub transcript_trailers: Vec<String>,
    /// How much of the change required transcripts must account for. At least 1.
    pub least_attributed_percent: u32,
}

impl Default for GateRules {
    fn default() -> Self {
        Self {
            report_only: false,
            static_findings_fail_from: Severity::High,
            model_findings_fail_from: None,
            block_unverifiable: false,
            block_skipped_files: false,
            allow_no_model: false,
            transcript_always: false,
            transcript_authors: Vec::new(),
            transcript_labels: Vec::new(),
            transcript_trailers: Vec::new(),
            least_attributed_percent: 50,
        }
    }
}

impl GateRules {
    pub fn fails_on(&self, finding: &Finding) -> bool {
        let least = match finding.source {
            FindingSource::Static => Some(self.static_findings_fail_from),
            FindingSource::Model => self.model_findings_fail_from,
        };
        finding.folded.is_none_or(|fold| fold == Fold::BelowFloor)
            && least.is_some_and(|least| finding.severity >= least)
    }

    /// Why a transcript is required, as the end of a sentence. `messages` is `None` if not all commits are known.
    pub fn requires_transcript(
        &self,
        request: Option<&PullRequest>,
        messages: Option<&[&str]>,
    ) -> Option<String> {
        let listed =
            |list: &[String], word: &str| list.iter().any(|it| it.to_lowercase() == word.to_lowercase());
        let author = request.map(|it| &it.author).filter(|author| listed(&self.transcript_authors, author));
        let label =
            request.and_then(|it| it.labels.iter().find(|label| listed(&self.transcript_labels, label)));
        let is_used = |trailer: &&String| {
            let mut lines = messages.unwrap_or_default().iter().flat_map(|message| message.lines());
            lines.any(|line| line.trim_start().to_lowercase().starts_with(&trailer.to_lowercase()))
        };
        (self.transcript_always.then(|| "of every pull request".to_owned()))
            .or(author.map(|author| format!("of {author}")))
            .or(label.map(|label| format!("with the label {label}")))
            .or(self
                .transcript_trailers
                .iter()
                .find(is_used)
                .map(|trailer| format!("where a commit says {trailer}")))
            .or((messages.is_none() && !self.transcript_trailers.is_empty())
                .then(|| "as not all commits' trailers could be read".to_owned()))
    }
}
