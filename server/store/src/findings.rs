//! A pull request's findings, followed from run to run. Lock the pull request before changing one.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use sea_query::{ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{
    Actor, Decision, DecisionKind, DismissedFinding, Fate, Finding, FindingId, FindingSource, FindingState,
    PullId, RepoId, Report, RunId, Timestamp, keywords,
};
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Refusal, Result, Run, Tx, now};

const TABLE: &str = "findings";
const HISTORY: &str = "finding_history";

keywords! {
    pub enum FindingEvent { Raised, Fixed, Outdated, Reopened, Accepted, Dismissed, Undone }
}

word_fields!(FindingState, FindingEvent);
json_fields!(Actor, Decision, Finding);

record!(
    "findings",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct TrackedFinding {
        pub id: FindingId,
        pub repo_id: RepoId,
        #[serde(skip)]
        pub pull_id: PullId,
        pub state: FindingState,
        pub decision: Option<Decision>,
        /// As the last run that had it reported it.
        #[serde(flatten)]
        pub finding: Finding,
        pub first_run_id: RunId,
        pub last_run_id: RunId,
    }
);

record!(
    "finding_history",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct HistoryEntry {
        pub event: FindingEvent,
        /// The run that did it, unless a person did.
        pub run_id: Option<RunId>,
        pub actor: Option<Actor>,
        /// A person's reason, or a review's: untrusted.
        pub detail: Option<String>,
        pub at: Timestamp,
    }
);

impl TrackedFinding {
    /// The reason, if it is dismissed.
    pub fn dismissal(&self) -> Option<&str> {
        self.decision.as_ref()?.dismissal()
    }

    /// Whether it still asks for someone's attention.
    pub fn is_open(&self) -> bool {
        self.state == FindingState::Open && self.dismissal().is_none()
    }

    /// Whether more than a person's own model stands behind it. `runs` are all of its pull request.
    pub(crate) fn counts(&self, runs: &[Run]) -> bool {
        let had_it = |run: &&Run| (self.first_run_id..=self.last_run_id).contains(&run.id);
        self.finding.source != FindingSource::Model || runs.iter().filter(had_it).any(|run| !run.is_private())
    }

    pub fn as_dismissed(&self) -> Option<DismissedFinding> {
        Some(DismissedFinding { reason: self.dismissal()?.to_owned(), finding: self.finding.clone() })
    }
}

/// The reason of each dismissal, by fingerprint.
pub fn dismissals(findings: &[TrackedFinding]) -> HashMap<&str, &str> {
    findings.iter().filter_map(|row| Some((row.finding.fingerprint.as_str(), row.dismissal()?))).collect()
}

impl Db {
    pub async fn finding(&mut self, id: FindingId) -> Result<Option<TrackedFinding>> {
        self.find(is("id", &id)).await
    }

    /// In every state. The most severe first, and then the oldest.
    pub async fn findings_of(&mut self, pull: PullId) -> Result<Vec<TrackedFinding>> {
        let mut findings: Vec<TrackedFinding> =
            self.all(select::<TrackedFinding>().and_where(is("pull_id", &pull))).await?;
        findings.sort_by_key(|row| (Reverse(row.finding.severity), row.id));
        Ok(findings)
    }

    /// The oldest first.
    pub async fn finding_history(&mut self, id: FindingId) -> Result<Vec<HistoryEntry>> {
        self.all(select::<HistoryEntry>().and_where(is("finding_id", &id)).order_by("id", Order::Asc)).await
    }
}

impl Tx {
    /// The fingerprints of what a model that the maintainers chose has raised or kept open, if this run is on someone's own.
    /// An author could otherwise close a finding with a model that always says yes.
    pub(crate) async fn guarded_from(
        &mut self,
        run: &Run,
        known: &[TrackedFinding],
    ) -> Result<HashSet<String>> {
        let runs = if run.is_private() { self.runs_of(run.pull_id).await? } else { Vec::new() };
        let is_guarded = |row: &&TrackedFinding| {
            (row.state, row.finding.source) == (FindingState::Open, FindingSource::Model) && row.counts(&runs)
        };
        Ok(known.iter().filter(is_guarded).map(|row| row.finding.fingerprint.clone()).collect())
    }

