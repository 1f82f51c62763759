//! Reads the diffs in batches, side by side, each in a conversation with tools.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use rayon::iter::Either;
use rayon::prelude::*;
use tracegate_domain::{Cause, CauseKind, Node, StepOutcome, counted};
use tracegate_llm::{Model, estimate_tokens};

use super::context_resolver::Context;
use crate::advisor;
use crate::allowance::Allowance;
use crate::batch::{self, Batch};
use crate::conversation::Conversation;
use crate::diff::{self, Piece};
use crate::draft::{Analysis, Draft};
use crate::ledger::Ledger;
use crate::outages::Outages;
use crate::prompt::{fenced, file_row, prose, section};
use crate::session::Session;
use crate::view::Unreadable;
use crate::{briefing, related};

/// How often a batch that proved too much is halved.
const MAX_SPLITS: usize = 4;

/// In the order of the batches, whichever finished first.
#[derive(Default)]
pub struct Analyses {
    pub drafts: Vec<Draft>,
    /// Each with the first file of its batch.
    pub summaries: Vec<(usize, String)>,
    /// Changed files, by position, that were not read whole.
    pub failures: Vec<(usize, Cause)>,
}

struct Analyst<'a> {
    session: &'a Session,
    model: &'a Model,
    focus: Vec<String>,
    context: &'a Context,
    files: Vec<String>,
    outages: Outages,
}

pub async fn run(
    session: &Session,
    model: &Model,
    focus: &[String],
    context: &Context,
    ledger: &mut Ledger,
) -> Analyses {
    if ledger.pending().is_empty() {
        session.trace.skip(Node::CodeAnalyst, "No file is left for a model to read.");
        return Analyses::default();
    }
    let allowance = Allowance::for_analyst(&session.view, model.prompt_room());
    let (batches, failures) = prepare(session, ledger.pending(), allowance.diff()).await;
    ledger.decide(failures.iter().map(|(file, cause)| (*file, Some(cause))));
    if batches.is_empty() {
        session.trace.start(Node::CodeAnalyst).end(StepOutcome::Failed, "No changed file could be read.");
    }

    let focus = focus.iter().flat_map(|question| prose(question)).collect();
    let files = ledger.entries().iter().map(file_row).collect();
    let analyst = Analyst { session, model, focus, context, files, outages: Outages::default() };
    let mut batches_of: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    let mut work = Vec::new();
    for (position, batch) in batches.iter().enumerate() {
        batch.files().for_each(|file| _ = batches_of.entry(file).or_default().insert(position));
        let review = analyst.review(batch.clone(), (position + 1).to_string(), &allowance, 0);
        work.push(async move { (position, review.await) });
    }

    let mut finished: BTreeMap<usize, Analyses> = BTreeMap::new();
    let mut work = stream::iter(work).buffer_unordered(model.parallel_calls());
    while let Some((position, analyses)) = work.next().await {
        finished.insert(position, analyses);
        let files: BTreeSet<usize> = batches[position].files().collect();
        ledger.decide(files.into_iter().filter_map(|file| {
            let parts: Vec<_> =
                batches_of[&file].iter().map(|part| finished.get(part)).collect::<Option<_>>()?;
            let failure = parts.iter().flat_map(|part| &part.failures).find(|(failed, _)| *failed == file);
            Some((file, failure.map(|(_, cause)| cause)))
        }));
    }
    finished.into_values().fold(Analyses { failures, ..Analyses::default() }, Analyses::followed_by)
}

/// The batches, and the files that could not be read.
async fn prepare(session: &Session, files: Vec<usize>, room: usize) -> (Vec<Batch>, Vec<(usize, Cause)>) {
    let pending = files.clone();
    let prepared = session.blocking(move |view| {
        let render = |file: &usize| match diff::render(view, *file, room) {
            Ok(piece) => Ok(piece),
            Err(Unreadable::Git(cause)) => Err((*file, cause)),
            Err(other) => Err((*file, Cause::new(CauseKind::Git, other))),
        };
        let wanted = pending.par_iter().filter(|_| !view.is_closed());
        let (pieces, failures) =
            wanted.map(render).partition_map(|result| result.map_or_else(Either::Right, Either::Left));
        (batch::pack(pieces, &view.input.changes, room), failures)
    });
    let all_failed = |cause: Cause| (Vec::new(), files.iter().map(|file| (*file, cause.clone())).collect());
    prepared.await.unwrap_or_else(all_failed)
}

