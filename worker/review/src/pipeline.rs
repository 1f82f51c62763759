//! The order of the nodes. One that fails is noted, and the rest go on with what there is.

use std::sync::Arc;

use tracegate_domain::{
    Cause, CauseKind, ChangedSymbol, Coverage, FileChange, LedgerEntry, Node, Report, RunStatus,
};
use tracegate_index::changed_symbols;
use tracegate_llm::{Model, mask};

use crate::ledger::Ledger;
use crate::nodes::context_resolver::Context;
use crate::nodes::verifier::Verified;
use crate::nodes::{
    code_analyst, context_resolver, planner, report_composer, repository_retriever, risk_reviewer, verifier,
};
use crate::outcome::{self, NodeFailure};
use crate::session::Session;
use crate::trace::Trace;
use crate::view::{Side, View};
use crate::{Input, Recorder, triage};

/// Reviews the change from `input.merge_base` to `input.head`. Dropping the future cancels the review.
///
/// It cannot fail: whatever goes wrong is in the report's status, cause and ledger.
pub async fn review(input: Input, model: Option<Model>, recorder: Arc<dyn Recorder>) -> Report {
    let session = Session::new(View::new(input), Trace(recorder));
    let (entries, symbols) = match session.blocking(survey).await {
        Ok(surveyed) => surveyed,
        Err(cause) => {
            let entries = session.view.input.changes.iter().map(LedgerEntry::pending).collect();
            let mut ledger = Ledger::open(entries, session.trace.clone());
            ledger.give_up(&cause);
            return Report { files: ledger.into_entries(), ..Report::empty(RunStatus::Failed, Some(cause)) };
        }
    };
    let ledger = Ledger::open(entries, session.trace.clone());
    let mut run = Run { session: &session, ledger, symbols, failures: Vec::new() };

    let Some(model) = model else { return run.without_model().await };
    let (verified, overview) = if run.ledger.pending().is_empty() {
        run.skip_from(Node::Planner, "No changed file is for a model to read.");
        (Verified::default(), None)
    } else {
        run.with_model(&model).await
    };
    let (status, cause) = outcome::status(run.ledger.entries(), &run.failures);
    let report = Report {
        files: run.ledger.into_entries(),
        symbols: run.symbols,
        findings: verified.findings,
        rejected: verified.rejected,
        usage: model.usage(),
        ..Report::empty(status, cause)
    };
    Report { summary: Some(outcome::summary(&report, &run.failures, overview)), ..report }
}

fn survey(view: &View) -> (Vec<LedgerEntry>, Vec<ChangedSymbol>) {
    let symbols_of = |change: &FileChange| {
        let old = change.old.as_ref().and_then(|old| view.facts(Side::Base, &old.path));
        let new = change.new.as_ref().and_then(|new| view.facts(Side::Head, &new.path));
        changed_symbols(change, old, new)
    };
    let changes = view.input.changes.iter();
    let symbols = changes.clone().flat_map(symbols_of);
    let symbols = symbols.map(|symbol| ChangedSymbol { name: mask(&symbol.name).into_owned(), ..symbol });
    (changes.map(|change| triage::entry(view, change)).collect(), symbols.collect())
}

struct Run<'a> {
    session: &'a Session,
    ledger: Ledger,
    symbols: Vec<ChangedSymbol>,
    failures: Vec<NodeFailure>,
}

impl Run<'_> {
    async fn with_model(&mut self, model: &Model) -> (Verified, Option<String>) {
        let session = self.session;
        let plan = planner::run(session, model, self.ledger.entries(), &self.symbols).await;
        let plan = self.note(Node::Planner, plan);
        let contexts = self.gather(plan.searches).await;

        let mut analyses = code_analyst::run(session, model, &plan.focus, &contexts, &mut self.ledger).await;
        self.failures.extend(analyses.failures.into_iter().map(|(_, cause)| (Node::CodeAnalyst, cause)));
        let any_reviewed = self.ledger.entries().iter().any(|file| file.coverage == Coverage::Reviewed);
        if !any_reviewed && analyses.drafts.is_empty() {
            self.skip_from(Node::RiskReviewer, "No file was reviewed.");
            return (Verified::default(), None);
        }

        let weighed = risk_reviewer::run(session, model, &mut analyses.drafts).await;
        self.note(Node::RiskReviewer, weighed);
        let verified = verifier::run(session, analyses.drafts).await;
        let verified = self.note(Node::Verifier, verified);
        let overview = report_composer::run(session, model, analyses.summaries, &verified).await;
        (verified, self.note(Node::ReportComposer, overview))
    }

    async fn without_model(mut self) -> Report {
        let cause = Cause::new(CauseKind::NoModel, "No model is configured, so no code was reviewed.");
        self.ledger.give_up(&cause);
        self.session.trace.skip(Node::Planner, &cause.message);
        self.gather(Vec::new()).await;
        self.skip_from(Node::CodeAnalyst, &cause.message);
        let report = Report::empty(RunStatus::NoModel, Some(cause));
        Report { files: self.ledger.into_entries(), symbols: self.symbols, ..report }
    }

    async fn gather(&mut self, searches: Vec<String>) -> Vec<Context> {
        let terms = repository_retriever::run(self.session, searches, self.symbols.clone()).await;
        let terms = self.note(Node::RepositoryRetriever, terms);
        let contexts = context_resolver::run(self.session, terms).await;
        self.note(Node::ContextResolver, contexts)
    }

    /// Keeps a node's failure for the status, and goes on as if the node had given nothing.
    fn note<T: Default>(&mut self, node: Node, result: Result<T, Cause>) -> T {
        result.map_err(|cause| self.failures.push((node, cause))).unwrap_or_default()
    }

    fn skip_from(&self, first: Node, why: &str) {
        Node::ALL.iter().filter(|node| **node >= first).for_each(|node| self.session.trace.skip(*node, why));
    }
}
