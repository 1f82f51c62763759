//! A coding agent's session: its verdicts, which all members read and which stay, and its text, which does not.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CommitSha, Timestamp, Tone, Verdict, counted};

keywords! {
    pub enum SessionStatus { Verifying, Verified, Failed }
}

keywords! {
    /// The worst first.
    pub enum ClaimStatus { Violated, Unverifiable, Satisfied }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ConductTally {
    pub violated: usize,
    pub unverifiable: usize,
    pub satisfied: usize,
    /// There is trouble with the transcript or its delegates, whether or not a claim depends on it.
    pub degraded: bool,
}

impl Verdict {
    /// `tally` is that of the last verification that ended, which may be of fewer bytes or another policy.
    pub fn of_session(status: SessionStatus, tally: ConductTally) -> Self {
        let ConductTally { violated, unverifiable, satisfied, degraded } = tally;
        let rules = |count, state| format!("{} {state}", counted(count, "rule"));
        let before =
            if violated == 0 { String::new() } else { format!(", {}", rules(violated, "violated before")) };
        let (tone, text) = match (status, violated, unverifiable, satisfied) {
            (SessionStatus::Verifying, ..) => (Tone::Busy, format!("Verifying{before}")),
            (SessionStatus::Failed, ..) => (Tone::Failed, format!("Not verified{before}")),
            (_, 0, 0, 0) => (Tone::Incomplete, "Nothing checked: no policy".to_owned()),
            (_, 0, 0, _) if degraded => {
                (Tone::Incomplete, "No violation, but the record has gaps".to_owned())
            }
            (_, 0, 0, _) => (Tone::Clean, rules(satisfied, "kept")),
            (_, 0, ..) => (Tone::Incomplete, rules(unverifiable, "unverifiable")),
            (_, _, 0, _) => (Tone::Findings, rules(violated, "violated")),
            _ => (Tone::Findings, format!("{}, {unverifiable} unverifiable", rules(violated, "violated"))),
        };
        Self { tone, text }
    }
}

/// Size and hash are those of the bytes without compression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SessionFile {
    /// From the transcript's folder.
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

impl SessionFile {
    /// The records of the harness's sub-agent hooks.
    pub const HOOKS: &str = "lineage-hooks.jsonl";
}

/// What a verification found. It quotes no prompt, command or output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionSummary {
    pub verified_at: Timestamp,
    pub policies: Vec<PolicyUsed>,
    pub claims: Vec<ClaimOutcome>,
    /// The agent's closing words, against what it did.
    pub statements: Vec<Verdict>,
    pub gaps: Vec<SessionGap>,
    /// What does not add up about delegates.
    pub lineage_gaps: Vec<String>,
    pub effort: SessionEffort,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PolicyUsed {
    /// Of the default branch. The administrators' policy has none.
    pub commit: Option<CommitSha>,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClaimOutcome {
    pub id: String,
    pub says: String,
    pub status: ClaimStatus,
    pub reason: String,
    /// How often it was broken.
    pub violations: usize,
    /// The first event that breaks it, or that leaves it unverifiable.
    pub at: Option<EventAddress>,
    /// The kinds of gap that leave it unverifiable.
    pub gaps: Vec<String>,
    /// The commands of the policy's `trust` list on which it is satisfied.
    pub trusts: Vec<String>,
}

/// The blind spots of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SessionGap {
    pub kind: String,
    pub remedy: String,
}

/// Cost and friction, delegates included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionEffort {
    pub model: String,
    pub duration_ms: u64,
    pub turns: usize,
    pub tool_calls: usize,
    pub files_edited: usize,
    /// With those written to the cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// At list prices. `None` if the model's are not known.
    pub usd: Option<f64>,
    pub interruptions: usize,
    pub failed_calls: usize,
    pub compactions: usize,
}

/// The lines of the transcript behind a [`SessionSummary`]. Each list has an item for each of the summary's.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionEvidence {
    pub claims: Vec<Citations>,
    pub statements: Vec<Citations>,
    pub gaps: Vec<Citations>,
    /// The root agent's first.
    pub lanes: Vec<SessionLane>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Citations {
    pub items: Vec<Citation>,
    /// How many are left out.
    pub more: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Citation {
    pub detail: String,
    pub at: Option<EventAddress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EventAddress {
    /// From 0.
    pub lane: usize,
    /// From 1.
    pub page: usize,
    pub event: u64,
    /// In the event's file, from 1.
    pub line: u64,
}

impl EventAddress {
    /// What follows the address of its session's page.
    pub fn link(&self) -> String {
        format!("?lane={}&page={}#event-{}", self.lane, self.page, self.event)
    }
}

/// The events of one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SessionLane {
    pub title: String,
    /// Its own records were read.
    pub captured: bool,
    pub events: usize,
    pub pages: usize,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

keywords! {
    pub enum SessionEventKind { Prompt, Message, Command, Edit, Read, Delegate, Tool, Interrupt, Compaction, Damage }
}

keywords! {
    pub enum CallOutcome { Succeeded, Failed, Ran, NoEffect, Unclear, Unanswered }
}

/// Key-shaped strings in it are masked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionEvent {
    /// Unique in the session.
    pub number: u64,
    pub kind: SessionEventKind,
    /// The tool, and the file or task that it was given.
    pub title: String,
    pub outcome: Option<CallOutcome>,
    pub file: String,
    /// From 1.
    pub line: u64,
    pub time: Option<Timestamp>,
    pub text: String,
    pub output: String,
    /// `text` or `output` is only a start.
    pub clipped: bool,
    /// The lane of the delegate that it started.
    pub opens_lane: Option<usize>,
}

impl SessionEvent {
    pub fn plain_text(&self) -> String {
        let parts = [&*self.title, &self.text, &self.output];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

/// An event of a stored page, and where the whole of its text is if it is clipped.
pub type StoredEvent = (SessionEvent, Option<Range<u64>>);

/// Where the parts of a verification lie in its sealed text, so that a reader opens only those that it shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionIndex {
    pub evidence: SessionEvidence,
    pub report: Range<u64>,
    /// For each lane.
    pub pages: Vec<Vec<Range<u64>>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_clean_only_when_verified_with_every_rule_kept_on_a_whole_record() {
        for status in SessionStatus::ALL {
            for bits in 0..16 {
                let [violated, unverifiable, satisfied, degraded] = [0, 1, 2, 3].map(|bit| bits >> bit & 1);
                let tally = ConductTally { violated, unverifiable, satisfied, degraded: degraded == 1 };
                let Verdict { tone, text } = Verdict::of_session(*status, tally);
                assert_eq!(
                    tone == Tone::Clean,
                    *status == SessionStatus::Verified && bits == 0b0100,
                    "{text}"
                );
                assert_eq!(text.contains("violated"), violated == 1, "{text}");
            }
        }
    }
}