    /// Brings the rows, which were `known` before, into line with a run that is just ending.
    pub(crate) async fn track_findings(
        &mut self,
        run: &Run,
        report: &Report,
        known: &[TrackedFinding],
        guarded: &HashSet<String>,
    ) -> Result<()> {
        let mut unseen: HashMap<_, _> = known.iter().map(|row| (&row.finding.fingerprint, row)).collect();
        let mut met = HashSet::new();
        for finding in report.standing().filter(|finding| met.insert(&finding.fingerprint)) {
            let seen = values!["state" => FindingState::Open, "finding" => *finding, "last_run_id" => run.id];
            let Some(row) = unseen.remove(&finding.fingerprint) else {
                let identity = values![
                    "repo_id" => run.repo_id,
                    "pull_id" => run.pull_id,
                    "fingerprint" => finding.fingerprint,
                    "first_run_id" => run.id,
                ];
                let id = self.insert(TABLE, [identity, seen].concat()).await?;
                self.note_review(id, FindingEvent::Raised, run.id, None).await?;
                continue;
            };
            let seen =
                if guarded.contains(&finding.fingerprint) { values!["last_run_id" => run.id] } else { seen };
            self.update(TABLE, is("id", &row.id), seen).await?;
            if row.state != FindingState::Open {
                self.note_review(row.id, FindingEvent::Reopened, run.id, None).await?;
            }
        }

        let fates: HashMap<_, _> = report.earlier.iter().map(|one| (&one.finding.fingerprint, one)).collect();
        let is_gone = |row: &&TrackedFinding| {
            row.state == FindingState::Open
                && unseen.contains_key(&row.finding.fingerprint)
                && report.may_close(&row.finding, guarded)
                && fates
                    .get(&row.finding.fingerprint)
                    .map_or(row.dismissal().is_some(), |it| it.fate != Fate::StillOpen)
        };
        for row in known.iter().filter(is_gone) {
            let earlier = fates.get(&row.finding.fingerprint);
            let (state, event) = match earlier.map(|earlier| earlier.fate) {
                Some(Fate::Fixed) => (FindingState::Fixed, FindingEvent::Fixed),
                _ => (FindingState::Outdated, FindingEvent::Outdated),
            };
            self.update(TABLE, is("id", &row.id), values!["state" => state]).await?;
            self.note_review(row.id, event, run.id, earlier.map(|earlier| earlier.detail.clone())).await?;
        }
        Ok(())
    }

    async fn note_review(
        &mut self,
        id: FindingId,
        event: FindingEvent,
        run: RunId,
        detail: Option<String>,
    ) -> Result<()> {
        let entry =
            values!["finding_id" => id, "event" => event, "run_id" => run, "detail" => detail, "at" => now()];
        self.insert::<i64>(HISTORY, entry).await.map(drop)
    }

    /// Records a person's decision, or with `None` undoes the one that stands. Saying the same twice
    /// changes nothing. Returns the finding as it is then.
    pub async fn decide(
        &mut self,
        finding: &TrackedFinding,
        actor: &Actor,
        decided: Option<(DecisionKind, Option<String>)>,
    ) -> Result<Option<TrackedFinding>> {
        let pull = self.lock_pull(finding.pull_id).await?;
        let Some((pull, row)) = pull.zip(self.lock::<TrackedFinding>(is("id", &finding.id)).await?.pop())
        else {
            return Ok(None);
        };
        if decided.is_some() && row.state != FindingState::Open {
            return Refusal::Conflict
                .because(format!("The finding is {}, so there is nothing to decide.", row.state));
        }
        if matches!(decided, Some((DecisionKind::Dismissed, _)))
            && !actor.may_clear_gate(pull.request.as_ref())
            && self.gate_rules_for(&pull).await?.fails_on(&row.finding)
        {
            return Refusal::Forbidden.because(
                "This finding fails the gate, so dismissing it takes a maintainer who is not the pull request's author.",
            );
        }
        let decision = decided.map(|(kind, reason)| Decision { kind, reason, by: actor.clone(), at: now() });
        let gist = |decision: &Decision| (decision.kind, decision.reason.clone(), decision.by.clone());
        if row.decision.as_ref().map(gist) == decision.as_ref().map(gist) {
            return Ok(Some(row));
        }
        self.update(TABLE, is("id", &row.id), values!["decision" => decision]).await?;
        let event = match decision.as_ref().map(|decision| decision.kind) {
            Some(DecisionKind::Accepted) => FindingEvent::Accepted,
            Some(DecisionKind::Dismissed) => FindingEvent::Dismissed,
            None => FindingEvent::Undone,
        };
        let reason = decision.as_ref().and_then(|decision| decision.reason.clone());
        let entry = values!["finding_id" => row.id, "event" => event, "actor" => *actor, "detail" => reason, "at" => now()];
        self.insert::<i64>(HISTORY, entry).await?;

        let row = TrackedFinding { decision, ..row };
        self.follow_dismissal(&row).await?;
        self.republish(row.pull_id).await?;
        // A run on other commits stays as it was then, unless it is the last to have the finding.
        let current = is("pull_id", &row.pull_id).and(is("stale", &false).or(is("id", &row.last_run_id)));
        let runs: Vec<Run> = self.all(select::<Run>().and_where(current).order_by("id", Order::Asc)).await?;
        let findings = self.findings_of(row.pull_id).await?;
        for run in runs.iter().filter(|run| run.tally.is_some()) {
            let mut report = self.report(run).await?;
            report.apply_dismissals(&dismissals(&findings));
            self.save_report(run, &report).await?;
        }
        Ok(Some(row))
    }
}
