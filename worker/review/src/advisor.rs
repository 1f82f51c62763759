//! The claims about the touched code: gathered and judged by rule, and read by a model where that can add something.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_claims::{
    Case, Citation, Fact, Lead, Opinion, Proposal, Sources, gather, judge, open_to_reading,
};
use tracegate_domain::{Advisory, Bearing, Cause, Claim, EvidenceItem, EvidenceState, Node, Site, counted};
use tracegate_llm::Model;

use crate::batch::Batch;
use crate::conversation::Conversation;
use crate::prompt::{fenced, prose, row_tokens, section};
use crate::session::Session;
use crate::trace::{Step, Trace};
use crate::view::View;
use crate::{Input, Recorder};

const INSTRUCTIONS: &str = include_str!("../prompts/advisor.md");
const FOR_THE_ANALYST: &str = include_str!("../prompts/analyst_claims.md");
/// For a claim's heading and its fence.
const FRAME_TOKENS: usize = 20;

/// The advisory alone, with no review.
pub async fn advise(
    input: Input,
    model: Option<Model>,
    recorder: Arc<dyn Recorder>,
) -> Result<Advisory, Cause> {
    run(&Session::new(View::new(input), Trace(recorder)), model.as_ref()).await
}

/// The same for claims that were gathered elsewhere.
pub async fn advise_on(mut case: Case, model: Option<&Model>, recorder: Arc<dyn Recorder>) -> Advisory {
    let step = start(&Trace(recorder));
    let opinion = opinion(model, &step, &mut case).await;
    let advisory = judge(&case, opinion.as_ref());
    step.done(&advisory.summary);
    advisory
}

pub async fn run(session: &Session, model: Option<&Model>) -> Result<Advisory, Cause> {
    let step = start(&session.trace);
    let advisory = async {
        let mut case = session.blocking(case).await?;
        let opinion = opinion(model, &step, &mut case).await;
        session.blocking(move |_| judge(&case, opinion.as_ref())).await
    };
    let advisory = advisory.await;
    step.conclude(advisory, |advisory| advisory.summary.clone())
}

fn start(trace: &Trace) -> Step {
    trace.start_part(Node::ContextResolver, "claims", "Claims about the touched code")
}

async fn opinion(model: Option<&Model>, step: &Step, case: &mut Case) -> Option<Opinion> {
    Some(consult(model.filter(|_| case.leads.iter().any(is_open))?, step, case).await)
}

fn is_open(lead: &Lead) -> bool {
    lead.exhibits.iter().any(|exhibit| open_to_reading(lead, exhibit))
}

