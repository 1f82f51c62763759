//! The one sentence that sums up a run, the same in every page, download and terminal.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CoverageCounts, Rejection, Report, RunStatus, Severity};

/// The numbers of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// Neither folded nor dismissed.
    pub findings: usize,
    pub worst: Option<Severity>,
    pub folded: usize,
    pub dismissed: usize,
    pub rejected: usize,
    pub files: CoverageCounts,
    /// The source files that the static checks could not read.
    pub unparsed: usize,
}

impl Tally {
    pub fn of(report: &Report) -> Self {
        let counting = || report.findings.iter().filter(|finding| finding.folded.is_none());
        Self {
            findings: counting().count(),
            worst: counting().map(|finding| finding.severity).max(),
            folded: report.findings.len() - counting().count(),
            dismissed: report.dismissed.len(),
            // What a duplicate repeats is counted in its place.
            rejected: report.rejected.iter().filter(|it| it.reason != Rejection::Duplicate).count(),
            files: report.coverage(),
            unparsed: report.files.iter().filter(|entry| entry.is_unparsed()).count(),
        }
    }
}

keywords! {
    /// Only `clean` may look like approval.
    pub enum Tone { Clean, Findings, Incomplete, Failed, Busy, Neutral }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub tone: Tone,
    pub text: String,
}

impl Verdict {
    pub fn of(status: RunStatus, stale: bool, tally: &Tally) -> Self {
        let findings = counted(tally.findings, "finding");
        let so_far = if tally.findings == 0 { String::new() } else { format!(", {findings}") };
        let (tone, text) = match status {
            RunStatus::Queued => (Tone::Busy, "Queued".to_owned()),
            RunStatus::Running => (Tone::Busy, "Reviewing".to_owned()),
            RunStatus::Waiting => (Tone::Incomplete, "Waiting".to_owned()),
            RunStatus::Failed => (Tone::Failed, format!("Review failed{so_far}")),
            RunStatus::Partial => (Tone::Incomplete, format!("Partly reviewed{so_far}")),
            RunStatus::NoModel => (Tone::Incomplete, format!("Not reviewed: no model{so_far}")),
            RunStatus::Skipped => (Tone::Neutral, "Not reviewed: filtered out".to_owned()),
            RunStatus::Cancelled => (Tone::Incomplete, "Cancelled".to_owned()),
            RunStatus::Superseded => return Self { tone: Tone::Neutral, text: "Superseded".to_owned() },
            RunStatus::Complete if tally.findings > 0 => (Tone::Findings, findings),
            RunStatus::Complete => without_findings(tally),
        };
        let (tone, text) = match (tone, tally.dismissed) {
            (_, 0) => (tone, text),
            (Tone::Clean, dismissed) => (Tone::Neutral, format!("No open findings, {dismissed} dismissed")),
            (_, dismissed) => (tone, format!("{text}, {dismissed} dismissed")),
        };
        if stale {
            Self { tone: Tone::Neutral, text: format!("Stale: {}", text.to_lowercase()) }
        } else {
            Self { tone, text }
        }
    }
}

fn without_findings(tally: &Tally) -> (Tone, String) {
    let CoverageCounts { reviewed, skipped, .. } = tally.files;
    let skipped_files = counted(skipped as usize, "file");
    match (reviewed, skipped, tally.rejected) {
        (0, 0, _) => (Tone::Neutral, "No changes to review".to_owned()),
        (0, ..) => (Tone::Incomplete, format!("Nothing reviewed, {skipped_files} skipped")),
        (_, _, 1..) => (Tone::Incomplete, format!("No verified findings, {} rejected", tally.rejected)),
        (_, 1.., _) => (Tone::Neutral, format!("No findings, {skipped_files} skipped")),
        _ => (Tone::Clean, "No findings".to_owned()),
    }
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_current_complete_review_of_every_file_with_nothing_raised_is_clean() {
        let mut clean = Vec::new();
        for (&status, bits) in
            RunStatus::ALL.iter().flat_map(|status| (0..64).map(move |bits| (status, bits)))
        {
            let [stale, findings, rejected, reviewed, skipped, dismissed] =
                [0, 1, 2, 3, 4, 5].map(|bit| bits >> bit & 1u32);
            let files = CoverageCounts { reviewed, skipped, ..CoverageCounts::default() };
            let [findings, rejected, dismissed] = [findings, rejected, dismissed].map(|count| count as usize);
            let tally = Tally { findings, rejected, dismissed, files, ..Tally::default() };
            if Verdict::of(status, stale == 1, &tally).tone == Tone::Clean {
                clean.push((status, stale, findings, rejected, reviewed, skipped, dismissed));
            }
        }
        assert_eq!(clean, [(RunStatus::Complete, 0, 0, 0, 1, 0, 0)]);
    }
}
