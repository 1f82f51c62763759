//! How a finding is shown, on the overview and in the diff alike.

use askama::Template;
use tracegate_domain::{Evidence, Finding, Report};
use tracegate_index::highlight;
use tracegate_store::Run;

use super::{Viewing, trace};
use crate::error::Result;
use crate::view::Linked;
use crate::view::diff::DiffLink;
use crate::view::markdown::to_html;
use crate::view::trace::Trace;

/// What the cards of one run's findings need.
pub struct Cards<'a> {
    run: &'a Run,
    report: &'a Report,
    trace: Trace,
}

#[derive(Template)]
#[template(path = "review/finding.html")]
pub struct Card<'a> {
    run: &'a Run,
    trace: &'a Trace,
    finding: &'a Finding,
    index: usize,
    /// Under the lines that it quotes.
    in_diff: bool,
    file_is_changed: bool,
}

impl<'a> Cards<'a> {
    pub async fn load(page: &'a Viewing, run: &'a Run, report: &'a Report) -> Result<Self> {
        Ok(Self { run, report, trace: trace::load(page, run).await? })
    }

    /// `index` is the finding's position in the report.
    pub fn card(&self, index: &usize, in_diff: bool) -> Card<'_> {
        let finding = &self.report.findings[*index];
        let file_is_changed = self.report.files.iter().any(|entry| entry.path == finding.path);
        Card { run: self.run, trace: &self.trace, finding, index: *index, in_diff, file_is_changed }
    }
}

/// The numbered, highlighted lines of a quotation.
fn quoted_lines(evidence: &Evidence) -> Vec<(u32, String)> {
    (evidence.start_line..).zip(highlight(&evidence.path, &evidence.quote)).collect()
}
