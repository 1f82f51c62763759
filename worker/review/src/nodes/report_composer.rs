//! Has a model sum up the change and its verified findings. The counts beside that are ours.

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Cause, Finding, Node};
use tracegate_llm::Model;

use super::verifier::Verified;
use crate::conversation::Conversation;
use crate::draft::{self, MAX_SUMMARY_CHARACTERS};
use crate::prompt::{prose, section};
use crate::session::Session;
use crate::text::clip;

const INSTRUCTIONS: &str = include_str!("../../prompts/composer.md");
const MAX_EXPLANATION_BYTES: usize = 400;

#[derive(Deserialize, JsonSchema)]
struct Overview {
    #[serde(deserialize_with = "draft::text")]
    #[schemars(length(max = MAX_SUMMARY_CHARACTERS))]
    summary: String,
}

pub async fn run(
    session: &Session,
    model: &Model,
    mut notes: Vec<String>,
    verified: &Verified,
) -> Result<Option<String>, Cause> {
    let step = session.trace.start(Node::ReportComposer);
    notes.retain(|note| !note.is_empty());
    let findings: Vec<&Finding> = verified.findings.iter().filter(|it| it.folded.is_none()).collect();
    let overview = if findings.is_empty() && !(verified.rejected.is_empty() && verified.dismissed.is_empty())
    {
        // A model would either repeat what was rejected or dismissed, or call the change clean.
        Ok(None)
    } else if findings.is_empty() && notes.len() <= 1 {
        Ok(notes.pop())
    } else {
        let question = |room: usize| {
            let findings = section("Findings", findings.iter().flat_map(|it| finding_rows(it)), room / 2);
            [
                session.subject_section(room / 6),
                section("Notes on what changed", notes.iter().flat_map(|note| prose(note)), room / 4),
                if findings.is_empty() { "There are no findings.\n".to_owned() } else { findings },
            ]
            .concat()
        };
        let check =
            |overview: &Overview| overview.summary.is_empty().then(|| "The summary is empty.".to_owned());
        let overview = Conversation::new(&model.light(), &step, INSTRUCTIONS).ask(question, &check).await;
        overview.map(|overview| Some(overview.summary)).map_err(|failure| failure.cause())
    };
    step.conclude(overview, |overview| {
        overview.clone().unwrap_or_else(|| "The summary holds only the counts.".to_owned())
    })
}

fn finding_rows(finding: &Finding) -> Vec<String> {
    let Finding { severity, title, path, start_line, explanation, .. } = finding;
    prose(&format!(
        "[{severity}] {title} ({path}:{start_line})\n{}",
        clip(explanation, MAX_EXPLANATION_BYTES)
    ))
}
