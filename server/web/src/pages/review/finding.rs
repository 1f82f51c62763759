//! How a finding is shown: on the overview, in the diff, and on its own page.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use askama::Template;
use tracegate_domain::{
    CheckKind, CheckOutcome, DecisionKind, Evidence, Finding, FindingCheck, FindingOrigin, FindingSource,
    FindingState, Fold, MAX_REASON_CHARACTERS, Report, Verdict,
};
use tracegate_index::highlight;
use tracegate_store::{Fix, Run, TrackedFinding};

use super::Viewing;
use crate::changes;
use crate::error::Result;
use crate::view::diff::DiffLink;
use crate::view::markdown::to_html;
use crate::view::trace::Trace;
use crate::view::{Linked, When, counted, words};

/// What the cards of one run's findings need.
pub struct Cards<'a> {
    page: &'a Viewing,
    run: &'a Run,
    report: &'a Report,
    trace: Arc<Trace>,
    /// All of the pull request, and the position of each by its fingerprint.
    rows: Vec<TrackedFinding>,
    positions: HashMap<String, usize>,
    changed: HashSet<&'a str>,
    /// The newest first.
    fixes: Vec<Fix>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Overview,
    /// Under the lines that it quotes.
    Diff,
    OwnPage,
}

#[derive(Template)]
#[template(path = "review/finding.html")]
pub struct Card<'a> {
    pub run: &'a Run,
    pub trace: &'a Trace,
    pub finding: &'a Finding,
    pub row: Option<&'a TrackedFinding>,
    /// Its position in the run's report.
    pub index: Option<usize>,
    pub setting: Setting,
    pub file_is_changed: bool,
    pub can_act: bool,
    /// The page and the verdict of its newest Fix Session.
    pub fix: Option<(String, Verdict)>,
    /// Where a decision leads back to.
    pub back: String,
}

/// A run's findings on the overview, with those of its pull request that are set apart.
#[derive(Template)]
#[template(path = "review/findings.html")]
pub struct Listing<'a> {
    cards: &'a Cards<'a>,
    /// Positions in the report.
    shown: Vec<usize>,
    folded: Vec<usize>,
    /// Open, though this run does not report them.
    unconfirmed: Vec<&'a TrackedFinding>,
    dismissed: Vec<&'a TrackedFinding>,
    closed: Vec<&'a TrackedFinding>,
    offers_prompt: bool,
}

impl<'a> Cards<'a> {
    pub async fn load(page: &'a Viewing, run: &'a Run, report: &'a Report) -> Result<Self> {
        let rows = page.app.store.db().findings_of(page.pull.id).await?;
        Ok(Self {
            positions: rows.iter().map(|row| row.finding.fingerprint.clone()).zip(0..).collect(),
            changed: report.files.iter().map(|entry| entry.path.as_str()).collect(),
            trace: changes::trace_outline(&page.app, run).await?,
            fixes: page.app.store.db().fixes_in(page.pull.id).await?,
            rows,
            page,
            run,
            report,
        })
    }

    /// `index` is the finding's position in the report.
    pub fn card(&self, index: &usize, in_diff: bool) -> Card<'_> {
        let finding = &self.report.findings[*index];
        let row = self.positions.get(&finding.fingerprint).map(|position| &self.rows[*position]);
        let fix = row.and_then(|row| self.fixes.iter().find(|fix| fix.finding_id == row.id));
        Card {
            run: self.run,
            trace: &self.trace,
            finding,
            row,
            fix: fix.map(|fix| (fix.url(), fix.verdict(&self.page.pull))),
            index: Some(*index),
            setting: if in_diff { Setting::Diff } else { Setting::Overview },
            file_is_changed: self.changed.contains(finding.path.as_str()),
            can_act: self.page.can_act(),
            back: if in_diff { self.run.diff_url(&finding.path) } else { self.run.url() },
        }
    }

    pub fn listing(&self) -> Listing<'_> {
        let findings = &self.report.findings;
        let reported: HashSet<_> = findings.iter().map(|finding| &finding.fingerprint).collect();
        let apart = |wanted: &dyn Fn(&TrackedFinding) -> bool| -> Vec<_> {
            let known = self.rows.iter().filter(|row| row.first_run_id <= self.run.id);
            known.filter(|row| !reported.contains(&row.finding.fingerprint) && wanted(row)).collect()
        };
        let is_newest = self.page.pull.latest_run_id == Some(self.run.id);
        let (shown, folded) = (0..findings.len()).partition(|index| findings[*index].folded.is_none());
        Listing {
            unconfirmed: apart(&|row| is_newest && row.is_open()),
            dismissed: apart(&|row| row.dismissal().is_some()),
            closed: apart(&|row| row.dismissal().is_none() && row.state != FindingState::Open),
            offers_prompt: is_newest
                && self.rows.iter().any(|row| row.is_open() && row.finding.folded.is_none()),
            cards: self,
            shown,
            folded,
        }
    }
}

impl Listing<'_> {
    fn closed_as(&self, state: FindingState) -> usize {
        self.closed.iter().filter(|row| row.state == state).count()
    }
}

impl Card<'_> {
    /// A model's finding names every check, also one that it was never put to.
    fn checks(&self) -> Vec<FindingCheck> {
        let is_missing = |kind: &&CheckKind| {
            self.finding.source == FindingSource::Model
                && self.finding.checks.iter().all(|check| check.kind != **kind)
        };
        let missing = CheckKind::ALL.iter().filter(is_missing);
        let missing = missing.map(|kind| FindingCheck::new(*kind, CheckOutcome::NotRun, ""));
        self.finding.checks.iter().cloned().chain(missing).collect()
    }

    /// How it stands with the reviews, as of this run.
    fn standing(&self, row: &TrackedFinding) -> &'static str {
        match row.state {
            FindingState::Open if row.first_run_id == self.run.id => "new",
            FindingState::Open => "still open",
            FindingState::Fixed => "since fixed",
            FindingState::Outdated => "since outdated",
        }
    }
}

/// The class that gives a check its mark.
fn mark(outcome: &CheckOutcome) -> &'static str {
    match outcome {
        CheckOutcome::Passed => "done",
        CheckOutcome::Inconclusive => "stopped",
        CheckOutcome::NotRun => "pending",
    }
}

fn fold_label(fold: &Fold) -> &'static str {
    match fold {
        Fold::Style => "style",
        Fold::BelowFloor => "below the severity floor",
        Fold::Note => "note",
    }
}

/// The numbered, highlighted lines of a quotation.
pub fn quoted_lines(evidence: &Evidence) -> Vec<(u32, String)> {
    (evidence.start_line..).zip(highlight(&evidence.path, &evidence.quote)).collect()
}
