//! The order of the nodes. One that fails is noted, and the rest go on with what there is.

use std::collections::HashSet;
use std::sync::Arc;

use tracegate_domain::{
    Advisory, Cause, CauseKind, ChangedSymbol, Coverage, Finding, LedgerEntry, Memo, Node, Report, RunStatus,
};
use tracegate_llm::{Model, mask};

use crate::continuity::memo::{self, Record, Reviewed, Stamp};
use crate::draft::Draft;
use crate::ledger::Ledger;
use crate::nodes::context_resolver::Context;
use crate::nodes::planner::Plan;
use crate::nodes::verifier::Verified;
use crate::nodes::{
    code_analyst, context_resolver, planner, report_composer, repository_retriever, risk_reviewer, verifier,
};
use crate::outcome::{self, NodeFailure};
use crate::session::Session;
use crate::trace::Trace;
use crate::view::View;
use crate::{Input, Recorder, advisor, static_checks, triage};

/// Reviews the change from `input.merge_base` to `input.head`. Dropping the future cancels the review.
///
/// It cannot fail: whatever goes wrong is in the report's status, cause and ledger.
pub async fn review(input: Input, model: Option<Model>, recorder: Arc<dyn Recorder>) -> Report {
    let session = Session::new(View::new(input), Trace(recorder));
    let entries = match session.blocking(survey).await {
        Ok(entries) => entries,
        Err(cause) => {
            let entries = session.view.input.changes.iter().map(LedgerEntry::pending).collect();
            let mut ledger = Ledger::open(entries, session.trace.clone());
            ledger.give_up(&cause);
            return Report { files: ledger.into_entries(), ..Report::empty(RunStatus::Failed, Some(cause)) };
        }
    };
    let ledger = Ledger::open(entries, session.trace.clone());
    let mut run = Run {
        session: &session,
        ledger,
        reviewed: Reviewed::default(),
        advisory: None,
        failures: Vec::new(),
    };

    let checking = static_checks::start(&session);
    let (drafts, notes) = match &model {
        Some(model) => run.analyse(model).await,
        None => run.without_model().await,
    };
    let statics = run.note(Node::Verifier, checking.await.map(Some));
    let verified = verifier::run(&session, model.as_ref(), drafts, statics, run.ledger.entries()).await;
    let verified = run.note(Node::Verifier, verified);
    let overview = run.compose(model.as_ref(), notes, &verified).await;

    let problem = session.view.settings().problem.as_ref();
    let (status, cause) = match model {
        Some(_) => outcome::status(run.ledger.entries(), &run.failures, problem),
        None => outcome::without_model(&run.failures, problem),
    };
    let Verified { findings, rejected, earlier, dismissed } = verified;
    let report = Report {
        memo: run.memo(&findings),
        symbols: symbols(&session.view, 0..session.view.input.changes.len()),
        files: run.ledger.into_entries(),
        findings,
        rejected,
        earlier,
        dismissed,
        advisory: run.advisory,
        usage: model.as_ref().map(Model::usage).unwrap_or_default(),
        ..Report::empty(status, cause)
    };
    Report { summary: model.map(|_| outcome::summary(&report, &run.failures, problem, overview)), ..report }
}

/// Also reads the settings and the changed symbols, so that no async code waits for them.
fn survey(view: &View) -> Vec<LedgerEntry> {
    view.settings();
    let entry = |(file, change)| {
        view.symbols(file);
        triage::entry(view, change)
    };
    view.input.changes.iter().enumerate().map(entry).collect()
}

fn symbols(view: &View, files: impl Iterator<Item = usize>) -> Vec<ChangedSymbol> {
    let masked =
        |symbol: &ChangedSymbol| ChangedSymbol { name: mask(&symbol.name).into_owned(), ..symbol.clone() };
    files.flat_map(|file| view.symbols(file)).map(masked).collect()
}

struct Run<'a> {
    session: &'a Session,
    ledger: Ledger,
    /// What the run before reviewed and, once the analysts are done, what this one did.
    reviewed: Reviewed,
    advisory: Option<Advisory>,
    failures: Vec<NodeFailure>,
}

