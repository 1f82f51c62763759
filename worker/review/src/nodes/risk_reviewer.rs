//! Weighs the drafts against the real code. It may change a severity or voice a doubt, and drops nothing.

use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Cause, Node, counted};
use tracegate_llm::Model;

use crate::anchor::{self, Anchor};
use crate::conversation::Conversation;
use crate::draft::{self, Draft};
use crate::prompt::{code_rows, fitting, prose, section, shown};
use crate::session::Session;
use crate::view::{Side, View};

const INSTRUCTIONS: &str = include_str!("../../prompts/risk_reviewer.md");
const TOKENS_PER_DRAFT: usize = 1_200;
const MAX_DRAFTS_PER_CALL: usize = 8;
/// Lines shown around a quote: the widest margin that fits.
const MARGINS: [u32; 3] = [12, 4, 0];

#[derive(Deserialize, JsonSchema)]
struct Verdicts {
    verdicts: Vec<Verdict>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["draft", "reason", "severity", "doubted"]))]
struct Verdict {
    #[serde(deserialize_with = "draft::number")]
    draft: Option<u32>,
    #[serde(deserialize_with = "draft::text")]
    reason: String,
    #[serde(deserialize_with = "draft::text")]
    #[schemars(extend("enum" = ["info", "low", "medium", "high", "critical"]))]
    severity: String,
    doubted: bool,
}

/// A draft with its code, that of its own quote first.
struct Case<'a> {
    draft: &'a mut Draft,
    anchors: Vec<Anchor>,
}

pub async fn run(session: &Session, model: &Model, drafts: &mut [Draft]) -> Result<(), Cause> {
    let copies = drafts.to_vec();
    let located =
        session.blocking(move |view| copies.iter().map(|draft| anchors(view, draft)).collect::<Vec<_>>());
    let located = match located.await {
        Ok(located) => located,
        Err(cause) => {
            return session.trace.start(Node::RiskReviewer).conclude(Err(cause), |()| String::new());
        }
    };
    // What has no real code will be rejected, whatever it weighs.
    let cases =
        drafts.iter_mut().zip(located).filter_map(|(draft, anchors)| Some(Case { draft, anchors: anchors? }));
    let mut cases: Vec<Case> = cases.collect();
    if cases.is_empty() {
        session.trace.skip(Node::RiskReviewer, "There is no finding to weigh.");
        return Ok(());
    }
    let size = (model.prompt_room() / TOKENS_PER_DRAFT).clamp(1, MAX_DRAFTS_PER_CALL);
    let is_alone = cases.len() <= size;
    let mut work = Vec::new();
    for (number, cases) in (1..).zip(cases.chunks_mut(size)) {
        work.push(weigh(session, model, cases, (!is_alone).then_some(number)));
    }
    let results: Vec<_> = stream::iter(work).buffered(model.parallel_calls()).collect().await;
    results.into_iter().collect()
}

fn anchors(view: &View, draft: &Draft) -> Option<Vec<Anchor>> {
    let own = anchor::locate(view, &draft.citation).ok()?;
    let support = draft.support.iter().filter_map(|citation| anchor::locate(view, citation).ok());
    Some(std::iter::once(own).chain(support).collect())
}

async fn weigh(
    session: &Session,
    model: &Model,
    cases: &mut [Case<'_>],
    number: Option<u32>,
) -> Result<(), Cause> {
    let node = Node::RiskReviewer;
    let step = match number {
        None => session.trace.start(node),
        Some(number) => {
            session.trace.start_part(node, &number.to_string(), &format!("{}: part {number}", node.label()))
        }
    };
    let count = cases.len() as u32;
    let question = |room: usize| {
        let each = room * 7 / 8 / cases.len();
        let blocks: String = (1..).zip(cases.iter()).map(|(number, case)| case.block(number, each)).collect();
        session.subject_section(room / 8) + &blocks
    };
    let check = |answer: &Verdicts| {
        let missing = (1..=count).find(|number| answer.on(*number).is_none());
        missing.map(|number| format!("The answer has no verdict with a severity for draft {number}."))
    };
    let answer = Conversation::new(model, &step, INSTRUCTIONS).ask(question, &check).await;
    let notes = answer.map_err(|failure| failure.cause()).map(|answer| {
        let mut notes = vec![format!("Weighed {}.", counted(cases.len(), "draft"))];
        for (number, Case { draft, .. }) in (1..).zip(cases) {
            draft.steps.push(step.key.clone());
            if let Some(note) = answer.on(number).and_then(|verdict| verdict.apply(draft)) {
                notes.push(format!("{}: {note}", draft.title));
                draft.notes.push(note);
            }
        }
        notes.join("\n")
    });
    step.conclude(notes, String::clone).map(drop)
}

impl Verdicts {
    fn on(&self, draft: u32) -> Option<&Verdict> {
        self.verdicts
            .iter()
            .find(|verdict| verdict.draft == Some(draft) && draft::severity(&verdict.severity).is_some())
    }
}

impl Verdict {
    /// Says what changed, if anything did.
    fn apply(&self, draft: &mut Draft) -> Option<String> {
        let (before, after) = (draft.severity, draft::severity(&self.severity)?);
        draft.severity = after;
        let doubt = self.doubted.then(|| "doubts this finding".to_owned());
        let change = (before != after).then(|| format!("changed the severity from {before} to {after}"));
        let acts: Vec<String> = doubt.into_iter().chain(change).collect();
        (!acts.is_empty()).then(|| format!("The Risk Reviewer {}. {}", acts.join(" and "), self.reason))
    }
}

impl Case<'_> {
    fn block(&self, number: u32, room: usize) -> String {
        let claim = format!("{} ({})\n{}", self.draft.title, self.draft.severity, self.draft.explanation);
        let code = |margin| self.anchors.iter().flat_map(move |anchor| excerpt_rows(anchor, margin));
        let code_room = room / 2;
        let fits = |margin: &u32| fitting(code(*margin), code_room).1;
        let margin = MARGINS.into_iter().find(fits).unwrap_or(0);
        section(&format!("Draft {number}"), prose(&claim), room / 3)
            + &section(&format!("Code of draft {number}"), code(margin), code_room)
    }
}

fn excerpt_rows(anchor: &Anchor, margin: u32) -> impl Iterator<Item = String> {
    let (start, end) = (anchor.evidence.start_line, anchor.evidence.end_line);
    let (role, marker) = match anchor.side {
        Side::Head => ("after the change; the draft quotes", '+'),
        Side::Base => ("before the change; the draft quotes", '-'),
    };
    let rows = anchor.text.around(start..=end, margin).flat_map(move |line| {
        code_rows(line, if anchor.is_changed(line) { marker } else { ' ' }, anchor.text.line(line))
    });
    let header = format!("FILE {} ({role} lines {start}-{end})", shown(&anchor.evidence.path));
    std::iter::once(header).chain(rows)
}
