//! The Overview tab: the summary, the findings, and what was not reviewed.

use askama::Template;
use tracegate_domain::{Coverage, CoverageReason, LedgerEntry, Report, RunStatus};
use tracegate_store::Run;

use super::Viewing;
use super::aside::Aside;
use super::finding::Cards;
use crate::error::Result;
use crate::view::diff::DiffLink;
use crate::view::markdown::to_html;
use crate::view::{Linked, counted, words};

/// The ledger has them all.
const UNREVIEWED_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "review/overview.html")]
struct Overview<'a> {
    page: &'a Viewing,
    run: &'a Run,
    report: &'a Report,
    cards: Cards<'a>,
    aside: Aside<'a>,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let report = &page.app.store.db().report(run).await?;
    let cards = Cards::load(page, run, report).await?;
    Ok(Overview { page, run, report, cards, aside: Aside { page, reviewed: Some((run, report)) } }
        .render()?)
}

impl Overview<'_> {
    fn unreviewed(&self) -> Vec<&LedgerEntry> {
        let mut entries: Vec<_> = (self.report.files.iter())
            .filter(|entry| matches!(entry.coverage, Coverage::Skipped | Coverage::Failed))
            // The verdict says it of them all.
            .filter(|entry| entry.reason != Some(CoverageReason::NoModel))
            .collect();
        entries.sort_by_key(|entry| (!entry.is_gap(), &entry.path));
        entries
    }
}