impl Analyses {
    fn failed(batch: &Batch, cause: &Cause) -> Self {
        Self { failures: batch.files().map(|file| (file, cause.clone())).collect(), ..Self::default() }
    }

    fn followed_by(mut self, later: Self) -> Self {
        self.drafts.extend(later.drafts);
        self.summaries.extend(later.summaries);
        self.failures.extend(later.failures);
        self
    }
}

impl Analyst<'_> {
    async fn review(&self, batch: Batch, number: String, allowance: &Allowance, splits: usize) -> Analyses {
        let step = self.session.trace.start_part(Node::CodeAnalyst, &number, &self.title(&batch));
        if let Some(cause) = &self.outages.lasting() {
            step.end(StepOutcome::Failed, &format!("Not sent, as the provider keeps failing. {cause}"));
            return Analyses::failed(&batch, cause);
        }
        let Allowance { instructions, tools, room, .. } = allowance;
        let shared = &self.shared(&batch, allowance);
        let conversation = Conversation { model: self.model, step: &step, instructions, shared, room: *room };
        let question = self.question(&batch, allowance, shared);
        let failure = match conversation.explore(self.session, &question, tools, &Analysis::problem).await {
            Ok(Analysis { summary, findings }) => {
                self.outages.note(None);
                let drafts: Vec<_> = findings.into_iter().map(|claim| Draft::new(claim, &step.key)).collect();
                step.done(format!("Drafted {}. {summary}", counted(drafts.len(), "finding")).trim_end());
                let summaries = batch.files().next().map(|first| (first, summary)).into_iter().collect();
                return Analyses { drafts, summaries, failures: Vec::new() };
            }
            Err(failure) => failure,
        };

        let cause = failure.cause();
        let retry = match batch.halved() {
            _ if !failure.is_too_much() || tools.is_empty() || splits == MAX_SPLITS => None,
            Some(parts) => {
                Some((format!("in {} parts", parts.len()), parts, allowance.halved(&self.session.view)))
            }
            None => Some((
                "without tools".to_owned(),
                vec![batch.clone()],
                allowance.without_tools(&self.session.view),
            )),
        };
        let Some((how, parts, smaller)) = retry else {
            self.outages.note(Some(&cause));
            step.end(StepOutcome::Failed, &cause.message);
            return Analyses::failed(&batch, &cause);
        };
        step.end(StepOutcome::Failed, &format!("{cause} It is tried again {how}."));
        let mut analyses = Analyses::default();
        for (position, part) in (1..).zip(parts) {
            let review = self.review(part, format!("{number}-{position}"), &smaller, splits + 1);
            analyses = analyses.followed_by(Box::pin(review).await);
        }
        analyses
    }

    fn paths(&self, batch: &Batch) -> Vec<&str> {
        let changes = &self.session.view.input.changes;
        batch.files().flat_map(|file| changes[file].versions()).map(|version| version.path.as_str()).collect()
    }

    fn title(&self, batch: &Batch) -> String {
        let first = batch.files().next().map_or("", |file| self.session.view.input.changes[file].path());
        match batch.files().collect::<BTreeSet<_>>().len() {
            1 => format!("{}: {first}", Node::CodeAnalyst.label()),
            files => format!("{}: {first} and {} more", Node::CodeAnalyst.label(), files - 1),
        }
    }

    /// The start of the question. It is the same for all batches, so that a provider can cache it.
    fn shared(&self, batch: &Batch, allowance: &Allowance) -> String {
        let (note, has_others) = (allowance.note(), batch.pieces.len() < self.files.len());
        [
            self.session.subject_section(note),
            section("Questions from the planner", self.focus.iter().cloned(), note),
            section("All changed files", self.files.iter().take_while(|_| has_others).cloned(), note),
        ]
        .concat()
    }

    fn question(&self, batch: &Batch, allowance: &Allowance, shared: &str) -> String {
        let view = &*self.session.view;
        let start = shared.to_owned() + &briefing::sections(view, &self.paths(batch), allowance);
        let start = start + &advisor::for_analyst(view, &self.context.claims, batch, allowance.note());
        let room = allowance.related(estimate_tokens(&start) + batch.tokens());
        let related = related::rows(view, self.context, batch, room);
        [
            start,
            section("Related code, after the change", related, usize::MAX),
            format!("## The diff to review\n{}", fenced(batch.pieces.iter().flat_map(Piece::lines))),
            "\nReview this diff, and end with the JSON object.\n".to_owned(),
        ]
        .concat()
    }
}
