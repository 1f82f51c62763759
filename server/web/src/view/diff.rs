//! Lays out a page of the diff: highlighted rows, with each finding under the lines that it quotes.

use std::collections::HashMap;
use std::ops::Range;

use sha2::{Digest, Sha256};
use tracegate_domain::{
    BlobId, CommitSha, DiffRow, Evidence, FileChange, FileVersion, Finding, hunks, with_lines_in_view,
};
use tracegate_index::highlight;
use tracegate_store::Run;

use super::Linked;

const CONTEXT_LINES: u32 = 3;
/// A page ends once it has about this many rows. A file is never divided.
const ROWS_PER_PAGE: u32 = 3_000;
const ROWS_PER_HEADING: u32 = 15;

pub struct Row {
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// `context`, `added` or `removed`.
    pub kind: &'static str,
    pub html: String,
    pub flagged: bool,
    /// Positions in the report.
    pub findings: Vec<usize>,
}

pub struct FileDiff {
    pub change: FileChange,
    /// Empty if the file has no text to show.
    pub hunks: Vec<Vec<Row>>,
    /// Findings in this file that found no row.
    pub unplaced: Vec<usize>,
}

/// The files on each page.
pub fn pages(changes: &[FileChange]) -> Vec<Range<usize>> {
    let (mut pages, mut rows) = (Vec::<Range<usize>>::new(), 0u32);
    for (position, change) in changes.iter().enumerate() {
        let size = ROWS_PER_HEADING
            + change.additions()
            + change.deletions()
            + 2 * CONTEXT_LINES * change.edits.len() as u32;
        rows += size;
        match pages.last_mut() {
            Some(page) if rows <= ROWS_PER_PAGE => page.end = position + 1,
            _ => {
                pages.push(position..position + 1);
                rows = size;
            }
        }
    }
    pages
}

impl FileDiff {
    pub fn new(
        change: FileChange,
        texts: &HashMap<BlobId, String>,
        findings: &[Finding],
        head: Option<CommitSha>,
    ) -> Self {
        let side = |version: &Option<FileVersion>| match version {
            Some(version) => texts.get(&version.blob).map(|text| highlight(&version.path, text)),
            None => Some(Vec::new()),
        };
        let mut unplaced: Vec<(usize, &Evidence)> = (findings.iter().enumerate())
            .filter(|(_, finding)| finding.path == change.path())
            .filter_map(|(index, finding)| Some((index, finding.evidence.first()?)))
            .collect();
        let at_head = |evidence: &Evidence| Some(evidence.commit) == head;

        let mut laid_out = Vec::new();
        if let Some((old, new)) = side(&change.old).zip(side(&change.new)) {
            let quoted = unplaced
                .iter()
                .filter(|(_, quote)| at_head(quote))
                .flat_map(|(_, quote)| quote.start_line..=quote.end_line);
            let edits = with_lines_in_view(&change.edits, quoted.collect());
            let mut row = |row: DiffRow| {
                let (kind, lines, number) = match row {
                    DiffRow::Context { new: number, .. } => ("context", &new, number),
                    DiffRow::Added { new: number } => ("added", &new, number),
                    DiffRow::Removed { old: number } => ("removed", &old, number),
                };
                let line = |quote: &Evidence| if at_head(quote) { row.new_line() } else { row.old_line() };
                let covers = |quote: &Evidence| {
                    line(quote).is_some_and(|line| (quote.start_line..=quote.end_line).contains(&line))
                };
                let flagged = unplaced.iter().any(|(_, quote)| covers(quote));
                let findings = unplaced
                    .extract_if(.., |(_, quote)| line(quote) == Some(quote.end_line))
                    .map(|(index, _)| index)
                    .collect();
                let html = lines.get(number as usize - 1).cloned().unwrap_or_default();
                Row { old: row.old_line(), new: row.new_line(), kind, html, flagged, findings }
            };
            for hunk in hunks(&edits, new.len() as u32, CONTEXT_LINES) {
                laid_out.push(hunk.rows.into_iter().map(&mut row).collect());
            }
        }
        Self { hunks: laid_out, unplaced: unplaced.into_iter().map(|(index, _)| index).collect(), change }
    }
}

/// The id of a file in the diff. It comes from the path alone, so it holds from one run to the next.
pub fn anchor(path: &str) -> String {
    format!("file-{}", hex::encode(&Sha256::digest(path)[..6]))
}

pub trait DiffLink {
    /// The page of the diff that shows a changed file, without a fragment.
    fn diff_url(&self, path: &str) -> String;

    fn file_url(&self, path: &str) -> String {
        format!("{}#{}", self.diff_url(path), anchor(path))
    }
}

impl DiffLink for Run {
    fn diff_url(&self, path: &str) -> String {
        let path: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
        format!("{}?tab=diff&path={path}", self.url())
    }
}

#[cfg(test)]
mod tests {
    use tracegate_domain::{ChangeKind, Content, Edit, FileMode, FindingSource, Severity};

    use super::*;

    #[test]
    fn a_finding_far_from_any_edit_is_shown_at_its_line() {
        let head = CommitSha([9; 20]);
        let version = |id| {
            Some(FileVersion { path: "notes.txt".into(), blob: BlobId([id; 20]), mode: FileMode::Regular })
        };
        let edits = vec![Edit { old_start: 1, removed: 0, new_start: 1, added: 1 }];
        let change = FileChange {
            kind: ChangeKind::Modified,
            old: version(1),
            new: version(2),
            content: Content::Text,
            edits,
        };
        let old: String = (1..=40).map(|line| format!("old <{line}>\n")).collect();
        let texts = HashMap::from([(BlobId([2; 20]), format!("new\n{old}")), (BlobId([1; 20]), old)]);
        let evidence = Evidence {
            path: "notes.txt".into(),
            commit: head,
            start_line: 30,
            end_line: 31,
            quote: String::new(),
        };
        let finding = Finding::new(FindingSource::Model, "correctness", Severity::High, "", evidence);

        let diff = FileDiff::new(change, &texts, &[finding], Some(head));

        let flagged: Vec<_> = diff.hunks[1]
            .iter()
            .filter(|row| row.flagged)
            .map(|row| (row.old, row.new, row.findings.len()))
            .collect();
        assert_eq!(flagged, [(Some(29), Some(30), 0), (Some(30), Some(31), 1)]);
        assert_eq!(diff.hunks[1][3].html, "old &lt;29&gt;");
        assert!(diff.unplaced.is_empty());
    }
}