fn case(view: &View) -> Case {
    let Input { subject, repository, merge_base, head, changes, base_index, head_index, .. } = &view.input;
    let changes: Vec<_> = changes.iter().filter(|change| !view.settings().ignores(change)).cloned().collect();
    gather(Sources {
        repository,
        name: &subject.repository,
        merge_base: *merge_base,
        head: *head,
        changes: &changes,
        base_index,
        head_index,
        description: &subject.description,
        discussion: &subject.discussion,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    claims: Vec<ReadClaim>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadClaim {
    claim: usize,
    #[serde(default)]
    citations: Vec<Cited>,
    state: State,
}

#[derive(Deserialize, JsonSchema)]
struct Cited {
    evidence: usize,
    quote: String,
    shows: Shows,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Active,
    Stale,
    Conflicting,
    Unknown,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Shows {
    Needed,
    NotNeeded,
}

/// Numbers count from 1. A zero becomes a position that nothing has, for the verifier to note.
impl From<ReadClaim> for Proposal {
    fn from(read: ReadClaim) -> Self {
        let citation = |Cited { evidence, quote, shows }| {
            let bearing =
                if matches!(shows, Shows::Needed) { Bearing::Supports } else { Bearing::Undermines };
            Citation { exhibit: usize::wrapping_sub(evidence, 1), quote, bearing }
        };
        let state = match read.state {
            State::Active => EvidenceState::Active,
            State::Stale => EvidenceState::Stale,
            State::Conflicting => EvidenceState::Conflicting,
            State::Unknown => EvidenceState::Unknown,
        };
        Self {
            lead: read.claim.wrapping_sub(1),
            state,
            citations: read.citations.into_iter().map(citation).collect(),
        }
    }
}

async fn consult(model: &Model, step: &Step, case: &mut Case) -> Opinion {
    let open: Vec<_> = (1..)
        .zip(&case.leads)
        .filter(|(_, lead)| is_open(lead))
        .map(|(number, lead)| (number, lead_rows(lead)))
        .collect();
    let shown = AtomicUsize::new(0);
    let question = |mut room: usize| {
        let fits = |(_, rows): &&(usize, Vec<String>)| {
            let left = room.checked_sub(FRAME_TOKENS + rows.iter().map(|row| row_tokens(row)).sum::<usize>());
            left.inspect(|left| room = *left).is_some()
        };
        let parts: Vec<_> = open
            .iter()
            .filter(fits)
            .map(|(number, rows)| format!("## Claim {number}\n{}\n", fenced(rows)))
            .collect();
        shown.store(parts.len(), Ordering::Relaxed);
        parts.concat()
    };
    let reading = Conversation::new(model, step, INSTRUCTIONS).ask(question, &|_: &Reading| None).await;
    let unread = open.len() - shown.into_inner();
    if unread > 0 {
        case.missing.push(format!(
            "The model had no room for {}, which only the rules read.",
            counted(unread, "claim")
        ));
    }
    match reading {
        Ok(reading) => Opinion::Given(reading.claims.into_iter().map(Into::into).collect()),
        Err(failure) => Opinion::Failed(failure.cause().message),
    }
}

fn cited(label: &str, item: &EvidenceItem) -> Vec<String> {
    let day = item.day().map(|day| format!(", {day}")).unwrap_or_default();
    let own = if item.from_change { ", from this pull request" } else { "" };
    let place = if item.path.is_some() { format!(" {}", item.place()) } else { String::new() };
    std::iter::once(format!("{label} ({}{place}{day}{own}):", item.kind)).chain(prose(&item.text)).collect()
}

fn lead_rows(lead: &Lead) -> Vec<String> {
    let Lead { statement, site, exhibits, .. } = lead;
    let verb = if site.removed { "removes" } else { "alters" };
    let subject =
        format!("The change {verb} {} in {}.", site.names.first().map_or("code", String::as_str), site.path);
    let evidence = (1..).zip(exhibits).filter(|(_, exhibit)| exhibit.fact != Fact::Origin);
    let evidence = evidence.flat_map(|(number, exhibit)| cited(&format!("Evidence {number}"), &exhibit.item));
    std::iter::once(subject).chain(cited("The claim", statement)).chain(evidence).collect()
}

/// The claims about a batch's files, in at most `room` tokens. Empty if there are none.
pub fn for_analyst(view: &View, claims: &[Claim], batch: &Batch, room: usize) -> String {
    let paths: Vec<_> =
        batch.files().flat_map(|file| view.input.changes[file].versions()).map(|it| &it.path).collect();
    let rows = |claim: &Claim| {
        let Site { path, start_line, end_line, .. } = &claim.site;
        let mut rows =
            cited(&format!("{}: {path}, old lines {start_line}-{end_line}", claim.state), &claim.statement);
        let counting = claim.reasons.iter().filter(|reason| reason.bearing != Bearing::Context);
        rows.extend(counting.map(|reason| format!("- {} ({})", reason.text, reason.evidence.place())));
        rows
    };
    let rows = claims.iter().filter(|claim| paths.contains(&&claim.site.path)).flat_map(rows);
    let heading = format!("Claims about the touched code\n{}", FOR_THE_ANALYST.trim_end());
    section(&heading, rows, room.saturating_sub(row_tokens(&heading)))
}
