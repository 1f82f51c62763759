//! Has a model plan a fix, and write it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Attempt, Cause, Ending, Finding, FixPlan, Stage, TestRole};
use tracegate_index::Certainty;
use tracegate_llm::Model;
use tracegate_review::{Consultation, Input, Note, Recorder, consult};

use crate::patch::{ExactEdit, open};
use crate::{Checkout, Limits, Patch};

const MAX_TESTS_NAMED: usize = 8;
const MAX_OUTPUT_LINES: usize = 80;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["cause", "steps", "files", "test", "risks"]))]
struct Planned {
    cause: String,
    #[serde(default)]
    steps: Vec<String>,
    files: Vec<String>,
    #[serde(default)]
    test: String,
    #[serde(default)]
    risks: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["edits", "rationale"]))]
struct Edits {
    edits: Vec<ExactEdit>,
    #[serde(default)]
    rationale: String,
}

pub struct Written {
    pub patch: Patch,
    pub rationale: String,
}

/// The session's attempts so far.
pub type Earlier<'a> = &'a [Attempt];

/// `input` is that of the run which reported the finding.
pub async fn plan(
    input: Input,
    head: &Checkout,
    finding: &Finding,
    limits: Limits,
    model: &Model,
    recorder: Arc<dyn Recorder>,
) -> Result<FixPlan, Cause> {
    let consultation = Consultation {
        role: include_str!("../prompts/planner.md"),
        finding: finding.clone(),
        files: Vec::new(),
        notes: vec![suggestion(finding), Note::new("Tests near this code", nearby_tests(&input, finding))],
        task: "Plan the fix",
    };
    let check = |plan: &Planned| match plan.files.len() {
        0 => Some("The plan names no file.".to_owned()),
        count if count > limits.files => Some(format!("A patch may change at most {} files.", limits.files)),
        _ => plan
            .files
            .iter()
            .find_map(|path| open(head, relative(path)).err())
            .map(|error| error.cause().message),
    };
    let Planned { cause, steps, files, test, risks } =
        consult(input, consultation, model, recorder, &check).await?;
    Ok(FixPlan {
        cause,
        steps,
        files: files.iter().map(|path| relative(path).to_owned()).collect(),
        test,
        risks,
    })
}

/// Edits that do not apply, or break a limit, are asked for again.
pub async fn write(
    input: Input,
    head: &Checkout,
    (finding, plan, earlier): (&Finding, &FixPlan, Earlier<'_>),
    limits: Limits,
    model: &Model,
    recorder: Arc<dyn Recorder>,
) -> Result<Written, Cause> {
    let steps = plan.steps.join("\n");
    let planned = format!("Cause: {}\n{steps}\nRegression test: {}", plan.cause, plan.test);
    let mut notes = vec![Note::new("The plan", planned)];
    if let Some(last) = earlier.last() {
        let heading =
            format!("Patch {} was not accepted, and is not applied. Write a whole new one", last.number);
        notes.extend([
            Note::new(&heading, &last.diff),
            Note::new("Why it was not accepted", objection(last)),
            Note::new("The end of what its tests printed", failing_output(last)),
        ]);
    }
    let consultation = Consultation {
        role: include_str!("../prompts/author.md"),
        finding: finding.clone(),
        files: plan.files.clone(),
        notes,
        task: "Write the fix and its test",
    };
    let apply = |reply: &Edits| Patch::from_edits(head, &reply.edits, limits).map_err(|error| error.cause());
    let check = |reply: &Edits| match apply(reply) {
        Ok(patch) => {
            let is_known = earlier.iter().any(|attempt| attempt.patch_sha256 == Some(patch.sha256()));
            is_known.then(|| "This very patch was tried before.".to_owned())
        }
        Err(cause) => Some(cause.message),
    };
    let reply = consult(input, consultation, model, recorder, &check).await?;
    Ok(Written { patch: apply(&reply)?, rationale: reply.rationale })
}

fn relative(path: &str) -> &str {
    path.trim().trim_start_matches("./")
}

fn suggestion(finding: &Finding) -> Note {
    Note::new("What the review suggested", finding.suggestion.as_deref().unwrap_or_default())
}

/// Those that reach the finding's code or, failing that, the files of tests whose names are most like its file's.
fn nearby_tests(input: &Input, finding: &Finding) -> String {
    let index = &input.head_index;
    let place = index.file_id(&finding.path).map(|file| index.place_at(file, finding.start_line));
    let reaching = place.map(|place| index.tests_reaching(place, Certainty::Inferred)).unwrap_or_default();
    let symbols = reaching.iter().filter_map(|reach| index.symbol_at(reach.test));
    let mut named: Vec<_> =
        symbols.take(MAX_TESTS_NAMED).map(|it| format!("{} in {}", it.name, it.path)).collect();
    if named.is_empty() {
        let stem =
            finding.path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        let mut files: Vec<_> = index
            .files()
            .iter()
            .map(|file| &file.path)
            .filter(|path| tracegate_index::is_test_path(path))
            .collect();
        files.sort_by_key(|path| !path.contains(stem));
        named.extend(files.into_iter().take(MAX_TESTS_NAMED).cloned());
    }
    named.join("\n")
}

fn objection(attempt: &Attempt) -> String {
    let rows = attempt.proof.iter().flat_map(|proof| &proof.tests).filter(|row| row.role < TestRole::Proves);
    let rows = rows.take(MAX_TESTS_NAMED).map(|row| format!("{}: {}", row.role, row.name));
    let risks = attempt.re_review.iter().flat_map(|it| it.new_risks.clone());
    std::iter::once(attempt.reason.clone()).chain(rows).chain(risks).collect::<Vec<_>>().join("\n")
}

fn failing_output(attempt: &Attempt) -> String {
    let runs = attempt.proof.iter().flat_map(|proof| &proof.stages).filter(|run| run.stage == Stage::Patched);
    let failed = runs.flat_map(|run| &run.commands).find(|result| result.ending != Ending::Succeeded);
    let lines: Vec<_> = failed.map(|result| result.output.lines().collect()).unwrap_or_default();
    lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].join("\n")
}