impl Run<'_> {
    /// The drafts, and the analysts' notes on what changed.
    async fn analyse(&mut self, model: &Model) -> (Vec<Draft>, Vec<String>) {
        let (session, view) = (self.session, &*self.session.view);
        self.reviewed = Reviewed::recall(view, model);
        let wanted = self.ledger.pending();
        // The graph is resolved while the Planner thinks.
        let files = wanted.clone();
        let (plan, stamps) =
            tokio::join!(self.plan(model), session.blocking(move |view| memo::stamps(view, &files)));
        let plan = self.note(Node::Planner, plan);
        // Without stamps, nothing is carried over or remembered.
        let stamps: Vec<(usize, Stamp)> = wanted.into_iter().zip(stamps.unwrap_or_default()).collect();
        let record = |file: usize| self.reviewed.files.get(view.input.changes[file].path());
        let unchanged =
            stamps.iter().filter(|(file, stamp)| record(*file).is_some_and(|it| it.stamp == *stamp));
        let mut notes: Vec<(usize, String)> =
            unchanged.clone().filter_map(|(file, _)| Some((*file, record(*file)?.note.clone()?))).collect();
        self.ledger.carry_over(unchanged.map(|(file, _)| *file));

        let context = self.gather(plan.searches, Some(model)).await;
        let analyses = code_analyst::run(session, model, &plan.focus, &context, &mut self.ledger).await;
        self.failures.extend(analyses.failures.into_iter().map(|(_, cause)| (Node::CodeAnalyst, cause)));
        notes.extend(analyses.summaries);
        self.remember(stamps, &notes);

        let mut drafts = analyses.drafts;
        let weighed = risk_reviewer::run(session, model, &mut drafts).await;
        self.note(Node::RiskReviewer, weighed);
        (drafts, notes.into_iter().map(|(_, note)| note).collect())
    }

    /// Plans for the files that the run before has not read as they are now.
    async fn plan(&self, model: &Model) -> Result<Plan, Cause> {
        let (view, entries) = (&*self.session.view, self.ledger.entries());
        let is_first = self.reviewed.files.is_empty();
        let mut files = self.ledger.pending();
        files.retain(|file| !self.reviewed.has_read(view, *file));
        if files.is_empty() {
            let why = if is_first {
                "No changed file is for a model to read."
            } else {
                "No file is new to the review."
            };
            self.session.trace.skip(Node::Planner, why);
            return Ok(Plan::default());
        }
        let listed =
            if is_first { entries.to_vec() } else { files.iter().map(|it| entries[*it].clone()).collect() };
        planner::run(self.session, model, &listed, &symbols(view, files.into_iter())).await
    }

    async fn without_model(&mut self) -> (Vec<Draft>, Vec<String>) {
        let (trace, cause) = (&self.session.trace, Cause::new(CauseKind::NoModel, outcome::NO_MODEL));
        trace.skip(Node::Planner, &cause.message);
        self.gather(Vec::new(), None).await;
        self.ledger.give_up(&cause);
        [Node::CodeAnalyst, Node::RiskReviewer].into_iter().for_each(|node| trace.skip(node, &cause.message));
        Default::default()
    }

    async fn gather(&mut self, searches: Vec<String>, model: Option<&Model>) -> Context {
        let leads = repository_retriever::run(self.session, self.ledger.pending(), searches).await;
        let leads = self.note(Node::RepositoryRetriever, leads);
        let context = context_resolver::run(self.session, leads).await;
        let advisory = advisor::run(self.session, model).await;
        self.advisory = self.note(Node::ContextResolver, advisory.map(Some));
        let claims = self.advisory.iter().flat_map(|advisory| advisory.claims.clone()).collect();
        Context { claims, ..self.note(Node::ContextResolver, context) }
    }

    async fn compose(
        &mut self,
        model: Option<&Model>,
        notes: Vec<String>,
        verified: &Verified,
    ) -> Option<String> {
        let any_reviewed = self.ledger.entries().iter().any(|file| file.coverage == Coverage::Reviewed);
        let Some(model) = model.filter(|_| any_reviewed || !notes.is_empty()) else {
            self.session.trace.skip(Node::ReportComposer, "No file was reviewed.");
            return None;
        };
        let overview = report_composer::run(self.session, model, notes, verified).await;
        self.note(Node::ReportComposer, overview)
    }

    fn remember(&mut self, stamps: Vec<(usize, Stamp)>, notes: &[(usize, String)]) {
        let entries = self.ledger.entries();
        let reviewed = stamps.into_iter().filter(|(file, _)| entries[*file].coverage == Coverage::Reviewed);
        let record = |(file, stamp): (usize, Stamp)| {
            let note = notes.iter().find(|(first, _)| *first == file).map(|(_, note)| note.clone());
            (entries[file].path.clone(), Record { stamp, note })
        };
        self.reviewed.files = reviewed.map(record).collect();
    }

    /// Leaves out what a failed node touched, so that carrying it over cannot turn it into a complete review.
    fn memo(&mut self, findings: &[Finding]) -> Memo {
        let failed = |node| self.failures.iter().any(|(other, _)| *other == node);
        if failed(Node::RiskReviewer) {
            let cited = findings.iter().filter(|it| !it.carried_over).flat_map(|it| &it.evidence);
            let cited: HashSet<&String> =
                cited.map(|it| &it.path).chain(findings.iter().map(|it| &it.path)).collect();
            self.reviewed.files.retain(|path, _| !cited.contains(path));
        }
        let is_unsound =
            [Node::RepositoryRetriever, Node::ContextResolver, Node::Verifier].into_iter().any(failed);
        if is_unsound || self.reviewed.files.is_empty() { Memo::default() } else { self.reviewed.to_memo() }
    }

    /// Keeps a node's failure for the status, and goes on as if the node had given nothing.
    fn note<T: Default>(&mut self, node: Node, result: Result<T, Cause>) -> T {
        result.map_err(|cause| self.failures.push((node, cause))).unwrap_or_default()
    }
}
