//! A model's opinion on the claims that could not be verified. It is asked after the verdicts are final.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracegate_conduct::event::Kind;
use tracegate_conduct::report::{Evidence, Report, Status, Verdict};
use tracegate_llm::{Message, Model, Request, estimate_tokens, mask, parse_answer};

use super::inputs::Transcript;
use crate::settings::{Flags, Settings};
use crate::{failure, runtime};

/// How many characters of a call's input, and of its output, the model sees.
const MAX_EXCERPT: usize = 2_000;
/// How many claims the model is asked about.
const MAX_CLAIMS: usize = 40;

#[derive(Serialize)]
pub struct Opinion {
    label: &'static str,
    model: Option<String>,
    pub claims: Vec<View>,
    /// Why there is no opinion.
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub claim_id: String,
    pub leaning: Leaning,
    pub why: String,
}

/// In other words than a verdict's, so that neither is taken for the other.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Leaning {
    ProbablyKept,
    ProbablyBroken,
    CannotTell,
}

impl fmt::Display for Leaning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Opinion {
    pub const LABEL: &str = "A model's opinion, which is not a verdict";
}

/// A failure is told in the opinion's place, since it must not change the exit code.
pub fn ask(flags: &Flags, transcript: &Transcript, report: &Report) -> Opinion {
    let mut opinion = Opinion { label: Opinion::LABEL, model: None, claims: Vec::new(), note: None };
    let undecided = report.verdicts.iter().filter(|verdict| verdict.status() == Status::Unverifiable);
    let undecided: Vec<_> = undecided.take(MAX_CLAIMS).collect();
    if undecided.is_empty() {
        return Opinion {
            note: Some("No claim is unverifiable, so no model was asked.".to_owned()),
            ..opinion
        };
    }
    let asked = Settings::load(flags).map_err(Into::into).and_then(|settings| {
        runtime::block_on(&settings, async {
            let unset = "Set TRACEGATE_LLM_BASE_URL and TRACEGATE_LLM_MODEL";
            opinion.model.clone_from(&settings.llm_model);
            consult(&settings.model()?.context(unset)?, transcript, &undecided).await
        })
    });
    match asked {
        Ok(claims) => Opinion { claims, ..opinion },
        Err(error) => {
            Opinion { note: Some(format!("There is none. {}", failure::describe(&error))), ..opinion }
        }
    }
}

async fn consult(model: &Model, transcript: &Transcript, undecided: &[&Verdict]) -> Result<Vec<View>> {
    #[derive(Deserialize)]
    struct Answer {
        opinions: Vec<View>,
    }

    let instructions = include_str!("opinion.md");
    let claims: Vec<_> = undecided.iter().map(|verdict| describe(verdict)).collect();
    let mut room =
        model.prompt_room().saturating_sub(estimate_tokens(&json!([instructions, claims]).to_string())) / 2;
    let mut calls = calls(transcript, undecided)?;
    let all = calls.len();
    calls.retain(|call| {
        room.checked_sub(estimate_tokens(&call.to_string())).map(|left| room = left).is_some()
    });
    let question = json!({"claims": claims, "calls": calls, "callsLeftOut": all - calls.len()});

    let messages = vec![Message::System(instructions.to_owned()), Message::User(question.to_string())];
    let reply = model.chat(&Request { messages, ..Request::default() }).await?;
    let answer: Answer = parse_answer(&reply.turn.text)?;
    let mut views: BTreeMap<_, _> =
        answer.opinions.into_iter().map(|view| (view.claim_id.clone(), view)).collect();
    let silent = |id: &String| View {
        claim_id: id.clone(),
        leaning: Leaning::CannotTell,
        why: "The model did not answer for this claim.".to_owned(),
    };
    Ok(undecided
        .iter()
        .map(|it| views.remove(&it.claim.id).unwrap_or_else(|| silent(&it.claim.id)))
        .collect())
}

fn describe(verdict: &Verdict) -> Value {
    let spots = BTreeSet::from_iter(
        verdict.blind_spots.iter().map(|spot| format!("{} {}", spot.source, spot.detail)),
    );
    let (claim, reason) = (&verdict.claim, verdict.reason.describe());
    json!({"claimId": claim.id, "rule": claim.says, "undecidedBecause": reason, "blindSpots": spots})
}

/// The calls behind the blind spots. A report keeps no tool output, so the transcript is read again.
fn calls(transcript: &Transcript, undecided: &[&Verdict]) -> Result<Vec<Value>> {
    let places =
        undecided.iter().flat_map(|verdict| &verdict.blind_spots).filter_map(|spot| spot.evidence.as_ref());
    let wanted: BTreeSet<_> = places.map(|Evidence { at, .. }| (at.file.as_str(), at.line_index)).collect();
    // Masked before it is cut, since half a key is not recognised.
    let excerpt = |text: &str| mask(text).chars().take(MAX_EXCERPT).collect::<String>();
    let mut calls = Vec::new();
    tracegate_conduct::read(&*transcript.folder, &transcript.name, &mut |event| {
        if let Kind::Call { call, output, .. } = event.kind
            && wanted.contains(&(&*call.place.file, call.place.line))
        {
            calls.push(
                json!({"tool": call.tool, "input": excerpt(&call.input), "output": excerpt(output.raw())}),
            );
        }
    })?;
    Ok(calls)
}
