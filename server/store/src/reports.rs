//! What a run found: its diff and its report.

use std::collections::BTreeMap;

use sea_query::ExprTrait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracegate_domain::{
    Coverage, CoverageReason, Discussion, FileChange, LedgerEntry, Memo, PullId, Report, RunId, Tally,
    TraceEvent,
};

use crate::findings::dismissals;
use crate::sql::{is, pack, unpack};
use crate::{Db, Error, Pull, Result, Run, Tx, current_attempt, now};

const CHANGES: &str = "changes";
const DISCUSSION: &str = "discussion";
const WORDING: &str = "wording";
const REPORT: &str = "report";
const MEMO: &str = "memo";
const BACKGROUND: &str = "background";

impl Db {
    pub(crate) async fn save_wording(&mut self, run: RunId, pull: &Pull) -> Result<()> {
        let description = pull.request.as_ref().map_or("", |request| &request.description);
        self.save_document(run, WORDING, &(&pull.title, description)).await
    }

    /// The title and description as they were when the run was queued. An edit since then would
    /// change every prompt, and a resumed run would pay for each call again.
    pub async fn wording(&mut self, run: RunId) -> Result<(String, String)> {
        Ok(self.document(run, WORDING).await?.unwrap_or_default())
    }

    pub async fn save_discussion(&mut self, run: RunId, discussion: &Discussion) -> Result<()> {
        self.save_document(run, DISCUSSION, discussion).await
    }

    /// As the run's first attempt fetched it.
    pub async fn discussion(&mut self, run: RunId) -> Result<Option<Discussion>> {
        self.document(run, DISCUSSION).await
    }

    pub async fn save_changes(&mut self, run: RunId, changes: &[FileChange]) -> Result<()> {
        let blobs = changes.iter().flat_map(FileChange::versions).map(|version| version.blob.into());
        self.cite(run, blobs.collect()).await?;
        self.save_document(run, CHANGES, changes).await
    }

    /// Absent until the run has fetched its commits.
    pub async fn changes(&mut self, run: RunId) -> Result<Option<Vec<FileChange>>> {
        self.document(run, CHANGES).await
    }

    /// Fixes what a run knows besides its commits, so that a resumed one sends the same requests.
    pub async fn save_background(&mut self, run: RunId, background: &impl Serialize) -> Result<()> {
        self.save_document(run, BACKGROUND, background).await
    }

    pub async fn background<T: DeserializeOwned>(&mut self, run: RunId) -> Result<Option<T>> {
        self.document(run, BACKGROUND).await
    }

    /// The newest review that a run with these settings can build on. What another model passed over, this
    /// one has yet to see.
    pub async fn earlier_review(
        &mut self,
        pull: PullId,
        settings_hash: &str,
    ) -> Result<Option<(Report, Memo)>> {
        let alike = |run: &Run| run.model.as_ref().is_some_and(|model| model.settings_hash == settings_hash);
        for run in self.runs_of(pull).await?.into_iter().filter(alike) {
            if let Some(memo) = self.document(run.id, MEMO).await? {
                return Ok(Some((self.report(&run).await?, memo)));
            }
        }
        Ok(None)
    }

    /// For a run that has not finished, or never will, this is what it had done so far.
    pub async fn report(&mut self, run: &Run) -> Result<Report> {
        let report = match run.tally {
            Some(_) => self.document(run.id, REPORT).await?,
            None => None,
        };
        let report = match report {
            Some(report) => report,
            None => Report {
                files: self.ledger_so_far(run).await?,
                ..Report::empty(run.status, run.cause.clone())
            },
        };
        Ok(Report { usage: self.usage(run.id).await?, ..report })
    }

    async fn ledger_so_far(&mut self, run: &Run) -> Result<Vec<LedgerEntry>> {
        let changes = self.changes(run.id).await?.unwrap_or_default();
        let mut ledger: BTreeMap<_, _> =
            changes.iter().map(LedgerEntry::pending).map(|entry| (entry.path.clone(), entry)).collect();
        for logged in current_attempt(&self.events(run.id, 0).await?) {
            if let TraceEvent::Ledger { entries } = &logged.event {
                ledger.extend(entries.iter().map(|entry| (entry.path.clone(), entry.clone())));
            }
        }
        // The findings of an interrupted run are lost, so none of its files counts as reviewed.
        let lost = |entry: &LedgerEntry| {
            !run.status.is_active() && matches!(entry.coverage, Coverage::Pending | Coverage::Reviewed)
        };
        let interrupted = |entry| LedgerEntry {
            coverage: Coverage::Skipped,
            reason: Some(CoverageReason::Interrupted),
            ..entry
        };
        Ok(ledger.into_values().map(|entry| if lost(&entry) { interrupted(entry) } else { entry }).collect())
    }

    async fn save_document<T: Serialize + ?Sized>(
        &mut self,
        run: RunId,
        name: &str,
        document: &T,
    ) -> Result<()> {
        let row = values!["run_id" => run, "name" => name.to_owned(), "data" => pack(document)?];
        self.upsert("run_documents", &["run_id", "name"], row).await
    }

    async fn document<T: DeserializeOwned>(&mut self, run: RunId, name: &str) -> Result<Option<T>> {
        let named = is("run_id", &run).and(is("name", &name.to_owned()));
        self.column::<Vec<u8>>("run_documents", "data", named).await?.pop().as_deref().map(unpack).transpose()
    }
}

impl Tx {
    /// Ends a run with its report, and follows its findings, unless it has ended already.
    pub async fn finish_run(&mut self, id: RunId, report: &Report) -> Result<()> {
        let run = self.run(id).await?.ok_or(Error::LeaseLost)?;
        self.lock_pull(run.pull_id).await?;
        if !self.move_run(id, report.status, report.cause.clone()).await? {
            return Ok(());
        }
        // People may have decided while the run went on.
        let (mut report, known) = (report.clone(), self.findings_of(run.pull_id).await?);
        report.apply_dismissals(&dismissals(&known));
        let guarded = self.guarded_from(&run, &known).await?;
        report.withhold_fates(&guarded);
        self.track_findings(&run, &report, &known, &guarded).await?;
        let evidence = report.standing().flat_map(|finding| &finding.evidence);
        self.cite_commits(id, evidence.map(|evidence| evidence.commit).collect()).await?;
        if report.is_worth_building_on() {
            self.save_document(id, MEMO, &report.memo).await?;
        }
        self.save_report(&run, &report).await?;
        self.notify_of_run(id).await
    }

    /// The pull request is locked.
    pub(crate) async fn save_report(&mut self, run: &Run, report: &Report) -> Result<()> {
        let tally = Tally::of(report);
        let summary = values!["tally" => tally, "reported_at" => now()];
        self.update("runs", is("id", &run.id), summary).await?;
        // Kept there, so that the inbox finds it by an index.
        let as_latest = is("id", &run.pull_id).and(is("latest_run_id", &run.id));
        self.update("pulls", as_latest, values!["worst" => tally.worst]).await?;
        self.save_document(run.id, REPORT, report).await
    }

    /// The background holds a whole earlier report, and serves only to resume.
    pub(crate) async fn forget_background(&mut self, run: RunId) -> Result<()> {
        self.delete("run_documents", is("run_id", &run).and(is("name", &BACKGROUND.to_owned())))
            .await
            .map(drop)
    }
}
