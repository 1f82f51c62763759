//! All the comments for one state of a pull request.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tracegate_domain::{
    COMMENT_MARKER, CommitSha, Finding, FindingOrigin, FindingState, PublishFacts, PublishedFinding, RunId,
    counted,
};

use crate::note::folded;
use crate::{MAX_BODY_BYTES, Note, Standing, anchor, summary};

pub const SUMMARY_KEY: &str = "summary";
/// The most severe findings of a review get threads. Forges throttle more.
pub const MAX_INLINE: usize = 30;

/// It does not depend on what the forge has so far, so what a person previews is what is published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub head: CommitSha,
    /// The open ones first, by severity.
    pub notes: Vec<Note>,
    lead: String,
    tail: String,
}

/// What a person has previewed, and asked to publish.
#[derive(Serialize, Deserialize)]
pub enum Approved {
    Review(RunId, Draft),
    Suggestion(Note),
}

pub fn marked(key: &str, markdown: &str) -> String {
    format!("{COMMENT_MARKER}{key} -->\n{markdown}")
}

/// What a comment of ours stands for. Anyone can copy a marker, so check the author too.
pub fn key_of(body: &str) -> Option<&str> {
    Some(body.strip_prefix(COMMENT_MARKER)?.split_once(" -->")?.0)
}

/// A forge takes no review without one.
pub fn review_body(head: CommitSha, comments: usize) -> String {
    marked("review", &format!("TraceGate has {} on `{}`.", counted(comments, "new comment"), head.short()))
}

impl Draft {
    pub fn of(facts: &PublishFacts) -> Self {
        let rows: HashMap<_, _> = facts.findings.iter().map(|row| (&row.finding.fingerprint, row)).collect();
        let (mut notes, mut room) = (Vec::new(), MAX_INLINE);
        for review in facts.review.iter() {
            for finding in review.report.findings.iter().filter(|finding| finding.folded.is_none()) {
                let Some(row) = rows.get(&finding.fingerprint).filter(|row| is_open(row)) else { continue };
                let anchor =
                    anchor::of_finding(&review.changes, finding).filter(|_| room > 0 && is_new(finding));
                room -= usize::from(anchor.is_some());
                notes.push(Note::of(facts, row, finding, anchor));
            }
        }
        let closed = facts.findings.iter().filter(|row| !is_open(row));
        notes.extend(closed.map(|row| Note::of(facts, row, &row.finding, None)));
        Self { head: facts.request.head_sha, notes, lead: summary::lead(facts), tail: summary::tail(facts) }
    }

    /// Names each open finding, and gives in full those that have no thread.
    pub fn summary(&self, has_thread: impl Fn(&Note) -> bool) -> String {
        let open: Vec<_> = self.notes.iter().filter(|note| note.standing == Standing::Open).collect();
        let mut room = MAX_BODY_BYTES.saturating_sub(self.lead.len() + self.tail.len());
        let mut fits = |text: &str| room.checked_sub(text.len() + 8).map(|left| room = left).is_some();
        // Names come before details, so that a long explanation never pushes a finding out.
        let named: Vec<_> = open.iter().take_while(|note| fits(&note.headline)).collect();
        let mut parts = vec![self.lead.clone()];
        parts.extend((!open.is_empty()).then(|| "#### Findings".to_owned()));
        let mut shortened = named.len() < open.len();
        for note in &named {
            parts.push(note.headline.clone());
            match (!has_thread(note)).then(|| folded("Details", &note.details)) {
                Some(details) if fits(&details) => parts.push(details),
                Some(_) => shortened = true,
                None => {}
            }
        }
        if shortened {
            let unnamed = Some(open.len() - named.len()).filter(|count| *count > 0);
            let unnamed =
                unnamed.map(|count| format!(" and {}", counted(count, "more finding"))).unwrap_or_default();
            parts.push(format!(
                "**This comment is full.** Some details{unnamed} are only in the whole review."
            ));
        }
        parts.push(self.tail.clone());
        marked(SUMMARY_KEY, &parts.join("\n\n"))
    }
}

fn is_open(row: &PublishedFinding) -> bool {
    row.state == FindingState::Open && row.decision.as_ref().is_none_or(|it| it.dismissal().is_none())
}

fn is_new(finding: &Finding) -> bool {
    finding.origin == FindingOrigin::Introduced
}

#[derive(Clone, Copy)]
pub enum Warning {
    OfAnEarlierHead,
    ReplacesAnother,
}

/// A summary, with `warning` on top.
pub fn with_warning(summary: &str, warning: Warning) -> String {
    let line = match warning {
        Warning::OfAnEarlierHead => {
            "> **This is about an earlier commit.** It says nothing of the present one."
        }
        Warning::ReplacesAnother => {
            "> This replaces an earlier summary above, which TraceGate can no longer change."
        }
    };
    let body = summary.split_once('\n').map_or("", |(_marker, body)| body);
    marked(SUMMARY_KEY, &if body.starts_with(line) { body.to_owned() } else { format!("{line}\n\n{body}") })
}
